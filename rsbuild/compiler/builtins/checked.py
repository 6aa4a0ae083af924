"""Makes the builtins that reach into an allocation ask the runtime first, for the checked copy of a script.

    before                              after
    v = rsGetElementAt_int(a, x);       v = rsbuild_has_cell("rsGetElementAt_int", a, 4, 0, x, 0, 0) ? the cell : 0;

The runtime records a refusal as the failure of the call. See rsbuild/runtime/jni/checks.c.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rsbuild.compiler.builtins.calling import Item
from rsbuild.compiler.builtins.catalog import Match
from rsbuild.compiler.builtins.expr import Expr
from rsbuild.compiler.builtins.memory import Address, ir_type, size_of, text
from rsbuild.compiler.ir.code import Block
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, I8, PTR, Type
from rsbuild.compiler.ir.values import Value, i32, zero
from rsbuild.model.abi.symbols import HAS_CELL, IS_SET, SPARE_CELL
from rsbuild.model.mangling import Prototype

# How the builtins' names begin.
_OF_ONE_CELL, _OF_A_RUN = ("rsGetElementAt", "rsSetElementAt"), "rsAllocationV"
_OF_THE_WHOLE = ("rsAllocationGetDim", "rsSample")
_UNTYPED_GETTER = "rsGetElementAt"
_DIMENSIONS = 3


def needs_check(prototype: Prototype) -> bool:
    takes_allocation = bool(prototype.parameters) and prototype.parameters[0].name == "rs_allocation"
    return takes_allocation and prototype.name.startswith((*_OF_ONE_CELL, _OF_A_RUN, *_OF_THE_WHOLE))


def if_allowed(
    prototype: Prototype, match: Match, arguments: Sequence[Item], access: Callable[[], Item | None]
) -> Item | None:
    """Emits `access` behind its check. If that fails the result is zero, or the address of a spare cell."""
    allocation = arguments[0]
    builder, allowed, refused, after = allocation.body.builder, Block(), Block(), Block()
    builder.branch(_is_allowed(prototype, match, arguments), allowed, refused)
    builder.enter(allowed)
    result, end_of_access = access(), builder.block
    builder.jump(after)
    builder.enter(refused)
    spare = _ask(allocation, SPARE_CELL, PTR, allocation.value) if prototype.name == _UNTYPED_GETTER else None
    builder.jump(after)
    builder.enter(after)
    if result is None:
        return None
    return result.wrap(builder.phi((result.value, end_of_access), (spare or zero(result.value.type), refused)))


def _is_allowed(prototype: Prototype, match: Match, arguments: Sequence[Item]) -> Value:
    allocation = arguments[0]
    builder, name = allocation.body.builder, text(allocation.body, prototype.name).value
    if prototype.name.startswith(_OF_THE_WHOLE):
        first, *others = (_ask(each, IS_SET, I8, name, each.value) for each in arguments if isinstance(each, Address))
        return builder.cast(Op.TRUNC, builder.op(Op.AND, first, others[0]) if others else first, I1)
    cell_size = run = 0
    if (type := match.named_type) and prototype.name.startswith(_OF_A_RUN):
        run = ir_type(type).scalar.bits // 8 * type.lanes
    elif type:
        cell_size = size_of(type)
    sets_a_value = prototype.name.startswith(("rsSet", "rsAllocationVStore"))
    at = [each.value for each in arguments[2 if sets_a_value else 1 :] if isinstance(each, Expr)]
    at += [i32(0)] * (_DIMENSIONS - len(at))
    answer = _ask(allocation, HAS_CELL, I8, name, allocation.value, i32(cell_size), i32(run), *at)
    return builder.cast(Op.TRUNC, answer, I1)


def _ask(about: Item, symbol: str, result: Type, *values: Value) -> Value:
    builder = about.body.builder
    return builder.call(builder.module.declare(symbol, result, [value.type for value in values]), values)
