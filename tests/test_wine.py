"""The README's commands work on Windows, and give Linux's bytes. docs/installing.md says how to set up Wine."""

import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from tests.support.places import EXAMPLES, ROOT

PYTHON = os.environ.get("RSBUILD_TEST_WINE_PYTHON")
pytestmark = pytest.mark.skipif(
    not (PYTHON and shutil.which("wine")), reason="needs Wine, and a python.exe in RSBUILD_TEST_WINE_PYTHON"
)
WINE = {
    "PYTHONPATH": f"Z:{ROOT}",
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "ucrtbase=n,b",  # NumPy needs functions that Wine's own C library lacks
    "LANG": "C.UTF-8",
}
SCRIPT = "app/src/main/rs/sepia_fade.rs"


@pytest.fixture
def both(tmp_path):
    """Runs a command on each system, in a folder of its own. The Windows copy of the script has Windows line ends."""
    linux, windows = tmp_path / "linux", tmp_path / "Windows für Zoë"
    for folder, line_end in ((linux, b"\n"), (windows, b"\r\n")):
        (folder / SCRIPT).parent.mkdir(parents=True)
        (folder / SCRIPT).write_bytes((EXAMPLES / "scripts/sepia_fade.rs").read_bytes().replace(b"\n", line_end))
        Image.open(ROOT / "docs/before.png").resize((48, 32)).save(folder / "before.png")

    def execute(python, arguments, folder, variables):
        command, env = [*python, "-m", "rsbuild", *arguments], {**os.environ, **variables}
        done = subprocess.run(command, cwd=folder, env=env, input=b"", capture_output=True, check=False)
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
        return done.stdout.decode(errors="replace").splitlines()

    def run(line, only_linux=""):
        cache = {"RSBUILD_CACHE": f"Z:{tmp_path / 'cache'}"}
        return (
            execute([sys.executable], f"{line} {only_linux}".split(), linux, {"PYTHONPATH": str(ROOT)}),
            execute(["wine", PYTHON], line.replace("/", "\\").split(), windows, WINE | cache),
        )

    run.folders = linux, windows
    return run


@pytest.mark.parametrize(("flavor", "sources"), [("standalone", "include"), ("java", "java")])
def test_builds_give_the_same_bytes(both, flavor, sources):
    both(f"build src=app/src/main/rs out=out jniLibs flavor={flavor} target=armv7-neon")
    for part in ("jniLibs", sources):
        tops = (folder / "out" / part for folder in both.folders)
        ours, theirs = ({p.relative_to(top): p.read_bytes() for p in top.rglob("*") if p.is_file()} for top in tops)
        assert ours.keys() == theirs.keys()
        assert ours and [name for name in ours if ours[name] != theirs[name]] == []
    both("check out/jniLibs/armeabi-v7a")


def test_run_and_verify_give_the_same_results(both):
    both(f"run {SCRIPT} before.png -o after.png --set gFade=0.15", only_linux="-t arm64")
    ours, theirs = (Image.open(folder / "after.png").tobytes() for folder in both.folders)
    assert ours == theirs != Image.open(both.folders[0] / "before.png").tobytes()
    ours, theirs = both(f"verify {SCRIPT} -t arm64")
    assert ours == theirs
