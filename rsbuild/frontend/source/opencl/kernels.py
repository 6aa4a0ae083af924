"""What the source says of OpenCL kernels beyond what SPIR keeps: their places, and their exact types."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.layouts import Layouts, place_of_type
from rsbuild.frontend.source.syntax import SourceFunction, Tree
from rsbuild.model.script import DataType, GroupKernel

_IMAGE_OR_SAMPLER = re.compile(r"\b(?:image[123]d\w*|sampler)_t\b")


def check_kernels(tree: Tree, report: Report) -> None:
    """Clang has checked OpenCL's own rules. These are ours."""
    if not _kernels(tree):
        report.error(None, "this file defines no kernels", "mark the entry points with `kernel`")
    for kernel in _kernels(tree):
        for parameter in kernel.parameters:
            if found := _IMAGE_OR_SAMPLER.search(parameter.type.code):
                message = f"'{parameter.name}' has the type '{found[0]}', but images and samplers are not supported"
                report.error(parameter.at, message, "pass the data in a global buffer")


def parameter_types(tree: Tree, layouts: Layouts) -> dict[str, list[DataType]]:
    """By kernel."""
    return {
        kernel.name: [layouts.describe(each.type, place_of_type(each.type)) for each in kernel.parameters]
        for kernel in _kernels(tree)
    }


def with_exact_types(kernels: Sequence[GroupKernel], types: Mapping[str, list[DataType]]) -> tuple[GroupKernel, ...]:
    def exact(kernel: GroupKernel) -> GroupKernel:
        pairs = zip(kernel.parameters, types[kernel.name], strict=True)
        return replace(kernel, parameters=tuple(replace(parameter, type=type) for parameter, type in pairs))

    return tuple(map(exact, kernels))


def _kernels(tree: Tree) -> list[SourceFunction]:
    return [function for function in tree.functions if function.is_kernel and function.body]
