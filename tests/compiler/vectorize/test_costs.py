"""Awkward kernels, and whether vectors pay for each. The answers come from timing both forms on x86_64."""

import re

import numpy as np
import pytest

import rsbuild
from tests.support.scripts import write_script

HEAD = """
int *table, *sink;
rs_allocation picture;
float tick = 0.01f;
typedef struct Particle { float place[3], speed[3], force[3], mass, age, life; } Particle;
typedef struct Sprite { char kind; float4 colour; short id; float place[5]; } Sprite;
typedef struct Spectrum { float bands[101]; } Spectrum;
"""
STAY_SCALAR = {
    "scattering_loops": """int KERNEL(int in) {
        int i = in & 4095;
        for (int steps = 0; i & 3 && steps < 20; steps++) i = table[i];
        return i;
    }""",
    "serial_addresses": "void KERNEL(int in) { sink[in & 4095] += in >> 12; }",
    "scaled_indices": "void KERNEL(int in, uint x) { sink[in & 4095] = x; }",
    "ragged_stores": """void KERNEL(int in, uint x) {
        for (int k = 0; k < (in & 7); k++) rsSetElementAt_int(picture, in * k, x, k);
    }""",
    "picked_members": """float KERNEL(Particle in) {
        return in.mass * (in.speed[0] * in.speed[0] + in.speed[1] * in.speed[1] + in.speed[2] * in.speed[2]);
    }""",
    "wide_structs": """Particle KERNEL(Particle in) {
        for (int k = 0; k < 3; k++) in.place[k] += (in.speed[k] += in.force[k] / in.mass * tick) * tick;
        return in;
    }""",
}
GAIN = {
    "work_on_members": "float KERNEL(Particle in) { return exp(in.age * tick) * in.mass / in.life; }",
    "erratic_branches": "int KERNEL(int in) { return in & 4096 ? table[in & 4095] + table[in >> 3 & 4095] : in; }",
    "padded_results": """Sprite KERNEL(float in) {
        Sprite made;
        made.kind = in, made.id = in * 99, made.colour.x = exp(in);
        return made;
    }""",
    "large_results": """Spectrum KERNEL(float in) {
        Spectrum made;
        made.bands[1] = sin(in), made.bands[4] = sin(in * 2), made.bands[7] = sin(in * 3);
        return made;
    }""",
}


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    kernels = (text.replace("KERNEL", f"RS_KERNEL {name}") for name, text in (STAY_SCALAR | GAIN).items())
    source = write_script(tmp_path_factory.mktemp("costs") / "costs.rs", HEAD + "\n".join(kernels))
    return rsbuild.load(source, "x86_64")


@pytest.mark.parametrize("name", STAY_SCALAR | GAIN)
def test_the_faster_form_is_chosen(script, name):
    verdict = re.search(rf"^{name}: (.*)", script.library.with_name("costs.vectorization.txt").read_text(), re.M)[1]
    assert ("cells at a time" if name in GAIN else "vectors would gain too little") in verdict


def test_a_large_result_is_cleared(script):
    angles, out = np.linspace(0, 3, 21, dtype=np.float32), np.ones((21, 101), np.float32)
    script.foreach("large_results", angles, out=out.view(script.dtypes["Spectrum"]).ravel())
    expected = np.zeros_like(out)
    expected[:, 1:8:3] = np.sin(np.outer(angles, range(1, 4)))
    np.testing.assert_allclose(out, expected, atol=1e-6)
