"""A library's manifest: the name and SHA-1 of everything that shaped it, from which staleness follows.

A manifest holds no paths, so it is the same from any folder. Those are in a second file, one for each output folder.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rsbuild import __version__
from rsbuild.build.fingerprint import UNREADABLE, Fingerprints, Table, file_sha1, source_table
from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.model.configuration import Configuration, manifest_path
from rsbuild.model.options import Options
from rsbuild.toolchain.target_files import find_target, spelling

FORMAT = 1
ORIGINS = ".origins.json"


@dataclass(frozen=True)
class Manifest:
    library: str
    sha1: str  # of the library
    target: str
    abi: str
    flavor: str
    options: dict[str, bool]
    rsbuild: str  # its version
    dependencies: Table


def write_manifest(library: Path, config: Configuration, dependencies: Table) -> None:
    target = config.target
    manifest = Manifest(
        library.name,
        file_sha1(library),
        target.name,
        target.abi,
        config.flavor,
        asdict(config.options),
        __version__,
        dependencies,
    )
    write_versioned(manifest_path(library), vars(manifest))


def read_manifest(path: Path) -> Manifest:
    """Takes the library or its manifest."""
    path = manifest_path(path)
    fields = read_versioned(path)
    try:
        manifest = Manifest(**fields)
        Options(**manifest.options)
        dict(**manifest.dependencies)
    except TypeError:
        raise InputError("this is not a library's manifest", "build the library again", path) from None
    return manifest


def origin(source: Path, config: Configuration, memo: Path) -> dict[str, str]:
    """Where to look for a library's dependencies: its entry in the folder's ORIGINS."""
    runtime = str(config.runtime.absolute()) if config.runtime else ""
    return {"source": str(source.absolute()), "target": spelling(config.target), "runtime": runtime, "memo": str(memo)}


def stale_reasons(path: Path) -> list[str]:
    """Why the same build would now give another library; empty if it would not. Takes the library or its manifest."""
    manifest = read_manifest(path)
    try:
        entry = read_versioned(path.with_name(ORIGINS))["libraries"][manifest.library]
        where = {key: str(entry[key]) for key in ("source", "target", "runtime", "memo")}
    except (InputError, KeyError, TypeError):
        raise InputError(
            "cannot tell whether this library is stale: nothing here says where its sources are",
            "ask about the library in the folder that it was built in",
            path,
        ) from None
    try:
        runtime = Path(where["runtime"]) if where["runtime"] else None
        config = Configuration(find_target(where["target"]), manifest.flavor, Options(**manifest.options), runtime)
    except InputError as error:
        return [f"{error.place}: {error.message}"]
    fingerprints = Fingerprints(Path(where["memo"]), read_only=True)
    then = {manifest.library: manifest.sha1, **manifest.dependencies}
    now = {manifest.library: file_sha1(path.with_name(manifest.library))}
    now |= source_table(Path(where["source"]), config.target.bits) | fingerprints.library(config)
    different = [name for name in then | now if then.get(name) != now.get(name)]
    return [f"{name} {_change(then.get(name), now.get(name))}" for name in different]


def _change(then: str | None, now: str | None) -> str:
    return "is new" if then is None else "is gone" if now in (None, UNREADABLE) else "changed"


def write_versioned(path: Path, fields: dict[str, Any]) -> None:
    write_whole(path, json.dumps({"format": FORMAT, **fields}, indent=2) + "\n")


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
