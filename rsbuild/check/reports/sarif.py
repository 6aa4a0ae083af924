"""The report for code scanning: SARIF 2.1.0."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from urllib.parse import quote

from rsbuild import __version__
from rsbuild.check.reports.words import describe
from rsbuild.check.result import Finding, Result
from rsbuild.check.rules.catalog import Rule
from rsbuild.wording import printable


def render(result: Result) -> str:
    rules = {finding.rule.id: finding.rule for finding in result.findings}
    problems = [
        {"level": "error", "message": _message(printable(f"{error.place}: {error.message}"))}
        for error in result.unusable
    ]
    run = {
        "tool": {"driver": {"name": "rsbuild", "version": __version__, "rules": list(map(_rule, rules.values()))}},
        "invocations": [{"executionSuccessful": not problems, "toolExecutionNotifications": problems}],
        "results": list(map(_result, result.findings)),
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
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(finding: Finding) -> dict[str, object]:
    path, member = Path(finding.place.path), printable(finding.place.member)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    location: dict[str, object] = {"physicalLocation": {"artifactLocation": {"uri": uri}}}
    if member:
        location["logicalLocations"] = [{"fullyQualifiedName": member, "kind": "module"}]
    return {
        "ruleId": finding.rule.id,
        "level": finding.severity,
        "message": _message(f"{member or printable(path.name)}: " + "\n".join(describe(finding.fault))),
        "locations": [location],
        "suppressions": [{"kind": "external"}] if finding.waived else [],
    }
