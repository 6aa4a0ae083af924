"""Copies a cell into the plain form that the rest of widening reads.

Short vectors are split into scalars unless they stay packed, each address adds one offset in bytes, small copies are
loads and stores, and hints are gone. No instruction keeps a flag that could make an inactive lane poison.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import NO_ATTRIBUTES
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import ELEMENTWISE, HINTS, REDUCTIONS, Intrinsic, Operation
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.pointers import origins
from rsbuild.compiler.ir.types import I1, I8, I32, Type
from rsbuild.compiler.ir.values import Constant, Expression, Int, Value, constant, number_of, undef
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.packing import choose_packed

CLEARED = "cleared"  # a flag of a local variable that starts as zeros
_KEPT_FLAGS = ("volatile", "weak", "fastcc", "coldcc", "signext", "zeroext")
_LARGEST_SPLIT_COPY = 256


def scalarize(module: Module, cell: Function) -> Function:
    return _Scalarizer(module, cell).run()


def retyped(builder: Numbering, old: Instruction, operands: Sequence[Value], type: Type) -> Value:
    """The same lane-by-lane operation on another number of lanes."""
    if name := old.intrinsic:
        overloads = {Intrinsic.IS_FPCLASS: [operands[0].type]}.get(name, [type])
        if name in (Intrinsic.SCMP, Intrinsic.UCMP, Intrinsic.FPTOSI_SAT, Intrinsic.FPTOUI_SAT):
            overloads.append(operands[0].type)
        return builder.intrinsic(name, type, operands, overloads)
    return builder.emit(Instruction(old.op, type, operands, predicate=old.predicate, element=old.element))


def inputs(instruction: Instruction) -> list[Value]:
    """The operands, less a direct callee."""
    return instruction.arguments if instruction.callee else instruction.operands


class _Scalarizer:
    def __init__(self, module: Module, cell: Function) -> None:
        self._layout = Layout(module)
        self._packed = choose_packed(cell)
        self._function = Function(cell.name, cell.result, cell.arguments)
        flow = Flow(cell)
        self._blocks = {block: Block(block.name) for block in flow.order if block.terminator.op is not Op.UNREACHABLE}
        self._looping = {copy for block, copy in self._blocks.items() if block in flow.loop_of}
        self._builder = Numbering(module, self._function, Block())
        # Pixels that are only chosen between and stored cross their joins as one integer.
        users = cell.users()
        joins = [
            i for i in cell.instructions() if i.op is Op.PHI and self._splits(i) and self._layout.bits(i.type) == 32
        ]
        self._pixels: set[Value] = set()
        for phi in reversed(joins):
            if all(user.op is Op.STORE or user in self._pixels for user in users[phi]):
                self._pixels.add(phi)
        self._sources: dict[tuple[Value, ...], Value] = {}  # the integer that these channels were cut from
        self._parts: dict[Value, list[Value]] = {}  # one for each lane of a split vector, else one

    def run(self) -> Function:
        phis = []
        for block, copy in self._blocks.items():
            self._builder.enter(copy)
            with self._builder.scope():
                for old in block.instructions:
                    self._parts[old] = self._translate(old)
                    phis += [old] * (old.op is Op.PHI)
        for old in phis:
            incoming = {self._blocks[b]: v for v, b in zip(old.operands, old.blocks, strict=True) if b in self._blocks}
            columns = [self._brought(old, value, block) for block, value in incoming.items()]
            for phi, operands in zip(self._parts[old], zip(*columns, strict=True), strict=True):
                assert isinstance(phi, Instruction)
                phi.blocks, phi.operands = list(incoming), list(operands)
        if not self._blocks:
            raise Obstacle("what it does is undefined")
        remove_unused(self._function)
        return self._function

    def _brought(self, phi: Instruction, value: Value, source: Block) -> list[Value]:
        if phi not in self._pixels:
            return self._split(value) if self._splits(phi) else [self._whole(value)]
        self._builder.block, terminator = source, source.instructions.pop()
        with self._builder.scope():
            pixel = self._regroup(self._split(value), I32)
        source.instructions.append(terminator)
        return pixel

    def _splits(self, value: Value) -> bool:
        return value.type.is_vector and value not in self._packed

    def _whole(self, value: Value) -> Value:
        parts = self._parts.get(value, [value])
        return self._builder.pack(parts) if isinstance(value, Instruction) and self._splits(value) else parts[0]

    def _split(self, value: Value) -> list[Value]:
        if isinstance(value, Expression) and value.type.is_vector:
            raise Obstacle("it keeps addresses in a vector")
        if isinstance(value, Constant) and value.type.is_vector:
            return [value.lane(index) for index in range(value.type.count)]
        return self._parts.get(value, [value])

    def _translate(self, old: Instruction) -> list[Value]:
        builder, op, name = self._builder, old.op, old.operation
        if op.is_debug or name in HINTS:
            return []
        if op is Op.FREEZE and isinstance(read := old.operands[0], Instruction) and read.op is Op.LOAD:
            return self._parts[read]  # LLVM has left it a real read, which gives some value
        if old in self._pixels:
            return [builder.emit(Instruction(op, I32))]
        if op is Op.PHI:
            type, count = (old.type.element, old.type.count) if self._splits(old) else (old.type, 1)
            return [builder.emit(Instruction(op, type)) for _ in range(count)]
        if op in (Op.BR, Op.SWITCH):
            return self._terminator(old)
        if op is Op.GETELEMENTPTR and not old.type.is_vector:
            return [self._address(old)]
        if name is Intrinsic.MEMSET and self._clears_fresh_local(old):
            return []
        if name in (Intrinsic.MEMCPY, Intrinsic.MEMMOVE, Intrinsic.MEMSET) and self._split_copy(old):
            return []
        if op in (Op.LOAD, Op.STORE) and old not in self._packed:
            return self._load(old) if op is Op.LOAD else self._store(old)
        if old not in self._packed and any(value.type.is_vector for value in (old, *old.operands)):
            return self._vector(old)
        if op is Op.EXTRACTELEMENT and self._layout.bits(old.operands[0].type) in (16, 32) and old.type.bits >= 8:
            pixel, index = self._whole(old.operands[0]), old.operands[1]
            assert isinstance(index, Int)
            whole = builder.cast(Op.BITCAST, pixel, types.integer(self._layout.bits(pixel.type)))
            return [self._regroup([whole], pixel.type)[index.unsigned % pixel.type.count]]
        if op is Op.ICMP and (test := self._test_of_lanes(old)):
            return [test]
        new = old.copy([self._whole(operand) for operand in old.operands])
        new.flags = tuple(flag for flag in old.flags if flag in _KEPT_FLAGS)
        new.metadata = {key: node for key, node in old.metadata.items() if key == "!tbaa"}
        if name in ELEMENTWISE:
            new.argument_attributes, new.function_attributes = {}, NO_ATTRIBUTES
        new.op = _exact_op(old)
        if "samesign" in old.flags and old.operands[0].type.scalar.bits >= 32:
            new.predicate = old.predicate.signed  # x86 only compares vectors as signed
        return [builder.emit(new)]

    def _terminator(self, old: Instruction) -> list[Value]:
        """Leaves out the edges that are never taken, which would hide that the others meet again."""
        live = [self._blocks[block] for block in old.blocks if block in self._blocks]
        if not live:
            self._builder.ret()
        elif len(set(live)) == 1:
            self._builder.jump(live[0])
        else:
            new = Instruction(old.op, old.type, [self._whole(operand) for operand in old.operands])
            new.blocks = [self._blocks.get(block, live[-1]) for block in old.blocks]
            new.metadata = {key: node for key, node in old.metadata.items() if key == "!prof"}
            self._builder.emit(new)
        return []

    def _address(self, old: Instruction) -> Value:
        builder, index = self._builder, self._layout.index
        address = self._whole(old.operands[0])
        offset, terms = self._layout.displacement(old.element, old.operands[1:])
        for value, scale in terms:
            address = builder.offset(
                address, builder.op(Op.MUL, builder.resize(self._whole(value), index, True), scale)
            )
        return builder.offset(address, Int(index, offset))

    def _clears_fresh_local(self, memset: Instruction) -> bool:
        """If nothing has used the variable yet, it is marked instead, so that all lanes' copies are cleared at once."""
        slot, *others = origins(self._whole(memset.operands[0]))
        if (
            others
            or not isinstance(slot, Instruction)
            or slot.op is not Op.ALLOCA
            or number_of(memset.operands[1]) != 0
        ):
            return False
        earlier = (v for i in self._function.instructions() if not is_pure(i) for v in i.operands if v.type.is_pointer)
        if self._builder.block in self._looping or any(slot in origins(address) for address in earlier):
            return False
        slot.flags = (CLEARED,)
        return True

    def _split_copy(self, old: Instruction) -> bool:
        builder = self._builder
        destination, source, size, volatile = map(self._whole, old.arguments)
        if not isinstance(size, Int) or size.unsigned > _LARGEST_SPLIT_COPY or number_of(volatile):
            return False
        unit = min(size.value & -size.value, 4) or 1
        type, offsets = types.integer(8 * unit), [Int(self._layout.index, n) for n in range(0, size.value, unit)]
        if source.type.is_pointer:
            values = [builder.load(type, builder.offset(source, offset), 1) for offset in offsets]
        else:
            values = [builder.op(Op.MUL, builder.resize(source, type), 0x01010101)] * len(offsets)
        for value, offset in zip(values, offsets, strict=True):
            builder.store(value, builder.offset(destination, offset), 1)
        return True

    def _memory_type(self, type: Type) -> Type:
        """A pixel is read as one integer, whose channels shifts take apart more cheaply than shuffles would."""
        if not type.is_pointer and (type.scalar.bits % 8 or type.is_aggregate):
            if type is I1:
                return I8
            raise Obstacle(f"it keeps a value of type {type} in memory")
        size = self._layout.stored_size(type)
        if type.is_vector:
            return types.integer(8 * size) if size in (1, 2, 4) else type
        return type if size in (1, 2, 4, 8) else types.vector(I8, size) if size % 4 else types.vector(I32, size // 4)

    def _load(self, old: Instruction) -> list[Value]:
        type, builder = self._memory_type(old.type), self._builder
        value = builder.load(type, self._whole(old.operands[0]), old.align, old.metadata.get("!tbaa", ""))
        parts = [builder.extract(value, lane) for lane in range(type.count)] if type.is_vector else [value]
        return [builder.resize(value, I1)] if old.type is I1 else self._regroup(parts, old.type)

    def _store(self, old: Instruction) -> list[Value]:
        value, address = old.operands
        type, builder = self._memory_type(value.type), self._builder
        parts = (
            [builder.resize(self._whole(value), I8)] if value.type is I1 else self._regroup(self._split(value), type)
        )
        builder.store(builder.pack(parts) if type.is_vector else parts[0], self._whole(address), old.align)
        return []

    def _regroup(self, parts: list[Value], type: Type) -> list[Value]:
        """The same bits as the lanes of another type."""
        builder, source = self._builder, parts[0].type
        if source is type.scalar:
            return parts
        if (whole := self._sources.get(tuple(parts))) and whole.type is type:
            return [whole]
        old_bits, new_bits = source.bits, type.scalar.bits
        if not old_bits or not new_bits or (old_bits % new_bits and new_bits % old_bits):
            raise Obstacle(f"it reinterprets a value as {type}")
        old_type, new_type = types.integer(old_bits), types.integer(new_bits)
        pieces = [builder.cast(Op.BITCAST, part, old_type) for part in parts]
        if old_bits >= new_bits:
            shifted = (builder.op(Op.LSHR, p, shift) for p in pieces for shift in range(0, old_bits, new_bits))
            lanes = [builder.resize(piece, new_type) for piece in shifted]
            if len(parts) == 1:
                self._sources[tuple(lanes)] = parts[0]
        else:
            count = new_bits // old_bits
            placed = [
                builder.op(Op.SHL, builder.resize(p, new_type), n % count * old_bits) for n, p in enumerate(pieces)
            ]
            lanes = [self._fold(Op.OR, placed[start : start + count]) for start in range(0, len(placed), count)]
        return [builder.cast(Op.BITCAST, lane, type.scalar) for lane in lanes]

    def _fold(self, op: Operation, values: Sequence[Value]) -> Value:
        return reduce(lambda a, b: self._builder.apply(op, a, b), values)

    def _test_of_lanes(self, old: Instruction) -> Value | None:
        """LLVM spells `any` and `all` as a comparison of the lanes' bits."""
        bits, wanted = old.operands[0], number_of(old.operands[1])
        if not isinstance(bits, Instruction) or bits.op is not Op.BITCAST or bits.operands[0].type.scalar is not I1:
            return None
        if wanted not in (0, -1) or old.predicate not in (Predicate.EQ, Predicate.NE):
            return None
        joined = self._fold(Op.AND if wanted else Op.OR, self._split(bits.operands[0]))
        return joined if (old.predicate is Predicate.EQ) == bool(wanted) else self._builder.op(Op.XOR, joined, 1)

    def _vector(self, old: Instruction) -> list[Value]:
        builder, op, name = self._builder, old.op, old.operation
        operands = [self._split(operand) for operand in inputs(old)]
        if op is Op.SHUFFLEVECTOR:
            lanes = operands[0] + operands[1]
            return [lanes[index] if index >= 0 else undef(old.type.element) for index in old.indices]
        if op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT):
            lanes, index = list(operands[0]), operands[-1][0]
            known = isinstance(index, Int)
            hits = [
                constant(I1, index.ref == str(n)) if known else builder.compare(Predicate.EQ, index, n)
                for n in range(len(lanes))
            ]
            if op is Op.INSERTELEMENT:
                return [builder.select(hit, operands[1][0], lane) for hit, lane in zip(hits, lanes, strict=True)]
            picked = lanes[0]
            for hit, lane in zip(hits[1:], lanes[1:], strict=True):
                picked = builder.select(hit, lane, picked)
            return [picked]
        if op is Op.BITCAST:
            return self._regroup(operands[0], old.type)
        if name in REDUCTIONS:
            return [self._fold(REDUCTIONS[name], operands[0])]
        if is_pure(old) and op not in (Op.GETELEMENTPTR, Op.EXTRACTVALUE, Op.INSERTVALUE):
            plain = old.copy(old.operands)
            plain.op = _exact_op(old)
            rows = ([parts[lane % len(parts)] for parts in operands] for lane in range(old.type.count))
            return [retyped(builder, plain, row, old.type.element) for row in rows]
        raise Obstacle(f"it calls {old.callee}" if old.callee else f"it uses `{op}` on a vector")


def _exact_op(old: Instruction) -> Op:
    """The plainer operation that an instruction's flags show it to be."""
    if "disjoint" in old.flags:
        return Op.ADD
    if "nneg" in old.flags or (old.op is Op.UITOFP and old.operands[0].type.scalar.bits == 32 and _is_small(old)):
        return {Op.UITOFP: Op.SITOFP, Op.ZEXT: Op.SEXT if old.operands[0].type.scalar.bits >= 32 else Op.ZEXT}[old.op]
    return old.op


def _is_small(cast: Instruction) -> bool:
    """Whether the operand is the cell's x, which a widened row keeps below 2**31."""
    return cast.operands[0].ref == "%x" and not isinstance(cast.operands[0], Instruction)
