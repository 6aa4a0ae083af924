"""One result in four renderings, and the options that decide what fails."""

import json
from xml.etree import ElementTree

import pytest

from rsbuild.check.reports import text
from rsbuild.check.rules.catalog import RULES
from rsbuild.check.survey import Criteria, survey
from tests.support.checked_libraries import (
    ARM64,
    PAGES_4K,
    SOURCE,
    Report,
    archive,
    calling,
    defining,
    library,
    put,
    run,
    script_source,
)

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


def test_text(app, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    status, out, err = run(app)
    assert (status, err) == (1, "")
    fact = f"{app}!/lib/arm64-v8a/librs.x.so: error: exports more than it promises: rs::leak(char const*, int)"
    rule = RULES["export-leaked"]
    assert f"{fact} [export-leaked]\n  consequence: {rule.consequence}\n  fix: {rule.fix}\n" in out
    assert out.splitlines()[-3].split() == ["arm64-v8a", "3", "2", "0", "0"]
    assert out.splitlines()[-1].startswith("failed: 3 libraries, 2 errors")
    assert "\x1b" not in out and "\x1b[1;31merror:" in text.render(survey([app], Criteria()), colour=True)


def test_errors_come_first_in_lines_that_fit_and_a_cause_is_told_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    imports = calling(*(f"a_function_with_quite_a_long_name_{number}" for number in range(40)))
    put(tmp_path / "liba.so", library(ARM64, imports, needs=("libRSSupport.so",), ld="-z norelro"))
    for name in "bde":
        put(tmp_path / f"lib{name}.so", library(ARM64, imports, needs=("libgone.so",)))
    lines = run(".")[1].splitlines()
    assert [line for line in lines if line.startswith(("lib", "    also"))] == [
        "libb.so: error: [needed-missing]",
        "    also libd.so",
        "    also libe.so",
        "liba.so: warning: has no PT_GNU_RELRO [relro-missing]",
        "liba.so: note: [import-unknown]",
    ]
    assert max(map(len, lines)) <= 80


def test_sarif_alerts_stay_the_same_across_builds_and_checkouts(tmp_path, monkeypatch):
    def alerts(checkout, source):
        two_causes = library(ARM64, source, needs=("libgone.so", "liblost.so"), ld=PAGES_4K)
        path = put(tmp_path / checkout / "out" / "a.apk", archive({"lib/arm64-v8a/libx.so": two_causes}))
        monkeypatch.chdir(tmp_path / checkout)
        return json.loads(run(path, "--format", "sarif")[1])["runs"][0]["results"]

    before, after = alerts("one", ""), alerts("two", SOURCE)
    assert before[0]["message"] != after[0]["message"]
    prints = [[alert["partialFingerprints"]["primaryLocationLineHash"] for alert in run] for run in (before, after)]
    assert prints[0] == prints[1] and len(set(prints[0])) == 3
    place = {"artifactLocation": {"uri": "out/a.apk"}, "region": {"startLine": 1}}
    assert [alert["locations"][0]["physicalLocation"] for alert in after] == [place] * 3


def test_junit_and_sarif_tell_the_same(app, tmp_path):
    junit, sarif = tmp_path / "junit.xml", tmp_path / "sarif.json"
    run(app, tmp_path / "gone", "--waive", "export-leaked", "--report", f"junit:{junit}", "--report", f"sarif:{sarif}")
    [suite] = ElementTree.parse(junit).getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert suite.find("testcase[failure]").get("name") == "lib/arm64-v8a/libbad.so"
    [log] = json.loads(sarif.read_text())["runs"]
    assert [result["ruleId"] for result in log["results"]] == ["page-size-16k"]
    assert {rule["id"] for rule in log["tool"]["driver"]["rules"]} == {"page-size-16k"}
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


def test_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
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
