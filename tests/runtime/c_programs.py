"""Compiles and runs C programs on this machine."""

import shutil
import subprocess

from rsbuild.configuration import Configuration
from rsbuild.run.cache import built_library
from rsbuild.target_files import find_target
from rsbuild.toolchain import zig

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
