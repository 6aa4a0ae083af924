"""Fills a jniLibs folder. A ledger of what we put there tells our files from the app's own."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from SCons.Node.FS import Dir, File
from SCons.Util import hash_file_signature

from rsbuild.configuration import is_installable
from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.manifest import read_versioned, write_versioned
from rsbuild.scons.jobs import Job, declare, path_of, tell_once
from rsbuild.scons.settings import Settings
from rsbuild.toolchain.fingerprint import sha1


def declare_jni_libs(settings: Settings, folder: Dir, libraries: Sequence[File]) -> list[File]:
    env = settings.env
    plan: dict[str, File] = {}
    problems = []
    for library in libraries:
        target = library.attributes.configuration.target
        first = plan.setdefault(f"{target.abi}/{library.name}", library) if target.abi else library
        if first is not library:
            other = first.attributes.configuration.target.name
            problems.append(f"{other} and {target.name} would both fill {target.abi}")
    if not plan:
        problems.append("none of the targets is one of Android's")

    ledger = settings.file("steps", f"jniLibs-{sha1(settings.out.rel_path(folder))[:8]}.json")

    def prepare() -> None:
        if problems:  # raised here, since they matter only to a build that asks for the folder
            raise InputError(problems[0], "name one target for each ABI, or `all`", str(folder))
        _remove_leftovers(folder, path_of(ledger), list(plan))

    declare(env, Job("ledger", prepare, lambda: {"jniLibs": sha1(json.dumps([*plan, *problems]))}), [ledger], [])
    env.Precious(env.NoCache(ledger))
    if env.GetOption("clean"):
        env.Clean(ledger, [folder.File(f"./{entry}") for entry in _written(Path(ledger.get_abspath()))])
    copies = []
    for entry, library in plan.items():
        copy = folder.File(f"./{entry}")
        copies += declare(env, Job("copy", partial(_copy, library, copy)), [copy], [library])
    env.Requires(env.NoCache(copies), ledger)
    return [ledger, *copies]


def _copy(library: File, copy: File) -> None:
    if not is_installable(library.name):
        tell_once(
            f"{library.name}: warning: Android's installer will not extract a library with this name\n"
            "  note: rename the script, using only ASCII letters, digits and `+,-.=_`"
        )
    write_whole(path_of(copy), path_of(library).read_bytes())


def _written(ledger: Path) -> list[str]:
    with contextlib.suppress(InputError, KeyError):
        return list(read_versioned(ledger)["files"])
    return []


def _remove_leftovers(folder: Dir, ledger: Path, plan: list[str]) -> None:
    """Runs before any copy, so that a killed build leaves nothing unlisted. Other ABIs keep the scripts that remain."""
    names = {Path(entry).name for entry in plan}
    kept = []
    for entry in _written(ledger):
        if Path(entry).name in names:
            kept.append(entry)
        elif not _was_replaced(folder, entry):
            (path_of(folder) / entry).unlink(missing_ok=True)
    write_versioned(ledger, {"files": sorted({*kept, *plan})})


def _was_replaced(folder: Dir, entry: str) -> bool:
    """Whether someone has put a file of their own where SCons remembers ours."""
    abi, name = entry.split("/")
    try:
        return bool(
            folder.Dir(abi).sconsign().get_entry(name).ninfo.csig != hash_file_signature(path_of(folder) / entry)
        )
    except (KeyError, AttributeError, OSError):
        return False
