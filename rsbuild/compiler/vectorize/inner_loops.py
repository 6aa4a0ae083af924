"""Makes a row of a loop inside a kernel, for kernels in which one cell does a whole line of the picture.

    before, in the scalar row                   after
    for (i = first; i < end; i++)               count = end - first;
        out[y][i] = f(in[y][i]);                if (count is long enough) inner.row(0, count, first, y);
                                                else the loop as it was

The cells of such a kernel cannot run side by side, but the rounds of its loop may. A row promises to do what its cells
would, one after another, which is just what the loop does with its rounds. So it can be widened like any other.

A loop qualifies if its number of rounds is known on entry, if each value that it carries from round to round only takes
even steps, and so follows from the round's number, and if it hands no value on when it ends.
"""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.counters import Counter, find_counter
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.tags import Tags
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Argument, Constant, Value, i32
from rsbuild.compiler.passes.rows import Order, Row, add_row
from rsbuild.compiler.passes.select_features import SCALAR_FLOATS

_FEWEST_ROUNDS = 32  # that repay a call and a row's checks
_MOST_ROUNDS = 1 << 30
_LONGEST_RECIPE = 8  # instructions in a chain that the cell repeats, rather than being handed their result


@dataclass(frozen=True)
class CountedLoop:
    loop: Loop
    before: Block  # the one block that enters it
    after: Block  # and the one that it leaves to
    steps: dict[Instruction, Instruction]  # for each phi of its header, the addition that gives its next value
    counter: Counter

    def first(self, phi: Instruction) -> Value:
        return phi.operands[phi.blocks.index(self.before)]


def find_counted_loops(function: Function) -> list[CountedLoop]:
    """Those within the function's outermost loop, which is over the cells. Inner ones come first."""
    flow = Flow(function)
    loops = [loop for loop in reversed(flow.loops) if loop.parent] if flow.reducible else []
    return [counted for loop in loops if (counted := as_counted(flow, loop))]


def as_counted(flow: Flow, loop: Loop) -> CountedLoop | None:
    entries = [block for block in flow.predecessors[loop.header] if block not in loop.blocks]
    counter = find_counter(loop)
    if len(entries) != 1 or len(entries[0].successors) != 1 or not counter:
        return None
    ((latch, after),), inside = loop.exits(), {i for block in loop.blocks for i in block.instructions}
    outside = (i for block in flow.order if block not in loop.blocks for i in block.instructions)
    if after.phis or any(inside & set(i.operands) for i in outside):
        return None
    steps = {}
    for phi in loop.header.phis:
        step = phi.operands[phi.blocks.index(latch)]
        if not isinstance(step, Instruction) or step.op not in (Op.ADD, Op.GETELEMENTPTR) or phi.type.is_vector:
            return None
        if len(step.operands) != 2 or step.operands[0] is not phi or step.operands[1] in inside:
            return None
        steps[phi] = step
    return CountedLoop(loop, entries[0], after, steps, counter)


