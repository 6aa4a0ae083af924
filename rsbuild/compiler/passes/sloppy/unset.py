"""Makes variables and lanes that were never set read as zero."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import POISON_LANE, Block, Function, Instruction, Users
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Aggregate, Constant, Int, Value, number_of, zero
from rsbuild.compiler.passes.sloppy.arrays import is_initialisation


def zero_unset_values(module: Module) -> None:
    for function in module.definitions():
        _zero_operands(module, function)
        _clear_variables(module, function)


def _zero_operands(module: Module, function: Function) -> None:
    constants = {operand for i in function.instructions() for operand in i.operands if isinstance(operand, Constant)}
    zeros: dict[Value, Value] = {old: new for old in constants if (new := _initialised(old)) is not old}
    if zeros:
        for instruction in function.instructions():
            if not instruction.op.is_debug:
                instruction.operands = [zeros.get(operand, operand) for operand in instruction.operands]
    shuffles = [shuffle for shuffle in function.find(Op.SHUFFLEVECTOR) if POISON_LANE in shuffle.indices]
    users = function.users() if shuffles else {}

    def rule(builder: Builder, shuffle: Instruction) -> Value:
        if _shows_unset_lanes(shuffle, users):
            _zero_unset_lanes(builder, shuffle)
        return builder.emit(shuffle)

    rewrite(module, function, rule, only=shuffles)


def _clear_variables(module: Module, function: Function) -> None:
    if not function.find(Op.ALLOCA):
        return
    flow, users = Flow(function), function.users()
    homes = {instruction: block for block in flow.order for instruction in block.instructions}
    due: defaultdict[Instruction, list[Instruction]] = defaultdict(list)
    for slot in (i for i in homes if i.op is Op.ALLOCA and not _is_initialised(module, i, users)):
        if uses := [user for user in users[slot] if user in homes and not user.op.is_debug]:
            due[_first_need(slot, uses, homes, flow)].append(slot)

    def rule(builder: Builder, instruction: Instruction) -> Value:
        for slot in due[instruction]:
            _clear(builder, slot)
        return builder.emit(instruction)

    rewrite(module, function, rule, only=due)


def _first_need(
    slot: Instruction, uses: Sequence[Instruction], homes: Mapping[Instruction, Block], flow: Flow
) -> Instruction:
    """The last instruction that precedes all uses and runs only once, so that paths which avoid them pay nothing."""
    block = reduce(flow.common, (homes[slot if use.op is Op.PHI else use] for use in uses))
    while block is not homes[slot] and (block in flow.loop_of or not flow.reducible):
        block = flow.parent[block]
    wanted = {use for use in uses if use.op is not Op.PHI}
    return next((instruction for instruction in block.instructions if instruction in wanted), block.terminator)


def _is_initialised(module: Module, slot: Instruction, users: Users) -> bool:
    """LLVM reads such a variable straight from its constant, provided that nothing else writes to it."""
    size = Layout(module).size(slot.element)
    copies = (user.arguments for user in users[slot] if is_initialisation(module, user))
    return any(number_of(copied) == size for _, _, copied, _ in copies)


def _clear(builder: Builder, slot: Instruction) -> None:
    """LLVM removes as much of this as the script is sure to overwrite."""
    if slot.element.kind == "target":  # an OpenCL image or event, which has no bytes that a script could see
        return
    if not slot.element.is_aggregate and not slot.operands:
        builder.store(zero(slot.element), slot, slot.align)
        return
    layout = Layout(builder.module)
    size: Value = Int(layout.index, layout.size(slot.element))
    if slot.operands:  # an array of variable length
        (count,) = slot.operands
        size = builder.op(Op.MUL, builder.resize(count, layout.index), size)
    builder.clear_bytes(slot, size)


def _initialised(value: Value) -> Value:
    if isinstance(value, Aggregate) and value.type.is_vector:
        return Aggregate(value.type, [zero(e.type) if e.is_undefined else e for e in value.elements])
    return zero(value.type) if isinstance(value, Constant) and value.is_undefined else value


def _shows_unset_lanes(shuffle: Instruction, users: Users) -> bool:
    """True for `uchar4 out; out.rgb = in.bgr;`, but not for the padding of a `float3`, which later shuffles drop."""
    count = shuffle.type.count
    for holder in reverse_postorder(shuffle, lambda value: (user for user in users[value] if user.op is Op.PHI)):
        for user in (user for user in users[holder] if user.op is not Op.PHI):
            picked = (n % count for n in user.indices if n != POISON_LANE and user.operands[n // count] is holder)
            if user.op is not Op.SHUFFLEVECTOR or any(shuffle.indices[lane] == POISON_LANE for lane in picked):
                return True
    return False


def _zero_unset_lanes(builder: Builder, shuffle: Instruction) -> None:
    """Takes them from the second operand, once that is all zeros."""
    if shuffle.right != zero(shuffle.right.type):
        shuffle.operands = [builder.emit(shuffle.copy(shuffle.operands)), zero(shuffle.type)]
        shuffle.indices = tuple(index if index == POISON_LANE else lane for lane, index in enumerate(shuffle.indices))
    first_zero = shuffle.left.type.count
    shuffle.indices = tuple(first_zero if index == POISON_LANE else index for index in shuffle.indices)
