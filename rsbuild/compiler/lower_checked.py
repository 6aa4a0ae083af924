"""The passes that make a script's checked copy, which only a debug context of Java's runs.

It is an object of its own, with its own variables, so the script's fast code is just what it would be without it. It is
neither optimised nor widened, which keeps the build quick. `optnone` would be quicker still, but the instruction
selector that it brings aborts on x86 at a call that returns three halves.
"""

from __future__ import annotations

from rsbuild.compiler.builtins.checked import needs_check
from rsbuild.compiler.builtins.provide import adapt_runtime_calls, provide_builtins
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.text import to_text
from rsbuild.compiler.passes.debug_lines import add_debug_lines
from rsbuild.compiler.passes.relax_alignment import relax_alignment
from rsbuild.compiler.passes.retarget import retarget
from rsbuild.compiler.passes.select_features import select_features
from rsbuild.compiler.passes.signed_zeros import keep_signed_zeros
from rsbuild.compiler.passes.split_estimates import split_estimates
from rsbuild.compiler.passes.split_shifts import split_long_shifts
from rsbuild.compiler.passes.trace import Trace
from rsbuild.compiler.passes.unwind_tables import add_unwind_tables
from rsbuild.model.mangling import prototype_of
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.toolchain import llvm

_TIDY_UP = ("sroa", "global_dead_code_eliminate")


def has_checks(info: ScriptInfo) -> bool:
    return any(needs_check(prototype) for prototype in map(prototype_of, info.imports) if prototype)


def lower_checked(module: Module, info: ScriptInfo, target: Target) -> bytes:
    run = Trace(info.name, f"checked-{target.name}", module)
    run(retarget, module, target, llvm.data_layout(target))
    run(relax_alignment, module)
    run(provide_builtins, module, info, target, checked=True)
    run(adapt_runtime_calls, module, target)
    run(select_features, module, info, target)
    run(add_debug_lines, module)
    run(add_unwind_tables, module)
    run(split_estimates, module)
    run(keep_signed_zeros, module, target)
    run(split_long_shifts, module, target)
    return run(_generate_code, module, target)


def _generate_code(module: Module, target: Target) -> bytes:
    with llvm.Unit.generated(to_text(module), target) as unit:
        unit.optimize(_TIDY_UP)
        return unit.object_code()
