"""Every step of a build, each declared once. Builders, cache keys, manifests and messages all follow from these.

A step's function takes its inputs and the settings that it names (see `tasks.py`), and returns the content of its
outputs. It runs in a worker, and imports what it needs there, so that a build with nothing to do stays quick.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from rsbuild import __version__
from rsbuild.bindings.c.names import check_standalone_name
from rsbuild.build import source_files, sysroot
from rsbuild.build.fingerprint import Table, sha1
from rsbuild.build.graph import SOURCE, WARNINGS, Contents, Graph, Output, Subject
from rsbuild.build.inputs import Inputs
from rsbuild.errors import InputError
from rsbuild.frontend.discovery import WORD_SIZES
from rsbuild.frontend.isolated import DAMAGED_BITCODE
from rsbuild.frontend.kinds import is_source
from rsbuild.model.flavor import Flavor
from rsbuild.model.manifest import Manifest, dump_versioned
from rsbuild.model.options import Options
from rsbuild.model.slots import slot_differences, slot_lines
from rsbuild.model.source_options import SourceOptions
from rsbuild.model.target import Target
from rsbuild.toolchain import linker
from rsbuild.toolchain.strip import strip

if TYPE_CHECKING:
    from rsbuild.compiler.ir.module import Module
    from rsbuild.model.script import ScriptInfo

GRAPH = Graph()


@GRAPH.step(
    "source",
    inputs=(SOURCE,),
    outputs=(Output("compiled", "steps/source/{script}.json"),),
    tools=("linker", "LLVM"),  # clang is in the linker's binary, and LLVM reads any bitcode beside the source
    scan=source_files.scan,
    applies=lambda subject: is_source(subject.source),
)
def source(files: Inputs, source_options: SourceOptions) -> Contents:
    """The record and the module for both word sizes, which share most of the front end's work."""
    from rsbuild.frontend.pairing import compile_script
    from rsbuild.model.record import dump_info

    script, context = source_files.lay_out(files, source_options)
    compiled = compile_script(script, WORD_SIZES, context)
    by_size = {bits: {"record": dump_info(info), "module": module} for bits, (info, module) in sorted(compiled.items())}
    return {"compiled": json.dumps(by_size).encode()}


@GRAPH.step(
    "info",
    inputs=("compiled",),
    outputs=(
        Output("record", "steps/bc{bits}/info/{script}.json"),
        Output("module", "steps/bc{bits}/info/{script}.ll", beside="{stem}.ll"),
    ),
    tools=("LLVM",),
    suspicion=DAMAGED_BITCODE,
)
def info(files: Inputs, bits: int, from_source: bool, yields_prefix: bool) -> Contents:
    """What the script exports, and its code as text."""
    from rsbuild.frontend.bitcode.read import read_script
    from rsbuild.model.record import dump_info, load_info

    if from_source:
        compiled = json.loads(files["compiled"])[str(bits)]
        script, text = load_info(compiled["record"]), compiled["module"]
    else:
        script, text = read_script(files.on_disk("compiled"), bits)
    record = dump_info(replace(script, yields_prefix=yields_prefix))
    return {"record": _utf8(record), "module": _utf8(text), WARNINGS: _utf8("\0".join(script.warnings))}


@GRAPH.step(
    "compare",
    inputs=("record", "64-bit record"),
    outputs=(Output("slots", "steps/slots/{script}.txt"),),
    has_builder=False,
)
def compare(files: Inputs) -> Contents:
    """One header or Java class calls every ABI's library, so the two word sizes must be one revision of the script."""
    from rsbuild.model.record import load_info

    if lines := slot_differences({"32-bit": files.script, "64-bit": load_info(files["64-bit record"].decode())}):
        raise InputError(
            "\n    ".join(["this script's 32-bit and 64-bit bitcode export different things:", *lines]),
            "compile both from the same source",
        )
    return {"slots": _utf8("".join(f"{slot}\n" for slot in slot_lines(files.script)))}


@GRAPH.step(
    "expand",
    inputs=("module", "record"),
    outputs=(Output("expanded", "steps/bc{bits}/expand/{script}.ll"),),
    tools=("LLVM",),  # it inlines the calls in OpenCL kernels
)
def expand(files: Inputs) -> Contents:
    from rsbuild.compiler import lower

    return {"expanded": _edited(files, "module", lower.expand)}


@GRAPH.step(
    "internalize",
    inputs=("expanded", "record"),
    outputs=(Output("internalized", "steps/bc{bits}/internalize/{script}.ll"),),
)
def internalize(files: Inputs) -> Contents:
    from rsbuild.compiler import lower

    return {"internalized": _edited(files, "expanded", lower.internalize)}


def _core_libraries(subject: Subject) -> dict[str, Path | None]:
    runtime = subject.config.runtime_files
    return {"core": runtime.core, "relaxed core": runtime.relaxed_core}


