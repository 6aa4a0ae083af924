"""Sets a costly function of one byte apart, so that the row can compute it for all 256 bytes and then look it up.

    before                                  after
    %r = pow(%red / 255.0, %gamma)          %r = curve(%red, %gamma)
    %g = pow(%green / 255.0, %gamma)        %g = curve(%green, %gamma)

A *curve* is a function without branches, of a byte and of numbers that do not change during the row. It holds copies of
the cell's own instructions, so it gives the same bits. None of them can trap or touch memory, so it may be run for
bytes that no cell has. `emit/curves.py` makes the table, which channels with the same curve share.
"""

from __future__ import annotations

from collections.abc import Container

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.text import function_text
from rsbuild.compiler.ir.types import DOUBLE, FLOAT, I8, I32
from rsbuild.compiler.ir.values import Argument, Constant, Symbol, Value
from rsbuild.compiler.vectorize.memory import CellMemory, constant_offset
from rsbuild.compiler.vectorize.prepare.gates import Gates, drop_idle_branches
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, find_pixels
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.model.target import Target

CURVE = "rsbuild-curve"  # the attribute that marks one
SHORTEST_ROW_FOR_CURVES = 96  # cells; the scalar row does fewer sooner than a table is made

_ENTRY_TYPES = (I8, I32, FLOAT, DOUBLE)
_MAKES_BYTES = (Op.AND, Op.LSHR, Op.ZEXT, Op.UDIV, Op.SDIV, Op.FPTOSI, Intrinsic.SMIN, Intrinsic.UMIN, Intrinsic.UMAX)
_COST_OF_LANE = 6  # instructions: its lookup, its share of the table, and a margin
_SLOW = 5  # a division or a square root


def tabulate(module: Module, function: Function, target: Target) -> None:
    least_cost = _COST_OF_LANE * target.vector_bits // I32.bits
    if sum(map(_cost, function.instructions())) < least_cost:
        return
    slices, users = _Slices(module, function, target), function.users()
    ends = (i for i in function.instructions() if i in slices.byte_of and i.type in _ENTRY_TYPES)
    chosen: set[Value] = set()
    for end in ends:  # what is cheap to compute from an earlier table needs none of its own
        is_needed = any(user not in slices.byte_of for user in users[end]) and slices.is_in_every_row(end)
        if is_needed and sum(map(_cost, slices.steps(end, chosen))) >= least_cost:
            chosen.add(end)
    curves: dict[str, Function] = {}

    def rule(builder: Builder, old: Instruction) -> Value | None:
        builder.block.instructions.append(old)
        if old not in chosen:
            return None
        curve, arguments = _outline(module, slices, slices.steps(old), slices.byte_of[old])
        if (text := function_text(curve)) not in curves:
            curve.name = f"{function.name}.curve.{len(module.functions)}"
            curves[text] = module.add(curve)
        return builder.call(curves[text], arguments)

    if chosen:
        rewrite(module, function, rule)
        for block in function.blocks:  # a phi's call has landed among the phis
            block.instructions.sort(key=lambda instruction: instruction.op is not Op.PHI)
        _hoist(function, slices.steady)
        _remove_leftovers(function, slices)


def curve_called(module: Module, instruction: Instruction) -> Function | None:
    callee = module.functions.get(instruction.callee)
    return callee if callee and CURVE in callee.attributes else None


def _cost(instruction: Instruction) -> int:
    """In instructions for each register of 32-bit lanes."""
    if instruction.op in (Op.BITCAST, Op.FREEZE) or not is_pure(instruction):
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
        unused_calls = {i for i in function.instructions() if slices.is_maths_call(i) and not users[i]}
        function.remove(unused_calls.__contains__)
        remove_unused(function)
        drop_idle_branches(function)


class _Slices:
    """Finds the values that depend on one byte, and on nothing else that differs between the cells of a row."""

    def __init__(self, module: Module, function: Function, target: Target) -> None:
        self._module, self._memory = module, CellMemory(module, function, target)
        self._ranges, self._gates = Ranges(function), Gates(function)
        self.steady: set[Value] = {argument for argument in function.arguments[1:] if not argument.type.is_pointer}
        self.byte_of: dict[Value, Value] = {}
        self._bytes: set[Value] = set()
        self._as_choice: dict[Value, Value] = {}  # each phi that is one of them, written without a branch
        # The shifts that put a pixel together would make each channel's curve differ from the others.
        joints = {joint for pixel in find_pixels(function, self._ranges) for joint in pixel.joints}
        for instruction in function.instructions():
            if instruction not in joints:
                self._visit(instruction)

    def _visit(self, value: Instruction) -> None:
        if value.op is Op.PHI:
            self._visit_phi(value)
        elif value.op is Op.LOAD:
            base, offset = constant_offset(value.address)
            is_inside = 0 <= offset <= self._memory.global_size(base) - self._memory.accesses[value].size
            if isinstance(base, Symbol) and is_inside and self._memory.is_unchanging(value):
                self.steady.add(value)
        elif self._can_run_anywhere(value):
            operands = [v for v in value.operands if not isinstance(v, Constant) and v not in self.steady]
            sources = {v if v in self._bytes else self.byte_of.get(v) for v in operands}
            if not sources and is_pure(value) and self._is_scalar(value):
                self.steady.add(value)
            elif len(sources) == 1 and (byte := sources.pop()) and self._is_scalar(value):
                self.byte_of[value] = byte
        is_byte = value.type is I8 or (value.operation in _MAKES_BYTES and self._is_small(value))
        if is_byte and value not in self.steady and value not in self.byte_of:
            self._bytes.add(value)

    def _is_small(self, value: Instruction) -> bool:
        return value.type is I32 and value not in self.byte_of and self._ranges.fits(value, 0, BYTE_MAX)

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
            return isinstance(value.right, Constant) and self._ranges.fits(value.right, 1, 2**I32.bits)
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


def _outline(module: Module, slices: _Slices, steps: list[Instruction], byte: Value) -> tuple[Function, list[Value]]:
    """The curve, and the values to call it with."""
    used = (operand for step in steps for operand in step.operands if operand in slices.steady)
    arguments = [byte, *dict.fromkeys(used)]
    curve = Function("curve", steps[-1].type, [Argument(value.type) for value in arguments], "internal")
    curve.attributes = curve.attributes.with_text(CURVE, "true")
    builder, copies = Builder(module, curve), dict[Value, Value](zip(arguments, curve.arguments, strict=True))
    for step in steps:
        copies[step] = copy = step.copy([copies.get(slices.resolved(v), v) for v in step.operands])
        copy.metadata = {}
        builder.emit(copy)
    builder.ret(copies[steps[-1]])
    return curve, arguments
