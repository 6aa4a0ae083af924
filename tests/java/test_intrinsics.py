"""The ScriptIntrinsic classes, against their definitions in NumPy. intrinsics/Main.java chooses the cases."""

import json
import re
from base64 import b64decode
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.docs.pages import blocks
from tests.intrinsics import definitions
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


def blur(case):
    return definitions.blur(case.source, case.numbers[0])


def convolve(case):
    return definitions.convolve(case.source, case.numbers.reshape(round(case.numbers.size**0.5), -1))


def resize(case):
    return definitions.resize(case.source, case.after.shape[1], case.after.shape[0])


def matrix(case):
    rows = case.numbers.reshape(5, 4)[:, : case.after.shape[2]]
    return definitions.color_matrix(case.source, rows[: case.source.shape[2]].T, rows[4], case.after.dtype)


def blend(case):
    return definitions.blend(case.source, case.before, re.sub(r"\B(?=[A-Z])", "_", case.mode).lower())


def lut(case):
    return definitions.lut(case.source, case.table[..., 0])


def cube(case):
    return definitions.lut3d(case.source, case.table)


def yuv(case):
    (height, width, _), frame = case.after.shape, case.source.ravel()
    halved = ((height + 1) // 2, (width + 1) // 2)
    pairs = frame[width * height :][: 2 * halved[0] * halved[1]].reshape(*halved, 2)
    return definitions.yuv_to_rgb(frame[: width * height].reshape(height, width), pairs[..., 1], pairs[..., 0])


NAMES = {
    blur: "blur", convolve: "convolve", resize: "resize", matrix: "color_matrix", blend: "blend", lut: "lut",
    cube: "lut3d", yuv: "yuv_to_rgb",
}  # fmt: skip


@pytest.mark.parametrize("definition", NAMES, ids=NAMES.get)
def test_an_intrinsic_follows_its_definition_within_its_range_and_writes_nothing_else(definition):
    cases = list(_cases(definition.__name__))
    assert len(cases) > 10
    for case in cases:
        expected = case.before.astype(float)
        expected[case.window] = definition(case)[case.window]
        definitions.assert_follows(NAMES[definition], case.after, expected)


def test_histograms_are_exact():
    cases = list(_cases("histogram"))
    assert len(cases) > 10
    for case in cases:
        counts, lanes = case.after[0], case.source.shape[-1]
        expected = definitions.histogram(
            case.source[case.window], None if case.numbers is None else case.numbers[:lanes]
        )
        np.testing.assert_array_equal(counts, expected.reshape(len(counts), -1)[:, : counts.shape[1]])


def test_arguments_are_packed_for_32_bits_too():
    """tests/intrinsics compares the results of all ABIs."""
    assert _output("x86", "brief").splitlines() == _output("host", "brief").splitlines()


def test_what_renderscript_lets_apps_do():
    held_before, held_after, *results = run_java(build_java(), MAIN.with_name("Habits.java")).splitlines()
    assert "Allocations hold" in held_before and held_after == held_before
    assert results == [*["yuv 36 [53, -125, 41, -1]"] * 2, "blur [7, 7, 7, 7]", "cube [9, 9, 9, 7]"]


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
