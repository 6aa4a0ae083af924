"""Turns printf's arguments, which may be vectors, into an array of words that the runtime can walk safely.

Each argument is a header, `lanes << 8 | kind`, and then one 64-bit word for each lane. A zero ends the array.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import DOUBLE, I32, I64, PTR
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.workgroup.item import Item
from rsbuild.errors import InputError
from rsbuild.model.abi import PRINT_FUNCTION

_KINDS = {"int": "d", "float": "f", "pointer": "p"}


def pack_printf_arguments(item: Item) -> None:
    def replacement(builder: Builder, call: Instruction) -> Value | None:
        if call.callee != "printf" or call.type is not I32 or not call.arguments or call.arguments[0].type is not PTR:
            return None
        format, *arguments = call.arguments
        words = [word for argument in arguments for word in _words(builder, argument)] + [Int(I64, 0)]
        array = item.preamble.local(types.array(I64, len(words)), 8)
        for position, word in enumerate(words):
            builder.store(word, builder.offset(array, 8 * position), 8)
        return builder.call(item.module.declare(PRINT_FUNCTION, I32, [PTR, PTR]), [format, array])

    item.replace_calls(replacement)


def _words(builder: Builder, argument: Value) -> list[Value]:
    type = argument.type
    if type.scalar.kind not in _KINDS:
        raise InputError(f"printf is given a value of type {type}", "print its members one by one")
    if type.is_int:
        wide = builder.resize(argument, I64, signed=True)
    elif type.is_float:
        wide = builder.cast(Op.FPEXT, argument, type.with_scalar(DOUBLE))
    else:
        wide = builder.cast(Op.PTRTOINT, argument, type.with_scalar(I64))
    lanes = [builder.extract(wide, lane) for lane in range(type.count)] if type.is_vector else [wide]
    return [Int(I64, type.lanes << 8 | ord(_KINDS[type.scalar.kind])), *lanes]
