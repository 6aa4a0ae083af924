"""Reads the RS_* construction variables."""

from __future__ import annotations

import dataclasses
from functools import cache
from pathlib import Path

from SCons.Environment import Environment
from SCons.Node.FS import Dir, File
from SCons.Script import GetOption
from SCons.Util import flatten

from rsbuild.bitcode.sources import STEPS_MARKER
from rsbuild.configuration import Configuration
from rsbuild.errors import InputError
from rsbuild.options import Options
from rsbuild.target import Target
from rsbuild.target_files import find_targets
from rsbuild.toolchain.fingerprint import Fingerprints

DEFAULTS = {
    "RS_TARGET": "all",
    "RS_FLAVOR": "support",
    "RS_OUT": ".",
    "RS_RUNTIME": None,
    **{f"RS_{option.name.upper()}": option.default for option in dataclasses.fields(Options)},
}
_TRUTH = {**dict.fromkeys(("yes", "true", "on", "1"), True), **dict.fromkeys(("no", "false", "off", "0"), False)}


class Settings:
    def __init__(self, env: Environment) -> None:
        self.env = env
        self.out: Dir = env.Dir(env["RS_OUT"])
        self.memo = Path(self.file("steps", STEPS_MARKER).get_abspath())
        self.fingerprints = _fingerprints(self.memo)
        names = [option.name for option in dataclasses.fields(Options)]
        options = Options(**{name: _flag(name, env[f"RS_{name.upper()}"]) for name in names})
        runtime = Path(env.Dir(env["RS_RUNTIME"]).srcnode().get_abspath()) if env["RS_RUNTIME"] else None
        flavor = env.subst("$RS_FLAVOR")
        self.configurations = [Configuration(target, flavor, options, runtime) for target in _targets(env)]

    def only_configuration(self) -> Configuration:
        if len(self.configurations) > 1:
            raise InputError("a single step builds for one target", 'name one, as in RS_TARGET="arm64"')
        return self.configurations[0]

    def file(self, *parts: str) -> File:
        """A file under RS_OUT. In these names `$` and `#` are plain letters."""
        return self.out.File("/".join((".", *parts)))


def _targets(env: Environment) -> list[Target]:
    chosen = env["RS_TARGET"]
    if isinstance(chosen, str):
        return find_targets(env.subst(chosen))
    return find_targets(item.srcnode().get_abspath() if isinstance(item, File) else item for item in flatten(chosen))


def _flag(name: str, value: object) -> bool:
    if str(value).lower() not in _TRUTH:
        raise InputError(f"{name} must be yes or no, not {value!r}")
    return _TRUTH[str(value).lower()]


@cache
def _fingerprints(memo: Path) -> Fingerprints:
    return Fingerprints(memo, read_only=any(map(GetOption, ("no_exec", "question", "clean", "help"))))
