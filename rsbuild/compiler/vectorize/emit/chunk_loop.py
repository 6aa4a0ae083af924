"""Reads the finished loop over chunks as one line of instructions, which `stages.py` can then cut.

The *spine* of the loop is the blocks that every round runs once. A region that the spine either enters or skips lies
behind a *gate*, and has a spine of its own. All other blocks, such as inner loops and rare branches, are side roads.

Each spine is put in the order that computes a value just before it is needed, so that few values cross a cut. Only
arithmetic changes places freely. A read waits no longer than the next write, and writes keep their order.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.intrinsics import REDUCTIONS
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.analysis.chains import cycles
from rsbuild.compiler.vectorize.branching import rare_blocks

_MAKES_MASK = (Op.ICMP, Op.FCMP, Op.TRUNC)

Step: TypeAlias = tuple[Block, Instruction]


class Gate(NamedTuple):
    branch: Instruction  # which enters the region if its condition holds
    join: Block  # where it goes otherwise, and where the region ends


class ChunkLoop:
    def __init__(self, module: Module, function: Function, x: Instruction, latch: Block) -> None:
        """`x` is the load of the chunk's first x, at the top of the loop."""
        self._module, self.x, self.flow = module, x, Flow(function)
        self._loop, self._rare = self.flow.loop_of[latch], rare_blocks(module, self.flow)
        self.blocks = list(self._loop.blocks)  # each comes after all that lead to it, inner loops aside
        self.guards = [(block, target) for block, target in self._loop.exits() if block is not latch]
        _copy_masks_to_users(self.blocks)
        inside = [(block, step) for block in self.blocks for step in block.instructions]
        outside = (step for block in function.blocks if block not in self._loop.blocks for step in block.instructions)
        self.written: set[Value] = {v for _, step in inside if step.op is Op.STORE and (v := local_of(step))}
        self.used_outside = {operand for step in outside for operand in step.operands}
        self._lasting = self.used_outside & self.written
        self._depth = dict(self.chains(inside))
        self.gates: dict[Block, tuple[Gate, ...]] = {}  # for each block of a spine, those around it, outermost first
        self._contents = {block: block.instructions for block in self.blocks}
        self._add_spine(self.blocks[0], latch, ())

    def steps(self) -> list[Step]:
        """In the new order."""
        return [(block, step) for block, steps in self._contents.items() for step in steps]

    def reorder(self) -> None:
        for block, steps in self._contents.items():
            block.instructions = steps

    def chains(self, steps: Iterable[Step]) -> Iterator[tuple[Value, int]]:
        """The cycle at which each instruction's result is known, if all else is known at the start."""
        ready: dict[Value | None, int] = defaultdict(int)
        for block, step in steps:
            if block not in self._rare:
                start, variable = max([0, *map(ready.__getitem__, step.operands)]), local_of(step)
                ready[step] = start if variable else start + cycles(step)
                if variable and step.op is Op.STORE:
                    ready[variable] = start
            yield step, ready[step]

    def has_effect(self, step: Instruction) -> bool:
        """Whether it may write to anything but a local variable."""
        if step.op is Op.CALL and not _only_computes(step):
            callee = self._module.functions.get(step.callee)
            return not (callee and callee.attributes.touches_no_memory)
        return step.op is Op.FENCE or (step.op.is_access and step.op is not Op.LOAD and not local_of(step))

    def _add_spine(self, first: Block, last: Block, gates: tuple[Gate, ...]) -> None:
        flow = self.flow
        blocks = self.blocks[self.blocks.index(first) : self.blocks.index(last) + 1]
        spine = [block for block in blocks if flow.loop_of[block] is self._loop and flow.dominates(block, last)]
        self.gates |= dict.fromkeys(spine, gates)
        self._order(blocks, set(spine))
        for block, join in pairwise(spine):
            if self._is_gate(block, join):
                (end,) = set(flow.predecessors[join]) - {block}
                self._add_spine(block.successors[0], end, (*gates, Gate(block.terminator, join)))

    def _is_gate(self, block: Block, join: Block) -> bool:
        """Whether a block skips to the next of its spine, or else runs a region that has one way out."""
        start, ends = block.successors[0], [way for way in self.flow.predecessors[join] if way is not block]
        can_skip = block.terminator.op is Op.BR and block.successors[1:] == [join] and not join.phis
        is_plain = len(ends) == 1 and all(self.flow.loop_of.get(each) is self._loop for each in (start, *ends))
        return can_skip and is_plain and start not in self._rare

    def _order(self, blocks: Sequence[Block], spine: set[Block]) -> None:
        """Holds each instruction of the spine back until an effect, a branch or a side road needs it."""
        waiting: dict[Instruction, list[Instruction]] = {}  # with what each must follow, besides its operands
        last_use: dict[Value | None, Instruction] = {}  # of each local variable, and under None the last write
        reads: list[Instruction] = []  # of shared memory, since that write
        current: list[Instruction] = []  # the latest block of the spine, less its terminator
        needed: list[Value] = []  # by the end of that block

        def deepest_first(values: Iterable[Value]) -> list[Instruction]:
            found = [value for value in values if isinstance(value, Instruction) and value in waiting]
            return sorted(found, key=lambda value: -self._depth[value])

        def release(values: Iterable[Value]) -> None:
            for value in deepest_first(values):
                if value in waiting:
                    steps = reverse_postorder(value, lambda step: deepest_first([*step.operands, *waiting[step]]))
                    current.extend(reversed(steps))
                    for step in steps:
                        del waiting[step]

        for block in blocks:
            if block not in spine:
                needed += [operand for step in block.instructions for operand in step.operands]
                needed += [last_use[v] for v in map(local_of, block.instructions) if v and v in last_use]
                if any(map(self.has_effect, block.instructions)):
                    needed += reads
                continue
            release([*needed, *(operand for phi in block.phis for operand in phi.operands)])
            current = self._contents[block] = [i for i in block.instructions if i.op is Op.PHI or i is self.x]
            needed = list(block.terminator.operands)
            for step in block.instructions[len(current) : -1]:
                variable, waiting[step] = local_of(step), []
                if step in self.used_outside or variable in self._lasting:
                    needed.append(step)
                if _only_computes(step) or (variable and variable not in self.written):
                    continue
                if variable in last_use:
                    waiting[step].append(last_use[variable])
                if variable:
                    last_use[variable] = step
                elif self.has_effect(step):
                    waiting[step] += reads
                    last_use[None], reads = step, []
                    needed.append(step)
                else:
                    reads.append(step)
        release([*needed, *waiting])
        for block in spine:
            self._contents[block].append(block.terminator)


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


def local_at(address: Value) -> Instruction | None:
    """The local variable that an address points into."""
    while isinstance(address, Instruction) and address.op is Op.GETELEMENTPTR:
        address = address.base
    return address if isinstance(address, Instruction) and address.op is Op.ALLOCA else None


def local_of(step: Instruction) -> Instruction | None:
    """The local variable that an instruction reads or writes."""
    return local_at(step.address) if step.op.is_access else None
