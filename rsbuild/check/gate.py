"""The build's check step: the checks of `rsbuild check`, with any error raised."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from rsbuild.check.android.abis import HOST
from rsbuild.check.android.platform import JAVA_RUNTIME, RUNTIME
from rsbuild.check.files import read_built_library, read_file
from rsbuild.check.reports.words import describe
from rsbuild.check.result import Finding
from rsbuild.check.rules.catalog import Sdk
from rsbuild.check.rules.judge import applicable, library_faults, sdk_for
from rsbuild.check.subject import Location, Surroundings
from rsbuild.check.violation import Violation
from rsbuild.errors import InputError
from rsbuild.model.script import ScriptInfo

_SYMBOLS_SHOWN = 20
_WITH_A_RUNTIME = Surroundings({}, frozenset((RUNTIME, JAVA_RUNTIME)))


def check_library(path: Path, expected_exports: Iterable[str], abi: str, *, info: ScriptInfo | None = None) -> None:
    """Raises unless the library exports just what is expected, and loads on every device from API 21.

    An empty `abi` means a library for the host, whose exports alone are checked. `info` adds the types, sizes and
    slots of a script library.
    """
    subject = read_file(path)
    subject.declared_abi, subject.promised = abi or HOST, frozenset(expected_exports)
    sdk = sdk_for(subject, Sdk())
    faults = applicable(library_faults(subject, sdk, _WITH_A_RUNTIME, info), subject, sdk)
    _raise_errors([Finding(subject.place, subject.abi_name, fault) for fault in faults])


def check_baseline(baseline: Path, libraries: Sequence[Path], known: Container[str] | None = None) -> None:
    """`known` names the libraries of every script that there is, if the caller can tell. Others must not be listed."""
    from rsbuild.check.baseline import read_baseline  # most builds have none

    recorded = read_baseline(baseline)
    subjects = list(map(read_built_library, libraries))
    findings = [Finding(s.place, s.abi_name, fault) for s in subjects for fault in recorded.compare(s)]
    for name, abi in recorded.absent(subjects):
        if known is not None and name not in known:
            fault = Violation("baseline", f"lists {name} for {abi}, which this build does not make")
            findings.append(Finding(Location(str(baseline)), abi, fault))
    _raise_errors(findings)


def update_baseline(baseline: Path, libraries: Sequence[Path], known: Container[str] | None = None) -> None:
    from rsbuild.check.baseline import read_baseline

    recorded = read_baseline(baseline, missing_ok=True)
    subjects = list(map(read_built_library, libraries))
    recorded.record(subjects)
    for name, abi in recorded.absent(subjects):
        if known is not None and name not in known:
            recorded.forget(name, abi)
    recorded.save(baseline)


def _raise_errors(findings: list[Finding]) -> None:
    errors = [finding for finding in findings if finding.severity == "error"]
    lines: list[str] = []
    for finding in errors:
        fact, *diff = describe(finding.fault, _SYMBOLS_SHOWN)
        place = f"{finding.place}: error: " if lines else ""
        lines += [f"{place}{fact} [{finding.rule.id}]", *(f"    {line}" for line in diff)]
    if errors:
        fixes = dict.fromkeys(finding.rule.fix for finding in errors)
        raise InputError("\n".join(lines), " ".join(fixes), errors[0].place.path)
