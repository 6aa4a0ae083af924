"""On arm64, the intrinsics take no more instructions than the SDK's hand-written NEON."""

import numpy as np
import pytest

import rsbuild
from rsbuild import intrinsics
from rsbuild.api.intrinsic_calls import loaded_for

HEIGHT, WIDTH = 128, 512  # of the output


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def picture(scale=1.0):
    return noise(int(HEIGHT * scale), int(WIDTH * scale), 4)


def frame():
    return rsbuild.Frame.from_buffer(noise(WIDTH * HEIGHT * 3 // 2), WIDTH, HEIGHT, "nv21")


# The SDK's instructions for each pixel, as in docs/performance.md, and the call.
CASES = {
    "blur": (37.2, intrinsics.blur, picture(), 5),
    "nv21": (2.30, intrinsics.yuv_to_rgb, frame()),
    "halve": (33.3, intrinsics.resize, picture(2)),
    "double": (18.0, intrinsics.resize, picture(0.5)),
    "3x3": (16.7, intrinsics.convolve, picture(), noise(3, 3) / (128 * 9)),
    "5x5": (40.3, intrinsics.convolve, picture(), noise(5, 5) / (128 * 25)),
}


@pytest.mark.parametrize("name", CASES)
def test_no_more_instructions_than_the_sdk(name):
    ceiling, function, *arguments = CASES[name]
    with loaded_for("arm64").instance.machine.counting() as count:
        function(*arguments, out=picture(), target="arm64")
    assert 0 < count.instructions / (HEIGHT * WIDTH) <= ceiling
