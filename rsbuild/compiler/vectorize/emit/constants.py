"""Keeps the finished row's constants in a table, for targets on which making one takes up to three instructions.

    v * 0.299 + 0.587      ->    before the loop: bank = load <0.299, and three other factors>
                                 in the loop:     sum = load <0.587 0.587 0.587 0.587>;  sum += v * bank[0]

Left alone, LLVM builds a constant in an ordinary register and copies it to every lane, and when registers are short it
does so again in each round. A constant that it cannot see is at worst spilled, and comes back with one load.

- *Factors* lie four to a register, as a multiplication can pick a lane for itself.
- The *addend* of a fused multiply-add is overwritten by the result, so each use needs a fresh copy. A load makes that
  without the vector unit. Each use has its own place in the table, or LLVM would load once and copy.
- Other constants are loaded before the loop, unless a single instruction makes them.

The numbers are the same, so the results are. Constants from which LLVM would make cheaper code are left to it.
"""

from __future__ import annotations

import math
import struct

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting, rewrite
from rsbuild.compiler.ir.types import DOUBLE, FLOAT, I32, PTR, Type
from rsbuild.compiler.ir.values import Aggregate, Value, i32, number_of

_POOLED_TYPES = (FLOAT, I32, DOUBLE)
_WORD_SIZE, _LANES = 4, 4  # the bytes in a lane, and the lanes in a register
_REGISTER_SIZE = _WORD_SIZE * _LANES
_ADDEND = 2  # among the arguments of a fused multiply-add
_MULTIPLICATIONS = (Op.FMUL, Op.MUL, Intrinsic.FMA)
_OTHER_USERS = (
    Op.FADD, Op.FSUB, Op.FDIV, Op.FCMP, Op.ADD, Op.SUB, Op.XOR, Op.OR,
    Intrinsic.MINIMUM, Intrinsic.MAXIMUM, Intrinsic.MINNUM, Intrinsic.MAXNUM,
)  # fmt: skip
_SHORT_FLOAT_UNIT, _SHORT_FLOATS = 2**19, (0.125, 31)  # an instruction can hold a float with four bits of fraction


def pool_constants(module: Module, function: Function, before_loop: Block) -> None:
    pool, flow = _Pool(module, function), Flow(function)
    looping = {block for block in flow.order if block is not before_loop and flow.dominates(before_loop, block)}

    def rule(builder: Builder, old: Instruction) -> None:
        if builder.block in looping and old.type.is_vector and old.type.count % _LANES == 0:
            for position, operand in enumerate(old.operands):
                if isinstance(operand, Aggregate) and operand.type.element in _POOLED_TYPES:
                    old.operands[position] = _pooled(pool, builder, old, position) or operand
        builder.block.instructions.append(old)

    rewrite(module, function, rule)
    pool.finish(before_loop)


def _pooled(pool: _Pool, builder: Builder, user: Instruction, position: int) -> Value | None:
    type, number, operation = user.operands[position].type, number_of(user.operands[position]), user.operation
    if not number or math.isnan(number):
        return None
    is_addend = operation is Intrinsic.FMA and position == _ADDEND
    if type.element is DOUBLE:  # which has no bank of factors, and is seldom short enough for an instruction
        words = struct.unpack("<2I", struct.pack("<d", number))
        is_used = operation in _MULTIPLICATIONS or operation in _OTHER_USERS
        return pool.load(builder, words, type) if is_addend else pool.kept(builder, words, type) if is_used else None
    word = int.from_bytes(struct.pack(">f", number)) if type.is_float else int(number) % 2**I32.bits
    if is_addend:
        return pool.load(builder, (word,), type)
    if operation in _MULTIPLICATIONS:
        is_shift = operation is not Intrinsic.FMA and abs(math.frexp(number)[0]) == 0.5  # or part of a conversion
        may_widen = operation is Op.MUL and abs(number) < 2**16  # a multiplication of shorts
        return None if is_shift or may_widen else pool.factor(builder, word, type)
    return pool.kept(builder, (word,), type) if operation in _OTHER_USERS and not _is_immediate(word) else None


def _is_immediate(word: int) -> bool:
    """Whether one instruction makes it: its bytes are 0 and 255, or all but one are alike, or it is a short float."""
    octets = word.to_bytes(_WORD_SIZE)
    if set(octets) <= {0, 0xFF} or _WORD_SIZE - 1 in (octets.count(0), octets.count(0xFF)):
        return True
    least, greatest = _SHORT_FLOATS
    return word % _SHORT_FLOAT_UNIT == 0 and least <= abs(struct.unpack(">f", octets)[0]) <= greatest


class _Pool:
    """Each method takes the bits of a constant, and returns a vector of the given type that has it in every lane."""

    def __init__(self, module: Module, function: Function) -> None:
        self._module, self._function = module, function
        self._words: list[int] = []
        self._early = Builder(module, function, Block())  # for what is loaded before the loop
        self._table = Instruction(Op.LOAD, PTR, flags=("volatile",))  # its address, which LLVM cannot follow
        self._kept: dict[tuple[int, ...], Value] = {}
        self._factors: dict[int, tuple[Value, int]] = {}  # the register and the lane of each
        self._last_bank = 0  # where in the table the newest register of factors starts

    def load(self, builder: Builder, words: tuple[int, ...], type: Type) -> Value:
        address = builder.offset(self._table, _WORD_SIZE * len(self._words))
        self._words += words * (type.count * type.element.bits // I32.bits // len(words))
        return builder.load(type, address, _REGISTER_SIZE)

    def kept(self, builder: Builder, words: tuple[int, ...], type: Type) -> Value:
        if words not in self._kept:
            self._kept[words] = self.load(self._early, words, types.vector(I32, _LANES))
        lanes = _LANES // len(words)
        register = builder.cast(Op.BITCAST, self._kept[words], types.vector(type.element, lanes))
        return builder.shuffle(register, [lane % lanes for lane in range(type.count)])

    def factor(self, builder: Builder, word: int, type: Type) -> Value:
        if word not in self._factors:
            lane = len(self._factors) % _LANES
            if lane:
                bank, _ = next(reversed(self._factors.values()))
                self._words[self._last_bank + lane] = word
            else:
                self._last_bank = len(self._words)
                bank = self.load(self._early, (word,), types.vector(FLOAT, _LANES))
            self._factors[word] = bank, lane
        bank, lane = self._factors[word]
        return builder.shuffle(builder.cast(Op.BITCAST, bank, types.vector(type.element, _LANES)), [lane] * type.count)

    def finish(self, before_loop: Block) -> None:
        if not self._words:
            return
        name, type = f"{self._function.name}.constants", types.array(I32, len(self._words))
        table = Global(name, type, Aggregate(type, [*map(i32, self._words)]), "private", True, _REGISTER_SIZE)
        self._module.globals[name] = table
        self._table.operands = [slot := self._early.local(PTR)]
        with inserting(self._module, self._function, before_loop, before_loop.terminator) as builder:
            builder.store(table.symbol, slot)
            builder.emit(self._table)
            builder.block.instructions += self._early.block.instructions
