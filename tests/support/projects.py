"""Runs real builds in a scratch folder, and tells which steps they ran."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rsbuild.build.fingerprint import Tools
from rsbuild.frontend.discovery import STEPS_MARKER
from tests.support.places import FIXTURES, ROOT

ENVIRONMENT = 'env = Environment(tools=["renderscript"], toolpath=[PyPackageDir("rsbuild.scons")])\n'
STEPS = ("source", "info", "expand", "internalize", "compile", "link", "check", "sysroot", "header", "copy")
TRIPLES = {32: "armv7-none-linux-gnueabi", 64: "aarch64-none-linux-gnueabi"}


def script_text(bits, factor=2, relaxed=False, extra=""):
    """A script with one variable and one kernel, as textual IR."""
    return rf"""target triple = "{TRIPLES[bits]}"
@bias = global i32 0
define i32 @scale(i32 %v) {{
  %bias = load i32, ptr @bias
  %product = mul i32 %v, {factor}
  %sum = add i32 %product, %bias
  ret i32 %sum
}}
{extra}
!\23pragma = !{{!0, !6}}
!\23rs_export_var = !{{!5}}
!\23rs_export_foreach_name = !{{!1, !2}}
!\23rs_export_foreach = !{{!3, !4}}
!0 = !{{!"version", !"1"}}
!1 = !{{!"root"}}
!2 = !{{!"scale"}}
!3 = !{{!"0"}}
!4 = !{{!"35"}}
!5 = !{{!"bias", !"5"}}
!6 = !{{!"rs_fp_{"relaxed" if relaxed else "full"}", !""}}
"""


def swap(path, content):
    """Replaces a file by one of the same size, in the same inode, with the same timestamp."""
    before = path.stat()
    assert len(content) == before.st_size and content != path.read_bytes()
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def obey_permissions():
    """For `preexec_fn`. The superuser may write anywhere, unless it gives that up."""
    drop_from_bounding_set, override_permissions = 24, 1  # PR_CAPBSET_DROP, CAP_DAC_OVERRIDE
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0):
        raise PermissionError


def make_read_only(folder):
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o555 if path.is_dir() else 0o444)


def make_old(folder):
    """Old enough for SCons to trust timestamps."""
    for path in folder.rglob("*"):
        os.utime(path, (1e9, 1e9))


@cache
def _tool_memo():
    with tempfile.TemporaryDirectory() as scratch:
        assert Tools(Path(scratch, "memo")).sha1s
        return Path(scratch, "memo").read_bytes()


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def steps(self):
        """Each as "STEP TARGET SCRIPT", with bc32 or bc64 for the target of a shared step."""
        found = set()
        for step, path in re.findall(rf"^({'|'.join(STEPS)}) +(.*)$", self.out, re.MULTILINE | re.IGNORECASE):
            folders, name = Path(path).parent.parts, Path(path).name
            step = step.lower()
            owner = folders[-2] if step in ("info", "expand", "internalize") else folders[-1]
            script = "" if step == "sysroot" else re.sub(r"^lib(rs\.)?", "", name).partition(".")[0]
            found.add(f"{step} {owner} {script}".strip())
        return found


class Project:
    def __init__(self, folder, package=ROOT):
        self.folder, self.src, self.out = folder, folder / "src", folder / "build"
        self.env = {**os.environ, "PYTHONPATH": str(package)}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # else each of many workers compiles the package again
        self.src.mkdir(parents=True)
        (self.out / "steps").mkdir(parents=True)
        (self.out / "steps" / STEPS_MARKER).write_bytes(_tool_memo())  # saves reading LLVM and lld in every test

    def add(self, name, sizes=(32, 64), **keywords):
        for bits in sizes:
            self.write(f"src/bc{bits}/{name}.ll", script_text(bits, **keywords))
        return self

    def add_fixture(self, kind, name):
        for bits in (32, 64):
            (self.src / f"bc{bits}").mkdir(exist_ok=True)
            shutil.copy(FIXTURES / kind / f"bc{bits}" / f"{name}.bc", self.src / f"bc{bits}")
        return self

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def start(self, *arguments, **keywords):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen([sys.executable, "-m", *arguments], cwd=self.folder, env=self.env, **pipes, **keywords)

    def run(self, *arguments, ok=True, **keywords):
        with self.start(*arguments, **keywords) as process:
            out, err = process.communicate()
        assert "Traceback" not in err, err
        assert (process.returncode == 0) == ok, out + err
        return Run(process.returncode, out, err)

    def build(self, *arguments, **keywords):
        return self.run("rsbuild", "build", "src=src", *arguments, **keywords)

    def scons(self, *arguments, **keywords):
        return self.run("SCons", "-Q", *arguments, **keywords)

    def files(self, pattern="*", folder=None):
        folder = folder or self.out
        return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob(pattern) if p.is_file()}


def steps(names, owners, scripts="a"):
    return {f"{step} {owner} {s}" for step in names.split() for owner in owners.split() for s in scripts.split()}
