"""Compiles and runs C programs on this machine."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from rsbuild.api.cache import built_library, new_driver
from rsbuild.bindings.c import standalone
from rsbuild.build.graph import Subject
from rsbuild.model.configuration import Configuration
from rsbuild.model.record import load_info
from rsbuild.toolchain import pool, zig
from rsbuild.toolchain.target_files import find_target
from tests.support.sysroots import sysroot_folder

STRICT = ("-Wall", "-Wextra", "-Werror")


def execute(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, check=False, **options)
    assert (done.returncode, done.stderr) == (0, b""), (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


def cc(*arguments):
    """The system's compiler if there is one; the wheel's first builds itself a libc."""
    execute(*(["cc"] if shutil.which("cc") else [zig.executable(), "cc"]), *arguments)


def standalone_library(source, target="host"):
    """Its header lies beside it."""
    return built_library(source, Configuration(find_target(target), "standalone"))[0]


def link_flags(*libraries):
    return [flag for library in libraries for flag in (library, f"-I{library.parent}", f"-Wl,-rpath,{library.parent}")]


@cache
def _library_parts(source):
    """The header, version script, glue and code of a library for this machine, by their files' suffixes."""
    host, driver = find_target("host"), new_driver()
    subject = Subject(source.stem, source, host.bits, Configuration(host, "standalone"))
    info = load_info(driver.content("record", subject).decode())
    return {
        ".h": driver.content("header", subject),
        ".map": f"{{ global: {source.stem}_*; local: *; }};".encode(),
        ".glue.o": pool.run("link", source, standalone.glue_object, info, host),
        ".o": driver.content("code", subject),
    }


def sanitized_libraries(sources, sanitizer, folder):
    """Links each script with a runtime built for the sanitizer. Returns the flags that a program needs to use them."""
    flags = [f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all", "-g", "-O1", "-pthread", "-fPIC"]
    probe = f"cc -xc - {flags[0]} -o probe && ./probe"
    if subprocess.run(
        probe, shell=True, cwd=folder, input=b"int main(){}", capture_output=True, check=False
    ).returncode:
        pytest.skip("needs a system compiler with this sanitizer")
    host, runtime = find_target("host"), folder / "runtime.o"
    standalone.write_includes(folder, host)
    runtime_flags = ["-ffreestanding", "-fno-strict-aliasing", f"-I{folder}"]
    cc(*flags, *runtime_flags, "-c", standalone.SOURCE, "-o", runtime)
    helpers = sysroot_folder(host, "standalone", folder) / "half.o"
    for source in sources:
        stem = folder / source.stem
        for suffix, content in _library_parts(source).items():
            Path(f"{stem}{suffix}").write_bytes(content)
        parts = (f"{stem}.glue.o", f"{stem}.o", runtime, helpers, "-lm")
        cc(*flags, "-shared", *parts, f"-Wl,--version-script={stem}.map", "-o", folder / f"lib{source.stem}.so")
    return [*flags, f"-I{folder}", *folder.glob("lib*.so")]
