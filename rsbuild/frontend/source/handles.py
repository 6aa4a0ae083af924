"""Finds the handles inside a value, and emits the runtime's calls that count the references to their objects."""

from __future__ import annotations

from collections.abc import Callable

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, I32, PTR, VOID, Type
from rsbuild.compiler.ir.values import Argument, Value, i32
from rsbuild.model.abi.numbers import OBJECT_TYPES
from rsbuild.model.abi.objects import handle_size

DESTRUCTOR = ".rs.dtor"
# The runtime counts every kind of object alike, so the overloads for an allocation serve them all.
_SET, _CLEAR = "_Z11rsSetObjectP13rs_allocationS_", "_Z13rsClearObjectP13rs_allocation"
_HANDLE_TYPES = frozenset(f"%struct.{name}" for name in OBJECT_TYPES)
_Action = Callable[[Builder, Value], None]


class Handles:
    def __init__(self, module: Module) -> None:
        self._module, self.layout = module, Layout(module)
        self.size = handle_size(self.layout.index.bits)

    def are_in(self, type: Type) -> bool:
        return type.text in _HANDLE_TYPES or (
            type.is_aggregate and any(map(self.are_in, self.layout.body(type).members))
        )

    def for_each(self, builder: Builder, address: Value, type: Type, action: _Action) -> None:
        """Emits an action for the address of each handle in a value. An array takes a loop, and so new blocks."""
        if type.text in _HANDLE_TYPES:
            action(builder, address)
        elif type.kind == "array" and self.are_in(type):
            with builder.loop(i32(0), type.count) as index:
                element = builder.offset(address, builder.op(Op.MUL, index, self.layout.size(type.element)))
                self.for_each(builder, element, type.element, action)
        elif self.are_in(type):
            for member, offset in zip(self.layout.body(type).members, self.layout.offsets(type), strict=True):
                if self.are_in(member):
                    self.for_each(builder, builder.offset(address, offset), member, action)

    def assign(self, builder: Builder, destination: Value, source: Value) -> None:
        """Takes a reference to the source's object, and gives up the one that the destination had."""
        word = self.layout.pointer_size
        handle = builder.load(types.array(I32, 1), source, word) if self.size == word else source
        builder.call(self._module.declare(_SET, VOID, [PTR, handle.type]), [destination, handle])

    def clear(self, builder: Builder, address: Value) -> None:
        """Gives up a reference, and leaves a null handle."""
        builder.call(self._module.declare(_CLEAR, VOID, [PTR]), [address])

    def retain(self, builder: Builder, address: Value) -> None:
        """Takes a reference for a handle that was only copied."""
        self.assign(builder, self.temporary(builder), address)

    def copy(self, builder: Builder, destination: Value, source: Value) -> None:
        """Copies a handle without counting. The two places may be the same."""
        word = self.layout.pointer_size
        for offset in range(0, self.size, word):
            builder.store(
                builder.load(PTR, builder.offset(source, offset), word), builder.offset(destination, offset), word
            )

    def retain_all(self, builder: Builder, address: Value, type: Type | None) -> None:
        """With no type, the value is one handle."""
        self._on_all(builder, address, type, self.retain)

    def clear_all(self, builder: Builder, address: Value, type: Type) -> None:
        self._on_all(builder, address, type, self.clear)

    def _on_all(self, builder: Builder, address: Value, type: Type | None, action: _Action) -> None:
        """A struct gets a function of its own, so that its loops do not split the caller's block."""
        if type is None or type.text in _HANDLE_TYPES:
            action(builder, address)
            return
        name = f"{action.__name__}.{type.text.removeprefix('%')}"
        if name not in self._module.functions:
            function = self._module.add(Function(name, VOID, [Argument(PTR, "value")], "internal"))
            inner = Builder(self._module, function)
            self.for_each(inner, function.arguments[0], type, action)
            inner.ret()
        builder.call(self._module.functions[name], [address])

    def temporary(self, builder: Builder) -> Value:
        """A null handle on the stack."""
        address = builder.local(types.array(I8, self.size), self.layout.pointer_size)
        builder.clear_bytes(address, self.size)
        return address


def add_destructor(module: Module) -> None:
    """Gives up what the script's variables still hold when it is destroyed, whether or not they are exported."""
    handles = Handles(module)
    holders = [v for v in module.globals.values() if v.initializer and not v.constant and handles.are_in(v.type)]
    if holders:
        function = module.add(Function(DESTRUCTOR, VOID, []))
        function.attributes = Attributes("nounwind")
        builder = Builder(module, function)
        for variable in holders:
            handles.for_each(builder, variable.symbol, variable.type, handles.clear)
        builder.ret()
