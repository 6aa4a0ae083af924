"""Stencils with weights that only the run knows, resampling, sums of three channels and counting, against NumPy."""

import capstone
import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from rsbuild import Allocation
from tests.support.scripts import load

HEIGHT, WIDTH = 3, 77
STEPS = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)]


def total(tap, weights="w"):
    return " + ".join(f"{tap % f'{dx}, {dy}, x, y'} * {weights}[{n}]" for n, (dy, dx) in enumerate(STEPS))


SOURCE = f"""
rs_allocation picture;
rs_allocation reals;
float w[9];
int n[9];
int rounds;
float scale;
static uchar4 at(int dx, int dy, int x, int y) {{
    return rsGetElementAt_uchar4(picture, clamp(x + dx, 0, {WIDTH - 1}), clamp(y + dy, 0, {HEIGHT - 1}));
}}
uchar4 RS_KERNEL cut(uint x, uint y) {{ return convert_uchar4(clamp({total("convert_float4(at(%s))")}, 0.f, 255.f)); }}
uchar4 RS_KERNEL opaque(uint x, uint y) {{
    uchar4 pixel = convert_uchar4(clamp({total("convert_float4(at(%s))")} + 0.5f, 0.f, 255.f));
    pixel.a = 255;
    return pixel;
}}
float RS_KERNEL green(uint x, uint y) {{ return {total("at(%s).g")}; }}
int4 RS_KERNEL whole(uint x, uint y) {{ return {total("convert_int4(at(%s))", "n")}; }}

static float4 curve(int i, int y, float t) {{
    float4 a = convert_float4(at(-1, 0, i, y)), b = convert_float4(at(0, 0, i, y));
    float4 c = convert_float4(at(1, 0, i, y)), d = convert_float4(at(2, 0, i, y));
    return b + t * (c - a + t * (2.f * a - 5.f * b + 4.f * c - d));
}}
float4 RS_KERNEL resize(uint x, uint y) {{
    float place = x * scale, t = place - floor(place);
    return curve(floor(place), y, t) - curve(floor(place), y + 1, t);
}}

float4 RS_KERNEL three(uint x, uint y) {{
    float3 sum = 1;
    for (int i = 0; i < rounds; i++) sum += rsGetElementAt_float4(reals, x, i).xyz * w[i];
    return (float4){{sum.z, sum.y, sum.x, 7}};
}}
"""
WEIGHTS = {
    "sharpen": [0, -1, 0, -1, 5, -1, 0, -1, 0],
    "binomial": [weight / 16 for weight in (1, 2, 1, 2, 4, 2, 1, 2, 1)],
    "heaviest": [64, 64, 64, 64, 0, 0, 0, 0, 0],
    "heaviest of both signs": [-64, -64, -64, -63, 0, 0, 0, 0, 1],
    "finest": [0.25, 0.25, 0.25, 63 / 256, 1 / 256, 0, 0, 0, 0],
    "sum too heavy": [64, 64, 64, 64, 64, 0, 0, 0, 0],
    "one too heavy": [65, 64, 0, 0, 0, 0, 0, 0, 0],
    "too fine": [0.25, 0.125, 1 / 512, 0, 0, 0, 0, 0, 0],
    "inexact": [1 / 9] * 9,
    "ending as a negative zero": [-1] * 9,
    "beyond an int": [2.0**23, 0, 0, 0, 1, 0, 0, 0, 0],
}


@pytest.fixture(scope="module", params=["x86_64", "host", "arm64"])
def script(request, tmp_path_factory):
    return load(tmp_path_factory.mktemp("taps"), SOURCE, request.param)


@pytest.fixture
def picture(script):
    pixels = np.random.default_rng(1).integers(0, 256, (HEIGHT, WIDTH, 4), "u1")
    pixels[:, 10:20], pixels[:, 30:40] = 255, 0
    script.vars["picture"] = pixels
    return pixels


def at(picture, rows, columns):
    return picture[np.clip(rows, 0, HEIGHT - 1)][:, np.clip(columns, 0, WIDTH - 1)]


def run(script, kernel, type, *lanes):
    script.foreach(kernel, out=Allocation(out := np.zeros((HEIGHT, WIDTH, *lanes), type), 2))
    return out


@pytest.mark.parametrize("name", WEIGHTS)
def test_a_stencil_keeps_its_bits_whatever_its_weights(script, picture, name):
    reals = np.array(WEIGHTS[name], "f4")
    script.vars.update(w=reals, n=(ints := reals.astype("i4")))
    taps = [at(picture, np.arange(HEIGHT) + down, np.arange(WIDTH) + across) for down, across in STEPS]
    first, *others = (tap * weight for tap, weight in zip(taps, reals, strict=True))
    exact = sum(others, first)
    opaque = np.clip(exact + np.float32(0.5), 0, 255).astype("u1") | np.array([0, 0, 0, 255], "u1")
    np.testing.assert_array_equal(run(script, "cut", "u1", 4), np.clip(exact, 0, 255).astype("u1"))
    np.testing.assert_array_equal(run(script, "opaque", "u1", 4), opaque)
    np.testing.assert_array_equal(run(script, "green", "f4").view("u4"), exact[..., 1].view("u4"))
    whole = sum(tap.astype("i4") * weight for tap, weight in zip(taps, ints, strict=True))
    np.testing.assert_array_equal(run(script, "whole", "i4", 4), whole)


