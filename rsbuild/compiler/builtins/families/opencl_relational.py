"""OpenCL's comparisons, selections and shuffles."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from operator import and_, or_

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import FLOATS, INTEGERS, Expr, vector, where
from rsbuild.compiler.builtins.floats import format_of, is_nan

_VECTORS = "|".join(f"{name}{lanes}" for name in FLOATS | INTEGERS for lanes in (2, 4, 8, 16))


def _magnitude(x: Expr) -> Expr:
    """As an integer, which orders numbers alike and never flushes a subnormal."""
    return x.bits & (x.sign_bit - 1)


def _is_finite(x: Expr) -> Expr:
    return _magnitude(x) < x.like(math.inf).bits


_TESTS: dict[str, Callable[[Expr], Expr]] = {
    "isfinite": _is_finite,
    "isinf": lambda x: _magnitude(x).equals(x.like(math.inf).bits),
    "isnan": is_nan,
    "isnormal": lambda x: _is_finite(x) & (_magnitude(x) >= x.like(format_of(x).tiny).bits),
    "signbit": lambda x: x.bits < 0,
}
_COMPARISONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "isequal": lambda a, b: a.equals(b),
    "isnotequal": lambda a, b: a.differs(b),
    "isgreater": lambda a, b: a > b,
    "isgreaterequal": lambda a, b: a >= b,
    "isless": lambda a, b: a < b,
    "islessequal": lambda a, b: a <= b,
    "islessgreater": lambda a, b: (a < b) | (a > b),
    "isordered": lambda a, b: a.equals(a) & b.equals(b),
    "isunordered": lambda a, b: is_nan(a) | is_nan(b),
}


def _define(name: str, parameters: str, test: Callable[..., Expr]) -> None:
    @builtin(name, parameters, keep_half=True)
    def answer(x: Expr, *others: Expr) -> Expr:
        """True is 1 for a scalar, and all ones in a vector."""
        return where(test(x, *others), x.bits.like(-1) if x.lanes > 1 else x.body.number("int", 1), 0)


for _parameters, _table in (("F", _TESTS), ("F F", _COMPARISONS)):
    for _name, _test in _table.items():
        _define(_name, _parameters, _test)


@builtin("any", "I")
def any_lane(x: Expr) -> Expr:
    return (reduce(or_, x.bits) < 0).to("int")


@builtin("all", "I")
def all_lanes(x: Expr) -> Expr:
    return (reduce(and_, x.bits) < 0).to("int")


@builtin("select", "T T signed|unsigned", keep_half=True)
def select(no: Expr, yes: Expr, choice: Expr) -> Expr:
    return where(choice.bits < 0 if choice.lanes > 1 else choice.differs(0), yes, no)


@builtin("bitselect", "T T T", keep_half=True)
def bitselect(no: Expr, yes: Expr, choice: Expr) -> Expr:
    bits = no.bits & ~choice.bits | yes.bits & choice.bits
    return bits.floating if no.type.is_float else bits


@builtin("shuffle", f"{_VECTORS} {_VECTORS}", keep_half=True)
def shuffle(x: Expr, mask: Expr) -> Expr:
    return vector(x.wrap(x.body.builder.extract(x.value, (index & (x.lanes - 1)).value)) for index in mask)


@builtin("shuffle2", f"{_VECTORS} {_VECTORS} {_VECTORS}", keep_half=True)
def shuffle2(x: Expr, y: Expr, mask: Expr) -> Expr:
    return shuffle(vector([*x, *y]), mask)
