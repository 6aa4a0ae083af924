"""What a kernel can ask about its launch."""

from __future__ import annotations

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr
from rsbuild.compiler.builtins.memory import Address, runtime_object
from rsbuild.model.abi import LaunchLayout

_CONTEXT = "rs_kernel_context_t*"
_AXES = ("X", "Y", "Z", "Lod", "Face", "Array0", "Array1", "Array2", "Array3")


def _read(context: Address, axis: str, extent: bool) -> Expr:
    layout = LaunchLayout(context.body.target.bits)
    start = layout.dimensions if extent else layout.current
    return runtime_object(context.body, context.value).field(start + 4 * _AXES.index(axis))


@builtin("rsGetDimHasFaces", _CONTEXT)
def has_faces(context: Address) -> Expr:
    return _read(context, "Face", extent=True).differs(0)


def _define(name: str, axis: str, extent: bool) -> None:
    builtin(name, _CONTEXT)(lambda context: _read(context, axis, extent))


for _axis in _AXES:
    if _axis != "Face":
        _define(f"rsGetDim{_axis}", _axis, extent=True)
    if _axis not in ("X", "Y", "Z"):
        _define(f"rsGet{_axis}", _axis, extent=False)
