"""Finds targets by name or path, and reads and checks their TOML files."""

from __future__ import annotations

import dataclasses
import os
import platform
import sys
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from rsbuild.errors import InputError
from rsbuild.files import same_file, typed_path
from rsbuild.model.target import IDIOMS, Target
from rsbuild.toolchain.cpu import this_cpu, verify_machine
from rsbuild.wording import suggestion

FORMAT = 1
_MOST_CHARACTERS = 100_000
_PACKAGE = Path(__file__).parents[1]
BUNDLED = _PACKAGE / "targets" if (_PACKAGE / "targets").is_dir() else _PACKAGE.parent / "targets"
_FIELDS = {field.name: field for field in dataclasses.fields(Target) if field.name not in ("name", "file")}
_KINDS = {"str": (str, "a string"), "int": (int, "a whole number"), "bool": (bool, "true or false")}
_CHOICES = {"bits": (32, 64), "vector_bits": (0, 64, 128, 256, 512)}
_LIBRARY_FOLDERS = ("armeabi-v7a", "arm64-v8a", "x86", "x86_64")


def find_targets(names: str | Iterable[str | Target]) -> list[Target]:
    """Resolves a comma list of names, aliases, `all` and paths. A target named twice is listed once."""
    found: dict[str, Target] = {}
    for name in _split(names) if isinstance(names, str) else names:
        for target in _expand(name):
            if found.setdefault(target.name, target) != target:
                raise InputError(f"two different targets are named {target.name}", "rename one's file")
    if not found:
        raise InputError("no target was given", f"choose from {', '.join(_names())}")
    return list(found.values())


def find_target(name: str | os.PathLike[str]) -> Target:
    """Resolves one name, alias or path."""
    return _find(os.fspath(name), Path(), ())


def target_file(name: str) -> Path | None:
    """The user's file that `name` stands for, if it is no bundled target."""
    return typed_path(name) if name.lower().endswith(".toml") or Path(name).name != name else None


@cache
def bundled_targets() -> tuple[Target, ...]:
    """Android's targets. `host` is not among them, since it takes a moment to work out."""
    return tuple(_bundled(path.stem) for path in sorted(BUNDLED.glob("*.toml"), key=lambda path: path.stem))


def describe_targets(targets: Iterable[Target] | None = None) -> str:
    """A table of these targets, or of all that have a name."""
    rows = [(t.name, t.abi, t.description) for t in targets or bundled_targets()]
    if targets is None:
        rows += [("host", "", "This machine, with all that its processor has")] if _host_file() else []
        rows.append(("all", "", ", ".join(target.name for target in find_targets("all"))))
    return "\n".join(f"  {name:12} {abi:12} {description}" for name, abi, description in rows)


def spelling(target: Target) -> str:
    """What to give `find_target`, or `target=`, to get this target again."""
    return target.name if not target.file or target.file.is_relative_to(BUNDLED) else str(target.file)


def _expand(name: str | Target) -> list[Target]:
    if name == "all":
        return [target for target in bundled_targets() if target.in_all]
    return [name if isinstance(name, Target) else find_target(name)]


def _split(names: str) -> list[str]:
    """A file's path may hold a comma."""
    if (path := target_file(names)) and os.path.isfile(path):  # noqa: PTH113 - a list may be too long for a path
        return [names]
    return [name.strip() for name in names.split(",") if name.strip()]


def _names() -> list[str]:
    return [*(name for target in bundled_targets() for name in (target.name, *target.aliases)), "host", "all"]


def _find(name: str, folder: Path, children: tuple[Path, ...]) -> Target:
    if path := target_file(name):
        return _user_target(folder / path, children)
    if name == "host":
        return _host()
    for target in bundled_targets():
        if name in (target.name, *target.aliases):
            return target
    place = children[-1] if children else ""
    if name == "all":
        raise InputError("`all` stands for four targets, and one is needed here", place=place)
    raise InputError(f"unknown target {name!r}", suggestion(name, _names()), place)


@cache
def _bundled(name: str) -> Target:
    path = BUNDLED / f"{name}.toml"
    data = _read(path)
    return _derive(path, _bundled(data.pop("extends")) if "extends" in data else None, data)


def default_target() -> str:
    """The target that scripts run on unless one is named: `host`, or where that cannot run, the one that phones use."""
    return "host" if _host_file() else "arm64"


