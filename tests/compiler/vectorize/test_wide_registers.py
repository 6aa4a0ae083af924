"""Code for AVX-512 builds on any machine, and uses all of each register. These tests do not run it."""

import re

import pytest

from tests.compiler.vectorize.test_instructions import count, disassemble
from tests.support.projects import Project

AVX512 = """format = 1
extends = "x86_64"
features = "+avx2,+fma,+avx512bw,+avx512vl,+avx512dq"
fma = true
vector_bits = 512
vector_registers = 32
"""
EXPECTED = {"sepia_fade": "^vpackuswb zmm", "nv21_preview": "^vpmaddwd zmm", "median3": "^vpmaddubsw zmm"}


@pytest.fixture(scope="module")
def listings(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("wide"))
    project.write("wide.toml", AVX512)
    for name in EXPECTED:
        project.add_fixture("kernels", name)
    project.build("target=wide.toml")
    return {
        name: disassemble(next(project.folder.rglob(f"librs.{name}.so.debug")).with_suffix("")) for name in EXPECTED
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_all_512_bits_are_used(name, listings):
    assert count(EXPECTED[name], listings[name])


def test_aligned_stacks(listings):
    assert count("^and rsp, 0xf+c0$", listings["median3"])


def test_blends_in_scratch_memory(tmp_path):
    """A masked store would be slower, and the next region's load of it would have to wait."""
    project = Project(tmp_path)
    project.write("wide.toml", 'format = 1\nextends = "x86_64"\nfeatures = "+avx2"\nvector_bits = 256\n')
    project.write(
        "odd.cl",
        "kernel void k(local int *s) { int l = get_local_id(0); if (s[l + 1024] & 1) s[l] = l; }",
    )
    project.build("src=odd.cl", "target=wide.toml")
    listing = disassemble(next(project.folder.rglob("libodd.so.debug")).with_suffix(""))
    assert count("^vblendvps ymm", listing)
    assert not count("^vp?maskmov", listing)


def test_transposing_spills_no_pointers(tmp_path):
    project = Project(tmp_path)
    project.write("wide.toml", 'format = 1\nextends = "x86_64"\nfeatures = "+avx2,+fma"\nvector_bits = 256\n')
    project.write(
        "rows.cl",
        """kernel void k(global float *a, global float *c, float scale, int n, int m) {
            int j = get_global_id(0), i = get_global_id(1);
            if (i < m && j < m)
                for (int k = 0; k < n; k++) c[i * m + j] += scale * a[i * n + k] * a[j * n + k];
        }""",
    )
    project.build("src=rows.cl", "target=wide.toml")
    listing = disassemble(next(project.folder.rglob("librows.so.debug")).with_suffix(""))
    # A tile is transposed in a loop of its own, which LLVM aligns by putting `nop` before it.
    stretches = re.split(r"^(?:j|nop).*$", "\n".join(listing), flags=re.MULTILINE)
    loops = [stretch for stretch in stretches if "vunpckhps ymm" in stretch]
    assert loops
    assert not count(r"^(mov|add|cmp) .*word ptr \[rsp", "".join(loops).splitlines())
