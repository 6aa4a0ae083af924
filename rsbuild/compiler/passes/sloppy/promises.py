"""Removes what the front end promised on the script's behalf: that nothing overflows, strays or loops for ever."""

from __future__ import annotations

from collections.abc import Iterable

from rsbuild.compiler.ir.attributes import read_attribute
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import HINTS, Intrinsic, is_reserved
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import FALSE

# Flags of instructions, and attributes of functions, parameters and results.
_PROMISES = frozenset({
    "nsw", "nuw", "nusw", "exact", "disjoint", "nneg", "samesign", "inbounds",
    "noundef", "nonnull", "range", "dereferenceable", "dereferenceable_or_null", "initializes",
    "mustprogress", "willreturn",
})  # fmt: skip
_METADATA = ("!range", "!noundef", "!nonnull", "!dereferenceable", "!dereferenceable_or_null", "!align")
_LOOP_ENDS = '!{!"llvm.loop.mustprogress"}'
# With a true second argument, these promise that the first is not INT_MIN, or not zero.
_PROMISING_INTRINSICS = (Intrinsic.ABS, Intrinsic.CTLZ, Intrinsic.CTTZ)


def drop_promises(module: Module, functions: Iterable[Function]) -> None:
    for ref, text in module.metadata.items():
        if text == _LOOP_ENDS:
            module.metadata[ref] = '!{!"rsbuild.loop.may_not_end"}'
    for function in functions:
        if not is_reserved(function.name):
            _drop_from_function(function)


def _drop_from_function(function: Function) -> None:
    function.qualifiers = _plain(function.qualifiers)
    if function.is_defined:  # a builtin does return
        function.attributes = function.attributes.without(*_PROMISES)
    for argument in function.arguments:
        argument.attributes = argument.attributes.without(*_PROMISES)
    # The start of a lifetime would also make a variable unset again.
    function.remove({call for call in function.find(Op.CALL) if call.intrinsic in HINTS}.__contains__)
    for instruction in function.instructions():
        _drop_from(instruction)


def _plain(words: Iterable[str]) -> list[str]:
    return [word for word in words if read_attribute(word).name not in _PROMISES]


def _drop_from(instruction: Instruction) -> None:
    if instruction.flags:
        instruction.flags = tuple(_plain(instruction.flags))
    if instruction.metadata:
        instruction.metadata = {key: node for key, node in instruction.metadata.items() if key not in _METADATA}
    if attributes := instruction.argument_attributes:
        instruction.argument_attributes = {n: old.without(*_PROMISES) for n, old in attributes.items()}
    if instruction.intrinsic in _PROMISING_INTRINSICS:
        instruction.right = FALSE
