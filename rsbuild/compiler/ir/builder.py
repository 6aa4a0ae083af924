"""Appends instructions to a function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import POISON_LANE, Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, I8, PTR, VOID, Type
from rsbuild.compiler.ir.values import Aggregate, Constant, Int, Value, constant, i32, splat, undef

CONVENTIONS = ("fastcc", "coldcc", "spir_func", "spir_kernel", "arm_aapcscc", "arm_aapcs_vfpcc", "arm_apcscc")
EXTENSIONS = ("signext", "zeroext")
_PASSING = (*EXTENSIONS, "byval", "sret", "inreg", "align", "alignstack")
_LIKELY, _UNLIKELY = "i32 2000", "i32 1"  # the weights that Clang gives to __builtin_expect


class Builder:
    """Wherever a method takes a second operand, a Python number stands for a constant of the first one's type."""

    def __init__(self, module: Module, function: Function, block: Block | None = None) -> None:
        self.module, self.function = module, function
        self.block = block or self.new_block("entry")
        self._location: str | None = None

    def stand_for(self, old: Instruction | None) -> None:
        """From now on new instructions get the source line of this one, or none."""
        self._location = old.metadata.get("!dbg") if old else None

    def emit(self, instruction: Instruction) -> Value:
        if self._location and "!dbg" not in instruction.metadata and not instruction.op.is_debug:
            instruction.metadata = {**instruction.metadata, "!dbg": self._location}
        self.block.instructions.append(instruction)
        return instruction

    # Arithmetic

    def op(self, op: Op, left: Value, right: Value | float, *flags: str) -> Value:
        return self.emit(Instruction(op, left.type, [left, _like(left, right)], flags))

    def unary(self, op: Op, value: Value) -> Value:
        return self.emit(Instruction(op, value.type, [value]))

    def compare(self, predicate: Predicate, left: Value, right: Value | float) -> Value:
        op = Op.FCMP if left.type.is_float else Op.ICMP
        return self.emit(Instruction(op, left.type.with_scalar(I1), [left, _like(left, right)], predicate=predicate))

    def apply(self, operation: Operation, left: Value, right: Value) -> Value:
        """Arithmetic on two operands, whether an instruction or an intrinsic does it."""
        if isinstance(operation, Op):
            return self.op(operation, left, right)
        return self.intrinsic(operation, left.type, [left, right])

    def combine(self, operation: Operation, values: Iterable[Value]) -> Value:
        """Joins one or more values with that arithmetic, from left to right."""
        return reduce(partial(self.apply, operation), values)

    def select(self, condition: Value, yes: Value, no: Value | float) -> Value:
        return self.emit(Instruction(Op.SELECT, yes.type, [condition, yes, _like(yes, no)]))

    def cast(self, op: Op, value: Value, type: Type) -> Value:
        return value if value.type is type else self.emit(Instruction(op, type, [value]))

    def resize(self, value: Value, scalar: Type, signed: bool = False) -> Value:
        """Extends or truncates each lane of an integer."""
        if isinstance(value, Int):
            return Int(scalar, value.value if signed else value.unsigned)
        op = Op.TRUNC if scalar.bits < value.type.scalar.bits else Op.SEXT if signed else Op.ZEXT
        return self.cast(op, value, value.type.with_scalar(scalar))

    # Vectors and aggregates

    def extract(self, value: Value, index: Value | int) -> Value:
        if isinstance(value, Constant) and isinstance(index, int):
            return value.lane(index)
        return self.emit(Instruction(Op.EXTRACTELEMENT, value.type.element, [value, _index(index)]))

    def insert(self, vector: Value, value: Value, index: Value | int) -> Value:
        return self.emit(Instruction(Op.INSERTELEMENT, vector.type, [vector, value, _index(index)]))

    def shuffle(self, first: Value, indices: Sequence[int], second: Value | None = None) -> Value:
        indices = tuple(indices)
        if len(indices) == first.type.count and _keeps_lanes(indices):
            return first
        type = types.vector(first.type.element, len(indices))
        return self.emit(Instruction(Op.SHUFFLEVECTOR, type, [first, second or undef(first.type)], indices=indices))

    def splat(self, value: Value, lanes: int) -> Value:
        if isinstance(value, Constant):
            return splat(value, lanes)
        return self.shuffle(self.insert(undef(types.vector(value.type, lanes)), value, 0), [0] * lanes)

    def pack(self, lanes: Sequence[Value]) -> Value:
        type = types.vector(lanes[0].type, len(lanes))
        vector: Value = Aggregate(type, [v if isinstance(v, Constant) else undef(v.type) for v in lanes])
        for index, lane in enumerate(lanes):
            if not isinstance(lane, Constant):
                vector = self.insert(vector, lane, index)
        return vector

    def field(self, aggregate: Value, index: int) -> Value:
        type = self.module.member_type(aggregate.type, index)
        return self.emit(Instruction(Op.EXTRACTVALUE, type, [aggregate], indices=(index,)))

    def with_field(self, aggregate: Value, value: Value, index: int) -> Value:
        return self.emit(Instruction(Op.INSERTVALUE, aggregate.type, [aggregate, value], indices=(index,)))

    # Memory

    def local(self, type: Type, align: int = 0) -> Value:
        """A stack slot, made in the entry block so that SROA can dissolve it."""
        slot = Instruction(Op.ALLOCA, PTR, element=type, align=align)
        self.function.blocks[0].instructions.insert(0, slot)
        return slot

    def local_bytes(self, size: Value, align: int) -> Value:
        """A stack slot whose size is known only at run time."""
        return self.emit(Instruction(Op.ALLOCA, PTR, [size], element=I8, align=align))

    def offset(self, address: Value, bytes: Value | int) -> Value:
        """Adds a signed number of bytes to an address."""
        if isinstance(bytes, int) and not bytes:
            return address
        return self.emit(Instruction(Op.GETELEMENTPTR, address.type, [address, _index(bytes)], element=I8))

    def load(self, type: Type, address: Value, align: int = 0, tbaa: str = "") -> Value:
        return self.emit(_tagged(Instruction(Op.LOAD, type, [address], align=align), tbaa))

    def store(self, value: Value, address: Value, align: int = 0, tbaa: str = "") -> None:
        self.emit(_tagged(Instruction(Op.STORE, VOID, [value, address], align=align), tbaa))

    def copy_bytes(self, destination: Value, source: Value, size: Value | int) -> None:
        size = _index(size)
        self.intrinsic("memcpy", VOID, [destination, source, size, Int(I1, 0)], [PTR, PTR, size.type])

    def clear_bytes(self, destination: Value, size: Value | int) -> None:
        size = _index(size)
        self.intrinsic("memset", VOID, [destination, Int(I8, 0), size, Int(I1, 0)], [destination.type, size.type])

    # Calls

    def call(self, function: Function, arguments: Sequence[Value]) -> Value:
        """Calls with the convention and the ways of passing that `function` declares."""
        call = Instruction(Op.CALL, function.result, [*arguments, function.symbol])
        if function.qualifiers:
            call.flags = tuple(word for word in function.qualifiers if word in CONVENTIONS + EXTENSIONS)
        for position, parameter in enumerate(function.arguments):
            if parameter.attributes.text and (passing := parameter.attributes.only(*_PASSING)):
                call.argument_attributes = {**call.argument_attributes, position: passing}
        return self.emit(call)

    def intrinsic(
        self, name: Intrinsic | str, result: Type, arguments: Sequence[Value], overloads: Sequence[Type] | None = None
    ) -> Value:
        """Calls `llvm.NAME`, overloaded on the result type unless told otherwise."""
        full = _overloaded(name, result) if overloads is None else _overloaded(name, *overloads)
        function = self.module.functions.get(full) or self.module.declare(full, result, [a.type for a in arguments])
        return self.call(function, arguments)

    # Control flow

    def new_block(self, name: str = "") -> Block:
        self.function.blocks.append(block := Block(name))
        return block

    def enter(self, block: Block) -> None:
        """Continues in a block that is not yet part of the function."""
        self.function.blocks.append(block)
        self.block = block

    def jump(self, target: Block) -> None:
        self.emit(Instruction(Op.BR, VOID, blocks=[target]))

    def branch(self, condition: Value, yes: Block, no: Block, likely: bool | None = None) -> None:
        branch = Instruction(Op.BR, VOID, [condition], blocks=[yes, no])
        if likely is not None:
            weights = f"{_LIKELY}, {_UNLIKELY}" if likely else f"{_UNLIKELY}, {_LIKELY}"
            branch.metadata = {"!prof": self.module.add_metadata(f'!{{!"branch_weights", {weights}}}')}
        self.emit(branch)

    def expect(self, condition: Value) -> None:
        """In a cell that is being widened: a chunk in which this is false for some lane is left to the fallback row."""
        self.emit(Instruction(Op.EXPECT, VOID, [condition]))

    def ret(self, value: Value | None = None) -> None:
        self.emit(Instruction(Op.RET, VOID, [] if value is None else [value]))

    def phi(self, *incoming: tuple[Value, Block]) -> Instruction:
        phi = Instruction(Op.PHI, incoming[0][0].type, [v for v, _ in incoming], blocks=[b for _, b in incoming])
        self.block.instructions.append(phi)
        return phi

    @contextmanager
    def when(self, condition: Value, likely: bool | None = None) -> Iterator[None]:
        body, after = Block(), Block()
        self.branch(condition, body, after, likely)
        self.enter(body)
        yield
        self.jump(after)
        self.enter(after)

    @contextmanager
    def loop(self, start: Value, stop: Value | int) -> Iterator[Value]:
        """Yields each unsigned integer from `start` up to but excluding `stop`."""
        before, body, after = self.block, Block(), Block()
        self.branch(self.compare(Predicate.ULT, start, stop), body, after)
        self.enter(body)
        index = self.phi((start, before))
        yield index
        index.operands.append(following := self.op(Op.ADD, index, 1, "nuw"))
        index.blocks.append(self.block)
        self.branch(self.compare(Predicate.NE, following, stop), body, after)
        self.enter(after)

    @contextmanager
    def each_bit(self, bits: Value) -> Iterator[Value]:
        """Yields the position of each bit that is set, lowest first."""
        before, again, after = self.block, Block("bit"), Block()
        self.branch(self.compare(Predicate.NE, bits, 0), again, after)
        self.enter(again)
        waiting = self.phi((bits, before))
        yield self.intrinsic(Intrinsic.CTTZ, bits.type, [waiting, Int(I1, 1)])
        waiting.operands.append(rest := self.op(Op.AND, waiting, self.op(Op.SUB, waiting, 1)))  # clears the lowest
        waiting.blocks.append(self.block)
        self.branch(self.compare(Predicate.NE, rest, 0), again, after)
        self.enter(after)


@remembered
def _overloaded(name: Intrinsic | str, *overloads: Type) -> str:
    return ".".join(["llvm", str(name), *(type.suffix for type in overloads)])


@remembered
def _keeps_lanes(indices: tuple[int, ...]) -> bool:
    return all(index in (lane, POISON_LANE) for lane, index in enumerate(indices))


def _like(model: Value, operand: Value | float) -> Value:
    return operand if isinstance(operand, Value) else constant(model.type, operand)


def _index(index: Value | int) -> Value:
    return i32(index) if isinstance(index, int) else index


def _tagged(access: Instruction, tbaa: str) -> Instruction:
    if tbaa:
        access.metadata = {"!tbaa": tbaa}
    return access
