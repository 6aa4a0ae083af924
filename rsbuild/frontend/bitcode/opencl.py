"""The kernels of a SPIR module, and their arguments."""

from __future__ import annotations

from dataclasses import replace

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import Node, read_node
from rsbuild.compiler.ir.values import Int, Symbol
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode import metadata
from rsbuild.frontend.bitcode.datatypes import Describer, named_number
from rsbuild.model.alignment import round_up
from rsbuild.model.script import DataType, GroupKernel, Parameter

_SPACES = {1: "global", 2: "constant", 3: "local"}
_UNSUPPORTED = ("image", "sampler_t", "queue_t", "clk_event_t", "reserve_id_t")


def read_group_kernels(describer: Describer) -> tuple[GroupKernel, ...]:
    module = describer.module
    if any(name.startswith("__enqueue_kernel") for name in module.functions):  # its blocks would pass for kernels
        raise InputError(
            "this module calls 'enqueue_kernel', but there is no support for device-side enqueue",
            "launch each kernel from the host",
        )
    listed = _listed_kernels(module)
    kernels = tuple(
        _kernel(describer, function, listed.get(function.name) or _attachments(module, function))
        for function in module.definitions()
        if "spir_kernel" in function.qualifiers or function.name in listed
    )
    if not kernels:
        raise InputError("this OpenCL module defines no kernels", "mark the entry points with `kernel`")
    return kernels


def allows_relaxed_maths(module: Module) -> bool:
    """Whether it was compiled with -cl-fast-relaxed-math or -cl-unsafe-math-optimizations, which leave these marks."""
    functions = list(module.definitions())
    return all(function.attributes.value("no-signed-zeros-fp-math") == "true" for function in functions) and any(
        flag in ("afn", "fast") for function in functions for i in function.instructions() for flag in i.flags
    )


def _listed_kernels(module: Module) -> dict[str, dict[Node, tuple[Node, ...]]]:
    """SPIR 1.2 lists kernels and their properties in one node; later compilers attach them to each function."""
    return {
        function.name: {node[0]: node[1:] for node in nodes if isinstance(node, tuple) and node}
        for function, *nodes in metadata.entries(module, "opencl.kernels")
        if isinstance(function, Symbol)
    }


def _attachments(module: Module, function: Function) -> dict[Node, tuple[Node, ...]]:
    nodes = {key[1:]: read_node(module, ref, 1) for key, ref in function.metadata.items() if ref in module.metadata}
    return {key: node for key, node in nodes.items() if isinstance(node, tuple)}


def _kernel(describer: Describer, function: Function, properties: dict[Node, tuple[Node, ...]]) -> GroupKernel:
    name = metadata.symbol_name(function.name, "a kernel")
    if function.result is not types.VOID or function.variadic:
        raise InputError(f"the kernel {name!r} must return void and take a fixed number of arguments")

    def text(key: str, position: int) -> str:
        found = properties.get(f"kernel_arg_{key}", ())[position : position + 1]
        return found[0] if found and isinstance(found[0], str) else ""

    parameters, end = [], 0
    for n, argument in enumerate(function.arguments):
        spelling = _plain_spelling(text("base_type", n) or text("type", n))
        label = text("name", n) or argument.name
        label = label if label.isidentifier() else f"arg{n}"
        kind = "pipe" if "pipe" in text("type_qual", n) else spelling
        is_opaque = kind == "pipe" or (kind.startswith(_UNSUPPORTED) and kind.endswith("_t"))
        if is_opaque or argument.type.kind == "target":
            raise InputError(
                f"argument {label!r} of the kernel {name!r} has the type {kind or argument.type.text!r}, "
                "but images, samplers, pipes and device-side queues are not supported",
                "pass the data in a global buffer",
            )
        space = _SPACES.get(argument.type.address_space, "") if argument.type.is_pointer else ""
        stored = describer.pointee(function, n) if argument.type is types.PTR else argument.type
        if not stored or (stored.is_pointer and not space):
            raise InputError(
                f"argument {label!r} of the kernel {name!r} must point to global, constant or local memory"
            )
        type: DataType = describer.describe(stored, spelling)
        if space:
            type = replace(type, name=spelling.removesuffix("*").strip())
        offset = round_up(end, describer.layout.alignment(stored))
        parameters.append(Parameter(label, type, offset, space, bool(space) and "const" in text("type_qual", n)))
        end = offset + type.size
    return GroupKernel(name, tuple(parameters), _required_size(name, properties.get("reqd_work_group_size")))


def _plain_spelling(spelling: str) -> str:
    """`float4*` for clang's `float __attribute__((ext_vector_type(4)))*`."""
    scalar, _, rest = spelling.partition(" __attribute__((ext_vector_type(")
    plain = scalar + rest.replace(")))", "", 1)
    return plain if named_number(plain.removesuffix("*")) or not rest else spelling


def _required_size(name: str, node: tuple[Node, ...] | None) -> tuple[int, int, int] | None:
    if node is None:
        return None
    sizes = [size.value for size in node if isinstance(size, Int) and size.value > 0]
    if len(sizes) != 3:
        raise InputError(f"reqd_work_group_size of the kernel {name!r} must be three positive integers")
    return sizes[0], sizes[1], sizes[2]
