"""The parts of a `ScriptInfo` that only a script's code tells. They are found alike for source and for bitcode."""

from dataclasses import replace

from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.module import Module
from rsbuild.frontend.bitcode.allocations import find_frame_reads
from rsbuild.frontend.bitcode.needs import find_needs
from rsbuild.frontend.bitcode.threadable import is_threadable
from rsbuild.model.script import ScriptInfo


def imports_of(module: Module) -> tuple[str, ...]:
    declared = (name for name, function in module.functions.items() if not function.is_defined)
    return tuple(sorted(name for name in declared if not is_reserved(name)))


def with_code_facts(info: ScriptInfo, module: Module) -> ScriptInfo:
    """For a RenderScript script whose exports and imports are in `info` already."""
    entry_points = [
        *info.exported_functions(),
        *(kernel.name for kernel in info.kernels if kernel.expanded),
        *(reduction.accumulator for reduction in info.reductions),
        *(variable.name for variable in info.variables),
    ]
    return replace(
        info,
        frame_reads=find_frame_reads(module, info),
        needs=find_needs(module, info),
        threadable=is_threadable(module, entry_points),
    )
