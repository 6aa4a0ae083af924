"""`run` and `verify` take each buffer for what it is: they convert, or ask, and never guess."""

import shutil

import numpy as np
import pytest
from PIL import Image

import rsbuild
from tests.support.places import CONFORMANCE, EXAMPLES, FIXTURES
from tests.support.scripts import write_bitcode, write_script

FAULTS = FIXTURES / "faults"
COLOURS = np.random.default_rng(7).integers(0, 256, (3, 5, 3), np.uint8)


@pytest.fixture(params=["with its 32-bit twin", "alone"])
def cells(request, tmp_path):
    """64-bit bitcode has lost more types."""
    source = FAULTS / "bc64/cells.bc"
    return source if request.param != "alone" else tmp_path / shutil.copy(source, tmp_path)


def test_a_deep_picture_fills_shorts_and_floats_whole(command, cells):
    levels = np.uint16([[100, 170, 240, 1000, 65535]])
    Image.fromarray(levels).save("deep.png")
    assert command("run", cells, "deep.png -k halve -o half.png") == (0, "", "")
    assert np.asarray(Image.open("half.png")).tolist() == [[50, 85, 120, 500, 32767]]
    assert command("run", cells, "deep.png -k twice -o twice.npy")[0] == 0
    np.testing.assert_allclose(np.load("twice.npy"), levels / 65535 * 2, rtol=1e-7)
    assert command("run", cells, "deep.png -k twice -o twice.png")[0] == 0
    assert np.asarray(Image.open("twice.png")).tolist() == [[200, 340, 480, 2000, 65535]]


def test_a_plain_picture_gives_shorts_its_grey_levels(command, cells):
    Image.new("L", (2, 1), 200).save("grey.png")
    assert command("run", cells, "grey.png -k halve -o half.npy")[0] == 0
    assert np.load("half.npy").tolist() == [[100, 100]]
    assert command("run", cells, "grey.png -k halve -o half.png")[0] == 0
    np.testing.assert_array_equal(Image.open("half.png"), np.uint8([[100, 100]]), strict=True)
    Image.fromarray(COLOURS).save("colour.png")
    status, _, errors = command("run", cells, "colour.png -k halve -o half.npy")
    assert (status, "--type in=ushort for grey levels" in errors) == (2, True)


@pytest.mark.parametrize("dtype", ["i4", "f8", "i8", "u1", ">f4", "f2"])
def test_arrays_are_converted(command, dtype):
    np.save("in.npy", np.array([[1, 2, 3, 4], [5, 6, 7, 100]], dtype, order="F"))
    assert command("run", FAULTS / "bc64/cells.bc", "in.npy -k twice -o out.npy") == (0, "", "")
    assert np.load("out.npy").tolist() == [[2, 4, 6, 8], [10, 12, 14, 200]]


@pytest.mark.parametrize(
    ("kernel", "array", "message"),
    [
        ("halve", np.float32([1.5]), "cannot hold this float32 array's 1.5"),
        ("halve", np.float32([np.nan]), "array's nan"),
        ("halve", np.int16([-1]), "array's -1"),
        ("halve", np.int64([65536]), "array's 65536"),
        ("twice", np.int32([2**24 + 1]), "array's 16777217"),
        ("twice", np.float64([1e300]), "array's 1e+300"),
        ("twice", np.complex64([1]), "no grid of numbers"),
        ("twice", np.zeros(2, [("a", "i4")]), "give an array of float32"),
        ("floats3", np.zeros((2, 5), "f4"), "(height, width, 3)"),
    ],
)
def test_numbers_that_would_change_are_refused(command, tmp_path, kernel, array, message):
    np.save("in.npy", array)
    status, _, errors = command("run", FAULTS / "bc64/cells.bc", f"in.npy -k {kernel} -o out.npy")
    assert (status, errors.startswith("in.npy: error"), (tmp_path / "out.npy").exists()) == (2, True, False)
    assert message in errors


