"""Targets: everything that differs between ABIs, read from TOML files."""

from __future__ import annotations

import dataclasses
import difflib
import os
import platform
import sys
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rsbuild.errors import InputError

FORMAT = 1
_PACKAGE = Path(__file__).parent
BUNDLED = _PACKAGE / "targets" if (_PACKAGE / "targets").is_dir() else _PACKAGE.parent / "targets"
IDIOMS = (
    "saturating-pack",
    "byte-shuffle",
    "scaled-conversion",
    "stepwise-extension",
    "ordered-extreme",
    "narrow-division",
    "lane-factor",
)


@dataclass(frozen=True)
class Target:
    name: str
    description: str
    abi: str  # the jniLibs folder; empty for a target that is not Android's
    bits: int
    triple: str
    cpu: str
    features: str
    runtime_folder: str  # within runtime=
    allocation_state_offset: int  # of an Allocation's type pointer
    allocation_lod_offset: int  # of its first level of detail
    aliases: tuple[str, ...] = ()
    in_all: bool = False
    full_precision_features: str = ""  # replaces `features` where the vector unit flushes subnormals
    crowded_features: str = ""  # replaces `features` in vector loops that are short of registers
    linker_flags: str = ""  # for lld, separated by spaces
    core_library: str = "libclcore.bc"
    handles_on_stack: bool = False  # the runtime takes object handles by value
    vector_bits: int = 0
    vector_registers: int = 0
    vector_doubles: bool = False
    vector_division: bool = False  # float division and square root have vector instructions
    idioms: tuple[str, ...] = ()  # those of passes/widen/idioms.py that suit it
    masks_by_sign: bool = False  # blends and tests read only the top bit of each lane
    memory_operands: bool = False  # arithmetic can read the stack and constants, so running out of registers is cheap
    rounding: bool = False  # floor, ceil, trunc and rint are instructions
    fma: bool = False
    float_minimum: bool = False  # IEEE 754's minimum and minNum are instructions
    file: Path | None = dataclasses.field(default=None, compare=False)  # where it was read from

    @property
    def is_android(self) -> bool:
        return "android" in self.triple

    @property
    def spelling(self) -> str:
        """What to give `find_target`, or `target=`, to get this target again."""
        return self.name if not self.file or self.file.is_relative_to(BUNDLED) else str(self.file)

    def settings(self) -> dict[str, Any]:
        """The fields that shape a library, as opposed to those that only help to choose a target."""
        return {key: value for key, value in vars(self).items() if key not in _NOT_INHERITED}


_NOT_INHERITED = ("name", "description", "aliases", "in_all", "file")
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
    return Path(name) if name.endswith(".toml") or Path(name).name != name else None


@cache
def bundled_targets() -> tuple[Target, ...]:
    """Android's targets. `host` is not among them, since it takes a moment to work out."""
    return tuple(_bundled(path.stem) for path in sorted(BUNDLED.glob("*.toml"), key=lambda path: path.stem))


def describe_targets(targets: Iterable[Target] | None = None) -> str:
    """A table of these targets, or of all that have a name."""
    rows = [(t.name, t.abi, t.description) for t in targets or bundled_targets()]
    if targets is None:
        rows.append(("host", "", "This machine, with all that its processor has"))
        rows.append(("all", "", ", ".join(target.name for target in find_targets("all"))))
    return "\n".join(f"  {name:12} {abi:12} {description}" for name, abi, description in rows)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The note for a mistyped name."""
    by_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_case, n=1)
    return f"did you mean {by_case[close[0]]}?" if close else f"choose from {', '.join(by_case.values())}"


def _expand(name: str | Target) -> list[Target]:
    if name == "all":
        return [target for target in bundled_targets() if target.in_all]
    return [name if isinstance(name, Target) else find_target(name)]


def _split(names: str) -> list[str]:
    if target_file(names) and Path(names).is_file():  # its path may hold a comma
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


@cache
def _host() -> Target:
    from rsbuild.toolchain.cpu import this_cpu

    path = BUNDLED / "host" / f"{platform.machine()}.toml"
    if sys.platform != "linux" or not path.is_file():
        raise InputError(
            f"target host needs Linux on x86-64 or AArch64, and this is {sys.platform} on {platform.machine()}",
            "choose an Android target; rsbuild runs those under emulation",
        )
    data = _read(path)
    cpu, features = this_cpu(data["triple"], data.pop("native_flag"))
    for feature, capabilities in data.pop("with_feature", {}).items():
        if f"+{feature}" in features:
            data |= capabilities
    host = _derive(path, _bundled(data.pop("extends")), {**data, "cpu": cpu, "features": ",".join(features)})
    return dataclasses.replace(host, name="host")


def _user_target(path: Path, children: tuple[Path, ...]) -> Target:
    from rsbuild.toolchain.cpu import verify_machine

    if any(path.resolve() == child.resolve() for child in children):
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
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read this target file: {error.strerror}", place=path) from None
    except UnicodeDecodeError:
        raise InputError("this target file is not UTF-8 text", "save it as UTF-8", path) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"this target file is not valid TOML: {error}", place=path) from None
    if (version := data.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"this target file has format {version!r}, and rsbuild reads `format = {FORMAT}`", place=path)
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