@pytest.mark.parametrize("scale", [0, 0.01, 0.37, 0.5, 1, 1.7, -0.3])
def test_cells_that_resample_the_same_pixels_share_only_what_is_the_same(script, picture, scale):
    script.vars["scale"] = scale
    place = np.arange(WIDTH, dtype="f4") * np.float32(scale)
    t, curves = (place - np.floor(place))[:, None], []
    for rows in (np.arange(HEIGHT), np.arange(HEIGHT) + 1):
        a, b, c, d = (at(picture, rows, np.floor(place).astype(int) + step).astype("f4") for step in range(-1, 3))
        curves.append(b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d)))
    np.testing.assert_array_equal(run(script, "resize", "f4", 4), curves[0] - curves[1])


def test_a_fourth_channel_never_reaches_a_sum_of_three(script):
    reals = np.random.default_rng(2).integers(-99, 99, (HEIGHT, WIDTH, 4)).astype("f4")
    reals[..., 3] = np.nan
    script.vars.update(reals=reals, w=np.arange(1, 10), rounds=HEIGHT)
    sums = 1 + reals[0] + 2 * reals[1] + 3 * reals[2]
    np.testing.assert_array_equal(run(script, "three", "f4", 4)[1], np.c_[sums[:, 2::-1], np.full(WIDTH, 7)])


@pytest.mark.parametrize("target", ["x86_64", "arm64"])
def test_a_run_of_the_same_column_ends_where_the_row_that_is_read_changes(target, tmp_path):
    """The row is the same for all cells of a chunk, so it is no key."""
    taps = [f"convert_float4(rsGetElementAt_uchar4(picture, i + {n}, x >> 7))" for n in range(8)]
    body = f"int i = x * 0.3f; return ({' + '.join(taps)}) * (float)x;"
    script = load(tmp_path, f"rs_allocation picture; float4 RS_KERNEL k(uint x) {{ {body} }}", target)
    script.vars["picture"] = picture = np.random.default_rng(3).integers(0, 256, (3, 128, 4), "u1")
    x = np.arange(384)
    columns = (x.astype("f4") * np.float32(0.3)).astype(int)
    sums = sum(picture[x >> 7, columns + n].astype(int) for n in range(8))
    np.testing.assert_array_equal(script.foreach("k", out=np.zeros((384, 4), "f4")), sums * x[:, None])


COUNTING = """
rs_allocation bins;
float4 palette[8];
void RS_KERNEL count(uchar4 in, uint x, uint y) {
    int grey = (77 * in.r + 150 * in.g + 29 * in.b) >> 8;
    rsSetElementAt_int(bins, rsGetElementAt_int(bins, grey, y) + 1, grey, y);
}
float4 RS_KERNEL paint(int in) { return palette[in & 7] * palette[in >> 3 & 7]; }
float4 first;
float4 second;
float4 RS_KERNEL scratch(float4 in) {
    first.x = in.x; first.y = in.y; first.z = in.z; first.w = in.w;
    second.x = sin(first.x); second.y = sin(first.y); second.z = exp(first.z); second.w = exp(first.w * second.x);
    return (float4){second.x + second.y, second.z, second.w, log(second.y + second.z)};
}
"""


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    return load(tmp_path_factory.mktemp("counting"), COUNTING, "x86_64", threads=1)


def counted(pixels, bins):
    for y, x in np.ndindex(pixels.shape[:2]):
        bins[y, pixels[y, x, :3].astype(int) @ [77, 150, 29] >> 8] += 1


@pytest.mark.parametrize("in_place", [False, True])
def test_counting_in_strips_sees_each_earlier_update(counting, in_place):
    def buffers():
        bins = np.random.default_rng(1).integers(0, 2**24, (2, 300), "i4")
        return (bins if in_place else bins.copy()).view("u1").reshape(2, 300, 4), bins

    (pixels, found), (expected_pixels, wanted) = buffers(), buffers()
    counted(expected_pixels, wanted)
    counting.vars["bins"] = found
    counting.foreach("count", pixels)
    np.testing.assert_array_equal(found, wanted)


def test_places_are_found_for_a_strip_before_it_counts(counting):
    counting.vars["bins"] = np.zeros((1, 256), "i4")
    with counting.counting(trace=True) as count:
        counting.foreach("count", np.zeros((1, 64, 4), "u1"))
    with counting.library.open("rb") as file:
        text = ELFFile(file).get_section_by_name(".text")
        code = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64).disasm(text.data(), text["sh_addr"])
        names = {i.address: i.mnemonic for i in code if i.mnemonic != "inc" or "[" in i.op_str}
    steps = [names[at] for at in count.trace if names.get(at) in ("pmaddubsw", "inc")]
    first = steps.index("pmaddubsw")
    assert steps[first : first + 80] == ["pmaddubsw"] * 16 + ["inc"] * 64


def test_lookups_of_colours_get_a_wider_chunk(counting):
    assert "paint: 16 cells" in counting.library.with_name("script.vectorization.txt").read_text()


def test_much_scratch_gets_a_narrower_chunk(counting):
    assert "scratch: 4 cells" in counting.library.with_name("script.vectorization.txt").read_text()
