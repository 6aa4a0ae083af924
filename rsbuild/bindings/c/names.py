"""Turns the names of scripts and parameters into ones that C, C++ and the system leave free."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from rsbuild.errors import InputError

# No list could hold every macro, but they follow a few habits: EOF, INT_MAX and B0; L_tmpnam and M_PIf; PRIx64.
_LIKE_A_MACRO = re.compile(r"[A-Z][A-Z0-9]{2,}|[A-Z][A-Z0-9]*_\w*[^_]|(PRI|SCN)\w*[^_]")
_THE_COMPILERS = re.compile(r"_[A-Z_]")  # C keeps every name that starts so
_OUR_TYPES = re.compile(r"u?int\d+_t|size_t|rsbuild_\w*[^_]")  # a parameter would hide one from those after it


def identifier(name: str) -> str:
    plain = re.sub(r"[^0-9A-Za-z_]", "_", name)
    return plain if re.match(r"[A-Za-z_]", plain) else f"rs_{plain}"


def distinct(names: Iterable[str], taken: Iterable[str]) -> Iterator[str]:
    """Each name as an identifier, with underscores after it until it is new."""
    used = set(taken)
    for name in map(identifier, names):
        while name in used:
            name += "_"
        used.add(name)
        yield name


def parameter_names(wanted: Iterable[str]) -> list[str]:
    """Callers never spell a parameter's name, so one that might mean something else is changed."""
    return list(distinct(map(_free_name, map(identifier, wanted)), ()))


def _free_name(name: str) -> str:
    if _THE_COMPILERS.match(name):
        return f"rs{name}"
    taken = name in _reserved("words") or _LIKE_A_MACRO.fullmatch(name) or _OUR_TYPES.fullmatch(name)
    return f"{name}_" if taken else name


def usual_prefix(script: str) -> str:
    """What begins each name in a script's header, unless another script of the build has it too."""
    name = identifier(script)
    return f"rs_{name}" if name in _reserved("prefixes") else name


def yielding_scripts(scripts: Collection[str]) -> set[str]:
    """Those that must leave their usual prefix to another, as `a-b` must to `a_b`, which is spelled that way."""
    owners: dict[str, str] = {}
    for script in sorted(scripts, key=lambda script: (usual_prefix(script) != script, script)):
        owners.setdefault(usual_prefix(script), script)
    return {*scripts} - {*owners.values()}


def spelled_out(script: str) -> str:
    """An identifier that no other script's name gives: `a-b` is `a_X2D_b`. Scripts' own names have no capitals."""
    name = re.sub(r"[^0-9a-z_]", lambda found: f"_X{ord(found[0]):X}_", script)
    return name if usual_prefix(name) == name else f"RS_{name}"


def hides_a_system_library(name: str) -> bool:
    return name in _reserved("libraries")


def check_standalone_name(script: str, source: Path) -> None:
    """Refuses a script whose library or header would be found in place of the system's."""
    for kind, file, section in (("library", f"lib{script}.so", "libraries"), ("header", f"{script}.h", "headers")):
        if script in _reserved(section):
            raise InputError(
                f"a standalone script cannot be named {script!r}, since its {file} would hide the system's {kind}",
                f"rename the script's file, for example to {script}_kernels{source.name[len(script) :]}",
                source,
            )


@cache
def _reserved(kind: str) -> frozenset[str]:
    blocks = Path(__file__).with_name("reserved_names.txt").read_text("utf-8").split("\n\n")
    headed = (block.partition("\n") for block in blocks)
    return frozenset(word for heading, _, words in headed if heading.startswith(f"[{kind}]") for word in words.split())
