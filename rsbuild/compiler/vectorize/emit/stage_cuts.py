"""Finds where a finished loop over chunks can be cut into stages. `stages.py` says what for, and makes the cuts.

The *spine* of the loop is the blocks that every round runs once. A cut lies between two of its instructions:

    after the last guard                        so only the first stage can give up
    before the first write to shared memory     so only the last stage has effects
    before the first read of it, too            unless no cell of the row can touch what another writes
    outside the uses of each local variable     so no stage needs what another has left in one

The spine is first put in the order that computes each value just before it is needed, so that few cross a cut.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import TypeAlias

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.intrinsics import REDUCTIONS
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, I32
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.analysis.width import cycles_of
from rsbuild.compiler.vectorize.branching import rare_blocks

_SHORTEST, _LONGEST = 12, 44  # cycles, of the longest chain in a stage
_CYCLES_FOR_A_WORD = 6  # by which a stage is cut short, if each cell then hands on one word less
_MOST_KEPT = 6  # words for each cell, that one stage hands on
_MOST_CUTS = 32  # which bounds the stack that the stages take
_MAKES_MASK = (Op.ICMP, Op.FCMP, Op.TRUNC)
_TAKES_NO_TIME = (*_MAKES_MASK, Op.SEXT, Op.BITCAST, Op.FREEZE, Op.SHUFFLEVECTOR, Op.INSERTELEMENT)  # as a rule

_Step: TypeAlias = tuple[Block, Instruction]


class ChunkLoop:
    def __init__(self, module: Module, function: Function, x: Instruction, latch: Block) -> None:
        """`x` is the load of the chunk's first x, at the top of the loop."""
        flow = Flow(function)
        self._module, self._function, self._x = module, function, x
        loop = flow.loop_of[latch]
        self.blocks = list(loop.blocks)  # each comes after all that lead to it, inner loops aside
        self.guards = [(block, target) for block, target in loop.exits() if block is not latch]
        self._spine = {block for block in self.blocks if flow.loop_of[block] is loop and flow.dominates(block, latch)}
        self._rare = rare_blocks(module, flow)
        _copy_masks_to_users(self.blocks)
        self._written = {_local(step) for block in self.blocks for step in block.instructions if step.op is Op.STORE}
        inside = set(self.blocks)
        after = (step for block in function.blocks if block not in inside for step in block.instructions)
        self._used_outside = {operand for step in after for operand in step.operands}
        self._depth = dict(self._chains((block, i) for block in self.blocks for i in block.instructions))
        self.contents = self._latest_order()

    def reorder(self) -> None:
        for block, instructions in self.contents.items():
            block.instructions = instructions

    def _chains(self, steps: Iterable[_Step]) -> Iterator[tuple[Value, int]]:
        """The cycle at which each instruction's result is known, if all else is known at the start."""
        ready: dict[Value | None, int] = defaultdict(int)
        for block, step in steps:
            if block not in self._rare:
                ready[step] = max((ready[operand] for operand in step.operands), default=0) + cycles(step)
                if step.op is Op.STORE and _local(step):
                    ready[_local(step)] = ready[step]
            yield step, ready[step]

    # Order

    def _latest_order(self) -> dict[Block, list[Instruction]]:
        """Arithmetic and reads wait for their first use, or a read for the next write, even if that is blocks away."""
        contents: dict[Block, list[Instruction]] = {}
        waiting: dict[Instruction, list[Instruction]] = {}  # with what each must follow, besides its operands
        last_use: dict[Value | None, Instruction] = {}  # of each local variable, and under None the last write
        reads: list[Instruction] = []

        def earlier(step: Instruction) -> list[Instruction]:
            found = [v for v in (*step.operands, *waiting[step]) if isinstance(v, Instruction) and v in waiting]
            return sorted(found, key=lambda value: -self._depth[value])

        def release(needed: Iterable[Value]) -> None:
            """Ends the latest block of the spine with these values, of which the longest chain comes first."""
            wanted = [value for value in needed if isinstance(value, Instruction) and value in waiting]
            for value in sorted(wanted, key=lambda value: -self._depth[value]):
                for step in reversed(reverse_postorder(value, earlier)) if value in waiting else ():
                    del waiting[step]
                    current.append(step)

        current: list[Instruction] = []
        needed: list[Value] = []  # by the end of that block
        for block in self.blocks:
            if block not in self._spine:
                contents[block] = block.instructions
                needed += [operand for step in block.instructions for operand in step.operands]
                needed += [last_use[v] for v in map(_local, block.instructions) if v and v in last_use]
                needed += reads if any(map(self._has_effect, block.instructions)) else ()
                continue
            release([*needed, *(operand for phi in block.phis for operand in phi.operands)])
            current = contents[block] = [step for step in block.instructions if step.op is Op.PHI or step is self._x]
            needed = list(block.terminator.operands)
            for step in block.instructions[len(current) : -1]:
                waiting[step] = []
                needed += [step] if step in self._used_outside else ()
                variable = _local(step)
                if _only_computes(step) or (variable and variable not in self._written):
                    continue
                if variable and step.op is Op.LOAD and last_use.get(variable) not in waiting:
                    release([step])  # at once, so that the variable is free
                elif variable in last_use:
                    waiting[step].append(last_use[variable])
                if variable is None and not self._has_effect(step):
                    reads.append(step)
                    continue
                if variable is None:
                    waiting[step] += reads
                    reads = []
                last_use[variable] = step
                needed += [step] if variable is None or variable in self._used_outside else ()
        release([*needed, *waiting])
        return {b: [*steps, b.terminator] if b in self._spine else steps for b, steps in contents.items()}

    def _has_effect(self, step: Instruction) -> bool:
        if step.op is Op.CALL and not _only_computes(step):
            callee = self._module.functions.get(step.callee)
            return not (callee and callee.attributes.touches_no_memory)
        return step.op is Op.FENCE or (step.op.is_access and step.op is not Op.LOAD and not _local(step))

    # Cuts

    def cuts(self, width: int, *, may_read_early: bool) -> list[Instruction]:
        """The first instruction of each stage but the first. A stage is as long as it may be, or ends more cheaply."""
        steps, last_use = self._steps()
        allowed, starts = self._allowed(steps, last_use, may_read_early=may_read_early), [0]
        while len(starts) <= _MOST_CUTS:
            start, longest, merits = starts[-1], 0, dict[int, float]()
            kept, freed = 0.0, defaultdict[int, float](float)  # words for each cell, of what this stage would hand on
            for at, (step, ready) in enumerate(self._chains(steps[start:]), start):
                if longest >= _SHORTEST and allowed[at] and kept <= _MOST_KEPT:
                    merits[at] = longest - _CYCLES_FOR_A_WORD * kept
                longest = max(longest, ready)
                if longest > _LONGEST and merits:
                    break
                words = step.type.lanes * step.type.scalar.bits / (I32.bits * width) if step in last_use else 0
                freed[last_use.get(step, at)] += words
                kept += words - freed[at]
            else:
                break
            starts.append(max(merits, key=merits.__getitem__))
        return [steps[at][1] for at in starts[1:]]

    def last_cut(self) -> list[Instruction]:
        """For serial updates, which take their places from a local variable. The cut comes before that is filled."""
        steps, last_use = self._steps()
        allowed = self._allowed(steps, last_use, may_read_early=True)
        return [step for (_, step), may in zip(steps[1:], allowed[1:], strict=False) if may][-1:]

    def _steps(self) -> tuple[list[_Step], dict[Value | None, int]]:
        """The loop's instructions in order, and where among them each value or local variable is last used."""
        steps = [(block, step) for block, instructions in self.contents.items() for step in instructions]
        last_use = {used: at for at, (_, step) in enumerate(steps) for used in (*step.operands, _local(step))}
        return steps, last_use | dict.fromkeys(self._used_outside, len(steps))

    def _allowed(self, steps: list[_Step], last_use: Mapping[Value | None, int], *, may_read_early: bool) -> list[bool]:
        """Whether a cut may come before each instruction."""
        changes = [0] * (len(steps) + 2)

        def bar(after: int, until: int) -> None:
            changes[after + 1] += 1
            changes[until + 1] -= 1

        guarding = {block.terminator for block, _ in self.guards}
        for at, (block, step) in enumerate(steps):
            if step is self._x:
                continue
            variable = _local(step)
            if block not in self._spine or step.op is Op.PHI:
                bar(at - 1, at)
            if step in guarding:
                bar(-1, at)
            if variable and variable in self._written:
                bar(at, last_use[variable])
            elif self._has_effect(step) or (step.op is Op.LOAD and not variable and not may_read_early):
                bar(at, len(steps))
            if step.type.scalar is I1 or _is_local(step) or step in self._used_outside:  # these are not handed on
                bar(at, last_use.get(step, at))
        return [not bars for bars in accumulate(changes)]


