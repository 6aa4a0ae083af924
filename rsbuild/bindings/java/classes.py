"""Writes the Java classes for a script that is built from source, with the members that llvm-rs-cc gives them."""

from __future__ import annotations

import re

from rsbuild.bindings.java.field_class import write_field_class
from rsbuild.bindings.java.launches import Checks, invokable_members, kernel_members
from rsbuild.bindings.java.libraries import signature
from rsbuild.bindings.java.reductions import (
    SHARED_MEMBERS,
    has_java_result,
    reduction_members,
    result_class,
    result_class_name,
)
from rsbuild.bindings.java.script_types import field_class, has_java_type
from rsbuild.bindings.java.source_text import Lines, block, identifier, method, source_file, string_literal
from rsbuild.bindings.java.variables import variable_members
from rsbuild.errors import InputError
from rsbuild.model.script import ScriptInfo

_NOT_IN_A_CLASS_NAME = re.compile(r"\W", re.ASCII)


def script_classes(narrow: ScriptInfo, wide: ScriptInfo, file_stem: str) -> dict[str, str]:
    """The text of `ScriptC_NAME` and of each `ScriptField_STRUCT`, by path. The infos are for 32 and 64 bits."""
    package, name = _package(narrow), f"ScriptC_{_NOT_IN_A_CLASS_NAME.sub('', file_stem)}"
    classes = {name: _script_class(name, narrow, wide)}
    for struct, wide_struct in zip(narrow.structs, wide.structs, strict=True):
        if struct.name and has_java_type(struct):
            classes[field_class(struct)] = write_field_class(struct, wide_struct)
    return {f"{package.replace('.', '/')}/{name}.java": source_file(package, lines) for name, lines in classes.items()}


def _package(info: ScriptInfo) -> str:
    package = dict(info.pragmas).get("java_package_name", "")
    if not all(part.isidentifier() and identifier(part) == part for part in package.split(".")):
        fault = f"{package!r} is no name for a Java package" if package else "the script names no package for its class"
        raise InputError(fault, "write `#pragma rs java_package_name(com.example.app)`")
    return package


def _script_class(name: str, narrow: ScriptInfo, wide: ScriptInfo) -> Lines:
    checks = Checks()
    members: Lines = []
    for slot, variables in enumerate(zip(narrow.variables, wide.variables, strict=True)):
        members += variable_members(slot, *variables)
    for slot, functions in enumerate(zip(narrow.invokables, wide.invokables, strict=True)):
        members += invokable_members(slot, *functions, narrow.invokables[:slot])
    for slot, kernels in enumerate(zip(narrow.kernels, wide.kernels, strict=True)):
        if kernels[0].expanded:
            members += kernel_members(slot, *kernels, checks)
    members += _reductions(narrow, wide, checks)

    constructors = [
        *method(
            f"public {name}(RenderScript rs)",
            f'super(rs, {string_literal(narrow.name)}, "{signature(narrow)}");',
            "context = rs;",
            *checks.initialisation,
        ),
        "",
        "// For code that was written when the bitcode was a resource. The last two arguments are not used.",
        *block(f"public {name}(RenderScript rs, android.content.res.Resources resources, int id)", ["this(rs);"]),
    ]
    body = ["private final RenderScript context;", *constructors, *members, *checks.members]
    return block(f"public class {name} extends ScriptC", body)


def _reductions(narrow: ScriptInfo, wide: ScriptInfo, checks: Checks) -> Lines:
    members: Lines = []
    results = {}
    for slot, (reduction, wide_reduction) in enumerate(zip(narrow.reductions, wide.reductions, strict=True)):
        if has_java_result(reduction):
            members += reduction_members(slot, reduction, wide_reduction, checks)
            results[result_class_name(reduction.result)] = reduction.result
    for result in results.values():
        members += result_class(result)
    return members + SHARED_MEMBERS if results else members
