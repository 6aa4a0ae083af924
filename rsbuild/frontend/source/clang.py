"""The ways in which the front end runs clang.

A script is compiled as Objective-C with automatic reference counting. That language contains all of C, and clang then
works out where each handle is copied and destroyed. `counting.py` turns that into the runtime's calls.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.frontend.source import clang_flags
from rsbuild.frontend.source.tokens import with_plain_long
from rsbuild.toolchain.bounded import COMPILING, PREPROCESSING, run_clang
from rsbuild.toolchain.zig import Outcome

# Android's triples pass vectors as llvm-rs-cc does. On 32-bit, that takes +fullfp16 for vectors of half.
_MACHINES = {
    32: ("-triple", "armv7-none-linux-androideabi", "-target-feature", "+fullfp16"),
    64: ("-triple", "aarch64-none-linux-android"),
}
_C = (*clang_flags.ALWAYS, "-disable-free", "-std=gnu99")
_PARSE = (
    *("-x", "objective-c", "-fobjc-arc", "-fobjc-runtime=gnustep-1.9", "-fobjc-arc-exceptions"),
    *("-undef", "-fno-builtin"),
    *("-fnative-half-type", "-fnative-half-arguments-and-returns"),
    *clang_flags.PARSE,
)
_EMIT = (
    *clang_flags.EMIT,
    "-disable-llvm-verifier",  # LLVM checks the module when it reads it
    "-ffp-contract=off",
    "-ftrivial-auto-var-init=zero",  # scripts rely on local matrices starting as zeros
)


def run_preprocessor(arguments: Sequence[str], bits: int) -> Outcome:
    return run_clang([*_C, *_MACHINES[bits], "-x", "c", "-E", *arguments], b"", PREPROCESSING)


def dump_syntax(text: str, bits: int, *, mixing: bool = False) -> Outcome:
    """With `mixing`, an operator takes vectors of different integers, and gives the right one the left one's type."""
    return _compile(text, bits, mixing, ["-ast-dump=json"])


def emit_ir(text: str, bits: int, *, mixing: bool = False) -> Outcome:
    return _compile(text, bits, mixing, _EMIT)


def _compile(text: str, bits: int, mixing: bool, action: Sequence[str]) -> Outcome:
    source = with_plain_long(text) if bits == 64 else text
    vectors = f"-flax-vector-conversions={'integer' if mixing else 'none'}"
    return run_clang([*_C, *_MACHINES[bits], *_PARSE, vectors, *action, "-"], source.encode(), COMPILING)
