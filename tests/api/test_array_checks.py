"""Arrays that a script would misread or must not change."""

import numpy as np
import pytest

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.places import CONFORMANCE, FIXTURES, KERNELS
from tests.support.scripts import write_bitcode, write_script

FAULTS = FIXTURES / "faults"
SOURCE = """
rs_allocation source;
rs_allocation goal;
float *bound;
int *counts;
static struct Kept { rs_allocation from, to; } kept;
static void __attribute__((noinline)) put(rs_allocation a, float v) { rsSetElementAt_float(a, v, 0); }
float RS_KERNEL twice(float v) { return 2 * v; }
void by_helper() { put(goal, rsGetElementAt_float(source, 0)); }
void by_pointer() { *(float *)rsGetElementAt(goal, 0, 0) = rsGetElementAt_float(source, 0); }
void by_static() {
    rsSetObject(&kept.from, source), rsSetObject(&kept.to, goal);
    rsSetElementAt_float(kept.to, rsGetElementAt_float(kept.from, 0), 0);
    rsSetObject(&kept.from, (rs_allocation){0}), rsSetObject(&kept.to, (rs_allocation){0});
}
void by_launch() { rsForEach(twice, source, goal); }
void by_binding() { bound[0] = rsGetElementAt_float(source, 0); }
void by_walking() { float copy[1]; for (float *at = copy; at < copy + 1; at++) *at = 3; bound[0] = copy[0]; }
void by_builtin() { fract(rsGetElementAt_float(source, 0), bound); }
void by_atomic() { rsAtomicAdd(counts, rsGetElementAt_float(source, 0)); }
"""
WRITERS = {
    "by_helper": "goal", "by_pointer": "goal", "by_static": "goal", "by_launch": "goal",
    "by_binding": "bound", "by_walking": "bound", "by_builtin": "bound", "by_atomic": "counts",
}  # fmt: skip


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.fixture(scope="module", params=[("host", "source"), ("armv7", "source"), ("host", "bitcode")], ids="-".join)
def writer(request, tmp_path_factory):
    (target, form), folder = request.param, tmp_path_factory.mktemp("writers")
    if form == "source":
        return rsbuild.load(write_script(folder / "writers.rs", SOURCE), target)
    return rsbuild.load(write_bitcode(folder / "writers.ll", SOURCE, find_target(target).bits), target)


def fresh_arrays():
    zeros = {name: np.zeros(1, np.float32) for name in ("goal", "bound")}
    return {"source": read_only(np.float32([3])), "counts": np.zeros(1, np.int32), **zeros}


@pytest.mark.parametrize(("function", "written"), WRITERS.items())
def test_only_the_array_that_is_written_must_be_writable(writer, function, written):
    arrays = {name: read_only(array) for name, array in fresh_arrays().items()}
    writer.vars.update(arrays)
    with pytest.raises(rsbuild.ArgumentError, match=f"{function} writes to {written}, but that array is read-only"):
        writer.invoke(function)
    assert not arrays[written].any()
    writer.vars[written] = copy = arrays[written].copy()
    writer.invoke(function)
    assert copy[0] == (6 if function == "by_launch" else 3)


def test_read_only_array_is_refused_on_every_target(target):
    script = rsbuild.load(FAULTS / "bc32" / "tiles.bc", target)
    script.vars["grid"] = np.frombuffer(bytes(24), np.int32).reshape(2, 3)
    with pytest.raises(rsbuild.ArgumentError, match="stamp writes to grid"):
        script.foreach("stamp", x=(0, 3), y=(0, 2))


@pytest.mark.parametrize("name", ["host", "x86"])
def test_argument_of_an_invokable_is_followed_too(name):
    script = rsbuild.load(CONFORMANCE / "bc32" / "yuv.bc", name)
    with pytest.raises(rsbuild.ArgumentError, match=r"of load, as load uses it, is uchar, but got an array of int64"):
        script.invoke("load", np.zeros((3, 2), np.int64), 2, 2)
    script.invoke("load", read_only(np.zeros((3, 2), np.uint8)), 2, 2)


