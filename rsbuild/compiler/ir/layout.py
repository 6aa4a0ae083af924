"""Sizes, alignments and offsets under a module's data layout."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.model.alignment import round_up


class _Measures(NamedTuple):
    size: int
    alignment: int
    offsets: tuple[int, ...] = ()  # of a struct's members


@remembered
def _read(data_layout: str) -> tuple[int, int, Mapping[int, int]]:
    """In bytes: the size of a pointer, the alignment of the widest scalar, and those of vectors by their bits."""
    # A data layout reads like `e-p:32:32-f64:32:64-v128:64:128`: each key has sizes or alignments in bits.
    specs = dict(spec.partition(":")[::2] for spec in data_layout.split("-"))

    def first(spec: str) -> int:
        return int(spec.split(":")[0]) // 8

    vectors = {int(key[1:]): first(spec) for key, spec in specs.items() if key.startswith("v")}
    return first(specs.get("p", specs.get("p0", "64"))), first(specs.get("f64", "64")), vectors


class Layout:
    def __init__(self, module: Module) -> None:
        self._structs = module.structs
        self.pointer_size, self._widest_scalar, self._vector_alignments = _read(module.data_layout)
        self.index = types.integer(self.pointer_size * 8)
        self._known: dict[Type, _Measures] = {}

    def body(self, type: Type) -> Type:
        return self._structs[type] if type.kind == "named" else type

    def size(self, type: Type) -> int:
        """The distance between neighbours in an array."""
        return self._measure(type).size

    def stored_size(self, type: Type) -> int:
        """The bytes that a load or store touches: three lanes of a 3-vector."""
        return self.size(type) if type.is_aggregate else (self.bits(type) + 7) // 8

    def bits(self, type: Type) -> int:
        return type.lanes * (self.pointer_size * 8 if type.is_pointer else type.scalar.bits)

    def alignment(self, type: Type) -> int:
        return self._measure(type).alignment

    def offsets(self, struct: Type) -> tuple[int, ...]:
        return self._measure(struct).offsets

    def member(self, type: Type, index: int) -> tuple[Type, int]:
        """The type and offset of a field or element."""
        body = self.body(type)
        if body.kind == "struct":
            return body.members[index], self.offsets(body)[index]
        return body.element, index * self.size(body.element)

    def displacement(self, element: Type, indices: Sequence[Value]) -> tuple[int, list[tuple[Value, int]]]:
        """What a `getelementptr` adds: a constant, and each variable index with its scale."""
        offset, terms = 0, []
        type = types.array(element, 0)
        for index in indices:
            if isinstance(index, Int):
                type, step = self.member(type, index.value)
                offset += step
            else:
                type = self.body(type).element
                terms.append((index, self.size(type)))
        return offset, terms

    def _measure(self, type: Type) -> _Measures:
        if type not in self._known:
            self._known[type] = self._compute(self.body(type))
        return self._known[type]

    def _compute(self, type: Type) -> _Measures:
        if type.kind == "array":
            return _Measures(type.count * self.size(type.element), self.alignment(type.element))
        if type.kind == "struct":
            end, largest, offsets = 0, 1, []
            for member in type.members:
                alignment = 1 if type.packed else self.alignment(member)
                offsets.append(round_up(end, alignment))
                end, largest = offsets[-1] + self.size(member), max(largest, alignment)
            return _Measures(round_up(end, largest), largest, tuple(offsets))
        stored = self.stored_size(type)
        natural = 1 << max(stored - 1, 0).bit_length()  # the next power of two
        alignment = min(natural, self._widest_scalar)
        if type.is_vector:
            alignment = self._vector_alignments.get(self.bits(type), natural)
        return _Measures(round_up(stored, alignment), alignment)
