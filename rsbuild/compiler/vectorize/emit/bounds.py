"""Checks once for the row that a float cannot be huge or NaN, so that no chunk has to allow for that.

    in each chunk                           before the loop                     in each chunk
    %v = %byte * %gain + %lift              %size = 255 * |%gain| + |%lift|     %v = %byte * %gain + %lift
    %i = convert %v, and mend it            go on only if %size < 2**31         %i = convert %v

`prepare/ranges.py` knows nothing of a global, which could be infinite. But the row can look. A float's *size* is worked
out by the float's own operations on the sizes of their operands. Rounding never gives less for more, so no cell's float
is larger. An infinity or a NaN on the way reaches the size too, and the check then leaves the row to the fallback.

That is slow, so a size is only checked if it would pass with ordinary settings, and never if it may be spoilt by a
division that the script has taken care not to use.
"""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.conversions import SATURATING
from rsbuild.compiler.ir.graph import reachable
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import DOUBLE, FLOAT
from rsbuild.compiler.ir.values import Constant, Value, constant, number_of, zero
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.dataflow import splat_source
from rsbuild.compiler.vectorize.emit.guards import Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import sources
from rsbuild.compiler.vectorize.prepare.ranges import Extreme, extreme
from rsbuild.compiler.vectorize.prepare.saturate import by_processor, cost_of_mending
from rsbuild.compiler.vectorize.prepare.scalarize import inputs
from rsbuild.compiler.vectorize.prepare.unseen_signs import ABOVE, BELOW

_BEYOND_INTS = 2.0**31
_USUAL_X = 4096
_HEADROOM = 2.0**-8  # the share of its limit that a size may reach if every setting is 1
_LARGEST_FLOAT = 3e38
_ROUNDED_UP = 1 + 2**-20  # a factor that keeps a bound true when it is rounded to a float
_SMALLEST_DIVISOR = 1e-30
_DEPTH = 60  # instructions that are looked through
_KEEP_SIZE = (Op.FNEG, Op.FREEZE, Intrinsic.FABS, Op.EXTRACTELEMENT)
_CHOICES = (Op.PHI, Op.SELECT, Op.SHUFFLEVECTOR, Op.INSERTELEMENT)


class _Bound(NamedTuple):
    size: Value  # a scalar, for all lanes and channels
    usual: float  # the size if every setting is 1
    is_natural: bool = False  # whether the float is never below zero
    divides: bool = False  # by a setting, which may be 0


