"""Keeps bytes and shorts in 32-bit lanes when they come from such lanes, which saves packing and unpacking them.

    before                                  after
    %b = trunc i32 %pixel to i8             %b = and i32 %pixel, 255
    %s = add i8 %b, 100                     %s = and i32 (%b + 100), 255
    %i = zext i8 %s to i32                  (%i is %s)

A promoted value is always the narrow one, zero-extended. So a result that could pass the narrow type's top is masked,
and an operation that reads a sign gets its operands sign-extended first. Any operation that is not known to be right
in 32 bits is still done in the narrow type. Values that only ever were narrow stay so, and fit more to a register.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Constant, Int, Value, i32
from rsbuild.compiler.vectorize.dataflow import webs
from rsbuild.compiler.vectorize.prepare.scalarize import inputs, retyped

_READS_SIGN = (Op.SDIV, Op.SREM, Op.ASHR, Intrinsic.SMIN, Intrinsic.SMAX, Op.SEXT, Op.SITOFP)
# Given zero-extended operands, these give a zero-extended result.
_NEEDS_NO_MASK = (
    Op.AND, Op.OR, Op.XOR, Op.LSHR, Op.UDIV, Op.UREM, Intrinsic.UMIN, Intrinsic.UMAX, Intrinsic.USUB_SAT,
    Op.SELECT, Op.FREEZE, Op.ZEXT,
)  # fmt: skip
_OTHER_PROMOTABLE = (Intrinsic.SMIN, Intrinsic.SMAX, Op.ICMP)
_LOADS_FOR_EACH_CUT = 2  # promoting pays unless a web has more narrow loads than this for each cut from 32 bits


def _is_narrow(value: Value) -> bool:
    return value.type.kind == "int" and 1 < value.type.bits < I32.bits


def promote(module: Module, function: Function) -> None:
    chosen: set[Value] = set()
    for web in webs(function.instructions(), _is_narrow):
        cuts = sum(i.op is Op.TRUNC and i.source.type.bits >= I32.bits for i in web)
        loads = sum(i.op is Op.LOAD for i in web)
        if cuts and loads <= _LOADS_FOR_EACH_CUT * cuts:
            chosen.update(web)
    if chosen:
        _Promoter(module, function, chosen).run()


class _Promoter:
    def __init__(self, module: Module, function: Function, chosen: set[Value]) -> None:
        self._module, self._function, self._chosen = module, function, chosen
        self._wide: dict[Value, Value] = {}  # each narrow value in 32 bits
        self._first = function.blocks[0].instructions[0]  # the arguments are extended in front of it

    def run(self) -> None:
        function = self._function
        phis = [phi for block in function.blocks for phi in block.phis if phi in self._chosen]
        rewrite(self._module, function, self._rule, Numbering)
        builder = Numbering(self._module, function, function.blocks[-1])  # only to extend constants
        for old in phis:  # a phi's operands may come later than it does
            phi = self._wide[old]
            assert isinstance(phi, Instruction)
            phi.operands = [self._extended(builder, operand) for operand in old.operands]
        remove_unused(function)

    def _rule(self, builder: Builder, old: Instruction) -> Value | None:
        assert isinstance(builder, Numbering)
        if old is self._first:
            self._wide |= {a: builder.resize(a, I32) for a in self._function.arguments if _is_narrow(a)}
        if old not in self._chosen:
            builder.block.instructions.append(old)
            return None
        new = self._promoted(builder, old)
        if _is_narrow(old):  # all its users are in the web, and look it up
            self._wide[old] = new
            return None
        return new

    def _extended(self, builder: Builder, value: Value, signed: bool = False) -> Value:
        if not _is_narrow(value):
            return value
        if isinstance(value, Int):
            return builder.resize(value, I32, signed)
        if isinstance(value, Constant) and value.is_undefined:
            return i32(0)
        wide, spare_bits = self._wide.get(value) or builder.resize(value, I32), I32.bits - value.type.bits
        return builder.op(Op.ASHR, builder.op(Op.SHL, wide, spare_bits), spare_bits) if signed else wide

    def _promoted(self, builder: Numbering, old: Instruction) -> Value:
        if old.op is Op.PHI:
            return builder.emit(Instruction(Op.PHI, I32, blocks=old.blocks))
        operation, type = old.operation, I32 if _is_narrow(old) else old.type
        signed = operation in _READS_SIGN or old.predicate.is_signed
        operands = [self._extended(builder, operand, signed) for operand in inputs(old)]
        if operation in (Op.ZEXT, Op.SEXT, Op.TRUNC):
            new = builder.resize(operands[0], type, signed)
        elif operation in (Op.UITOFP, Op.SITOFP):  # once extended, either kind of operand reads right as signed
            new = builder.cast(Op.SITOFP, operands[0], type)
        elif old.op.is_integer_arithmetic or operation in _NEEDS_NO_MASK or operation in _OTHER_PROMOTABLE:
            new = retyped(builder, old, operands, type)
        else:
            return self._in_narrow_type(builder, old)
        needs_mask = _is_narrow(old) and operation not in _NEEDS_NO_MASK
        return builder.op(Op.AND, new, (1 << old.type.bits) - 1) if needs_mask else new

    def _in_narrow_type(self, builder: Builder, old: Instruction) -> Value:
        """For loads, stores, calls and whatever else depends on the size."""
        narrow = [builder.resize(self._extended(builder, v), v.type) if _is_narrow(v) else v for v in old.operands]
        new = builder.emit(old.copy(narrow))
        return builder.resize(new, I32) if _is_narrow(old) else new
