"""Scripts as apps have them, built by a real llvm-rs-cc, whose C is undefined but whose meaning is not."""

import numpy as np

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.places import FIXTURES

ROW = 37  # cells: some run in vector lanes, and the rest in the scalar tail
LEVELS = np.arange(256)


def fixture(name, target):
    return FIXTURES / "faults" / f"bc{find_target(target).bits}" / f"{name}.bc"


def load(name, target):
    return rsbuild.load(fixture(name, target), target)


def pixels(x, y=0, z=0, w=0):
    return np.stack(np.broadcast_arrays(x, y, z, w), axis=-1).astype(np.uint8)


def numbers(script, kernel, cells, dtype=np.int32):
    return script.foreach(kernel, cells, out=np.empty(len(cells), dtype))


def rand(seed):
    return (seed * 1103515245 + 12345) & 0x7FFFFFFF


def test_signed_overflow_wraps(target):
    script, x, y, z = load("lcg", target), LEVELS, LEVELS[::-1], LEVELS * 7 % 256
    cells = pixels(x, y, z)
    assert np.array_equal(numbers(script, "lcg", cells), rand(rand(x + 1)) % 100)
    # llvm-rs-cc itself dropped the mask from these two, so the bitcode shows only the wrapped 32 bits.
    digest = ((17 * 31 + x) * 1000003 + y) * 1000003 + z
    assert np.array_equal(numbers(script, "hash", cells), digest % 2**32 % 97)
    assert np.array_equal(numbers(script, "index", cells), ((x * 65599 + y) * 65599 + z) % 2**32 >> 23)
    assert np.array_equal(numbers(script, "seeded", cells), rand(rand(rand(x))) >> 23)
    assert np.array_equal(numbers(script, "unit", cells, np.float32), rand(rand(x + 1)).astype(np.float32) / 2**31)


def test_an_index_from_wrapped_arithmetic_stays_in_its_table(target):
    script, grain = load("grain", target), np.arange(100, 200, dtype=np.uint8)
    script.vars["grain"] = grain
    want = pixels(LEVELS + grain[rand(rand(LEVELS + 1)) % 100])
    assert np.array_equal(script.foreach("addGrain", pixels(LEVELS)), want)


def test_division_by_zero_gives_zero_in_lanes_and_tail(target):
    script = load("dodge", target)
    assert (script.foreach("dodge", pixels([100] * ROW, 255, 0, 255)) == [0, 255, 0, 255]).all()
    assert (script.foreach("unpremultiply", pixels([100] * ROW)) == 0).all()


def test_a_divisor_may_be_tested_after_the_division(target):
    assert (load("hue", target).foreach("hue", pixels([90] * ROW, 90, 90)) == [200, 90, 90, 0]).all()


def test_a_shift_count_is_taken_modulo_the_width(target):
    counts = np.append(LEVELS, [32] * ROW)
    assert np.array_equal(numbers(load("bits", target), "mask", pixels(counts), np.uint32), (1 << counts % 32) - 1)


def test_a_read_past_an_array_does_not_change_how_the_loop_ends(target):
    script = load("taps", target)
    assert np.array_equal(script.foreach("search", pixels(LEVELS))[:, 0], np.searchsorted([10, 20, 30, 40], LEVELS))
    assert np.array_equal(script.foreach("plain", pixels(LEVELS))[:, 0], LEVELS)
    assert np.array_equal(script.foreach("blur", pixels(LEVELS))[:, 0], LEVELS)


def test_opencl_divides_by_zero_without_a_fault(target):
    sums, counts, out = np.arange(100, 100 + ROW, dtype="i4"), np.arange(ROW, dtype="i4") % 3, np.ones(ROW, "i4")
    load("mean", target).launch("mean", ROW, None, sums, counts, out)
    assert np.array_equal(out, np.where(counts, sums // np.maximum(counts, 1), 0))