def _host_file() -> Path | None:
    path = BUNDLED / "host" / f"{platform.machine()}.toml"
    return path if sys.platform == "linux" and path.is_file() else None


@cache
def _host() -> Target:
    if not (path := _host_file()):
        raise InputError(
            f"target host needs Linux on x86-64 or AArch64, and this is {platform.system()} on {platform.machine()}",
            "choose an Android target, such as arm64; rsbuild runs those under emulation",
        )
    data = _read(path)
    cpu, features = this_cpu(data["triple"], data.pop("native_flag"))
    for feature, capabilities in data.pop("with_feature", {}).items():
        if f"+{feature}" in features:
            data |= capabilities
    host = _derive(path, _bundled(data.pop("extends")), {**data, "cpu": cpu, "features": ",".join(features)})
    return dataclasses.replace(host, name="host")


def _user_target(path: Path, children: tuple[Path, ...]) -> Target:
    if any(same_file(path, child) for child in children):
        raise InputError("this target extends itself", place=path)
    data = _read(path)
    parent = _find(data.pop("extends"), path.parent, (*children, path)) if "extends" in data else None
    target = _derive(path, parent, data)
    if (target.abi or target.is_android) and target.abi not in _LIBRARY_FOLDERS:
        raise InputError(f"unknown ABI {target.abi!r}", suggestion(target.abi, _LIBRARY_FOLDERS), path)
    if not target.is_android and target.triple != _host().triple:
        raise InputError(f"cannot link for {target.triple}", f"use an Android triple, or {_host().triple}", path)
    if unknown := [idiom for idiom in target.idioms if idiom not in IDIOMS]:
        raise InputError(f"unknown idiom {unknown[0]!r}", suggestion(unknown[0], IDIOMS), path)
    verify_machine(target, path)
    return target


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(_MOST_CHARACTERS + 1)
        if len(text) > _MOST_CHARACTERS:
            raise InputError(
                f"this is too long for a target file: the limit is {_MOST_CHARACTERS:,} characters", place=path
            )
        data = tomllib.loads(text)
    except OSError as error:
        raise InputError(f"cannot read this target file: {error.strerror}", place=path) from None
    except UnicodeDecodeError:
        raise InputError("this target file is not UTF-8 text", "save it as UTF-8", path) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"this target file is not valid TOML: {error}", place=path) from None
    if (version := data.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"this target file has format {version!r}, and rsbuild reads `format = {FORMAT}`", place=path)
    for key, value in data.items():
        if isinstance(value, str) and "\0" in value:
            raise InputError(f"`{key}` holds a NUL character", place=path)
    if not isinstance(data.get("extends", ""), str):
        raise InputError("`extends` must be a string", 'for example: extends = "arm64"', path)
    return data


def _derive(path: Path, parent: Target | None, data: dict[str, Any]) -> Target:
    fields = {"description": "", **(parent.settings() if parent else {})}
    fields |= {key: _checked(key, value, path) for key, value in data.items()}
    if missing := [key for key, f in _FIELDS.items() if f.default is dataclasses.MISSING and key not in fields]:
        raise InputError(
            f"this target lacks {', '.join(missing)}", 'start from another, as in: extends = "arm64"', path
        )
    return Target(name=path.stem, file=path.absolute(), **fields)


def _checked(key: str, value: object, path: Path) -> object:
    if key not in _FIELDS:
        raise InputError(f"unknown key {key!r}", suggestion(key, [*_FIELDS, "extends", "format"]), path)
    if key in ("aliases", "idioms"):
        if not isinstance(value, list) or not all(isinstance(word, str) for word in value):
            raise InputError(f"`{key}` must be a list of strings, not {value!r}", place=path)
        return tuple(value)
    kind, wording = _KINDS[str(_FIELDS[key].type)]
    if type(value) is not kind or (isinstance(value, int) and value < 0):
        raise InputError(f"`{key}` must be {wording}, not {value!r}", place=path)
    if key in _CHOICES and value not in _CHOICES[key]:
        raise InputError(f"`{key}` must be one of {', '.join(map(str, _CHOICES[key]))}, not {value}", place=path)
    if isinstance(value, str):
        return ",".join(value.replace(",", " ").split()) if key.endswith("features") else value.strip()
    return value
