"""The cheaper forms of work on pixels give what NumPy does, on rows long enough for them to be used."""

import numpy as np
import pytest

import rsbuild
from tests.support.scripts import write_script

SOURCE = """
rs_allocation picture;
int taps;

float4 RS_KERNEL window(uint x, uint y) {
    float4 sum = 0.0f;
    for (int i = 0; i < taps; i++) sum = sum * 0.5f + convert_float4(rsGetElementAt_uchar4(picture, x + i, y));
    return sum;
}
void rotate(const uchar4 *in, uchar4 *out) {
    out->r = in->g + 1;
    out->g = in->b + 2;
    out->b = in->r + 3;
}
typedef struct { int left, right, top, bottom; } Box;
#pragma rs reduce(bounds) initializer(empty) accumulator(note) combiner(join) outconverter(sides)
static void empty(Box *box) { *box = (Box){9999, -1, 9999, -1}; }
static void note(Box *box, uchar4 in, uint x, uint y) {
    if (in.r > 252) {
        box->left = min(box->left, (int)x);
        box->right = max(box->right, (int)x);
        box->top = min(box->top, (int)y);
        box->bottom = max(box->bottom, (int)y);
    }
}
static void join(Box *p, const Box *q) {
    *p = (Box){min(p->left, q->left), max(p->right, q->right), min(p->top, q->top), max(p->bottom, q->bottom)};
}
static void sides(int4 *out, const Box *box) { *out = (int4){box->left, box->right, box->top, box->bottom}; }
"""
PIXELS = np.random.default_rng(1).integers(0, 256, (3, 200, 4), np.uint8)


@pytest.fixture(scope="module", params=["arm64", "x86_64"])
def script(request, tmp_path_factory):
    path = write_script(tmp_path_factory.mktemp("pixels") / "k.rs", SOURCE, relaxed=False)
    return rsbuild.load(path, request.param, threads=1)


@pytest.mark.parametrize("taps", [1, 5, 70])
def test_a_sliding_window_holds_each_round_s_pixels(script, taps):
    script.vars.update(picture=PIXELS, taps=taps)
    wanted = np.zeros((3, 100, 4), np.float32)
    for tap in range(taps):
        wanted = wanted * np.float32(0.5) + PIXELS[:, tap : tap + 100]
    np.testing.assert_array_equal(script.foreach("window", out=np.zeros_like(wanted)), wanted)


def test_a_launch_in_place_reads_the_channel_that_it_has_stored(script):
    pixels, wanted = PIXELS.copy(), PIXELS.copy()
    for channel in range(3):
        wanted[..., channel] = wanted[..., (channel + 1) % 3] + np.uint8(channel + 1)
    np.testing.assert_array_equal(script.foreach("rotate", pixels, out=pixels), wanted)


def test_the_extremes_of_coordinates_are_a_bounding_box(script):
    rows, columns = np.nonzero(PIXELS[..., 0] > 252)
    found = list(script.reduce("bounds", PIXELS))
    assert found == [columns.min(), columns.max(), rows.min(), rows.max()]
