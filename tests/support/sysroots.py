"""Sysroots, for tests that link objects of their own."""

from pathlib import Path

from rsbuild.api.cache import new_driver
from rsbuild.build import sysroot
from rsbuild.build.graph import Subject
from rsbuild.model.configuration import Configuration


def sysroot_folder(target, flavor, parent):
    subject = Subject("", Path(), target.bits, Configuration(target, flavor))
    return sysroot.unpack(new_driver().content("sysroot", subject), parent / "sysroot")
