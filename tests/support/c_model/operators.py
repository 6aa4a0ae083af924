"""Writes the Python for C's conversions and operators. Vectors and structs are tuples, and pointers are integers."""

from typing import NamedTuple

from tests.support.c_model.datatypes import REALS, VECTORS, common_type, limits, members, scalar_of, size_of

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_FUNCTIONS = {"/": "quotient", "%": "remainder", "<<": "shift_left", ">>": "shift_right"}


class Value(NamedTuple):
    code: str
    type: str


def lanewise(operation, *operands):
    """Applies an operation on scalar values to scalars, or to each lane of vectors."""
    if operands[0].type not in VECTORS:
        return operation(*operands)
    lanes = [Value(f"lane{n}", scalar_of(operand.type)) for n, operand in enumerate(operands)]
    result = operation(*lanes)
    function = f"lambda {', '.join(lane.code for lane in lanes)}: {result.code}"
    vectors = ", ".join(operand.code for operand in operands)
    return Value(f"tuple(map({function}, {vectors}))", f"{result.type}{len(members(operands[0].type))}")


def rounded(code, type):
    """A double holds enough bits that to compute in it and then round gives IEEE's result for smaller types."""
    return Value(f"round_to_{type}({code})" if type in ("half", "float") else f"({code})", type)


def convert(value, type):
    code, source = value
    if source == type or type.endswith("*"):
        return Value(code, type)
    if source in VECTORS:
        return lanewise(lambda lane: convert(lane, scalar_of(type)), value)
    if type in VECTORS:
        return Value(f"(({convert(value, scalar_of(type)).code},) * {len(members(type))})", type)
    if type == "_Bool":
        return Value(f"({code} != 0)", type)
    if type == "float" and source.endswith("64_t"):
        return Value(f"long_to_float({code})", type)
    if type in REALS:
        return rounded(f"float({code})", type)
    if source in REALS:
        return Value(f"truncate({code}, {type!r})", type)
    least, greatest = limits(type)
    if source == "_Bool" or (least <= limits(source)[0] and limits(source)[1] <= greatest):
        return Value(code, type)
    return Value(f"(({code} + {-least} & {greatest - least}) - {-least})", type)


def binary(operator, left, right):
    if operator in ("&&", "||"):
        return Value(f"bool({left.code} {'and' if operator == '&&' else 'or'} {right.code})", "int")
    if left.type.endswith("*") and operator in ("+", "-"):
        return Value(f"({left.code} {operator} {right.code} * {size_of(left.type[:-1])})", left.type)
    type = common_type(left.type) if operator in ("<<", ">>") else common_type(left.type, right.type)
    return arithmetic(operator, convert(left, type), convert(right, type))


def arithmetic(operator, left, right):
    """On operands of one type, which is not promoted."""
    type, plain = left.type, f"{left.code} {operator} {right.code}"
    if type in VECTORS and operator in COMPARISONS:
        return lanewise(lambda a, b: Value(f"-({a.code} {operator} {b.code})", "int"), left, right)
    if type in VECTORS:
        return lanewise(lambda a, b: arithmetic(operator, a, b), left, right)
    if operator in COMPARISONS:
        return Value(f"({plain})", "int")
    if type in REALS:
        return rounded(f"real_quotient({left.code}, {right.code})" if operator == "/" else plain, type)
    if operator in _FUNCTIONS:
        return Value(f"{_FUNCTIONS[operator]}({left.code}, {right.code}, {type!r})", type)
    if operator in ("&", "|", "^"):
        return Value(f"({plain})", type)
    least, greatest = limits(type)
    return Value(f"(exact if {least} <= (exact := {plain}) <= {greatest} else overflow(exact, {type!r}))", type)
