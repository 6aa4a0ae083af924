"""One result in four renderings, and the options that decide what fails."""

import json
from xml.etree import ElementTree

import pytest

from rsbuild.check.reports import text
from rsbuild.check.rules.catalog import RULES
from rsbuild.check.survey import Criteria, survey
from tests.support.checked_libraries import ARM64, PAGES_4K, Report, archive, defining, library, put, run, script_source

ODD = "\x1b[2J\n<&]]>\u202e\r{0}"
SPELLED = r"\x1b[2J\n<&]]>\u202e\r{0}"


@pytest.fixture
def app(tmp_path):
    members = {
        "lib/arm64-v8a/libbad.so": library(ld=PAGES_4K),
        "lib/arm64-v8a/libgood.so": library(),
        "lib/arm64-v8a/librs.x.so": library(ARM64, script_source(extra=defining("_ZN2rs4leakEPKci"))),
    }
    return put(tmp_path / "my app.apk", archive(members))


def test_text(app):
    status, out, err = run(app)
    assert (status, err) == (1, "")
    fact = f"{app}!/lib/arm64-v8a/librs.x.so: error: exports more than it promises: rs::leak(char const*, int)"
    rule = RULES["export-leaked"]
    assert f"{fact} [export-leaked]\n  consequence: {rule.consequence}\n  fix: {rule.fix}\n" in out
    assert out.splitlines()[-3].split() == ["arm64-v8a", "3", "2", "0", "0"]
    assert out.splitlines()[-1].startswith("failed: 3 libraries, 2 errors")
    assert "\x1b" not in out and "\x1b[1;31merror:" in text.render(survey([app], Criteria()), colour=True)


def test_junit_and_sarif_tell_the_same(app, tmp_path):
    junit, sarif = tmp_path / "junit.xml", tmp_path / "sarif.json"
    run(app, tmp_path / "gone", "--waive", "export-leaked", "--report", f"junit:{junit}", "--report", f"sarif:{sarif}")
    [suite] = ElementTree.parse(junit).getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert suite.find("testcase[failure]").get("name") == "lib/arm64-v8a/libbad.so"
    [log] = json.loads(sarif.read_text())["runs"]
    assert {r["ruleId"]: bool(r["suppressions"]) for r in log["results"]} == {
        "page-size-16k": False,
        "export-leaked": True,
    }
    assert {rule["id"] for rule in log["tool"]["driver"]["rules"]} == {"page-size-16k", "export-leaked"}
    assert log["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == app.as_uri()
    assert not log["invocations"][0]["executionSuccessful"]


@pytest.mark.parametrize(
    ("waiver", "status"),
    [("", 0), (":libbad.so", 0), (":lib/*/libb*", 0), (":my app.apk!/*", 0), (":bad.so", 1), (":libgood.so", 1)],
)
def test_waivers(waiver, status, app):
    report = Report(app, "--waive", "export-leaked", "--waive", f"page-size-16k{waiver}")
    assert (report.status, report.json["summary"]["waived"]) == (status, 2 - status)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--waive page-size-16", "page-size-16k"),
        ("--min-sdk L", "not an API level"),
        ("--report html:x", "FORMAT:FILE"),
        ("--update-baseline", "--baseline FILE"),
    ],
)
def test_mistaken_options(arguments, message, app):
    status, out, err = run(app, *arguments.split())
    assert (status, out) == (2, "") and message in err


def test_rules_and_schema():
    assert [line.split()[0] for line in run("--rules")[1].splitlines()] == list(RULES)
    assert json.loads(run("--schema")[1])["properties"]["format"] == {"const": 1}


def test_names_stay_text(tmp_path):
    placeholder = "x" * len(ODD.encode())
    data = library(ARM64, script_source(extra=defining(placeholder))).replace(placeholder.encode(), ODD.encode())
    path = put(tmp_path / "a.apk", archive({f"assets/{ODD}.so": data}))
    report = Report(path)
    assert report.symbols == {("export-leaked", ODD)} and report.members == {("export-leaked", f"assets/{ODD}.so")}
    for format in ("text", "json", "junit", "sarif"):
        assert run(path, "--format", format)[1].replace("\n", "").isprintable()
    assert run(path)[1].splitlines()[0].count(SPELLED) == 2
    assert SPELLED in ElementTree.fromstring(run(path, "--format", "junit")[1]).find(".//failure").text
    assert SPELLED in run(tmp_path / ODD)[2]


def test_a_name_that_would_demangle_to_gigabytes_stays_mangled(tmp_path):
    name = "_Z1f1A1BIS_S_E" + "".join(f"S0_IS{digit}_S{digit}_E" for digit in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    [finding] = Report(put(tmp_path / "librs.x.so", library(ARM64, script_source(extra=defining(name))))).findings
    assert finding["symbols"] == [{"name": name, "demangled": name}]