class Bounds:
    def __init__(self, lanes: Lanes, plan: Plan, guards: Guards, stop: Value) -> None:
        """No lane's x reaches `stop`."""
        self._lanes, self._row, self._plan, self._guards, self._stop = lanes, lanes.row, plan, guards, stop
        self._known: dict[Value, _Bound | None] = {}

    def simplified(self, old: Instruction) -> Value | None:
        """A conversion without its mending, or the answer to a test for NaN, if a check can vouch for them."""
        lanes = self._lanes
        if old.intrinsic in SATURATING:
            if not cost_of_mending(lanes.target, old, lanes.users) or not self._require(old, _BEYOND_INTS):
                return None
            floats = lanes.vector(old.source)
            if old.intrinsic is Intrinsic.FPTOUI_SAT:
                floats = lanes.body.select(lanes.body.compare(Predicate.OGT, floats, 0), floats, 0)
            return by_processor(lanes.body, Op.FPTOSI, floats)
        tests_nan = old.op is Op.FCMP and old.predicate is Predicate.UNO and number_of(old.right) == 0
        return zero(lanes.wide(old.type)) if tests_nan and self._require(old, _LARGEST_FLOAT) else None

    def _require(self, user: Instruction, limit: float) -> bool:
        """Has the row check that the first operand's size is below a limit, if that is likely to hold."""
        bound = self._of(user.operands[0], _DEPTH)
        if not bound or not bound.usual < _HEADROOM * limit:
            return False
        if bound.divides and not self._is_always_wanted(user):
            return False
        limit_there = constant(bound.size.type, limit)
        self._guards.require(self._row.compare(Predicate.OLT, bound.size, limit_there), Stage.ROW)
        return True

    def _is_always_wanted(self, instruction: Instruction) -> bool:
        """Not so under `if (count > 0)`, nor where that has become a select."""
        users, is_uniform = self._lanes.users, self._plan.shapes.is_uniform
        later = reachable(users[instruction], users.__getitem__)
        is_chosen = any(user.op is Op.SELECT and is_uniform(user.condition) for user in later)
        return not is_chosen and self._plan.structure.is_unconditional(instruction)

    def _of(self, value: Value, depth: int) -> _Bound | None:
        if value not in self._known:
            self._known[value] = None  # what a loop's way back to this value sees
            if depth and value.type.scalar in (FLOAT, DOUBLE):
                self._known[value] = self._find(value, depth - 1)
        return self._known[value]

    def _find(self, value: Value, depth: int) -> _Bound | None:
        shapes, scalar = self._plan.shapes, value.type.scalar
        known = self._lanes.ranges.of(value)
        fixed = None
        if known and known.is_finite:
            size = max(abs(known.low), abs(known.high)) * _ROUNDED_UP  # and never -0.0
            fixed = _Bound(constant(scalar, size), size, known.low >= 0)
        if isinstance(value, Constant) or (fixed and fixed.usual < _USUAL_X):
            return fixed
        if shapes.is_setting(value):
            return self._of_setting(value)
        return (self._of_result(value, depth) if isinstance(value, Instruction) else None) or fixed

    def _of_setting(self, value: Value) -> _Bound | None:
        """Of what is the same in the whole row. A vector that is not simply loaded may have channels of poison."""
        row, setting = self._row, splat_source(value) or value
        if setting.type.is_vector and not (isinstance(setting, Instruction) and setting.op is Op.LOAD):
            return None
        frozen = row.unary(Op.FREEZE, self._lanes.scalar(setting))
        sizes = row.intrinsic(Intrinsic.FABS, setting.type, [frozen])
        channels = [row.extract(sizes, n) for n in range(sizes.type.count)] if sizes.type.is_vector else [sizes]
        steps = (step for step in sources([setting]) if isinstance(step, Instruction))
        divides = any(step.op is Op.FDIV and not isinstance(step.right, Constant) for step in steps)
        return _Bound(reduce(self._greater, channels), 1, divides=divides)

    def _of_result(self, value: Instruction, depth: int) -> _Bound | None:
        row, operation, scalar = self._row, value.operation, value.type.scalar
        if operation in (Op.SITOFP, Op.UITOFP) and value.source is self._plan.facts.x:
            return _Bound(row.cast(Op.UITOFP, self._stop, scalar), _USUAL_X, True)
        if found := self._as_limit(value) or extreme(value):
            return self._of_extreme(found, depth)
        operands = [v for v in inputs(value) if v.type.is_float]
        if operation in _CHOICES:
            operands = [v for v in operands if not (isinstance(v, Constant) and v.is_undefined)]
        bounds = [bound for operand in operands if (bound := self._of(operand, depth))]
        if not bounds or len(bounds) < len(operands):
            return None
        first, is_natural = bounds[0], all(bound.is_natural for bound in bounds)
        if operation in _CHOICES:
            is_chosen = operation in (Op.PHI, Op.SELECT)
            return None if is_chosen and any(bound.divides for bound in bounds) else self._of_any(bounds)
        if operation in _KEEP_SIZE:
            return first._replace(is_natural=operation is Intrinsic.FABS or (is_natural and operation is not Op.FNEG))
        if operation in (Op.FPEXT, Op.FPTRUNC):
            return first._replace(size=row.cast(value.op, first.size, scalar))
        if operation is Intrinsic.FLOOR:
            return first._replace(size=row.op(Op.FADD, first.size, 1), usual=first.usual + 1)
        if operation is Intrinsic.SQRT and is_natural:
            return first._replace(size=row.intrinsic(operation, scalar, [first.size]), usual=math.sqrt(first.usual))
        return self._of_quotient(value, *bounds) if operation is Op.FDIV else self._of_arithmetic(value, bounds)

    def _of_arithmetic(self, value: Instruction, bounds: list[_Bound]) -> _Bound | None:
        row, operation = self._row, value.operation
        sizes, usuals, naturals, divisions = zip(*bounds, strict=True)
        if operation in (Op.FADD, Op.FSUB):
            is_natural = all(naturals) and operation is Op.FADD
            return _Bound(row.op(Op.FADD, *sizes), sum(usuals), is_natural, any(divisions))
        if operation not in (Op.FMUL, Intrinsic.FMA):
            return None
        size = row.op(Op.FMUL, *sizes) if operation is Op.FMUL else row.intrinsic(Intrinsic.FMA, sizes[0].type, sizes)
        is_natural = (value.left is value.right or all(naturals[:2])) and all(naturals[2:])
        return _Bound(size, usuals[0] * usuals[1] + sum(usuals[2:]), is_natural, any(divisions))

    def _of_quotient(self, value: Instruction, dividend: _Bound, divisor: _Bound) -> _Bound | None:
        """The divisor must be known to be well above zero, or else be the same for all cells."""
        row, shapes, known = self._row, self._plan.shapes, self._lanes.ranges.of(value.right)
        if known and known.low > _SMALLEST_DIVISOR:
            least = known.low / _ROUNDED_UP
            return dividend._replace(size=row.op(Op.FDIV, dividend.size, least), usual=dividend.usual / least)
        if not shapes.is_setting(value.right) or (value.type.is_vector and not splat_source(value.right)):
            return None
        itself = self._of_setting(value.right)
        return itself and _Bound(row.op(Op.FDIV, dividend.size, itself.size), dividend.usual, divides=True)

    def _as_limit(self, choice: Instruction) -> Extreme | None:
        """Reads `if (v > setting) v = setting` and its like. They differ on NaN, but that fails the check anyway."""
        test = choice.condition if choice.op is Op.SELECT else None
        if not isinstance(test, Instruction) or test.op is not Op.FCMP or set(test.operands) != set(choice.choices):
            return None
        limit, value = sorted(test.operands, key=self._plan.shapes.is_setting, reverse=True)
        if not self._plan.shapes.is_setting(limit) or test.predicate not in (*BELOW, *ABOVE):
            return None
        takes_less = (test.predicate in BELOW) == (choice.if_true is test.left)
        return Extreme("min" if takes_less else "max", value, limit)

    def _of_extreme(self, found: Extreme, depth: int) -> _Bound | None:
        """A limit that never bites may be infinite, so one that is a setting only counts on the side where it does."""
        row, shapes, limit = self._row, self._plan.shapes, found.limit
        value, other = self._of(found.value, depth), self._of(limit, depth)
        if not value or not other:
            return None
        if shapes.is_setting(limit) and not limit.type.is_vector:
            frozen = row.unary(Op.FREEZE, self._lanes.scalar(limit))
            is_idle = row.compare(Predicate.OGE if found.kind == "min" else Predicate.OLE, frozen, 0)
            other = other._replace(size=row.select(is_idle, zero(limit.type), other.size))
        either = self._of_any([value, other])
        return either._replace(is_natural=value.is_natural or other.is_natural) if found.kind == "max" else either

    def _of_any(self, bounds: list[_Bound]) -> _Bound:
        sizes, usuals, naturals, divisions = zip(*bounds, strict=True)
        return _Bound(reduce(self._greater, dict.fromkeys(sizes)), max(usuals), all(naturals), any(divisions))

    def _greater(self, a: Value, b: Value) -> Value:
        """Read as unsigned integers, sizes keep their order, and NaN is above them all."""
        row, bits = self._row, types.integer(a.type.bits)
        greater = row.apply(Intrinsic.UMAX, row.cast(Op.BITCAST, a, bits), row.cast(Op.BITCAST, b, bits))
        return row.cast(Op.BITCAST, greater, a.type)
