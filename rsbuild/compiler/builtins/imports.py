"""What compiled code may leave for the dynamic linker to find in libRSSupport.so."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from rsbuild.compiler.builtins.signatures import runtime_symbols


@cache
def runtime_functions(bits: int) -> frozenset[str]:
    """The symbols that libRSSupport.so offers to compiled code of a word size."""
    lines = Path(__file__).with_name("runtime_functions.txt").read_text().splitlines()
    rows = (line.split() for line in lines if line.startswith("_"))
    return frozenset(runtime_symbols(bits) | {symbol for symbol, *sizes in rows if str(bits) in sizes})