@pytest.mark.parametrize("kernel", ["bytes3", "floats3"])
def test_three_lanes_are_an_opaque_picture(command, cells, kernel):
    Image.fromarray(COLOURS).save("in.png")
    assert command("run", cells, f"in.png -k {kernel} -o out.png") == (0, "", "")
    np.testing.assert_array_equal(Image.open("out.png"), COLOURS)
    np.save("in.npy", COLOURS)
    assert command("run", cells, f"in.npy -k {kernel} -o out.npy") == (0, "", "")
    np.testing.assert_array_equal(np.load("out.npy")[..., :3], COLOURS)


def test_a_reduction_of_unsigned_bytes_prints_them(command, cells):
    Image.new("L", (3, 2), 250).save("grey.png")
    assert command("run", cells, "grey.png -k brightest") == (0, "250\n", "")


SIGNS = """
char RS_KERNEL centre(uchar v) { return v - 128; }
uchar RS_KERNEL mask(uchar v) { return v > 9 ? 255 : 0; }
uchar RS_KERNEL capped(uchar v) { return clamp(v * 2, 0, 255); }
int RS_KERNEL whole(float v) { return -v; }
int RS_KERNEL next(int v) { return v * 3; }
"""


def test_a_lost_sign_is_found_in_the_code_or_asked_for(command, tmp_path):
    source = write_bitcode(tmp_path / "k.ll", SIGNS, 64)

    def run(words):
        status, _, errors = command("run", source, words, "-o out.npy")
        return errors if status else np.load("out.npy").tolist()

    np.save("in.npy", np.uint8([1, 200]))
    assert "--type out=uchar or --type out=char" in run("in.npy -k centre")
    assert run("in.npy -k centre --type out=char") == [-127, 72]
    assert run("in.npy -k mask --type out=uchar") == [0, 255]
    assert "whether out is signed" in run("in.npy -k mask")
    assert run("in.npy -k capped") == [2, 255]
    assert run("in.npy -k whole") == [-1, -200]
    assert run("in.npy -k next") == [3, 600]  # the same numbers with either sign
    assert "cells of 4 bytes, but short has 2" in run("in.npy -k next --type out=short")
    assert "did you mean out" in run("in.npy -k next --type outt=int")
    Image.new("L", (2, 2), 7).save("grey.png")
    assert "uchar4 for packed pixels" in run("grey.png -k next")
    assert run("grey.png -k next --type in=int") == [[21, 21], [21, 21]]


TABLES = """
rs_allocation gains;
rs_allocation steps;
static __attribute__((noinline))
    float gain(rs_allocation from, uint x) { return rsGetElementAt_float(from, x); }
float RS_KERNEL k(uint x) { return gain(gains, x) * *(const short *)rsGetElementAt(steps, x, 0); }
"""


@pytest.mark.parametrize(("bits", "target"), [(32, "x86"), (64, "x86_64")])
@pytest.mark.parametrize("form", ["source", "bitcode"])
def test_each_allocation_has_the_type_that_the_code_reads(command, tmp_path, form, bits, target):
    script = (
        write_script(tmp_path / "k.rs", TABLES) if form == "source" else write_bitcode(tmp_path / "k.ll", TABLES, bits)
    )
    np.save("gains.npy", np.int64([1, 2, 3]))
    np.save("steps.npy", np.float64([-10, 20, 30]))
    words = ("run", script, f"-t {target} --size 3 -o out.npy")
    assert command(*words, "--set gains=gains.npy --set steps=steps.npy") == (0, "", "")
    assert np.load("out.npy").tolist() == [-10, 40, 90]
    status, _, errors = command(*words, "--set gains=zeros:int --set steps=zeros")
    assert (status, "gains holds float, as the script's code uses it, and not int" in errors) == (2, True)


