"""`rsbuild check` as a function: from paths to one result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rsbuild.check.apps import App, with_their_apps
from rsbuild.check.baseline import Baseline, read_baseline
from rsbuild.check.inputs import WHAT_TO_NAME, open_path
from rsbuild.check.result import Checked, Finding, Result, Waiver
from rsbuild.check.rules.catalog import DEFAULT_MIN_SDK, DEFAULT_TARGET_SDK, SEVERITIES, Sdk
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
    run.result.findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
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
        packages = [package for path in dict.fromkeys(paths) for package in self._open(path)]
        for package, app in with_their_apps(packages):
            self._check_package(package, app)
        if request.baseline and not result.unusable:
            self._finish_baseline(request.baseline)

    def _add(self, place: Location, abi: str, fault: Violation) -> None:
        waived = any(waiver.covers(fault.rule, place) for waiver in self.request.waivers)
        self.result.findings.append(Finding(place, abi, fault, waived))

    def _open(self, path: Path) -> list[Package]:
        """A package may well have no native code. A folder with nothing to check is the wrong folder."""
        items = list(open_path(path))
        packages = [item for item in items if isinstance(item, Package)]
        errors = [item for item in items if isinstance(item, InputError)]
        if not errors and all(package.is_empty_folder for package in packages):
            errors.append(InputError("there is no library here", WHAT_TO_NAME, path))
        self.result.unusable += errors
        return packages

    def _check_package(self, package: Package, app: App) -> None:
        request, settings = self.request, app.settings_of(package)
        sdk = Sdk(request.min_sdk or settings.min_sdk or DEFAULT_MIN_SDK, request.target_sdk)
        for subject, around in zip(package.subjects, app.surroundings(package), strict=True):
            own_sdk = sdk_for(subject, sdk)
            faults = [
                *library_faults(subject, own_sdk, around, self._script_info(subject)),
                *check_member(subject, package, settings),
                *(self.baseline.compare(subject) if request.baseline and not request.update_baseline else ()),
            ]
            for fault in applicable(faults, subject, own_sdk):
                self._add(subject.place, subject.abi_name, fault)
            checked = Checked(subject.place, subject.name, subject.abi_name, subject.is_script, own_sdk)
            self.result.libraries.append(checked)
        recorded = {subject.name for subject in package.subjects} if request.update_baseline else self.baseline.sections
        for located in check_package(package, app.libraries, recorded):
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
