"""Leaves to the scalar row the paths that call out of the script, so that the cells which avoid them stay fast.

    before                                  after
    if (v < 0) rsDebug("low", v);           expect(v >= 0);
    return v * 3;                           return v * 3;

`expect` fails the whole chunk if any active lane would take the path. The scalar row, which still has the call, then
replays those cells in order. That is only right if the chunk has written nothing by then, which the plan makes sure of.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY, HINTS, Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import VOID
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.naming import function_name
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.model.mangling import prototype_of


def cut_call_outs(module: Module, cell: Function) -> dict[str, list[Instruction]]:
    """Ends such paths at `unreachable`, after an `expect` that no lane takes them. Returns what they do, and where."""
    flow = Flow(cell)
    last_of_block = {block: i for block in flow.order for i in block.instructions if _reason(module, i)}
    reasons: dict[str, list[Instruction]] = {}
    for instruction in last_of_block.values():
        reasons.setdefault(_reason(module, instruction), []).append(instruction)
    if not reasons:
        return {}
    if not cut_paths(module, cell, flow, set(last_of_block)):
        reason, culprits = next(iter(reasons.items()))
        raise Obstacle(f"it {reason}", *culprits, advice=_advice(module, culprits[0]))
    return reasons


def cut_paths(module: Module, cell: Function, flow: Flow, calling: set[Block]) -> bool:
    """Cuts the paths through these blocks, unless that is all paths. Returns whether it did."""
    clear = _clear_blocks(flow, calling)
    if flow.order[0] not in clear:
        return False
    for block in flow.order:
        if block not in clear:
            block.instructions = [Instruction(Op.UNREACHABLE, VOID)]
        elif not clear.issuperset(block.successors):
            branch = block.terminator
            with inserting(module, cell, block, before=branch) as builder:
                builder.expect(_stays_clear(builder, branch, clear))
    return True


def _clear_blocks(flow: Flow, calling: set[Block]) -> set[Block]:
    """The blocks from which a cell can finish without calling out, found by walking back from its returns."""

    def ways_in(block: Block) -> list[Block]:
        return [source for source in flow.predecessors[block] if source not in calling]

    returns = (block for block in flow.order if block.terminator.op is Op.RET and block not in calling)
    return {block for last in returns for block in reverse_postorder(last, ways_in)}


def _stays_clear(builder: Builder, branch: Instruction, clear: set[Block]) -> Value:
    """Whether the branch or switch goes on to a clear block."""
    tested, *cases = branch.operands
    first, *others = branch.blocks  # where a branch goes if true, or a switch by default
    if branch.op is Op.BR:
        return tested if first in clear else builder.op(Op.XOR, tested, 1)
    # Start from the default's answer. At most one case matches, and it flips the answer if its own differs.
    stays = builder.compare(Predicate.EQ if first in clear else Predicate.NE, tested, tested)
    for case, target in zip(cases, others, strict=True):
        if (target in clear) != (first in clear):
            stays = builder.op(Op.XOR, stays, builder.compare(Predicate.EQ, tested, case))
    return stays


def _reason(module: Module, instruction: Instruction) -> str:
    """What an instruction does that lanes can do neither side by side nor in turn; nothing for most."""
    if instruction.op in (Op.LOAD, Op.STORE) and instruction.flags:  # volatile or atomic
        return "uses a volatile variable"
    if instruction.op is Op.FENCE:
        return "uses a memory fence"
    intrinsic = instruction.intrinsic
    if instruction.op is not Op.CALL or is_pure(instruction) or intrinsic in HINTS or intrinsic in BULK_MEMORY:
        return ""
    if not instruction.callee:
        return "calls a function through a pointer"
    if module.functions[instruction.callee].attributes.touches_only_arguments:
        return ""  # such as libm's, which each lane calls for itself
    if intrinsic in (Intrinsic.STACKSAVE, Intrinsic.STACKRESTORE):
        return "has an array of variable length"
    if _counts_references(instruction):
        return "copies a handle, in a kernel that also stores or creates one"
    return f"calls {function_name(instruction.callee)}"


def _counts_references(call: Instruction) -> bool:
    """The front end adds these calls wherever a handle is assigned or goes out of scope."""
    prototype = prototype_of(call.callee)
    return prototype is not None and prototype.name in ("rsSetObject", "rsClearObject")


def _advice(module: Module, instruction: Instruction) -> str:
    if instruction.op is not Op.CALL:
        return "read the variable outside the kernel, or use an atomic function"
    if not instruction.callee:
        return "call the function by its name"
    if instruction.intrinsic:
        return "give the array a fixed size, or declare it outside the loop"
    if _counts_references(instruction):
        return "set global handles and create objects before the launch"
    if module.functions[instruction.callee].is_defined:
        return "the function is recursive or very long, so turn its recursion into a loop, or shorten it"
    return "move the call out of the kernel, or put it under a condition"