def test_an_output_of_integers_cannot_stand_for_floats(command):
    Image.fromarray(COLOURS).save("in.png")
    words = ("run", EXAMPLES / "scripts/soft_blur.rs", "in.png -k blurColumns -o out.png --set halfway=out")
    status, _, errors = command(*words)
    assert (status, "halfway holds float4, as the script's code uses it, and not uchar4" in errors) == (2, True)


def test_verify_asks_for_a_type_that_nothing_shows(command, tmp_path):
    text = "rs_allocation a;\nfloat RS_KERNEL k(uint x, uint y) { return ((float *)rsGetElementAt(a, x, y))[x & 1]; }"
    words = ("verify", write_script(tmp_path / "k.rs", text), "-t x86_64")
    status, _, errors = command(*words)
    assert (status, "add --type a=TYPE" in errors) == (2, True)
    assert command(*words, "--type a=float2")[0] == 0


@pytest.mark.parametrize("twin", [True, False])
def test_verify_fills_floats_as_floats_and_compares_counts_as_counts(command, tmp_path, twin):
    source = FAULTS / "bc64/bins.bc" if twin else tmp_path / shutil.copy(FAULTS / "bc64/bins.bc", tmp_path)
    assert command("verify", source, "-t arm64,x86_64")[0] == 0
    (tmp_path / "wrong").mkdir()
    doubled = shutil.copy(FAULTS / "bc64/bins_doubled.bc", tmp_path / "wrong/bins.bc")
    status, output, _ = command("verify", source, "-t arm64 --library", rsbuild.load(doubled, "arm64").library)
    failed = next(line for line in output.splitlines() if "FAILED" in line)
    assert (status, "cells of counts" in failed, "ULP" in failed) == (1, True, False)


def test_verify_fails_counts_that_are_each_only_one_too_high(command, tmp_path):
    np.save("ramp.npy", np.float32([[n, 0, 0, 0] for n in range(256)]))
    doubled = shutil.copy(FAULTS / "bc64/bins_doubled.bc", tmp_path / "bins.bc")
    words = ("verify", FAULTS / "bc32" / "bins.bc", "ramp.npy -t arm64")
    assert (command(*words)[0], command(*words, "--library", rsbuild.load(doubled, "arm64").library)[0]) == (0, 1)


@pytest.mark.parametrize(
    "count",
    [
        "rs_allocation bins;\nvoid RS_KERNEL k(float v) {\n"
        " rsSetElementAt_int(bins, rsGetElementAt_int(bins, v * 99) + STEP, v * 99);\n}",
        "int bins[99];\nvoid RS_KERNEL k(float v) { bins[(int)(v * 99)] += STEP; }",
    ],
    ids=["allocation", "array"],
)
def test_counts_without_atomics_keep_their_total_too(command, tmp_path, count):
    np.save("one.npy", np.float32([0.0]))
    library = rsbuild.load(write_script(tmp_path / "k.rs", count.replace("STEP", "2")), "x86_64").library
    source = write_script(tmp_path / "k.rs", count.replace("STEP", "1"))
    status, output, _ = command("verify", source, "one.npy -t x86_64 --library", library)
    assert (status, output.count("FAILED")) == (1, 1)


def test_floats_in_another_kernel_excuse_no_wrong_integer(command, tmp_path):
    def script(step):
        text = f"int RS_KERNEL k(int v) {{ return v ^ {step}; }}\nfloat RS_KERNEL f(float v) {{ return v * v; }}"
        return write_script(tmp_path / "k.rs", text)

    library = rsbuild.load(script(3), "x86_64").library
    assert command("verify", script(2), "-k k -t x86_64 --library", library)[0] == 1


def test_verify_fills_and_compares_structs_by_field(command):
    status, output, _ = command("verify", CONFORMANCE / "bc64/struct_cells.bc", "-k grow -t x86_64 --size 9")
    assert (status, "output." in output) == (0, True)
