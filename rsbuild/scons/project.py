"""The complete build, driven by variables on the command line."""

from __future__ import annotations

import gc
import os
import sys
from pathlib import Path

import SCons.Script
from SCons.Environment import Environment

from rsbuild.errors import Error, InputError, from_system
from rsbuild.files import typed_path
from rsbuild.frontend.kinds import check_include_folders
from rsbuild.model.flavor import FLAVORS, JAVA
from rsbuild.scons import records
from rsbuild.scons.baseline import UPDATE_ALIAS, declare_baseline
from rsbuild.scons.cache import LocklessCacheDir
from rsbuild.scons.java import declare_aar, declare_java
from rsbuild.scons.jnilibs import declare_jni_libs
from rsbuild.scons.libraries import declare_libraries
from rsbuild.scons.settings import Settings
from rsbuild.scons.settled import Settled
from rsbuild.toolchain.target_files import BUNDLED, describe_targets, find_targets
from rsbuild.wording import suggestion

EXAMPLES = BUNDLED.with_name("examples") / "scripts"

_MOST_JOBS = 8  # each has a worker of about 150 MB

# name: (default, meaning)
VARIABLES = {
    "target": ("all", "names from the table below or target files, separated by commas"),
    "src": ("", "a script's source or bitcode, or a folder to search (default: the bundled examples)"),
    "input": ("any", "source or bitcode: only such files of src= count"),
    "api": ("", "the API level of source, 11 to 24 (default: its bitcode's, or the highest that suits it)"),
    "kernel_order": ("", "current, or definition for Java from before May 2016 (default: its bitcode's, or current)"),
    "include": ("", "more folders with headers, separated by commas"),
    "defines": ("", "macros as NAME or NAME=VALUE, separated by commas"),
    "relaxed": ("no", "yes lets OpenCL C use fast, relaxed maths"),
    "out": ("build", "the folder for everything that the build writes"),
    "flavor": ("support", "; ".join(f"{flavor.name}: {flavor.description}" for flavor in FLAVORS.values())),
    "bundle": ("", "with flavor=standalone, a NAME: all scripts go into one libNAME.so, with one thread pool"),
    "intrinsics": ("", "yes adds blur and the other image intrinsics (default: yes with flavor=java, or else no)"),
    "runtime": ("", "a folder like the SDK's renderscript/lib, whose files replace rsbuild's own definitions"),
    "vectorize": ("yes", "no gives scalar loops"),
    "global_tables": ("no", "yes adds the .rs.global_* tables that debuggers read"),
    "debug_checks": ("yes", "with flavor=java, no leaves out the checked code that a DEBUG context runs"),
    "cache": ("", "a folder in which builds share their results"),
    "baseline": ("", "a committed list of exports that the libraries must match"),
}
ALIASES = {
    "libraries": "builds and checks every library (the default)",
    "jniLibs": "also fills OUT/jniLibs/ABI/",
    "aar": "with flavor=java, also writes OUT/rsbuild.aar, which needs a JDK",
    UPDATE_ALIAS: "writes the libraries' exports to the file that baseline= names",
}


def build() -> None:
    """Call it from an SConstruct."""
    gc.set_threshold(200_000)  # nodes live until the end, so looking for garbage among them is wasted time
    if SCons.Script.GetOption("help"):
        SCons.Script.Help(_help())
        return
    SCons.Script.SetOption("num_jobs", min(os.cpu_count() or 1, _MOST_JOBS))  # -j overrides it
    try:
        _declare(_read_variables())
    except (Error, OSError) as error:
        print(from_system(error) if isinstance(error, OSError) else error, file=sys.stderr)
        sys.exit(2)
    gc.freeze()  # or Python would search them all once more as it exits


def _help() -> str:
    lines = [
        "Builds RenderScript and OpenCL, from source or bitcode, into libraries.",
        "",
        "Variables, as in target=arm64:",
    ]
    for name, (default, meaning) in VARIABLES.items():
        lines.append(f"  {name:16} {meaning}{f' (default: {default})' if default else ''}")
    lines += ["", "Aliases:", *(f"  {name:16} {meaning}" for name, meaning in ALIASES.items())]
    return "\n".join([*lines, "", "Targets:", describe_targets(), ""])


def _read_variables() -> dict[str, str]:
    """SCons' Variables would expand a `$` in a path."""
    for name, value in SCons.Script.ARGLIST:
        if name not in VARIABLES:
            raise InputError(f"unknown variable {name!r}", suggestion(name, VARIABLES))
        if not value and name == "out":
            raise InputError(f"{name}= is empty", "give it a path, or leave it out")
    return {name: SCons.Script.ARGUMENTS.get(name, default) for name, (default, _) in VARIABLES.items()}


