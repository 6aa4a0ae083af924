"""The complete build, driven by variables on the command line."""

from __future__ import annotations

import gc
import os
import sys
from pathlib import Path

import SCons.Script
from SCons.Environment import Environment

from rsbuild.errors import Error, InputError
from rsbuild.model.flavor import JAVA
from rsbuild.scons import records
from rsbuild.scons.baseline import UPDATE_ALIAS, declare_baseline
from rsbuild.scons.cache import LocklessCacheDir
from rsbuild.scons.command_line import absolute, check_request, configure, help_text, read_variables
from rsbuild.scons.faults import as_errors
from rsbuild.scons.files import BuildFile, CheckedLibrary, file_of
from rsbuild.scons.goals import set_goals
from rsbuild.scons.java import declare_aar, declare_java
from rsbuild.scons.jnilibs import declare_jni_libs
from rsbuild.scons.libraries import declare_libraries
from rsbuild.scons.settings import Settings
from rsbuild.toolchain.target_files import BUNDLED

EXAMPLES = BUNDLED.with_name("examples") / "scripts"

_MOST_JOBS = 8  # each has a worker of about 150 MB


def build() -> None:
    """Call it from an SConstruct."""
    gc.set_threshold(200_000)  # nodes live until the end, so looking for garbage among them is wasted time
    if SCons.Script.GetOption("help"):
        SCons.Script.Help(help_text())
        return
    SCons.Script.SetOption("num_jobs", min(os.cpu_count() or 1, _MOST_JOBS))  # -j overrides it
    try:
        with as_errors():
            _declare(read_variables())
    except Error as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    gc.freeze()  # or Python would search them all once more as it exits


def _declare(variables: dict[str, str]) -> None:
    SCons.Script.DefaultEnvironment(tools=[])
    env = Environment(tools=[])
    env.fs.chdir(env.fs.Top, change_os_dir=True)  # from the SConstruct's folder, which may be in the package
    configure(env, variables)
    settings, out = Settings(env), absolute(variables["out"])
    for word in SCons.Script.COMMAND_LINE_TARGETS:
        check_request(word, env.fs.Top.get_abspath(), out)
    src = _src(settings, variables)

    _keep_records(env, Path(out, ".sconsign"), settings.folder.is_writable)
    is_folder = not src or src.is_dir()
    try:
        libraries = declare_libraries(settings, [env.fs.Entry(str(src))] if src else [])
    except InputError:
        if is_folder and settings.folder.ledger.steps.is_dir():
            settings.folder.settle()  # the last script may have been removed
        raise
    goals = _goals(settings, libraries, _gates(settings, libraries, variables["baseline"], complete=is_folder))

    settings.folder.settle()
    set_goals(env, goals)
    if variables["cache"] and not env.GetOption("clean"):
        env.CacheDir(absolute(variables["cache"]).replace("$", "$$"), LocklessCacheDir)


def _src(settings: Settings, variables: dict[str, str]) -> Path | None:
    """None for a build of the intrinsics alone."""
    if variables["src"]:
        return Path(absolute(variables["src"]))
    if settings.intrinsics and variables["intrinsics"]:
        return None
    if "src" in SCons.Script.ARGUMENTS:
        raise InputError("src= is empty", "give it a path, or leave it out")
    if not settings.env.GetOption("silent"):
        print("There is no src=, so this build is of the bundled examples.")
    return EXAMPLES


def _gates(settings: Settings, libraries: list[CheckedLibrary], baseline: str, *, complete: bool) -> list[BuildFile]:
    """The check of the libraries against `baseline=`, if that is given."""
    update = UPDATE_ALIAS in SCons.Script.COMMAND_LINE_TARGETS
    if baseline:
        file = file_of(settings.env.fs.File(absolute(baseline)))
        return declare_baseline(settings, file, libraries, update=update, complete=complete)
    if update:
        raise InputError(f"{UPDATE_ALIAS} needs a file to write", "add baseline=FILE")
    return []


def _goals(settings: Settings, libraries: list[CheckedLibrary], gates: list[BuildFile]) -> dict[str, list[BuildFile]]:
    """By alias. All are defaults, so that `scons -c` cleans them, and a plain build therefore gets only the first."""
    requested, cleaning = SCons.Script.COMMAND_LINE_TARGETS, settings.env.GetOption("clean")
    is_java = settings.configurations[0].flavor is JAVA
    built = [*(library.file for library in libraries), *(declare_java(settings, libraries) if is_java else ())]
    goals = {"libraries": [*built, *gates]}
    if requested or cleaning:
        goals["jniLibs"] = [*built, *declare_jni_libs(settings, settings.out.Dir("jniLibs"), libraries)]
    names_the_file = any(word.endswith(".aar") for word in requested)
    if "aar" in requested or (is_java and (cleaning or names_the_file)):
        goals["aar"] = [*built, *declare_aar(settings, libraries)]
    return goals


def _keep_records(env: Environment, name: Path, may_write: bool) -> None:
    """SCons would create its file of records, and the folder for it, even in a dry run."""
    if may_write:
        try:
            name.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot create this folder: {error.strerror}", place=name.parent) from None
    exists = may_write or name.with_suffix(".dblite").exists()
    env.SConsignFile(str(name).replace("$", "$$") if exists else None, records)
