"""Makes clang's IR look as llvm-rs-cc's would: the same triple, layout and symbols."""

from __future__ import annotations

import re
from collections.abc import Mapping

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.values import spell, unspell
from rsbuild.frontend.bitcode.triples import dialect_of
from rsbuild.frontend.source.entries import KEPT

TRIPLES = {32: "armv7-none-linux-gnueabi", 64: "aarch64-none-linux-gnueabi"}
_SYMBOL_OR_STRING = re.compile(r'@(?P<symbol>"[^"]*"|[-\w$.]+)|"[^"]*"')
_FEATURES = re.compile(r' "target-features"="[^"]*"')  # the target's own are chosen later
# clang starts a name from `__asm__("name")` with this byte, which LLVM drops again when it writes the symbol.
_VERBATIM = "\x01"


def read_module(text: str, bits: int, symbols: Mapping[str, str]) -> Module:
    """`symbols` gives some functions and variables other names."""

    def renamed(found: re.Match[str]) -> str:
        if not found["symbol"]:
            return found[0]
        name = unspell(found["symbol"]).removeprefix(_VERBATIM)
        return "@" + spell(symbols.get(name, name))

    module = parse(_SYMBOL_OR_STRING.sub(renamed, _FEATURES.sub("", text)))
    module.triple = TRIPLES[bits]
    module.data_layout = dialect_of(module.triple).data_layout
    if module.globals.pop(KEPT, None):
        for name in symbols.values():  # a reduction's functions are static, but the runtime calls them
            if name in module.functions:
                module.functions[name].linkage = ""
    return module
