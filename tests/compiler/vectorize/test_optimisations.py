"""Each optimisation has a kernel that runs more instructions without it. `tools/switch_off.py` shows that they do.

The counts come from emulation, so they are exact. Where a change makes one lower, lower it here too.
"""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import rsbuild
from rsbuild import Allocation, Sampler
from rsbuild.toolchain.target_files import find_target
from tests.support.commands import Session
from tests.support.places import KERNELS
from tests.support.scripts import load_opencl, write_script

EXPECTED = tomllib.loads(Path(__file__).with_name("optimisations.toml").read_text())
SLACK = 1.03  # for a change in LLVM's choice of registers
CELLS = 4096
TYPES = {
    "uchar": ["u1"],
    "int": ["i4"],
    "uint": ["u4"],
    "float": ["f4"],
    "double": ["f8"],
    "int4": ["i4", 4],
    "float4": ["f4", 4],
    "uchar4": ["u1", 4],
}
VARIABLES = """
rs_allocation picture;
int *numbers;
int width;
int total;
float a = 1.5f;
float b = 2.5f;
float c = 3.5f;
float d = 4.5f;
"""


def counted(script, job, cells):
    with script.counting() as count:
        job()
    return count.instructions / cells


def check(instructions, expected):
    assert instructions <= expected * SLACK, f"{instructions:.2f} instructions a cell, not {expected}"


def row(type, rows):
    dtype, *lanes = TYPES[type]
    shape = (rows, CELLS // rows) if rows else (CELLS,)
    return Allocation(np.random.default_rng(1).integers(0, 64, (*shape, *lanes)).astype(dtype), len(shape))


def renderscript_count(case, folder):
    """The kernel is called k, and runs over one row of small random numbers."""
    target = case["target"]
    path = write_script(folder / "k.rs", VARIABLES + case["source"])
    script = rsbuild.load(path, target, vectorize=case.get("vectorize", True))
    picture = Allocation(np.ones((3, CELLS), np.int32), 2)
    script.vars.update(picture=picture, numbers=np.ones(4 * CELLS, np.int32), width=CELLS)
    if "width" in case:  # which may save time and no instructions
        report = script.library.with_name("k.vectorization.txt").read_text()
        assert report.startswith(f"k: {case['width']} cells"), report
    if case.get("sampled"):
        script.vars["sampler"] = Sampler("linear", "linear", "clamp", "clamp")
        script.invoke("make_texture")
    result, parameter = case.get("types") or re.search(r"(\w+) RS_KERNEL k\((\w+) in", case["source"]).groups()
    rows = case.get("rows")  # into which the cells are cut
    cells = row(parameter, rows)
    if case.get("reduction"):
        return counted(script, lambda: script.reduce("k", cells), CELLS)
    out = cells if case.get("in_place") else None if result == "void" else row(result, rows)
    count = case.get("cells", CELLS)  # a short launch shows what is spent once for each row
    if case.get("repeated"):  # which leaves out what is stored for later launches
        script.foreach("k", cells, out=out)
    return counted(script, lambda: script.foreach("k", cells, out=out, x=(0, count // (rows or 1))), count)


def opencl_count(case, folder):
    source = f"kernel void k(global int *in, global int *out, int n) {{ {case['source']} }}"
    script = load_opencl(folder, source, case["target"])
    size = (CELLS,) if len(case["group"]) == 1 else (64, 64)
    buffers = np.ones((2, 4 * CELLS), np.int32)
    return counted(script, lambda: script.launch("k", size, tuple(case["group"]), *buffers, 64), CELLS)


def kernel_count(name, target):
    """Also returns the first line of each verdict."""
    text = (KERNELS / f"{name}.cmd").read_text()
    source, width = KERNELS / f"bc{find_target(target).bits}" / f"{name}.bc", 256
    session = Session(lambda: rsbuild.load(source, target, threads=1), W=width, H=2, BYTES=width * 3)
    before, timed = re.match(r"(.*)\ntime [^\n]*\n(.*?)\nend", text, re.S).groups()
    session.run(before)
    report = session.script.library.with_name(f"{name}.vectorization.txt").read_text()
    widths = [int(found or 1) for found in re.findall(r"^\S+: (?:(\d+) cells|scalar)", report, re.M)]
    return counted(session.script, lambda: session.run(timed), 2 * width), widths


@pytest.mark.parametrize("name", EXPECTED["case"])
def test_saves_instructions(name, tmp_path):
    case = EXPECTED["case"][name]
    check((opencl_count if "group" in case else renderscript_count)(case, tmp_path), case["instructions"])


@pytest.mark.parametrize("target", ["arm64", "armv7-neon", "x86_64"])
@pytest.mark.parametrize("name", sorted(path.stem for path in KERNELS.glob("*.cmd")))
def test_width_and_ceiling(name, target):
    expected, (instructions, widths) = EXPECTED["kernel"][name][target], kernel_count(name, target)
    assert widths == expected["widths"]
    check(instructions, expected["instructions"])
