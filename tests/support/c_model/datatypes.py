"""A type is its spelling: `uint`, `float4` or `Small`."""

import struct

REALS = ("half", "float", "double")
FORMATS = {  # as the `struct` module and NumPy spell them
    "_Bool": "?", "char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I",
    "int64_t": "q", "uint64_t": "Q", "half": "e", "float": "f", "double": "d",
}  # fmt: skip
VECTORS = {f"{scalar}{lanes}": (scalar, lanes) for scalar in FORMATS for lanes in (2, 3, 4)}
STRUCTS = {  # none has padding, and Large is returned through a pointer
    "Small": {"i": "int", "s": "short", "u": "uchar", "w": "uchar"},
    "Large": {"d": "double", "f": "float", "i": "int", "s": "short", "u": "uchar", "w": "uchar", "j": "int"},
    "Totals": {"sum": "int", "least": "int", "bits": "uint", "last": "int"}
    | {"weight": "float", "lowest": "float", "right": "int", "bottom": "int", "count": "int64_t"},
}


def members(type):
    """The name and type of each field or lane; none for a scalar."""
    if type in VECTORS:
        scalar, lanes = VECTORS[type]
        return dict.fromkeys("xyzw"[:lanes], scalar)
    return STRUCTS.get(type, {})


def bits_of(type):
    return 8 * struct.calcsize(FORMATS[type])


def limits(type):
    """The least and the greatest value of an integer type."""
    count = 1 << bits_of(type)
    return (0, count - 1) if type.startswith("u") else (-count // 2, count // 2 - 1)
