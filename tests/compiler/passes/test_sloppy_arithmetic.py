"""Division, shifts and conversions at their edges, for every type, against Python's exact integers."""

import math
from functools import cache
from itertools import product

import numpy as np
import pytest

import rsbuild
from tests.support.places import TARGETS
from tests.support.scripts import load_opencl, write_script

INTEGERS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
INTEGERS |= {"long": "i8", "ulong": "u8"}
REALS = {"half": "f2", "float": "f4", "double": "f8"}
OPERATORS = ("/", "%", "<<", ">>")
EDGES = (0, 0.9, 1.5, 20, 255.5, 300, 6e4, 2**31 - 128, 2**31 - 0.5, 2**31, 3e9, 2**32, 2**63, 2**64, math.inf)
FLOATS = [math.nan, *EDGES, *(-edge for edge in EDGES)] * 2  # twice, so that each is in some vector


def wrapped(numbers, dtype):
    return np.array([number % 2**64 for number in numbers], np.uint64).astype(dtype)


def applied(operator, a, b, bits):
    quotient = b and abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return {"/": quotient, "%": a - quotient * b, "<<": a << b % bits, ">>": a >> b % bits}[operator]


def converted(real, dtype):
    limits = np.iinfo(dtype if np.dtype(dtype).itemsize >= 4 else "i4")
    return 0 if math.isnan(real) else int(min(max(float(real), limits.min), limits.max))


@cache
def operands(dtype):
    limits = np.iinfo(dtype)
    edges = wrapped([0, 1, -1, 7, -7, limits.bits, limits.bits + 1, limits.min, limits.max, 100], dtype)
    return np.array([*product(edges, edges)], dtype).T.copy()


def floats(dtype, count=60):
    with np.errstate(over="ignore"):
        return np.array(FLOATS[:count]).astype(dtype)


def opencl_source():
    """One kernel a type. Scalars narrower than int would be promoted, so those come as vectors."""
    kernels = []
    for name, dtype in INTEGERS.items():
        type = name if int(dtype[1]) >= 4 else f"{name}2"
        steps = "".join(f"out[{n} * count + i] = a[i] {operator} b[i]; " for n, operator in enumerate(OPERATORS))
        kernels.append((f"on_{name}(global {type} *a, global {type} *b, global {type} *out)", steps))
    for real in REALS:
        outputs = ", ".join(f"global {name} *as_{name}" for name in INTEGERS)
        steps = "".join(f"as_{name}[i] = x[i]; as_{name}[count + i] = convert_{name}(x[i]); " for name in INTEGERS)
        kernels.append((f"from_{real}(global {real} *x, {outputs})", steps))
    start = "size_t i = get_global_id(0), count = get_global_size(0);"
    return "".join(f"kernel void {head} {{ {start} {steps}}}\n" for head, steps in kernels)


@pytest.fixture(scope="module", params=TARGETS)
def opencl(request, tmp_path_factory):
    return load_opencl(tmp_path_factory.mktemp("sloppy"), opencl_source(), request.param)


