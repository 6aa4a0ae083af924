"""What a script's source lets Python and the commands know, and hold arrays to."""

import numpy as np
import pytest

import rsbuild
from rsbuild.cli import main
from tests.support.scripts import load_opencl, write_script

SOURCE = """
typedef struct Point { float x, y; uint weight; } Point;
typedef struct Pair { float2 a; float b, c; } Pair;
Point origin = {1, 2, 3};
Point *points;
const ushort steps[10] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
rs_allocation table;
int4 RS_KERNEL twice(int4 v) { return v * 2; }
char2 RS_KERNEL negate(char2 v) { return -v; }
uint RS_KERNEL next(uint v) { return v + 1; }
Point RS_KERNEL shift(Point p) { p.x += origin.x; p.weight += origin.weight; return p; }
float RS_KERNEL total(Pair pair) { return pair.a.x + pair.a.y + pair.b + pair.c; }
uint RS_KERNEL weigh(uint x) { return points[x].weight; }
float RS_KERNEL look(uint x) { rs_allocation from = table; return rsGetElementAt_float(from, x); }
void copy(const void *in, void *out) { *(short *)out = *(const short *)in; }
"""
FLOATS = np.dtype([("x", "f4"), ("y", "f4"), ("weight", "f4")])
SHUFFLED = np.dtype([("y", "f4"), ("x", "f4"), ("weight", "u4")])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_script(tmp_path_factory.mktemp("exact") / "exact.rs", SOURCE)


@pytest.fixture(scope="module", params=["host", "x86"])
def script(request, source):
    return rsbuild.load(source, request.param)


def test_outputs_have_the_declared_type(script):
    np.testing.assert_array_equal(script.foreach("negate", np.int8([[1, -2]])), np.int8([[-1, 2]]), strict=True)
    np.testing.assert_array_equal(script.foreach("next", np.int32([2**31 - 1])), np.uint32([2**31]), strict=True)
    points = np.array([(1, 2, 4_000_000_000)], script.dtypes["Point"])
    assert script.foreach("shift", points).tolist() == [(2, 2, 4_000_000_003)]


def test_bytes_or_numbers_of_the_one_type_stand_for_a_struct(script):
    numbers = np.float32([[1, 2, 3, 4]])
    assert script.foreach("total", numbers) == script.foreach("total", numbers.view(np.uint8)) == [10]


@pytest.mark.parametrize(
    ("kernel", "given", "out", "message"),
    [
        ("twice", np.ones((2, 4), np.float32), None, "int4, but got an array of float32"),
        ("twice", np.ones((2, 8), np.int16), None, "int4, but got an array of int16"),
        ("next", np.int32([-1]), None, "uint, but got an array of int32"),
        ("next", np.uint32([1]), np.int32([0]), "output of next is uint"),
        ("next", np.zeros(2, [("v", "f4")]), None, "it is uint32, where the array has float32"),
        ("shift", np.zeros(2, FLOATS), None, r"(?s)weight is uint32, where the array has float32.*dtypes\['Point'\]"),
        ("shift", np.zeros(2, SHUFFLED), None, "its field x lies at byte 0, and the array's at byte 4"),
        ("shift", np.zeros((2, 3), np.float32), None, "is Point, but got an array of float32"),
        ("shift", np.zeros((2, 12), np.uint8), np.zeros(2, FLOATS), "output of shift is Point"),
    ],
)
def test_other_types_are_refused(script, kernel, given, out, message):
    with pytest.raises(rsbuild.ArgumentError, match=message):
        script.foreach(kernel, given, out=out)


@pytest.mark.parametrize("variable", ["origin", "points"])
def test_variables_are_held_to_their_fields(script, variable):
    with pytest.raises(rsbuild.ArgumentError, match=f"{variable} is Point, but weight is uint32"):
        script.vars[variable] = np.zeros(1, FLOATS)


@pytest.mark.parametrize(("kernel", "variable"), [("weigh", "points"), ("look", "table")])
def test_unset_variable_is_an_error_and_no_crash(source, kernel, variable):
    with pytest.raises(rsbuild.ArgumentError, match=f"{kernel} uses {variable}, which nothing has set"):
        rsbuild.load(source).foreach(kernel, out=np.zeros(1, "V4"))


def test_opencl_buffers_are_held_to_their_types(tmp_path):
    text = """typedef uint count; typedef struct { int n; float w; } Item;
        kernel void k(global const Item *items, global count *out) { *out = items->n; }"""
    script, out = load_opencl(tmp_path, text), np.zeros(1, np.uint32)
    script.launch("k", 1, 1, items := np.array([(7, 0)], script.dtypes["Item"]), out)
    assert out == [7]
    for arguments, message in (((items, out.view("f4")), "out of k is uint"), ((items.view("i4"), out), "items of k")):
        with pytest.raises(rsbuild.ArgumentError, match=message):
            script.launch("k", 1, 1, *arguments)


def test_run_needs_no_type_option(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kernel, given, expected in (
        ("negate", [[1, -2]], np.int8([[-1, 2]])),
        ("next", [4_000_000_000], np.uint32([4_000_000_001])),
        ("copy", [1, 2], np.int16([1, 2])),
    ):
        np.save("in.npy", given)
        assert main(["run", str(source), "in.npy", "-k", kernel, "-o", "out.npy"]) == 0
        np.testing.assert_array_equal(np.load("out.npy"), expected, strict=True)


def test_verify_fills_every_kernel_by_its_types(source):
    assert main(["verify", str(source), "-t", "host"]) == 0


def test_info_quotes_the_source(source, capsys):
    assert main(["info", str(source)]) == 0
    text = " ".join(capsys.readouterr().out.split())
    for words in (
        "Point 12 bytes x: float at 0, y: float at 4, weight: uint at 8",
        "origin Point = {1, 2, 3}",
        "steps const ushort[10] = {1, 2, 3, 4, 5, 6, 7, 8, ...}",
        "negate(v: char2) -> char2",
    ):
        assert words in text
