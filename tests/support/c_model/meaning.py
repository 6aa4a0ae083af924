"""What each operation gives for every operand, on Python's own numbers. Translated code calls these."""

import math
from array import array

import numpy as np

from tests.support.c_model.datatypes import bits_of, limits

MET = set()  # the kinds of sloppiness that have really happened since this was last cleared
SUBNORMAL = "subnormal"  # not sloppy, but relaxed precision may count it as zero
_LEAST_NORMAL = 2.0**-126
_single = array("f", [0])


def wrap(number, type):
    least, greatest = limits(type)
    return (number - least) % (greatest - least + 1) + least


def overflow(number, type):
    """For a result that does not fit its type."""
    if type in ("int", "int64_t"):
        MET.add("signed overflow")
    return wrap(number, type)


def quotient(dividend, divisor, type):
    if divisor == 0:
        MET.add("zero divisor")
        return 0
    size = abs(dividend) // abs(divisor)
    if (dividend < 0) != (divisor < 0):
        return -size
    if size > limits(type)[1]:
        MET.add("INT_MIN / -1")
        return dividend
    return size


def remainder(dividend, divisor, type):
    return wrap(dividend - quotient(dividend, divisor, type) * divisor, type)


def _count(count, type):
    if not 0 <= count < bits_of(type):
        MET.add("large shift")
    return count % bits_of(type)


def shift_left(number, count, type):
    return wrap(number << _count(count, type), type)


def shift_right(number, count, type):
    return number >> _count(count, type)


def truncate(real, type):
    if math.isnan(real):
        MET.add("NaN conversion")
        return 0
    least, greatest = limits(type)
    if not least - 1 < real < greatest + 1:
        MET.add("conversion out of range")
    if bits_of(type) < 32:
        return wrap(truncate(real, "int"), type)
    return int(min(max(real, least), greatest))


def round_to_half(number):
    with np.errstate(over="ignore"):
        return float(np.float16(number))


def round_to_float(number):
    _single[0] = number
    if 0 < abs(number) < _LEAST_NORMAL:
        MET.add(SUBNORMAL)
    return _single[0]


def long_to_float(number):
    """Rounds once, where a detour through a double would round twice."""
    return math.copysign(np.uint64(abs(number)).astype(np.float32), number)


def real_quotient(dividend, divisor):
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def _floor(x):
    return math.copysign(math.floor(x), x) if math.isfinite(x) else x


def _clamp(x, low, high):
    return min(x, high) if x > low else low  # so NaN gives `low`


LANEWISE = {  # builtins whose result, once rounded, has the type of their first argument
    "min": min,
    "max": max,
    "clamp": _clamp,
    "fabs": abs,
    "floor": _floor,
    "round": lambda x: math.copysign(_floor(abs(x) + 0.5), x),
    "sqrt": lambda x: math.nan if x < 0 else math.sqrt(x),
    "sin": math.sin,
    "sinh": math.sinh,
}


def replace_lanes(vector, places, values):
    lanes = list(vector)
    for place, value in zip(places, values, strict=True):
        lanes[place] = value
    return tuple(lanes)


class Break(Exception):
    pass


class Continue(Exception):
    pass


class Goto(Exception):
    pass
