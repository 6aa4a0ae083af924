"""What is refused, and how a module is reached from a build, from C and from Python."""

import numpy as np
import pytest

import rsbuild
from rsbuild.errors import InputError
from rsbuild.toolchain import zig
from tests.support.c_programs import STRICT, cc, execute, link_flags, standalone_library
from tests.support.places import FIXTURES
from tests.support.scripts import load_opencl, write_opencl

CLASSICS = FIXTURES / "opencl" / "bc64" / "classics.bc"
CHAIN = "void f0(global int *p) { ++*p; }" + "".join(
    f"void f{n + 1}(global int *p) {{ f{n}(p); f{n}(p); }}" for n in range(30)
)
REFUSED = {
    "images, samplers, pipes": ("kernel void k(read_only image2d_t picture) {}", "-O2"),
    "type 'pipe'": ("kernel void k(read_only pipe int numbers) {}", "-cl-std=CL2.0"),
    "device-side enqueue": (
        "queue_t get_default_queue(void); typedef struct { int n; } ndrange_t;"
        "kernel void k(global int *p) { enqueue_kernel(get_default_queue(), 0, (ndrange_t){1}, ^{ *p = 1; }); }",
        "-cl-std=CL2.0",
    ),
    "recursion, in 'walk'": ("int walk(int n) { return n < 2 ? n : walk(n - 1) + walk(n - 2); }"
                             "kernel void k(global int *p) { *p = walk(*p); }", "-O2"),
    "sub-groups": ("uint get_sub_group_id(void); kernel void k(global int *p) { *p = get_sub_group_id(); }", "-O2"),
    "uses elsewhere": ("int elsewhere(void); kernel void k(global int *p) { *p = elsewhere(); }", "-O2"),
    "groups of 2048": ("__attribute__((reqd_work_group_size(64, 32, 1))) kernel void k() {}", "-O2"),
    "once its calls are inlined": (CHAIN + "kernel void k(global int *p) { f30(p); }", "-O0"),
}  # fmt: skip


@pytest.mark.parametrize("words", REFUSED)
def test_refusals_name_the_cause(tmp_path, words):
    """By the bitcode reader, since another compiler may write what our own front end would refuse."""
    source, flags = REFUSED[words]
    source = f"typedef unsigned uint;\n{source}"
    options = f"-cc1 -x cl -cl-std=CL1.2 -triple spir64 -w {flags} -emit-llvm-bc -o - -"
    (tmp_path / "module.bc").write_bytes(zig.run("clang", options.split(), source).require_success().output)
    with pytest.raises(InputError, match=words) as refusal:
        rsbuild.load(tmp_path / "module.bc")
    assert refusal.value.place.endswith("module.bc")
    assert refusal.value.note


DATA = np.ones(2048, np.float32)
FROZEN = np.broadcast_to(DATA, DATA.shape)


@pytest.mark.parametrize(
    ("words", "size", "local", "arguments"),
    [
        ("does not divide", 100, 16, [DATA] * 3),
        ("more than 1024", 2048, 2048, [DATA] * 3),
        ("more than 1024", (64, 32), (64, 32), [DATA] * 3),
        ("differ in their dimensions", (16, 16), 16, [DATA] * 3),
        ("one, two or three", (1, 1, 1, 1), None, [DATA] * 3),
        ("whole numbers from 1", 0, None, [DATA] * 3),
        ("whole numbers from 1", 16, 1.5, [DATA] * 3),
        ("work-groups or more", (1 << 16, 1 << 16), (1, 1), [DATA] * 3),
        ("takes 3 arguments", 16, 16, [DATA] * 2),
        ("array of float64", 16, 16, [np.ones(16), DATA, DATA]),
        ("contiguous", 16, 16, [DATA[::2], DATA, DATA]),
        ("NumPy array", 16, 16, [[1] * 16, DATA, DATA]),
        ("read-only", 16, 16, [FROZEN, FROZEN, FROZEN]),
    ],
)
def test_bad_launches_do_nothing(words, size, local, arguments):
    with pytest.raises(InputError, match=words):
        rsbuild.load(CLASSICS).launch("add", size, local, *arguments)
    assert (DATA == 1).all()


def test_threads_keep_their_groups_apart():
    data = np.random.default_rng(0).integers(0, 99, (3000, 96), np.int32)
    script = rsbuild.load(CLASSICS, threads=5)
    for _ in range(3):
        script.launch("scan", data.size, 96, data, sums := np.zeros_like(data))
        np.testing.assert_array_equal(sums, data.cumsum(axis=1))


