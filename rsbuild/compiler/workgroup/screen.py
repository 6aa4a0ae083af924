"""Refuses what work-group functions cannot be made from."""

from __future__ import annotations

import math
import re

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.errors import InputError
from rsbuild.model.abi import MAX_GROUP_ITEMS
from rsbuild.model.mangling import demangle, source_name
from rsbuild.model.script import ScriptInfo

MAX_KERNEL_SIZE = 200_000  # instructions, once every call is inlined

_FEATURES = (
    (r"(read|write|get)_image|translate_sampler", "images and samplers", "pass the data in a global buffer"),
    (r"_pipe(_|$)|is_valid_reserve_id", "pipes", "pass the data in a global buffer"),
    (
        r"enqueue_(kernel|marker)|get_default_queue|get_kernel_|ndrange_\dD",
        "device-side enqueue",
        "launch each kernel from the host",
    ),
    (r"sub_group", "sub-groups", "exchange values through local memory and a barrier"),
)


def screen(module: Module, info: ScriptInfo) -> None:
    for kernel in info.group_kernels:
        if math.prod(kernel.required_size or ()) > MAX_GROUP_ITEMS:
            raise InputError(
                f"the kernel {kernel.name!r} requires groups of {math.prod(kernel.required_size or ())} work-items",
                f"a group can have at most {MAX_GROUP_ITEMS}; lower its reqd_work_group_size",
            )
        _screen_calls(module, module.functions[kernel.name])


def _screen_calls(module: Module, kernel: Function) -> None:
    def callees(function: Function) -> list[Function]:
        calls = [instruction.callee for instruction in function.instructions() if instruction.op is Op.CALL]
        if not all(name in module.functions for name in calls):
            raise InputError(f"the kernel {kernel.name!r} calls through a pointer", "call each function by its name")
        return [module.functions[name] for name in calls]

    sizes: dict[Function, int] = {}
    for function in reversed(reverse_postorder(kernel, callees)):
        if not function.is_defined:
            _screen_import(kernel, source_name(function.name))
        called = callees(function)
        if recursive := next((callee for callee in called if callee not in sizes), None):
            raise InputError(
                f"the kernel {kernel.name!r} uses recursion, in {demangle(recursive.name)!r}",
                "OpenCL forbids it; rewrite the function as a loop",
            )
        sizes[function] = function.size + sum(sizes[callee] for callee in called)
    if sizes[kernel] > MAX_KERNEL_SIZE:
        raise InputError(
            f"the kernel {kernel.name!r} has more than {MAX_KERNEL_SIZE} instructions once its calls are inlined",
            "turn repeated calls into a loop, or split the kernel",
        )


def _screen_import(kernel: Function, name: str) -> None:
    for pattern, feature, way_out in _FEATURES:
        if re.search(pattern, name):
            raise InputError(
                f"the kernel {kernel.name!r} calls {name!r}, but there is no support for {feature}", way_out
            )
