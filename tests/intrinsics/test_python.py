"""What `rsbuild.intrinsics` makes of arrays and keywords, and what it says about mistakes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rsbuild
from rsbuild import intrinsics
from rsbuild.api.intrinsic_calls import loaded_for
from tests.docs.pages import blocks
from tests.intrinsics import definitions

RGBA = np.random.default_rng(1).integers(0, 256, (12, 20, 4), np.uint8)
RGBA.flags.writeable = False
RGB, GREY, FLOATS = RGBA[..., :3], RGBA[..., 0], RGBA.astype(np.float32)
LUMA = (0.299, 0.587, 0.114)
CUBE = RGBA.reshape(3, 4, 20, 4)
FRAME = rsbuild.Frame.from_buffer(RGBA.tobytes()[:360], 20, 12, "nv21")


def equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_results_have_the_shapes_that_numpy_users_expect():
    equal(intrinsics.blur(GREY, 3), intrinsics.blur(RGBA, 3)[..., 0])
    equal(intrinsics.blur(RGB), intrinsics.blur(RGBA, radius=5)[..., :3])
    assert intrinsics.resize(GREY, width=10).shape == (6, 10)
    assert intrinsics.resize(RGB, height=24).shape == (24, 40, 3)
    equal(intrinsics.resize(RGBA, out=np.empty((5, 7, 4), np.uint8)), intrinsics.resize(RGBA, width=7, height=5))
    equal(intrinsics.histogram(GREY), intrinsics.histogram(RGBA)[:, 0])
    equal(intrinsics.histogram(RGBA, LUMA), intrinsics.histogram(RGB, LUMA))
    equal(intrinsics.yuv_to_rgb(FRAME, out=RGB.copy()), intrinsics.yuv_to_rgb(FRAME)[..., :3])
    stacked = rsbuild.Allocation(RGBA.ravel()[:360].reshape(18, 20), yuv="nv21")
    equal(intrinsics.yuv_to_rgb(stacked), intrinsics.yuv_to_rgb(FRAME))


def test_alpha_stays_where_nothing_is_said_of_it():
    equal(intrinsics.color_matrix(RGBA, np.eye(3)[::-1]), RGBA[..., [2, 1, 0, 3]])
    equal(intrinsics.lut(RGBA, range(255, -1, -1)), np.dstack([~RGB, RGBA[..., 3]]))
    equal(intrinsics.lut3d(RGBA, CUBE[..., :3]), intrinsics.lut3d(RGBA, CUBE))
    equal(intrinsics.blend(RGB, ~RGB), RGB)  # three lanes are opaque


def test_one_row_of_a_matrix_gives_a_grey_picture():
    grey = intrinsics.color_matrix(RGBA, LUMA, dtype=np.float32)
    np.testing.assert_allclose(grey, RGB @ LUMA / 255, atol=1e-6)


def test_a_new_result_has_the_picture_or_else_zeros_outside_the_range():
    expected = RGBA.copy()
    expected[2:5, 7:9] = intrinsics.blur(RGBA)[2:5, 7:9]
    equal(intrinsics.blur(RGBA, x=range(7, 9), y=(2, 5)), expected)
    assert not intrinsics.resize(RGBA, width=40, y=(0, 3))[3:].any()


def test_a_volume_is_worked_on_plane_by_plane():
    table = np.arange(256) // 2
    expected = CUBE.copy()
    expected[1] = intrinsics.lut(CUBE[1], table)
    equal(intrinsics.lut(CUBE, table, z=(1, 2)), expected)
    equal(intrinsics.histogram(CUBE), intrinsics.histogram(RGBA))
    equal(intrinsics.blend(CUBE, ~CUBE).reshape(RGBA.shape), intrinsics.blend(RGBA, ~RGBA))


MISTAKES = {
    "picture must be a NumPy array, not list": lambda out: intrinsics.blur([[1]]),
    "not float64\n.*astype\\('float32'\\)": lambda out: intrinsics.blur(RGBA / 255),
    "which is no picture": lambda out: intrinsics.blur(RGBA.transpose(2, 0, 1)),
    r"shape \(0, 20, 4\)": lambda out: intrinsics.blur(RGBA[:0]),
    r"out must be uint8 of shape \(12, 20\), not uint8 of": lambda out: intrinsics.blur(GREY, out=out),
    "out is read-only": lambda out: intrinsics.blur(RGBA, out=RGBA),
    "radius takes numbers, not '5'": lambda out: intrinsics.blur(RGBA, "5", out=out),
    "radius must be one number": lambda out: intrinsics.blur(RGBA, (1, 2), out=out),
    "end <= 20, not": lambda out: intrinsics.blur(RGBA, x=(3, 21), out=out),
    "threads must be": lambda out: intrinsics.blur(RGBA, threads=-1, out=out),
    r"give \(3, 3\) or \(5, 5\)": lambda out: intrinsics.convolve(RGBA, np.ones((4, 4)), out=out),
    "differ in length": lambda out: intrinsics.convolve(RGBA, [[1], [1, 2]], out=out),
    "rows of 4": lambda out: intrinsics.color_matrix(RGBA, np.ones((4, 5)), out=out),
    "a number for each row": lambda out: intrinsics.color_matrix(RGBA, np.eye(4), (1, 2), out=out),
    "the result must be uint8 or float32": lambda out: intrinsics.color_matrix(RGBA, np.eye(4), dtype=int),
    "did you mean src_over": lambda out: intrinsics.blend(RGBA, out, "SrcOver", out=out),
    "resize needs a size": lambda out: intrinsics.resize(RGBA),
    "width must be a whole number": lambda out: intrinsics.resize(RGBA, width=2.5),
    "would pass the limit": lambda out: intrinsics.resize(RGBA, width=10**6),
    "Frame.from_buffer": lambda out: intrinsics.yuv_to_rgb(GREY, out=out),
    "integers from 0 to 255": lambda out: intrinsics.lut(RGBA, np.linspace(0, 1, 256), out=out),
    "table must have shape": lambda out: intrinsics.lut(RGBA, range(255), out=out),
    "cube must have shape": lambda out: intrinsics.lut3d(RGBA, RGBA, out=out),
    # The script finds these.
    "radius.*25": lambda out: intrinsics.blur(RGBA, 25.5, out=out),
    "radius.*above 0": lambda out: intrinsics.blur(RGBA, np.nan, out=out),
    "got float32": lambda out: intrinsics.blur(FLOATS),
    "size": lambda out: intrinsics.blend(RGBA[1:], out, out=out),
    r"got uint8 of shape \(12, 20\)": lambda out: intrinsics.lut(GREY, range(256)),
    "weights": lambda out: intrinsics.histogram(RGBA, (1, 1)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained_and_changes_nothing(message):
    out = RGBA.copy()
    with pytest.raises(rsbuild.ArgumentError, match=message):
        MISTAKES[message](out)
    equal(out, RGBA)


def test_a_mistyped_keyword_is_not_ignored():
    with pytest.raises(TypeError, match="did you mean target"):
        intrinsics.blur(RGBA, targte="arm64")


def test_threads_may_call_at_once():
    radii = list(range(1, 26)) * 4
    with ThreadPoolExecutor(4) as pool:
        for radius, result in zip(radii, pool.map(intrinsics.blur, [RGBA] * len(radii), radii), strict=True):
            equal(result, intrinsics.blur(RGBA, radius))


def test_no_array_is_kept_and_an_instance_that_has_ended_is_replaced():
    first = loaded_for("host")
    expected = intrinsics.yuv_to_rgb(FRAME)
    assert loaded_for("host") is first and not first.instance.held
    first.instance.destroy()
    equal(intrinsics.yuv_to_rgb(FRAME), expected)


def test_the_manual(tmp_path, monkeypatch):
    from PIL import Image

    monkeypatch.chdir(tmp_path)
    Image.fromarray(RGB).save("photo.png")
    names = {}
    for block in blocks("docs/intrinsics.md", "python"):
        exec(block, names)
    definitions.assert_follows("blur", np.asarray(Image.open("blurred.png")), definitions.blur(RGB, 12))
