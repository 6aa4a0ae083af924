"""The link kit: what every library of one target and flavour is linked with. It stands in for an NDK."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from pathlib import Path

from rsbuild.files import write_whole
from rsbuild.locks import ProcessLock
from rsbuild.model.target import Target
from rsbuild.toolchain import pool, zig
from rsbuild.toolchain.linker import stub_names
from rsbuild.toolchain.target_files import bundled_targets

OLDEST_API = 21
_SOURCES = Path(__file__).parents[1] / "runtime" / "helpers"
_HELPERS = ("half", "arithmetic")
_kits: dict[tuple[Target, str], tempfile.TemporaryDirectory[str]] = {}
_kits_lock = ProcessLock()


def kit_files(target: Target, flavor: str) -> list[str]:
    objects = [*_HELPERS, "runtime"] if flavor == "standalone" else _HELPERS
    return [*(f"{name}.o" for name in objects), *(f"{name}.stub" for name in stub_names(target, flavor))]


def write_kit(folder: Path, target: Target, flavor: str) -> None:
    from rsbuild.check.android.platform import platform_symbols

    for name in _HELPERS:
        zig.compile_c(_SOURCES / f"{name}.c", folder / f"{name}.o", target)
    abi = target.abi or next(t.abi for t in bundled_targets() if t.runtime_folder == target.runtime_folder)
    for name in stub_names(target, flavor):
        _write_stub(folder, name, platform_symbols(f"{name}.so", abi, OLDEST_API))
    if flavor == "standalone":
        from rsbuild.bindings.c import standalone

        standalone.compile_runtime(target, folder / "runtime.o")


def shared_kit(target: Target, flavor: str) -> Path:
    """A link kit that lasts as long as this process."""
    with _kits_lock:
        if (target, flavor) not in _kits:
            folder = tempfile.TemporaryDirectory(prefix="rsbuild-kit-")
            pool.run("link kit", target.name, write_kit, Path(folder.name), target, flavor)
            _kits[target, flavor] = folder
        return Path(_kits[target, flavor].name)


def _write_stub(folder: Path, name: str, symbols: Iterable[str]) -> None:
    """A library that exports the right names. It is never run, so they may all be aliases of any one function."""
    with tempfile.TemporaryDirectory() as scratch:
        script = Path(scratch, "aliases.ld")
        script.write_text("".join(f'"{symbol}" = __extendhfsf2;\n' for symbol in sorted(symbols) if _public(symbol)))
        arguments: list[str | Path] = ["-shared", "--threads=1", "-s", f"--soname={name}.so", "-o", "-"]
        stub = zig.run("ld.lld", [*arguments, (folder / "half.o").absolute(), script]).require_success()
    write_whole(folder / f"{name}.stub", stub.output)


def _public(symbol: str) -> bool:
    """Old versions of libc export compiler helpers by accident, and later ones do not."""
    return not symbol.startswith("__") or symbol.startswith(("__android_", "__stack_chk_", "__errno"))
