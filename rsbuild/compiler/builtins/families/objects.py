"""Reading and creating elements, types, allocations and samplers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_

from rsbuild.compiler.builtins.calling import call_for_handle, call_runtime, empty_handle, held_object
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr, choose, where
from rsbuild.compiler.builtins.families.allocation import layout_of
from rsbuild.compiler.builtins.families.common import minimum
from rsbuild.compiler.builtins.families.debug import DEBUG
from rsbuild.compiler.builtins.memory import Address, null, text
from rsbuild.model.abi import ObjectLayout
from rsbuild.model.abi.numbers import NUMBER_TYPES, AllocationUsage, DataKind, ElementType, SamplerValue
from rsbuild.model.mangling import MangledType
from rsbuild.model.script import C_SCALARS

_NUMBERS = tuple(NUMBER_TYPES)
_OTHER_CELLS = (
    *(ElementType.MATRIX_4X4, ElementType.MATRIX_3X3, ElementType.MATRIX_2X2),
    *(ElementType.ELEMENT, ElementType.TYPE, ElementType.ALLOCATION, ElementType.SCRIPT),
)
_PIXEL_LANES = {DataKind.LA: 2, DataKind.RGB: 3, DataKind.RGBA: 4, DataKind.DEPTH: 2}
_PACKED_KINDS = {
    ElementType.UNSIGNED_5_6_5: DataKind.RGB,
    ElementType.UNSIGNED_5_5_5_1: DataKind.RGBA,
    ElementType.UNSIGNED_4_4_4_4: DataKind.RGBA,
    ElementType.UNSIGNED_16: DataKind.DEPTH,
}


def _getter(name: str, handle: str, field: str, if_null: int = 0, scalar: str = "uint") -> None:
    @builtin(name, handle)
    def read(object: Address) -> Expr:
        offset = getattr(ObjectLayout(object.body.target), field)
        return choose(
            object.exists, lambda: object.field(offset, MangledType(scalar)), object.body.number(scalar, if_null)
        )


_getter("rsElementGetBytesSize", "rs_element", "size")
_getter("rsElementGetDataKind", "rs_element", "data_kind", DataKind.INVALID)
_getter("rsElementGetDataType", "rs_element", "data_type", ElementType.INVALID)
_getter("rsElementGetVectorSize", "rs_element", "vector_size")
_getter("rsElementGetSubElementCount", "rs_element", "field_count")
_getter("rsSamplerGetMagnification", "rs_sampler", "magnification", SamplerValue.INVALID)
_getter("rsSamplerGetMinification", "rs_sampler", "minification", SamplerValue.INVALID)
_getter("rsSamplerGetWrapS", "rs_sampler", "wrap_s", SamplerValue.INVALID)
_getter("rsSamplerGetWrapT", "rs_sampler", "wrap_t", SamplerValue.INVALID)
_getter("rsSamplerGetAnisotropy", "rs_sampler", "anisotropy", scalar="float")


def _has_field(element: Address, index: Expr) -> Expr:
    count = ObjectLayout(element.body.target).field_count
    return choose(element.exists, lambda: index < element.field(count), element.body.number("bool", 0))


def _field_number(element: Address, index: Expr, table: str) -> Expr:
    offset = getattr(ObjectLayout(element.body.target), table)
    return choose(_has_field(element, index), lambda: element.follow(offset).field(index * 4), index.like(0))


@builtin("rsElementGetSubElementNameLength", "rs_element uint")
def field_name_length(element: Address, index: Expr) -> Expr:
    return _field_number(element, index, "field_name_lengths")


@builtin("rsElementGetSubElementArraySize", "rs_element uint")
def field_array_size(element: Address, index: Expr) -> Expr:
    return _field_number(element, index, "field_array_sizes")


@builtin("rsElementGetSubElementOffsetBytes", "rs_element uint")
def field_offset(element: Address, index: Expr) -> Expr:
    return _field_number(element, index, "field_offsets")


@builtin("rsElementGetSubElementName", "rs_element uint char* uint")
def field_name(element: Address, index: Expr, buffer: Address, capacity: Expr) -> Expr:
    """Copies as much as fits, terminates it, and gives its length."""
    layout = ObjectLayout(element.body.target)
    size = minimum(field_name_length(element, index), capacity)

    def copy() -> Expr:
        name, length = element.follow(layout.field_names).follow(index * layout.word), size - 1
        element.body.builder.copy_bytes(buffer.value, name.value, length.value)
        (buffer + length).store(size.like(0))
        return length

    return choose(buffer.exists & size.differs(0), copy, size.like(0))


def _new_reference(condition: Expr, element: Callable[[], Address]) -> Address:
    """The caller owns the element that a getter returns, or gets null unless `condition` holds."""
    result = empty_handle(condition.body)
    with condition.body.builder.when(condition.value):
        call_runtime("_Z11rsSetObjectP10rs_elementS_", result, element())
    return held_object(result)


@builtin("rsElementGetSubElement", "rs_element uint")
def field_element(element: Address, index: Expr) -> Address:
    layout = ObjectLayout(element.body.target)
    return _new_reference(_has_field(element, index), lambda: element.follow(layout.fields).follow(index * layout.word))


def element_of(allocation: Address) -> Address:
    return allocation.follow(layout_of(allocation).type).follow(ObjectLayout(allocation.body.target).element)


@builtin("rsAllocationGetElement", "rs_allocation")
def allocation_element(allocation: Address) -> Address:
    return _new_reference(allocation.exists, lambda: element_of(allocation))


def _is_among(x: Expr, values: Iterable[int]) -> Expr:
    return reduce(or_, (x.equals(value) for value in values))


def _create_element(valid: Expr, type: Expr, kind: Expr, lanes: Expr, normalized: bool = False) -> Address:
    body = type.body
    with body.builder.when((~valid).value):
        call_runtime(f"{DEBUG}j", text(body, "no such element can be made of rs_data_type"), type)
    arguments = type, kind, body.number("bool", normalized), lanes
    return choose(valid, lambda: call_for_handle("_Z15rsCreateElementiibj", *arguments), null(body))


@builtin("rsCreateElement", "rs_data_type")
def create_element(type: Expr) -> Address:
    return _create_element(_is_among(type, (*_NUMBERS, *_OTHER_CELLS)), type, type.like(DataKind.USER), type.like(1))


@builtin("rsCreateVectorElement", "rs_data_type uint")
def create_vector_element(type: Expr, lanes: Expr) -> Address:
    valid = _is_among(type, _NUMBERS) & _is_among(lanes, (2, 3, 4))
    return _create_element(valid, type, type.like(DataKind.USER), lanes)


@builtin("rsCreatePixelElement", "rs_data_type rs_data_kind")
def create_pixel_element(type: Expr, kind: Expr) -> Address:
    valid = type.equals(ElementType.UNSIGNED_8) & (kind >= DataKind.L) & (kind <= DataKind.YUV)
    for packed, its_kind in _PACKED_KINDS.items():
        valid |= type.equals(packed) & kind.equals(its_kind)
    lanes = kind.like(1)
    for pixel, count in _PIXEL_LANES.items():
        lanes = where(kind.equals(pixel), count, lanes)
    return _create_element(valid, type, kind, lanes, normalized=True)


@builtin("rsCreateType", "rs_element uint uint? uint?")
def create_type(element: Address, *dimensions: Expr) -> Address:
    none, no = element.body.number("uint", 0), element.body.number("bool", 0)
    x, y, z = (*dimensions, none, none)[:3]
    return call_for_handle("_Z12rsCreateType10rs_elementjjjbb13rs_yuv_format", element, x, y, z, no, no, none)


@builtin("rsCreateAllocation", "rs_type uint?")
def create_allocation(type: Address, usage: Expr | None = None) -> Address:
    body = type.body
    usage = body.number("uint", AllocationUsage.SCRIPT) if usage is None else usage
    symbol = "_Z18rsCreateAllocation7rs_type28rs_allocation_mipmap_controljPv"
    return call_for_handle(symbol, type, usage.like(0), usage, null(body))


@builtin("rsCreateAllocation_R", "uint uint? uint?")
def create_allocation_of(cell: MangledType, *dimensions: Expr) -> Address:
    body = dimensions[0].body
    number = next(number for number, scalar in NUMBER_TYPES.items() if scalar == C_SCALARS[cell.name])
    data_type, lanes = body.number("uint", number), body.number("uint", cell.lanes)
    element = create_element(data_type) if cell.lanes == 1 else create_vector_element(data_type, lanes)
    type = create_type(element, *dimensions)
    allocation = create_allocation(type)
    _release("_Z13rsClearObjectP7rs_type", type)  # the allocation holds on to both
    _release("_Z13rsClearObjectP10rs_element", element)
    return allocation


def _release(clear: str, object: Address) -> None:
    variable = empty_handle(object.body)
    object.body.builder.store(object.value, variable.value)
    call_runtime(clear, variable)
