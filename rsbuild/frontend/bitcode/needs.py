"""Finds the variables that a function is sure to use, so that leaving one unset is an error and not a crash."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.values import Constant, Expression, Symbol, Value
from rsbuild.frontend.bitcode.allocations import assigned_variables
from rsbuild.frontend.bitcode.flows import split_result
from rsbuild.frontend.bitcode.metadata import definition
from rsbuild.model.mangling import prototype_of
from rsbuild.model.script import Need, ScriptInfo

_ACCESSORS = ("rsGetElementAt", "rsSetElementAt", "rsAllocationGetDim", "rsAllocationV")  # how their names begin
_TRANSPARENT = (Op.GETELEMENTPTR, Op.BITCAST, Op.INTTOPTR, Op.PTRTOINT, Op.INSERTVALUE)


def find_needs(module: Module, info: ScriptInfo) -> tuple[Need, ...]:
    """The allocations and bound pointers that every path through an export uses, and that only a caller can set."""
    watched = {v.name for v in info.variables if v.type.scalar in ("rs_allocation", "pointer") and not v.type.count}
    if watched:
        watched -= _settable_by_the_script(module)
    exports = [kernel.name for kernel in info.kernels if kernel.expanded]
    exports += [f.symbol for f in info.invokables] + [reduction.accumulator for reduction in info.reductions]
    certain = cache(lambda name: _certain_uses(definition(module, name)))
    needs = []
    for export in dict.fromkeys(exports) if watched else ():
        needed: set[str] = set()
        waiting, seen = [export], {export}
        while waiting:
            variables, callees = certain(waiting.pop())
            needed |= variables
            waiting += callees - seen
            seen |= callees
        needs += [Need(export, variable) for variable in sorted(needed & watched)]
    return tuple(needs)


def _settable_by_the_script(module: Module) -> set[str]:
    """Those that it assigns, and those whose address it keeps or hands to a function of its own."""
    instructions = [i for function in module.definitions() for i in function.instructions()]
    given = [i.stored_value for i in instructions if i.op is Op.STORE]
    given += [argument for i in instructions if definition(module, i.callee) for argument in i.arguments]
    addresses = (place for value in given if value.type.is_pointer for place in origins(value))
    return assigned_variables(instructions) | {place.name for place in addresses if isinstance(place, Symbol)}


def _certain_uses(function: Function | None) -> tuple[set[str], set[str]]:
    """The variables that every call of a function uses, and the functions that it calls."""
    if not function:
        return set(), set()
    copies = _copies(function)
    certain = [instruction for block in _unavoidable_blocks(function) for instruction in block.instructions]
    return {name for i in certain for name in _used(i, copies)}, {i.callee for i in certain if i.callee}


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


def _unavoidable_blocks(function: Function) -> Iterator[Block]:
    """Those on any one path to a return that no detour from an earlier one gets around."""
    path = _path_to_a_return(function)
    positions, seen, furthest = {block: n for n, block in enumerate(path)}, set(path), 0
    for position, block in enumerate(path):
        if furthest <= position:
            yield block
        waiting = [block]
        while waiting:
            if (reached := waiting.pop()).terminator.op is Op.RET:
                return
            furthest = max([furthest, *(positions.get(successor, 0) for successor in reached.successors)])
            waiting += set(reached.successors) - seen
            seen.update(reached.successors)


def _path_to_a_return(function: Function) -> list[Block]:
    path, seen = [function.blocks[0]], {function.blocks[0]}
    while path and path[-1].terminator.op is not Op.RET:
        if step := next((successor for successor in path[-1].successors if successor not in seen), None):
            path.append(step)
            seen.add(step)
        else:
            path.pop()
    return path