class InnerRow:
    """A loop's rounds as a row, which the function that has the loop calls until `withdraw` says otherwise."""

    def __init__(self, module: Module, function: Function, counted: CountedLoop, name: str) -> None:
        self._module, self._function, self._counted, self._tags = module, function, counted, Tags(module)
        self._copies: dict[Value, Value] = {}
        self._passed: dict[Value, list[Argument]] = {}  # the function's values that the cell takes as parameters
        body = Function(f"{name}.round", function.result, [Argument(I32, "x")], "internal")
        self._builder = Builder(module, body)
        self._copy_round(body)
        body.arguments += (parameter for parameters in self._passed.values() for parameter in parameters)
        self.row = self._make_row(body, name)
        self._entry = list(counted.before.instructions)
        self._call = self._call_row()

    def withdraw(self) -> None:
        """Leaves the function as it was."""
        self._counted.before.instructions = self._entry
        self._function.blocks.remove(self._call)
        for function in (self.row.loop, self._plain):
            del self._module.functions[function.name]

    def _copy_round(self, body: Function) -> None:
        counted, builder, x = self._counted, self._builder, body.arguments[0]
        for phi, step in counted.steps.items():
            amount = self._outer(step.operands[1])
            moved = builder.op(Op.MUL, builder.resize(x, amount.type), amount)
            self._copies[phi] = builder.emit(self._twin(step, [self._outer(counted.first(phi)), moved], exact=False))
        blocks = {block: Block(block.name) for block in counted.loop.blocks}
        originals = [i for b in blocks for i in b.instructions if i not in counted.steps and not i.op.is_debug]
        twins = {old: self._twin(old, old.operands, exact=True) for old in originals}
        self._copies.update(twins.items())
        for old, twin in twins.items():
            twin.operands = [self._outer(operand) for operand in old.operands]
            twin.blocks = [blocks.get(block, block) for block in old.blocks]
        builder.jump(blocks[counted.loop.header])
        for block, copy in blocks.items():
            builder.enter(copy)
            copy.instructions = [twins[old] for old in block.instructions if old in twins]
            if block in counted.loop.latches:
                copy.instructions.pop()
                builder.ret()
        remove_unused(body)

    @staticmethod
    def _twin(old: Instruction, operands: list[Value], *, exact: bool) -> Instruction:
        """Flags such as `nsw` hold only for an exact copy. Source lines belong to the function that has the loop."""
        twin = old.copy(operands)
        twin.flags = old.flags if exact else ()
        twin.metadata = {key: node for key, node in old.metadata.items() if key in ("!tbaa", "!prof")}
        return twin

    def _outer(self, value: Value, depth: int = _LONGEST_RECIPE) -> Value:
        """The cell's copy of a value. One from before the loop is worked out again if that shows more of it.

        That cannot fail, as it was done before with the same operands, and an allocation's header never changes.
        """
        if isinstance(value, Constant):
            return value
        if value not in self._copies:
            if isinstance(value, Instruction) and depth and self._is_repeatable(value):
                operands = [self._outer(operand, depth - 1) for operand in value.operands]
                self._copies[value] = self._builder.emit(self._twin(value, operands, exact=True))
            else:
                self._copies[value] = self._receive(value)
        return self._copies[value]

    def _is_repeatable(self, instruction: Instruction) -> bool:
        return (is_pure(instruction) and instruction.op is not Op.FREEZE) or self._tags.is_header(instruction)

    def _receive(self, value: Value) -> Value:
        """Widening wants scalars, so a vector comes as one parameter for each channel."""
        self._passed[value] = parameters = [Argument(value.type.scalar) for _ in range(value.type.lanes)]
        return self._builder.pack(parameters) if value.type.is_vector else parameters[0]

    def _make_row(self, body: Function, name: str) -> Row:
        """Widening uses the cell up, so the scalar row calls a copy of it."""
        module = self._module
        row = add_row(module, name, body.arguments[1:], Order.SEQUENTIAL)
        self._plain = module.add(body.clone(body.name))
        row.cell.arguments, row.cell.blocks = body.arguments, body.blocks
        for call in row.loop.instructions():
            if call.callee == row.cell.name:
                call.operands = [*call.arguments, self._plain.symbol]
        inherited = self._function.attributes.only("target-features", SCALAR_FLOATS).spellings
        self._plain.attributes = self._plain.attributes.plus("alwaysinline", "nounwind")
        for function in (row.cell, row.loop, self._plain):
            function.attributes = function.attributes.plus(*inherited)
        return row

    def _call_row(self) -> Block:
        """Returns the block with the call."""
        counted, before, call = self._counted, self._counted.before, Block("inner_row")
        with inserting(self._module, self._function, before, before=before.terminator) as builder:
            first = builder.resize(counted.first(counted.counter.phi), counted.counter.end.type)
            distance = builder.op(Op.SUB, counted.counter.end, first)
            # If the counter starts below its end, it gets there without wrapping, whichever way it is compared.
            rises = builder.compare(counted.counter.goes_on, first, counted.counter.end)
            suits = builder.compare(Predicate.ULT, builder.op(Op.SUB, distance, _FEWEST_ROUNDS), _MOST_ROUNDS)
            worthwhile = builder.op(Op.AND, rises, suits)
        before.instructions.pop()
        builder.branch(worthwhile, call, counted.loop.header)
        builder.enter(call)
        rounds = builder.op(Op.ADD, builder.resize(distance, I32), 0 if counted.counter.tests_next else 1)
        channels = [builder.extract(v, n) if v.type.is_vector else v for v in self._passed for n in range(v.type.lanes)]
        builder.call(self.row.loop, [i32(0), rounds, *channels])
        builder.jump(counted.after)
        return call
