"""Builds a script that a test has written in C."""

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.frontend import compile_script


def load(folder, source, target, *, relaxed=False, vectorize=True):
    path = compile_script(folder / "script.ll", source, find_target(target).bits, relaxed=relaxed)
    return rsbuild.load(path, target, vectorize=vectorize)
