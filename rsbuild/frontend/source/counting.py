"""Turns clang's automatic reference counting into the runtime's `rsSetObject` and `rsClearObject`.

    kept = a;                     ->    rsSetObject(&kept, a);
    { rs_allocation b = a; }      ->    b = null; rsSetObject(&b, a); rsClearObject(&b);
    size(rsCreateType(...))       ->    t = rsCreateType(...); size(t); rsClearObject(&t);

clang has already found every copy and the end of every life, in temporaries and across jumps too. Its convention is
that a function owns its arguments and that its caller owns the result. Builtins, and the functions that `borrowing`
finds, own nothing, so a caller that counts makes up the difference: it retains the result and releases the arguments.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from rsbuild.compiler.builtins.signatures import is_function, overloads
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Value
from rsbuild.frontend.source.arc import (
    BY_VALUE,
    INTRINSIC_PREFIX,
    RELEASE,
    RETAIN,
    STORE_STRONG,
    Action,
    handle_arguments,
    helper_named,
)
from rsbuild.frontend.source.borrowing import find_borrowers
from rsbuild.frontend.source.handles import Handles
from rsbuild.model.abi.numbers import OBJECT_TYPES
from rsbuild.model.mangling import source_name


def count_references(module: Module, returning: set[str]) -> None:
    """`returning` has the symbols of the script's functions whose results hold handles."""
    handles = Handles(module)
    if not any(map(handles.are_in, module.structs)):
        return
    returning = returning | {name for name, f in module.functions.items() if not f.is_defined and _returns_handle(name)}
    borrowers = find_borrowers(module, returning)
    functions = [function for function in module.definitions() if not helper_named(function.name)]
    uncounted = _Uncounted(module, handles)
    for function in functions:
        if function.name in borrowers:
            uncounted.convert(function)
        else:
            _Counted(module, handles, function, borrowers, returning).convert()
    _convert_used_helpers(module, handles, functions)
    for name in [name for name in module.functions if name.startswith(INTRINSIC_PREFIX)]:
        del module.functions[name]
    for function in module.functions.values():
        _keep_arguments_alive(function)


def _returns_handle(symbol: str) -> bool:
    name = source_name(symbol)
    return is_function(name) and any(overload.result in OBJECT_TYPES for overload in overloads(name))


def _convert_used_helpers(module: Module, handles: Handles, callers: list[Function]) -> None:
    """Those for structs and arrays remain as functions, if anything still calls them."""
    unused = {name: function for name, function in module.functions.items() if helper_named(name)}
    pending = list(callers)
    while pending:
        for name in [instruction.callee for instruction in pending.pop().instructions()]:
            if helper := unused.pop(name, None):
                helper.linkage, helper.qualifiers = "internal", []
                _Counted(module, handles, helper, set(), set()).convert()
                pending.append(helper)
    for name in unused:
        del module.functions[name]


def _keep_arguments_alive(function: Function) -> None:
    """clang says that an argument's copy is dead once the call returns, but its caller may now release it."""
    for argument in function.arguments:
        argument.attributes = argument.attributes.without(BY_VALUE)
    for call in function.instructions():
        if call.argument_attributes:
            call.argument_attributes = {n: a.without(BY_VALUE) for n, a in call.argument_attributes.items()}


class _Uncounted:
    """Converts the functions that only borrow: every copy is a plain one, and nothing is destroyed."""

    def __init__(self, module: Module, handles: Handles) -> None:
        self._module, self._handles = module, handles

    def convert(self, function: Function) -> None:
        rewrite(self._module, function, self._rule)

    def _rule(self, builder: Builder, old: Instruction) -> Value | None:
        callee = old.callee
        if helper := helper_named(callee):
            if helper.action is Action.DESTROY:
                return None
            if helper.is_for_one_handle:
                self._handles.copy(builder, *old.arguments)
                return None
            old.operands[-1] = self._plain_twin(callee).symbol
        elif callee.startswith(INTRINSIC_PREFIX):
            if callee == STORE_STRONG:
                builder.store(old.arguments[1], old.arguments[0])
            return old.arguments[0] if callee == RETAIN else None
        return builder.emit(old)

    def _plain_twin(self, helper: str) -> Function:
        name = f"plain.{helper}"
        if name not in self._module.functions:
            twin = self._module.add(self._module.functions[helper].clone(name))
            twin.linkage, twin.qualifiers = "internal", []
            self.convert(twin)
        return self._module.functions[name]


