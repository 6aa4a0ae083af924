"""Copies a cell into the plain form that the rest of widening reads.

    before                                  after
    %v = load <4 x i8>, ptr %p              %w = load i32, ptr %p
    %g = extractelement %v, 1               %g = trunc (%w >> 8) to i8
    %n = add nsw i32 %x, 1                  %n = add i32 %x, 1

Short vectors become one scalar a channel (`channels.py`), unless `packing.py` keeps them whole. Accesses take a few
fixed forms (`accesses.py`). Hints go, and so do the blocks that end in `unreachable`, which no active lane enters.

Flags such as `nsw` go too. LLVM proved them for the cells that reach an instruction, but in the vector loop the other
lanes run it as well. Without its flags it gives the same result wherever it had one, and some result elsewhere.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import NO_ATTRIBUTES
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY, ELEMENTWISE, HINTS, REDUCTIONS, Intrinsic
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, I32, Type
from rsbuild.compiler.ir.values import Int, Value, number_of
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.accesses import Accesses
from rsbuild.compiler.vectorize.prepare.channels import Channels
from rsbuild.compiler.vectorize.prepare.narrow import narrow_vectors
from rsbuild.compiler.vectorize.prepare.packing import choose_packed

# These say how something is done, and promise nothing.
_KEPT_FLAGS = ("volatile", "weak", "fastcc", "coldcc", "signext", "zeroext")
_PIXEL_BITS = (16, 32)  # of the packed vectors that fit one integer lane
_NAMED_AFTER_BOTH_TYPES = (Intrinsic.SCMP, Intrinsic.UCMP, Intrinsic.FPTOSI_SAT, Intrinsic.FPTOUI_SAT)


def scalarize(module: Module, cell: Function) -> Function:
    return _Scalarizer(module, cell).run()


def retyped(builder: Numbering, old: Instruction, operands: Sequence[Value], type: Type) -> Value:
    """The same lane-by-lane operation on another number of lanes."""
    if not old.intrinsic:
        return builder.emit(Instruction(old.op, type, operands, (), old.predicate, old.element))
    if old.intrinsic is Intrinsic.IS_FPCLASS:
        overloads = [operands[0].type]
    else:
        overloads = [type, operands[0].type] if old.intrinsic in _NAMED_AFTER_BOTH_TYPES else [type]
    return builder.intrinsic(old.intrinsic, type, operands, overloads)


def inputs(instruction: Instruction) -> list[Value]:
    """The operands, less a direct callee."""
    return instruction.arguments if instruction.callee else instruction.operands


class _Scalarizer:
    def __init__(self, module: Module, cell: Function) -> None:
        flow = Flow(cell)
        self._layout, self._x = Layout(module), cell.arguments[0]
        self._function = Function(cell.name, cell.result, cell.arguments)
        self._copies = {block: Block(block.name) for block in flow.order if block.terminator.op is not Op.UNREACHABLE}
        self._builder = Numbering(module, self._function, Block())
        self._channels = Channels(self._builder, choose_packed(cell, narrow_vectors(cell)))
        in_loops = {copy for block, copy in self._copies.items() if block in flow.loop_of}
        self._accesses = Accesses(self._channels, self._layout, in_loops)
        self._pixel_phis = self._find_pixel_phis(cell)

    def _find_pixel_phis(self, cell: Function) -> set[Value]:
        """Pixels that are only chosen between and stored cross their joins as one integer, not as four channels."""
        users, found = cell.users(), set[Value]()
        for phi in reversed([phi for block in cell.blocks for phi in block.phis]):  # so that users come first
            is_pixel = self._channels.is_split(phi) and self._layout.bits(phi.type) == I32.bits
            if is_pixel and all(user.op is Op.STORE or user in found for user in users[phi]):
                found.add(phi)
        return found

    def run(self) -> Function:
        if not self._copies:
            raise Obstacle("what it does is undefined")
        for block, copy in self._copies.items():
            self._builder.enter(copy)
            with self._builder.scope():
                for old in block.instructions:
                    self._builder.stand_for(old)
                    self._channels.parts[old] = self._translate(old)
        self._builder.stand_for(None)
        for block in self._copies:
            for phi in block.phis:
                self._fill_phi(phi)
        remove_unused(self._function)
        return self._function

    def _translate(self, old: Instruction) -> list[Value]:
        """Emits what stands for an instruction, and returns the parts of its result."""
        if old.op.is_debug or old.intrinsic in HINTS:
            return []
        if old.op is Op.PHI:
            return self._empty_phis(old)
        if old.op in (Op.BR, Op.SWITCH):
            self._branch(old)
            return []
        if (parts := self._access(old)) is not None:
            return parts
        if old not in self._channels.packed and any(value.type.is_vector for value in (old, *old.operands)):
            return self._by_channel(old)
        return [self._channel_of_pixel(old) or self._test_of_channels(old) or self._plain_copy(old)]

    # Control flow

    def _empty_phis(self, old: Instruction) -> list[Value]:
        """Their operands may come from blocks that are yet to be copied, so `_fill_phi` adds them at the end."""
        if old in self._pixel_phis:
            part_types = [I32]
        else:
            part_types = [old.type.element] * old.type.count if self._channels.is_split(old) else [old.type]
        return [self._builder.emit(Instruction(Op.PHI, type)) for type in part_types]

    def _fill_phi(self, old: Instruction) -> None:
        incoming = {self._copies[block]: value for value, block in old.incoming if block in self._copies}
        brought = [self._parts_brought(old, value, source) for source, value in incoming.items()]
        for number, phi in enumerate(self._channels.parts[old]):
            assert isinstance(phi, Instruction)
            phi.blocks, phi.operands = list(incoming), [parts[number] for parts in brought]

    def _parts_brought(self, phi: Instruction, value: Value, source: Block) -> list[Value]:
        channels = self._channels
        if phi not in self._pixel_phis:
            return channels.split(value) if channels.is_split(phi) else [channels.whole(value)]
        # The pixel is put together at the end of the block that it comes from.
        self._builder.block, terminator = source, source.instructions.pop()
        with self._builder.scope():
            pixel = channels.regroup(channels.split(value), I32)
        source.instructions.append(terminator)
        return pixel

    def _branch(self, old: Instruction) -> None:
        """Leaves out the edges that are never taken, which would hide that the others meet again."""
        live = [self._copies[block] for block in old.blocks if block in self._copies]
        if not live:
            self._builder.ret()
        elif len(set(live)) == 1:
            self._builder.jump(live[0])
        else:
            new = Instruction(old.op, old.type, [self._channels.whole(operand) for operand in old.operands])
            new.blocks = [self._copies.get(block, live[-1]) for block in old.blocks]
            new.metadata = {key: node for key, node in old.metadata.items() if key == "!prof"}
            self._builder.emit(new)

    # Memory

    def _access(self, old: Instruction) -> list[Value] | None:
        """Nothing unless the instruction is one that `Accesses` rewrites."""
        if old.op is Op.FREEZE and isinstance(old.source, Instruction) and old.source.op is Op.LOAD:
            return self._channels.parts[old.source]  # LLVM has left it a real read, which gives some value
        if old.op is Op.GETELEMENTPTR and not old.type.is_vector:
            return [self._accesses.address(old)]
        if old.intrinsic in BULK_MEMORY and self._accesses.replace_bulk(old):
            return []
        if old.op is Op.LOAD and old not in self._channels.packed:
            return self._accesses.load(old)
        if old.op is Op.STORE and old not in self._channels.packed:
            self._accesses.store(old)
            return []
        return None

    # Arithmetic

    def _by_channel(self, old: Instruction) -> list[Value]:
        """For an instruction that makes or uses a vector which is split."""
        channels = self._channels
        if old.op is Op.SHUFFLEVECTOR:
            return channels.shuffle(old)
        if old.op is Op.EXTRACTELEMENT:
            return channels.extract(old)
        if old.op is Op.INSERTELEMENT:
            return channels.insert(old)
        operands = [channels.split(operand) for operand in inputs(old)]
        if old.op is Op.BITCAST:
            return channels.regroup(operands[0], old.type)
        if old.operation in REDUCTIONS:
            return [channels.fold(REDUCTIONS[old.operation], operands[0])]
        if not is_pure(old) or old.op in (Op.GETELEMENTPTR, Op.EXTRACTVALUE, Op.INSERTVALUE):
            raise Obstacle(f"it calls {old.callee}" if old.callee else f"it uses `{old.op}` on a vector", old)
        plain = old.copy(old.operands)
        plain.op = self._exact_op(old)
        # An operand with one part, such as the condition of a select, serves every channel.
        columns = ([parts[channel % len(parts)] for parts in operands] for channel in range(old.type.count))
        return [retyped(self._builder, plain, column, old.type.element) for column in columns]

    def _channel_of_pixel(self, old: Instruction) -> Value | None:
        """One channel of a packed vector that fits a lane is a shift, which is cheaper than a shuffle."""
        if old.op is not Op.EXTRACTELEMENT or old.type.bits < 8:
            return None
        if (bits := self._layout.bits(old.source.type)) not in _PIXEL_BITS:
            return None
        pixel, index = self._channels.whole(old.source), old.lane_index
        assert isinstance(index, Int)  # or the vector would not be packed
        integer = self._builder.cast(Op.BITCAST, pixel, types.integer(bits))
        return self._channels.regroup([integer], pixel.type)[index.unsigned % pixel.type.count]

    def _test_of_channels(self, old: Instruction) -> Value | None:
        """LLVM spells `any` and `all` as a vector of booleans, cast to an integer and compared with 0 or -1."""
        if old.op is not Op.ICMP or not old.predicate.is_equality:
            return None
        bits, wanted = old.left, number_of(old.right)

        if not isinstance(bits, Instruction) or bits.op is not Op.BITCAST or bits.source.type.scalar is not I1:
            return None
        if wanted not in (0, -1):
            return None
        asks_all = wanted == -1
        joined = self._channels.fold(Op.AND if asks_all else Op.OR, self._channels.split(bits.source))
        # `== -1` is all and `!= 0` is any. The other two tests are their opposites.
        return joined if (old.predicate is Predicate.EQ) == asks_all else self._builder.op(Op.XOR, joined, 1)

    def _plain_copy(self, old: Instruction) -> Value:
        new = old.copy([self._channels.whole(operand) for operand in old.operands])
        new.op = self._exact_op(old)
        new.flags = tuple(flag for flag in old.flags if flag in _KEPT_FLAGS)
        new.metadata = {key: node for key, node in old.metadata.items() if key == "!tbaa"}
        if old.intrinsic in ELEMENTWISE:
            new.argument_attributes, new.function_attributes = {}, NO_ATTRIBUTES
        if "samesign" in old.flags and old.left.type.scalar.bits >= I32.bits:
            new.predicate = old.predicate.signed  # either reading is right, and x86 only compares vectors as signed
        return self._builder.emit(new)

    def _exact_op(self, old: Instruction) -> Op:
        """Uses what a flag says before the flag goes. The two operations agree in every lane that is active."""
        if "disjoint" in old.flags:
            return Op.ADD  # an `or` of separate bits; shapes follow sums
        if old.op is Op.UITOFP and ("nneg" in old.flags or old.source is self._x):  # a widened x is below 2**31
            return Op.SITOFP  # x86 has no unsigned conversion
        if old.op is Op.ZEXT and "nneg" in old.flags and old.source.type.scalar.bits >= I32.bits:
            return Op.SEXT  # an index that is extended so needs no bet that it does not wrap
        return old.op
