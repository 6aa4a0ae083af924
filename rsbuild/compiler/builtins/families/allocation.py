"""The cells and dimensions of allocations."""

from __future__ import annotations

from dataclasses import replace

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr
from rsbuild.compiler.builtins.memory import Address, padded, size_of, tags
from rsbuild.model.abi import AllocationLayout
from rsbuild.model.mangling import MangledType

_AT = "uint uint? uint?"
_BYTE = MangledType("uchar")


def layout_of(allocation: Address) -> AllocationLayout:
    return AllocationLayout(allocation.body.target)


def cell(allocation: Address, size: Expr | int, x: Expr, y: Expr | None = None, z: Expr | None = None) -> Address:
    """Unchecked, and in 32-bit arithmetic."""
    layout = layout_of(allocation)
    offset = x * size
    if y is not None:
        row = y if z is None else y + z * allocation.field(layout.dim_y)
        offset += row * allocation.field(layout.stride)
    return allocation.follow(layout.data, tags(allocation.body).cells) + offset


def _cell_size(allocation: Address) -> Expr:
    return allocation.field(layout_of(allocation).cell_size)


@builtin("rsGetElementAt", f"rs_allocation {_AT}")
def untyped_cell(allocation: Address, *at: Expr) -> Address:
    return cell(allocation, _cell_size(allocation), *at)


@builtin("rsSetElementAt", f"rs_allocation void* {_AT}")
def set_untyped(allocation: Address, source: Address, *at: Expr) -> None:
    size = _cell_size(allocation)
    allocation.body.builder.copy_bytes(cell(allocation, size, *at).value, source.value, size.value)


@builtin("rsGetElementAt_R", f"rs_allocation {_AT}")
def get(type: MangledType, allocation: Address, *at: Expr) -> Expr:
    whole = cell(allocation, size_of(type), *at).to(padded(type)).load()
    return whole.pick(0, 1, 2) if type.lanes == 3 else whole


@builtin("rsSetElementAt_R", f"rs_allocation R {_AT}")
def put(type: MangledType, allocation: Address, value: Expr, *at: Expr) -> None:
    whole = value.pick(0, 1, 2, -1) if type.lanes == 3 else value
    cell(allocation, size_of(type), *at).to(padded(type)).store(whole)


def _run_of_cells(type: MangledType, allocation: Address, *at: Expr) -> Address:
    return replace(untyped_cell(allocation, *at), pointee=type, alignment=min(size_of(MangledType(type.name)), 4))


@builtin("rsAllocationVLoadX_R", f"rs_allocation {_AT}")
def load_run(type: MangledType, allocation: Address, *at: Expr) -> Expr:
    return _run_of_cells(type, allocation, *at).load()


@builtin("rsAllocationVStoreX_R", f"rs_allocation R {_AT}")
def store_run(type: MangledType, allocation: Address, value: Expr, *at: Expr) -> None:
    _run_of_cells(type, allocation, *at).store(value)


@builtin("rsGetElementAtYuv_uchar_Y", "rs_allocation uint uint")
def luma(allocation: Address, x: Expr, y: Expr) -> Expr:
    return get(_BYTE, allocation, x, y)


def _chroma(plane: int, allocation: Address, x: Expr, y: Expr) -> Expr:
    layout = layout_of(allocation)
    shift, step = allocation.field(layout.yuv_shift), allocation.field(layout.yuv_step)
    return cell(allocation + plane * layout.level_size, step, x >> shift, y >> shift).to(_BYTE).load()


@builtin("rsGetElementAtYuv_uchar_U", "rs_allocation uint uint")
def chroma_u(allocation: Address, x: Expr, y: Expr) -> Expr:
    return _chroma(1, allocation, x, y)


@builtin("rsGetElementAtYuv_uchar_V", "rs_allocation uint uint")
def chroma_v(allocation: Address, x: Expr, y: Expr) -> Expr:
    return _chroma(2, allocation, x, y)


def _getter(name: str, field: str, type: str) -> None:
    @builtin(f"rsAllocationGetDim{name}", "rs_allocation")
    def dimension(allocation: Address) -> Expr:
        return allocation.field(getattr(layout_of(allocation), field), MangledType(type)).to("uint")


_getter("X", "dim_x", "uint")
_getter("Y", "dim_y", "uint")
_getter("Z", "dim_z", "uint")
_getter("LOD", "has_mipmaps", "uchar")
_getter("Faces", "has_faces", "uchar")
