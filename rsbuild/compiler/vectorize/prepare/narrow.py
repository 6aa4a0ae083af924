"""Does integer arithmetic in 16 bits where its results fit, so that a register holds twice as many lanes.

    before                                  after
    %a = zext i8 %p to i32                  %a = zext i8 %p to i16
    %m = mul i32 %a, 63                     %m = mul i16 %a, 63
    %q = udiv i32 %m, 255                   %q = zext (udiv i16 %m, 255) to i32

An instruction is narrowed only if `Ranges` shows that its result fits 16 bits, signed or not. The low bits of a sum, a
product or a choice depend only on the low bits of its operands, so for those that is enough. A comparison, a division
or a shift to the right reads whole numbers, so its operands must fit too, and all in the same way.

Changing the size of a lane costs instructions, so a *web* of such arithmetic is narrowed only if it saves more.
"""

from __future__ import annotations

from collections.abc import Container

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import inserting, rewrite
from rsbuild.compiler.ir.types import I1, I8, I16, I32, I64
from rsbuild.compiler.ir.values import FALSE, Aggregate, Constant, Int, Value, number_of
from rsbuild.compiler.vectorize.dataflow import cell_data, webs
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, BitField, field_of, find_pixels
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.compiler.vectorize.prepare.reciprocals import reciprocal, short_over_255
from rsbuild.model.target import Target

_SIGNED, _UNSIGNED = (-(2**15), 2**15 - 1), (0, 2**16 - 1)
_LONGEST_BLEND = 2**16 - 2**8 - 1
_MOVES_CHANNELS = (Op.SHUFFLEVECTOR, Op.INSERTELEMENT, Op.EXTRACTELEMENT)
_ON_LOW_BITS = (Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.SHL, Op.SELECT, Op.PHI, Op.FREEZE, *_MOVES_CHANNELS)
# Each operation that reads a sign, and the one that does the same to numbers that are never negative.
_UNSIGNED_TWIN: dict[Operation, Operation] = {
    Op.ASHR: Op.LSHR, Op.SDIV: Op.UDIV, Op.SREM: Op.UREM,
    Intrinsic.SMIN: Intrinsic.UMIN, Intrinsic.SMAX: Intrinsic.UMAX,
}  # fmt: skip
_SHIFTS = (Op.SHL, Op.LSHR, Op.ASHR)


# In instructions for each register of 32-bit lanes:
_SAVING, _SAVING_OF_DIVISION = 0.5, 2
_RESIZING = 0.75
_WIDENING_PRODUCT = 0.25  # which extends its operands as it multiplies
_WIDE_BLEND = 1  # on x86, whose blends then take their mask from across the register
_LEAST_SAVING = 0.5
_SORTING = 20  # blends; so many are a sort, which `payloads.py` will narrow too

_LONG = 150  # instructions; a longer kernel gets only one register for each word, unless most of it is narrow


def narrow(module: Module, function: Function, target: Target) -> None:
    ranges = Ranges(function)
    if forms := find_narrow(function, ranges, _WIDE_BLEND if target.masks_by_sign else 0):
        _Narrower(module, function, forms, ranges, target).run()


def narrow_vectors(cell: Function) -> Container[Instruction]:
    """What will be narrowed, if that can bear on which short vectors are split."""
    has_vectors_of_ints = any(i.op in (Op.ADD, Op.SUB, Op.MUL) and i.type.is_vector for i in cell.instructions())
    return find_narrow(cell, Ranges(cell)) if has_vectors_of_ints else ()


def find_narrow(function: Function, ranges: Ranges, wide_blend: float = 0) -> dict[Instruction, Operation]:
    """The instructions that are worth narrowing, each with the operation that it becomes."""
    users, data = function.users(), cell_data(function)
    candidates = [i for i in function.instructions() if i in data and i.type.is_int]
    if len(data) > _LONG and 2 * len(candidates) < len(data):
        return {}
    joints = {joint for pixel in find_pixels(function, ranges) for joint in pixel.joints}  # an idiom does these better
    forms = {i: form for i in candidates if i not in joints and (form := _narrow_form(i, ranges))}
    chosen = set[Instruction]()
    for web in map(set, _webs(forms)):
        entries = {source for i in web for source in _entries(i, web) if source[0] in data}
        exits = sum(_cost_of_leaving(i, [u for u in users[i] if u not in web and u not in joints]) for i in web)
        blends = [u for i in web if i.op is Op.ICMP for u in users[i] if u.op is Op.SELECT and u not in web]
        exits += wide_blend * len(blends) if len(blends) < _SORTING else 0
        if sum(_saving(i, data) for i in web) - exits - _RESIZING * len(entries) >= _LEAST_SAVING:
            chosen |= web
    if len(data) > _LONG and 2 * len(chosen) < len(data):
        return {}
    return {instruction: form for instruction, form in forms.items() if instruction in chosen}


