"""Sets a costly function of one byte apart, so that the row can compute it for all 256 bytes and then look it up.

    before                                  after
    %r = pow(%red / 255.0, %gamma)          %r = curve(%red, %gamma)
    %g = pow(%green / 255.0, %gamma)        %g = curve(%green, %gamma)

A *curve* is a function without branches, of a byte and of numbers that do not change during the row. It holds copies of
the cell's own instructions, so it gives the same bits. None of them can trap, and they read only global arrays that the
row does not change, at an offset that is kept inside the array. So a curve may be run for bytes that no cell has.
`emit/curves.py` makes the table, which channels with the same curve share.
"""

from __future__ import annotations

from collections.abc import Container, Iterable

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import reachable, reverse_postorder
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.text import function_text
from rsbuild.compiler.ir.types import DOUBLE, FLOAT, I8, I32, I64, Type
from rsbuild.compiler.ir.values import Argument, Constant, Int, Symbol, Value
from rsbuild.compiler.vectorize.memory import CellMemory, constant_offset
from rsbuild.compiler.vectorize.prepare.gates import Gates, drop_idle_branches
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, find_pixels
from rsbuild.compiler.vectorize.prepare.ranges import Ranges, extreme, note_range
from rsbuild.compiler.vectorize.prepare.tables import BEST_WIDTH, shuffles_any_byte_table, small_table
from rsbuild.model.target import Target

CURVE = "rsbuild-curve"  # the attribute that marks one
SHORTEST_ROW_FOR_CURVES = 96  # cells; the scalar row does fewer sooner than a table is made for it alone

_ENTRY_TYPES = (I8, I32, FLOAT, DOUBLE)
_MAKES_BYTES = (Op.AND, Op.LSHR, Op.ZEXT, Op.UDIV, Op.SDIV, Op.FPTOSI, Intrinsic.SMIN, Intrinsic.UMIN, Intrinsic.UMAX)
_LOOKUP = 3.5  # instructions for each lane, with a margin
_SHUFFLED_LOOKUP = 2.75  # the same, for a table of bytes on a target whose shuffles can read it
_SHARE_OF_SHUFFLES = 0.6  # of a small table's cost, with its loads, that falls to each register of 32-bit lanes
_SHARE_OF_TABLE = 2.5  # and as many more if each row makes its own table
_WORK_BESIDE_LOAD = 4  # instructions for each register that are worth saving, in a curve that replaces a lookup
_LARGEST_ARRAY = 1024 + 16  # bytes, which each row compares with those that its table was made from
_SLOW = 5  # a division or a square root


def tabulate(module: Module, function: Function, target: Target) -> None:
    lanes = target.vector_bits // I32.bits
    least = _SHUFFLED_LOOKUP if shuffles_any_byte_table(target) else _LOOKUP

    shuffled: dict[Value, float] = {}  # the loads from small tables, with their costs

    def cost_of(steps: Iterable[Instruction]) -> float:
        gather = _LOOKUP * lanes - _WORK_BESIDE_LOAD
        return sum(shuffled.get(step, gather) if step.op is Op.LOAD else _cost(step) for step in steps)

    def is_shuffled(end: Instruction) -> bool:
        return least < _LOOKUP and (end.type is I8 or (end.type is I32 and slices.ranges.fits(end, 0, BYTE_MAX)))

    def pays(end: Instruction, cost: float) -> bool:
        settings = [v for step in slices.steps(end) for v in step.operands if v in slices.steady]
        each = least if is_shuffled(end) else _LOOKUP
        return cost >= (each if is_same_in_all_rows(settings) else each + _SHARE_OF_TABLE) * lanes

    if cost_of(i for i in function.instructions() if i.op is not Op.LOAD or _variable_of(i.address)) < least * lanes:
        return
    slices, users = _Slices(module, function, target), function.users()
    shuffled.update(slices.shuffled)
    ends = (i for i in function.instructions() if i in slices.byte_of and i.type in _ENTRY_TYPES)
    chosen: set[Value] = set()
    for end in ends:  # what is cheap to compute from an earlier table needs none of its own
        is_needed = any(user not in slices.byte_of for user in users[end]) and slices.is_in_every_row(end)
        if is_needed and (cost := cost_of(slices.steps(end, chosen))) >= least * lanes and pays(end, cost):
            chosen.add(end)
    curves: dict[str, Function] = {}

    def rule(builder: Builder, old: Instruction) -> Value | None:
        builder.emit(old)
        curve, arguments = _outline(
            module, slices, slices.steps(old), slices.byte_of[old], I8 if is_shuffled(old) else old.type
        )
        if (text := function_text(curve)) not in curves:
            curve.name = f"{function.name}.curve.{len(module.functions)}"
            curves[text] = module.add(curve)
        call = builder.call(curves[text], arguments)
        return (
            note_range(call, slices.ranges.of(old)) if call.type is old.type else builder.cast(Op.ZEXT, call, old.type)
        )

    if chosen:
        rewrite(module, function, rule, only=chosen)
        for block in function.blocks:  # a phi's call has landed among the phis
            block.instructions.sort(key=lambda instruction: instruction.op is not Op.PHI)
        _hoist(function, slices.steady)
        _remove_leftovers(function, slices)


