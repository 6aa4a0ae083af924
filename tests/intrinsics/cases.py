"""Seeded random calls of each intrinsic, which dwell on the edges: of pictures, vectors, tiles, ranges and memory."""

from dataclasses import dataclass

import numpy as np

import rsbuild
from rsbuild import intrinsics
from tests.intrinsics import definitions

NAMES = tuple(definitions.TOLERANCES)
_SHORT_SIDES = (1, 1, 2, 3, 4, 5, 7)
_LONG_SIDES = (15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 257, 391, 513, 1027, 2053)
_SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], float)


@dataclass
class Case:
    name: str
    arguments: tuple
    keywords: dict
    exact: np.ndarray  # the whole result
    out: np.ndarray
    window: tuple  # the part of `out` that the call writes
    block: np.ndarray  # all the memory around `out`

    def run(self, **options):
        """Checks the result, and that nothing else has changed."""
        before = self.block.copy()
        old = self.out[self.window].copy()
        result = getattr(intrinsics, self.name)(*self.arguments, **self.keywords, out=self.out, **options)
        assert result is self.out
        written = result[self.window].copy()
        definitions.assert_follows(self.name, written, self.exact[self.window])
        result[self.window] = old
        assert self.block.tobytes() == before.tobytes(), "it wrote outside its range"
        return written


