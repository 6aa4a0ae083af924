"""Switches each optimisation off in turn, in a copy of the project, and shows that a test then fails.

    python tools/switch_off.py [NAME...]

It exits with 1 if a test passes all the same, or fails for another reason than an assertion.
"""

from __future__ import annotations

import argparse
import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SWITCHES = Path(__file__).with_name("switches.toml")
TEST_FILES = (
    "test_accumulators.py",
    "test_costs.py",
    "test_tiled_rows.py",
    "test_capped_sums.py",
    "test_taps.py",
    "test_optimisations.py",
    "test_instructions.py",
    "test_wide_registers.py",
    "test_rare_arguments.py",
    "test_worst_cases.py",
    "test_stages.py",
    "test_settings.py",
)


def switched_off(package: Path, name: str, code: str) -> tuple[Path, str]:
    """The file that defines `name`, and its text with `code` as that function's body or that constant's value."""
    found = []
    for path in package.rglob("*.py"):
        if not re.search(rf"def {name}\(|^{name}[ :]", text := path.read_text(encoding="utf-8"), re.MULTILINE):
            continue
        for node in ast.walk(tree := ast.parse(text)):
            if isinstance(node, ast.FunctionDef) and node.name == name:
                node.body = ast.parse(code).body
            elif isinstance(node, ast.Assign | ast.AnnAssign) and re.match(rf"{name}[ :]", ast.unparse(node)):
                node.value = ast.parse(code, mode="eval").body
        found.append((path, ast.unparse(tree)))
    if len(found) != 1:
        sys.exit(f"{SWITCHES.name}: {name} is defined in {len(found)} files, and should be in one")
    return found[0]


def failure(project: Path, keyword: str) -> str:
    """The first assertion that fails among the tests that match; nothing if none does."""
    files = [str(path) for name in TEST_FILES for path in (project / "tests").rglob(name)]
    environment = os.environ | {"PYTHONPATH": str(project), "RSBUILD_CACHE": str(project / "cache")}
    command = [sys.executable, "-m", "pytest", "-qx", "--tb=line", "-k", keyword, *files]
    output = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=False).stdout
    found = re.search(r"\.py:\d+: (?:AssertionError: |(?=assert ))(.*)", output)
    return found[1] if found else ""


def main() -> int:
    switches = tomllib.loads(SWITCHES.read_text(encoding="utf-8"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"from {SWITCHES.name}; all by default")
    names = parser.parse_args().names or list(switches)
    if unknown := set(names) - switches.keys():
        parser.error(f"no such switch: {', '.join(sorted(unknown))}")
    unnoticed = []
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        for part in ("rsbuild", "targets", "tests"):
            shutil.copytree(ROOT / part, project / part)
        shutil.copy(ROOT / "pyproject.toml", project)
        keywords = {name: switches[name].get("test", name) for name in names}
        if message := failure(project, " or ".join(f"({keyword})" for keyword in keywords.values())):
            sys.exit(f"a test fails with nothing switched off: {message}")
        for name in names:
            switch = switches[name]
            package = project / "rsbuild" / "compiler" / switch.get("folder", "")
            path, text = switched_off(package, switch["in"], switch.get("code", "return None"))
            original = path.read_bytes()
            path.write_text(text, encoding="utf-8")
            message = failure(project, keywords[name])
            path.write_bytes(original)
            print(f"{name:26} {message[:90] or 'UNNOTICED'}", flush=True)
            unnoticed += [] if message else [name]
    print(f"{len(names) - len(unnoticed)} of {len(names)} were noticed")
    return bool(unnoticed)


if __name__ == "__main__":
    sys.exit(main())