def curve_called(module: Module, instruction: Instruction) -> Function | None:
    callee = module.functions.get(instruction.callee)
    return callee if callee and CURVE in callee.attributes else None


def is_same_in_all_rows(settings: Iterable[Value]) -> bool:
    """Whether values that are steady within a row come from globals, user data or the context, and not from y.

    That includes the places from which they are loaded, as in `gains[y]`.
    """
    origins = reachable(settings, lambda value: value.operands if isinstance(value, Instruction) else [])
    return not any(isinstance(value, Argument) and not value.type.is_pointer for value in origins)


def variables_read(curve: Function) -> list[Symbol]:
    found = (_variable_of(step.address) for step in curve.instructions() if step.op is Op.LOAD)
    return list(dict.fromkeys(filter(None, found)))


def _variable_of(address: Value) -> Symbol | None:
    """The global array, if the address is that and one offset that is not constant."""
    indexed, _ = constant_offset(address)
    if not isinstance(indexed, Instruction) or indexed.op is not Op.GETELEMENTPTR:
        return None
    variable, _ = constant_offset(indexed.base)
    return variable if isinstance(variable, Symbol) else None


def _steps_from(indexed: Value, address: Value) -> list[Value]:
    """An address, and those that it is a constant away from, as far back as `indexed`."""
    if address is indexed or not isinstance(address, Instruction):
        return [address]
    return [*_steps_from(indexed, address.base), address]


def _cost(instruction: Instruction) -> int:
    """In instructions for each register of 32-bit lanes."""
    is_address = instruction.op is Op.GETELEMENTPTR or (instruction.op.is_cast and instruction.type is I64)
    if is_address or instruction.op in (Op.BITCAST, Op.FREEZE) or not is_pure(instruction):
        return 0
    if extreme(instruction) and instruction.op is Op.SELECT:  # which makes one instruction with its comparison
        return 0
    each = _SLOW if instruction.operation in (Op.FDIV, Intrinsic.SQRT) else 1
    return each * (2 if instruction.type is DOUBLE else 1)


def _hoist(function: Function, steady: set[Value]) -> None:
    """A curve's arguments may have been computed under a branch that it replaces. They are safe anywhere."""
    moved = [instruction for instruction in function.instructions() if instruction in steady]
    function.remove(steady.__contains__)
    function.blocks[0].instructions[:0] = moved


def _remove_leftovers(function: Function, slices: _Slices) -> None:
    size = 0
    while size != (size := function.size):
        users = function.users()
        unused_calls = {i for i in function.find(Op.CALL) if slices.is_maths_call(i) and not users[i]}
        function.remove(unused_calls.__contains__)
        remove_unused(function)
        drop_idle_branches(function)


