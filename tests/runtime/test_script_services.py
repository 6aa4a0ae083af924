"""The runtime's script-callable functions that the conformance fixtures leave out."""

import time

import numpy as np
import pytest

import rsbuild
from rsbuild.api.cache import system_library
from rsbuild.api.machines.image import read_image
from rsbuild.compiler.builtins.imports import runtime_functions
from rsbuild.toolchain.target_files import find_target
from tests.support.places import ANDROID_TARGETS, CONFORMANCE
from tests.support.scripts import write_script

SOURCE = """
rs_script other;
rs_allocation from;
rs_allocation to;
int gain = 1;
int bias = 5;
int count;
float cells[48];
int clock[10];
void root(const int *in, int *out, const int *usrData) {
    *out = *in * gain + *usrData;
}
void launch() {
    rs_script_call_t call = {.xStart = 1, .xEnd = 99};
    rsForEach(other, from, to, &bias, sizeof bias, &call);
    gain += 1;
}
void shift() {
    rsAllocationCopy1DRange(to, 1, 0, count, to, 0, 0);
}
int RS_KERNEL forbidden(int v) {
    rsAllocationCopy1DRange(to, 1, 0, 1, to, 0, 0);
    return v;
}
float RS_KERNEL noise(float limit) {
    return rsRand(limit);
}
uchar RS_KERNEL chroma(uint x, uint y) {
    return rsGetElementAtYuv_uchar_U(from, x, y);
}
void project() {
    rs_matrix4x4 *m = (rs_matrix4x4 *)cells;
    rsMatrixLoadPerspective(m, 60.f, 2.f, 1.f, 9.f);
    rsMatrixLoadOrtho(m + 1, 1.f, 3.f, -2.f, 6.f, 1.f, 2.f);
    m[2] = m[1];
    rsMatrixRotate(m + 2, 120.f, 2.f, 2.f, 2.f);
    count = rsMatrixInverse(m + 2);
}
void look() {
    rs_time_t now;
    clock[9] = rsTime(&now);
    rsLocaltime((rs_tm *)clock, &now);
}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_script(tmp_path_factory.mktemp("services") / "services.rs", SOURCE)


def test_runtime_has_every_function_that_a_script_can_call(target):
    target = find_target(target)
    exports = read_image(system_library("libRSSupport.so", target, ["_Z*", "rsbuild_*"])).library.exports
    assert {name for name in runtime_functions(target.bits) if "ElementAt" not in name} - set(exports) == set()


def launched(script, other):
    out = np.zeros(4, np.int32)
    script.vars.update({"other": other, "from": np.int32([10, 20, 30, 40]), "to": out})
    script.invoke("launch")
    return out.tolist()


def test_script_launches_its_own_root(source, target):
    script = rsbuild.load(source, target)
    assert launched(script, script) == [0, 25, 35, 45]
    with pytest.raises(rsbuild.ScriptError, match="unset or destroyed"):
        launched(script, None)


def test_script_launches_another_library(source, flavor):
    script, other = rsbuild.load(source, flavor=flavor), rsbuild.load(source, flavor=flavor)
    other.vars.update(gain=100, bias=0)
    assert launched(script, other) == [0, 2005, 3005, 4005]
    assert (script.vars["gain"], other.vars["gain"]) == (2, 100)
    other.close()
    with pytest.raises(rsbuild.ScriptError, match="unset or destroyed"):
        script.invoke("launch")


def test_copies_may_overlap_but_not_overrun_or_run_in_a_kernel(source, target):
    script, cells = rsbuild.load(source, target), np.arange(5, dtype=np.int32)
    script.vars.update(to=cells, count=4)
    script.invoke("shift")
    script.vars["count"] = 5
    with pytest.raises(rsbuild.ScriptError, match="outside an allocation"):
        script.invoke("shift")
    with pytest.raises(rsbuild.ScriptError, match="a kernel called"):
        script.foreach("forbidden", cells)
    assert cells.tolist() == [0, 0, 1, 2, 3]


def test_random_numbers_are_uniform_and_the_same_everywhere(source, target):
    here, there = (
        rsbuild.load(source, t, threads=1).foreach("noise", np.full(4000, 8, np.float32)) for t in ("host", target)
    )
    np.testing.assert_array_equal(here, there)
    bins = np.bincount(here.astype(int))
    assert len(bins) == 8
    assert np.abs(bins - 500).max() < 80


@pytest.mark.parametrize("layout", ["nv21", "yv12"])
def test_callers_yuv_frame(source, target, layout):
    script, frame = rsbuild.load(source, target), np.random.default_rng(0).integers(0, 256, (6, 32), np.uint8)
    script.vars["from"] = rsbuild.Allocation(frame, yuv=layout)
    plane = frame[4:, 1::2] if layout == "nv21" else frame[5].reshape(2, 16)
    np.testing.assert_array_equal(
        script.foreach("chroma", out=np.zeros((4, 32), np.uint8)), plane.repeat(2, 0).repeat(2, 1)
    )


def test_projections_and_inverse(source, target):
    script = rsbuild.load(source, target)
    script.invoke("project")
    perspective, ortho, inverse = script.vars["cells"].reshape(3, 4, 4).transpose(0, 2, 1)
    f = 1 / np.tan(np.pi / 6)
    np.testing.assert_allclose(perspective, [[f / 2, 0, 0, 0], [0, f, 0, 0], [0, 0, -1.25, -2.25], [0, 0, -1, 0]], 1e-6)
    np.testing.assert_allclose(ortho, [[1, 0, 0, -2], [0, 0.25, 0, -0.5], [0, 0, -2, -3], [0, 0, 0, 1]])
    turn = np.eye(4)[[2, 0, 1, 3]]  # a third of a turn about the diagonal takes x to y
    np.testing.assert_allclose(inverse, np.linalg.inv(ortho @ turn), atol=1e-5)
    assert script.vars["count"] == 1


def test_clock(source, target):
    script, before = rsbuild.load(source, target), int(time.time())
    script.invoke("look")
    *fields, now = script.vars["clock"].tolist()
    local = time.localtime(now)
    assert before <= now <= time.time()
    assert fields[:6] == [
        local.tm_sec,
        local.tm_min,
        local.tm_hour,
        local.tm_mday,
        local.tm_mon - 1,
        local.tm_year - 1900,
    ]


@pytest.mark.parametrize("target", ANDROID_TARGETS)
def test_repeated_calls_do_not_grow_the_heap(target):
    script = rsbuild.load(CONFORMANCE / "bc32" / "single_source.bc", target)
    heap, cells = script._machine.memory.blocks, np.zeros((3, 21), np.int32)
    counts = []
    for _ in range(3):
        script.invoke("run", cells, cells.copy())
        counts.append(len(heap))
    assert counts[0] == counts[1] == counts[2]
