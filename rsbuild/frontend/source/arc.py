"""Recognises what clang emits for a struct that holds a strong reference, as a handle does.

Each copy, move or destruction is a call of a helper, whose name spells out the struct's layout. The helper for a struct
or array with handles inside calls the one for a single handle. Only a script that touches `handle.p` itself gets
Objective-C's intrinsics in its own functions.
"""

from __future__ import annotations

import enum
import re
from functools import lru_cache
from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.values import Value
from rsbuild.frontend.source.handles import Handles

BY_VALUE = "dead_on_return"  # marks the address of a copy that is passed in place of the value
RETAIN, RELEASE, STORE_STRONG = "llvm.objc.retain", "llvm.objc.release", "llvm.objc.storeStrong"
INTRINSIC_PREFIX = "llvm.objc."


class Action(enum.Enum):
    """The first argument is the destination, and any second one the source. A move leaves its source null."""

    COPY = "copy_constructor"  # to a place that holds nothing yet
    MOVE = "move_constructor"
    ASSIGN = "copy_assignment"
    MOVE_ASSIGN = "move_assignment"
    DESTROY = "destructor"


class Helper(NamedTuple):
    action: Action
    is_for_one_handle: bool


# After the action come the alignments. One handle is a strong field at 0, and on 64-bit some plain bytes.
_HELPER = re.compile(rf"__({'|'.join(action.value for action in Action)})(?:_\d+)+(?:(_sv?0(?:_tv?\w+)?$)|_)")


@lru_cache(maxsize=1024)
def helper_named(symbol: str) -> Helper | None:
    found = _HELPER.match(symbol)
    if not found:
        return None
    has_inner_struct_or_array = "_S" in symbol or "_AB" in symbol  # as clang marks them in the layout
    return Helper(Action(found[1]), is_for_one_handle=found[2] is not None and not has_inner_struct_or_array)


def handle_arguments(call: Instruction, handles: Handles) -> list[Instruction]:
    """The temporaries in which clang has built the arguments that hold handles.

    A large argument is passed as that temporary's address, and a small one as integers loaded from it.
    """
    found = []
    for position, argument in enumerate(call.arguments):
        attributes = call.attributes_of(position)
        if isinstance(argument, Instruction) and argument.op is Op.LOAD and argument.type.kind == "array":
            temporary = _holder(argument.address, handles)
            if temporary and handles.layout.size(temporary.element) <= handles.layout.size(argument.type):
                found.append(temporary)
        elif (BY_VALUE in attributes or "byval" in attributes) and (temporary := _holder(argument, handles)):
            found.append(temporary)
    return found


def _holder(address: Value, handles: Handles) -> Instruction | None:
    origin, *others = origins(address)
    if others or not isinstance(origin, Instruction) or not is_local(origin):
        return None
    return origin if handles.are_in(origin.element) else None
