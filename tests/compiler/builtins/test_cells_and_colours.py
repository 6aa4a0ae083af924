"""Integer functions, conversions, colours and allocation access, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.places import TARGETS
from tests.support.scripts import load

TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8", "ulong": "u8",
    "float": "f4", "double": "f8",
}  # fmt: skip
INTEGERS = list(TYPES)[:8]
COUNT = 37

# One kernel for each source type, of 3-vectors, which the front end passes in the most roundabout ways.
TYPED = "typedef struct Results { double4 lanes[10]; } Results;\n"
for name in TYPES:
    stores = " ".join(f"*({to}3 *)&out->lanes[{n}] = convert_{to}3(*in);" for n, to in enumerate(TYPES))
    TYPED += f"void from_{name}(const {name}3 *in, Results *out) {{\n {stores}\n}}\n"
for name in INTEGERS:
    v = f"{name}3"
    calls = ["min(*in, in->yzx)", "max(*in, in->yzx)", "clamp(*in, 3, 100)"]
    calls += ["clz(*in)"] * ("long" not in name) + [f"convert_{v}(abs(*in))"] * (name in ("char", "short", "int"))
    stores = " ".join(f"*({v} *)&out->lanes[{n}] = {call};" for n, call in enumerate(calls))
    TYPED += f"void integers_{name}(const {v} *in, Results *out) {{\n {stores}\n}}\n"

ACCESS = """
rs_allocation source;
rs_allocation goal;
static float __attribute__((noinline)) powf(float a, float b) { return pow(a, b) + 1; }
uchar4 RS_KERNEL yuv_bytes(uchar4 v) { return rsYuvToRGBA_uchar4(v.x, v.y, v.z); }
float4 RS_KERNEL yuv_floats(uchar4 v) { return rsYuvToRGBA_float4(v.x, v.y, v.z); }
uchar4 RS_KERNEL round_trip(uchar4 v) { return rsPackColorTo8888(rsUnpackColor8888(v)); }
uchar4 RS_KERNEL opaque(float4 v) { return rsPackColorTo8888(v.x, v.y, v.z); }
short3 RS_KERNEL mirror(uint x, uint y, uint z) {
    short3 cell = rsGetElementAt_short3(source, rsAllocationGetDimX(source) - 1 - x, y, z);
    rsSetElementAt_short3(goal, cell, x, rsAllocationGetDimY(goal) - 1 - y, z);
    return *(const short3 *)rsGetElementAt(source, x, y, rsAllocationGetDimZ(source) - 1 - z);
}
void RS_KERNEL transpose(double2 v, uint x, uint y) { rsSetElementAt(goal, &v, y, x); }
float4 RS_KERNEL window(uint x) { return rsAllocationVLoadX_float4(source, x); }
void RS_KERNEL triples(uchar v, uint x, uint y) {
    rsAllocationVStoreX_uchar3(goal, rsAllocationVLoadX_uchar3(source, x, y), 4 * x + 1, y);
}
int RS_KERNEL dice(uint x) { return rsRand(1, 7); }
int2 RS_KERNEL second_results(float2 v) {
    int quotient, sign;
    remquo(v.x, v.y, &quotient), lgamma(v.x, &sign);
    return (int2){quotient % 8, sign};
}
float RS_KERNEL own_powf(float2 v) { return powf(v.x, v.y); }
"""


@pytest.fixture(scope="module", params=TARGETS)
def script(request, tmp_path_factory):
    return load(tmp_path_factory.mktemp("cells"), TYPED + ACCESS, request.param, relaxed=True)


@pytest.fixture
def random():
    return np.random.default_rng(2)


def noise(random, dtype, *shape):
    return random.integers(0, 256, (*shape[:-1], shape[-1] * np.dtype(dtype).itemsize), np.uint8).view(dtype)


def launch(script, kernel, cells, dtype, *shape):
    script.foreach(kernel, *cells, out=(result := np.zeros(shape, dtype)))
    return result


def slots(script, kernel, cells):
    """The results of a kernel whose cells the bitcode does not describe."""
    opaque = cells.view(f"V{4 * cells.itemsize}")[:, 0]
    return launch(script, kernel, [opaque], "V320", COUNT).view(np.uint8).reshape(COUNT, 10, 32).transpose(1, 0, 2)


@pytest.mark.parametrize("source", TYPES)
def test_conversions(script, random, source):
    cells = noise(random, TYPES[source], COUNT, 4)
    if source not in INTEGERS:
        cells[:] = random.choice([-1, 1], cells.shape) * 2 ** random.uniform(-2, 64, cells.shape)
    for (name, dtype), slot in zip(TYPES.items(), slots(script, f"from_{source}", cells), strict=True):
        defined = np.full((COUNT, 3), True)
        if name in INTEGERS and source not in INTEGERS:
            defined = (cells[:, :3] > np.iinfo(dtype).min - 1) & (cells[:, :3] < np.iinfo(dtype).max + 1)
        assert_array_equal(slot.view(dtype)[:, :3][defined], cells[:, :3][defined].astype(dtype), name)


@pytest.mark.parametrize("name", INTEGERS)
def test_integer_functions(script, random, name):
    dtype = np.dtype(TYPES[name])
    bits = dtype.itemsize * 8
    cells = noise(random, dtype, COUNT, 4) >> random.integers(0, bits, (COUNT, 4)).astype(dtype)
    cells[0, :3] = 0, np.iinfo(dtype).min, np.iinfo(dtype).max
    v, turned = cells[:, :3], cells[:, [1, 2, 0]]
    zeros = [[bits - (int(x) % 2**bits).bit_length() for x in row] for row in v]
    expected = np.minimum(v, turned), np.maximum(v, turned), np.clip(v, 3, 100), zeros, abs(v)
    expected = expected[: 3 if bits == 64 else 4 if dtype.kind == "u" else 5]  # RenderScript has no more overloads
    for slot, answer in zip(slots(script, f"integers_{name}", cells), expected, strict=False):
        assert_array_equal(slot.view(dtype)[:, :3], answer)


def test_packing_colours(script, random):
    levels = np.arange(256, dtype=np.uint8).reshape(-1, 4)
    assert_array_equal(launch(script, "round_trip", [levels], np.uint8, 64, 4), levels)
    colours = np.float32([[-1, 0.5, 2, 0], [np.inf, -np.inf, np.nan, 0], [0.001, 0.002, 0.999, 0]])
    expected = [[0, 128, 255, 255], [255, 0, 0, 255], [0, 1, 255, 255]]
    assert_array_equal(launch(script, "opaque", [colours], np.uint8, 3, 4), expected)


def test_yuv_is_bt601(script, random):
    pixels = noise(random, np.uint8, 500, 4)
    y, u, v = (pixels[:, :3] - [0.0, 128, 128]).T
    chroma = np.column_stack([1.596 * v, -0.392 * u - 0.813 * v, 2.017 * u])
    as_bytes = launch(script, "yuv_bytes", [pixels], np.uint8, 500, 4)
    assert_allclose(as_bytes[:, :3], np.clip(chroma + (y[:, None] - 16) * 255 / 219, 0, 255), atol=1)
    assert (as_bytes[:, 3] == 255).all()
    as_floats = launch(script, "yuv_floats", [pixels], np.float32, 500, 4)
    assert_allclose(as_floats[:, :3] * 255, np.clip(chroma + y[:, None], 0, 255), atol=1)


def test_three_dimensions(script, random):
    source = script.vars["source"] = noise(random, np.int16, 3, 5, COUNT, 4)
    goal = script.vars["goal"] = np.zeros_like(source)
    result = launch(script, "mirror", [], np.int16, *source.shape)
    assert_array_equal(goal[..., :3], source[:, ::-1, ::-1, :3])
    assert_array_equal(result[..., :3], source[::-1, ..., :3])


def test_untyped_stores_copy_a_whole_cell(script, random):
    cells = random.normal(size=(5, COUNT, 2))
    goal = script.vars["goal"] = np.zeros((COUNT, 5, 2))
    script.foreach("transpose", cells)
    assert_array_equal(goal, cells.transpose(1, 0, 2))


def test_runs_of_cells_start_anywhere(script, random):
    numbers = script.vars["source"] = random.normal(size=COUNT + 3).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(numbers, 4)
    assert_array_equal(launch(script, "window", [], np.float32, COUNT, 4), windows)


def test_a_run_of_three_leaves_the_fourth_cell_alone(script, random):
    source = script.vars["source"] = noise(random, np.uint8, 5, COUNT + 2)
    goal = script.vars["goal"] = np.full((5, 4 * COUNT), 7, np.uint8)
    script.foreach("triples", np.zeros((5, COUNT), np.uint8))
    windows = np.lib.stride_tricks.sliding_window_view(source, 3, axis=1)
    assert_array_equal(goal.reshape(5, COUNT, 4), np.pad(windows, [(0, 0), (0, 0), (1, 0)], constant_values=7))


def test_random_numbers_cover_their_range(script):
    assert set(launch(script, "dice", [], np.int32, 600)) == {1, 2, 3, 4, 5, 6}


def test_quotients_and_signs(script):
    pairs = np.float32([[7.5, 2], [-0.5, 0.125], [-1.5, -0.25], [-2.5, 1]])
    assert_array_equal(launch(script, "second_results", [pairs], np.int32, 4, 2), [[4, 1], [-4, -1], [6, 1], [-2, -1]])


def test_a_script_may_have_its_own_powf(script):
    pairs = np.float32([[2, 3], [2, 100]])  # the second is rare enough to go to libm
    assert_allclose(launch(script, "own_powf", [pairs], np.float32, 2), [9, 2.0**100], rtol=1e-6)
