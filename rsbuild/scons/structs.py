"""Holds scripts that export a struct of one name to one definition, since they share its Java class."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rsbuild.build.fingerprint import sha1
from rsbuild.build.graph import Contents
from rsbuild.errors import InputError
from rsbuild.frontend.includes import find_headers
from rsbuild.frontend.kinds import is_source, source_bytes
from rsbuild.scons.files import CheckedLibrary, Lineage
from rsbuild.scons.jobs import Job, declare, make_wait
from rsbuild.scons.settings import Settings

if TYPE_CHECKING:
    from rsbuild.model.script import DataType

_STRUCT_NAME = re.compile(rb"\bstruct\s+(?:__attribute__\s*\(\(.*?\)\)\s*)?(\w+)\s*\{|\}\s*(\w+)\s*;")


def guard_structs(settings: Settings, libraries: Sequence[CheckedLibrary]) -> None:
    """Only scripts whose text defines the same name wait for each other, so under -k one error stops few others."""
    by_script: defaultdict[str, list[CheckedLibrary]] = defaultdict(list)
    for library in libraries:
        for lineage in library.scripts:
            subject = lineage.subject
            if is_source(subject.source) and not subject.config.flavor.embeds_runtime:
                by_script[subject.script].append(library)
    definers: defaultdict[str, list[str]] = defaultdict(list)
    for script, own in by_script.items():
        for name in {name for name, _ in _definitions(own[0].scripts[0])}:
            definers[name].append(script)
    for group in sorted({tuple(scripts) for scripts in definers.values() if len(scripts) > 1}):
        lineages = [by_script[script][0].scripts[0] for script in group]
        records = [lineage.record for lineage in lineages]
        names = " ".join(settings.folder.ledger.relative(record.absolute) for record in records)
        stamp = settings.file("steps", "structs", f"{sha1(names)[:12]}.passed")
        declare(settings, Job("structs", {"stamp": stamp}, records, partial(_compare, lineages)))
        for script in group:
            for library in by_script[script]:
                make_wait(library.file, stamp)


def _compare(lineages: list[Lineage]) -> Contents:
    from rsbuild.model.record import load_info

    first_seen: dict[tuple[str, str], tuple[DataType, Lineage]] = {}
    for lineage in lineages:
        info = load_info(lineage.record.read().content.decode())
        package = dict(info.pragmas).get("java_package_name", "")
        for struct in info.structs:
            first, owner = first_seen.setdefault((package, struct.name), (struct, lineage))
            if first != struct:
                raise InputError(
                    f"struct {struct.name} is defined differently at {_place(owner, struct.name)}",
                    f"both would be the Java class ScriptField_{struct.name}: rename one, or share one in a header",
                    _place(lineage, struct.name),
                )
    return {"stamp": b""}


def _place(lineage: Lineage, name: str) -> str:
    return next((place for found, place in _definitions(lineage) if found == name), str(lineage.subject.source))


def _definitions(lineage: Lineage) -> Iterator[tuple[str, str]]:
    """Each name that looks like a struct's tag or typedef, with its FILE:LINE:COLUMN."""
    subject, source = lineage.subject, Path(lineage.source.node.srcnode().get_abspath())
    headers = find_headers(source, subject.context.include, subject.context.options.defines)
    for path in (source, *headers.values()):
        text = source_bytes(path)
        line, counted = 1, 0
        for found in _STRUCT_NAME.finditer(text):
            start = found.start(found.lastindex or 0)
            line, counted = line + text.count(b"\n", counted, start), start
            column = start - text.rfind(b"\n", 0, start)
            yield found[found.lastindex or 0].decode(), f"{subject.source if path == source else path}:{line}:{column}"
