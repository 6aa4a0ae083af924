"""Builds a script that a test has written in C."""

from frontend import compile_script

import rsbuild
from rsbuild.target_files import find_target


def load(folder, source, target, *, relaxed=False, vectorize=True):
    path = compile_script(folder / "script.ll", source, find_target(target).bits, relaxed=relaxed)
    return rsbuild.load(path, target, vectorize=vectorize)