@pytest.mark.parametrize(("variable", "dtype"), [("source", "float64"), ("source", "int32"), ("counts", "int64")])
def test_variable_of_another_type_is_refused(writer, variable, dtype):
    with pytest.raises(rsbuild.ArgumentError, match=f"{variable}.* but got an array of {dtype}"):
        writer.vars.update(fresh_arrays() | {variable: np.ones(2, dtype)})
        writer.invoke("by_atomic")


@pytest.fixture(scope="module", params=["host", "x86"])
def cells(request):
    return rsbuild.load(FAULTS / "bc32" / "cells.bc", request.param)


@pytest.mark.parametrize(
    ("kernel", "given", "out"),
    [
        ("twice", np.int32([1, 2]), None),
        ("twice", np.float64([1, 2]), None),
        ("twice", np.ones((3, 2), np.float16), None),
        ("twice", np.ones((3, 4), np.uint8), None),
        ("twice", np.float32([1, 2]), np.int32([0, 0])),
        ("halve", np.float16([1, 2]), None),
        ("floats3", np.ones((3, 4), np.int32), None),
        ("floats3", np.ones((3, 2), np.float64), None),
        ("bytes3", np.float32([1, 2]), None),
    ],
)
def test_cells_of_another_type_are_refused(cells, kernel, given, out):
    with pytest.raises(rsbuild.ArgumentError, match=f"{kernel}.*{(given if out is None else out).dtype}"):
        cells.foreach(kernel, given, out=out)


def test_vector_that_the_optimiser_has_folded_away_is_accepted(tmp_path):
    source = """
int RS_KERNEL upper(short2 v) { return v.y; }
int RS_KERNEL masked(short2 v) { return v.x & 5; }
int RS_KERNEL byte(int2 v) { return (uchar)v.x; }
"""
    script = rsbuild.load(write_bitcode(tmp_path / "folded.ll", source, 64))
    for kernel, dtype, expected in (("upper", np.int16, -2), ("masked", np.int16, 5), ("byte", np.int32, 7)):
        assert script.foreach(kernel, np.array([[263, -2]], dtype)).tolist() == [expected]


@pytest.mark.parametrize("shape", [(64,), (8, 8)])
def test_input_that_partly_overlaps_the_output_is_refused(cells, shape):
    numbers = np.arange(64, dtype=np.float32).reshape(shape)
    with pytest.raises(rsbuild.ArgumentError, match="input 1 of twice partly overlaps the output"):
        cells.foreach("twice", numbers[:-1], out=numbers[1:])
    cells.foreach("twice", numbers[...], out=numbers)
    half = shape[-1] // 2
    cells.foreach("twice", numbers[..., half:], out=numbers[..., :half])
    np.testing.assert_array_equal(numbers[..., :half], 4 * np.arange(64).reshape(shape)[..., half:])


def test_sign_matters_only_if_a_number_would_change(cells):
    assert cells.foreach("halve", np.int16([8, 600])).tolist() == [4, 300]
    with pytest.raises(rsbuild.ArgumentError, match="is ushort, but got an array of int16"):
        cells.foreach("halve", np.int16([8, -2]))


def test_packed_pixels_and_raw_bytes_are_taken_as_they_are(cells):
    assert cells.foreach("bytes3", np.uint32([0x030201]))[0, :3].tolist() == [1, 2, 3]
    assert cells.foreach("twice", np.float32([1.5]).view("V4")).tolist() == [3]


def test_result_has_the_sign_of_the_numbers_that_it_is_made_of(cells):
    assert cells.reduce("brightest", np.uint8([3, 250, 7])) == 250


def test_result_is_not_stored_as_another_type():
    script = rsbuild.load(CONFORMANCE / "bc32" / "reduce_full.bc")
    with pytest.raises(rsbuild.ArgumentError, match=r"out= of histogram .* float32"):
        script.reduce("histogram", np.zeros(9, np.uint8), out=np.empty(8, np.float32))