def test_large_private_arrays_stay_off_the_stack(tmp_path):
    source = """kernel void k(global int *data) {
        int i = get_global_id(0), table[4 << 20];
        table[data[i]] = i, table[data[i] + 1] = 7;
        data[i] = table[data[i] + i % 2];
    }"""
    load_opencl(tmp_path, source).launch("k", 4, 2, data := np.array([0, 5, 4_000_000, 9], np.int32))
    assert data.tolist() == [0, 7, 2, 7]


def test_relaxed_maths_lets_armv7_use_neon_for_floats(tmp_path):
    def instructions(relaxed):
        text = "kernel void k(global float *p) { p[get_global_id(0)] *= 3; }"
        script = load_opencl(tmp_path, text, "armv7-neon", relaxed=relaxed)
        with script.counting() as count:
            script.launch("k", 4096, 64, data := np.ones(4096, np.float32))
        assert (data == 3).all()
        return count.instructions

    assert instructions(relaxed=True) * 2 < instructions(relaxed=False)


PROGRAM = """
#include "blend.h"

int main(void) {
    blend_script *script;
    const float in[8] = {1, 2, 3, 4, 5, 6, 7, 8}, weights[2] = {10, 100};
    float out[8] = {0};
    rsbuild_ndrange range = {1, {8}, {4}, {0}}, uneven = {1, {8}, {3}, {0}};
    if (blend_create(&script)) return 1;
    if (blend_launch_mirror(script, &uneven, in, out, 16, weights, -3, 0.5) != RSBUILD_ERROR_GROUP_SIZE) return 2;
    if (blend_launch_mirror(script, NULL, in, out, 16, weights, -3, 0.5) != RSBUILD_ERROR_NULL) return 3;
    if (blend_launch_mirror(script, &range, in, out, 16, NULL, -3, 0.5) != RSBUILD_ERROR_NULL) return 4;
    if (blend_launch_mirror(script, &range, in, out, SIZE_MAX, weights, -3, 0.5) != RSBUILD_ERROR_TOO_LARGE) return 5;
    if (blend_launch_mirror(script, &range, in, out, 16, weights, -3, 0.5)) return 6;
    for (int i = 0; i < 8; i++)
        if (out[i] != 10 * in[i] + 100 * in[i ^ 3] - 2.5f) return 7;
    return blend_destroy(script);
}
"""


def test_a_c_program_uses_the_header(tmp_path):
    source = """kernel void mirror(global const float *in, global float *out, local float *range, float2 weights,
                                  char class, double bias) {
        size_t l = get_local_id(0), i = get_global_id(0);
        range[l] = in[i];
        SYNC();
        out[i] = dot(weights, (float2)(in[i], range[3 - l])) + class + bias;
    }"""
    library = standalone_library(write_opencl(tmp_path / "blend.cl", source))
    assert "const float *in, float *out" in " ".join(library.with_name("blend.h").read_text().split())
    (tmp_path / "main.c").write_text(PROGRAM)
    cc(*STRICT, tmp_path / "main.c", *link_flags(library), "-o", tmp_path / "main")
    execute(tmp_path / "main")


LARGE_PROGRAM = """
#define _DEFAULT_SOURCE
#include <sys/mman.h>
#include "large.h"

int main(void) {
    large_script *script;
    rsbuild_ndrange range = {1, {256}, {64}, {0}};
    void *memory = mmap(NULL, 8ull << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED || large_create(&script)) return 1;
    const uint32_t byte = 0x7FFFFFF9, pair = 0xC0000000, word = 0x7FFFFF00;
    if (large_launch_mark(script, &range, memory, byte, memory, pair, memory, word)) return 2;
    for (uint32_t i = 0; i < 256; i++)
        if (((uint8_t *)memory)[byte + i] != 1 || ((uint16_t *)memory)[pair + i] != 2 || ((int *)memory)[word + i] != 3)
            return 3;
    return large_destroy(script);
}
"""


def test_unsigned_indices_reach_all_of_the_largest_buffer(tmp_path):
    source = """kernel void mark(global uchar *bytes, uint a, global ushort *pairs, uint b, global int *words, uint c) {
        uint i = get_global_id(0);
        bytes[a + i] = 1, pairs[b + i] = 2, words[c + i] = 3;
    }"""
    library = standalone_library(write_opencl(tmp_path / "large.cl", source))
    (tmp_path / "main.c").write_text(LARGE_PROGRAM)
    cc(*STRICT, tmp_path / "main.c", *link_flags(library), "-o", tmp_path / "main")
    execute(tmp_path / "main")
