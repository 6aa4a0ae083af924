"""A tabulated curve gives the same bits as the scalar row, and slow divisions give way to multiplications."""

import numpy as np
import pytest

import rsbuild
from rsbuild import Allocation
from tests.support.scripts import write_script

CURVES = """
float gamma;
static float linear(float v) { return v <= 0.04f ? v / 12.92f : pow((v + 0.055f) / 1.055f, gamma); }
float4 RS_KERNEL k(uchar4 in) {
    float4 v = rsUnpackColor8888(in);
    return (float4){linear(v.x), linear(v.y), pow(v.z - 0.5f, gamma), 1};
}
"""


def run(script, cells, out):
    script.foreach("k", Allocation(cells, 1), out=Allocation(out, 1))
    return out


@pytest.mark.parametrize(("target", "relaxed"), [("arm64", True), ("x86_64", True), ("host", False)])
def test_a_table_holds_what_each_cell_would_compute(target, relaxed, tmp_path):
    path = write_script(tmp_path / "k.rs", CURVES, relaxed=relaxed)
    scripts = [rsbuild.load(path, target, vectorize=vectorize) for vectorize in (True, False)]
    cells = np.random.default_rng(1).permuted(np.tile(np.arange(256, dtype="u1"), (4, 1)), axis=1).T.copy()
    for gamma in (2.4, 2.0, 11.0, -3.0):  # a relaxed power of 11 takes libm's way for the darkest bytes
        for script in scripts:
            script.vars["gamma"] = gamma
        got, wanted = (run(script, cells, np.zeros((256, 4), "f4")) for script in scripts)
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize(("target", "source"), [("arm64", "int"), ("arm64", "uchar"), ("x86_64", "uchar")])
def test_a_whole_number_is_divided_exactly_without_the_divider(target, source, tmp_path):
    text = f"float2 RS_KERNEL k({source} in) {{ return (float2){{(float)in / 255.0f, (float)in / -9.0f * 3.0f}}; }}"
    script = rsbuild.load(write_script(tmp_path / "k.rs", text, relaxed=False), target)
    cells = np.concatenate([np.arange(256), np.random.default_rng(1).integers(-(2**31), 2**31, 3840)])
    cells = cells.astype("i4" if source == "int" else "u1")
    reals = cells.astype("f4")
    wanted = np.stack([reals / np.float32(255), reals / np.float32(-9) * np.float32(3)], axis=1)
    np.testing.assert_array_equal(run(script, cells, np.zeros_like(wanted)).view("u4"), wanted.view("u4"))


LOOKUPS = """
float levels[200];
float gain;
uchar RS_KERNEL k(uchar in) { return in < 200 ? clamp(sqrt(levels[in]) * gain, 0.0f, 255.0f) : 7; }
uchar RS_KERNEL fading(uchar in, uint y) { return clamp(sqrt(levels[in / 2] + y) * gain / (y + 1), 0.0f, 255.0f); }
"""


@pytest.mark.parametrize("target", ["x86_64", "arm64", "armv7-neon"])
def test_a_stored_table_follows_all_that_it_was_made_from(target, tmp_path):
    path = write_script(tmp_path / "k.rs", LOOKUPS, relaxed=True)
    scripts = [rsbuild.load(path, target, vectorize=vectorize) for vectorize in (True, False)]
    cells, levels = np.tile(np.arange(256, dtype="u1"), (6, 1)), np.arange(200, dtype="f4")
    for gain, changed in ((0, 0), (9, 0), (9, 0), (9, 199), (11, 101), (0, 5)):
        levels[changed] += 50
        for script in scripts:
            script.vars.update(gain=gain, levels=levels)
        for kernel in ("k", "fading"):
            got, wanted = (script.foreach(kernel, Allocation(cells, 2), out=cells * 0) for script in scripts)
            np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("target", ["x86_64", "arm64"])
@pytest.mark.parametrize(("type", "dtype"), [("int", "i4"), ("uint", "u4")])
def test_a_uniform_divisor_is_exact_on_both_sides_of_the_limit_for_floats(target, type, dtype, tmp_path):
    text = f"{type} d; {type} RS_KERNEL k({type} in, uint x) {{ return in / (d + ({type})(x >= 100000)); }}"
    text += f"{type} RS_KERNEL row({type} in) {{ return in / d; }}"
    script = rsbuild.load(write_script(tmp_path / "k.rs", text), target)
    for divisor in (1, 3, 41, 255, 65537, -7, 2**31 - 1):
        near = np.array([0, 2**20, 2**21 - 300, 2**21, 2**23, 2**30]) // abs(divisor) * abs(divisor)
        cells = (np.concatenate([near, -near])[:, None] + np.arange(-128, 128)).astype(dtype).ravel()
        script.vars["d"] = np.array(divisor).astype(dtype)
        wanted = np.trunc(cells / float(script.vars["d"])).astype(dtype)
        for kernel in ("k", "row"):
            np.testing.assert_array_equal(script.foreach(kernel, cells), wanted)


def test_a_gather_with_a_small_signed_index_reads_its_own_entry(tmp_path):
    text = "int table[800]; int RS_KERNEL k(int in) { return table[max(in & 63, 3)] * in + in / 7; }"
    script = rsbuild.load(write_script(tmp_path / "k.rs", text), "x86_64")
    script.vars["table"], cells = (table := np.arange(800, dtype="i4") ** 2), np.arange(64, dtype="i4") * 7
    np.testing.assert_array_equal(script.foreach("k", cells), table[np.maximum(cells & 63, 3)] * cells + cells // 7)
