"""The ScriptIntrinsic classes, against their definitions in NumPy. intrinsics/Main.java chooses the cases."""

import json
from base64 import b64decode
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.docs.pages import blocks
from tests.support.jvm import build_java, run_java

MAIN = Path(__file__).with_name("intrinsics") / "Main.java"
DTYPES = {"UNSIGNED_8": "u1", "FLOAT_32": "<f4", "SIGNED_32": "<i4"}


@dataclass
class Case:
    mode: str
    numbers: np.ndarray | None
    window: tuple[slice, slice]
    source: np.ndarray  # [y, x, lane]
    table: np.ndarray | None
    before: np.ndarray
    after: np.ndarray


def _cells(text):
    if not text:
        return None
    dtype, *shape, data = text.split()
    depth, height, width, lanes = map(int, shape)
    cells = np.frombuffer(b64decode(data), DTYPES[dtype]).reshape(max(depth, 1), max(height, 1), width, -1)
    return cells[..., :lanes] if depth else cells[0, ..., :lanes]


@cache
def _output(target, *arguments):
    return run_java(build_java(target=target), MAIN, target, arguments)


def _cases(operation):
    for line in _output("host").splitlines():
        title, numbers, limits, *cells = line.split(";")
        name, _, mode = title.partition(" ")
        if name == operation:
            left, right, top, bottom = json.loads(limits) or [None] * 4
            numbers = None if numbers == "null" else np.array(json.loads(numbers))
            yield Case(mode, numbers, np.s_[top:bottom, left:right], *map(_cells, cells))


def _filtered(picture, weights):
    height, width, _ = picture.shape
    padded = np.pad(picture.astype(float), [(n // 2, n // 2) for n in (*weights.shape, 1)], mode="edge")
    return sum(weight * padded[y : y + height, x : x + width] for (y, x), weight in np.ndenumerate(weights))


def blur(case):
    [radius] = case.numbers
    bell = np.exp(-0.5 * (np.arange(-np.ceil(radius), np.ceil(radius) + 1) / (0.4 * radius + 0.6)) ** 2)
    bell /= bell.sum()
    return _filtered(_filtered(case.source, bell[None]), bell[:, None])


def convolve(case):
    return _filtered(case.source, case.numbers.reshape(round(case.numbers.size**0.5), -1))


def _cubic(old, new):
    """The matrix that takes one axis from the old size to the new."""
    matrix = np.zeros((new, old))
    for place in range(new):
        centre = (place + 0.5) * old / new - 0.5
        for cell in int(np.floor(centre)) + np.arange(-1, 3):
            d = abs(cell - centre)
            weight = 1.5 * d**3 - 2.5 * d**2 + 1 if d < 1 else -0.5 * d**3 + 2.5 * d**2 - 4 * d + 2
            matrix[place, np.clip(cell, 0, old - 1)] += weight
    return matrix


def resize(case):
    down, across = (_cubic(case.source.shape[axis], case.after.shape[axis]) for axis in (0, 1))
    return np.einsum("Yy,Xx,yxc->YXc", down, across, case.source, optimize=True)


def matrix(case):
    source, after = (255 if cells.dtype == np.uint8 else 1 for cells in (case.source, case.after))
    rows = case.numbers.reshape(5, 4)[:, : case.after.shape[2]]
    return (case.source / source @ rows[: case.source.shape[2]] + rows[4]) * after


def blend(case):
    s, d = case.source / 255, case.before / 255
    sa, da = s[..., 3:], d[..., 3:]
    shares = {"Clear": (0, 0), "Src": (1, 0), "Dst": (0, 1), "SrcOver": (1, 1 - sa), "DstOver": (1 - da, 1)}
    shares |= {"SrcIn": (da, 0), "DstIn": (0, sa), "SrcOut": (1 - da, 0), "DstOut": (0, 1 - sa), "Multiply": (d, 0)}
    shares |= {"SrcAtop": (da, 1 - sa), "DstAtop": (1 - da, sa), "Add": (1, 1), "Subtract": (-1, 1)}
    if case.mode == "Xor":
        return case.source ^ case.before
    of_source, of_destination = shares[case.mode]
    return np.round(255 * s * of_source) + np.round(255 * d * of_destination)


def lut(case):
    return case.table[np.arange(4), case.source, 0]


def cube(case):
    shares = [
        np.maximum(1 - abs(case.source[..., lane, None] / 255 * (size - 1) - np.arange(size)), 0)
        for lane, size in enumerate(case.table.shape[2::-1])
    ]
    colours = np.einsum("yxr,yxg,yxb,bgrc->yxc", *shares, case.table, optimize=True)
    return np.dstack([colours[..., :3], case.source[..., 3]])


def yuv(case):
    height, width, _ = case.after.shape
    frame = case.source.ravel().astype(int)
    rows, columns = np.mgrid[:height, :width]
    pair = width * height + rows // 2 * (width + width % 2) + columns // 2 * 2
    y, v, u = 298 * (frame[rows * width + columns] - 16) + 128, frame[pair] - 128, frame[pair + 1] - 128
    return np.dstack([y + 409 * v, y - 100 * u - 208 * v, y + 516 * u, np.full_like(y, 255 << 8)]) >> 8


# How far a byte may be from the exact value. Rounding alone accounts for 0.5.
TOLERANCES = {blur: 0.75, convolve: 0.95, resize: 0.7, matrix: 0.95, blend: 0, lut: 0, cube: 0.53, yuv: 0}


@pytest.mark.parametrize("definition", TOLERANCES, ids=lambda definition: definition.__name__)
def test_an_intrinsic_follows_its_definition_within_its_range_and_writes_nothing_else(definition):
    cases = list(_cases(definition.__name__))
    assert len(cases) > 10
    for case in cases:
        is_bytes = case.after.dtype == np.uint8
        expected, exact = case.before.astype(float), definition(case)
        expected[case.window] = (np.clip(exact, 0, 255) if is_bytes else exact)[case.window]
        tolerance = TOLERANCES[definition] if is_bytes else 1e-4
        np.testing.assert_allclose(case.after, expected, rtol=0, atol=tolerance, err_msg=case.mode)


def test_histograms_are_exact():
    cases = list(_cases("histogram"))
    assert len(cases) > 10
    for case in cases:
        values = case.source[case.window].reshape(-1, case.source.shape[2])
        if case.numbers is not None:
            values = (values @ np.round(256 * case.numbers[: values.shape[1], None]).astype(int) + 127) >> 8
        for lane, counts in enumerate(case.after[0].T):
            np.testing.assert_array_equal(counts, np.bincount(values[:, lane], minlength=256))


@pytest.mark.parametrize("abi", ["arm64-v8a", "armeabi-v7a", "x86", "x86_64"])
def test_every_abi_gives_the_same_bytes(abi):
    assert _output(abi, "brief").splitlines() == _output("host", "brief").splitlines()


def test_the_manuals_blur():
    program = f"""
import android.graphics.Bitmap;
import androidx.renderscript.*;

class Manual {{
    public static void main(String[] arguments) {{
        RenderScript rs = RenderScript.create(null);
        Bitmap bitmap = Bitmap.createBitmap(30, 20, Bitmap.Config.ARGB_8888);
        {blocks("docs/intrinsics.md", "java")[0]}
    }}
}}"""
    assert run_java(build_java(), program) == ""
