"""`rsbuild check` as a function: from paths to one result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rsbuild.check.baseline import Baseline, read_baseline
from rsbuild.check.elf.library import Library
from rsbuild.check.inputs import WHAT_TO_NAME, open_path
from rsbuild.check.result import Checked, Finding, Result, Waiver
from rsbuild.check.rules.catalog import DEFAULT_MIN_SDK, DEFAULT_TARGET_SDK, Sdk
from rsbuild.check.rules.judge import applicable, library_faults, sdk_for
from rsbuild.check.rules.package import check_member, check_package
from rsbuild.check.subject import LibraryFile, Location, Package
from rsbuild.check.violation import Violation
from rsbuild.errors import InputError
from rsbuild.frontend.discovery import ScriptFiles, find_scripts
from rsbuild.frontend.kinds import SourceContext
from rsbuild.model.script import ScriptInfo


@dataclass(frozen=True)
class Criteria:
    min_sdk: int | None = None  # None: the package's own, or else the default
    target_sdk: int = DEFAULT_TARGET_SDK
    bitcode: Path | None = None
    baseline: Path | None = None
    update_baseline: bool = False
    waivers: Sequence[Waiver] = ()
    strict: bool = False


def survey(paths: Sequence[Path], request: Criteria) -> Result:
    run = _Survey(request)
    try:
        run.check_all(paths)
    except InputError as error:
        run.result.unusable.append(error)
    return run.result


class _Survey:
    def __init__(self, request: Criteria) -> None:
        self.request = request
        self.result = Result(strict=request.strict)
        self.baseline = Baseline()
        self.recordable: list[LibraryFile] = []  # kept only when there is a baseline
        self.has_whole_package = False
        self.infos: dict[tuple[Path, int], ScriptInfo] = {}

    def check_all(self, paths: Sequence[Path]) -> None:
        request, result = self.request, self.result
        if request.baseline:
            self.baseline = read_baseline(request.baseline, missing_ok=request.update_baseline)
        for path in dict.fromkeys(paths):
            before = len(result.libraries), len(result.unusable), sum(map(result.fails, result.findings))
            for item in open_path(path):
                if isinstance(item, InputError):
                    result.unusable.append(item)
                else:
                    self._check_package(item)
            if before == (len(result.libraries), len(result.unusable), sum(map(result.fails, result.findings))):
                result.unusable.append(InputError("there is no library here", WHAT_TO_NAME, path))
        if request.baseline and not result.unusable:
            self._finish_baseline(request.baseline)

    def _add(self, place: Location, abi: str, fault: Violation) -> None:
        waived = any(waiver.covers(fault.rule, place) for waiver in self.request.waivers)
        self.result.findings.append(Finding(place, abi, fault, waived))

    def _check_package(self, package: Package) -> None:
        request = self.request
        sdk = Sdk(request.min_sdk or package.settings.min_sdk or DEFAULT_MIN_SDK, request.target_sdk)
        shipped: dict[tuple[str, str], dict[str, Library | None]] = defaultdict(dict)
        for subject in package.subjects + package.neighbours:
            shipped[_reach(subject, package)][subject.name] = subject.library
        for subject in package.subjects:
            own_sdk = sdk_for(subject, sdk)
            beside = shipped[_reach(subject, package)]
            if package.is_app and not subject.in_abi_folder:
                beside = shipped["", subject.abi_name] | beside
            info = self._script_info(subject)
            faults = [
                *library_faults(subject, own_sdk, beside, assume_runtime=not package.is_app, info=info),
                *check_member(subject, package),
                *(self.baseline.compare(subject) if request.baseline and not request.update_baseline else ()),
            ]
            for fault in applicable(faults, subject, own_sdk):
                self._add(subject.place, subject.abi_name, fault)
            checked = Checked(subject.place, subject.name, subject.abi_name, subject.is_script, own_sdk)
            self.result.libraries.append(checked)
        recorded = {subject.name for subject in package.subjects} if request.update_baseline else self.baseline.sections
        for located in check_package(package, recorded):
            self._add(*located)
        if request.baseline:
            self.recordable += package.subjects
            self.has_whole_package |= package.kind != "file"

    def _finish_baseline(self, path: Path) -> None:
        """Libraries named one by one say nothing of those that were not named."""
        absent = self.baseline.absent(self.recordable) if self.has_whole_package else []
        if not self.request.update_baseline:
            for name, abi in absent:
                self._add(
                    Location(str(path)), abi, Violation("baseline", f"lists {name} for {abi}, which was not found")
                )
            return
        self.baseline.record(self.recordable)
        for name, abi in absent:
            self.baseline.forget(name, abi)
        self.baseline.save(path)

    @cached_property
    def _sources(self) -> dict[str, ScriptFiles]:
        return find_scripts(self.request.bitcode) if self.request.bitcode else {}

    def _script_info(self, subject: LibraryFile) -> ScriptInfo | None:
        if not (self.request.bitcode and subject.is_script and subject.library):
            return None
        from rsbuild.frontend.isolated import read_info

        name, bits = subject.name.removeprefix("librs.").removesuffix(".so"), subject.library.header.bits
        files = self._sources.get(name, ScriptFiles())
        source = files.get(bits)
        if source is None:
            message = f"{self.request.bitcode} has no {bits}-bit bitcode for this script"
            self.result.unusable.append(InputError(message, "--bitcode takes what src= does", str(subject.place)))
            return None
        if (source, bits) not in self.infos:
            self.infos[source, bits] = read_info(source, bits, SourceContext(bitcode=files.bitcode))
        return self.infos[source, bits]


def _reach(subject: LibraryFile, package: Package) -> tuple[str, str]:
    """Libraries with the same key can need one another. All of a bundle's modules install side by side."""
    if package.kind == "file":
        return "", ""
    return ("", subject.abi_name) if package.is_app and subject.in_abi_folder else (subject.folder, "")
