"""Spares LLVM from optimising the same code twice.

LLVM optimises a function, inlines it into its only caller, and optimises it again there. Marked `alwaysinline`, it is
inlined before the first of those rounds. That saves a quarter of the optimiser's time on a script that stays scalar,
where each row has `NAME.expand` as its only caller.
"""

from __future__ import annotations

from collections import Counter

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.passes.cell_code import calls_in
from rsbuild.compiler.passes.flatten import MAX_FLAT_SIZE

_KEEPS_APART = ("noinline", "cold")


def inline_early(module: Module) -> None:
    """Marks only the callees of functions that stay where they are, so no code is copied from caller to caller."""
    definitions = list(module.definitions())
    calls = Counter(call.callee for call in calls_in(definitions))
    for caller in definitions:
        if caller.linkage == "internal" or "alwaysinline" in caller.attributes:
            continue
        room = MAX_FLAT_SIZE
        for call in calls_in([caller]):
            callee = module.functions.get(call.callee)
            if not callee or callee.linkage != "internal" or calls[callee.name] > 1:
                continue
            room -= callee.size
            if room >= 0 and not any(word in callee.attributes for word in _KEEPS_APART):
                callee.attributes = callee.attributes.plus("alwaysinline")
