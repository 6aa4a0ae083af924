"""The libraries in which the loader looks for one library's imports."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from rsbuild.check.android import platform
from rsbuild.check.android.abis import Abi
from rsbuild.check.elf.library import Library
from rsbuild.check.subject import Surroundings


@dataclass
class Scope:
    shipped: list[Library] = field(default_factory=list)
    system: list[str] = field(default_factory=list)  # those whose symbols are known
    opaque: list[str] = field(default_factory=list)  # those that are present, with symbols that are not
    has_gap: bool = False  # a library is absent, unreadable or outside the NDK, which has a finding of its own


def base_name(needed: str) -> str:
    return re.split(r"[/\\]", needed)[-1]


def file_with_soname(soname: str, around: Surroundings) -> str | None:
    return next((name for name, library in around.shipped.items() if library and library.soname == soname), None)


def reachable(needed: Iterable[str], around: Surroundings) -> list[str]:
    """These libraries and all that they need in turn, nearest first."""
    names = list(dict.fromkeys(map(base_name, needed)))
    seen = set(names)
    for name in names:
        library = around.shipped.get(name)
        for further in map(base_name, library.needed) if library else platform.dependencies(name):
            if further not in seen:
                seen.add(further)
                names.append(further)
    return names


def scope_of(names: Iterable[str], user: Library, abi: Abi, around: Surroundings) -> Scope:
    known = set(platform.symbol_levels(abi.architecture))
    if not (user.slots and user.slots.has_reduce_line):
        known -= {platform.RUNTIME}  # all that is listed is what today's runtime offers to scripts
    scope = Scope()
    for name in names:
        if library := around.shipped.get(name):
            scope.shipped.append(library)
        elif name in around.shipped:
            scope.has_gap = True
        elif name in known:
            scope.system += platform.SAME_FILE.get(name, (name,))
        elif name in around.provided or name in platform.NDK_LIBRARIES:
            scope.opaque.append(name)
        else:
            scope.has_gap = True
    return scope
