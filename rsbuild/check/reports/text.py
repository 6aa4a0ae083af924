"""The report for people: errors first, each rule's facts before its consequence and fix, and then a table."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from rsbuild.check.reports.words import describe
from rsbuild.check.result import Finding, Result, count
from rsbuild.check.violation import Violation
from rsbuild.wording import printable

DEFAULT_WIDTH = 120
_SYMBOLS_SHOWN = 10
_PLACES_SHOWN = 8
_INDENT = "    "
_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;36", "-": "31", "+": "32", "passed": "1;32", "failed": "1;31"}


def render(result: Result, colour: bool = False, width: int = DEFAULT_WIDTH) -> str:
    page = _Page(colour, width)
    by_rule: dict[tuple[str, str], dict[Violation, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in result.findings:
        if not finding.waived:
            by_rule[finding.severity, finding.rule.id][finding.fault].append(finding)
    lines: list[str] = []
    for causes in by_rule.values():
        for findings in causes.values():
            lines += page.cause(findings)
        rule = findings[0].rule
        lines += [*page.wrap(f"consequence: {rule.consequence}", "  "), *page.wrap(f"fix: {rule.fix}", "  "), ""]
    if result.libraries or result.findings:
        lines += [*_table(result), ""]
    if lines or not result.unusable:
        verdict = "failed" if result.exit_status else "passed"
        first, *rest = page.wrap(f"{verdict}: {_totals(result)}", "")
        lines += [page.paint(verdict, verdict) + first.removeprefix(verdict), *rest]
    return "".join(f"{line}\n" for line in lines)


@dataclass(frozen=True)
class _Page:
    colour: bool
    width: int

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour else text

    def wrap(self, text: str, indent: str) -> list[str]:
        return textwrap.wrap(text, self.width, initial_indent=indent, subsequent_indent=_INDENT, break_on_hyphens=False)

    def cause(self, findings: list[Finding]) -> Iterator[str]:
        """One fact, and every place where it holds. A path is never broken, so that it can be copied."""
        first, *others = findings
        fact, *diff = describe(first.fault, _SYMBOLS_SHOWN)
        place, label, rule = printable(str(first.place)), f"{first.severity}:", f"[{first.rule.id}]"
        start = f"{place}: {self.paint(label, first.severity)}"
        if len(f"{place}: {label} {fact} {rule}") <= self.width:
            yield f"{start} {fact} {rule}"
        else:
            yield f"{start} {rule}"
            yield from self.wrap(fact, _INDENT)
        yield from (_INDENT + self.paint(line, line[0]) for line in diff)
        yield from (f"{_INDENT}also {printable(str(other.place))}" for other in others[:_PLACES_SHOWN])
        if more := len(others[_PLACES_SHOWN:]):
            yield f"{_INDENT}and {more} more, which --json lists"


def _table(result: Result) -> Iterator[str]:
    libraries = Counter(library.abi for library in result.libraries)
    rows: list[tuple[object, ...]] = [("ABI", "libraries", "errors", "warnings", "notes")]
    for abi in sorted({*libraries, *(finding.abi for finding in result.findings)}):
        findings = [finding for finding in result.findings if finding.abi == abi]
        counts = count(findings, "error"), count(findings, "warning"), count(findings, "note")
        rows.append((printable(abi) or "-", libraries[abi], *counts))
    for abi, *numbers in ([str(cell) for cell in row] for row in rows):
        yield f"{abi:<12}" + "".join(f"{number:>10}" for number in numbers)


def _totals(result: Result) -> str:
    def some(number: int, one: str, many: str = "") -> str:
        return f"{number} {one if number == 1 else many or one + 's'}"

    findings = result.findings
    parts = [
        some(len(result.libraries), "library", "libraries"),
        some(count(findings, "error"), "error"),
        some(count(findings, "warning"), "warning"),
    ]
    if waived := sum(finding.waived for finding in findings):
        parts.append(f"{waived} waived")
    if result.unusable:
        parts.append(some(len(result.unusable), "unusable input"))
    if sdks := {library.sdk for library in result.libraries}:
        parts.append(f"at minimum SDK {min(sdk.minimum for sdk in sdks)} and target SDK {sdks.pop().target}")
    return ", ".join(parts)