def _declare(variables: dict[str, str]) -> None:
    def path(name: str) -> str:
        return str(Path(SCons.Script.Dir("#").get_abspath(), typed_path(variables[name])))

    SCons.Script.DefaultEnvironment(tools=[])
    env = Environment(tools=[])
    env.fs.chdir(env.fs.Top, change_os_dir=True)  # from the SConstruct's folder, which may be in the package
    for name in ("src", "out", "runtime", "cache", "baseline"):
        if variables[name]:
            _check_kind(name, Path(path(name)))
    env.Replace(
        RS_TARGET=find_targets(variables["target"]),
        RS_FLAVOR=variables["flavor"].replace("$", "$$"),
        RS_OUT=env.fs.Dir(path("out")),
        RS_RUNTIME=env.fs.Dir(path("runtime")) if variables["runtime"] else None,
        RS_BUNDLE=variables["bundle"],
        RS_INTRINSICS=variables["intrinsics"],
        RS_INPUT=variables["input"],
        RS_API=variables["api"],
        RS_KERNEL_ORDER=variables["kernel_order"],
        RS_INCLUDE=[env.fs.Dir(str(folder)) for folder in _include_folders(variables["include"], env)],
        RS_DEFINES=variables["defines"],
        RS_RELAXED=variables["relaxed"],
        RS_VECTORIZE=variables["vectorize"],
        RS_GLOBAL_TABLES=variables["global_tables"],
        RS_DEBUG_CHECKS=variables["debug_checks"],
    )
    settings = Settings(env)
    requested = SCons.Script.COMMAND_LINE_TARGETS
    for word in requested:
        _check_request(word, env.fs.Top.get_abspath(), path("out"))
    intrinsics_alone = settings.intrinsics and variables["intrinsics"] and not variables["src"]
    if SCons.Script.ARGUMENTS.get("src") == "" and not intrinsics_alone:
        raise InputError("src= is empty", "give it a path, or leave it out")
    if not variables["src"] and not intrinsics_alone and not env.GetOption("silent"):
        print("There is no src=, so this build is of the bundled examples.")

    _keep_records(env, Path(path("out"), ".sconsign"), settings.folder.is_writable)
    src = path("src") if variables["src"] else str(EXAMPLES)
    try:
        libraries = declare_libraries(settings, [] if intrinsics_alone else [env.fs.Entry(src)])
    except InputError:
        if Path(src).is_dir() and settings.folder.ledger.steps.is_dir():
            settings.folder.settle()  # the last script may have been removed
        raise
    gates = []
    if variables["baseline"]:
        baseline, update = env.fs.File(path("baseline")), UPDATE_ALIAS in requested
        gates = declare_baseline(settings, baseline, libraries, update=update, complete=Path(src).is_dir())
    elif UPDATE_ALIAS in requested:
        raise InputError(f"{UPDATE_ALIAS} needs a file to write", "add baseline=FILE")
    is_java = settings.configurations[0].flavor is JAVA
    built = [*libraries, *(declare_java(settings, libraries) if is_java else ())]
    goals = {"libraries": [*built, *gates]}
    if requested or env.GetOption("clean"):
        goals["jniLibs"] = [*built, *declare_jni_libs(settings, settings.out.Dir("jniLibs"), libraries)]
        if "aar" in requested or (is_java and (env.GetOption("clean") or any(w.endswith(".aar") for w in requested))):
            goals["aar"] = [*built, *declare_aar(settings, libraries)]

    settings.folder.settle()
    settled = Settled()
    for name, nodes in goals.items():  # SCons' time is quadratic in its default targets, so it is given aliases
        env.Default(env.Alias(name, settled.without(nodes)))  # the last two count as defaults only when cleaning
    if variables["cache"] and not env.GetOption("clean"):
        env.CacheDir(path("cache").replace("$", "$$"), LocklessCacheDir)


def _include_folders(text: str, env: Environment) -> tuple[Path, ...]:
    top = Path(env.fs.Top.get_abspath())
    names = [text] if "," in text and (top / typed_path(text)).is_dir() else filter(None, text.split(","))
    return check_include_folders(tuple(top / typed_path(name) for name in names))


def _keep_records(env: Environment, name: Path, may_write: bool) -> None:
    """SCons would create its file of records, and the folder for it, even in a dry run."""
    if may_write:
        try:
            name.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot create this folder: {error.strerror}", place=name.parent) from None
    exists = may_write or name.with_suffix(".dblite").exists()
    env.SConsignFile(str(name).replace("$", "$$") if exists else None, records)


def _check_kind(name: str, path: Path) -> None:
    """SCons raises a TypeError where it meets a file in place of a folder, or the reverse."""
    if file := next((parent for parent in path.parents if parent.exists() and not parent.is_dir()), None):
        raise InputError(f"{name}= leads through {file}, which is not a folder", place=path)
    if name in ("out", "runtime", "cache") and path.exists() and not path.is_dir():
        raise InputError(f"{name}= must name a folder, and this is a file", place=path)
    if name == "baseline" and path.is_dir():
        raise InputError("baseline= must name a file, and this is a folder", place=path)


def _check_request(word: str, top: str, out: str) -> None:
    """SCons would call any file or folder that exists up to date, and build nothing."""
    path = Path(os.path.normpath(Path(top, word.removeprefix("#").lstrip("/") if word[:1] == "#" else word)))
    everything = path == Path(top) and Path(top, "SConstruct").is_file()
    if not (word in ALIASES or everything or path.is_relative_to(os.path.normpath(out))):
        note = f"to build the scripts there, write src={word}" if path.exists() else suggestion(word, ALIASES)
        raise InputError(f"{word!r} is neither an alias nor a file under out=", note)
