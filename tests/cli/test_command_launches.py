"""The commands launch OpenCL kernels, kernels with only a range, and those that read camera frames."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rsbuild
from tests.support.places import FIXTURES

FAULTS = FIXTURES / "faults" / "bc64"
CLASSICS = FIXTURES / "opencl/bc64/classics.bc"
RANDOM = np.random.default_rng(11)


@pytest.mark.parametrize("target", ["host", "arm64"])
def test_a_kernel_without_buffers_runs_over_a_size_or_a_range(command, target):
    words = ("run", FAULTS / "tiles.bc", f"-t {target} --set grid=zeros --get grid")
    assert command(*words, "--size 3x2") == command(*words, "--range 0:3,0:2") == (0, "[[0, 1, 2], [10, 11, 12]]\n", "")
    assert command(*words, "--size 3x2 --range 1:3,1:2")[1] == "[[0, 0, 0], [0, 11, 12]]\n"
    assert "is not a range" in command(*words, "--range 3:1")[2]


@pytest.mark.parametrize("script", ["tiles", "chroma", "mean"])
def test_verify_invents_what_the_launch_needs(command, script):
    status, output, _ = command("verify", FAULTS / f"{script}.bc", "-t arm64")
    assert (status, output.splitlines()[-1], "alike" in output) == (0, "1 of 1 comparisons agree", False)


@pytest.mark.parametrize(
    "frame",
    [
        "nv21.yuv:nv21",
        "nv12.yuv:nv12:6x4",
        "i420.yuv:i420",
        "nv21.npy:nv21",
        "y.npy,u.npy,v.npy:planes",
        "y.bin,u.bin,v.bin:planes:6x4:8,8,2",
    ],
)
def test_a_frame_in_any_layout(command, frame):
    y, u, v = (RANDOM.integers(0, 256, shape, np.uint8) for shape in ((4, 6), (2, 3), (2, 3)))
    for name, chroma in {"nv21": np.dstack([v, u]), "nv12": np.dstack([u, v]), "i420": np.stack([u, v])}.items():
        Path(f"{name}.yuv").write_bytes(y.tobytes() + chroma.tobytes())
    np.save("nv21.npy", np.fromfile("nv21.yuv", np.uint8).reshape(6, 6))
    for name, plane, step in (("y", y, 1), ("u", u, 2), ("v", v, 2)):
        np.save(f"{name}.npy", plane)
        padded = np.zeros((len(plane), 8), np.uint8)
        padded[:, :6:step] = plane
        Path(f"{name}.bin").write_bytes(padded.tobytes()[: -1 - step])  # a camera's plane ends with its last sample
    assert command("run", FAULTS / "chroma.bc", f"--size 6x4 --set frame={frame} -o out.npy") == (0, "", "")
    np.testing.assert_array_equal(np.load("out.npy"), u.repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ("plain.npy", "reads frame as a YUV frame"),
        ("zeros:uchar", "reads frame as a YUV frame"),
        ("plain.npy:nv21:8x8", "has 96 bytes, but got 36"),
        ("plain.npy,plain.npy,plain.npy:planes:6x6:9,3,1", "row stride of 9"),
    ],
)
def test_what_is_no_frame_is_refused(command, frame, message):
    np.save("plain.npy", np.zeros((6, 6), np.uint8))
    status, _, errors = command("run", FAULTS / "chroma.bc", f"--size 6x4 --set frame={frame} -o out.npy")
    assert (status, message in errors) == (2, True)


@pytest.mark.parametrize("target", ["host", "arm64"])
def test_run_launches_an_opencl_kernel(command, target):
    a, b = RANDOM.integers(-9, 9, (2, 32, 32))
    np.save("a.npy", a)
    np.save("b.npy", b)
    assert command("run", CLASSICS, f"a.npy b.npy -k add -o sum.npy -t {target}") == (0, "", "")
    np.testing.assert_array_equal(np.load("sum.npy"), np.float32(a + b), strict=True)
    words = f"a.npy b.npy -k matmul --set arg3=width --local-size 16x16 -o product.npy -t {target}"
    assert command("run", CLASSICS, words) == (0, "", "")
    np.testing.assert_array_equal(np.load("product.npy"), a @ b)
    words = f"a.npy -k group_sum --local-size 256 --set arg1=zeros:4 --get arg1 -t {target}"
    assert command("run", CLASSICS, words)[1] == f"{np.float32(a).reshape(4, -1).sum(axis=1).tolist()}\n"


def test_an_opencl_kernel_takes_and_gives_pictures(command):
    Image.fromarray(grey := RANDOM.integers(0, 128, (3, 5), np.uint8)).save("in.png")
    assert command("run", CLASSICS, "in.png in.png -k add -o out.png") == (0, "", "")
    np.testing.assert_array_equal(Image.open("out.png"), 2 * grey)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.npy a.npy -k matmul -o o.npy", "add --set arg3=VALUE"),
        ("a.npy -k add -o o.npy", "--set arg1=FILE"),
        ("a.npy a.npy a.npy a.npy -k add -o o.npy", "3 buffer(s) left"),
        ("a.npy a.npy -k add -o o.npy --set nothing=1", "no argument 'nothing'"),
        ("a.npy a.npy -k add -o o.npy --invoke f", "for RenderScript"),
    ],
)
def test_an_opencl_launch_names_what_it_lacks(command, words, message):
    np.save("a.npy", np.ones(16))
    status, _, errors = command("run", CLASSICS, words)
    assert (status, message in errors) == (2, True)


def test_verify_tries_each_opencl_kernel_and_finds_a_wrong_library(command, tmp_path):
    status, output, errors = command("verify", CLASSICS, "-t arm64")
    assert (status, output.count(" ok"), errors.count("lacks arguments")) == (2, 3, 3)
    library = tmp_path / shutil.copy(rsbuild.load(CLASSICS, "arm64").library, tmp_path)
    words = ("verify", CLASSICS, "-t arm64 -k smooth --set arg2=2 --library", library)
    assert command(*words)[0] == 0
    code = np.frombuffer(library.read_bytes(), "<u4", library.stat().st_size // 4).copy()
    adds = code & 0xFFE0FC00 == 0x4E20D400  # FADD of four floats; bit 23 makes it FSUB
    fused = code & 0xFFE0FC00 == 0x4E20CC00  # FMLA, and FMLS
    code[adds | fused] |= 1 << 23
    library.write_bytes(code.tobytes())
    assert command(*words)[0] == 1