class _Slices:
    """Finds the values that depend on one byte, and on nothing else that differs between the cells of a row."""

    def __init__(self, module: Module, function: Function, target: Target) -> None:
        self._module, self._target, self.memory = module, target, CellMemory(module, function, target)
        self.ranges, self._gates = Ranges(function), Gates(function)
        self.steady: set[Value] = {argument for argument in function.arguments[1:] if not argument.type.is_pointer}
        self.byte_of: dict[Value, Value] = {}
        self.shuffled: dict[Value, float] = {}
        self._bytes: set[Value] = set()
        self._as_choice: dict[Value, Value] = {}  # each phi that is one of them, written without a branch
        # The shifts that put a pixel together would make each channel's curve differ from the others.
        joints = {joint for pixel in find_pixels(function, self.ranges) for joint in pixel.joints}
        for instruction in function.instructions():
            if instruction not in joints:
                self._visit(instruction)

    def _visit(self, value: Instruction) -> None:
        if value.op is Op.PHI:
            self._visit_phi(value)
        elif value.op is Op.LOAD and _variable_of(value.address):
            self._visit_lookup(value)
        elif value.op is Op.LOAD:
            base, offset = constant_offset(value.address)
            is_inside = 0 <= offset <= self.memory.global_size(base) - self.memory.accesses[value].size
            if isinstance(base, Symbol) and is_inside and self.memory.is_unchanging(value):
                self.steady.add(value)
        elif self._can_run_anywhere(value):
            operands = [v for v in value.operands if not isinstance(v, Constant) and v not in self.steady]
            found = set(map(self._source, operands))
            if not found and is_pure(value) and (self._is_scalar(value) or value.op is Op.EXTRACTELEMENT):
                self.steady.add(value)
            elif len(found) == 1 and (byte := found.pop()) and self._is_scalar(value):
                self.byte_of[value] = byte
        is_byte = value.type is I8 or (value.operation in _MAKES_BYTES and self._is_small(value))
        if is_byte and value not in self.steady and value not in self.byte_of:
            self._bytes.add(value)

    def _source(self, value: Value) -> Value | None:
        return value if value in self._bytes else self.byte_of.get(value)

    def _visit_lookup(self, load: Instruction) -> None:
        """A load from a global array at a place that follows from a byte. Shuffles serve a small one better."""
        indexed, _ = constant_offset(load.address)
        assert isinstance(indexed, Instruction)
        memory, byte = self.memory, self._source(indexed.subscripts[0])
        is_modest = memory.accesses[load].size <= memory.global_size(_variable_of(load.address)) <= _LARGEST_ARRAY
        is_usable = is_modest and load.type.kind in ("int", "float") and memory.is_unchanging(load)
        small = small_table(load, memory, self._target, BEST_WIDTH)
        if small and load.type is I8 and shuffles_any_byte_table(self._target):  # its curve is read in the same way
            self.shuffled[load] = _SHARE_OF_SHUFFLES * small.cost
        if byte and is_usable and (not small or load in self.shuffled):
            self.byte_of |= dict.fromkeys((*_steps_from(indexed, load.address), load), byte)

    def _is_small(self, value: Instruction) -> bool:
        return value.type is I32 and value not in self.byte_of and self.ranges.fits(value, 0, BYTE_MAX)

    def _visit_phi(self, phi: Instruction) -> None:
        found = self._gates.as_choice(phi)
        if not found:
            return
        choice, selects = found
        for select in selects:
            self._visit(select)
            self.steady.discard(select)  # it stands in no block, so it could be no argument
        if choice in self.byte_of and self._gates.comes_before(self.byte_of[choice], phi):
            self.byte_of[phi], self._as_choice[phi] = self.byte_of[choice], choice

    def _can_run_anywhere(self, value: Instruction) -> bool:
        if value.op.is_division:
            return isinstance(value.right, Constant) and self.ranges.fits(value.right, 1, 2**I32.bits)
        return is_pure(value) or self.is_maths_call(value)

    def _is_scalar(self, value: Instruction) -> bool:
        return all(v.type.kind in ("int", "float") for v in (value, *value.operands) if not isinstance(v, Symbol))

    def is_maths_call(self, value: Instruction) -> bool:
        """A call of libm, which reads no memory."""
        callee = self._module.functions.get(value.callee) if not value.intrinsic else None
        return bool(callee and not callee.is_defined and callee.attributes.touches_no_memory)

    def is_in_every_row(self, instruction: Instruction) -> bool:
        """Not so under `if (mode == 2)`, where most rows would make a table for nothing."""
        return self.steady.isdisjoint(self._gates.conditions(instruction))

    def resolved(self, value: Value) -> Value:
        while value in self._as_choice:
            value = self._as_choice[value]
        return value

    def steps(self, end: Value, known: Container[Value] = ()) -> list[Instruction]:
        """The instructions that compute a value from its byte and the `known` values, each after those that it uses."""

        def operands(value: Value) -> list[Value]:
            assert isinstance(value, Instruction)
            return [self.resolved(v) for v in value.operands if v in self.byte_of and v not in known]

        return [i for i in reversed(reverse_postorder(self.resolved(end), operands)) if isinstance(i, Instruction)]


def _outline(
    module: Module, slices: _Slices, steps: list[Instruction], byte: Value, entry: Type
) -> tuple[Function, list[Value]]:
    """The curve, and the values to call it with."""
    used = (operand for step in steps for operand in step.operands if operand in slices.steady)
    arguments = [byte, *dict.fromkeys(used)]
    curve = Function("curve", entry, [Argument(value.type) for value in arguments], "internal")
    curve.attributes = curve.attributes.with_text(CURVE, "true")
    builder, copies = Builder(module, curve), dict[Value, Value](zip(arguments, curve.arguments, strict=True))
    for step in steps:
        copies[step] = copy = step.copy([copies.get(slices.resolved(v), v) for v in step.operands])
        if step.op is Op.LOAD:
            copy.address = _kept_inside(builder, copy, slices.memory)
        copy.metadata = {}
        builder.emit(copy)
    builder.ret(builder.cast(Op.TRUNC, copies[steps[-1]], entry))
    return curve, arguments


def _kept_inside(builder: Builder, load: Instruction, memory: CellMemory) -> Value:
    """The address of a lookup, moved to the array's last element if it is outside."""
    indexed, after = constant_offset(load.address)
    assert isinstance(indexed, Instruction)
    variable, before = constant_offset(indexed.base)
    offset = builder.op(Op.ADD, indexed.subscripts[0], before + after)
    last = Int(offset.type, memory.global_size(variable) - memory.layout.stored_size(load.type))
    return builder.offset(variable, builder.apply(Intrinsic.UMIN, offset, last))
