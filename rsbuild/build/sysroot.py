"""The sysroot: what every library of one target and flavour is linked with. It stands in for an NDK.

It holds the compiler's helpers, a stub of each of the system's libraries, and rsbuild's runtime if the flavour uses it.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from rsbuild.build import archives
from rsbuild.build.fingerprint import sha1
from rsbuild.model.flavor import Flavor
from rsbuild.model.target import Target
from rsbuild.toolchain import linker, zig
from rsbuild.toolchain.scratch import lasting_folder
from rsbuild.toolchain.target_files import bundled_targets

OLDEST_API = 21
_SOURCES = Path(__file__).parents[1] / "runtime" / "helpers"
_HELPERS = ("half", "arithmetic")


def build(scratch: Path, target: Target, flavor: Flavor) -> bytes:
    """One archive, so that each link has one file to depend on. It is compressed, as each is also sent that file."""
    for name in _HELPERS:
        zig.compile_c(_SOURCES / f"{name}.c", scratch / f"{name}.o", target)
    if flavor.has_glue:
        flavor.bindings.compile_runtime(target, scratch / "runtime.o")
    if flavor.ships_runtime:
        name, own = flavor.runtime_library, flavor.of_its_runtime()
        _write_stubs(scratch, target, own)
        exports = flavor.bindings.runtime_exports(target)
        (scratch / name).write_bytes(linker.link([], target, own, soname=name, sysroot=scratch, exports=exports))
    else:
        _write_stubs(scratch, target, flavor)
    objects = (*_HELPERS, "runtime") if flavor.embeds_runtime else _HELPERS
    names = [*(f"{name}.o" for name in objects), *flavor.needed_libraries(target)]
    return archives.pack({name: (scratch / name).read_bytes() for name in names}, compress=True)


def unpacked(archive: bytes) -> Path:
    """In a worker, the folder with the archive's files. Its links share that."""
    whole = lasting_folder(sha1(archive)) / "whole"
    if not whole.exists():
        unpack(archive, whole.with_name("partial")).rename(whole)
    return whole


def unpack(archive: bytes, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in archives.unpack(archive).items():
        (folder / name).write_bytes(content)
    return folder


def _write_stubs(scratch: Path, target: Target, flavor: Flavor) -> None:
    from rsbuild.check.android.platform import platform_symbols

    abi = target.abi or next(t.abi for t in bundled_targets() if t.runtime_folder == target.runtime_folder)
    for name in flavor.needed_libraries(target):
        (scratch / name).write_bytes(_stub(scratch, name, platform_symbols(name, abi, OLDEST_API)))


def _stub(scratch: Path, name: str, symbols: Iterable[str]) -> bytes:
    """A library that exports the right names. It is never run, so they may all be aliases of any one function."""
    script = scratch / "aliases.ld"
    script.write_text("".join(f'"{symbol}" = __extendhfsf2;\n' for symbol in sorted(symbols) if _public(symbol)))
    arguments = ["-shared", "--threads=1", "-s", f"--soname={name}", "-o", "-"]
    return zig.run("ld.lld", [*arguments, scratch / "half.o", script]).require_success().output


def _public(symbol: str) -> bool:
    """Old versions of libc export compiler helpers by accident, and later ones do not."""
    return not symbol.startswith("__") or symbol.startswith(("__android_", "__stack_chk_", "__errno"))
