"""Seeded launches of a random kernel: their buffers, variables and ranges. `runners` carries them out."""

import math
from dataclasses import dataclass

import numpy as np

from rsbuild.api.machines.fences import fenced_zeros
from tests.support.c_model.datatypes import FORMATS, REALS, STRUCTS, members
from tests.support.random_kernels.kernel import HEIGHT

EDGES = (0, 0, -1, -1, 1, 31, 32, 33, 64, 255, 65536, 2**30, 2**31 - 1, 2**31 - 2, -(2**31), -(2**31), 1 - 2**31)
REAL_EDGES = (0.0, -1.0, np.nan, np.inf, -np.inf, 2.0**31, -(2.0**31), 2.0**31 - 128, 2.0**32, 2.0**63, 1e30, -3e9)
GRIDS = {"pixels": "uchar4", "bytes": "uchar", "reals": "float4", "extra": "int", "bound": "int"}
POINTERS = ("bound", "counts")
_SETTINGS = ("knob", "scale", "gain")
_CHANGING = ("table", "counter", "peak", "edge", *_SETTINGS)  # the script's own variables that a kernel may write
NARROW = 40  # the least value of the variable `width`
_BINS = 320
_LEAD = 40  # cells, by which a buffer may be ahead of one that it overlaps
_ONE_ACCUMULATOR = 2047  # the most cells that a reduction does not split
_FRESH_CELLS = 2003  # after which a buffer's contents repeat; a prime, so that rows still differ
_SMOOTH_RUN = 24  # cells


@dataclass(frozen=True)
class Kind:
    rows: tuple[int, int] = (HEIGHT, HEIGHT)  # the least and the most, of every buffer
    shifts: bool = False  # whether buffers may overlap in part
    threads: int = 1
    repeats: int = 0  # how often it is made again, with one thing changed

    @property
    def is_tall(self):
        return self.rows[0] > HEIGHT


@dataclass(frozen=True)
class Picture:
    """Rows in a buffer, which is an array of cells."""

    type: str
    buffer: np.ndarray
    start: int
    pitch: int  # in cells

    def view(self, *shape, touching=False):
        """`shape` ends with the width."""
        cell_size = self.buffer.strides[0]
        row = cell_size * (shape[-1] if touching else self.pitch)
        strides = (row * math.prod(shape[1:-1]), row, cell_size)[-len(shape) :]
        lanes, lane_strides = self.buffer.shape[1:], self.buffer.strides[1:]
        return np.ndarray(shape + lanes, self.buffer.dtype, self.buffer, self.start * cell_size, strides + lane_strides)


