"""What a script's 32-bit module, its twin, adds to the 64-bit one. Its kernels' signatures have lost less."""

from __future__ import annotations

from dataclasses import replace

from rsbuild.model.script import C_SCALARS, DataType, Kernel, Reduction, ScriptInfo


def lacks_signs(info: ScriptInfo) -> bool:
    """Whether a kernel or reduction has a lone char or short, whose sign only 32-bit bitcode states."""
    kernels: list[Kernel | Reduction] = [*info.kernels, *info.reductions]
    cells = (cell for kernel in kernels for cell in (*kernel.inputs, output_of(kernel)))
    return any(
        cell and cell.size and not cell.exact and cell.scalar in ("i8", "i16") and cell.lanes == 1 for cell in cells
    )


def with_signs(info: ScriptInfo, twin: ScriptInfo | None) -> ScriptInfo:
    """With each input and output that the script's 32-bit module knows exactly."""

    def better(own: DataType, other: DataType | None) -> DataType:
        return other if other and other.exact and other.scalar in C_SCALARS.values() and not own.exact else own

    def inputs(own: Kernel | Reduction) -> tuple[DataType, ...]:
        return tuple(map(better, own.inputs, (twin_in(twin, own) or own).inputs))

    def output(own: Kernel) -> DataType | None:
        return own.output and better(own.output, output_of(twin_in(twin, own) or own))

    return replace(
        info,
        kernels=tuple(replace(kernel, inputs=inputs(kernel), output=output(kernel)) for kernel in info.kernels),
        reductions=tuple(replace(reduction, inputs=inputs(reduction)) for reduction in info.reductions),
    )


def twin_in(twin: ScriptInfo | None, kernel: Kernel | Reduction) -> Kernel | Reduction | None:
    others: list[Kernel | Reduction] = [*twin.kernels, *twin.reductions] if twin else []
    return next((other for other in others if _outline(other) == _outline(kernel)), None)


def output_of(kernel: Kernel | Reduction) -> DataType | None:
    return kernel.result if isinstance(kernel, Reduction) else kernel.output


def _outline(kernel: Kernel | Reduction) -> tuple[object, ...]:
    sizes = (type.size for type in (*kernel.inputs, output_of(kernel)) if type)
    return type(kernel), kernel.name, kernel.signature, *sizes
