"""Links objects into a library that every Android from 5.0 on loads, and that Google Play accepts."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.model.flavor import Flavor
from rsbuild.model.target import Target
from rsbuild.toolchain import zig

_FLAGS = (
    "-shared",
    "-Bsymbolic",  # instances are copies with one SONAME, and each needs its own globals
    "--no-undefined",
    "--gc-sections",
    "--exclude-libs=ALL",
    "--build-id=sha1",
    "--eh-frame-hdr",
    "--hash-style=both",  # before Android 6 the loader knows only DT_HASH
    "--pack-dyn-relocs=none",
    "--no-rosegment",  # before Android 10 crash reports cannot unwind past a separate read-only segment
    "--threads=1",  # builds are parallel by library
    *("-z", "max-page-size=16384", "-z", "common-page-size=16384"),  # the second pads RELRO to a whole page
    *("-z", "relro", "-z", "now", "-z", "text", "-z", "noexecstack"),
)


def link(
    objects: Sequence[Path],
    target: Target,
    flavor: Flavor,
    *,
    soname: str,
    sysroot: Path,
    exports: Sequence[str] | None = None,
    runtime_library: Path | None = None,
    compiler_rt: Path | None = None,
) -> bytes:
    """The library, unstripped. With `exports` (names or globs) all else becomes local.

    The last two are the user's own, from `runtime=`.
    """
    needed = {name: sysroot / name for name in flavor.needed_libraries(target)}
    if runtime_library:
        needed[flavor.runtime_library] = runtime_library
    inputs = [
        *objects,
        *([sysroot / "runtime.o"] if flavor.embeds_runtime else []),
        # The first definition wins, and an archive gives only what is still undefined at its turn.
        sysroot / "half.o",
        *filter(None, [compiler_rt]),
        sysroot / "arithmetic.o",
        *needed.values(),
        *(() if target.is_android else host_libraries()),
    ]
    arguments = [*_FLAGS, *target.linker_flags.split(), f"--soname={soname}", "-o", "-"]
    arguments += ["--as-needed"] if flavor.has_glue else []
    arguments += (str(path.absolute()) for path in inputs)
    if exports is None:
        outcome = zig.run("ld.lld", arguments)
    else:
        with _temporary_file(_version_script(exports)) as script:
            outcome = zig.run("ld.lld", [*arguments, f"--version-script={script}"])
    if outcome.status:
        _blame_input(outcome.messages, runtime_library, compiler_rt)
    return outcome.require_success().output


@cache
def host_libraries() -> tuple[Path, ...]:
    """This machine's C and maths libraries. Stubs would lack glibc's symbol versions, and get its oldest code."""
    mapped = (Path(line.split(maxsplit=5)[-1]) for line in Path("/proc/self/maps").read_text().splitlines())
    libc = next((path for path in mapped if re.fullmatch(r"(libc|ld-musl)(-.+)?\.so[.\d]*", path.name)), None)
    if not libc:
        raise InputError("target host needs a C library to link with, and this Python uses none")
    return (
        *(path for name in ("libm.so.6", "libpthread.so.0") if (path := libc.with_name(name)).exists()),
        libc,
    )


@contextmanager
def _temporary_file(text: str) -> Iterator[str]:
    """Closed, unlike a NamedTemporaryFile, which no other program can open on Windows."""
    descriptor, name = tempfile.mkstemp()
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
        yield name
    finally:
        Path(name).unlink()


def _version_script(exports: Sequence[str]) -> str:
    names = "".join(f"{name}; " if name.endswith("*") else f'"{name}"; ' for name in exports)
    return f"{{ {names} local: *; }};\n"


def _blame_input(messages: str, runtime_library: Path | None, compiler_rt: Path | None) -> None:
    """Raises if the fault that lld reports is in something that the user gave."""
    if missing := re.findall(r"error: undefined (?:\w+ )?symbol: (.*)", messages):
        searched = f"{runtime_library or 'the runtime'}, libm and libc"
        raise InputError(
            f"nothing defines {', '.join(missing)}", f"the library would fail to load; searched {searched}"
        )
    for path in filter(None, (runtime_library, compiler_rt)):
        if str(path.absolute()) in messages:
            reason = messages.splitlines()[0].partition("error: ")[2].replace(str(path.absolute()), path.name)
            raise InputError(f"cannot link with this file: {reason}", "is it whole, and for this target's ABI?", path)
