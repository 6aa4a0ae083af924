"""Leaves to the scalar loop the paths that call out of the script, so that the cells which avoid them stay fast."""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import intrinsic_of, is_pure
from rsbuild.compiler.ir.types import VOID
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.model.mangling import demangle

HINTS = ("lifetime.start", "lifetime.end", "assume")


def cut_call_outs(module: Module, cell: Function) -> list[str]:
    """Ends such paths at `unreachable`, after an `expect` that no lane takes them. Returns what they do."""
    flow = Flow(cell)
    reasons = {b: reason for b in flow.order for i in b.instructions if (reason := _reason(module, i))}
    if not reasons:
        return []

    def ways_in(block: Block | None) -> list[Block]:
        sources = flow.predecessors[block] if block else [b for b in flow.order if b.terminator.op == "ret"]
        return [source for source in sources if source not in reasons]

    end: Block | None = None
    clear = set(reverse_postorder(end, ways_in))  # from these, a cell can finish without calling out
    if flow.order[0] not in clear:
        raise Obstacle(f"it {next(iter(reasons.values()))}")
    for block in flow.order:
        if block not in clear:
            block.instructions = [Instruction("unreachable", VOID)]
        elif not clear.issuperset(block.successors):
            terminator = block.instructions.pop()
            _expect(Builder(module, cell, block), terminator, clear)
            block.instructions.append(terminator)
    return list(dict.fromkeys(reasons.values()))


def _expect(builder: Builder, terminator: Instruction, clear: set[Block | None]) -> None:
    tested, *cases = terminator.operands
    first, *others = terminator.blocks
    if terminator.op == "br":
        stays = tested if first in clear else builder.op("xor", tested, 1)
    else:
        stays = builder.compare("eq" if first in clear else "ne", tested, tested)
        for case, target in zip(cases, others, strict=True):
            if (target in clear) != (first in clear):
                stays = builder.op("xor", stays, builder.compare("eq", tested, case))
    builder.emit(Instruction("expect", VOID, [stays]))


def _reason(module: Module, instruction: Instruction) -> str:
    """What an instruction does that lanes cannot do side by side, nor in turn."""
    if instruction.op in ("load", "store") and instruction.flags:
        return "uses a volatile variable"
    if instruction.op == "fence":
        return "uses a memory fence"
    name = intrinsic_of(instruction)
    if instruction.op != "call" or is_pure(instruction) or name in HINTS or name.startswith("mem"):
        return ""
    if not instruction.callee:
        return "calls a function through a pointer"
    effects = next((word for word in module.functions[instruction.callee].attributes if word.startswith("memory(")), "")
    if effects == "memory(none)" or (effects.startswith("memory(argmem") and "," not in effects):
        return ""
    return "has an array of variable length" if name.startswith("stack") else f"calls {demangle(instruction.callee)}"
