"""Exported variables, and which of them hold objects."""

from __future__ import annotations

from rsbuild.frontend.bitcode import metadata
from rsbuild.frontend.bitcode.datatypes import Describer
from rsbuild.model.abi.numbers import OBJECT_TYPES
from rsbuild.model.script import MATRIX_TYPES, Variable

_NUMBERS = ("half", "float", "double", "char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "bool")
_PACKED_COLOURS = ("ushort",) * 3
_TYPE_CODES = {str(code): name for code, name in enumerate(_NUMBERS + _PACKED_COLOURS + MATRIX_TYPES + OBJECT_TYPES)}


def read_variables(describer: Describer) -> tuple[Variable, ...]:
    variables = []
    for name, spelling in metadata.rows(describer.module, "#rs_export_var", 2):
        metadata.check_line("a variable's name", metadata.symbol_name(name, "an exported variable"))
        variable = describer.module.globals.get(name)
        if not variable or variable.initializer is None:
            raise metadata.malformed(f"the metadata exports the variable {name!r}, but the module does not define it")
        type = describer.describe(variable.type, _TYPE_CODES.get(spelling, spelling))
        variables.append(Variable(name, type, variable.constant))
    metadata.check_unique([variable.name for variable in variables], "#rs_export_var")
    return tuple(variables)


def read_object_slots(describer: Describer, variables: tuple[Variable, ...], warnings: list[str]) -> tuple[int, ...]:
    slots = []
    for (text,) in metadata.rows(describer.module, "#rs_object_slots", 1):
        slot = metadata.integer(text, "an entry of #rs_object_slots")
        if slot >= len(variables):
            warnings.append(f"skipping object slot {slot}: the script exports only {len(variables)} variables")
        elif variables[slot].type.size < describer.layout.pointer_size:
            raise metadata.malformed(f"object slot {slot} is {variables[slot].name!r}, which cannot hold an object")
        else:
            slots.append(slot)
    return tuple(slots)