def _saving(instruction: Instruction, data: set[Value]) -> float:
    if instruction.op in (Op.ZEXT, Op.SEXT, Op.TRUNC):
        source = instruction.source
        is_gathered = isinstance(source, Instruction) and source.op is Op.LOAD and source.address in data
        return 0 if is_gathered else _RESIZING  # a gather fills lanes of any size alike
    if instruction.op is Op.PHI:  # its masks may have to be narrowed
        return -_SAVING / 2
    return _SAVING_OF_DIVISION if instruction.op.is_division else _SAVING


def _cost_of_leaving(instruction: Instruction, outsiders: list[Instruction]) -> float:
    """A result must be extended for users that stay in 32 bits, and so must a mask."""
    if not outsiders or instruction.op is Op.TRUNC:
        return 0
    if any(
        user.type is I64 or user.type.is_pointer for user in outsiders
    ):  # an index, which keeps its 32-bit form alive
        return 2 * _RESIZING
    return _WIDENING_PRODUCT if all(user.op is Op.MUL for user in outsiders) else _RESIZING


def _webs(forms: dict[Instruction, Operation]) -> list[list[Instruction]]:
    """The channels of one pixel share its way into 16 bits, so they join one web."""
    words = {field.word for i in forms if (field := _half_field(i)) and isinstance(field.word, Instruction)}
    shifts = [i.left for i in forms if _half_field(i) and isinstance(i.left, Instruction) and i.left not in forms]
    links = words.union(shifts)
    groups = webs([*forms, *shifts], lambda value: value in links or (value in forms and not _is_cut(value)))
    return [[instruction for instruction in group if instruction in forms] for group in groups]


