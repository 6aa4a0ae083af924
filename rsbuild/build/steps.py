"""Every step of a build, each declared once. Builders, cache keys, manifests and messages all follow from these.

A step's function takes its inputs and the settings that it names (see `tasks.py`), and returns the content of its
outputs. It runs in a worker, and imports what it needs there, so that a build with nothing to do stays quick.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rsbuild.bindings.c.names import check_standalone_name
from rsbuild.build import aar, archives, linking, source_files, sysroot
from rsbuild.build.fingerprint import Table
from rsbuild.build.graph import SOURCE, WARNINGS, Contents, Graph, Output, Subject
from rsbuild.build.inputs import Inputs
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import wrapped_hashes
from rsbuild.frontend.discovery import WORD_SIZES
from rsbuild.frontend.isolated import DAMAGED_BITCODE
from rsbuild.frontend.kinds import is_source
from rsbuild.model.flavor import Flavor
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
    hashes = tuple(sorted({digest for path in context.bitcode for digest in wrapped_hashes(path, path.read_bytes())}))
    by_size = {
        bits: {"record": dump_info(replace(info, bitcode_sha1s=hashes)), "module": module}
        for bits, (info, module) in sorted(compiled.items())
    }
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
        path, content = files.real_path("compiled"), files["compiled"]
        script, text = read_script(path, bits, content)
        script = replace(script, bitcode_sha1s=tuple(wrapped_hashes(path, content)))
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
    lowered = lower(_module(files, "internalized"), files.script, target, options, files.on_disk_if_given(role))
    return {"code": lowered.object_code, "report": _utf8(lowered.report)}


@GRAPH.step(
    "guard",
    inputs=("internalized", "record"),
    outputs=(Output("checked code", "steps/{target}/checked/{script}.o"),),
    tools=("LLVM",),
    has_builder=False,
)
def guard(files: Inputs, target: Target) -> Contents:
    """A second object for Java's debug contexts, which checks each access. It is empty if the script makes none."""
    from rsbuild.compiler.lower_checked import has_checks, lower_checked

    script = files.script
    return {
        "checked code": lower_checked(_module(files, "internalized"), script, target) if has_checks(script) else b""
    }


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


def _checked_code(subject: Subject) -> tuple[str, ...]:
    return ("checked code",) if subject.config.flavor.ships_runtime and subject.config.options.debug_checks else ()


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
    further_inputs=_checked_code,
)
def link(files: Inputs, target: Target, flavor: Flavor) -> Contents:
    script = files.script
    checked_code = files["checked code"] if "checked code" in files.roles() else b""
    if checked_code:
        from rsbuild.bindings.java.libraries import with_checked_copy

        objects = with_checked_copy(files["code"], checked_code, script, target)
    else:
        objects = linking.with_glue(files["code"], script, target, flavor)
    exports = flavor.bindings.exports(script) if flavor.has_glue else None
    image = linking.link(files, objects, target, flavor, flavor.library_name(script.name), exports)
    warning = "" if flavor.has_glue else script.order_warning  # the others' callers are generated with the library
    return {"linked": strip(image), "unstripped": image, WARNINGS: _utf8(warning)}


