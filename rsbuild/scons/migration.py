"""Starts the ledger of an output folder that rsbuild 0.1.0 wrote, which has none."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from SCons.Node.FS import Dir, File
from SCons.Util import hash_file_signature

from rsbuild.build.fingerprint import file_sha1, sha1
from rsbuild.build.staleness import ORIGINS
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.model.configuration import manifest_path, unstripped_path
from rsbuild.model.manifest import read_versioned
from rsbuild.scons.ledger import Ledger

_HEADER_BANNER = b"Written by rsbuild; do not edit."


def adopt_outputs(ledger: Ledger, out: Dir) -> None:
    """The intermediate files tell which scripts were built for which targets, and so what else was written."""
    scripts: dict[str, str] = {}  # by library name
    for origins in ledger.out.glob(f"*/{ORIGINS}"):
        with contextlib.suppress(InputError, LookupError, TypeError):
            for library, origin in read_versioned(origins)["libraries"].items():
                source = Path(origin["source"])
                scripts[library] = script_name(source)
                ledger.note_sources(scripts[library], [source])
            _adopt(ledger, out.File(str(origins)))
    for flavor in ("support", "standalone"):
        for kit in ledger.steps.glob(f"*/kit-{flavor}"):  # the sysroot replaces these
            shutil.rmtree(kit, ignore_errors=True)
    for path, script in _outputs(ledger, scripts):
        _adopt(ledger, out.File(str(path)), script)
    adopt_jni_libs(ledger, out.Dir("jniLibs"), ledger.steps / listing_name("jniLibs"), scripts)


def listing_name(folder: str) -> str:
    """The intermediate file that stands for a jniLibs folder, given by its path from the output folder."""
    return f"jniLibs-{sha1(folder)[:8]}.json"


def adopt_jni_libs(ledger: Ledger, folder: Dir, listing: Path, scripts: dict[str, str]) -> None:
    """In 0.1.0 the listing names the copies, but not what they were built from."""
    with contextlib.suppress(InputError, LookupError, TypeError):
        for name in read_versioned(listing)["files"]:
            _adopt(ledger, folder.File(f"./{name}"), scripts.get(Path(name).name, ""), revision={})


def was_built_by_scons(node: File) -> bool:
    """SCons' own records vouch for a file that no ledger lists, such as one outside a folder that was deleted."""
    built = _signature_when_built(node)
    path = Path(node.get_abspath())
    return built is not None and path.is_file() and built == hash_file_signature(path)


def _adopt(ledger: Ledger, node: File, script: str = "", revision: dict[str, Any] | None = None) -> None:
    path = Path(node.get_abspath())
    if path.is_file() and not ledger.entry(path):
        edited = _signature_when_built(node) is not None and not was_built_by_scons(node)
        ledger.record(path, "edited" if edited else file_sha1(path), script=script, revision=revision)


def _signature_when_built(node: File) -> str | None:
    stored = node.get_stored_info()
    return getattr(stored.ninfo, "csig", None) if getattr(stored.binfo, "bactsig", None) else None


def _outputs(ledger: Ledger, scripts: dict[str, str]) -> Iterator[tuple[Path, str]]:
    for path in ledger.steps.glob("bc[36][24]/*/*"):
        yield path, path.stem
    for record in ledger.steps.glob("bc[36][24]/info/*.json"):
        header = ledger.out / "include" / f"{record.stem}.h"
        if header.is_file() and _HEADER_BANNER in header.read_bytes():
            yield header, record.stem
    for code in ledger.steps.glob("*/*.o"):
        yield code, code.stem
        yield ledger.out / code.parent.name / f"{code.stem}.vectorization.txt", code.stem
    for linked in ledger.steps.glob("*/*.unchecked"):
        library = ledger.out / linked.parent.name / linked.stem
        for path in (linked, library, unstripped_path(library), manifest_path(library)):
            yield path, scripts.get(library.name, "")
