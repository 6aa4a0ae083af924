"""Reads the RS_* construction variables."""

from __future__ import annotations

import dataclasses
import os
import re
from pathlib import Path
from typing import Any

from SCons.Environment import Environment
from SCons.Node import Node
from SCons.Node.FS import Dir
from SCons.Util import flatten

from rsbuild.bindings.c.names import hides_a_system_library
from rsbuild.errors import InputError
from rsbuild.frontend.kinds import SourceContext, check_input_kind
from rsbuild.model.configuration import Configuration, is_installable
from rsbuild.model.flavor import Flavor, find_flavor
from rsbuild.model.options import Options
from rsbuild.model.source_options import SourceOptions
from rsbuild.model.target import Target
from rsbuild.scons.files import BuildFile, file_in
from rsbuild.scons.folder import output_folder
from rsbuild.toolchain.target_files import find_targets, target_file

DEFAULTS = {
    "RS_TARGET": "all",
    "RS_FLAVOR": "support",
    "RS_OUT": ".",
    "RS_RUNTIME": None,
    "RS_BUNDLE": None,
    "RS_INTRINSICS": None,
    "RS_INPUT": "any",
    "RS_API": None,
    "RS_KERNEL_ORDER": None,
    "RS_INCLUDE": (),
    "RS_DEFINES": (),
    "RS_RELAXED": False,
    **{f"RS_{option.name.upper()}": option.default for option in dataclasses.fields(Options)},
}
_TRUTH = {**dict.fromkeys(("yes", "true", "on", "1"), True), **dict.fromkeys(("no", "false", "off", "0"), False)}


class Settings:
    def __init__(self, env: Environment) -> None:
        self.env = env
        self.out: Dir = env.Dir(env["RS_OUT"])
        self.folder = output_folder(self.out)
        names = [option.name for option in dataclasses.fields(Options)]
        options = Options(**{name: _flag(name, env[f"RS_{name.upper()}"]) for name in names})
        runtime = Path(env.Dir(env["RS_RUNTIME"]).srcnode().get_abspath()) if env["RS_RUNTIME"] else None
        flavor = find_flavor(env.subst("$RS_FLAVOR"))
        self.configurations = [Configuration(target, flavor, options, runtime) for target in _targets(env)]
        self.bundle = _bundle_name(env["RS_BUNDLE"], flavor)
        self.intrinsics = _has_intrinsics(env["RS_INTRINSICS"], flavor)
        self.input_kind = check_input_kind(env["RS_INPUT"])
        self.context = SourceContext(_source_options(env), _include_folders(env))

    def with_flavor(self, flavor: Flavor) -> list[Configuration]:
        return [c if c.flavor is flavor else dataclasses.replace(c, flavor=flavor) for c in self.configurations]

    def only_configuration(self) -> Configuration:
        if len(self.configurations) > 1:
            raise InputError("a single step builds for one target", 'name one, as in RS_TARGET="arm64"')
        return self.configurations[0]

    def file(self, *parts: str) -> BuildFile:
        """A file under RS_OUT."""
        return file_in(self.out, "/".join(parts))


def _targets(env: Environment) -> list[Target]:
    chosen = env["RS_TARGET"]
    if isinstance(chosen, str):
        text = env.subst(chosen)
        is_one_file = "," in text and Path(_located(env, text)).is_file()  # its path may hold a comma
        chosen = [text] if is_one_file else [name.strip() for name in text.split(",") if name.strip()]
    return find_targets(item if isinstance(item, Target) else _located(env, item) for item in flatten(chosen))


def _located(env: Environment, target: str | os.PathLike[str] | Node) -> str:
    """A target's name, or its file's path as SCons finds any source: by `#`, a VariantDir or a Repository."""
    if not isinstance(target, Node):
        target = os.fspath(target)
        if not target_file(target):
            return target
    node = env.fs.File(target)
    source = node.srcnode().rfile()
    return str((node if not source.exists() and Path(node.get_abspath()).exists() else source).get_abspath())


def _bundle_name(name: str | None, flavor: Flavor) -> str:
    if not name:
        return ""
    if not flavor.embeds_runtime:
        raise InputError(f"flavor {flavor.name} cannot be bundled", "bundle= goes with flavor=standalone")
    if not is_installable(flavor.library_name(name)):
        raise InputError(f"{name!r} cannot be a library's name", "use only ASCII letters, digits and `+,-.=_`")
    if hides_a_system_library(name):
        raise InputError(f"a bundle cannot be named {name!r}, since lib{name}.so would hide the system's library")
    return name


def _has_intrinsics(choice: object, flavor: Flavor) -> bool:
    """By default they come with the Java API, whose classes call them."""
    if choice is None or choice == "":
        return flavor.ships_runtime
    wanted = _flag("intrinsics", choice)
    if wanted and not flavor.has_glue:
        note = "for C, add flavor=standalone; for Java, flavor=java"
        raise InputError(f"flavor {flavor.name} has the intrinsics of {flavor.runtime_library}, not rsbuild's", note)
    return wanted


def _source_options(env: Environment) -> SourceOptions:
    api, defines = str(env["RS_API"] or ""), env["RS_DEFINES"]
    if api and not api.isdecimal():
        raise InputError(f"api must be a number, not {api!r}")
    if isinstance(defines, dict):  # as CPPDEFINES may be
        defines = [name if value is None else f"{name}={value}" for name, value in defines.items()]
    relaxed = _flag("relaxed", env["RS_RELAXED"])
    return SourceOptions(int(api) if api else None, env["RS_KERNEL_ORDER"] or None, tuple(listed(defines)), relaxed)


def _include_folders(env: Environment) -> tuple[Path, ...]:
    """As with CPPPATH, a folder need not exist yet, and one under a VariantDir stands for its source folder too."""
    folders = [env.Dir(folder) for folder in listed(env["RS_INCLUDE"])]
    return tuple(dict.fromkeys(Path(each.get_abspath()) for folder in folders for each in (folder.srcnode(), folder)))


def listed(value: Any) -> list[Any]:
    """A list, or a string with commas between its items. A comma within brackets belongs to its item."""
    if isinstance(value, str):
        return [item.strip() for item in re.findall(r"(?:\([^()]*\)|\{[^{}]*\}|[^,])+", value) if item.strip()]
    return [os.fspath(item) if isinstance(item, Path) else item for item in flatten(value or [])]


def _flag(name: str, value: object) -> bool:
    if str(value).lower() not in _TRUTH:
        raise InputError(f"{name} must be yes or no, not {value!r}")
    return _TRUTH[str(value).lower()]
