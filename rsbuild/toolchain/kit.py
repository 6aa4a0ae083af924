"""The link kit: what every library of one target and flavour is linked with. It stands in for an NDK."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.target import Target, bundled_targets
from rsbuild.toolchain import zig

OLDEST_API = 21
_HERE = Path(__file__).parent
_HELPERS = ("half", "arithmetic")


def kit_files(target: Target, flavor: str) -> list[str]:
    objects = [*_HELPERS, "runtime"] if flavor == "standalone" else _HELPERS
    return [*(f"{name}.o" for name in objects), *(f"{name}.stub" for name in stub_names(target, flavor))]


def stub_names(target: Target, flavor: str) -> list[str]:
    own = ["libRSSupport"] if flavor == "support" else ["liblog"] if target.is_android else []
    return [*own, "libm", "libc"] if target.is_android else own


@cache
def host_libraries() -> tuple[Path, ...]:
    """This machine's C and maths libraries. Stubs would lack glibc's symbol versions, and get its oldest code."""
    mapped = (Path(line.split(maxsplit=5)[-1]) for line in Path("/proc/self/maps").read_text().splitlines())
    libc = next((path for path in mapped if re.fullmatch(r"(libc|ld-musl)(-.+)?\.so[.\d]*", path.name)), None)
    if not libc:
        raise InputError("target host needs a C library to link with, and this Python uses none")
    return (*(path for name in ("libm.so.6", "libpthread.so.0") if (path := libc.with_name(name)).exists()), libc)


def write_kit(folder: Path, target: Target, flavor: str) -> None:
    from rsbuild.elf.platform import platform_symbols

    for name in _HELPERS:
        zig.compile_c(_HERE / "helpers" / f"{name}.c", folder / f"{name}.o", target)
    abi = target.abi or next(t.abi for t in bundled_targets() if t.runtime_folder == target.runtime_folder)
    for name in stub_names(target, flavor):
        _write_stub(folder, name, platform_symbols(f"{name}.so", abi, OLDEST_API))
    if flavor == "standalone":
        from rsbuild.runtime import standalone

        standalone.compile_runtime(target, folder / "runtime.o")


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
