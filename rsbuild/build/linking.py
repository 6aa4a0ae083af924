"""What the steps that make libraries share: glue round a script's code, the link, and the check with its manifest."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rsbuild import __version__
from rsbuild.build import sysroot
from rsbuild.build.fingerprint import Table, sha1
from rsbuild.build.inputs import Inputs
from rsbuild.errors import InputError
from rsbuild.model.flavor import Flavor
from rsbuild.model.manifest import Manifest, dump_versioned
from rsbuild.model.options import Options
from rsbuild.model.target import Target
from rsbuild.toolchain import linker, zig

if TYPE_CHECKING:
    from rsbuild.model.script import ScriptInfo


def with_glue(code: bytes, script: ScriptInfo, target: Target, flavor: Flavor) -> list[bytes]:
    """The objects of one script, in the order of the link."""
    if script.language not in flavor.languages:
        suitable = flavor.for_language(script.language).name
        message = f"flavor {flavor.name} cannot build a script whose language is {script.language}"
        raise InputError(message, f'set RS_FLAVOR="{suitable}"')
    if not flavor.has_glue:
        return [code]
    return [flavor.bindings.glue_object(script, target), code]


def end_of_variables(target: Target) -> bytes:
    """An object to follow a script in a bundle, so that its instances swap only its own variables.

    The glue marks where they start. In a library of one script, the runtime comes next and marks their end.
    """
    markers = "".join(
        f".section .{section}\n.globl rsbuild_{section}_end\nrsbuild_{section}_end: .zero 1\n"
        for section in ("data", "bss")
    )
    arguments = [f"--target={target.triple}", "-x", "assembler", "-c", "-", "-o", "-"]
    return zig.run("clang", arguments, markers).require_success().output


def link(
    files: Inputs, objects: Sequence[bytes], target: Target, flavor: Flavor, soname: str, exports: list[str] | None
) -> bytes:
    return linker.link(
        [files.save(f"object-{number}.o", content) for number, content in enumerate(objects)],
        target,
        flavor,
        soname=soname,
        sysroot=sysroot.unpacked(files["sysroot"]),
        exports=exports,
        runtime_library=files.on_disk_if_given("runtime library"),
        compiler_rt=files.on_disk_if_given("compiler helpers"),
    )


def check_image(files: Inputs, image: bytes, name: str, exports: list[str], target: Target) -> None:
    """For a library that its own step has just linked."""
    from rsbuild.check.gate import check_library

    path = files.save(name, image)
    try:
        check_library(path, exports, target.abi)
    except InputError as error:
        error.rename_files(lambda text: text.replace(str(path), f"{target.name}/{path.name}"))
        raise


def exported_by(image: bytes) -> list[str]:
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    table = ELFFile(io.BytesIO(image)).get_section_by_name(".dynsym")
    assert isinstance(table, SymbolTableSection)
    return sorted(symbol.name for symbol in table.iter_symbols() if symbol["st_shndx"] != "SHN_UNDEF")


def manifest_of(
    image: bytes, name: str, exports: list[str], target: Target, flavor: Flavor, options: Options, provenance: Table
) -> bytes:
    manifest = Manifest(
        name, sha1(image), target.name, target.abi, flavor.name, vars(options), __version__, provenance, exports
    )
    return dump_versioned(vars(manifest))
