"""Getters, creation, debug output and rsSample, on our own runtime."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rsbuild import Allocation, Element, Sampler
from tests.support.places import TARGETS
from tests.support.scripts import load

SOURCE = """
rs_allocation source;
rs_sampler sampler;
uint4 ask;
uint facts[10];
char name[8];
static rs_allocation texture;

static void describe(rs_element e) {
    facts[0] = rsElementGetDataType(e), facts[1] = rsElementGetDataKind(e), facts[2] = rsElementGetVectorSize(e);
    facts[3] = rsElementGetBytesSize(e), facts[4] = rsElementGetSubElementCount(e);
    rsClearObject(&e);
}
void whole() { describe(rsAllocationGetElement(source)); }
void field() {
    rs_element e = rsAllocationGetElement(source);
    describe(rsElementGetSubElement(e, ask.x));
    facts[5] = rsElementGetSubElementOffsetBytes(e, ask.x), facts[6] = rsElementGetSubElementArraySize(e, ask.x);
    facts[7] = rsElementGetSubElementNameLength(e, ask.x), facts[8] = rsElementGetSubElementName(e, ask.x, name, ask.y);
    rsClearObject(&e);
}
void make_plain() { describe(rsCreateElement(ask.x)); }
void make_vector() { describe(rsCreateVectorElement(ask.x, ask.y)); }
void make_pixel() { describe(rsCreatePixelElement(ask.x, ask.y)); }
static void measure(rs_allocation a, uint *out) {
    out[0] = rsAllocationGetDimX(a), out[1] = rsAllocationGetDimY(a), out[2] = rsAllocationGetDimZ(a);
    out[3] = rsAllocationGetDimLOD(a), out[4] = rsAllocationGetDimFaces(a);
}
void make_allocations() {
    measure(rsCreateAllocation(rsCreateType(rsCreateElement(2), 5, 4, 3)), facts);
    measure(rsCreateAllocation(rsCreateType(rsCreateElement(2), 8, 8, 0, ask.x, ask.y, 0)), facts + 5);
}
void settings() {
    facts[0] = rsSamplerGetMinification(sampler), facts[1] = rsSamplerGetMagnification(sampler);
    facts[2] = rsSamplerGetWrapS(sampler), facts[3] = rsSamplerGetWrapT(sampler);
    facts[4] = rsSamplerGetAnisotropy(sampler);
}
void chatter() {
    rsDebug("a", (uchar3){1, 2, 255}), rsDebug("b", (short2){-1, 2}), rsDebug("c", (double3){0.5, 1.5, -2});
}
// An 8 by 4 texture of kind ask.x and usage ask.y. Each level is the top left corner of `source`.
void upload() {
    rs_element e = rsCreatePixelElement(ask.z, ask.x);
    rs_allocation flat = rsCreateAllocation(rsCreateType(e, 8, 4, 0));
    texture = rsCreateAllocation(rsCreateType(e, 8, 4, 0, 1, 0, 0), ask.y);
    for (int n = 0; n < 32; n++) rsSetElementAt(flat, (void *)rsGetElementAt(source, n % 8, n / 8), n % 8, n / 8);
    for (int level = 0; level < 4; level++)
        rsAllocationCopy2DRange(texture, 0, 0, level, 0, 8 >> level, max(4 >> level, 1), flat, 0, 0, 0, 0);
}
float4 RS_KERNEL along(float4 at) { return rsSample(texture, sampler, at.x); }
float4 RS_KERNEL across(float4 at) { return rsSample(texture, sampler, at.xy); }
float4 RS_KERNEL shrunk(float4 at) { return rsSample(texture, sampler, at.xy, at.z); }
"""
U8, U16, U565, INVALID_TYPE, INVALID_KIND = 8, 9, 13, 10000, 100
KINDS = {"l": 7, "a": 8, "la": 9, "rgb": 10, "rgba": 11}
NULL = [INVALID_TYPE, INVALID_KIND, 0, 0, 0]
TEXELS = np.random.default_rng(4).integers(0, 256, (4, 8, 4), np.uint8)
PLACES = np.random.default_rng(5).uniform([-2, -2, -1, 0], [3, 3, 4.5, 1], (41, 4)).astype(np.float32)


@pytest.fixture(scope="module", params=TARGETS)
def script(request, tmp_path_factory):
    return load(tmp_path_factory.mktemp("objects"), SOURCE, request.param)


def ask(script, invokable, *numbers):
    script.vars["ask"] = (*numbers, 0, 0, 0, 0)[:4]
    script.invoke(invokable)
    return list(script.vars["facts"])


def test_a_struct_element_describes_its_fields(script):
    record = np.dtype([("position", "f4", 2), ("tags", "i2", 6)])
    script.vars["source"] = Allocation(np.zeros(3, record), 1, Element(record))
    assert ask(script, "whole")[3:5] == [20, 2]
    assert ask(script, "field", 1, 8)[:9] == [5, 0, 1, 2, 0, 8, 6, 5, 4]
    assert script.vars["name"].tobytes().startswith(b"tags\0")
    assert ask(script, "field", 0, 4)[:9] == [2, 0, 2, 8, 0, 0, 1, 9, 3]
    assert script.vars["name"].tobytes().startswith(b"pos\0")
    assert ask(script, "field", 0, 0)[8] == 0
    assert ask(script, "field", 2, 8)[:9] == [*NULL, 0, 0, 0, 0]


def test_null_handles_have_answers(script):
    script.vars.update(source=None, sampler=None)
    assert ask(script, "whole")[:5] == NULL
    assert ask(script, "settings")[:5] == [100, 100, 100, 100, 0]


def test_creating_elements(script, capfd):
    assert ask(script, "make_plain", 3)[:5] == [3, 0, 1, 8, 0]
    assert ask(script, "make_plain", 17)[:5] == [17, 0, 1, 36, 0]
    assert ask(script, "make_vector", U16, 3)[:5] == [U16, 0, 3, 8, 0]
    assert ask(script, "make_pixel", U8, KINDS["la"])[:5] == [U8, KINDS["la"], 2, 2, 0]
    assert ask(script, "make_pixel", U565, KINDS["rgb"])[:5] == [U565, KINDS["rgb"], 3, 2, 0]
    assert not capfd.readouterr().err
    impossible = [("plain", U565), ("vector", U8, 5), ("vector", 16, 2), ("pixel", U565, 11), ("pixel", U8, 0)]
    for how, *numbers in impossible:
        assert ask(script, f"make_{how}", *numbers)[:5] == NULL
        assert f"no such element can be made of rs_data_type {numbers[0]}" in capfd.readouterr().err


def test_creating_allocations(script):
    assert ask(script, "make_allocations", 1, 0) == [5, 4, 3, 0, 0, 8, 8, 0, 1, 0]
    assert ask(script, "make_allocations", 0, 1)[5:] == [8, 8, 0, 0, 1]


def test_a_sampler_tells_its_settings(script):
    script.vars["sampler"] = Sampler("linear_mip_nearest", "linear", "mirrored_repeat", "wrap", 2)
    assert ask(script, "settings")[:5] == [5, 1, 6, 3, 2]


def test_vectors_reach_the_log(script, capfd):
    script.invoke("chatter")
    lines = [line.partition("}")[0] for line in capfd.readouterr().err.splitlines()]
    assert lines == ["a {1, 2, 255", "b {-1, 2", "c {0.500000, 1.500000, -2.000000"]


def sampled(image, at, linear, wraps):
    """One level, by padding it in the way that NumPy calls the same."""
    modes = {"clamp": "edge", "wrap": "wrap", "mirrored_repeat": "symmetric"}
    x, y = np.moveaxis(at * image.shape[1::-1] - 0.5 * linear + 32, -1, 0)
    image = np.pad(image, [(0, 0), (32, 32), (0, 0)], modes[wraps[0]])
    image = np.pad(image, [(32, 32), (0, 0), (0, 0)], modes[wraps[1]])
    corners = image[int(y) : int(y) + 2, int(x) : int(x) + 2] / 255
    return np.einsum("y,x,yxc", [1 - y % 1, y % 1], [1 - x % 1, x % 1], corners) if linear else corners[0, 0]


def upload(script, kind="rgba", type=U8, usage=3):
    script.vars["source"] = TEXELS
    ask(script, "upload", KINDS[kind], usage, type)


def test_sampling_filters_and_wraps(script):
    upload(script)
    for filter, wraps in product(["nearest", "linear"], [("clamp", "wrap"), ("mirrored_repeat", "clamp")]):
        for wrap_s, wrap_t in (wraps, wraps[::-1]):
            script.vars["sampler"] = Sampler("nearest", filter, wrap_s, wrap_t)
            for kernel, image in [("across", TEXELS), ("along", TEXELS[:1])]:
                expected = [sampled(image, at[:2], filter == "linear", (wrap_s, wrap_t)) for at in PLACES]
                assert_allclose(script.foreach(kernel, PLACES), expected, atol=1e-5)


def blended(image, at):
    """Between clamped RGBA pixels, with each step rounded to a float."""
    position = at * np.float32(image.shape[1::-1]) - np.float32(0.5)
    (x, y), (right, down) = np.floor(position).astype(int), position - np.floor(position)
    taps = product(((y, 1 - down), (y + 1, down)), ((x, 1 - right), (x + 1, right)))
    pixels = np.pad(image, [(32, 32), (32, 32), (0, 0)], "edge").astype(np.float32)
    return sum(pixels[row + 32, column + 32] * u * v for (row, v), (column, u) in taps) * np.float32(0.003921569)


@pytest.mark.parametrize(("target", "relaxed"), [*product(["host", "arm64"], [False, True]), ("armv7-neon", True)])
def test_sampling_clamped_pixels_at_every_edge(tmp_path, target, relaxed):
    source = """
        rs_allocation source, texture;
        rs_sampler sampler;
        void upload(uint w, uint h) {
            rs_type type = rsCreateType(rsCreatePixelElement(RS_TYPE_UNSIGNED_8, RS_KIND_PIXEL_RGBA), w, h);
            texture = rsCreateAllocation(type, RS_ALLOCATION_USAGE_SCRIPT | RS_ALLOCATION_USAGE_GRAPHICS_TEXTURE);
            for (uint n = 0; n < w * h; n++)
                rsSetElementAt_uchar4(texture, rsGetElementAt_uchar4(source, n % w, n / w), n % w, n / w);
        }
        float4 RS_KERNEL along(float4 at) { return rsSample(texture, sampler, at.x); }
        float4 RS_KERNEL across(float4 at) { return rsSample(texture, sampler, at.xy); }
    """
    script = load(tmp_path, source, target, relaxed=relaxed)
    script.vars.update(source=TEXELS, sampler=Sampler("linear", "linear", "clamp", "clamp"))
    places = np.concatenate([PLACES, PLACES / 4 + 0.4, [(np.nan, 0.5, 0, 0), (0.5, np.nan, 0, 0)]], dtype=np.float32)
    for width, height in [(8, 4), (2, 2), (1, 3), (3, 1)]:
        script.invoke("upload", width, height)
        image, got = TEXELS[:height, :width], script.foreach("across", places)
        assert_allclose(got[:-2], [blended(image, at[:2]) for at in places[:-2]], rtol=0, atol=2e-6 * relaxed)
        assert np.isnan(got[-2:]).all()
        expected = [sampled(image[:1], at[:2], True, ("clamp", "clamp")) for at in places[:-2]]
        assert_allclose(script.foreach("along", places)[:-2], expected, atol=1e-5)


def test_sampling_each_pixel_format(script):
    first, second, third, _ = TEXELS.transpose(2, 0, 1).astype(int)
    red, green, blue = second >> 3, (first | second << 8) >> 5 & 63, first & 31
    script.vars["sampler"] = Sampler()
    for kind, type, channels in [
        ("l", U8, (first, first, first, 255)),
        ("a", U8, (0, 0, 0, first)),
        ("la", U8, (first, first, first, second)),
        ("rgb", U8, (first, second, third, 255)),
        ("rgb", U565, (red * 33 >> 2, green * 65 >> 4, blue * 33 >> 2, 255)),
    ]:
        upload(script, kind, type)
        image = np.stack(np.broadcast_arrays(*channels), axis=2)
        expected = [sampled(image, at[:2], False, ("clamp", "clamp")) for at in PLACES / 3]
        assert_allclose(script.foreach("across", PLACES / 3), expected, atol=1e-5)


@pytest.mark.parametrize("minification", ["nearest", "linear_mip_nearest", "linear_mip_linear"])
def test_sampling_mipmaps(script, minification):
    upload(script)
    script.vars["sampler"] = Sampler(minification, "linear", "wrap", "wrap")

    def level(number, at, linear=True):
        return sampled(TEXELS[: max(4 >> number, 1), : 8 >> number], at[:2], linear, ("wrap", "wrap"))

    def expected(at):
        detail = min(at[2], 3)
        if detail <= 0 or minification == "nearest":
            return level(0, at, linear=detail <= 0)
        if minification == "linear_mip_nearest":
            return level(round(detail), at)
        return sum(level(n, at) * max(1 - abs(n - detail), 0) for n in range(4))

    assert_allclose(script.foreach("shrunk", PLACES), [expected(at) for at in PLACES], atol=1e-5)


def test_wild_coordinates_stay_inside_the_texture(script):
    upload(script)
    script.vars["sampler"] = Sampler("linear_mip_linear", "nearest", "wrap", "mirrored_repeat")
    wild = np.float32([[a, b, 0, 0] for a, b in product([np.nan, np.inf, -np.inf, 1e30, -3e9], repeat=2)])
    texels = {tuple(texel) for texel in TEXELS.reshape(-1, 4)}
    assert {tuple(texel) for texel in np.rint(script.foreach("shrunk", wild) * 255)} <= texels


def test_only_textures_can_be_sampled(script):
    upload(script, usage=1)
    script.vars["sampler"] = Sampler()
    assert_array_equal(script.foreach("across", PLACES), 0)
