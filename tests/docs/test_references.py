"""Links lead somewhere, and the manual names all that the program offers."""

import argparse
import importlib
import re
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.docs.pages import FENCE, PAGES, read
from tests.support.places import ROOT


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", read(page))):
        path, _, anchor = link.partition("#")
        destination = (ROOT / page).parent / path if path else ROOT / page
        assert destination.exists(), link
        assert not anchor or anchor in anchors(destination), link


@pytest.mark.parametrize("page", PAGES)
def test_the_source_files_that_are_named_exist(page):
    pattern = r"(?<![\w/])(?:rsbuild|tests|benchmarks|tools|examples)/[\w/.-]*\.(?:py|toml|rs|c)\b"
    named = re.findall(pattern, read(page))
    assert [path for path in named if not (ROOT / path).exists()] == []


@pytest.mark.parametrize(
    ("folder", "heading"),
    [("", "Widening"), ("prepare", "Preparing a cell"), ("analysis", "Analysing it"), ("emit", "Emitting")],
)
def test_the_architecture_names_every_file_of_the_vectoriser(folder, heading):
    section = read("docs/architecture.md").partition(f"# {heading}")[2].partition("\n#")[0]
    files = (ROOT / "rsbuild" / "compiler" / "vectorize" / folder).glob("[a-z]*.py")
    assert [path.name for path in files if f"`{path.name}`" not in section] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page != "README.md" and f"]({page})" not in read("README.md")] == []


@pytest.mark.parametrize("command", ["info", "check", "run", "verify", "targets"])
def test_every_option_is_explained(command):
    parser = argparse.ArgumentParser(add_help=False)
    importlib.import_module(f"rsbuild.cli.{command}").add_arguments(parser)
    words = set(re.findall(r"-[\w-]+", read("docs/checks.md" if command == "check" else "docs/commands.md")))
    spellings = [action.option_strings for action in parser._actions if action.option_strings]
    assert [options for options in spellings if words.isdisjoint(options)] == []


def test_the_declared_ranges_are_the_tested_ones():
    project = tomllib.loads(read("pyproject.toml"))["project"]
    rows = re.findall(r"^\| (\w+) \| ([\d.]+) \| ([\d.]+) \|$", read("docs/installing.md"), re.M)
    tested = {name.lower(): ends for name, *ends in rows}
    for requirement in map(Requirement, project["dependencies"] + project["optional-dependencies"]["run"]):
        (oldest, newest), allowed = tested[requirement.name], requirement.specifier
        assert oldest in allowed and newest in allowed, requirement
        assert f"{oldest}.dev0" not in allowed and str(int(newest.partition(".")[0]) + 1) not in allowed, requirement
