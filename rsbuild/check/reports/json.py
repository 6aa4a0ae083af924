"""The report for programs, as `report.schema.json` describes it."""

from __future__ import annotations

import json

from rsbuild.check.result import Finding, Result, count
from rsbuild.check.subject import Location
from rsbuild.model.demangling import demangle

FORMAT = 1


def render(result: Result) -> str:
    report = {
        "format": FORMAT,
        "passed": not result.exit_status,
        "summary": {
            "libraries": len(result.libraries),
            "errors": count(result.findings, "error"),
            "warnings": count(result.findings, "warning"),
            "notes": count(result.findings, "note"),
            "waived": sum(finding.waived for finding in result.findings),
        },
        "libraries": [
            _where(library.place, library.abi)
            | {"script": library.is_script, "min_sdk": library.sdk.minimum, "target_sdk": library.sdk.target}
            for library in result.libraries
        ],
        "findings": [_finding(finding) for finding in result.findings],
        "unusable": [{"path": error.place, "message": error.message, "fix": error.note} for error in result.unusable],
    }
    return json.dumps(report, indent=2) + "\n"


def _where(place: Location, abi: str) -> dict[str, object]:
    return {"path": place.path, "member": place.member or None, "abi": abi or None}


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule.id,
        "severity": finding.severity,
        "waived": finding.waived,
        **_where(finding.place, finding.abi),
        "message": finding.fault.fact,
        "symbols": [{"name": name, "demangled": demangle(name)} for name in finding.fault.symbols],
        "diff": finding.fault.diff,
        "consequence": finding.rule.consequence,
        "fix": finding.rule.fix,
    }
