"""Takes builtins from the SDK's libclcore.bc instead, for those who need its exact results."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from rsbuild.compiler.builtins.provide import make_inline
from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.types import I32, I64, Type
from rsbuild.compiler.ir.values import Aggregate, Argument, Constant, Expression, Int, Symbol
from rsbuild.errors import InputError
from rsbuild.model.target import Target
from rsbuild.toolchain import llvm

_PREFIX = "core."  # keeps the library's helpers apart from the script's own names
_ALLOCATION = types.named("%struct.Allocation")
_STATE = (0, 1, 1)  # the subscripts that lead from a pointer to an Allocation to its `mHal.state`
_PROCESSORS = {"arm": ("arm", "thumb"), "aarch64": ("aarch64",), "x86": ("x86", "i686")}  # by intrinsic, of triples
_ADVICE = "point runtime= at the SDK's renderscript/lib folder"


def link_core_library(module: Module, path: Path, target: Target) -> list[Function]:
    """Copies in and returns each function that the module declares and the library defines, with all that it needs."""
    try:
        library = _read(path.read_bytes())
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot read this library: {str(error).strip()}", _ADVICE, path) from None
    if (bits := Layout(library).pointer_size * 8) != target.bits:
        message = f"target {target.name} needs a {target.bits}-bit library, but this file is {bits}-bit"
        raise InputError(message, _ADVICE, path)
    own = set(module.definitions())
    _Copier(library, module, target, path).copy_needed()
    return [function for function in module.definitions() if function not in own]


@lru_cache(maxsize=4)
def _read(bitcode: bytes) -> Module:
    with llvm.Unit(bitcode) as unit:
        return parse(unit.text())


class _Copier:
    def __init__(self, library: Module, module: Module, target: Target, path: Path) -> None:
        self._library, self._module, self._target, self._path = library, module, target, path
        wanted = (library.functions.get(name) for name, f in module.functions.items() if not f.is_defined)
        self._pending = [function for function in wanted if function and function.is_defined and not function.linkage]
        self._names = {function.name: function.name for function in self._pending}
        # The library is compiled for ARM. Where the runtime's compiler aligns i64 to 4, an Allocation is tighter.
        self._tight = _ALLOCATION in library.structs and self._state_offset() != target.allocation_state_offset

    def _state_offset(self) -> int:
        return Layout(self._library).displacement(_ALLOCATION, [Int(I32, index) for index in _STATE])[0]

    def copy_needed(self) -> None:
        while self._pending:
            original = self._pending.pop()
            function = self._module.add(original.clone(self._names[original.name]))
            make_inline(function)
            self._adopt_signature(function)
            for instruction in function.instructions():
                instruction.type, instruction.element = self._type(instruction.type), self._type(instruction.element)
                instruction.operands = [
                    self._constant(x) if isinstance(x, Constant) else x for x in instruction.operands
                ]
                instruction.argument_attributes = {
                    n: self._attributes(old) for n, old in instruction.argument_attributes.items()
                }
                instruction.metadata = {}

    def _adopt_signature(self, function: Function) -> None:
        function.result = self._type(function.result)
        for argument in function.arguments:
            argument.type, argument.attributes = self._type(argument.type), self._attributes(argument.attributes)

    def _type(self, type: Type) -> Type:
        """The same layout without the library's struct names."""
        body = self._library.structs.get(type, type)
        if body.kind == "array":
            return types.array(self._type(body.element), body.count)
        if body.kind != "struct":
            return body
        members = (types.array(I32, 2) if self._tight and m is I64 else self._type(m) for m in body.members)
        return types.struct(members, body.packed)

    def _attributes(self, attributes: Attributes) -> Attributes:
        """Spells out the struct in attributes such as `sret(%struct.rs_element)`."""
        return attributes.with_types(self._type)

    def _constant(self, value: Constant) -> Constant:
        type = self._type(value.type)
        if isinstance(value, Symbol):
            return Symbol(self._name(value.name), type)
        if isinstance(value, Aggregate):
            return Aggregate(type, [self._constant(element) for element in value.elements])
        if isinstance(value, Expression):
            operands = [self._constant(operand) for operand in value.operands]
            return Expression(value.op, type, operands, value.element and self._type(value.element))
        return value if type is value.type else Constant(type, value.ref)

    def _name(self, name: str) -> str:
        """What the module calls a symbol of the library, which is brought along."""
        if name in self._names:
            return self._names[name]
        function = self._library.functions.get(name)
        if function and not function.is_defined:
            self._import(function)
            return name
        renamed = self._names[name] = _PREFIX + name
        if function:
            self._pending.append(function)
        else:
            variable = self._library.globals[name]
            value = variable.initializer and self._constant(variable.initializer)
            type, linkage = self._type(variable.type), "internal" if value else variable.linkage
            copy = replace(variable, name=renamed, type=type, initializer=value, linkage=linkage, trailers=[])
            self._module.globals[renamed] = copy
        return renamed

    def _import(self, function: Function) -> None:
        family = function.name.split(".")[1] if is_reserved(function.name) else ""
        if family in _PROCESSORS and not self._target.triple.startswith(_PROCESSORS[family]):
            message = f"this library is for {family} processors, which target {self._target.name} is not"
            raise InputError(message, _ADVICE, self._path)
        if function.name not in self._module.functions:
            arguments = [Argument(a.type, attributes=a.attributes) for a in function.arguments]
            self._adopt_signature(self._module.add(Function(function.name, function.result, arguments)))