def _copy_masks_to_users(blocks: list[Block]) -> None:
    """Booleans do not cross a cut, so each user gets a comparison of its own. LLVM merges those within a stage."""
    used: set[Value] = set()
    for block in blocks:
        steps, block.instructions = block.instructions, []
        for step in steps:
            for at, mask in enumerate(step.operands if step.op is not Op.PHI else ()):
                if not isinstance(mask, Instruction) or mask.op not in _MAKES_MASK or mask.type.scalar is not I1:
                    continue
                if mask in used:
                    step.operands[at] = copy = mask.copy(mask.operands)
                    block.instructions.append(copy)
                used.add(mask)
            block.instructions.append(step)


def _only_computes(step: Instruction) -> bool:
    """One of the processor's own intrinsics touches memory only if it is given an address."""
    is_native = step.callee.startswith("llvm.x86.") and not any(value.type.is_pointer for value in step.arguments)
    return is_pure(step) or step.intrinsic in REDUCTIONS or is_native


def cycles(step: Instruction) -> int:
    return 0 if step.op in _TAKES_NO_TIME or _local(step) else cycles_of(step)


def _base(address: Value) -> Value:
    while isinstance(address, Instruction) and address.op is Op.GETELEMENTPTR:
        address = address.base
    return address


def _is_local(address: Value) -> bool:
    base = _base(address)
    return isinstance(base, Instruction) and base.op is Op.ALLOCA


def _local(step: Instruction) -> Value | None:
    """The local variable that an instruction reads or writes."""
    return _base(step.address) if step.op.is_access and _is_local(step.address) else None
