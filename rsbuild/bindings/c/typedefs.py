"""The C types of a script's numbers, vectors and structs.

Only a script that was built from source has typedefs, since bitcode has lost too much. They say how each member is
aligned rather than where it lies, so that one header is right for both word sizes.
"""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from rsbuild.bindings.c.names import distinct, parameter_names
from rsbuild.model.abi.numbers import OBJECT_TYPES
from rsbuild.model.abi.objects import handle_size
from rsbuild.model.alignment import round_up
from rsbuild.model.script import C_SCALARS, MATRIX_TYPES, SPELLINGS, DataType, ScriptInfo

C_NUMBERS = {"f16": "uint16_t", "f32": "float", "f64": "double", "bool": "bool"} | {
    f"{sign}{bits}": f"{'u' if sign == 'u' else ''}int{bits}_t" for sign in "iu" for bits in (8, 16, 32, 64)
}
_WIDEST_ON_ARM64 = 16  # the alignment of RenderScript's longer vectors there; elsewhere each has that of its size
_NATURAL_ALIGNMENT = 4  # up to which every ABI aligns a number to its size; x86 stops there

_SHARED = """\
/* Vectors and matrices. They are arrays, and a 3-vector has the room of 4 lanes. A half is its bits. */
#ifndef RSBUILD_VECTORS_1
#define RSBUILD_VECTORS_1
{vectors}
typedef float rsbuild_matrix2x2[4], rsbuild_matrix3x3[9], rsbuild_matrix4x4[16]; /* column by column */

/* An object inside a struct. Leave it zero. */
typedef struct rsbuild_handle {{
    void *opaque[sizeof(void *) == 8 ? {wide_words} : {narrow_words}];
}} rsbuild_handle;

/* A script's structs have the same layout on every target of one word size. */
#define RSBUILD_ALIGNED(bytes) __attribute__((aligned(bytes)))
#endif /* RSBUILD_VECTORS_1 */
"""


def c_number(type: DataType) -> str:
    """The C type of one lane."""
    if type.word_sized:
        return "size_t" if type.scalar.startswith("u") else "intptr_t"
    return C_NUMBERS["f32" if type.scalar in MATRIX_TYPES else type.scalar]


class Typedefs:
    """`taken` are the header's other names."""

    def __init__(self, info: ScriptInfo, prefix: str, taken: Sequence[str]) -> None:
        self._info = info
        self._structs = [struct for struct in info.structs if self._has_usual_layout(struct)]
        names = distinct((f"{prefix}_{struct.name}" for struct in self._structs), taken)
        self._names = {struct.name: name for struct, name in zip(self._structs, names, strict=True)}

    def name_of(self, type: DataType) -> str:
        """Of the type, or of an array's elements. Empty if C has no name for it."""
        if not self._info.from_source or not type.size:
            return ""
        if type.scalar == "struct":
            return self._names.get(type.name, "")
        if type.scalar in OBJECT_TYPES:
            return "rsbuild_handle"
        if type.scalar in MATRIX_TYPES:
            return f"rsbuild_{type.scalar.removeprefix('rs_')}"
        if type.scalar not in C_NUMBERS:
            return ""
        return f"rsbuild_{SPELLINGS[type.scalar]}{type.lanes}" if type.lanes > 1 else c_number(type)

    def text(self) -> str:
        if not self._info.from_source:
            return ""
        return "\n" + "\n".join([_shared_typedefs(), *map(self._definition, self._structs)])

    def _definition(self, struct: DataType) -> str:
        name, lines = self._names[struct.name], []
        for field, member in zip(struct.fields, parameter_names(f.name for f in struct.fields), strict=True):
            count = f"[{field.type.count}]" if field.type.count else ""
            lines.append(f"    {self.name_of(field.type)} {member}{count}{self._attribute(field.type)};\n")
        return f"typedef struct {name} {{\n{''.join(lines)}}} {name};\n"

    def _has_usual_layout(self, struct: DataType) -> bool:
        """False for one that an attribute has packed or aligned, which then stays a block of bytes."""
        end = 0
        for field in struct.fields:
            type = field.type
            if type.scalar == "pointer" or (type.scalar == "struct" and not self._has_usual_layout(type)):
                return False
            if field.offset != round_up(end, self._alignment(type)):
                return False
            end = field.offset + type.size
        return bool(struct.fields) and struct.item.size == round_up(end, self._alignment(struct))

    def _alignment(self, type: DataType) -> int:
        if type.scalar == "struct":
            return max((self._alignment(field.type) for field in type.fields), default=1)
        if type.scalar in OBJECT_TYPES:
            return self._info.bits // 8
        if type.scalar in MATRIX_TYPES:
            return _NATURAL_ALIGNMENT
        return _WIDEST_ON_ARM64 if self._info.bits == 64 and self._is_capped(type) else type.item.size

    def _is_capped(self, type: DataType) -> bool:
        return self._info.language == "renderscript" and type.item.size > _WIDEST_ON_ARM64

    def _attribute(self, type: DataType) -> str:
        """A vector or a 64-bit number is aligned to its size, where C would align it to less."""
        size = type.item.size
        if type.scalar not in C_NUMBERS or type.word_sized or (type.lanes == 1 and size <= _NATURAL_ALIGNMENT):
            return ""
        bytes = f"sizeof(void *) == 8 ? {_WIDEST_ON_ARM64} : {size}" if self._is_capped(type) else size
        return f" RSBUILD_ALIGNED({bytes})"


def _shared_typedefs() -> str:
    def vectors(name: str) -> str:
        arrays = (f"rsbuild_{name}{lanes}[{room}]" for lanes, room in ((2, 2), (3, 4), (4, 4), (8, 8), (16, 16)))
        return textwrap.fill(
            f"typedef {C_NUMBERS[C_SCALARS[name]]} {', '.join(arrays)};", 120, subsequent_indent="    "
        )

    return _SHARED.format(
        vectors="\n".join(vectors(name) for name in C_SCALARS if name != "bool"),
        narrow_words=handle_size(32) // 4,
        wide_words=handle_size(64) // 8,
    )
