"""Source is compiled as well as bitcode is, and keeps the sloppy C that llvm-rs-cc's optimiser would have lost."""

import numpy as np
import pytest

import rsbuild
from tests.support.places import EXAMPLES, FIXTURES

LEVELS = np.arange(256)
# Each of these is constant, so a front end could fold it.
FOLDABLE = {
    "7 / 0": 0,
    "7 % 0": 7,
    "(-2147483647 - 1) / -1": -(2**31),
    "(-2147483647 - 1) % -1": 0,
    "2147483647 + 1": -(2**31),
    "1 << 33": 2,
    "-8 >> 33": -4,
    "1 << -1": -(2**31),
    "(int)(1L << 65)": 2,
    "(int)3e9f": 2**31 - 1,
    "(int)(0.0f / 0.0f)": 0,
    "(uint)-5.0f": 0,
    "(uchar)-20.f": 236,
    "(uchar)300.f": 44,
    "(1 << 33) / (2 - 2) + (7 % (uchar)256.f)": 7,
    "({ const float level = 300; uchar cut = level; cut; })": 44,
    "({ enum { N = 8 / (1 + 1) }; static const int m = 9 / N; int r = 0; switch (m) { case 8 / N: r = 5; } r; })": 5,
}


def test_the_masks_of_a_hash_survive(target):
    script, x, y, z = rsbuild.load(FIXTURES / "faults" / "lcg.rs", target), LEVELS, LEVELS[::-1], LEVELS * 7 % 256
    cells = np.stack([x, y, z, x], axis=-1).astype(np.uint8)
    digest = ((17 * 31 + x) * 1000003 + y) * 1000003 + z
    assert np.array_equal(script.foreach("hash", cells), (digest & 0x7FFFFFFF) % 97)
    assert np.array_equal(script.foreach("index", cells), ((x * 65599 + y) * 65599 + z & 0x7FFFFFFF) >> 23)


@pytest.fixture(scope="module")
def constants(tmp_path_factory):
    path = tmp_path_factory.mktemp("constants") / "constants.rs"
    kernels = (f"int RS_KERNEL k{n}(int in) {{ return in + ({text}); }}\n" for n, text in enumerate(FOLDABLE))
    path.write_text("".join(kernels))
    return rsbuild.load(path)


@pytest.mark.parametrize("text", FOLDABLE)
def test_constants_have_the_same_meaning_as_variables(text, constants):
    assert constants.foreach(f"k{list(FOLDABLE).index(text)}", np.zeros(1, np.int32))[0] == FOLDABLE[text]


def test_a_reduction_into_a_struct_is_widened():
    script = rsbuild.load(EXAMPLES / "scripts" / "depth_stats.rs", "arm64")
    report = script.library.with_name("depth_stats.vectorization.txt")
    assert "cells at a time" in report.read_text()
