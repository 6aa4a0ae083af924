"""What a row works out from the script's settings never changes a cell, however wild those are."""

import numpy as np
import pytest

from tests.support.scripts import load

SOURCE = """
float gain, lift;
float4 gains;
uchar4 RS_KERNEL split(uchar4 in) {
    in.rgb = convert_uchar3(clamp(convert_float3(in.rgb) * gain + lift, 0.f, 255.f));
    return in;
}
uchar4 RS_KERNEL packed(uchar4 in) { return convert_uchar4(clamp(lift - convert_float4(in) / gains, 0.f, 255.f)); }
uchar RS_KERNEL grey(uchar in) { return clamp((int)((in - 128) * gain + lift), 0, 255); }
int RS_KERNEL mixed(uchar4 in) { return in.a < 9 ? 0.f : fmax(in.r * gain, in.g * lift) - in.b; }
uchar4 RS_KERNEL levels(uchar4 in) {
    float3 v = clamp(convert_float3(in.rgb) * lift - convert_float3(in.gbr), 0.f, 200.f);
    in.rgb = convert_uchar3(clamp((v - 99.f) * gain, 0.f, 255.f));
    return in;
}
"""
WILD = np.float32([0, -1, 1, 99.5, 101, 8.4e6, 8.5e6, -9e6, 3e38, np.inf, np.nan])


def settings():
    """Sliders' decimal steps often make a product that is very nearly whole, which no formula may fit."""
    random = np.random.default_rng(1)
    yield from ((gain, lift) for gain in WILD for lift in WILD[::5])
    yield from np.float32([(tenths / 10, tenths % 7 * 12.8) for tenths in range(-12, 40)])
    yield from np.float32(random.uniform((-3, -100), (3, 300), (40, 2)))


def to_byte(reals):
    return np.clip(np.nan_to_num(reals), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("target", ["x86_64", "host"])
def test_any_gain_and_lift(target, tmp_path):
    script = load(tmp_path, SOURCE, target, threads=1)
    random = np.random.default_rng(2)
    pixels = np.stack([random.permutation(256) for _ in range(4)], axis=1).astype(np.uint8)
    reals, greys = pixels.astype(np.float32), pixels[:, 0].copy()
    for gain, lift in settings():
        with np.errstate(all="ignore"):
            gains = np.float32([gain, 1.25, -gain, 0.3])
            split = np.column_stack([to_byte(reals[:, :3] * gain + lift), pixels[:, 3]])
            packed, grey = to_byte(lift - reals / gains), to_byte((reals[:, 0] - 128) * gain + lift)
            mixed = np.nan_to_num(np.fmax(reals[:, 0] * gain, reals[:, 1] * lift) - reals[:, 2]).astype(float)
            mixed[pixels[:, 3] < 9] = 0
            clamped = np.clip(np.nan_to_num(reals[:, :3] * lift - reals[:, [1, 2, 0]]), 0, 200)
            levels = np.column_stack([to_byte((clamped - 99) * gain), pixels[:, 3]])
        script.vars.update(gain=gain, lift=lift, gains=gains)
        np.testing.assert_array_equal(script.foreach("split", pixels), split)
        np.testing.assert_array_equal(script.foreach("packed", pixels), packed)
        np.testing.assert_array_equal(script.foreach("levels", pixels), levels)
        np.testing.assert_array_equal(script.foreach("grey", greys), grey)
        np.testing.assert_array_equal(script.foreach("mixed", pixels), mixed.clip(-(2**31), 2**31 - 1).astype(np.int32))


def test_a_gain_that_is_looked_up_by_row_is_not_fitted_in_each(tmp_path):
    source = """
    float gains[64];
    uchar RS_KERNEL shade(uchar in, uint y) { return clamp(in * gains[y & 63] + 3, 0.f, 255.f); }
    """
    script, random = load(tmp_path, source, "x86_64"), np.random.default_rng(3)
    greys, gains = random.integers(0, 256, (8, 512), "u1"), np.float32(random.uniform(0.5, 1.5, 64))
    script.vars["gains"] = gains
    with script.counting() as count:
        shaded = script.foreach("shade", greys)
    np.testing.assert_array_equal(shaded, to_byte(greys * gains[:8, None] + 3))
    assert count.instructions / greys.size < 4  # 37 with a search for a formula in each row


LIMITS = """
float gain, most, least;
int RS_KERNEL limit(uchar4 in) {
    float v = in.r * gain - in.g;
    if (v > most) v = most;
    if (v <= least) v = least;
    return v;
}
"""


def test_a_limit_that_is_switched_off_by_a_huge_value_keeps_the_vectors(tmp_path):
    script = load(tmp_path, LIMITS, "x86_64")
    pixels, counts = np.random.default_rng(4).integers(0, 256, (1024, 4), "u1"), {}
    for most, least in [(99, -99), (3e38, -np.inf), *((a, b) for a in WILD[[1, 7, 9, 10]] for b in WILD[[2, 8, 10]])]:
        reals = pixels[:, 0] * np.float32(0.7) - pixels[:, 1]
        reals = np.where(reals > most, np.float32(most), reals)
        reals = np.nan_to_num(np.where(reals <= least, np.float32(least), reals)).astype(float)
        script.vars.update(gain=0.7, most=most, least=least)
        with script.counting() as count:
            found = script.foreach("limit", pixels)
        np.testing.assert_array_equal(found, reals.clip(-(2**31), 2**31 - 1).astype(np.int32))
        counts[most, least] = count.instructions
    assert counts[3e38, -np.inf] < 1.2 * counts[99, -99]
