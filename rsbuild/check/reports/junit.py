"""The report for CI servers: a test case for each library, and for each other place that has a finding."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rsbuild.check.reports.words import describe
from rsbuild.check.result import Finding, Result
from rsbuild.check.subject import Location
from rsbuild.wording import printable


def render(result: Result) -> str:
    places: dict[Location, list[Finding]] = {library.place: [] for library in result.libraries}
    for finding in result.findings:
        places.setdefault(finding.place, []).append(finding)
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="rsbuild check")
    for place, findings in places.items():
        case = _case(suite, place)
        if failures := [finding for finding in findings if result.fails(finding)]:
            rules = ", ".join(dict.fromkeys(finding.rule.id for finding in failures))
            SubElement(case, "failure", message=rules).text = _explain(failures)
        if others := [finding for finding in findings if not result.fails(finding)]:
            SubElement(case, "system-out").text = _explain(others)
    for error in result.unusable:
        SubElement(_case(suite, Location(error.place)), "error", message=printable(error.message)).text = printable(
            error.note
        )
    for attribute, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        suite.set(attribute, str(len(suite.findall(path))))
    indent(root)
    return str(tostring(root, encoding="us-ascii", xml_declaration=True), "ascii") + "\n"


def _case(suite: Element, place: Location) -> Element:
    return SubElement(suite, "testcase", classname=printable(place.path), name=printable(place.member or place.path))


def _explain(findings: list[Finding]) -> str:
    lines = []
    for finding in findings:
        fact, *diff = describe(finding.fault)
        rule, label = finding.rule, "waived" if finding.waived else finding.severity
        lines += [f"{label}: {fact} [{rule.id}]", *diff, f"consequence: {rule.consequence}", f"fix: {rule.fix}"]
    return "\n".join(lines)
