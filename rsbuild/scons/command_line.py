"""The variables and aliases of the complete build: their help, their checks, and the RS_* variables that they set."""

from __future__ import annotations

import os
from pathlib import Path

import SCons.Script
from SCons.Environment import Environment

from rsbuild.errors import InputError
from rsbuild.files import typed_path
from rsbuild.frontend.kinds import check_include_folders
from rsbuild.model.flavor import FLAVORS
from rsbuild.scons.baseline import UPDATE_ALIAS
from rsbuild.toolchain.target_files import describe_targets, find_targets
from rsbuild.wording import suggestion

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
# These reach the construction variable RS_NAME as they were typed, and `Settings` reads them there.
_PASSED_ON = (
    "bundle", "intrinsics", "input", "api", "kernel_order", "defines", "relaxed", "vectorize", "global_tables",
    "debug_checks",
)  # fmt: skip
_PATHS = ("src", "out", "runtime", "cache", "baseline")
ALIASES = {
    "libraries": "builds and checks every library (the default)",
    "jniLibs": "also fills OUT/jniLibs/ABI/",
    "aar": "with flavor=java, also writes OUT/rsbuild.aar, which needs a JDK",
    UPDATE_ALIAS: "writes the libraries' exports to the file that baseline= names",
}


def help_text() -> str:
    lines = [
        "Builds RenderScript and OpenCL, from source or bitcode, into libraries.",
        "",
        "Variables, as in target=arm64:",
    ]
    for name, (default, meaning) in VARIABLES.items():
        lines.append(f"  {name:16} {meaning}{f' (default: {default})' if default else ''}")
    lines += ["", "Aliases:", *(f"  {name:16} {meaning}" for name, meaning in ALIASES.items())]
    return "\n".join([*lines, "", "Targets:", describe_targets(), ""])


def read_variables() -> dict[str, str]:
    """SCons' Variables would expand a `$` in a path."""
    for name, value in SCons.Script.ARGLIST:
        if name not in VARIABLES:
            raise InputError(f"unknown variable {name!r}", suggestion(name, VARIABLES))
        if not value and name == "out":
            raise InputError(f"{name}= is empty", "give it a path, or leave it out")
    return {name: SCons.Script.ARGUMENTS.get(name, default) for name, (default, _) in VARIABLES.items()}


def absolute(typed: str) -> str:
    """A relative path starts at the top folder."""
    return str(Path(SCons.Script.Dir("#").get_abspath(), typed_path(typed)))


def configure(env: Environment, variables: dict[str, str]) -> None:
    for name in _PATHS:
        if variables[name]:
            _check_kind(name, Path(absolute(variables[name])))
    env.Replace(
        RS_TARGET=find_targets(variables["target"]),
        RS_FLAVOR=variables["flavor"].replace("$", "$$"),
        RS_OUT=env.fs.Dir(absolute(variables["out"])),
        RS_RUNTIME=env.fs.Dir(absolute(variables["runtime"])) if variables["runtime"] else None,
        RS_INCLUDE=[env.fs.Dir(str(folder)) for folder in _include_folders(variables["include"], env)],
        **{f"RS_{name.upper()}": variables[name] for name in _PASSED_ON},
    )


def _include_folders(text: str, env: Environment) -> tuple[Path, ...]:
    top = Path(env.fs.Top.get_abspath())
    names = [text] if "," in text and (top / typed_path(text)).is_dir() else filter(None, text.split(","))
    return check_include_folders(tuple(top / typed_path(name) for name in names))


def _check_kind(name: str, path: Path) -> None:
    """SCons raises a TypeError where it meets a file in place of a folder, or the reverse."""
    if file := next((parent for parent in path.parents if parent.exists() and not parent.is_dir()), None):
        raise InputError(f"{name}= leads through {file}, which is not a folder", place=path)
    if name in ("out", "runtime", "cache") and path.exists() and not path.is_dir():
        raise InputError(f"{name}= must name a folder, and this is a file", place=path)
    if name == "baseline" and path.is_dir():
        raise InputError("baseline= must name a file, and this is a folder", place=path)


def check_request(word: str, top: str, out: str) -> None:
    """SCons would call any file or folder that exists up to date, and build nothing."""
    from_top = word.removeprefix("#").lstrip("/") if word.startswith("#") else word  # as SCons reads `#/a`
    path = Path(os.path.normpath(Path(top, from_top)))
    everything = path == Path(top) and Path(top, "SConstruct").is_file()
    if not (word in ALIASES or everything or path.is_relative_to(os.path.normpath(out))):
        note = f"to build the scripts there, write src={word}" if path.exists() else suggestion(word, ALIASES)
        raise InputError(f"{word!r} is neither an alias nor a file under out=", note)
