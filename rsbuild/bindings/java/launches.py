"""Writes the members of `ScriptC_NAME` that call invokables and launch kernels, with RenderScript's checks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rsbuild.bindings.java.packer_calls import PACKER, new_packer, packer_of
from rsbuild.bindings.java.script_types import element_name, has_java_type, java_type, new_element
from rsbuild.bindings.java.source_text import Lines, either, identifier, method
from rsbuild.model.script import DataType, Invokable, Kernel, spelling

OPTIONS = "Script.LaunchOptions options"
_CHECKS = """
private static void requireElement(Allocation cells, Element element, String name, String elementName) {
    if (!cells.getElement().isCompatible(element)) {
        throw new RSRuntimeException("Type mismatch with " + elementName + ": " + name + " has other elements");
    }
}

private static void requireSameDimensions(Allocation first, Allocation second, String names) {
    Type a = first.getType();
    Type b = second.getType();
    if (a.getX() != b.getX() || a.getY() != b.getY() || a.getZ() != b.getZ() || a.getCount() != b.getCount()
            || a.hasFaces() != b.hasFaces() || a.hasMipmaps() != b.hasMipmaps()) {
        throw new RSRuntimeException("Dimension mismatch between " + names);
    }
}"""


class Checks:
    """Writes the checks of a launch's allocations, and collects the Elements that they need."""

    def __init__(self) -> None:
        self._elements: dict[str, str] = {}  # from a field's name to the expression that makes it

    def element(self, narrow: DataType, wide: DataType) -> str:
        """The field that holds a type's Element."""
        field = "_or_".join(dict.fromkeys(f"element_{element_name(type)}" for type in (narrow, wide)))
        self._elements[field] = either(new_element(narrow), new_element(wide))
        return field

    def elements(self, names: Sequence[str], narrow: Sequence[DataType], wide: Sequence[DataType]) -> Lines:
        return [
            f'requireElement({name}, {self.element(type, wide_type)}, "{name}", "{element_name(type)}");'
            for name, type, wide_type in zip(names, narrow, wide, strict=True)
            if has_java_type(type) and not type.count
        ]

    def dimensions(self, names: Sequence[str]) -> Lines:
        return [f'requireSameDimensions({names[0]}, {name}, "{names[0]} and {name}");' for name in names[1:]]

    @property
    def initialisation(self) -> Lines:
        return [f"{field} = {expression};" for field, expression in self._elements.items()]

    @property
    def members(self) -> Lines:
        return ["", *(f"private final Element {field};" for field in self._elements), *_CHECKS.split("\n")]


def invokable_members(slot: int, function: Invokable, wide: Invokable, earlier: Sequence[Invokable]) -> Lines:
    """Overloads share a name, so only the first can have an ID."""
    if not _is_callable(function):
        return ["", f"// {function.name} takes a pointer, which Java cannot pass."]
    overloads = [other for other in earlier if other.name == function.name and _is_callable(other)]
    name = function.name
    if _java_types(function) in map(_java_types, overloads):  # as with uchar and short
        name += "".join(f"_{spelling(parameter.type).partition('[')[0]}" for parameter in function.parameters)
    narrow_values, wide_values = (
        [replace(p, name=identifier(p.name)) for p in each.parameters] for each in (function, wide)
    )
    parameters = ", ".join(f"{java_type(value.type)} {value.name}" for value in narrow_values)
    body = [f"invoke({slot});"]
    if function.parameters:
        packing = new_packer(narrow_values, wide_values, (function.packet_size, wide.packet_size))
        body = [*packing, f"invoke({slot}, {PACKER});"]
    lines = method(f"public void invoke_{name}({parameters})", *body)
    if not overloads:
        lines += method(f"public Script.InvokeID getInvokeID_{function.name}()", f"return createInvokeID({slot});")
    return lines


def _is_callable(function: Invokable) -> bool:
    return all(has_java_type(parameter.type) for parameter in function.parameters)


def _java_types(function: Invokable) -> list[str]:
    return [java_type(parameter.type) for parameter in function.parameters]


def kernel_members(slot: int, kernel: Kernel, wide: Kernel, checks: Checks) -> Lines:
    inputs = ["ain"] if len(kernel.inputs) == 1 else [f"ain_{name}" for name in kernel.input_names]
    names = [*inputs, "aout"] if kernel.output else inputs
    body = checks.elements(names, _cells(kernel), _cells(wide)) + checks.dimensions(names)
    parameters = dict.fromkeys(names, "Allocation")
    user_data = "null"
    if kernel.user_data and wide.user_data and has_java_type(kernel.user_data):
        parameters["userData"], user_data = java_type(kernel.user_data), PACKER
        body += packer_of("userData", kernel.user_data, wide.user_data)
    body.append(
        f"forEach({slot}, {_as_one_argument(inputs)}, {'aout' if kernel.output else 'null'}, {user_data}, options);"
    )

    name, declared = f"forEach_{kernel.name}", [f"{type} {parameter}" for parameter, type in parameters.items()]
    lines = method(f"public void {name}({', '.join([*declared, OPTIONS])})", *body)
    if names:  # without allocations, only the options can give the launch a size
        lines += method(f"public void {name}({', '.join(declared)})", f"{name}({', '.join(parameters)}, null);")
    identity = f"return createKernelID({slot}, {int(kernel.signature)}, null, null);"
    return lines + method(f"public Script.KernelID getKernelID_{kernel.name}()", identity)


def _as_one_argument(inputs: Sequence[str]) -> str:
    """`Script.forEach` has a form for an array of inputs and one for a single input, so a null must say which."""
    if len(inputs) > 1:
        return f"new Allocation[] {{{', '.join(inputs)}}}"
    return inputs[0] if inputs else "(Allocation) null"


def _cells(kernel: Kernel) -> list[DataType]:
    return [*kernel.inputs, kernel.output] if kernel.output else list(kernel.inputs)
