"""What each sloppy operation gives for every operand, on Python's own numbers."""

import math

from tests.support.c_model.datatypes import bits_of, limits


def wrap(number, type):
    least, greatest = limits(type)
    return (number - least) % (greatest - least + 1) + least


def quotient(dividend, divisor, type):
    if divisor == 0:
        return 0
    size = abs(dividend) // abs(divisor)
    return wrap(-size if (dividend < 0) != (divisor < 0) else size, type)


def remainder(dividend, divisor, type):
    return wrap(dividend - quotient(dividend, divisor, type) * divisor, type)


def shift_left(number, count, type):
    return wrap(number << count % bits_of(type), type)


def shift_right(number, count, type):
    return number >> count % bits_of(type)


def truncate(real, type):
    if math.isnan(real):
        return 0
    if bits_of(type) < 32:
        return wrap(truncate(real, "int"), type)
    least, greatest = limits(type)
    return int(min(max(real, least), greatest))


def real_quotient(dividend, divisor):
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)
