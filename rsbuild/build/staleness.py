"""Tells whether a library is stale, from its manifest and from the file beside it that says where its sources are."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from rsbuild.build.fingerprint import UNREADABLE, Tools, file_sha1
from rsbuild.build.graph import Subject
from rsbuild.build.steps import GRAPH
from rsbuild.build.tasks import provenance
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.frontend.kinds import SourceContext, is_source
from rsbuild.model.configuration import Configuration
from rsbuild.model.flavor import find_flavor
from rsbuild.model.manifest import read_manifest, read_versioned
from rsbuild.model.options import Options
from rsbuild.model.source_options import SourceOptions
from rsbuild.toolchain.target_files import find_target, spelling

ORIGINS = ".origins.json"


def origin(source: Path, subject: Subject, memo: Path) -> dict[str, object]:
    """Where to look for a library's dependencies: its entry in the folder's ORIGINS."""
    config, context = subject.config, subject.context
    runtime = str(config.runtime.absolute()) if config.runtime else ""
    entry = {
        "source": str(source.absolute()) if subject.has_source else "",
        "target": spelling(config.target),
        "runtime": runtime,
        "memo": str(memo),
    }
    if subject.members:
        return {**entry, "members": [origin(member.source, member, memo) for member in subject.members]}
    if not is_source(source):
        return {**entry}
    include, bitcode = ([str(path.absolute()) for path in paths] for paths in (context.include, context.bitcode))
    return {**entry, "options": vars(context.options), "include": include, "bitcode": bitcode}


def _context_in(entry: dict[str, Any]) -> SourceContext:
    options = dict(entry.get("options", {}))
    options["defines"] = tuple(options.get("defines", ()))
    include, bitcode = (tuple(map(Path, entry.get(key, ()))) for key in ("include", "bitcode"))
    return SourceContext(SourceOptions(**options), include, bitcode)


def stale_reasons(path: Path) -> list[str]:
    """Why the same build would now give another library; empty if it would not. Takes the library or its manifest."""
    manifest = read_manifest(path)
    try:
        entry = read_versioned(path.with_name(ORIGINS))["libraries"][manifest.library]
        where = {key: str(entry[key]) for key in ("source", "target", "runtime", "memo")}
        scripts = [(Path(each["source"]), _context_in(each)) for each in entry.get("members", [entry])]
    except (InputError, KeyError, TypeError, ValueError):
        raise InputError(
            "cannot tell whether this library is stale: nothing here says where its sources are",
            "ask about the library in the folder that it was built in",
            path,
        ) from None
    try:
        runtime = Path(where["runtime"]) if where["runtime"] else None
        target, flavor = find_target(where["target"]), find_flavor(manifest.flavor)
        config = Configuration(target, flavor, Options(**manifest.options), runtime)
    except InputError as error:
        return [f"{error.place}: {error.message}"]
    tools = Tools(Path(where["memo"]), read_only=True)
    members = tuple(Subject(script_name(path), path, target.bits, config, context=each) for path, each in scripts)
    if where["source"]:
        role, subject = "library", members[0]
    elif "members" in entry:
        role, subject = "bundle", Subject.of_no_script(config, members=members)
    else:
        role, subject = "runtime", Subject.of_no_script(config)
    then = {manifest.library: manifest.sha1, **manifest.dependencies}
    now = {manifest.library: file_sha1(path.with_name(manifest.library))}
    now |= provenance(GRAPH.writer(role), subject, tools, file_sha1)
    different = [name for name in then | now if then.get(name) != now.get(name)]
    return [f"{name} {_change(then.get(name), now.get(name))}" for name in different]


def _change(then: str | None, now: str | None) -> str:
    if then is None:
        return "is new"
    return "is gone" if now in (None, UNREADABLE) else "changed"
