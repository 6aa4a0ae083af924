"""The report for people: each rule's facts, then its consequence and fix, then a table."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from rsbuild.check.reports.words import describe
from rsbuild.check.result import Finding, Result, count
from rsbuild.wording import printable

_SYMBOLS_SHOWN = 10
_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;36", "-": "31", "+": "32", "passed": "1;32", "failed": "1;31"}


def render(result: Result, colour: bool = False) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour else text

    by_rule: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(result.findings, key=lambda finding: list(_STYLES).index(finding.severity), reverse=True):
        if not finding.waived:
            by_rule[finding.rule.id].append(finding)
    lines = []
    for findings in by_rule.values():  # the gravest come last, next to the prompt
        rule = findings[0].rule
        for finding in findings:
            fact, *diff = describe(finding.fault, _SYMBOLS_SHOWN)
            label = paint(f"{finding.severity}:", finding.severity)
            lines.append(f"{printable(str(finding.place))}: {label} {fact} [{rule.id}]")
            lines += (f"    {paint(line, line[0])}" for line in diff)
        lines += [f"  consequence: {rule.consequence}", f"  fix: {rule.fix}", ""]
    if result.libraries or result.findings:
        verdict = "failed" if result.exit_status else "passed"
        lines += [*_table(result), "", f"{paint(verdict, verdict)}: {_totals(result)}"]
    return "".join(f"{line}\n" for line in lines)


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
