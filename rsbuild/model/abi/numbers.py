"""Enumerations. All but `Status`, `Kind`, `RowAnswer` and two of the YUV formats are RenderScript's."""

from __future__ import annotations

import enum

from rsbuild.model.script import LANE_SIZES

# The types of handles. Export metadata numbers them in this order.
OBJECT_TYPES = (
    "rs_element", "rs_type", "rs_allocation", "rs_sampler", "rs_script", "rs_mesh", "rs_path", "rs_program_fragment",
    "rs_program_vertex", "rs_program_raster", "rs_program_store", "rs_font",
)  # fmt: skip


class ElementType(enum.IntEnum):
    """rs_data_type."""

    NONE = 0  # a struct
    FLOAT_16 = 1
    FLOAT_32 = 2
    FLOAT_64 = 3
    SIGNED_8 = 4
    SIGNED_16 = 5
    SIGNED_32 = 6
    SIGNED_64 = 7
    UNSIGNED_8 = 8
    UNSIGNED_16 = 9
    UNSIGNED_32 = 10
    UNSIGNED_64 = 11
    BOOLEAN = 12
    UNSIGNED_5_6_5 = 13
    UNSIGNED_5_5_5_1 = 14
    UNSIGNED_4_4_4_4 = 15
    MATRIX_4X4 = 16
    MATRIX_3X3 = 17
    MATRIX_2X2 = 18
    ELEMENT = 1000
    TYPE = 1001
    ALLOCATION = 1002
    SAMPLER = 1003
    SCRIPT = 1004
    INVALID = 10000


# The rest of rs_data_type, numbered on from SCRIPT. Scripts and apps may name these, but no such object can be made.
_GRAPHICS_OBJECTS = ("MESH", "PROGRAM_FRAGMENT", "PROGRAM_VERTEX", "PROGRAM_RASTER", "PROGRAM_STORE", "FONT")
GRAPHICS_TYPES = {name: number for number, name in enumerate(_GRAPHICS_OBJECTS, ElementType.SCRIPT + 1)}
# The types that can have lanes, each with its `DataType.scalar`.
NUMBER_TYPES = {
    ElementType.FLOAT_16: "f16", ElementType.FLOAT_32: "f32", ElementType.FLOAT_64: "f64",
    ElementType.SIGNED_8: "i8", ElementType.SIGNED_16: "i16", ElementType.SIGNED_32: "i32",
    ElementType.SIGNED_64: "i64", ElementType.UNSIGNED_8: "u8", ElementType.UNSIGNED_16: "u16",
    ElementType.UNSIGNED_32: "u32", ElementType.UNSIGNED_64: "u64", ElementType.BOOLEAN: "bool",
}  # fmt: skip
HANDLE_TYPES = {f"rs_{type.name.lower()}": type for type in ElementType if f"rs_{type.name.lower()}" in OBJECT_TYPES}
# In bytes: of one lane of a number, or of a whole packed colour or matrix.
ELEMENT_SIZES = {
    **{type: LANE_SIZES[scalar] for type, scalar in NUMBER_TYPES.items()},
    ElementType.UNSIGNED_5_6_5: 2, ElementType.UNSIGNED_5_5_5_1: 2, ElementType.UNSIGNED_4_4_4_4: 2,
    ElementType.MATRIX_4X4: 64, ElementType.MATRIX_3X3: 36, ElementType.MATRIX_2X2: 16,
}  # fmt: skip


class DataKind(enum.IntEnum):
    """rs_data_kind: what the lanes of a pixel mean."""

    USER = 0
    L = 7
    A = 8
    LA = 9
    RGB = 10
    RGBA = 11
    DEPTH = 12
    YUV = 13
    INVALID = 100


PIXEL_KINDS = tuple(kind for kind in DataKind if kind not in (DataKind.USER, DataKind.INVALID))


class SamplerValue(enum.IntEnum):
    """rs_sampler_value."""

    NEAREST = 0
    LINEAR = 1
    LINEAR_MIP_LINEAR = 2
    WRAP = 3
    CLAMP = 4
    LINEAR_MIP_NEAREST = 5
    MIRRORED_REPEAT = 6
    INVALID = 100


WRAP_MODES = (SamplerValue.WRAP, SamplerValue.CLAMP, SamplerValue.MIRRORED_REPEAT)
FILTERS = tuple(value for value in SamplerValue if value not in (*WRAP_MODES, SamplerValue.INVALID))


class YuvFormat(enum.IntEnum):
    """rs_yuv_format. RenderScript lacks NV12 and I420, which have their four letters as their numbers, like YV12."""

    NV21 = 0x11
    YV12 = 0x32315659
    NV12 = 0x3231564E
    I420 = 0x30323449
    YUV_420_888 = 0x23


class AllocationUsage(enum.IntEnum):
    """The bits of rs_allocation_usage_type that mean something without graphics."""

    SCRIPT = 1
    TEXTURE = 2
    IO_INPUT = 0x20
    IO_OUTPUT = 0x40


class Status(enum.IntEnum):
    """What the runtime's functions return. From MEMORY on, the arguments are not to blame."""

    OK = 0
    NULL = 1
    CELL_SIZE = 2
    DIMENSIONS = 3
    STRIDE = 4
    ALIGNMENT = 5
    TOO_LARGE = 6
    RANGE = 7
    VALUE = 8
    GROUP_SIZE = 9
    MEMORY = 10
    BUSY = 11
    SCRIPT = 12


class RowAnswer(enum.IntEnum):
    """What `NAME.expand` tells our own runtime about the rows that are still to come."""

    ONE_BY_ONE = 0
    MAY_JOIN = 1
    MAY_TILE = 2


class Kind(enum.IntEnum):
    """How the runtime stores a variable or an argument."""

    PLAIN = 0
    POINTER = 1
    ELEMENT = 2
    TYPE = 3
    ALLOCATION = 4
    SAMPLER = 5
    SCRIPT = 6
