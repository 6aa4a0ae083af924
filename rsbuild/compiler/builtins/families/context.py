"""What a kernel can ask about its launch, and the launches that only the 32-bit runtime offers."""

from __future__ import annotations

from rsbuild.compiler.builtins.calling import call_runtime
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr
from rsbuild.compiler.builtins.memory import Address, null, runtime_object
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


@builtin("rsForEach", "rs_script rs_allocation rs_allocation void* ulong rs_script_call*?")
def launch_with_length(script: Address, source: Address, goal: Address, data: Address, _: Expr, *call: Address) -> None:
    """The 64-bit runtime has no forms that take the length of the user data. No kernel can read it anyway."""
    symbol = "_Z9rsForEach9rs_script13rs_allocationS0_PKvPK14rs_script_call"
    call_runtime(symbol, script, source, goal, data, call[0] if call else null(script.body))
