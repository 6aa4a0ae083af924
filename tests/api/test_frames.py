"""Camera frames in every layout, and plain arrays given in their place."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rsbuild
from rsbuild.api.frames import LAYOUTS
from tests.support.places import FIXTURES
from tests.support.scripts import write_script

CHROMA = FIXTURES / "faults" / "bc32" / "chroma.bc"
SOURCE = """
rs_allocation frame;
int is_yuv;
static rs_allocation previous;
uchar4 RS_KERNEL planes(uint x, uint y) {
    return (uchar4){rsGetElementAtYuv_uchar_Y(frame, x, y), rsGetElementAtYuv_uchar_U(frame, x, y),
                    rsGetElementAtYuv_uchar_V(frame, x, y), 0};
}
uchar RS_KERNEL grey(uint x, uint y) { return rsGetElementAtYuv_uchar_Y(frame, x, y); }
uchar RS_KERNEL either(uint x, uint y) {
    return is_yuv ? rsGetElementAtYuv_uchar_U(frame, x, y) : rsGetElementAt_uchar4(frame, x, y).z;
}
void remember() { rsSetObject(&previous, frame); }
uchar RS_KERNEL earlier(uint x, uint y) { return rsGetElementAtYuv_uchar_V(previous, x, y); }
"""


@pytest.fixture(scope="module", params=["host", "armv7-neon"])
def script(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "frames.rs"
    return rsbuild.load(write_script(path, SOURCE), request.param)


def random_planes(width, height):
    random, halved = np.random.default_rng(width), ((height + 1) // 2, (width + 1) // 2)
    return [random.integers(0, 256, shape, np.uint8) for shape in ((height, width), halved, halved)]


def packed(layout, y, u, v):
    chroma = {"nv21": np.dstack([v, u]), "nv12": np.dstack([u, v]), "yv12": [v, u], "i420": [u, v]}[layout]
    return np.append(y, chroma)


def spread(plane, like):
    return plane.repeat(2, 0).repeat(2, 1)[: like.shape[0], : like.shape[1]]


def assert_reads_as(script, frame, y, u, v):
    script.vars["frame"] = frame
    actual = script.foreach("planes", out=np.zeros((*y.shape, 4), np.uint8))
    np.testing.assert_array_equal(actual[..., :3], np.dstack([y, spread(u, y), spread(v, y)]))


def test_planes_that_end_with_their_last_sample(target):
    """As a camera's do. Under emulation, one byte more would fault."""
    y, u, v = random_planes(75, 5)
    u_bytes = np.pad(np.dstack([u, v]).reshape(3, 76), ((0, 0), (0, 20))).ravel()[:-21].copy()
    u_plane = np.ndarray(u.shape, np.uint8, u_bytes, strides=(96, 2))
    script = rsbuild.load(CHROMA, target)
    script.vars["frame"] = frame = rsbuild.Frame(y, u_plane, v.repeat(2, 1)[:, ::2])
    np.testing.assert_array_equal(script.foreach("blue", out=np.zeros_like(y)), spread(u, y))
    assert script.vars["frame"] is frame


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 70), st.integers(1, 5), st.lists(st.sampled_from([1, 1, 2, 2, 3, -1]), min_size=6, max_size=6))
def test_planes_with_any_strides(script, width, height, steps):
    planes, views = random_planes(width, height), []
    for plane, down, across in zip(planes, steps[:3], steps[3:], strict=True):
        views.append(np.zeros((15, 210), np.uint8)[::down, ::across][: len(plane), : plane.shape[1]])
        views[-1][...] = plane
    assert_reads_as(script, rsbuild.Frame(*views), *planes)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_block(script, layout):
    for width, height in ((1, 1), (37, 5), (38, 6)):
        planes = random_planes(width, height)
        block = packed(layout, *planes)
        assert_reads_as(script, rsbuild.Frame.from_buffer(block.tobytes(), width, height, layout), *planes)
    assert_reads_as(script, rsbuild.Allocation(block.reshape(9, 38), yuv=layout), *planes)


def test_yv12_with_androids_padding(script):
    y, u, v = random_planes(40, 4)
    padded = [np.pad(plane, ((0, 0), (0, stride - plane.shape[1]))) for plane, stride in ((y, 48), (u, 32), (v, 32))]
    assert_reads_as(script, rsbuild.Frame.from_buffer(packed("yv12", *padded), 40, 4, "yv12"), y, u, v)


def test_frame_is_shared_and_not_copied(script):
    y, u, v = random_planes(6, 4)
    script.vars["frame"] = rsbuild.Frame(y, u, v[::-1])
    v[...] = 9
    assert (script.foreach("planes", out=np.zeros((4, 6, 4), np.uint8))[..., 2] == 9).all()


@pytest.mark.parametrize("name", ["host", "arm64"])
def test_plain_array_is_refused_by_name(name, flavor):
    script, out = rsbuild.load(CHROMA, name, flavor=flavor), np.zeros((4, 4), np.uint8)
    script.vars["frame"] = np.ones((6, 4), np.uint8)
    with pytest.raises(rsbuild.ArgumentError, match="blue reads frame as a YUV frame"):
        script.foreach("blue", out=out)
    script.vars["frame"] = rsbuild.Allocation(np.ones((6, 4), np.uint8), yuv="nv12")
    assert script.foreach("blue", out=out).all()


def test_plain_array_is_refused_only_where_chroma_is_read(script):
    script.vars.update(frame=np.full((2, 2), 7, np.uint8), is_yuv=0)
    out = np.zeros((2, 2), np.uint8)
    assert (script.foreach("grey", out=out) == 7).all()
    script.invoke("remember")
    for kernel in ("earlier", "either"):
        with pytest.raises(rsbuild.ArgumentError, match=f"{kernel} reads frame as a YUV frame"):
            script.foreach(kernel, out=out)
    script.vars["frame"] = np.full((2, 2, 4), 5, np.uint8)
    script.invoke("remember")
    assert (script.foreach("either", out=out) == 5).all()
    script.vars["is_yuv"] = 1
    assert (script.foreach("either", out=out) == 128).all()
    script.vars["frame"] = None
    script.invoke("remember")


Y, U, _ = random_planes(5, 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rsbuild.Frame(Y, U[:, :2], U), r"U and V must be \(2, 3\)"),
        (lambda: rsbuild.Frame(Y, U, U.astype(int)), "V of a frame must be uint8"),
        (lambda: rsbuild.Frame.from_buffer(bytes(22), 5, 3, "nv21"), "has 27 bytes, but got 22"),
        (lambda: rsbuild.Frame.from_buffer(bytes(27), 5, 3, "nv22"), "did you mean nv2"),
        (lambda: rsbuild.Allocation(Y, yuv="nv21"), "no whole nv21 frame"),
    ],
)
def test_impossible_frame_is_refused(make, message):
    with pytest.raises(rsbuild.ArgumentError, match=message):
        rsbuild.load(CHROMA).vars["frame"] = make()
