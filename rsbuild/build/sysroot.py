"""The sysroot: what every library of one target and flavour is linked with. It stands in for an NDK.

It holds the compiler's helpers, a stub of each shared library, and the runtime if the flavour embeds it.
"""

from __future__ import annotations

import io
from collections.abc import Iterable
from pathlib import Path

from rsbuild.model.flavor import Flavor
from rsbuild.model.target import Target
from rsbuild.toolchain import zig
from rsbuild.toolchain.target_files import bundled_targets

OLDEST_API = 21
_SOURCES = Path(__file__).parents[1] / "runtime" / "helpers"
_HELPERS = ("half", "arithmetic")


def build(scratch: Path, target: Target, flavor: Flavor) -> bytes:
    """One archive, so that each link has one file to depend on."""
    import zipfile

    from rsbuild.check.android.platform import platform_symbols

    for name in _HELPERS:
        zig.compile_c(_SOURCES / f"{name}.c", scratch / f"{name}.o", target)
    if flavor.embeds_runtime:
        flavor.bindings.compile_runtime(target, scratch / "runtime.o")
    files = {path.name: path.read_bytes() for path in sorted(scratch.glob("*.o"))}
    abi = target.abi or next(t.abi for t in bundled_targets() if t.runtime_folder == target.runtime_folder)
    for name in flavor.needed_libraries(target):
        files[name] = _stub(scratch, name, platform_symbols(name, abi, OLDEST_API))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(zipfile.ZipInfo(name), content)  # with a fixed date
    return archive.getvalue()


def unpack(archive: bytes, folder: Path) -> Path:
    import zipfile

    with zipfile.ZipFile(io.BytesIO(archive)) as reader:
        reader.extractall(folder)
    return folder


def _stub(scratch: Path, name: str, symbols: Iterable[str]) -> bytes:
    """A library that exports the right names. It is never run, so they may all be aliases of any one function."""
    script = scratch / "aliases.ld"
    script.write_text("".join(f'"{symbol}" = __extendhfsf2;\n' for symbol in sorted(symbols) if _public(symbol)))
    arguments = ["-shared", "--threads=1", "-s", f"--soname={name}", "-o", "-"]
    return zig.run("ld.lld", [*arguments, scratch / "half.o", script]).require_success().output


def _public(symbol: str) -> bool:
    """Old versions of libc export compiler helpers by accident, and later ones do not."""
    return not symbol.startswith("__") or symbol.startswith(("__android_", "__stack_chk_", "__errno"))
