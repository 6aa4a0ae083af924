"""What the loader demands of a library's name, and of the names in its DT_NEEDED."""

from __future__ import annotations

from collections.abc import Iterator

from rsbuild.check.android import platform
from rsbuild.check.elf.library import Library
from rsbuild.check.rules.catalog import Sdk
from rsbuild.check.rules.lookup import base_name, file_with_soname, reachable
from rsbuild.check.subject import Surroundings
from rsbuild.check.violation import Violation

_SONAME_TARGET = 23  # for apps that target less, the loader takes the file's name for a missing SONAME


def check_needed(name: str, library: Library, sdk: Sdk, around: Surroundings) -> Iterator[Violation]:
    yield from _soname(name, library.soname, around)
    for entry in library.needed:
        needed = base_name(entry)
        if needed != entry:
            yield Violation("needed-path", f"needs the path {entry}")
        if needed not in around.shipped and needed not in around.provided:
            yield from _not_shipped(needed, sdk, around)
    yield from _version_files(library, sdk, around)
    if name in around.shipped and name in reachable(library.needed, around):
        yield Violation("needed-cycle", "needs itself, or a library that needs it")


def _soname(name: str, soname: str, around: Surroundings) -> Iterator[Violation]:
    if not soname:
        yield Violation("soname", "has no DT_SONAME")
    elif soname != name:
        fact = f"has the SONAME {soname}"
        if soname in platform.NDK_LIBRARIES:
            fact += ", which is a system library's"
        elif soname in around.shipped:
            fact += ", which is another library's name"
        yield Violation("soname-mismatch", fact)


def _not_shipped(name: str, sdk: Sdk, around: Surroundings) -> Iterator[Violation]:
    level = platform.NDK_LIBRARIES.get(name)
    if level is not None and level <= sdk.minimum:
        return
    if name in platform.PUBLIC_OUTSIDE_NDK:
        yield Violation("needed-outside-ndk", f"needs {name}, which is public but not in the NDK")
    elif name in platform.EXEMPT_LIBRARIES:
        yield Violation("needed-private", f"needs {name}, which is private to the system")
    elif level is not None:
        yield Violation("needed-missing", f"needs {name}, which appeared in API {level}; the minimum is {sdk.minimum}")
    elif file := file_with_soname(name, around):
        yield Violation("needed-missing", f"needs {name}, which is the SONAME of {file} but the name of no file")
    else:
        could_be_added = not around.is_complete and name.endswith(".so")  # Gradle packages no other names
        fact = f"needs {name}, which is neither shipped with it nor a public system library"
        yield Violation("needed-missing", fact, certain=not could_be_added)


def _version_files(library: Library, sdk: Sdk, around: Surroundings) -> Iterator[Violation]:
    """A version requirement names its library by SONAME, and only a direct dependency will do."""
    sonames = {}
    for name in map(base_name, library.needed):
        needed = around.shipped.get(name)
        is_nameless = needed is not None and not needed.soname and sdk.target >= _SONAME_TARGET
        sonames[name] = "" if is_nameless else (needed and needed.soname) or name
    for file in library.version_files:
        if base_name(file) in sonames.values():
            continue
        if file not in sonames:
            cause = "which is not among the libraries that it needs"
        else:
            cause = f"whose SONAME is {sonames[file]}" if sonames[file] else "which has no SONAME"
        yield Violation("needed-version", f"asks for symbol versions from {file}, {cause}")
