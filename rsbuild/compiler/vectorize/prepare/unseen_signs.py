"""Uses one instruction for an absolute value that is written as a choice, where nobody can see the difference.

    before                                  after
    z = (v < 0 ? -v : v) + c;               z = fabs(v) + c;
    if (z > 4) ...                          if (z > 4) ...

The two differ only in the sign of a zero or of a NaN. Call two floats *alike* if they are equal or are both NaN. Sums,
products and choices of floats that are alike are alike, and a comparison or a conversion to an integer gives the same
for both. So the sign is unseen if all that the value flows into is of those kinds. A store or a divisor would show it.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction, Users
from rsbuild.compiler.ir.conversions import TO_INTEGER
from rsbuild.compiler.ir.graph import reachable
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Value, number_of

_BLIND = (Op.FCMP, *TO_INTEGER)  # these give the same for floats that are alike
_KEEP_ALIKE = (
    Op.FADD, Op.FSUB, Op.FMUL, Op.FNEG, Op.FPEXT, Op.FPTRUNC, Op.PHI, Op.SELECT, Op.FREEZE, Op.INSERTELEMENT,
    Op.EXTRACTELEMENT, Op.SHUFFLEVECTOR, Intrinsic.FMA, Intrinsic.FABS, Intrinsic.SQRT, Intrinsic.FLOOR,
)  # fmt: skip
BELOW = (Predicate.OLT, Predicate.OLE, Predicate.ULT, Predicate.ULE)
ABOVE = (Predicate.OGT, Predicate.OGE, Predicate.UGT, Predicate.UGE)


def take_absolute_values(module: Module, function: Function) -> None:
    found = {instruction for instruction in function.find(Op.SELECT) if _is_absolute_value(instruction)}
    if not found:
        return
    users = function.users()

    def rule(builder: Builder, old: Instruction) -> Value:
        assert isinstance(old.condition, Instruction)
        return builder.intrinsic(Intrinsic.FABS, old.type, [old.condition.left])

    rewrite(module, function, rule, only=[select for select in found if is_sign_unseen(select, users)])


def is_sign_unseen(value: Value, users: Users) -> bool:
    """Whether the cell does the same if this value is replaced by one that is alike."""
    alike = reachable([value], lambda source: (user for user in users[source] if _keeps_alike(user, source)))
    return all(_keeps_alike(user, source) or user.operation in _BLIND for source in alike for user in users[source])


def _keeps_alike(user: Instruction, source: Value) -> bool:
    is_dividend = user.op is Op.FDIV and user.right is not source
    return is_dividend or user.operation in _KEEP_ALIKE


def _is_absolute_value(select: Instruction) -> bool:
    test = select.condition
    if not isinstance(test, Instruction) or test.op is not Op.FCMP or number_of(test.right) != 0:
        return False
    if test.predicate not in (*BELOW, *ABOVE):
        return False
    negated, kept = select.choices if test.predicate in BELOW else select.choices[::-1]
    is_negation = isinstance(negated, Instruction) and negated.op is Op.FNEG and negated.source is kept
    return is_negation and kept is test.left
