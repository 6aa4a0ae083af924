"""Finds the reads and writes that are certain to leave a fixed array, so that the script's author can be warned."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.extents import Position, position, variable_type
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.lines import SourceLine, source_line
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import split_constant
from rsbuild.compiler.ir.opcodes import Op, Relation
from rsbuild.compiler.ir.values import Int, Symbol, Value
from rsbuild.wording import printable


@dataclass(frozen=True)
class Overrun:
    function: str
    writes: bool
    array: str  # empty for a local one, whose name the bitcode need not keep
    index: int
    count: int
    in_loop: bool = field(compare=False)  # or else its index is a constant
    line: SourceLine | None

    def __str__(self) -> str:
        access = f"{self.function} {'writes' if self.writes else 'reads'} element {self.index}"
        return printable(f"{access} of {self.array or 'a local array'}, whose elements are 0 to {self.count - 1}")


def find_overruns(module: Module) -> list[Overrun]:
    layout = Layout(module)
    return list(dict.fromkeys(found for f in module.definitions() for found in _overruns(module, layout, f)))


def _overruns(module: Module, layout: Layout, function: Function) -> Iterator[Overrun]:
    flow = Flow(function)
    for block in flow.order:
        for access in (i for i in block.instructions if i.op in (Op.LOAD, Op.STORE)):
            place = position(access.address, layout)
            array = variable_type(place.base, module)
            if not array or array.kind != "array" or not layout.size(array):
                continue
            name = place.base.name.rpartition(".")[2] if isinstance(place.base, Symbol) else ""
            for offset in _extreme_offsets(place, block, flow):
                if not 0 <= (index := offset // layout.size(array.element)) < array.count:
                    writes, line = access.op is Op.STORE, source_line(module, access)
                    yield Overrun(function.name, writes, name, index, array.count, bool(place.terms), line)


def _extreme_offsets(place: Position, block: Block, flow: Flow) -> tuple[int, ...]:
    """The lowest and highest offset that an access in `block` is sure to reach; nothing if they are not known."""
    offset, scales = place.offset, Counter[Value]()
    for index, scale in place.terms:
        counter, shift = _counter_in(index)
        offset += shift * scale
        scales[counter] += scale
    low = high = offset
    for counter, scale in scales.items():
        values = _values_of(counter, block, flow)
        if not values:
            return ()
        ends = values[0] * scale, values[-1] * scale
        low, high = low + min(ends), high + max(ends)
    return low, high


def _counter_in(value: Value) -> tuple[Value, int]:
    """Splits a value into another and a constant, whatever their sizes."""
    while isinstance(value, Instruction) and value.op in (Op.SEXT, Op.ZEXT, Op.TRUNC):
        value = value.source
    return split_constant(value)


def _values_of(counter: Value, block: Block, flow: Flow) -> range | None:
    """All that a loop's counter holds in `block`, if the loop has one way out and every round passes through there."""
    inner = block
    for loop in flow.loops_around(block):
        if len(loop.latches) != 1 or len(loop.exits()) != 1 or not flow.dominates(inner, loop.latches[0]):
            return None
        if counter in loop.header.phis:
            assert isinstance(counter, Instruction)
            return _count(counter, loop, block, flow)
        inner = loop.header
    return None


def _count(counter: Instruction, loop: Loop, block: Block, flow: Flow) -> range | None:
    """The values of a counter that starts at a constant, steps by a constant and is compared with a constant."""
    if not (ends := loop.start_and_next(counter)):
        return None
    start, (stepped, step) = ends[0], split_constant(ends[1])
    ((exiting, outside),) = loop.exits()
    test = exiting.terminator.condition
    if stepped is not counter or not step or not isinstance(start, Int):
        return None
    if not isinstance(test, Instruction) or test.op is not Op.ICMP or not flow.dominates(exiting, loop.latches[0]):
        return None
    (tested, lead), bound = _counter_in(test.left), test.right
    if tested is not counter or not isinstance(bound, Int):
        return None
    if test.predicate.is_unsigned and min(start.value + lead, bound.value) < 0:
        return None
    relation = (test.predicate.negated if exiting.successors[0] is outside else test.predicate).relation
    if relation not in (Relation.NE, *((Relation.LT, Relation.LE) if step > 0 else (Relation.GT, Relation.GE))):
        return None
    # The first value that fails the test.
    stop = bound.value - lead + {Relation.LE: 1, Relation.GE: -1}.get(relation, 0)
    if flow.dominates(block, exiting):  # the round that fails it still comes here
        stop += step
    return range(start.value, stop, step)
