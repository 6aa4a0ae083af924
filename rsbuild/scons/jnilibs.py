"""Fills a jniLibs folder, in which every ABI holds the same revision of the scripts."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from SCons.Node.FS import Dir

from rsbuild.build.fingerprint import Table, file_sha1, own_code, sha1
from rsbuild.build.graph import Contents
from rsbuild.errors import InputError
from rsbuild.model.configuration import is_installable
from rsbuild.model.manifest import dump_versioned
from rsbuild.scons.baseline import guard
from rsbuild.scons.builders import revision_of
from rsbuild.scons.files import BuildFile, CheckedLibrary, Lineage, file_in
from rsbuild.scons.jobs import Job, declare, make_wait, tell_once
from rsbuild.scons.ledger import Ledger
from rsbuild.scons.migration import listing_name
from rsbuild.scons.settings import Settings


def declare_jni_libs(settings: Settings, folder: Dir, libraries: Sequence[CheckedLibrary]) -> list[BuildFile]:
    """First a job removes the copies that are outdated, so that a build that stops halfway leaves no mixture."""
    env, ledger = settings.env, settings.folder.ledger
    plan, problems = plan_by_abi(libraries)
    listing = settings.file("steps", listing_name(settings.out.rel_path(folder)))
    scripts = [script for library in plan.values() for script in library.scripts]
    generated = list(dict.fromkeys(script.source for script in scripts if script.source.is_generated))

    def dependencies() -> Table:
        files = {file: script for script in scripts for file in script.versions().values()}
        revisions = [revision_of(script, file) for file, script in files.items() if not file.is_generated]
        return {"jniLibs": sha1(json.dumps([*plan, *problems, *revisions]))} | own_code()

    def prepare() -> Contents:
        if problems:  # raised here, since they matter only to a build that asks for the folder
            raise InputError(problems[0], "name one target for each ABI, or `all`", str(folder))
        _remove_outdated(settings, folder, plan)
        return {"listing": dump_versioned({"state": dependencies()})}

    declare(settings, Job("ledger", {"listing": listing}, generated, prepare, dependencies))
    copies = []
    for entry, library in plan.items():
        copy, own = file_in(folder, entry), library.scripts
        copy.script = library.file.script
        copy.among_users_files = True
        copy.revision = partial(_revision, ledger, library)
        job = Job("copy", {"copy": copy}, [library.file], partial(_copy, library), partial(_revision_table, own))
        copies += declare(settings, job)
        make_wait(copy, *library.proofs(), listing)
    guard(libraries, follower=listing)
    settings.folder.settle()
    settings.folder.adopt_jni_libs(folder, listing)
    if env.GetOption("clean"):  # those of other ABIs go too
        ours = [path for found in _copies(ledger, folder).values() for path in found if ledger.owns(path)]
        ours = [path for path in ours if not path.is_symlink()]
        env.Clean(listing.node, [folder.File(str(path)) for path in ours])
    return [listing, *copies]


def plan_by_abi(libraries: Sequence[CheckedLibrary]) -> tuple[dict[str, CheckedLibrary], list[str]]:
    """The library for each ABI/NAME, and what stands against filling a folder with them."""
    plan: dict[str, CheckedLibrary] = {}
    problems = []
    for library in libraries:
        target = library.configuration.target
        first = plan.setdefault(f"{target.abi}/{library.name}", library) if target.abi else library
        if first is not library:
            other = first.configuration.target.name
            problems.append(f"{other} and {target.name} would both fill {target.abi}")
    if not plan:
        problems.append("none of the targets is one of Android's")
    return plan, problems


def _copy(library: CheckedLibrary) -> Contents:
    if not is_installable(library.name):
        tell_once(
            f"{library.name}: warning: Android's installer will not extract a library with this name\n"
            "  note: rename the script, using only ASCII letters, digits and `+,-.=_`"
        )
    return {"copy": library.file.read().content}


def _revision_table(scripts: Sequence[Lineage]) -> Table:
    """A copy's entry in the ledger must name the present source, even if the library came out the same."""
    on_disk = (script for script in scripts if not script.source.is_generated)
    return {script.source.name: revision_of(script, script.source) for script in on_disk}


def _revision(ledger: Ledger, library: CheckedLibrary) -> dict[str, Any]:
    scripts = {
        script.subject.script: [ledger.relative(script.source.path.absolute()), revision_of(script, script.source)]
        for script in library.scripts
    }
    return {"scripts": scripts, "bits": library.configuration.target.bits, "code": own_code()}


def _is_current(ledger: Ledger, revision: dict[str, Any] | None, scripts: Sequence[Lineage]) -> bool:
    """A build may see only the other word size's bitcode. Then the file that the copy came from decides."""
    if not revision or revision["code"] != own_code():
        return False
    now = {}
    for script in scripts:
        source, _ = revision["scripts"].get(script.subject.script, ("", ""))
        file = script.versions().get(revision["bits"])
        now[script.subject.script] = revision_of(script, file) if file else file_sha1(ledger.absolute(source))
    return now == {name: digest for name, (_, digest) in revision["scripts"].items()}


def _copies(ledger: Ledger, folder: Dir) -> dict[str, dict[Path, dict[str, Any] | None]]:
    """By ABI, each copy that rsbuild made in the folder, with its revision."""
    found: defaultdict[str, dict[Path, dict[str, Any] | None]] = defaultdict(dict)
    root = Path(folder.get_abspath())
    for path, entry in ledger.entries().items():
        if entry.revision is not None and path.parents[1] == root and path.exists():
            found[path.parent.name][path] = entry.revision
    return found


def _remove_outdated(settings: Settings, folder: Dir, plan: dict[str, CheckedLibrary]) -> None:
    """An ABI that this build leaves out goes as a whole: an app that has it must have all of its libraries."""
    ledger = settings.folder.ledger
    scripts: dict[str, list[Lineage]] = {library.name: library.scripts for library in plan.values()}
    built_abis = {entry.partition("/")[0] for entry in plan}
    for abi, copies in _copies(ledger, folder).items():
        wanted = {path: revision for path, revision in copies.items() if path.name in scripts}
        if abi in built_abis:
            wanted = {path: revision for path, revision in wanted.items() if f"{abi}/{path.name}" in plan}
        kept = {path for path, revision in wanted.items() if _is_current(ledger, revision, scripts[path.name])}
        if abi not in built_abis and wanted:
            sizes = {revision["bits"] for revision in wanted.values() if revision}
            needed = {name for name, own in scripts.items() if all(sizes & script.versions().keys() for script in own)}
            if kept != wanted.keys() or not needed <= {path.name for path in kept}:
                kept = set()
                tell_once(
                    f"{folder.Dir(abi)}: warning: these libraries were out of date, and have been removed\n"
                    f"  note: to have them again, build target {abi} too"
                )
        for path in copies.keys() - kept:
            if abi in built_abis and f"{abi}/{path.name}" in plan:
                ledger.remove(path)  # its new copy follows
            else:
                settings.folder.remove(path)