class _Counted:
    """Converts one function that must count."""

    def __init__(
        self, module: Module, handles: Handles, function: Function, borrowers: set[str], returning: set[str]
    ) -> None:
        self._module, self._handles, self._function, self._borrowers = module, handles, function, borrowers
        self._users = function.users()
        self._order = list(function.instructions())
        self._positions = {instruction: n for n, instruction in enumerate(self._order)}
        self._plain_copies: set[Instruction] = set()
        self._afterwards: defaultdict[Instruction, list[Callable[[Builder], None]]] = defaultdict(list)
        for call in self._order:
            callee = module.functions.get(call.callee)
            is_builtin = callee is not None and not callee.is_defined and not is_reserved(callee.name)
            if is_builtin or call.callee in borrowers:
                self._lend(call, has_result=call.callee in returning)

    def convert(self) -> None:
        rewrite(self._module, self._function, self._rule)

    # Calls of functions that own nothing

    def _lend(self, call: Instruction, *, has_result: bool) -> None:
        handles, last = self._handles, call
        if has_result:  # it is retained first, since it may be one of the arguments
            sret = call.attributes_of(0).pointee("sret")
            last = call if sret else self._store_of(call)
            if call.callee in self._borrowers:
                address = call.arguments[0] if sret else last.address
                self._afterwards[last].append(partial(handles.retain_all, address=address, type=sret))
        for temporary in handle_arguments(call, handles):
            if copies := self._needless_copies(temporary, call):
                self._plain_copies.update(copies)
            else:
                self._afterwards[last].append(partial(handles.clear_all, address=temporary, type=temporary.element))

    def _store_of(self, result: Instruction) -> Instruction:
        """A result of one word comes back as an integer, which clang at once puts in its place."""
        while result.op is not Op.STORE:
            (result,) = self._users[result]
        return result

    def _needless_copies(self, temporary: Instruction, call: Instruction) -> list[Instruction]:
        """The copies that make an argument, if the handles that they copy are sure to last until the call is over."""
        copies = []
        for user in self._users[temporary]:
            helper = helper_named(user.callee)
            if helper and helper.is_for_one_handle and helper.action is Action.COPY and user.arguments[0] is temporary:
                copies.append(user)
            elif user is not call and not self._only_reads(user):
                return []
        meanwhile = self._order[self._positions[copies[0]] : self._positions[call] + 1] if copies else []
        return [] if any(map(self._may_release, meanwhile)) else copies

    def _only_reads(self, user: Instruction) -> bool:
        return user.op is Op.LOAD or (user.op is Op.GETELEMENTPTR and all(map(self._only_reads, self._users[user])))

    def _may_release(self, instruction: Instruction) -> bool:
        if instruction.op is not Op.CALL or (
            instruction.intrinsic and not instruction.callee.startswith(INTRINSIC_PREFIX)
        ):
            return False
        helper = helper_named(instruction.callee)
        return helper.action is not Action.COPY if helper else instruction.callee not in self._borrowers

    # Rewriting

    def _rule(self, builder: Builder, old: Instruction) -> Value | None:
        helper = helper_named(old.callee)
        if old in self._plain_copies:
            self._handles.copy(builder, *old.arguments)
        elif helper and helper.is_for_one_handle:
            self._perform(builder, helper.action, old.arguments[0], old.arguments[-1])
        elif old.callee.startswith(INTRINSIC_PREFIX):
            return self._on_pointer(builder, old)
        else:
            builder.emit(old)
            for step in self._afterwards.get(old, ()):
                step(builder)
        return None

    def _perform(self, builder: Builder, action: Action, destination: Value, source: Value) -> None:
        handles = self._handles
        if action in (Action.COPY, Action.MOVE):
            builder.clear_bytes(destination, handles.size)
        if action is not Action.DESTROY:
            handles.assign(builder, destination, source)
        if action not in (Action.COPY, Action.ASSIGN):
            handles.clear(builder, source)

    def _on_pointer(self, builder: Builder, old: Instruction) -> Value | None:
        """The script works on `handle.p` itself, so a handle is made up around that pointer."""
        if old.callee not in (RETAIN, RELEASE, STORE_STRONG):
            return None  # a hint for Objective-C's optimiser
        handles, pointer = self._handles, old.arguments[-1]
        handle = handles.temporary(builder)
        builder.store(pointer, handle)
        if old.callee == RETAIN:
            handles.retain(builder, handle)
            return pointer
        if old.callee == RELEASE:
            handles.clear(builder, handle)
        else:
            handles.assign(builder, old.arguments[0], handle)
        return None
