"""Writes the members of `ScriptC_NAME` for each variable. As in RenderScript, a getter gives what Java last set."""

from __future__ import annotations

from rsbuild.bindings.java.initial_values import built_value, is_simple, literal
from rsbuild.bindings.java.packer_calls import PACKER, packer_of
from rsbuild.bindings.java.script_types import field_class, has_java_type, is_handle, is_primitive, java_type
from rsbuild.bindings.java.source_text import Lines, method
from rsbuild.model.script import DataType, Variable

_SET_DIRECTLY = ("i32", "i64", "f32", "f64")  # `Script.setVar` has a form for each


def variable_members(slot: int, variable: Variable, wide: Variable) -> Lines:
    if variable.type.scalar == "pointer":
        return _pointer(slot, variable.name, variable.type.pointee)
    name, type = variable.name, java_type(variable.type)
    lines = _copy(variable)
    if not variable.constant:
        sending = _send(slot, variable.type, wide.type)
        lines += method(f"public synchronized void set_{name}({type} v)", *sending, f"var_{name} = v;")
    elif is_primitive(variable.type) and variable.initial:
        lines.append(f"public static final {type} const_{name} = {literal(variable.type, variable.initial)};")
    lines += method(f"public {type} get_{name}()", f"return var_{name};")
    return lines + method(f"public Script.FieldID getFieldID_{name}()", f"return createFieldID({slot}, null);")


def _copy(variable: Variable) -> Lines:
    name, type = variable.name, variable.type
    declaration = f"private {java_type(type)} var_{name}"
    if not variable.initial:
        return ["", f"{declaration};"]
    if is_simple(type):
        return ["", f"{declaration} = {literal(type, variable.initial)};"]
    builder = method(f"private static {java_type(type)} initial_{name}()", *built_value(type, variable.initial))
    return ["", f"{declaration} = initial_{name}();", *builder]


def _send(slot: int, narrow: DataType, wide: DataType) -> Lines:
    is_plain_number = is_primitive(narrow) and narrow.scalar in _SET_DIRECTLY and not narrow.word_sized
    if is_plain_number or (is_handle(narrow) and not narrow.count):
        return [f"setVar({slot}, v);"]
    return [*packer_of("v", narrow, wide), f"setVar({slot}, {PACKER});"]


def _pointer(slot: int, name: str, pointee: DataType | None) -> Lines:
    is_struct = pointee is not None and pointee.scalar == "struct" and has_java_type(pointee)
    type = field_class(pointee) if pointee and is_struct else "Allocation"
    allocation = "v == null ? null : v.getAllocation()" if is_struct else "v"
    return [
        *("", f"private {type} var_{name};"),
        *method(f"public void bind_{name}({type} v)", f"bindAllocation({allocation}, {slot});", f"var_{name} = v;"),
        *method(f"public {type} get_{name}()", f"return var_{name};"),
    ]
