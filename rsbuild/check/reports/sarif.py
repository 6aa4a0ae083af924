"""The report for code scanning: SARIF 2.1.0."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from rsbuild import __version__
from rsbuild.check.reports.words import describe
from rsbuild.check.result import Finding, Result
from rsbuild.check.rules.catalog import Rule
from rsbuild.wording import printable

_SYMBOLS_SHOWN = 50
_NUMBER = re.compile(r"\b(0x[0-9a-f]+|\d+)\b")


def render(result: Result) -> str:
    findings = [finding for finding in result.findings if not finding.waived]  # GitHub ignores SARIF's suppressions
    rules = {finding.rule.id: finding.rule for finding in findings}
    problems = [
        {"level": "error", "message": _message(printable(f"{error.place}: {error.message}"))}
        for error in result.unusable
    ]
    run = {
        "tool": {"driver": {"name": "rsbuild", "version": __version__, "rules": list(map(_rule, rules.values()))}},
        "invocations": [{"executionSuccessful": not problems, "toolExecutionNotifications": problems}],
        "results": list(map(_result, findings, _fingerprints(findings))),
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, brackets would start a link and braces a placeholder."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}


def _rule(rule: Rule) -> dict[str, object]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.demand},
        "fullDescription": {"text": rule.consequence},
        "help": {"text": rule.fix},
        "properties": {"source": rule.source, "applies": rule.api_range},
        "defaultConfiguration": {"level": rule.severity},
    }


def _uri(path: Path) -> str:
    """GitHub finds a file by its path within the checkout, which is where a job runs."""
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))


def _fingerprints(findings: list[Finding]) -> Iterator[str]:
    """What keeps an alert the same across builds. Addresses, counts and symbols change, so they have no part in it."""
    seen: Counter[str] = Counter()
    for finding in findings:
        place, fact = finding.place, _NUMBER.sub("", finding.fault.fact)
        identity = json.dumps([finding.rule.id, _uri(Path(place.path)), place.member, fact])
        seen[identity] += 1
        yield f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}:{seen[identity]}"


def _result(finding: Finding, fingerprint: str) -> dict[str, object]:
    path, member = Path(finding.place.path), printable(finding.place.member)
    # A binary file has no lines, but GitHub wants one.
    physical = {"artifactLocation": {"uri": _uri(path)}, "region": {"startLine": 1}}
    location: dict[str, object] = {"physicalLocation": physical}
    if member:
        location["logicalLocations"] = [{"fullyQualifiedName": member, "kind": "module"}]
    fact = "\n".join(describe(finding.fault, _SYMBOLS_SHOWN))
    return {
        "ruleId": finding.rule.id,
        "level": finding.severity,
        "message": _message(f"{member or printable(path.name)}: {fact}"),
        "locations": [location],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }
