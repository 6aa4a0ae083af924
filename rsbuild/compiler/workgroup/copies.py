"""Defines the asynchronous copies: the group's first work-item makes them, and waiting for one is a barrier."""

from __future__ import annotations

from rsbuild.compiler.builtins.memory import size_of
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32, VOID
from rsbuild.compiler.ir.values import FALSE, Int, Value, i32
from rsbuild.model.mangling import MangledType, prototype_of

_ARITIES = {"async_work_group_copy": 4, "async_work_group_strided_copy": 5}


def define_group_copies(module: Module) -> None:
    for function in [f for f in module.functions.values() if not f.is_defined]:
        prototype = prototype_of(function.name)
        if prototype and _ARITIES.get(prototype.name) == len(function.arguments) and prototype.parameters[0].pointee:
            _define(module, function, prototype.parameters[0].pointee)


def _define(module: Module, function: Function, element: MangledType) -> None:
    builder, index, size = Builder(module, function), Layout(module).index, size_of(element)
    destination, source, count, *strides, event = function.arguments
    local_id = module.declare("_Z12get_local_idj", index, [I32])
    x, y, z = (builder.call(local_id, [i32(axis)]) for axis in range(3))

    def address(start: Value, position: Value, is_global: bool) -> Value:
        position = builder.op(Op.MUL, position, strides[0]) if strides and is_global else position
        return builder.offset(start, builder.op(Op.MUL, position, size))

    def copy(position: Value, length: Value) -> None:
        to = address(destination, position, "local" not in element.qualifiers)
        operands = [to, address(source, position, "local" in element.qualifiers), length]
        builder.intrinsic("memcpy", VOID, [*operands, FALSE], [operand.type for operand in operands])

    with builder.when(builder.compare(Predicate.EQ, builder.op(Op.OR, builder.op(Op.OR, x, y), z), 0)):
        if strides:
            with builder.loop(Int(index, 0), count) as position:
                copy(position, Int(index, size))
        else:
            copy(Int(index, 0), builder.op(Op.MUL, count, size))
    builder.ret(event)
