"""Every intrinsic against its definition, on every target. RSBUILD_INTRINSIC_CASES multiplies the number of cases."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from rsbuild import intrinsics
from rsbuild.api.intrinsic_calls import loaded_for
from tests.intrinsics import definitions
from tests.intrinsics.cases import NAMES, random_case
from tests.support.places import ANDROID_TARGETS

_FACTOR = int(os.environ.get("RSBUILD_INTRINSIC_CASES", "1"))
NATIVE_CASES, EMULATED_CASES = 120 * _FACTOR, 15 * _FACTOR


def result_of(name, seed, **options):
    try:
        return random_case(name, seed).run(**options)
    except Exception as error:
        error.add_note(f"in random_case({name!r}, {seed}).run(**{options})")
        raise


@pytest.mark.parametrize("name", NAMES)
def test_it_follows_its_definition_within_its_range_and_writes_nothing_else(name):
    for seed in range(NATIVE_CASES):
        result_of(name, seed)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("android", ANDROID_TARGETS)
def test_every_target_gives_the_same_bytes_and_stays_within_its_arrays(android, name):
    for seed in range(EMULATED_CASES):
        loaded_for(android).instance.machine.mirrors.guard = ("end", "start")[seed // 2 % 2]
        assert result_of(name, seed, target=android).tobytes() == result_of(name, seed).tobytes(), seed


@pytest.mark.parametrize("android", ANDROID_TARGETS)
def test_wild_numbers_give_the_same_bytes_on_every_target(android):
    wild = np.resize(np.float32([np.nan, np.inf, -np.inf, 1e30, -1e30, 3e9, 0.5]), (3, 9, 4))
    picture = np.resize(np.uint8([0, 255, 7]), wild.shape)
    calls = [partial(intrinsics.color_matrix, wild[..., :1], [[1]], dtype=np.uint8)]
    for number in wild.ravel()[:6]:
        calls.append(partial(intrinsics.convolve, picture, np.diag([number, 0.5, 0.25])))
        calls.append(partial(intrinsics.color_matrix, picture, np.diag([number, 1, 1, 1])))
    for call in calls:
        np.testing.assert_array_equal(call(target=android), call())


LARGE = np.random.default_rng(0).integers(0, 256, (450, 600, 4), np.uint8)
ON_LARGE_PICTURES = {
    "blur": ((7.5,), {}),
    "convolve": ((np.arange(25).reshape(5, 5) / 300,), {}),
    "resize": ((), {"width": 777, "height": 333}),
    "histogram": ((), {}),
}


@pytest.mark.parametrize("name", ON_LARGE_PICTURES)
def test_threads_and_working_in_place_change_nothing(name):
    (arguments, keywords), function = ON_LARGE_PICTURES[name], getattr(intrinsics, name)
    alone = function(LARGE, *arguments, **keywords, threads=1)
    definitions.assert_follows(name, alone, getattr(definitions, name)(LARGE, *arguments, **keywords))
    for threads in (2, 5):
        np.testing.assert_array_equal(function(LARGE, *arguments, **keywords, threads=threads), alone)
        if alone.shape == LARGE.shape:
            picture = LARGE.copy()
            np.testing.assert_array_equal(function(picture, *arguments, out=picture, threads=threads), alone)


MEASURE_MEMORY = """
import re, numpy as np
from rsbuild import intrinsics

def work_in_place(picture):
    intrinsics.blur(picture, 25, out=picture, threads=2)
    intrinsics.convolve(picture[1:], np.eye(5) / 5, out=picture[:-1], threads=2)
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

ballast = np.ones(2**26, np.uint8)  # lifts the peak above that of loading
picture = np.full((6000, 1000, 4), 7, np.uint8)
before = work_in_place(picture[:3])
print(work_in_place(picture) - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_working_in_place_keeps_some_rows_and_not_a_picture():
    kibibytes = int(subprocess.check_output([sys.executable, "-c", MEASURE_MEMORY]))
    assert kibibytes < 2000  # of a picture of 23,000


def test_an_even_colour_stays_as_it_is():
    for colour in ((255, 0, 1, 128), (254, 127, 200, 255)):
        even = np.full((9, 40, 4), colour, np.uint8)
        for radius in np.arange(1, 251) / 10:
            assert (intrinsics.blur(even, radius) == colour).all(), radius
        for side in (3, 5):
            assert (intrinsics.convolve(even, np.full((side, side), side**-2)) == colour).all()
        for width, height in ((1, 1), (13, 31), (333, 4)):
            assert (intrinsics.resize(even, width=width, height=height) == colour).all()


def test_what_should_change_nothing_changes_nothing():
    picture = LARGE[:30, :70]
    for result in (
        intrinsics.resize(picture, width=70),
        intrinsics.color_matrix(picture, np.eye(4)),
        intrinsics.convolve(picture, np.pad([[1]], 1)),
        intrinsics.convolve(picture, np.pad([[1]], 2)),
        intrinsics.lut(picture, range(256)),
        intrinsics.lut3d(picture, 255 * np.indices((2, 2, 2)).T),
    ):
        np.testing.assert_array_equal(result, picture)