def test_divisions_and_shifts_of_every_type(opencl):
    for name, dtype in INTEGERS.items():
        (a, b), bits = operands(dtype), np.iinfo(dtype).bits
        out = np.zeros((len(OPERATORS), len(a)), dtype)
        opencl.launch(f"on_{name}", len(a) if bits >= 32 else len(a) // 2, None, a, b, out)
        for operator, got in zip(OPERATORS, out, strict=True):
            want = wrapped([applied(operator, int(p), int(q), bits) for p, q in zip(a, b, strict=True)], dtype)
            assert np.array_equal(got, want), f"{name} {operator}"


def test_casts_and_conversions_between_every_two_types(opencl):
    for real, source in REALS.items():
        x = floats(source)
        outputs = [np.zeros((2, len(x)), dtype) for dtype in INTEGERS.values()]
        opencl.launch(f"from_{real}", len(x), None, x, *outputs)
        for out in outputs:
            assert (out == wrapped([converted(v, out.dtype) for v in x], out.dtype)).all(), f"{real} to {out.dtype}"


# What follows a conversion decides how much of the saturation can be left out.
USES = {
    "(int)in": lambda whole: whole,
    "(uchar)in": lambda whole: whole & 255,
    "clamp((int)in, 0, 255)": lambda whole: min(max(whole, 0), 255),
    "clamp((int)in, -5, 5)": lambda whole: min(max(whole, -5), 5),
    "max((int)in, 0)": lambda whole: max(whole, 0),
    "(int)in >> 24": lambda whole: whole >> 24,
    "(int)in & 0xfff0": lambda whole: whole & 0xFFF0,
}
RENDERSCRIPT = "".join(f"int RS_KERNEL use{n}(float in) {{ return {use}; }}\n" for n, use in enumerate(USES))
RENDERSCRIPT += """
int RS_KERNEL capped(float in) { return fmin(in, 255.0f); }
int4 RS_KERNEL ints(float4 in) { return convert_int4(in); }
uint4 RS_KERNEL naturals(float4 in) { return convert_uint4(in); }
uchar4 RS_KERNEL bytes(float4 in) { return convert_uchar4(in); }
uchar4 RS_KERNEL shifted(uchar4 in) { return in << in; }
uchar4 RS_KERNEL yuv(uchar4 in) { return rsYuvToRGBA_uchar4(in.x, in.y, in.z); }
static const int steps[4] = {1, 2, 3, 4};
int RS_KERNEL overrun(int in) {
    int before = 7, squares[4], sum = 0;
    for (int i = 0; i <= 4; i++) squares[i] = i * i;
    for (int i = 0; i <= 4; i++) sum += steps[i];
    return before + sum + squares[in & 3] + steps[in % 5];
}
const int exported[3] = {1, 2, 3};
int RS_KERNEL walk(int in) {
    const int *at = exported;
    for (int i = 0; i <= 3; i++) if (*at++ < 3) in++;
    return in;
}
int table[4] = {1, 2, 3, 4};
int after = 77;
int RS_KERNEL scribble(int in) {
    if (in == 9) table[4] = 5;
    return after;
}
int RS_KERNEL unset(int in) {
    int few[6], many[100];
    few[in % 6] = many[in] = in;
    return few[in / 10] + many[in / 2] + many[in];
}
int RS_KERNEL lane(int in) {
    int4 lanes = {1, 2, 3, 4};
    lanes[in + 1] = 9;
    return lanes[in] + lanes.x;
}
"""


@pytest.fixture(scope="module", params=[*product(TARGETS, [True]), ("x86", False), ("armv7-neon", False)], ids=str)
def script(request, tmp_path_factory):
    target, vectorize = request.param
    path = tmp_path_factory.mktemp("sloppy") / "edges.rs"
    write_script(path, RENDERSCRIPT)
    return rsbuild.load(path, target, vectorize=vectorize)


def test_a_conversion_saturates_whatever_follows_it(script):
    x = floats("f4")
    for n, (use, model) in enumerate(USES.items()):
        got = script.foreach(f"use{n}", x, out=np.empty(len(x), "i4"))
        assert got.tolist() == [model(converted(v, "i4")) for v in x], use
    got = script.foreach("capped", x, out=np.empty(len(x), "i4"))
    assert got.tolist() == [converted(v, "i4") for v in np.fmin(x, 255)]


def test_short_vectors_convert_and_shift_lane_by_lane(script):
    x = np.tile(floats("f4"), 3).reshape(-1, 4)
    for kernel, dtype in (("ints", "i4"), ("naturals", "u4"), ("bytes", "u1")):
        got = script.foreach(kernel, x, out=np.empty(x.shape, dtype))
        assert np.array_equal(got.flat, wrapped([converted(v, dtype) for v in x.flat], dtype)), kernel
    levels = np.arange(252, dtype="u1").reshape(-1, 4)
    assert np.array_equal(script.foreach("shifted", levels), levels << levels % 8)


def test_what_lies_past_an_array_or_was_never_set_is_zero(script):
    n = np.arange(53, dtype="i4")
    assert np.array_equal(script.foreach("overrun", n), 7 + 10 + (n & 3) ** 2 + (n + 1) % 5)
    assert np.array_equal(script.foreach("walk", n), n + 3)
    assert (script.foreach("scribble", n) == 77).all()
    assert np.array_equal(script.foreach("unset", n), np.where(n % 6 == n // 10, n, 0) + n)
    assert np.array_equal(script.foreach("lane", n), np.where(n < 4, n + 1, 0) + 1)


def test_yuv_has_the_same_colours_everywhere(script):
    cells = np.random.default_rng(1).integers(0, 256, (300, 4))
    y, u, v = (cells[:, :3] - [16, 128, 128]).T
    colours = 298 * y + 128 + np.array([409 * v, -100 * u - 208 * v, 516 * u]) >> 8
    assert np.array_equal(script.foreach("yuv", cells.astype("u1"))[:, :3], colours.T.clip(0, 255))


@pytest.mark.parametrize("target", ["x86_64", "armv7-neon"])
def test_saturation_stays_in_vectors(target, tmp_path):
    source = "int RS_KERNEL cast(float in) { return in; }\nint RS_KERNEL bits(int in) { return ~in; }"
    script = rsbuild.load(write_script(tmp_path / "cast.rs", source), target)
    counts = []
    for kernel, dtype in (("cast", "f4"), ("bits", "i4")):
        with script.counting() as count:
            script.foreach(kernel, np.ones(4096, dtype))
        counts.append(count.instructions / 4096)
    assert counts[0] < counts[1] + 2
