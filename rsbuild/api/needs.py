"""Finds the variables that a function is sure to use, so that leaving one unset is an error and not a crash."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache

from rsbuild.api.errors import UnsetError
from rsbuild.bindings.c.tables import kind_of
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local
from rsbuild.compiler.ir.values import Constant, Expression, Symbol, Value
from rsbuild.frontend.bitcode.allocations import ScriptCode, assigned_variables
from rsbuild.frontend.bitcode.flows import split_result
from rsbuild.model.abi.numbers import Kind
from rsbuild.model.mangling import prototype_of

_ACCESSORS = ("rsGetElementAt", "rsSetElementAt", "rsAllocationGetDim", "rsAllocationV")  # how their names begin
_TRANSPARENT = (Op.GETELEMENTPTR, Op.BITCAST, Op.INTTOPTR, Op.PTRTOINT, Op.INSERTVALUE)


class Needs:
    """Emulation turns any crash into an exception, so only `native` scripts are watched."""

    def __init__(self, code: ScriptCode, *, native: bool) -> None:
        kinds = (Kind.ALLOCATION, Kind.POINTER)
        variables = code.info.variables if native else ()
        self._watched = {v.name for v in variables if kind_of(v.type) in kinds and not v.type.count}
        self._unset = set(self._watched)
        self._needed = cache(lambda function: needed_variables(code.module, function))

    def note(self, variable: str, value: object) -> None:
        if variable in self._watched:
            (self._unset.add if value is None else self._unset.discard)(variable)

    def check(self, function: str) -> None:
        if self._unset and (missing := sorted(self._unset & self._needed(function))):
            raise UnsetError(f"{function} uses {', '.join(missing)}, which nothing has set", "give it an array first")


def needed_variables(module: Module, name: str) -> set[str]:
    """The allocations and bound pointers that every path through a function uses, and that only a caller can set."""
    needed: set[str] = set()
    waiting, seen = [name], {name}
    while waiting:
        if not (function := module.functions.get(waiting.pop())) or not function.is_defined:
            continue
        copies = _copies(function)
        for block in function.blocks:
            used = {variable for instruction in block.instructions for variable in _used(instruction, copies)}
            callees = {instruction.callee for instruction in block.instructions} - seen - {""}
            if (used - needed or callees) and _is_unavoidable(function, block):
                needed |= used
                seen |= callees
                waiting += callees
    return needed - assigned_variables(i for function in module.definitions() for i in function.instructions())


def _used(instruction: Instruction, copies: Mapping[Value, set[Value]]) -> Iterator[str]:
    """A 64-bit handle is passed as the address of a copy, and a 32-bit one by value."""
    builtin = prototype_of(instruction.callee)
    name = builtin.name if builtin else ""
    if name.startswith(_ACCESSORS):
        _, (allocation, *_) = split_result(instruction)
        source, seen = _place_of(allocation), set()
        while source not in seen and len(copies.get(source, ())) == 1:
            seen.add(source)
            (source,) = copies[source]
    elif instruction.op in (Op.LOAD, Op.STORE) or name.startswith("rsAtomic"):
        address = instruction.address if instruction.op.is_access else instruction.arguments[0]
        source = _loaded_from(_base(address)) or instruction
    else:
        return
    if isinstance(source, Symbol):
        yield source.name


def _copies(function: Function) -> Mapping[Value, set[Value]]:
    """For each local, all the places from which something is copied into it."""
    copies: dict[Value, set[Value]] = {}
    for instruction in function.instructions():
        builtin, (result, arguments) = prototype_of(instruction.callee), split_result(instruction)
        source: Value
        if instruction.op is Op.STORE:
            destination, source = instruction.address, instruction.stored_value
        elif instruction.intrinsic is Intrinsic.MEMCPY or (builtin and builtin.name == "rsSetObject"):
            destination, source = arguments[:2]
        elif result:
            destination, source = result, instruction
        else:
            continue
        is_empty = isinstance(source, Constant) and not isinstance(source, Symbol | Expression)
        if is_local(_base(destination)) and not is_empty:
            copies.setdefault(_base(destination), set()).add(_place_of(source))
    return copies


def _place_of(value: Value) -> Value:
    """The variable that a value is the address or the content of."""
    return _loaded_from(_base(value)) or _base(value)


def _base(value: Value) -> Value:
    """What a value is, but for casts, offsets and wrapping."""
    while isinstance(value, Instruction | Expression) and value.op in _TRANSPARENT:
        value = value.inserted if isinstance(value, Instruction) and value.op is Op.INSERTVALUE else value.source
    return value


def _loaded_from(value: Value) -> Value | None:
    return _base(value.address) if isinstance(value, Instruction) and value.op is Op.LOAD else None


def _is_unavoidable(function: Function, block: Block) -> bool:
    waiting, seen = [function.blocks[0]], {block}
    while waiting:
        if (reached := waiting.pop()) not in seen:
            if reached.terminator.op is Op.RET:
                return False
            seen.add(reached)
            waiting += reached.successors
    return True
