"""The one place that knows how calls are lowered. Front ends have already done so, for ARM or for SPIR."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from rsbuild.compiler.builtins.expr import INTEGERS, SIGNED, Body, Expr
from rsbuild.compiler.builtins.memory import Address, ir_type, padded, runtime_object
from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32, PTR, VOID, Type
from rsbuild.compiler.ir.values import Argument, Value, undef, zero
from rsbuild.errors import InputError
from rsbuild.model.abi.numbers import OBJECT_TYPES
from rsbuild.model.abi.objects import handle_size
from rsbuild.model.mangling import MangledType, Prototype, demangle, prototype_of
from rsbuild.model.target import Target

Item: TypeAlias = "Expr | Address"  # a handle is the address of its object

_SMALL_HANDLE = types.array(I32, 1)  # 32-bit code passes it by value
_LARGE_HANDLE = types.array(PTR, handle_size(64) // 8)  # 64-bit code passes the address of a copy


def _mismatch(function: Function) -> InputError:
    return InputError(
        f"the script declares {demangle(function.name)} with types that do not fit its name",
        "take the declaration from the RenderScript headers, and compile the script again",
    )


def _result_slot(function: Function) -> Argument | None:
    first = function.arguments[:1]
    return first[0] if first and "sret" in first[0].attributes else None


def _parameters(function: Function, prototype: Prototype) -> list[tuple[Argument, MangledType]]:
    arguments = function.arguments[1:] if _result_slot(function) else function.arguments
    if len(arguments) != len(prototype.parameters) or function.variadic:
        raise _mismatch(function)
    return list(zip(arguments, prototype.parameters, strict=True))


def _bits(type: Type) -> int:
    return type.lanes * type.scalar.bits


# Inside a builtin


def receive(body: Body, prototype: Prototype) -> list[Item]:
    """The arguments of the function being written, as its source declared them."""
    return [_decode(body, argument, type) for argument, type in _parameters(body.builder.function, prototype)]


def _decode(body: Body, value: Value, type: MangledType) -> Item:
    builder = body.builder
    if type.name in OBJECT_TYPES:
        return _object_of(body, value)
    if bool(type.pointee) != value.type.is_pointer and type.lanes == 1:
        raise _mismatch(builder.function)
    if type.pointee:
        return Address(body, value, type.pointee)
    if value.type.is_pointer:
        return Address(body, value, type).load()
    if value.type is not ir_type(type):
        whole = ir_type(padded(type))
        if type.lanes == 1 or _bits(whole) != _bits(value.type):
            raise _mismatch(builder.function)
        value = builder.shuffle(builder.cast(Op.BITCAST, value, whole), range(type.lanes))
    return Expr(body, value, type.name in SIGNED)


def _object_of(body: Body, handle: Value) -> Address:
    builder = body.builder
    if handle.type in (_SMALL_HANDLE, I32):
        number = handle if handle.type is I32 else builder.field(handle, 0)
        return runtime_object(body, builder.cast(Op.INTTOPTR, number, PTR))
    if handle.type is not PTR:
        raise _mismatch(builder.function)
    return held_object(Address(body, handle))


def deliver(body: Body, result: Item | None) -> None:
    """Returns from the function being written, in the way that its callers expect."""
    builder = body.builder
    function = builder.function
    value = result.value if result is not None else None
    if value and (slot := _result_slot(function)):
        if isinstance(result, Address):
            _store_handle(body, value, slot)
        else:
            builder.store(value, slot, value.type.scalar.bits // 8)
        value = None
    elif isinstance(result, Address) and function.result is _SMALL_HANDLE:
        value = _handle_of(body, result.value)
    elif isinstance(result, Address) and function.result is I32:  # as stock clang returns a handle
        value = builder.cast(Op.PTRTOINT, result.value, I32)
    if function.result is not (value.type if value else VOID):
        raise _mismatch(function)
    builder.ret(value)


def _store_handle(body: Body, object: Value, slot: Value) -> None:
    body.builder.store(zero(_LARGE_HANDLE), slot)
    body.builder.store(object, slot)


def _handle_of(body: Body, object: Value) -> Value:
    builder = body.builder
    if body.target.bits == 32:
        return builder.with_field(undef(_SMALL_HANDLE), builder.cast(Op.PTRTOINT, object, I32), 0)
    _store_handle(body, object, slot := builder.local(_LARGE_HANDLE))
    return slot


# Calls to the runtime


def _encode(body: Body, symbol: str, arguments: Sequence[Item]) -> list[Value]:
    prototype = prototype_of(symbol)
    assert prototype
    pairs = zip(arguments, prototype.parameters, strict=True)
    return [_handle_of(body, item.value) if type.name in OBJECT_TYPES else item.value for item, type in pairs]


def call_runtime(symbol: str, *arguments: Item, result: Type = VOID) -> Value:
    """Calls libRSSupport as a script would."""
    body = arguments[0].body
    values = _encode(body, symbol, arguments)
    return body.builder.call(body.builder.module.declare(symbol, result, [v.type for v in values]), values)


def call_for_handle(symbol: str, *arguments: Item) -> Address:
    """Calls a function of libRSSupport that returns a handle."""
    body = arguments[0].body
    if body.target.bits == 32:
        return _object_of(body, call_runtime(symbol, *arguments, result=_SMALL_HANDLE))
    values = [body.builder.local(_LARGE_HANDLE), *_encode(body, symbol, arguments)]
    function = body.builder.module.declare(symbol, VOID, [value.type for value in values])
    if not _result_slot(function):
        function.arguments[0].attributes = Attributes(f"sret({_LARGE_HANDLE})")
    body.builder.call(function, values)
    return _object_of(body, values[0])


def empty_handle(body: Body) -> Address:
    """A handle variable that holds no object."""
    slot = body.builder.local(_LARGE_HANDLE)
    body.builder.store(zero(_LARGE_HANDLE), slot)
    return Address(body, slot)


def held_object(variable: Address) -> Address:
    return runtime_object(variable.body, variable.body.builder.load(PTR, variable.value))


def native_passing(function: Function, target: Target) -> dict[int, Attributes]:
    """The attributes that the runtime's own ABI needs and ARM's lowering left out, by argument position."""
    prototype = prototype_of(function.name)
    assert prototype
    needed = {}
    for argument, type in _parameters(function, prototype):
        position = function.arguments.index(argument)
        if type.name in OBJECT_TYPES and target.handles_on_stack:
            if argument.type is not PTR:
                raise _mismatch(function)
            needed[position] = Attributes(f"byval({_LARGE_HANDLE})", "align 8")
        elif type.name in (*INTEGERS, "bool") and argument.type.kind == "int" and argument.type.bits < 32:
            needed[position] = Attributes("signext" if type.name in SIGNED else "zeroext")
    return needed