def _is_cut(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op is Op.TRUNC


def _numbers(instruction: Instruction) -> list[Value]:
    """The operands that would be narrowed."""
    operands = instruction.operands[:-1] if instruction.op in (Op.INSERTELEMENT, Op.EXTRACTELEMENT) else None
    return [operand for operand in operands or instruction.operands if operand.type.scalar is I32]


def _half_field(instruction: Instruction) -> BitField | None:
    """A field that lies within one half of its word, such as a pixel's channel, can be cut from that half."""
    field = field_of(instruction)
    return field if field and field.start % I16.bits + field.bits <= I16.bits else None


def _entries(instruction: Instruction, members: set[Instruction]) -> list[tuple[Value, int]]:
    """The 32-bit values from outside its web that an instruction needs, each with the number of the half."""
    field = _half_field(instruction)
    if field and field.word not in members:
        return [(field.word, field.start // I16.bits)]
    masks = [instruction.condition] if instruction.op is Op.SELECT else []
    return [(operand, 0) for operand in _numbers(instruction) + masks if operand not in members]


def _narrow_form(instruction: Instruction, ranges: Ranges) -> Operation | None:
    """The operation that does the same in 16 bits, if there is one."""
    operation, operands = instruction.operation, _numbers(instruction)

    def all_fit(limits: tuple[int, int]) -> bool:
        return bool(operands) and all(ranges.fits(operand, *limits) for operand in operands)

    if operation is Op.TRUNC:
        return operation if operands and instruction.type.scalar in (I8, I16) else None
    if operation is Op.ICMP:
        is_unsigned = not instruction.predicate.is_signed and not instruction.predicate.is_equality
        return operation if all_fit(_UNSIGNED) or (all_fit(_SIGNED) and not is_unsigned) else None
    if instruction.type.scalar is not I32 or not any(ranges.fits(instruction, *way) for way in (_SIGNED, _UNSIGNED)):
        return None
    if operation in (Op.ZEXT, Op.SEXT):
        return operation if instruction.source.type.scalar in (I1, I8, I16) else None
    if _half_field(instruction):
        return operation
    if instruction.op.is_division:
        return _UNSIGNED_TWIN.get(operation, operation) if _divides_in_16_bits(instruction, ranges) else None
    if operation in _SHIFTS and not 0 < _constant_right(instruction) < I16.bits:  # a variable count suits 32 bits
        return None
    if operation in _ON_LOW_BITS or (all_fit(_SIGNED) and operation in (*_UNSIGNED_TWIN, Intrinsic.ABS)):
        return operation
    twin = _UNSIGNED_TWIN.get(operation, operation)
    return twin if all_fit(_UNSIGNED) and twin in (*_UNSIGNED_TWIN.values(), Intrinsic.USUB_SAT) else None


def _constant_right(instruction: Instruction) -> int:
    """The right operand, or 0 if it is not a constant."""
    return int(number_of(instruction.right) or 0) if isinstance(instruction.right, Constant) else 0


def _divides_in_16_bits(division: Instruction, ranges: Ranges) -> bool:
    """Only a division that becomes one multiplication gains. From 2**15 up, `Ranges` loses track of a narrow value."""
    divisor, dividend = _constant_right(division), ranges.of(division.left)
    if not 0 < divisor <= _SIGNED[1] or not dividend or not dividend.within(*_UNSIGNED):
        return False
    greatest = int(dividend.high) if dividend.within(*_SIGNED) else _UNSIGNED[1]
    return reciprocal(divisor, greatest, I16.bits) is not None


class _Narrower:
    def __init__(
        self, module: Module, function: Function, forms: dict[Instruction, Operation], ranges: Ranges, target: Target
    ) -> None:
        self._multiplies_slowly = "narrow-division" in target.idioms  # for the high half of unsigned shorts
        self._module, self._function, self._forms, self._ranges = module, function, forms, ranges
        self._narrow: dict[Value, Value] = {}  # the low 16 bits of each 32-bit value that is narrowed
        self._extended: dict[Value, Value] = {}  # what stands for each narrowed instruction
        self._waiting: list[Instruction] = []  # phis, which can only be extended after the last phi of their block

    def run(self) -> None:
        module, function = self._module, self._function
        phis = {}
        for block in function.blocks:
            for old in (phi for phi in block.phis if phi in self._forms):
                phis[old] = self._narrow[old] = Instruction(Op.PHI, old.type.with_scalar(I16), blocks=old.blocks)
                block.instructions.insert(0, phis[old])
        rewrite(module, function, self._rule, Numbering)
        for old, phi in phis.items():  # a phi's operands may come later than it does
            brought: dict[Block, Value] = {}
            for value, source in old.incoming:
                with inserting(module, function, source, source.terminator) as builder:
                    phi.operands.append(brought.setdefault(source, self._low_half(builder, value)))
        function.substitute(self._extended)
        remove_unused(function)

    def _rule(self, builder: Builder, old: Instruction) -> None:
        while self._waiting and old.op is not Op.PHI:
            self._extend(builder, self._waiting.pop())
        if old not in self._forms:
            builder.block.instructions.append(old)
        elif old.op is Op.PHI:
            self._waiting.append(old)
        elif old.type.scalar is I32:
            self._narrow[old] = self._narrowed(builder, old)
            self._extend(builder, old)
        else:
            self._extended[old] = self._narrowed(builder, old)

    def _extend(self, builder: Builder, old: Instruction) -> None:
        """For the users that stay in 32 bits."""
        self._extended[old] = builder.resize(self._narrow[old], I32, signed=not self._ranges.fits(old, *_UNSIGNED))

    def _low_half(self, builder: Builder, value: Value) -> Value:
        if value in self._narrow:
            return self._narrow[value]
        if isinstance(value, Constant) and (value.is_undefined or value.ref == "zeroinitializer"):
            return Constant(value.type.with_scalar(I16), value.ref)
        if isinstance(value, Aggregate) and all(isinstance(e, Int) or e.is_undefined for e in value.elements):
            return builder.pack([self._low_half(builder, element) for element in value.elements])
        return builder.resize(value, I16)

    def _narrowed(self, builder: Builder, old: Instruction) -> Value:
        operation, numbers = self._forms[old], _numbers(old)
        if field := _half_field(old):
            return self._cut(builder, field)
        if operation in (Op.ZEXT, Op.SEXT):
            return builder.resize(old.source, I16, signed=operation is Op.SEXT)
        operands = [self._low_half(builder, v) if v in numbers else v for v in old.operands]
        if operation is Op.TRUNC:
            return builder.resize(operands[0], old.type.scalar)
        if operation is Op.ICMP:
            return builder.compare(self._predicate(old), *operands)
        if operation is Op.UDIV and self._multiplies_slowly and self._is_long_blend(old):
            return short_over_255(builder, operands[0])
        type = old.type.with_scalar(I16)
        if operation is Intrinsic.ABS:
            return builder.intrinsic(operation, type, [operands[0], FALSE])
        if isinstance(operation, Intrinsic):
            return builder.apply(operation, operands[0], operands[1])
        if operation in (Op.INSERTELEMENT, Op.EXTRACTELEMENT):
            operands[-1] = old.lane_index
        return builder.emit(Instruction(operation, type, operands, indices=old.indices))

    def _is_long_blend(self, division: Instruction) -> bool:
        """Whether this is n / 255 for an n that may pass 2**15, but suits `short_over_255`."""
        is_long = not self._ranges.fits(division.left, *_SIGNED)
        return _constant_right(division) == BYTE_MAX and is_long and self._ranges.fits(division.left, 0, _LONGEST_BLEND)

    def _cut(self, builder: Builder, field: BitField) -> Value:
        half, start = divmod(field.start, I16.bits)
        if half and field.word in self._narrow and self._ranges.fits(field.word, *_SIGNED):  # copies of its sign
            signs = builder.op(Op.ASHR, self._narrow[field.word], I16.bits - 1)
            return builder.op(Op.AND, signs, 2**field.bits - 1)
        word = builder.op(Op.LSHR, field.word, I16.bits) if half else field.word
        shifted = builder.op(Op.LSHR, self._low_half(builder, word), start)
        return builder.op(Op.AND, shifted, 2**field.bits - 1) if start + field.bits < I16.bits else shifted

    def _predicate(self, comparison: Instruction) -> Predicate:
        """Signed wherever that is right, as x86 has no other kind for vectors."""
        if all(self._ranges.fits(operand, *_SIGNED) for operand in comparison.operands):
            return comparison.predicate.signed
        return comparison.predicate.unsigned