class Launch:
    """Buffers are sometimes the same one. With `fenced` they end at forbidden memory, as emulated ones always do."""

    def __init__(self, kernel, number, kind, width, *, fenced):
        self.kernel, self.kind, self.width, self.fenced = kernel, kind, width, fenced
        self.random = np.random.default_rng([kernel.seed, number])
        self.smooth, self.wild = self.chance(0.3), self.chance(0.4)
        self.rows = int(self.random.integers(*kind.rows, endpoint=True))
        self.padded = kind.is_tall and self.chance(0.4)
        self.buffers = {}  # all the memory of the launch, by the name of its first use
        self.variables = {
            name: self.value_for(name) for name in ("table", "knob", "edge", "scale", "unit", "gain", "lift")
        }
        self.variables |= {"counter": np.int32(0), "peak": np.int32(0), "nothing": np.int32(0)}
        self.variables |= {"width": np.int32(self.pick(width, width, NARROW)), "height": np.int32(self.rows)}
        self.choose_cells(self.make_pictures())
        self.variables, self.arrays = self.used(self.variables), self.used(self.arrays)
        self.initial = {name: buffer.copy() for name, buffer in self.buffers.items()}

    def used(self, by_name):
        """To set a variable takes longer than most launches do."""
        return {name: value for name, value in by_name.items() if name in self.kernel.words}

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def value_for(self, variable):
        match variable:
            case "table":
                return self.random.integers(-99, 999, 64, "i4")
            case "knob":
                return np.int32(self.random.integers(-1, 6))
            case "edge":
                return np.int32(self.pick(*EDGES))
            case "unit":
                return np.float32(self.pick(0.5, 1, 2, np.inf))
            case "gain" | "lift":  # as often awkward as not, since a row may check them
                usual = self.random.uniform(-3, 3) * self.pick(1, 1, 30)
                awkward = self.pick(*REAL_EDGES, -0.0, 1.0, 2.0**31 / 255, 2.0**23, 1e-30, 3e38)
                return np.float32(self.pick(usual, usual, round(usual, 1), awkward, awkward))
            case "scale":
                return np.float32(self.random.uniform(-2, 2))

    def cells(self, type, count):
        if type in STRUCTS:
            fields = [self.cells(field, count)[:, None].view("u1") for field in STRUCTS[type].values()]
            return np.concatenate(fields, -1)
        scalar, *rest = members(type).values() or [type]
        lanes = () if not rest else (2,) if len(rest) == 1 else (4,)
        values = self.random.uniform(-40, 300, (min(count, _FRESH_CELLS), *lanes))
        if self.wild:
            edges = self.random.choice(REAL_EDGES if scalar in REALS else EDGES, values.shape)
            values = np.where(self.random.random(values.shape) < 0.3, edges, values)
        if self.smooth:  # so that whole chunks agree on a branch
            values = np.repeat(values[::_SMOOTH_RUN], _SMOOTH_RUN, axis=0)[: len(values)]
        with np.errstate(over="ignore"):
            values = (values if scalar in REALS else values.astype(int)).astype(FORMATS[scalar])
        return np.resize(values, (count, *lanes))

    def buffer(self, name, contents):
        self.buffers[name] = (fenced_zeros if self.fenced else np.zeros)(contents.shape, contents.dtype)
        self.buffers[name][...] = contents
        return self.buffers[name]

    def picture(self, name, type, spare=0):
        pitch = self.width + (self.pick(0, 1, 5, 16) if self.padded and name != "bound" else 0)
        contents = self.cells(type, pitch * (self.rows - 1) + self.width + spare)
        return Picture(type, self.buffer(name, contents), 0, pitch)

    def make_pictures(self):
        """Sets `arrays`, which the script's variables name, and returns the inputs and then the output."""
        kernel, shifts = self.kernel, self.kind.shifts
        out = self.picture("output", "int" if kernel.style == "reduction" else kernel.output, (_LEAD + 1) * shifts)
        lags = [0, *self.random.choice([-1, 0, 1, 1, 2, 3, 7, 17, _LEAD], 2)]  # the output is usually ahead
        views = [Picture(out.type, out.buffer, _LEAD - lag, out.pitch) for lag in lags] if shifts else [out]
        inputs = [
            self.pick(*views)
            if type == kernel.output and self.chance(0.8 if shifts else 0.5)
            else self.picture(f"input {number}", type)
            for number, type in enumerate(kernel.inputs.values(), 1)
        ]
        sharable = [inputs[0], *views]
        if "column_index" in kernel.words:
            inputs[0], sharable = self.column_indices(), views
        pictures = {"output": views[0]}
        for name, type in self.used(GRIDS).items():
            twins = [known for known in (*sharable, *pictures.values()) if known.type == type]
            twins = [twin for twin in twins if name != "bound" or twin.pitch == self.width]
            is_twin = twins and self.kind.threads == 1 and self.chance(0.15)
            pictures[name] = self.pick(*twins) if is_twin else self.picture(name, type)
        self.arrays = {name: picture.view(self.rows, self.width) for name, picture in pictures.items()}
        if self.kind.threads == 1 and "bound" in pictures and self.chance(0.1):
            self.arrays["counts"] = self.arrays["bound"].reshape(-1)
        elif "counts" in kernel.words:
            self.arrays["counts"] = self.buffer("counts", np.zeros(max(_BINS, self.width), "i4"))
        if "frame" in kernel.words:
            self.make_frame()
        return [*inputs, views[0]]

    def column_indices(self):
        """A picture whose cells hold their x, but for a few that name another column."""
        picture = self.picture("indices", "int")
        picture.buffer[:] = np.arange(len(picture.buffer)) % picture.pitch % self.width
        strays = self.random.integers(len(picture.buffer), size=self.pick(0, 1, 9))
        picture.buffer[strays] = self.random.integers(self.width, size=len(strays))
        return picture

    def make_frame(self):
        """Also sets `chroma`: where U and V start, and the bytes from one row of them and one sample to the next."""
        width, height = self.width + self.width % 2, self.rows + self.rows % 2
        luma, self.yuv = width * height, self.pick("nv21", "nv12", "i420")
        self.arrays["frame"] = self.buffer("frame", self.cells("uchar", luma * 3 // 2)).reshape(-1, width)
        self.chroma = {
            "nv21": (luma + 1, luma, width, 2),
            "nv12": (luma, luma + 1, width, 2),
            "i420": (luma, luma * 5 // 4, width // 2, 1),
        }[self.yuv]

    def choose_cells(self, pictures):
        """Sets `shape`, a range for each of its axes, and the buffers that have that shape."""
        uses_x = "x" in self.kernel.coordinates
        widest = int(self.variables["width"]) if uses_x else self.width
        self.shape = (self.rows, self.width)
        if self.kind.is_tall:
            width = self.pick(self.width, widest, widest, int(self.random.integers(1, NARROW + 1)))
            outer = [(self.rows,)] * 5 + [(2, self.rows // 2), ()]
            self.shape = (*self.pick(*outer), width) if self.kind.threads == 1 else (self.rows, self.width)
        touching = self.kind.is_tall and self.chance(0.6)
        *self.inputs, self.out = (picture.view(*self.shape, touching=touching) for picture in pictures)
        limits = (*self.shape[:-1], min(self.shape[-1], widest))
        is_whole = self.kind.is_tall and self.chance(0.6)
        self.ranges = [(0, limit) if is_whole else self.part_of(limit) for limit in limits]
        if not self.kind.is_tall:
            self.ranges[0] = (0, self.rows)
        if self.kernel.style == "reduction" and not self.kernel.can_be_split:
            while math.prod(end - begin for begin, end in self.ranges) > _ONE_ACCUMULATOR:
                axis = next(axis for axis, (begin, end) in enumerate(self.ranges) if end - begin > 1)
                self.ranges[axis] = (self.ranges[axis][0], self.ranges[axis][1] - 1)

    def part_of(self, limit):
        begin = self.pick(0, 0, int(self.random.integers(limit)))
        return begin, self.pick(limit, limit, int(self.random.integers(begin, limit)) + 1)

    def change_one_thing(self):
        """What was worked out in the last launch is now stale, though every buffer is where it was."""
        present = self.variables | self.buffers
        name = self.pick(
            "scale", *[name for name in ("table", "knob", "edge", "gain", "lift", *GRIDS) if name in present]
        )
        if name in GRIDS:
            self.initial[name] = self.cells(GRIDS[name], len(self.initial[name]))
        elif name == "table":
            self.variables[name] = self.variables[name].copy()
            self.variables[name][self.pick(0, -1, self.random.integers(64))] += self.pick(1, 256, 0x10101)
        else:
            self.variables[name] = self.value_for(name)
        return name

    @property
    def changing(self):
        """Only those that the kernel seems to write, as to read one back takes time."""
        written = (name for name in _CHANGING if name not in _SETTINGS or "unsettled" in self.kernel.words)
        return {name: self.variables[name] for name in written if name in self.variables}

    def reset(self):
        for name, buffer in self.buffers.items():
            buffer[...] = self.initial[name]

    def contents(self):
        """A copy of every buffer, with the bytes between its rows."""
        copies = {name: buffer.copy() for name, buffer in self.buffers.items()}
        if self.kernel.output.endswith("3"):
            copies["output"][:, 3] = 0  # padding
        return copies

    def __str__(self):
        return f"{self.shape} cells, ranges {self.ranges}" + f", {self.kind.threads} threads" * (self.kind.threads > 1)
