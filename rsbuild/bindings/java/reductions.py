"""Writes the members of `ScriptC_NAME` that run reductions, and the classes that hold their results."""

from __future__ import annotations

from rsbuild.bindings.java.launches import OPTIONS, Checks
from rsbuild.bindings.java.script_types import NUMBERS, java_type
from rsbuild.bindings.java.source_text import Lines, block, method
from rsbuild.model.script import DataType, Reduction, spelling

_WIDENINGS = {"u8": "(short) ({} & 0xff)", "u16": "{} & 0xffff", "u32": "{} & 0xffffffffL", "bool": "{} != 0"}


def has_java_result(reduction: Reduction) -> bool:
    """As with llvm-rs-cc, Java cannot run one whose result is a struct."""
    return reduction.result.scalar in NUMBERS


def result_class_name(type: DataType) -> str:
    return f"result{f'Array{type.count}' if type.count else ''}_{spelling(type.item)}"


def result_class(type: DataType) -> Lines:
    """It is given the result's bits, and widens them when it is first asked."""
    name, java, stored = result_class_name(type), java_type(type), NUMBERS[type.scalar].stored
    item, reading = type.item, []
    if type.scalar == "u64":
        reading.append(
            'for (long n : bits) if (n < 0) throw new RSRuntimeException("The result is too large for a long");'
        )
    if type.count:
        reading.append(f"value = new {java_type(item)}[{type.count}];")
        reading.append(f"for (int n = 0; n < {type.count}; n++) value[n] = {_widened(item, f'{item.lanes} * n + ')};")
    else:
        reading.append(f"value = {_widened(item, '')};")
    members = [
        f"private {stored}[] bits;",
        f"private {java} value;",
        *method(f"private {name}({stored}[] bits)", "this.bits = bits;"),
        *method(
            f"public synchronized {java} get()",
            "if (bits == null) return value;",
            *reading,
            "bits = null;",
            "return value;",
        ),
    ]
    return ["", *block(f"public static class {name}", members)]


def _widened(type: DataType, start: str) -> str:
    lanes = [_WIDENINGS.get(type.scalar, "{}").format(f"bits[{start}{lane}]") for lane in range(type.lanes)]
    return lanes[0] if type.lanes == 1 else f"new {java_type(type)}({', '.join(lanes)})"


def reduction_members(slot: int, reduction: Reduction, wide: Reduction, checks: Checks) -> Lines:
    name, result = f"reduce_{reduction.name}", reduction.result
    head = f"public {result_class_name(result)} {name}"
    inputs = [f"ain{number}" for number in range(1, len(reduction.inputs) + 1)]
    declared = [f"Allocation {input}" for input in inputs]
    stored, cells = NUMBERS[result.scalar].stored, result.count or 1
    run = [
        "out.setAutoPadding(true);",
        f"reduce({slot}, new Allocation[] {{{', '.join(inputs)}}}, out, options);",
        f"{stored}[] bits = new {stored}[{cells * result.lanes}];",
        f"out.copy1DRangeToUnchecked(0, {cells}, bits);",
        f"return new {result_class_name(result)}(bits);",
    ]
    lines = method(
        f"{head}({', '.join([*declared, OPTIONS])})",
        *checks.elements(inputs, reduction.inputs, wide.inputs),
        *checks.dimensions(inputs),
        f"Allocation out = Allocation.createSized(context, {checks.element(result, wide.result)}, {cells});",
        *_finally(run, ["out.destroy();"]),
    )
    call = f"return {name}({', '.join(inputs)}, null);"
    lines += method(f"{head}({', '.join(declared)})", call)
    if all(type.scalar in NUMBERS and not type.count for type in reduction.inputs):
        lines += _on_arrays(head, call, reduction, wide, checks)
    return lines


def _on_arrays(head: str, call: str, reduction: Reduction, wide: Reduction, checks: Checks) -> Lines:
    """Copies each array to an allocation that lasts for the call."""
    parameters, declarations, copies, cleanup = [], [], [], []
    for number, (type, wide_type) in enumerate(zip(reduction.inputs, wide.inputs, strict=True), 1):
        parameters.append(f"{NUMBERS[type.scalar].stored}[] in{number}")
        declarations += [
            f'int cells{number} = countCells(in{number} == null ? -1 : in{number}.length, {type.lanes}, "in{number}");',
            f"Allocation ain{number} = null;",
        ]
        copies += [
            f"ain{number} = Allocation.createSized(context, {checks.element(type, wide_type)}, cells{number});",
            f"ain{number}.setAutoPadding(true);",
            f"ain{number}.copyFromUnchecked(in{number});",
        ]
        cleanup.append(f"if (ain{number} != null) ain{number}.destroy();")
    return method(f"{head}({', '.join(parameters)})", *declarations, *_finally([*copies, call], cleanup))


def _finally(body: Lines, cleanup: Lines) -> Lines:
    return [*block("try", body)[:-1], *block("} finally", cleanup)]


SHARED_MEMBERS = method(
    "private static int countCells(int length, int lanes, String name)",
    'if (length < 0) throw new RSIllegalArgumentException("The array " + name + " is null");',
    *block(
        "if (length % lanes != 0)",
        ['throw new RSIllegalArgumentException("The length of " + name + " is not a multiple of " + lanes);'],
    ),
    "return length / lanes;",
)
