"""The macros and types that OpenCL C 1.2 predefines. Clang itself declares the functions, as they are called."""

from __future__ import annotations

import math
from functools import cache

from rsbuild.frontend.source.maths_constants import MATHS_CONSTANTS

_INTEGERS = {"char": 8, "short": 16, "int": 32, "long": 64}
_NUMBERS = (*_INTEGERS, *(f"u{name}" for name in _INTEGERS), "half", "float", "double")
_VECTOR_SIZES = (2, 3, 4, 8, 16)
_WORDS = {"size_t": "SIZE", "ptrdiff_t": "PTRDIFF", "intptr_t": "INTPTR", "uintptr_t": "UINTPTR"}

# The extensions that the back end implements. Scripts test for their macros, so no other may be defined.
EXTENSIONS = (
    "cl_khr_fp16", "cl_khr_fp64", "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics",
)  # fmt: skip

# For each kind of float: the suffix of its literals and of its constants' names, and its bits of fraction and exponent.
_FLOATS = {"HALF": ("h", "_H", 10, 5), "FLT": ("f", "_F", 23, 8), "DBL": ("", "", 52, 11)}
# With these, code that uses an image gets as far as the message that says that there are none.
_SAMPLER_FLAGS = {
    "NORMALIZED_COORDS_FALSE": 0, "NORMALIZED_COORDS_TRUE": 1, "ADDRESS_NONE": 0, "ADDRESS_CLAMP_TO_EDGE": 2,
    "ADDRESS_CLAMP": 4, "ADDRESS_REPEAT": 6, "ADDRESS_MIRRORED_REPEAT": 8, "FILTER_NEAREST": 16, "FILTER_LINEAR": 32,
}  # fmt: skip
_KERNEL_EXEC = "__kernel __attribute__((work_group_size_hint(size, 1, 1))) __attribute__((vec_type_hint(type)))"


@cache
def macros() -> tuple[str, ...]:
    """Each as NAME=VALUE."""
    values = {
        "__OPENCL_VERSION__": "120",
        "NULL": "((void *)0)",
        "CLK_LOCAL_MEM_FENCE": "1",
        "CLK_GLOBAL_MEM_FENCE": "2",
        **{f"CLK_{name}": str(value) for name, value in _SAMPLER_FLAGS.items()},
        "kernel_exec(size,type)": _KERNEL_EXEC,
        "__kernel_exec(size,type)": _KERNEL_EXEC,
        "MAXFLOAT": "FLT_MAX",
        "HUGE_VALF": "__builtin_huge_valf()",
        "HUGE_VAL": "__builtin_huge_val()",
        "INFINITY": "__builtin_inff()",
        "NAN": '__builtin_nanf("")',
        # Without the parentheses, the syntax tree says that such a call starts at its argument.
        **{f"{name}(tag)": f"({name}(tag))" for name in ("__builtin_nan", "__builtin_nanf")},
        "FP_ILOGB0": "INT_MIN",
        "FP_ILOGBNAN": "INT_MAX",
        **_integer_limits(),
        **_float_limits(),
    }
    types = [f"{number}{size}" for number in _NUMBERS for size in ("", *_VECTOR_SIZES)]
    values |= {f"as_{type}(value)": f"__builtin_astype((value), {type})" for type in (*types, *_WORDS)}
    return tuple(f"{name}={value}" for name, value in values.items())


def _integer_limits() -> dict[str, str]:
    limits = {"CHAR_BIT": "8", "CHAR_MIN": "SCHAR_MIN", "CHAR_MAX": "SCHAR_MAX"}
    names = (
        ("SCHAR", "UCHAR", "", ""),
        ("SHRT", "USHRT", "", ""),
        ("INT", "UINT", "", "U"),
        ("LONG", "ULONG", "L", "UL"),
    )
    for (signed, unsigned, suffix, unsigned_suffix), bits in zip(names, _INTEGERS.values(), strict=True):
        limits[f"{signed}_MAX"] = f"{2 ** (bits - 1) - 1}{suffix}"
        limits[f"{signed}_MIN"] = f"(-{signed}_MAX - 1)"
        limits[f"{unsigned}_MAX"] = f"{2**bits - 1}{unsigned_suffix}"
    return limits


def _float_limits() -> dict[str, str]:
    limits: dict[str, str] = {}
    for kind, (literal, name_suffix, fraction, exponent) in _FLOATS.items():
        highest = 2 ** (exponent - 1) - 1
        smallest, largest = 2.0 ** (1 - highest), (2 - 2.0**-fraction) * 2.0**highest
        counts = {
            "RADIX": 2, "MANT_DIG": fraction + 1, "DIG": math.floor(fraction * math.log10(2)),
            "MAX_EXP": highest + 1, "MIN_EXP": 2 - highest,
            "MAX_10_EXP": math.floor(math.log10(largest)), "MIN_10_EXP": math.ceil(math.log10(smallest)),
        }  # fmt: skip
        limits |= {f"{kind}_{name}": f"({count})" for name, count in counts.items()}
        numbers = {f"{kind}_MAX": largest, f"{kind}_MIN": smallest, f"{kind}_EPSILON": 2.0**-fraction}
        numbers |= {f"M_{name}{name_suffix}": value for name, value in MATHS_CONSTANTS.items()}
        limits |= {name: f"{number.hex()}{literal}" for name, number in numbers.items()}
    return limits


@cache
def declarations() -> str:
    """Clang's own macros in this text are expanded for each word size."""
    return "\n".join(
        [
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable",
            "#define __opencl_c_named_address_space_builtins 1",  # without it, clang declares no vload or fract
            *(f"typedef unsigned {name} u{name};" for name in _INTEGERS),
            *(f"typedef __{macro}_TYPE__ {name};" for name, macro in _WORDS.items()),
            *(
                f"typedef {number} {number}{size} __attribute__((ext_vector_type({size})));"
                for number in _NUMBERS
                for size in _VECTOR_SIZES
            ),
            "typedef uint cl_mem_fence_flags;",
            "int printf(constant const char *format, ...) __attribute__((format(printf, 1, 2)));",
        ]
    )
