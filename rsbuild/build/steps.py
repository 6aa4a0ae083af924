"""The six steps, each a function from files to files: info, expand, internalize, compile, link, check.

They run in workers. Each imports what it needs when it runs, so that naming one costs a build nothing.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.model.configuration import Configuration, unstripped_path
from rsbuild.model.options import Options
from rsbuild.model.target import Target

if TYPE_CHECKING:
    from rsbuild.compiler.ir.module import Module
    from rsbuild.model.script import ScriptInfo


def info(source: Path, bits: int, record: Path, module: Path, yields_prefix: bool = False) -> tuple[str, ...]:
    """Writes what the script exports, and its code as text. Returns the warnings."""
    from rsbuild.frontend.bitcode.read import read_script
    from rsbuild.model.record import dump_info

    script, text = read_script(source, bits)
    write_whole(record, dump_info(replace(script, yields_prefix=yields_prefix)))
    write_whole(module, text)
    return script.warnings


def expand(module: Path, record: Path, out: Path) -> None:
    from rsbuild.compiler.lower import expand

    _edit(expand, module, record, out)


def internalize(module: Path, record: Path, out: Path) -> None:
    from rsbuild.compiler.lower import internalize

    _edit(internalize, module, record, out)


def compile_module(module: Path, record: Path, config: Configuration, out: Path, report: Path) -> None:
    """Writes object code, and what the vectoriser did with each kernel."""
    from rsbuild.compiler.lower import lower

    script = read_record(record)
    core_library = (script.relaxed and config.runtime_files.relaxed_core) or config.runtime_files.core
    lowered = lower(_read_module(module), script, config.target, config.options, core_library)
    write_whole(out, lowered.object_code)
    write_whole(report, lowered.report)


def link(code: Path, record: Path, config: Configuration, kit: Path, out: Path, unstripped: Path) -> None:
    from rsbuild.toolchain import linker

    script = read_record(record)
    link_objects = partial(
        linker.link,
        out=out,
        target=config.target,
        soname=config.library_name(script.name),
        kit=kit,
        flavor=config.flavor,
        runtime=config.runtime_files,
        unstripped=unstripped,
    )
    if config.standalone:
        from rsbuild.bindings.c import standalone

        with tempfile.TemporaryDirectory() as scratch:
            glue = Path(scratch, "glue.o")
            glue.write_bytes(standalone.glue_object(script, config.target))
            link_objects([glue, code], exports=standalone.exports(script))
    elif script.language == "opencl":
        raise InputError("an OpenCL module can only be a standalone library", 'set RS_FLAVOR="standalone"')
    else:
        link_objects([code])


def check(linked: Path, record: Path, config: Configuration, out: Path) -> None:
    """Holds a library to its script's metadata and to Android's rules. Only one that passes is copied to `out`."""
    from rsbuild.check.gate import check_library

    script, image = read_record(record), linked.read_bytes()
    if config.standalone:
        from rsbuild.bindings.c import standalone

        check_library(linked, standalone.exports(script), config.target.abi)
    else:
        exports = [*script.exported_functions(), *(variable.name for variable in script.variables), ".rs.info"]
        if config.options.global_tables:
            exports.append(".rs.global_entries")
            if script.variables or b".rs.global_names\0" in image:  # the arrays come together, unless they are empty
                exports += (f".rs.global_{table}" for table in ("names", "addresses", "sizes", "properties"))
        check_library(linked, exports, config.target.abi, info=script)
    write_whole(out, image)


def header(record: Path, out: Path) -> None:
    from rsbuild.bindings.c import standalone

    write_whole(out, standalone.header_text(read_record(record)))


def read_record(record: Path) -> ScriptInfo:
    from rsbuild.model.record import load_info

    return load_info(record.read_text(encoding="utf-8"))


def _read_module(path: Path) -> Module:
    from rsbuild.compiler.ir.parse import parse

    return parse(path.read_text(encoding="utf-8"))


def _edit(change: Callable[[Module, ScriptInfo], None], path: Path, record: Path, out: Path) -> None:
    from rsbuild.compiler.ir.text import to_text

    module = _read_module(path)
    change(module, read_record(record))
    write_whole(out, to_text(module))


def build_library(
    source: Path, target: Target, flavor: str, options: Options, out_dir: Path, runtime: Path | None = None,
    find_kit: Callable[[Target, str], Path] | None = None,
) -> Path:  # fmt: skip
    """Chains the steps without SCons, and returns the library.

    Beside it go its unstripped copy, NAME.info.json, NAME.info.ll, NAME.vectorization.txt and, if it is standalone,
    NAME.h.
    """
    from rsbuild.build.sysroot import shared_kit
    from rsbuild.toolchain.pool import run

    out_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        record, module, code, report, linked, unstripped = (
            Path(scratch, name) for name in ("info.json", "code.ll", "code.o", "report", "linked", "unstripped")
        )
        run("info", source, info, source, target.bits, record, module)
        script = read_record(record)
        config = Configuration(target, "standalone" if script.language == "opencl" else flavor, options, runtime)
        library = out_dir / config.library_name(script.name)
        text = module.read_bytes()
        run("expand", source, expand, module, record, module)
        run("internalize", source, internalize, module, record, module)
        run("compile", source, compile_module, module, record, config, code, report)
        kit = (find_kit or shared_kit)(target, config.flavor)
        run("link", source, link, code, record, config, kit, linked, unstripped)
        if config.standalone:
            run("header", source, header, record, out_dir / f"{script.name}.h")
        run("check", source, check, linked, record, config, library)
        write_whole(unstripped_path(library), unstripped.read_bytes())
        write_whole(out_dir / f"{script.name}.info.ll", text)
        write_whole(out_dir / f"{script.name}.info.json", record.read_bytes())
        write_whole(out_dir / f"{script.name}.vectorization.txt", report.read_bytes())
    return library
