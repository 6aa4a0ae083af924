"""Runs every check that concerns one library, and keeps the faults whose rules apply."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rsbuild.check.android.abis import HOST
from rsbuild.check.rules.catalog import RULES, Sdk
from rsbuild.check.rules.imports import check_imports
from rsbuild.check.rules.loader import check_arm_attributes, check_header, check_loading
from rsbuild.check.rules.needed import check_needed
from rsbuild.check.rules.runtimes import check_runtime
from rsbuild.check.rules.visibility import check_unwinder, check_visibility
from rsbuild.check.subject import LibraryFile, Surroundings
from rsbuild.check.violation import Violation
from rsbuild.model.script import ScriptInfo


def sdk_for(subject: LibraryFile, sdk: Sdk) -> Sdk:
    """No device is older than its ABI."""
    return replace(sdk, minimum=max(sdk.minimum, subject.abi.first_api)) if subject.abi else sdk


def applicable(faults: Iterable[Violation], subject: LibraryFile, sdk: Sdk) -> list[Violation]:
    bits = subject.abi.bits if subject.abi else 0
    return [fault for fault in faults if RULES[fault.rule].applies(sdk, bits)]


def library_faults(
    subject: LibraryFile, sdk: Sdk, around: Surroundings, info: ScriptInfo | None
) -> Iterator[Violation]:
    library, abi = subject.library, subject.abi
    if library is None:
        yield from filter(None, [subject.damage])
        return
    if subject.declared_abi != HOST:
        if faults := list(check_header(library.header, abi)):
            yield from faults
            return  # it is not a library of this ABI, so the other rules would only add noise
        assert abi is not None
        yield from check_loading(library, abi, sdk)
        yield from check_arm_attributes(library, abi, is_ours=subject.promised is not None)
        yield from check_needed(subject.name, library, sdk, around)
        yield from check_imports(subject.name, library, abi, sdk, around)
        yield from check_runtime(subject.name, library, around)
        yield from check_unwinder(subject.name, library)
    yield from check_visibility(subject, library, info)
