"""Turns short branches of mere arithmetic into selects, which need no masks.

    before                                  after
    if (p)      r = a;                      r = p ? a : (q ? b : c)
    else if (q) r = b;
    else        r = c;

Lanes would take all three ways in any case, but under the masks p, !p & q and !p & !q. A switch also gains: the cases
that give one value share a select. An *arm* is a block that only the branch leads to. It may run for every cell if it
cannot fail and has no effect, and a select ignores whatever the arm that it does not choose has computed.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, can_trap, is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.values import Symbol, Value, number_of
from rsbuild.compiler.vectorize.branching import WORTH_SKIPPING, rare_successors
from rsbuild.compiler.vectorize.dataflow import cell_data
from rsbuild.compiler.vectorize.memory import constant_offset

_SHARE_SELDOM_SKIPPED = 0.4  # of the cell's work: the longest arm that is not worth a branch if it nearly always runs


def select_for_branches(module: Module, function: Function) -> None:
    if not any(block.terminator.blocks[1:] for block in function.blocks):
        return
    flow, data, users = Flow(function), cell_data(function), function.users()
    # Only these are sure to differ between cells. A branch that all take alike is cheaper than its selects.
    from_x: list[Value] = reverse_postorder(function.arguments[0], users.__getitem__)
    # A comparison of integers that follow from x may be a test of the picture's edge, which a bet removes altogether.
    data = {value for value in from_x if value in data or _compares_floats(value)}
    moving = set(from_x)
    for phi in _results_of_ragged_loops(flow, moving):
        moving.update(() if phi in moving else reverse_postorder(phi, users.__getitem__))
    merger = _Merger(module, function, flow, data)
    for block in reversed(flow.order):  # inner branches first, so that each becomes a part of one arm
        if not block.successors[1:] or rare_successors(module, block):
            continue
        if block.terminator.condition in data or (block not in flow.loop_of and _picks_for_row(block, moving)):
            merger.merge(block)
    function.blocks = [block for block in function.blocks if block not in merger.gone]
    function.substitute(merger.chosen)


def _results_of_ragged_loops(flow: Flow, moving: set[Value]) -> list[Value]:
    """Even a count of rounds differs between cells, if they leave its loop at different times."""
    ragged = [loop for loop in flow.loops if any(source.terminator in moving for source, _ in loop.exits())]
    return [phi for loop in ragged for _, target in loop.exits() for phi in target.phis]


def _picks_for_row(block: Block, moving: set[Value]) -> bool:
    """Whether a branch only chooses numbers that are the same for every cell. A select can do that before the loop."""
    if block.terminator in moving:
        return False
    first = block.successors[0]
    join = first if first.phis or not first.successors else first.successors[0]
    arms = (way for way in block.successors if way is not join)
    return bool(join.phis) and moving.isdisjoint([*join.phis, *(i for arm in arms for i in arm.instructions)])


def _compares_floats(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op is Op.FCMP


def _is_seldom_skipped(way: Block, branch: Instruction) -> bool:
    """Whether it is all but the case in which a float is 0, as the saturation of a grey is."""
    test = branch.condition
    if not isinstance(test, Instruction) or test.op is not Op.FCMP or number_of(test.right) != 0:
        return False
    taken = test.predicate if way is branch.blocks[0] else test.predicate.negated
    return taken.text.endswith(("gt", "ne"))


class _Merger:
    def __init__(self, module: Module, function: Function, flow: Flow, data: set[Value]) -> None:
        self._module, self._function, self._flow, self._data = module, function, flow, data
        self._sources = {block: set(sources) for block, sources in flow.predecessors.items()}
        self.gone: set[Block] = set()
        self.chosen: dict[Value, Value] = {}  # what stands for each phi, or repeated instruction, that has gone

    def merge(self, block: Block) -> None:
        """Does nothing unless all ways out of the block meet again at once, or after an arm."""
        branch = block.terminator
        arms = [way for way in dict.fromkeys(branch.blocks) if self._is_arm(way, block)]
        join, *others = {way.successors[0] if way in arms else way for way in branch.blocks}
        if others or not self._is_in_same_round(join, block) or any(phi.type.is_pointer for phi in join.phis):
            return
        block.instructions.pop()
        builder, merged = Numbering(self._module, self._function, block), {block, *arms}
        for arm in arms:
            self._move_arm(builder, arm)
        builder.stand_for(branch)
        for phi in join.phis:
            by_source = {source: self._latest(value) for value, source in phi.incoming}
            choice = _choose(builder, branch, [by_source[way if way in arms else block] for way in branch.blocks])
            kept = [(value, source) for value, source in phi.incoming if source not in merged]
            phi.operands, phi.blocks = [*(value for value, _ in kept), choice], [*(source for _, source in kept), block]
            if isinstance(choice, Instruction) and choice.op is Op.SELECT:
                self._data.add(choice)
        builder.jump(join)
        self.gone.update(arms)
        self._sources[join] = self._sources[join] - merged | {block}
        if len(self._sources[join]) == 1:
            self._append(block, join)

    def _move_arm(self, builder: Numbering, arm: Block) -> None:
        """What an earlier arm has computed is not computed again, so the two may share a select."""
        for old in arm.instructions[:-1]:
            old.operands = [*map(self._latest, old.operands)]
            if (first := builder.emit(old)) is not old:
                self.chosen[old] = first

    def _latest(self, value: Value) -> Value:
        while value in self.chosen:
            value = self.chosen[value]
        return value

    def _is_in_same_round(self, later: Block, block: Block) -> bool:
        loop = self._flow.loop_of.get(block)
        return self._flow.loop_of.get(later) is loop and not (loop and later is loop.header)

    def _is_arm(self, way: Block, block: Block) -> bool:
        work = way.instructions[:-1]
        is_passage = self._sources[way] == {block} and len(way.successors) == 1 and self._is_in_same_round(way, block)
        limit = _SHARE_SELDOM_SKIPPED * len(self._data) if _is_seldom_skipped(way, block.terminator) else 0
        is_short = sum(i in self._data or i.type.is_float for i in work) < max(WORTH_SKIPPING, limit)
        return is_passage and is_short and all(map(self._can_run_anywhere, work))

    def _can_run_anywhere(self, instruction: Instruction) -> bool:
        if instruction.op is not Op.LOAD:
            return is_pure(instruction) and not can_trap(instruction)
        base, offset = constant_offset(instruction.address)
        variable = self._module.globals.get(base.name) if isinstance(base, Symbol) else None
        layout = Layout(self._module)
        return bool(variable and 0 <= offset <= layout.size(variable.type) - layout.size(instruction.type))

    def _append(self, block: Block, join: Block) -> None:
        """Makes one block of two, when nothing else leads to the second."""
        self.chosen.update((phi, phi.operands[0]) for phi in join.phis)
        block.instructions[-1:] = join.instructions[len(join.phis) :]
        self.gone.add(join)
        for successor in block.successors:
            self._sources[successor] = self._sources[successor] - {join} | {block}
            successor.replace_source(join, block)


def _choose(builder: Builder, branch: Instruction, values: Sequence[Value]) -> Value:
    """`values` has one for each successor. A switch's first successor is its default."""
    if branch.op is Op.BR:
        return builder.select(branch.condition, *values)
    (tested, *cases), (default, *others) = branch.operands, values
    result = default
    for value in dict.fromkeys(others):
        if value != default:
            pairs = zip(cases, others, strict=True)
            hits = (builder.compare(Predicate.EQ, tested, case) for case, given in pairs if given == value)
            result = builder.select(builder.combine(Op.OR, hits), value, result)
    return result