@GRAPH.step(
    "check",
    inputs=("linked", "record"),
    outputs=(
        Output("library", "{target}/{library}", is_library=True),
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
    manifest = linking.manifest_of(image, file_name, exports, target, flavor, options, provenance)
    return {"library": image, "manifest": manifest}


@GRAPH.step(
    "bundle",
    inputs=("sysroot",),  # and "code N" and "record N" of each member
    outputs=(
        Output("bundle", "{target}/{library}", is_library=True),
        Output("bundle's manifest", "{target}/{library_stem}.json"),
        Output("unstripped bundle", "{target}/{library}.debug"),
    ),
    tools=("linker", "LLVM", "C library"),
    scan=_runtime_libraries,
    has_builder=False,
)
def bundle(
    files: Inputs, target: Target, flavor: Flavor, options: Options, file_name: str, provenance: Table
) -> Contents:
    """Links and checks several scripts as one library, in which they share one runtime."""
    from rsbuild.model.record import load_info
    from rsbuild.toolchain.symbols import set_apart

    end = linking.end_of_variables(target)
    objects: list[bytes] = []
    owners: dict[str, str] = {}  # the script of each export
    for number in range(sum(role.startswith("code ") for role in files.roles())):
        script = load_info(files[f"record {number}"].decode())
        for name in (own := flavor.bindings.exports(script)):
            if (owner := owners.setdefault(name, script.name)) != script.name:
                raise InputError(f"the scripts {owner} and {script.name} would both export {name}", "rename one")
        parts = linking.with_glue(files[f"code {number}"], script, target, flavor)
        objects += set_apart([*parts, end], f"{script.name}:", keep=own)
    exports = list(owners)
    unstripped = linking.link(files, objects, target, flavor, file_name, exports)
    linking.check_image(files, image := strip(unstripped), file_name, exports, target)
    manifest = linking.manifest_of(image, file_name, exports, target, flavor, options, provenance)
    return {"bundle": image, "bundle's manifest": manifest, "unstripped bundle": unstripped}


@GRAPH.step(
    "runtime",
    inputs=("sysroot",),
    outputs=(
        Output("runtime", "{target}/{runtime_stem}.so", is_library=True),
        Output("runtime's manifest", "{target}/{runtime_stem}.json"),
        Output("unstripped runtime", "{target}/{runtime_stem}.so.debug"),
    ),
    has_builder=False,
)
def runtime(files: Inputs, target: Target, flavor: Flavor, file_name: str, provenance: Table) -> Contents:
    """Checks the runtime library that scripts were linked against, which is in the sysroot."""
    unstripped = archives.unpack(files["sysroot"])[file_name]
    image, exports = strip(unstripped), linking.exported_by(unstripped)
    linking.check_image(files, image, file_name, exports, target)
    manifest = linking.manifest_of(image, file_name, exports, target, flavor, Options(), provenance)
    return {"runtime": image, "runtime's manifest": manifest, "unstripped runtime": unstripped}


@GRAPH.step("api", outputs=(Output("java api", "steps/java/.api.zip"),), has_builder=False)
def java_api(files: Inputs) -> Contents:
    from rsbuild.bindings.java.api import api_sources, desktop_sources

    sources = {f"java/{name}": text for name, text in api_sources().items()}
    return {"java api": archives.pack(sources | {f"desktop/{name}": text for name, text in desktop_sources().items()})}


@GRAPH.step("reflect", inputs=("compiled",), outputs=(Output("classes", "steps/java/{script}.zip"),), has_builder=False)
def reflect(files: Inputs, file_stem: str) -> Contents:
    """A script's ScriptC_ class, and a ScriptField_ class for each struct that it exports."""
    from rsbuild.bindings.java.classes import script_classes
    from rsbuild.model.record import load_info

    compiled = json.loads(files["compiled"])
    narrow, wide = (load_info(compiled[str(bits)]["record"]) for bits in WORD_SIZES)
    sources = script_classes(narrow, wide, file_stem)
    return {"classes": archives.pack({f"java/{name}": text for name, text in sources.items()})}


@GRAPH.step(
    "javac",  # its inputs are "sources N": the archives of the two steps above
    outputs=(Output("jar", "steps/java/.classes.jar"),),
    scan=lambda subject: {f"JDK {path.name}": path} if (path := aar.jdk_identity()) else {},
    has_builder=False,
)
def javac(files: Inputs) -> Contents:
    given = {str(files.real_path(role)): files[role] for role in files.roles() if role.startswith("sources ")}
    return {"jar": aar.compile_classes(archives.merge(given), files.scratch)}


@GRAPH.step(
    "aar",
    inputs=("jar",),  # and each "library ABI/NAME"
    outputs=(Output("aar", "rsbuild.aar"),),
    has_builder=False,
)
def android_archive(files: Inputs, problems: list[str]) -> Contents:
    if problems:
        raise InputError(problems[0], "name one target for each ABI, or `all`", "aar")
    libraries = {role.removeprefix("library "): files[role] for role in files.roles() if role != "jar"}
    return {"aar": aar.pack_aar(files["jar"], libraries)}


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
    folder = sysroot.unpacked(files["sysroot"])
    return {"stand-in": strip(linker.link([], target, flavor, soname=file_name, sysroot=folder, exports=exports))}


def _module(files: Inputs, role: str) -> Module:
    from rsbuild.compiler.ir.handover import take_over

    return take_over(files[role].decode())


def _edited(files: Inputs, role: str, change: Callable[[Module, ScriptInfo], None]) -> bytes:
    from rsbuild.compiler.ir.handover import hand_over
    from rsbuild.compiler.ir.text import to_text

    module = _module(files, role)
    change(module, files.script)
    hand_over(module, text := to_text(module))
    return _utf8(text)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
