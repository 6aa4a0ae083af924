"""The sources of the package androidx.renderscript, and of its stand-ins for Android on a desktop.

They are written by hand in `rsbuild/runtime/java`. Where members would repeat for every type or size, a source has the
line `// GENERATED: NAME`, and gets the members of that name from the modules beside this one.
"""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

from rsbuild.bindings.java import array_copies, blend_modes, constants, matrices, natives, packing

_SOURCES = Path(__file__).parents[2] / "runtime" / "java"
_PACKAGE = "androidx/renderscript"
_MARKER = re.compile(r"^( *)// GENERATED: (.+)\n", re.MULTILINE)


def api_sources() -> dict[str, str]:
    """By their paths below the root of the sources."""
    members = constants.members() | array_copies.members() | matrices.members() | packing.members()
    members |= blend_modes.members()

    def fill(marker: re.Match[str]) -> str:
        indent, name = marker.groups()
        return textwrap.indent("\n".join(members[name]).lstrip("\n"), indent) + "\n"

    written = {path: _MARKER.sub(fill, text) for path, text in _read(_SOURCES, _PACKAGE).items()}
    whole_classes = packing.vector_classes() | {"Native": natives.native_java()}
    return written | {f"{_PACKAGE}/{name}.java": text for name, text in whole_classes.items()}


def desktop_sources() -> dict[str, str]:
    return _read(_SOURCES / "desktop", "android")


def _read(root: Path, package: str) -> dict[str, str]:
    paths = sorted((root / package).rglob("*.java"))
    return {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths}
