"""Finds the patterns of random kernels. A file of this folder whose name ends in `_patterns.py` needs no other mention.

    declare("static const short ramp[4] = {1, 2, 3, 4};")

    @pattern
    def scaled_byte(writer):
        return f"a += ramp[b & 3] * {writer.byte()};"

A pattern returns C statements that change the kernel's variables: `int a, b, c`, `float f`, `float4 v` and `uchar4 p`.
It leaves `f` and `v` finite and modest, as `tame` does. It appears among other statements, and in kernels of its own.

It writes to memory only if `writer.writes`, or after setting that, as other kernels are also run on several threads.
If the last bits of a maths builtin may show, it sets `writer.is_approximate`, and a scalar build is then the judge.
A builtin that is new to the random kernels needs a line in `c_model/library.h`.
"""

import importlib
from functools import partial
from pathlib import Path

PATTERNS = []
DECLARATIONS = []


def pattern(function=None, *, weight=1):
    """`@pattern(weight=3)` makes it three times as common."""
    if function is None:
        return partial(pattern, weight=weight)
    PATTERNS.extend([function] * weight)
    return function


def declare(text):
    """Puts constant tables or static functions at the top of every script."""
    DECLARATIONS.append(f"{text}\n")


def import_patterns():
    """Afterwards the lists have an order that does not depend on what was imported before."""
    for path in Path(__file__).parent.glob("*_patterns.py"):
        importlib.import_module(f"{__package__}.{path.stem}")
    PATTERNS.sort(key=lambda function: (function.__module__, function.__name__))
    DECLARATIONS.sort()