def test_shape_is_read_as_the_script_indexes_it(tmp_path):
    source = """
rs_allocation volume;
rs_allocation points;
rs_allocation matrix;
float RS_KERNEL narrow(uint x, uint y, uint z) { return rsGetElementAt_float(volume, x, y, z); }
float RS_KERNEL mixed(uint x, uint y) {
    return rsGetElementAt_float(matrix, x, y) + rsGetElementAt_float3(points, y).z;
}
"""
    script = rsbuild.load(write_script(tmp_path / "shapes.rs", source))
    volume = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    script.vars.update(volume=volume, points=volume[0], matrix=volume[1])
    np.testing.assert_array_equal(script.foreach("narrow", out=np.zeros_like(volume)), volume)
    np.testing.assert_array_equal(script.foreach("mixed", out=np.zeros((3, 4), "f4")), volume[1] + volume[0, :, 2:3])
    with pytest.raises(rsbuild.ArgumentError, match="a 3-vector takes the room of 4 lanes"):
        script.vars["points"] = volume[0, :, :3]


@pytest.mark.parametrize("name", ["host", "x86"])
def test_grey_picture_is_not_read_as_colour(name):
    script, rows = rsbuild.load(KERNELS / "bc32" / "soft_blur.bc", name), np.full((6, 32), 200, np.uint8)
    script.invoke("prepare", 1)
    script.vars["picture"], out = rows, np.zeros((6, 8, 4), np.float32)
    with pytest.raises(rsbuild.ArgumentError, match=r"(?s)picture as cells of uchar4.*reshape\(6, -1, 4\)"):
        script.foreach("blurRows", out=out)
    for accepted in (rows.reshape(6, -1, 4), rsbuild.Allocation(np.tile(rows, 2), dimensions=2)):
        script.vars["picture"] = accepted
        np.testing.assert_allclose(script.foreach("blurRows", out=out), 200, rtol=1e-5)


def test_a_repeated_launch_is_checked_like_the_first(cells):
    out, storage = np.zeros(4, np.uint16), np.zeros(9, np.uint8)
    assert cells.foreach("halve", np.int16([2, 4, 6, 8]), out=out).tolist() == [1, 2, 3, 4]
    assert cells.foreach("halve", np.int16([8, 6, 4, 2]), out=out).tolist() == [4, 3, 2, 1]
    (misaligned := storage[1:].view(np.int16))[:] = 10
    assert cells.foreach("halve", misaligned, out=out).tolist() == [5] * 4
    both = np.zeros(5, np.uint16)
    for given, result, message in (
        (np.int16([-2] * 4), out, "int16"),
        (np.zeros(4, np.int16), read_only(out.copy()), "read-only"),
        (both[:-1].view(np.int16), both[1:], "overlaps"),
    ):
        with pytest.raises(rsbuild.ArgumentError, match=message):
            cells.foreach("halve", given, out=result)


def test_repeats_without_an_output_see_each_new_input(tmp_path):
    source = """
    int total;
    void RS_KERNEL tally(ushort v, ushort w) { total += v * w; }
    #pragma rs reduce(sum) accumulator(add) combiner(merge)
    static void add(int *t, ushort v) { *t += v; }
    static void merge(int *t, const int *u) { *t += *u; }
    """
    script, ones = rsbuild.load(write_script(tmp_path / "sums.rs", source), "host", threads=1), np.ones(4, np.int16)
    (misaligned := np.zeros(9, np.uint8)[1:].view(np.int16))[:] = 5
    for given in (np.int16([1, 2, 3, 4]), np.int16([9, 9, 9, 9]), misaligned):
        script.vars["total"] = 0
        assert script.foreach("tally", given, ones) is None
        assert script.reduce("sum", given) == script.vars["total"] == given.sum()
    assert script.reduce("sum", ones, x=(0, 3)) == 3
    with pytest.raises(rsbuild.ArgumentError, match="int16"):
        script.reduce("sum", -ones)
    with pytest.raises(rsbuild.ArgumentError):
        script.foreach("tally", ones, out=ones.copy())