class _Chooser:
    def __init__(self, name, seed):
        self.rng = np.random.default_rng([NAMES.index(name), seed])
        self.seed = seed

    def one_of(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def in_turn(self, *choices):
        """So that few cases reach every choice."""
        return choices[self.seed % len(choices)]

    def size(self):
        short, long = self.one_of(*_SHORT_SIDES), self.one_of(*_LONG_SIDES)
        middling = tuple(map(int, self.rng.integers(6, 60, 2)))
        return self.one_of((short, self.one_of(*_SHORT_SIDES)), (short, long), (short, long), (long, short), middling)

    def cells(self, shape, dtype=np.uint8):
        """Noise, or only the extremes, which are what overflows."""
        values = self.rng.random(shape) if self.rng.random() < 0.7 else self.rng.integers(0, 2, shape)
        return (np.minimum(values * 256, 255) if dtype == np.uint8 else values).astype(dtype)

    def picture(self, size, lanes, dtype=np.uint8):
        """A whole array, or a window with an odd stride, or a view that has to be copied."""
        (height, width), layout = size, self.one_of("whole", "whole", "window", "window", "flipped")
        if layout == "window":
            return self.cells((height + 2, width + 3, lanes), dtype)[1:-1, 2:-1]
        whole = self.cells((height, width, lanes), dtype)
        return whole[::-1, ::-1] if layout == "flipped" else whole

    def kind(self):
        return self.in_turn(*((lanes, dtype) for lanes in (4, 1, 2, 3) for dtype in (np.uint8, np.float32)), (4, "u1"))

    def span(self, size):
        begin = int(self.rng.integers(size))
        return begin, int(self.rng.integers(begin, size)) + 1

    def output(self, source, shape, dtype):
        """An array of its own, or the source, or other cells of the source's memory."""
        sharing = self.one_of("none", "none", "same", "shifted")
        if source is not None and (source.shape, source.dtype) == (shape, dtype) and sharing == "same":
            return source
        block = None if source is None else source.base
        if block is not None and sharing == "shifted" and (block.shape[2:], block.dtype) == (shape[2:], dtype):
            spare = np.subtract(block.shape[:2], shape[:2])
            if spare.min() >= 0:
                top, left = self.rng.integers(spare + 1)
                return block[top : top + shape[0], left : left + shape[1]]
        return self.picture(shape[:2], shape[2], dtype)


def _blur(choose):
    radius = choose.one_of(0.01, 1, 5, 25, int(choose.rng.integers(1, 26)), float(np.float32(25 * choose.rng.random())))
    return (choose.picture(choose.size(), choose.in_turn(4, 1, 4, 3)), radius), {}


def _convolve(choose):
    side, most = choose.one_of(3, 5), choose.one_of(0.08, 0.4, 3)  # only small weights suit fixed point
    noise, box = choose.rng.uniform(-most / 2, most, (side, side)), np.full((side, side), side**-2)
    weights = choose.one_of(noise, noise, noise, noise + noise[::-1, ::-1], noise.round(), box, _SHARPEN)
    return (choose.picture(choose.size(), *choose.kind()), weights), {}


def _resize(choose):
    height, width = size = choose.size()
    halved = (max(height // 2, 1), max(width // 2, 1))
    shrunk = tuple(max(int(side / choose.rng.uniform(1, 7)), 1) for side in size)
    height, width = choose.one_of(choose.size(), choose.size(), size, halved, shrunk, (2 * height, 2 * width))
    return (choose.picture(size, *choose.kind()),), {"width": width, "height": height}


def _color_matrix(choose):
    lanes, dtype = choose.kind()
    out_lanes, out_dtype = choose.one_of((lanes, dtype), (choose.one_of(1, 2, 3, 4), choose.one_of("u1", "f4")))
    numbers = choose.rng.uniform(-0.4, 0.7, (out_lanes, lanes + 1)) * choose.one_of(1, 1, 6)
    picture = choose.picture(choose.size(), lanes, dtype)
    return (picture, numbers[:, :-1], numbers[:, -1] * choose.one_of(0, 1)), {"dtype": np.dtype(out_dtype)}


def _blend(choose):
    size = choose.size()
    return (choose.picture(size, 4), choose.picture(size, 4), choose.in_turn(*intrinsics.BLEND_MODES)), {}


def _lut(choose):
    return (choose.picture(choose.size(), 4), choose.cells((4, 256))), {}


def _lut3d(choose):
    sides = [choose.one_of(1, 2, 3, 5, 16, 17, 33) for _ in range(3)]
    return (choose.picture(choose.size(), 4), choose.cells((*sides, 4))), {}


def _yuv_to_rgb(choose):
    height, width = choose.size()
    halved = ((height + 1) // 2, (width + 1) // 2)
    layout = choose.in_turn("nv21", "nv12", "yv12", "i420", "planes")
    if layout == "planes":
        step = choose.one_of(1, 2, 3)
        u, v = (choose.cells((halved[0], step * halved[1] + 1))[:, :-1:step] for _ in "uv")
        return (rsbuild.Frame(choose.picture((height, width), 1)[..., 0], u, v),), {}
    data = choose.cells(height * width + 2 * halved[0] * halved[1])
    return (rsbuild.Frame.from_buffer(data, width, height, layout),), {}


def _histogram(choose):
    lanes = choose.in_turn(4, 1, 2, 3)
    weights = choose.rng.uniform(0, 1 / lanes, lanes).astype(np.float32)
    return (choose.picture(choose.size(), lanes), choose.one_of(None, weights)), {}


_ARGUMENTS = {
    "blur": _blur, "convolve": _convolve, "resize": _resize, "color_matrix": _color_matrix, "blend": _blend,
    "lut": _lut, "lut3d": _lut3d, "yuv_to_rgb": _yuv_to_rgb, "histogram": _histogram,
}  # fmt: skip


def random_case(name, seed):
    choose, define = _Chooser(name, seed), getattr(definitions, name)
    arguments, keywords = _ARGUMENTS[name](choose)
    source, is_ranged = arguments[0], choose.rng.random() < 0.4
    if name == "histogram":
        spans = {"y": choose.span(source.shape[0]), "x": choose.span(source.shape[1])} if is_ranged else {}
        exact = define(source[tuple(slice(*span) for span in spans.values())], arguments[1])
        out = np.full(exact.shape, 77, np.int32)
        return Case(name, arguments, spans, exact, out, (), out)
    if name == "yuv_to_rgb":
        exact = define(source.y, source.u, source.v)
        out = choose.output(None, exact.shape, np.uint8)
    else:
        exact = define(*arguments, **keywords)
        out = choose.output(source, exact.shape, keywords.get("dtype", source.dtype))
    if name == "blend" and choose.rng.random() < 0.7:  # in place
        arguments = (source, out, arguments[2])
        exact = define(*arguments)
    spans = {"y": choose.span(out.shape[0]), "x": choose.span(out.shape[1])} if is_ranged else {}
    window = tuple(slice(*span) for span in spans.values())
    return Case(name, arguments, keywords | spans, exact, out, window, out if out.base is None else out.base)
