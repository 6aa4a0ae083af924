"""Keeps bytes and shorts in 32-bit lanes when they come from such lanes, which saves packing and unpacking them.

A promoted value is always zero-extended. Values that only ever were narrow stay so, and fit more to a register.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Constant, Int, Value, i32
from rsbuild.compiler.vectorize.prepare.packing import webs
from rsbuild.compiler.vectorize.prepare.scalarize import inputs, retyped

_SIGNED = (Op.SDIV, Op.SREM, Op.ASHR, Intrinsic.SMIN, Intrinsic.SMAX, Op.SEXT, Op.SITOFP)
_STAYS_IN_RANGE = (
    Op.AND,
    Op.OR,
    Op.XOR,
    Op.LSHR,
    Op.UDIV,
    Op.UREM,
    Intrinsic.UMIN,
    Intrinsic.UMAX,
    Intrinsic.USUB_SAT,
    Op.SELECT,
    Op.FREEZE,
)
_PROMOTABLE = {
    *(op for op in Op if op.is_integer_arithmetic),
    *_STAYS_IN_RANGE,
    Intrinsic.SMIN,
    Intrinsic.SMAX,
    Op.ICMP,
}


def _is_narrow(value: Value) -> bool:
    return value.type.kind == "int" and 1 < value.type.bits < 32


def promote(module: Module, function: Function) -> None:
    chosen: set[Value] = set()
    for web in webs(function.instructions(), _is_narrow):
        narrowed = sum(i.op is Op.TRUNC and i.operands[0].type.bits >= 32 for i in web)
        if narrowed and 2 * narrowed >= sum(i.op is Op.LOAD for i in web):
            chosen.update(web)
    if chosen:
        _Promoter(module, function, chosen).run()


class _Promoter:
    def __init__(self, module: Module, function: Function, chosen: set[Value]) -> None:
        self._function, self._chosen = function, chosen
        self._builder = Numbering(module, function, function.blocks[0])
        self._wide: dict[Value, Value] = {}
        self._replacements: dict[Value, Value] = {}

    def run(self) -> None:
        phis = [i for i in self._function.instructions() if i.op is Op.PHI and i in self._chosen]
        for block in self._function.blocks:
            instructions, block.instructions = block.instructions, []
            self._builder.block = block
            if block is self._function.blocks[0]:
                self._wide |= {a: self._builder.resize(a, I32) for a in self._function.arguments if _is_narrow(a)}
            with self._builder.scope():
                for old in instructions:
                    if old not in self._chosen:
                        block.instructions.append(old)
                    else:
                        (self._wide if _is_narrow(old) else self._replacements)[old] = self._rewrite(old)
        for old in phis:
            phi = self._wide[old]
            assert isinstance(phi, Instruction)
            phi.operands = [self._extended(operand) for operand in old.operands]
        self._function.substitute(self._replacements)
        remove_unused(self._function)

    def _extended(self, value: Value, signed: bool = False) -> Value:
        if not _is_narrow(value):
            return value
        if isinstance(value, Constant) and (isinstance(value, Int) or value.is_undefined):
            return self._builder.resize(value, I32, signed) if isinstance(value, Int) else i32(0)
        wide, spare = self._wide.get(value) or self._builder.resize(value, I32), 32 - value.type.bits
        return self._builder.op(Op.ASHR, self._builder.op(Op.SHL, wide, spare), spare) if signed else wide

    def _rewrite(self, old: Instruction) -> Value:
        builder, name = self._builder, old.operation
        if old.op is Op.PHI:
            return builder.emit(Instruction(Op.PHI, I32, blocks=old.blocks))
        signed = name in _SIGNED or old.predicate.is_signed
        operands = [self._extended(operand, signed) for operand in inputs(old)]
        if name in (Op.ZEXT, Op.SEXT, Op.TRUNC):
            new = builder.resize(operands[0], I32 if _is_narrow(old) else old.type, signed)
        elif name in (Op.UITOFP, Op.SITOFP):
            new = builder.cast(Op.SITOFP, operands[0], old.type)
        elif name in _PROMOTABLE:
            new = retyped(builder, old, operands, I32 if _is_narrow(old) else old.type)
        else:  # it has to see the narrow type
            narrow = [builder.resize(self._extended(v), v.type) if _is_narrow(v) else v for v in old.operands]
            new = builder.emit(old.copy(narrow))
            return builder.resize(new, I32) if _is_narrow(old) else new
        if _is_narrow(old) and name not in (*_STAYS_IN_RANGE, Op.ZEXT):
            return builder.op(Op.AND, new, (1 << old.type.bits) - 1)
        return new
