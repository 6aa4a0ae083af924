"""The range and the arguments of an OpenCL launch, as the runtime takes them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from rsbuild.api.arrays import array_of, check_size
from rsbuild.api.dtypes import check_dtype
from rsbuild.api.errors import ArgumentError
from rsbuild.api.machines.machine import Machine
from rsbuild.api.values import dtype_of, pack
from rsbuild.model.abi import MAX_ALLOCATION_BYTES
from rsbuild.model.abi.descriptions import NDRANGE
from rsbuild.model.script import C_SCALARS, DataType, GroupKernel, Parameter, is_number, spelling

Sizes: TypeAlias = int | Sequence[int]


def place_range(machine: Machine, global_size: Sizes, local_size: Sizes | None, offset: Sizes | None) -> int:
    """Returns the address of a rsbuild_ndrange."""
    sizes = _axes(global_size, "the global size", 1)

    def matching(given: Sizes | None, label: str, least: int) -> list[int]:
        axes = [] if given is None else _axes(given, label, least)
        if axes and len(axes) != len(sizes):
            raise ArgumentError(f"{label} {given} and the global size {global_size} differ in their dimensions")
        return axes

    description = NDRANGE.pack(
        machine.bits,
        dimensions=len(sizes),
        global_size=sizes,
        local_size=matching(local_size, "the local size", 1),
        global_offset=matching(offset, "the offset", 0),
    )
    return machine.place(description)


def _axes(given: Any, label: str, least: int) -> list[int]:
    axes = [*given] if isinstance(given, Sequence | np.ndarray) else [given]
    if not 1 <= len(axes) <= 3:
        raise ArgumentError(f"{label} must have one, two or three dimensions, but is {given!r}")
    return [_size(axis, label, least) for axis in axes]


def _size(given: Any, label: str, least: int) -> int:
    if not isinstance(given, int | np.integer) or not least <= given <= MAX_ALLOCATION_BYTES:
        raise ArgumentError(f"{label} takes whole numbers from {least} to {MAX_ALLOCATION_BYTES}, but got {given!r}")
    return operator.index(given)


def place_arguments(machine: Machine, kernel: GroupKernel, arguments: Sequence[object]) -> int:
    """Returns the address of an array that holds the address of each argument's value."""
    if len(arguments) != len(kernel.parameters):
        listed = ", ".join(
            f"{p.space} {spelling(p.type)} {p.name}".strip().replace("* ", "*") for p in kernel.parameters
        )
        raise ArgumentError(
            f"{kernel.name}({listed}) takes {len(kernel.parameters)} arguments, but got {len(arguments)}"
        )
    pairs = zip(kernel.parameters, arguments, strict=True)
    values = [_encode(machine, parameter, given, f"{parameter.name} of {kernel.name}") for parameter, given in pairs]
    return machine.place(machine.words([machine.place(value) for value in values]))


def _encode(machine: Machine, parameter: Parameter, given: Any, label: str) -> bytes:
    if parameter.space == "local":
        return machine.words([_size(given, f"{label}, the bytes of local memory,", 1)])
    if parameter.space:
        return machine.words([0 if given is None else _share(machine, parameter, given, label)])
    return pack(parameter.type, given, label)


def _share(machine: Machine, parameter: Parameter, given: Any, label: str) -> int:
    array = array_of(given, label)
    if not (array.size and array.flags.c_contiguous and array.flags.aligned) or array.dtype.hasobject:
        raise ArgumentError(f"{label} must be a non-empty, contiguous, aligned array of numbers", "pass a copy()")
    if parameter.is_writable and not array.flags.writeable:
        raise ArgumentError(f"{label} is read-only, but the kernel may write to it")
    check_size(array, label)
    if (pointee := parameter.type.pointee) and is_number(pointee):  # from source, whatever typedef names it
        check_dtype(array, pointee, label, written=parameter.is_writable)
    elif (scalar := C_SCALARS.get(parameter.type.name.rstrip("0123456789"))) and array.dtype.kind != "V":
        wanted = dtype_of(DataType(scalar, 0))
        alike = (array.dtype.kind == "f", array.itemsize) == (wanted.kind == "f", wanted.itemsize)
        if not (alike and array.dtype.isnative):
            raise ArgumentError(
                f"{label} is {spelling(parameter.type)}, but got an array of {array.dtype}",
                f"convert it with astype('{wanted}'), or reinterpret it with view('{wanted}')",
            )
    return machine.share(array)
