"""A library's manifest: what it exports, and the name and SHA-1 of everything that shaped it.

A manifest holds no paths, so it is the same from any folder.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsbuild.errors import InputError
from rsbuild.model.configuration import manifest_path
from rsbuild.model.options import Options

FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    library: str
    sha1: str  # of the library
    target: str
    abi: str
    flavor: str
    options: dict[str, bool]
    rsbuild: str  # its version
    dependencies: dict[str, str]
    exports: list[str] | None = None  # release 0.1.0 did not record them


def read_manifest(path: Path) -> Manifest:
    """Takes the library or its manifest."""
    path = manifest_path(path)
    fields = read_versioned(path)
    try:
        manifest = Manifest(**fields)
        # Each of these raises a TypeError if a field is not of its declared type.
        Options(**manifest.options)
        dict(**manifest.dependencies)
        "".join(manifest.exports or ())
    except TypeError:
        raise InputError("this is not a library's manifest", "build the library again", path) from None
    return manifest


def dump_versioned(fields: dict[str, Any]) -> bytes:
    return (json.dumps({"format": FORMAT, **fields}, indent=2) + "\n").encode()


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}", "a build writes it", path) from None
    except ValueError as error:
        raise InputError(f"this file is not valid JSON: {error}", "build the library again", path) from None
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise InputError(f"this file is not in format {FORMAT}", "build the library again with this rsbuild", path)
    return fields
