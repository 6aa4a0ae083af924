"""The one result of a check, which every report renders."""

from __future__ import annotations

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, field

from rsbuild.check.rules.catalog import RULES, Rule, Sdk, Severity
from rsbuild.check.subject import Location
from rsbuild.check.violation import Violation
from rsbuild.errors import InputError


@dataclass(frozen=True)
class Waiver:
    rule: str
    pattern: str = "*"

    def covers(self, rule: str, place: Location) -> bool:
        """The pattern may match the whole place, or its tail from any slash on."""
        text = str(place).replace("\\", "/")
        matches = (fnmatch.fnmatchcase(text, pattern) for pattern in (self.pattern, f"*/{self.pattern}"))
        return rule == self.rule and (self.pattern in (place.path, str(place)) or any(matches))


@dataclass(frozen=True)
class Finding:
    place: Location
    abi: str
    fault: Violation
    waived: bool = False

    @property
    def rule(self) -> Rule:
        return RULES[self.fault.rule]

    @property
    def severity(self) -> Severity:
        return "warning" if self.rule.severity == "error" and not self.fault.certain else self.rule.severity


@dataclass(frozen=True)
class Checked:
    place: Location
    name: str
    abi: str
    is_script: bool
    sdk: Sdk


@dataclass
class Result:
    strict: bool = False  # warnings fail too
    libraries: list[Checked] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # the gravest first
    unusable: list[InputError] = field(default_factory=list)

    def fails(self, finding: Finding) -> bool:
        return not finding.waived and (finding.severity == "error" or (self.strict and finding.severity == "warning"))

    @property
    def exit_status(self) -> int:
        return 2 if self.unusable else int(any(map(self.fails, self.findings)))


def count(findings: Sequence[Finding], severity: Severity) -> int:
    return sum(finding.severity == severity and not finding.waived for finding in findings)
