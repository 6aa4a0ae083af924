"""Gathers what a module exports into a `ScriptInfo`, refusing any module that later steps could not rely on."""

from __future__ import annotations

from dataclasses import replace

from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.tokens import unsupported
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode import metadata
from rsbuild.frontend.bitcode.code_facts import imports_of, with_code_facts
from rsbuild.frontend.bitcode.container import Payload
from rsbuild.frontend.bitcode.datatypes import Describer
from rsbuild.frontend.bitcode.invokables import read_invokables
from rsbuild.frontend.bitcode.kernels import has_graphics_root, read_kernels
from rsbuild.frontend.bitcode.opencl import allows_relaxed_maths, read_group_kernels
from rsbuild.frontend.bitcode.overruns import find_overruns
from rsbuild.frontend.bitcode.pragmas import is_relaxed, read_pragmas
from rsbuild.frontend.bitcode.reductions import read_reductions
from rsbuild.frontend.bitcode.variables import read_object_slots, read_variables
from rsbuild.model import limits
from rsbuild.model.script import ScriptInfo


def describe_script(name: str, payload: Payload, module: Module, bitcode: bytes | None) -> ScriptInfo:
    """`bitcode` is what `module` was read from, unless that was text."""
    describer = Describer(module, bitcode)
    check_module(module, payload.dialect.bits)
    info = ScriptInfo(
        name=name,
        language=payload.dialect.language,
        triple=payload.triple,
        bits=payload.dialect.bits,
        target_api=payload.target_api,
        compiler_version=payload.compiler_version,
        optimization_level=payload.optimization_level,
        debug_info="llvm.dbg.cu" in module.named_metadata,
        imports=imports_of(module),
    )
    if info.language == "opencl":
        info = replace(info, group_kernels=read_group_kernels(describer), relaxed=allows_relaxed_maths(module))
    else:
        info = _with_renderscript_exports(info, describer)
    _check_generated_names(module, info)
    return replace(info, warnings=(*info.warnings, *map(str, find_overruns(module))))


def _with_renderscript_exports(info: ScriptInfo, describer: Describer) -> ScriptInfo:
    module = describer.module
    warnings: list[str] = []
    pragmas = read_pragmas(module, warnings)
    variables = read_variables(describer)
    kernels = read_kernels(describer, info.compiler_version, warnings)
    info = replace(
        info,
        front_end=_front_end(module),
        pragmas=pragmas,
        relaxed=is_relaxed(pragmas, warnings),
        variables=variables,
        object_slots=read_object_slots(describer, variables, warnings),
        invokables=read_invokables(describer),
        kernels=kernels,
        reductions=read_reductions(describer),
        graphics_root=has_graphics_root(module, kernels),
        has_init=_has_hook(module, "init"),
        has_dtor=_has_hook(module, ".rs.dtor"),
    )
    return replace(with_code_facts(info, module), warnings=tuple(warnings))


def _front_end(module: Module) -> str:
    """Its version, as one field of `.rs.info`."""
    versions = (version for (version,) in metadata.rows(module, "slang.llvm.version", 1))
    return next((v for v in versions if v.isprintable() and " " not in v and len(v) < 100), "")


def _has_hook(module: Module, name: str) -> bool:
    """Whether the script has a function that the runtime calls by name, with no arguments."""
    function = metadata.definition(module, name)
    if not function or function.linkage in ("internal", "private"):
        return False
    if function.arguments:
        raise metadata.malformed(f"{name}() must take no parameters")
    return True


def check_module(module: Module, bits: int) -> None:
    layout = Layout(module)
    if layout.pointer_size * 8 != bits or "E" in module.data_layout.split("-"):
        raise InputError(
            f"the data layout {module.data_layout!r} is not {bits}-bit and little-endian, as {module.triple} is",
            "compile the script again, or remove the `target datalayout` line",
        )
    if any(line.startswith("module asm") for line in module.other):
        raise unsupported("assembly at file scope")
    defined = (variable for variable in module.globals.values() if variable.initializer is not None)
    limits.check_size("the script's data", sum(layout.size(v.type) for v in defined), limits.DATA_BYTES)


def _check_generated_names(module: Module, info: ScriptInfo) -> None:
    generated = [".rs.info", *(kernel.symbol for kernel in info.kernels)]
    generated += [kernel.symbol for kernel in info.group_kernels]
    generated += [reduction.symbol for reduction in info.reductions]
    generated += [reduction.combiner_symbol for reduction in info.reductions if not reduction.combiner]
    for name in generated:
        if name in module.functions or name in module.globals:
            raise InputError(
                f"the module already has {name!r}, so it has been through a back end",
                "give rsbuild the front end's bitcode; if this file lies among a build's outputs, narrow src=",
            )
