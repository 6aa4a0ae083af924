"""Recognises a global id that a kernel works out for itself, as those that come from CUDA do.

    get_group_id(0) * get_local_size(0) + get_local_id(0)    ->    get_global_id(0) - get_global_offset(0)

The two are equal by definition, and below 2**31, so it does not matter in which type of 32 bits or more the sum is
made. A kernel that then asks nothing more about its group can have its groups merged, however narrow they are.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Value, i32
from rsbuild.compiler.workgroup.item import Item
from rsbuild.model.mangling import prototype_of

_GLOBAL_ID, _GLOBAL_OFFSET = "_Z13get_global_idj", "_Z17get_global_offsetj"


def recognise_global_ids(item: Item) -> None:
    module, function, axis = item.module, item.function, item.axes[0]

    def asks(value: Value, query: str) -> bool:
        call = _uncast(value)
        if not isinstance(call, Instruction) or call.op is not Op.CALL or [*call.arguments] != [i32(axis)]:
            return False
        prototype = prototype_of(call.callee)
        return prototype is not None and prototype.name == query

    def is_group_start(value: Value) -> bool:
        factors = _both_ways(_uncast(value), Op.MUL)
        return any(asks(group, "get_group_id") and asks(size, "get_local_size") for group, size in factors)

    def is_global_id(value: Value) -> bool:
        return any(is_group_start(start) and asks(own, "get_local_id") for start, own in _both_ways(value, Op.ADD))

    def rule(builder: Builder, old: Instruction) -> Value:
        if not is_global_id(old):
            return builder.emit(old)
        queries = (module.declare(name, item.layout.index, [I32]) for name in (_GLOBAL_ID, _GLOBAL_OFFSET))
        whole, offset = (builder.call(query, [i32(axis)]) for query in queries)
        return builder.resize(builder.op(Op.SUB, whole, offset, "nuw", "nsw"), old.type)

    if any(map(is_global_id, function.instructions())):
        rewrite(module, function, rule)
        remove_unused(function)
        users = function.users()
        function.remove(lambda i: not users[i] and (asks(i, "get_group_id") or asks(i, "get_local_id")))


def _uncast(value: Value) -> Value:
    while isinstance(value, Instruction) and value.op in (Op.TRUNC, Op.ZEXT, Op.SEXT) and value.type.bits >= I32.bits:
        value = value.source
    return value


def _both_ways(value: Value, op: Op) -> list[tuple[Value, Value]]:
    """The operands of such an instruction, in each order."""
    if not isinstance(value, Instruction) or value.op is not op:
        return []
    return [(value.left, value.right), (value.right, value.left)]