@GRAPH.step(
    "compile",
    inputs=("internalized", "record"),
    outputs=(
        Output("code", "steps/{target}/{script}.o"),
        Output("report", "{target}/{script}.vectorization.txt", beside="{stem}.vectorization.txt"),
    ),
    tools=("LLVM",),
    scan=_core_libraries,
)
def compile_module(files: Inputs, target: Target, options: Options) -> Contents:
    """Object code, and what the vectoriser did with each kernel."""
    from rsbuild.compiler.lower import lower

    role = "relaxed core" if files.script.relaxed and "relaxed core" in files else "core"
    lowered = lower(_module(files, "internalized"), files.script, target, options, _if_present(files, role))
    return {"code": lowered.object_code, "report": _utf8(lowered.report)}


@GRAPH.step(
    "sysroot",
    outputs=(Output("sysroot", "steps/{target}/sysroot-{flavor}.zip"),),
    tools=("linker",),
    has_builder=False,
    message_variable="RSKITCOMSTR",
)
def make_sysroot(files: Inputs, target: Target, flavor: Flavor) -> Contents:
    return {"sysroot": sysroot.build(files.scratch, target, flavor)}


def _runtime_libraries(subject: Subject) -> dict[str, Path | None]:
    runtime = subject.config.runtime_files
    return {"runtime library": runtime.library, "compiler helpers": runtime.compiler_rt}


def _admit_name(subject: Subject) -> None:
    """A library that comes with a C header is found by its bare name, as the system's are."""
    if "header" in subject.config.flavor.companions:
        check_standalone_name(subject.script, subject.source)


@GRAPH.step(
    "link",
    inputs=("code", "record", "sysroot"),
    outputs=(
        Output("linked", "steps/{target}/{library}.unchecked"),
        Output("unstripped", "{target}/{library}.debug", beside="{name}.debug"),
    ),
    tools=("linker", "LLVM", "C library"),  # LLVM compiles the glue
    scan=_runtime_libraries,
    admit=_admit_name,
)
def link(files: Inputs, target: Target, flavor: Flavor) -> Contents:
    script, objects, exports = files.script, [files.on_disk("code")], None
    if script.language not in flavor.languages:
        suitable = flavor.for_language(script.language).name
        message = f"flavor {flavor.name} cannot build a script whose language is {script.language}"
        raise InputError(message, f'set RS_FLAVOR="{suitable}"')
    if flavor.embeds_runtime:
        glue = files.scratch / "glue.o"
        glue.write_bytes(flavor.bindings.glue_object(script, target))
        objects, exports = [glue, *objects], flavor.bindings.exports(script)
    image = linker.link(
        objects,
        target,
        flavor,
        soname=flavor.library_name(script.name),
        sysroot=sysroot.unpack(files["sysroot"], files.scratch),
        exports=exports,
        runtime_library=_if_present(files, "runtime library"),
        compiler_rt=_if_present(files, "compiler helpers"),
    )
    return {"linked": strip(image), "unstripped": image}


@GRAPH.step(
    "check",
    inputs=("linked", "record"),
    outputs=(
        Output("library", "{target}/{library}"),
        Output("manifest", "{target}/{library_stem}.json", beside="{stem}.json"),
    ),
)
def check(
    files: Inputs, target: Target, flavor: Flavor, options: Options, file_name: str, provenance: Table
) -> Contents:
    """Holds a library to its script's metadata and to Android's rules. Only one that passes gets its real name."""
    from rsbuild.bindings import support
    from rsbuild.check.gate import check_library

    image, exports = files["linked"], flavor.bindings.exports(files.script)
    has_slots = support.SLOTS in exports
    if has_slots and options.global_tables:
        exports += support.global_tables(files.script, image)
    check_library(files.on_disk("linked"), exports, target.abi, info=files.script if has_slots else None)
    manifest = Manifest(
        file_name, sha1(image), target.name, target.abi, flavor.name, asdict(options), __version__, provenance, exports
    )
    return {"library": image, "manifest": dump_versioned(vars(manifest))}


@GRAPH.step(
    "header",
    inputs=("record",),
    outputs=(Output("header", "include/{script}.h", among_users_files=True),),
    admit=lambda subject: check_standalone_name(subject.script, subject.source),
)
def header(files: Inputs) -> Contents:
    from rsbuild.bindings.c.header import header_text

    return {"header": _utf8(header_text(files.script))}


@GRAPH.step(
    "stand-in",
    inputs=("sysroot",),
    outputs=(Output("stand-in", "{script}"),),
    tools=("linker", "C library"),
    has_builder=False,
)
def stand_in(files: Inputs, target: Target, flavor: Flavor, file_name: str, exports: list[str]) -> Contents:
    """For running scripts off a device: one of Android's libraries, with as much of our runtime as `exports` names."""
    folder = sysroot.unpack(files["sysroot"], files.scratch)
    return {"stand-in": strip(linker.link([], target, flavor, soname=file_name, sysroot=folder, exports=exports))}


def _if_present(files: Inputs, role: str) -> Path | None:
    return files.on_disk(role) if role in files else None


def _module(files: Inputs, role: str) -> Module:
    from rsbuild.compiler.ir.parse import parse

    return parse(files[role].decode())


def _edited(files: Inputs, role: str, change: Callable[[Module, ScriptInfo], None]) -> bytes:
    from rsbuild.compiler.ir.text import to_text

    module = _module(files, role)
    change(module, files.script)
    return _utf8(to_text(module))


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
