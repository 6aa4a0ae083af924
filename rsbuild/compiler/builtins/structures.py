"""The runtime's Type, Element and Sampler, and the enumerations that they hold. Allocations are in `model.abi`."""

from __future__ import annotations

import enum

from rsbuild.model.alignment import round_up
from rsbuild.model.target import Target


class ObjectLayout:
    """Byte offsets. Every object begins with the same header and a pointer for the driver."""

    def __init__(self, target: Target) -> None:
        word = self.word = target.bits // 8
        state = 7 * word + 8
        # Type
        self.element = state
        self.level_count = round_up(state + word + 12, word) + 4 * word
        # Element
        self.data_type, self.data_kind, self.vector_size, self.size = range(state, state + 16, 4)
        tables = range(state + 16, state + 16 + 5 * word, word)
        self.fields, self.field_array_sizes, self.field_names, self.field_name_lengths, self.field_offsets = tables
        self.field_count = tables.stop
        # Sampler
        self.magnification, self.minification, self.wrap_s, self.wrap_t = range(state, state + 16, 4)
        self.anisotropy = state + 20


class DataType(enum.IntEnum):
    FLOAT_16 = 1  # the numbers run from here to BOOLEAN
    UNSIGNED_8 = 8
    UNSIGNED_16 = 9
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
    SCRIPT = 1004
    INVALID = 10000


class DataKind(enum.IntEnum):
    USER = 0
    L = 7
    A = 8
    LA = 9
    RGB = 10
    RGBA = 11
    DEPTH = 12
    YUV = 13
    INVALID = 100


class SamplerValue(enum.IntEnum):
    NEAREST = 0
    LINEAR = 1
    LINEAR_MIP_LINEAR = 2
    WRAP = 3
    CLAMP = 4
    LINEAR_MIP_NEAREST = 5
    MIRRORED_REPEAT = 6
    INVALID = 100
