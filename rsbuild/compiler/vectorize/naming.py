"""Finds the names by which a script's author knows what the optimised code uses."""

from __future__ import annotations

from collections.abc import Iterable

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import accessed, origins
from rsbuild.compiler.ir.values import Symbol, Value
from rsbuild.compiler.passes.rows import Purpose, Role
from rsbuild.model.abi import PRINT_FUNCTION
from rsbuild.model.mangling import demangle
from rsbuild.wording import printable

_PARAMETERS = {Role.CELLS: "its input or output", Role.ACCUMULATOR: "its accumulator", Role.SCRATCH: "local memory"}
_MOST_NAMED = 4
_LONGEST_CHAIN = 3  # of loads from a variable to an access: a handle, then its allocation's data, then a cell


def function_name(symbol: str) -> str:
    """No name in C has a dot, so whatever follows one was added by a pass."""
    return "printf" if symbol == PRINT_FUNCTION else demangle(symbol.partition(".")[0] or symbol)


def variables_of(instructions: Iterable[Instruction]) -> str:
    """Such as "`bins` and `picture`": what the instructions access, or the pointers and handles by which they do."""
    addresses = (address for instruction in instructions for address in accessed(instruction))
    names = list(dict.fromkeys(name for address in addresses for name in _names(address, _LONGEST_CHAIN)))
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = ["others"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _names(address: Value, loads_left: int) -> Iterable[str]:
    for origin in origins(address):
        if isinstance(origin, Symbol):
            # A static variable is `function.name`, and LLVM numbers the parts of one that it splits.
            parts = [part for part in origin.name.split(".") if part and not part.isdigit()]
            yield from (f"`{printable(part)}`" for part in parts[-1:])
        elif isinstance(origin, Instruction) and origin.op is Op.LOAD and loads_left:
            yield from _names(origin.address, loads_left - 1)
        elif (role := Purpose.of(origin).role) in _PARAMETERS:
            yield _PARAMETERS[role]
