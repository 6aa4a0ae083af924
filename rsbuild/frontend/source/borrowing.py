"""Finds the functions that only borrow handles, and so need not count references at all.

    static float at(rs_allocation a, int x) { return rsGetElementAt_float(a, x); }        borrows
    void keep(rs_allocation a) { kept = a; }                                              must count

An object dies only when a reference to it is given up. So if neither a function nor anything that it calls creates an
object, or changes a handle outside its own frame, then every object that it can reach outlives the call. Its copies of
handles can be plain copies. This is what keeps kernels free of counting.
"""

from __future__ import annotations

from collections import defaultdict

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.mentions import address_taken
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.values import Argument, Value
from rsbuild.frontend.source.arc import STORE_STRONG, Action, helper_named
from rsbuild.model.mangling import source_name

# The builtins that may give up a reference: a launch runs code that we cannot see.
_RELEASING = ("rsSetObject", "rsClearObject", "rsForEach", "rsForEachInternal")
LENDS_ITS_RESULT = "rsGetAllocation"  # every other builtin that returns a handle returns a reference of its own


def find_borrowers(module: Module, returning: set[str]) -> set[str]:
    """The symbols of the builtins and of the script's functions that change no count.

    `returning` has those of the functions that return handles.
    """
    counting = address_taken(module)  # an unknown caller hands over its arguments, as clang has it
    callers: defaultdict[str, set[str]] = defaultdict(set)
    candidates = {name: f for name, f in module.functions.items() if not is_reserved(name) and not helper_named(name)}
    for name, function in candidates.items():
        if _changes_counts(function, returning):
            counting.add(name)
        for instruction in function.instructions():
            callers[instruction.callee].add(name)
    pending = list(counting)
    while pending:
        fresh = callers[pending.pop()] - counting
        counting |= fresh
        pending += fresh
    return candidates.keys() - counting


def _changes_counts(function: Function, returning: set[str]) -> bool:
    """By itself, whatever it calls."""
    if function.is_defined:
        return any(map(_changes_others_handle, function.instructions()))
    name = source_name(function.name)
    return name in _RELEASING or (function.name in returning and name != LENDS_ITS_RESULT)


def _changes_others_handle(instruction: Instruction) -> bool:
    if instruction.op is not Op.CALL:
        return False
    if not instruction.callee:
        return True
    helper = helper_named(instruction.callee)
    writes = instruction.callee == STORE_STRONG or (helper is not None and helper.action is not Action.DESTROY)
    return writes and not all(map(_is_own, origins(instruction.arguments[0])))


def _is_own(origin: Value) -> bool:
    """A local variable, or the place for the result. An argument's copy is not: its caller may release it."""
    return is_local(origin) or (isinstance(origin, Argument) and "sret" in origin.attributes)
