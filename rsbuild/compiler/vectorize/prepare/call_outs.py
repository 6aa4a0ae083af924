"""Leaves to the scalar loop the paths that call out of the script, so that the cells which avoid them stay fast."""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY, HINTS, Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import VOID
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.model.mangling import demangle


def cut_call_outs(module: Module, cell: Function) -> list[str]:
    """Ends such paths at `unreachable`, after an `expect` that no lane takes them. Returns what they do."""
    flow = Flow(cell)
    reasons = {b: reason for b in flow.order for i in b.instructions if (reason := _reason(module, i))}
    if not reasons:
        return []

    def ways_in(block: Block | None) -> list[Block]:
        sources = flow.predecessors[block] if block else [b for b in flow.order if b.terminator.op is Op.RET]
        return [source for source in sources if source not in reasons]

    end: Block | None = None
    clear = set(reverse_postorder(end, ways_in))  # from these, a cell can finish without calling out
    if flow.order[0] not in clear:
        raise Obstacle(f"it {next(iter(reasons.values()))}")
    for block in flow.order:
        if block not in clear:
            block.instructions = [Instruction(Op.UNREACHABLE, VOID)]
        elif not clear.issuperset(block.successors):
            terminator = block.instructions.pop()
            _expect(Builder(module, cell, block), terminator, clear)
            block.instructions.append(terminator)
    return list(dict.fromkeys(reasons.values()))


def _expect(builder: Builder, terminator: Instruction, clear: set[Block | None]) -> None:
    tested, *cases = terminator.operands
    first, *others = terminator.blocks
    if terminator.op is Op.BR:
        stays = tested if first in clear else builder.op(Op.XOR, tested, 1)
    else:
        stays = builder.compare(Predicate.EQ if first in clear else Predicate.NE, tested, tested)
        for case, target in zip(cases, others, strict=True):
            if (target in clear) != (first in clear):
                stays = builder.op(Op.XOR, stays, builder.compare(Predicate.EQ, tested, case))
    builder.emit(Instruction(Op.EXPECT, VOID, [stays]))


def _reason(module: Module, instruction: Instruction) -> str:
    """What an instruction does that lanes cannot do side by side, nor in turn."""
    if instruction.op in (Op.LOAD, Op.STORE) and instruction.flags:
        return "uses a volatile variable"
    if instruction.op is Op.FENCE:
        return "uses a memory fence"
    name = instruction.intrinsic
    if instruction.op is not Op.CALL or is_pure(instruction) or name in HINTS or name in BULK_MEMORY:
        return ""
    if not instruction.callee:
        return "calls a function through a pointer"
    if module.functions[instruction.callee].attributes.touches_only_arguments:
        return ""
    if name in (Intrinsic.STACKSAVE, Intrinsic.STACKRESTORE):
        return "has an array of variable length"
    return f"calls {demangle(instruction.callee)}"
