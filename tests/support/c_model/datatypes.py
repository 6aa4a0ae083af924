"""A type is its spelling: `uint`, `float4`, `Small` or `int*`."""

import struct
from functools import cache

REALS = ("half", "float", "double")
FORMATS = {  # as the `struct` module and NumPy spell them
    "_Bool": "?", "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I",
    "int64_t": "q", "uint64_t": "Q", "half": "e", "float": "f", "double": "d",
}  # fmt: skip
VECTORS = {f"{scalar}{lanes}": (scalar, lanes) for scalar in FORMATS for lanes in (2, 3, 4)}
STRUCTS = {  # none has padding, and Large is returned through a pointer
    "Small": {"i": "int", "s": "short", "u": "uchar", "w": "uchar"},
    "Large": {"d": "double", "f": "float", "i": "int", "s": "short", "u": "uchar", "w": "uchar", "j": "int"},
    "Totals": {"sum": "int", "least": "int", "bits": "uint", "last": "int"},
}
_BY_RANK = ("int", "uint", "int64_t", "uint64_t", *REALS)


def members(type):
    """The name and type of each field or lane; none for a scalar."""
    if type in VECTORS:
        scalar, lanes = VECTORS[type]
        return dict.fromkeys("xyzw"[:lanes], scalar)
    return STRUCTS.get(type, {})


def scalar_of(type):
    return VECTORS[type][0] if type in VECTORS else type


@cache
def layout(type):
    return struct.Struct("<" + "".join(FORMATS[scalar] for scalar in members(type).values() or [type]))


def size_of(type):
    return layout(type.replace("3", "4")).size


def bits_of(type):
    return 8 * size_of(type)


@cache
def limits(type):
    """The least and the greatest value of an integer type."""
    count = 1 << bits_of(type)
    return (0, count - 1) if type.startswith("u") else (-count // 2, count // 2 - 1)


def common_type(*types):
    """C's usual arithmetic conversions. A vector's lanes are never promoted."""
    for type in types:
        if type in VECTORS or type.endswith("*"):
            return type
    return max((type if type in _BY_RANK else "int" for type in types), key=_BY_RANK.index)
