"""Numbers and short vectors whose operators emit instructions, so that a definition reads like its formula."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Protocol, Self, TypeAlias, TypeVar

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import DOUBLE, FLOAT, HALF, I1, I8, I16, I32, I64, Type
from rsbuild.compiler.ir.values import FALSE, Value, constant
from rsbuild.model.target import Target

Operand: TypeAlias = "Expr | float"

FLOATS = {"half": HALF, "float": FLOAT, "double": DOUBLE}
SIGNED = {"char": I8, "short": I16, "int": I32, "long": I64}
INTEGERS = SIGNED | {f"u{name}": type for name, type in SIGNED.items()}
SCALARS = FLOATS | INTEGERS | {"bool": I1}


class Precision(enum.StrEnum):
    FULL = "full"
    RELAXED = "relaxed"  # may flush subnormals
    NATIVE = "native"  # may also mishandle NaN, infinity and arguments outside a stated range


@dataclass
class Body:
    """The function being written."""

    builder: Builder
    target: Target
    precision: Precision

    def number(self, scalar: str, number: float, lanes: int = 1) -> Expr:
        return Expr(self, constant(types.lanes_of(SCALARS[scalar], lanes), number), scalar in SIGNED)


def _operator(
    floating: Op | None, signed: Op, unsigned: Op | None = None, swap: bool = False
) -> Callable[[Expr, Operand], Expr]:
    def apply(self: Expr, other: Operand) -> Expr:
        left, right = unify(other, self) if swap else unify(self, other)
        op = floating if self.type.is_float else signed if self.signed or not unsigned else unsigned
        assert op, "floats have no bitwise operators"
        return self.wrap(self.body.builder.op(op, left.value, right.value))

    return apply


def _comparison(floating: Predicate, signed: Predicate, unsigned: Predicate) -> Callable[[Expr, Operand], Expr]:
    def apply(self: Expr, other: Operand) -> Expr:
        left, right = unify(self, other)
        predicate = floating if self.type.is_float else signed if self.signed else unsigned
        return Expr(self.body, self.body.builder.compare(predicate, left.value, right.value))

    return apply


class Expr:
    """A Python number or a scalar beside a vector stands for every lane. The left operand decides signedness."""

    __slots__ = ("body", "signed", "type", "value")

    def __init__(self, body: Body, value: Value, signed: bool = False) -> None:
        self.body, self.value, self.type, self.signed = body, value, value.type, signed

    __add__, __radd__ = _operator(Op.FADD, Op.ADD), _operator(Op.FADD, Op.ADD, swap=True)
    __sub__, __rsub__ = _operator(Op.FSUB, Op.SUB), _operator(Op.FSUB, Op.SUB, swap=True)
    __mul__, __rmul__ = _operator(Op.FMUL, Op.MUL), _operator(Op.FMUL, Op.MUL, swap=True)
    __truediv__, __rtruediv__ = _operator(Op.FDIV, Op.SDIV, Op.UDIV), _operator(Op.FDIV, Op.SDIV, Op.UDIV, swap=True)
    __and__, __or__, __xor__ = _operator(None, Op.AND), _operator(None, Op.OR), _operator(None, Op.XOR)
    __lshift__, __rshift__ = _operator(None, Op.SHL), _operator(None, Op.ASHR, Op.LSHR)
    __lt__, __le__ = (
        _comparison(Predicate.OLT, Predicate.SLT, Predicate.ULT),
        _comparison(Predicate.OLE, Predicate.SLE, Predicate.ULE),
    )
    __gt__, __ge__ = (
        _comparison(Predicate.OGT, Predicate.SGT, Predicate.UGT),
        _comparison(Predicate.OGE, Predicate.SGE, Predicate.UGE),
    )
    equals, differs = (
        _comparison(Predicate.OEQ, Predicate.EQ, Predicate.EQ),
        _comparison(Predicate.UNE, Predicate.NE, Predicate.NE),
    )

    def __neg__(self) -> Expr:
        return self.wrap(self.body.builder.unary(Op.FNEG, self.value)) if self.type.is_float else 0 - self

    def __invert__(self) -> Expr:
        return self ^ -1

    def __abs__(self) -> Expr:
        if self.type.is_float:
            return self.apply("fabs")
        return self.wrap(self.body.builder.intrinsic("abs", self.type, [self.value, FALSE])) if self.signed else self

    def __bool__(self) -> bool:
        raise TypeError("an Expr has no value until it runs: use `where` or `choose`")

    def wrap(self, value: Value) -> Expr:
        return Expr(self.body, value, self.signed)

    def like(self, number: float) -> Expr:
        return self.wrap(constant(self.type, number))

    def apply(self, intrinsic: str, *others: Operand) -> Expr:
        operands = [operand.value for operand in unify(self, *others)]
        return self.wrap(self.body.builder.intrinsic(intrinsic, operands[0].type, operands))

    # Lanes

    @property
    def lanes(self) -> int:
        return self.type.lanes

    def __getitem__(self, lane: int) -> Expr:
        return self.wrap(self.body.builder.extract(self.value, lane)) if self.type.is_vector else self

    def __iter__(self) -> Iterator[Expr]:
        return (self[lane] for lane in range(self.lanes))

    def pick(self, *lanes: int) -> Expr:
        """A vector of the given lanes, where -1 leaves one undefined."""
        return self.wrap(self.body.builder.shuffle(self.value, lanes))

    def spread(self, lanes: int) -> Expr:
        return self if lanes == self.lanes else self.wrap(self.body.builder.splat(self.value, lanes))

    def any(self) -> Expr:
        return reduce(or_, self)

    # Types

    @property
    def width(self) -> int:
        """Of one lane, in bits."""
        return self.type.scalar.bits

    @property
    def sign_bit(self) -> int:
        """The number in which only the top bit of a lane is set."""
        return 1 << (self.width - 1)

    @property
    def scalar(self) -> str:
        """The name of the element type."""
        names = (name for name, type in SCALARS.items() if type is self.type.scalar)
        return next(name for name in names if name not in INTEGERS or (name in SIGNED) == self.signed)

    @property
    def bits(self) -> Expr:
        """The same bits as signed integers."""
        return Expr(self.body, self._cast(Op.BITCAST, types.integer(self.width)), signed=True)

    @property
    def unsigned(self) -> Expr:
        """The same bits as unsigned integers."""
        return Expr(self.body, self.bits.value)

    @property
    def floating(self) -> Expr:
        """The same bits as floating-point numbers."""
        return Expr(self.body, self._cast(Op.BITCAST, next(t for t in FLOATS.values() if t.bits == self.width)))

    def to(self, scalar: str) -> Expr:
        """Converts as C does. Narrow types go by way of int and float, which every vector unit converts."""
        source, goal, signed = self.type.scalar, SCALARS[scalar], scalar in SIGNED
        if source.is_int and goal.is_int:
            return Expr(self.body, self.body.builder.resize(self.value, goal, self.signed), signed)
        if source.is_float and goal.is_float:
            return Expr(self.body, self._cast(Op.FPEXT if goal.bits > source.bits else Op.FPTRUNC, goal))
        if HALF in (source, goal):
            return self.to("float").to(scalar)
        if min(source.bits, goal.bits) < 32:
            return self.to("int").to(scalar)
        op = (Op.FPTOSI if signed else Op.FPTOUI) if source.is_float else (Op.SITOFP if self.signed else Op.UITOFP)
        return Expr(self.body, self._cast(op, goal), signed)

    def _cast(self, op: Op, scalar: Type) -> Value:
        return self.body.builder.cast(op, self.value, self.type.with_scalar(scalar))


def unify(*operands: Operand, lanes: int = 1) -> list[Expr]:
    """The operands with the same number of lanes, and Python numbers as constants."""
    given = [operand for operand in operands if isinstance(operand, Expr)]
    model, lanes = given[0], max(lanes, *(operand.lanes for operand in given))
    type = types.lanes_of(model.type.scalar, lanes)
    return [x.spread(lanes) if isinstance(x, Expr) else model.wrap(constant(type, x)) for x in operands]


def vector(lanes: Iterable[Operand]) -> Expr:
    first, *others = unify(*lanes)
    return first.wrap(first.body.builder.pack([x.value for x in (first, *others)])) if others else first


def where(condition: Expr, yes: Operand, no: Operand) -> Expr:
    """Selects lane by lane."""
    yes, no = unify(yes, no, lanes=condition.lanes)
    return yes.wrap(yes.body.builder.select(condition.value, yes.value, no.value))


class _Wrapper(Protocol):
    @property
    def value(self) -> Value: ...

    def wrap(self, value: Value) -> Self: ...


Chosen = TypeVar("Chosen", bound=_Wrapper)


def choose(condition: Expr, compute: Callable[[], Chosen], otherwise: Chosen, likely: bool | None = None) -> Chosen:
    """Branches on a scalar condition: `compute` runs only if it holds."""
    builder = condition.body.builder
    before = builder.block
    with builder.when(condition.value, likely):
        result, inside = compute(), builder.block
    return result.wrap(builder.phi((result.value, inside), (otherwise.value, before)))


def mended(rare: Expr, mend: Callable[[], Sequence[Operand]], *usual: Expr) -> list[Expr]:
    """The usual values, but those of `mend` in the lanes that are `rare`. It runs only if there is such a lane."""
    builder = rare.body.builder
    any_rare, before = rare.any(), builder.block
    with builder.when(any_rare.value, likely=False):
        results = [where(rare, new, old) for new, old in zip(mend(), usual, strict=True)]
        inside = builder.block
    pairs = zip(results, usual, strict=True)
    return [old.wrap(builder.phi((new.value, inside), (old.value, before))) for new, old in pairs]
