"""RenderScript's ten image intrinsics, as functions on NumPy arrays.

A picture is `uint8` or `float32`, of shape `(height, width)` or `(height, width, lanes)` with 1 to 4 lanes. Each
function returns its result: `out` if that is given, which may share memory with the input, or else a new array.
`CallOptions` lists the other keywords that they all take.
"""

from __future__ import annotations

from typing import Unpack

import rsbuild.api  # noqa: F401 - it explains a missing NumPy, so it comes first

# isort: split
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rsbuild.api.arrays import Allocation
from rsbuild.api.errors import ArgumentError
from rsbuild.api.intrinsic_calls import CallOptions, call
from rsbuild.api.machines.machine import Array
from rsbuild.api.objects import choose
from rsbuild.api.operands import Operand, bytes_of, floats_of, frame_operand, picture_operand, result_operand
from rsbuild.runtime.intrinsics import BLEND_MODES

__all__ = [
    "BLEND_MODES", "CallOptions", "blend", "blur", "color_matrix", "convolve", "histogram", "lut", "lut3d", "resize",
    "yuv_to_rgb",
]  # fmt: skip

_RGB, _RGBA = 3, 4
_BYTE_VALUES = 256
_MOST_WEIGHTS = 25
_MODE_NUMBERS = {mode: number for number, mode in enumerate(BLEND_MODES)}


def blur(picture: Array, radius: float = 5, *, out: Array | None = None, **options: Unpack[CallOptions]) -> Array:
    """A Gaussian blur of bytes, whose deviation is 0.4 * radius + 0.6. The radius is above 0 and at most 25."""
    source = picture_operand(picture)
    packed = floats_of(radius, "radius", [()]).tobytes()
    return call("blur", source, result_operand(out, source), options, packed)


def convolve(picture: Array, weights: ArrayLike, *, out: Array | None = None, **options: Unpack[CallOptions]) -> Array:
    """Sums each cell's neighbours by 3 x 3 or 5 x 5 weights. `weights[0][0]` is for the one at the top left."""
    source = picture_operand(picture)
    square = floats_of(weights, "weights", [(3, 3), (5, 5)])
    packed = _filled(square.ravel(), _MOST_WEIGHTS)
    return call("convolve", source, result_operand(out, source), options, _int(len(square)), packed)


def color_matrix(
    picture: Array, matrix: ArrayLike, add: ArrayLike = (), *, dtype: DTypeLike | None = None,
    out: Array | None = None, **options: Unpack[CallOptions],
) -> Array:  # fmt: skip
    """Each cell becomes `matrix @ cell + add`, where a byte of 255 stands for 1.

    The matrix has a row for each lane of the result, and a column for each of the picture's. On RGBA it may have three
    columns, and if it has three rows too, alpha passes unchanged. `dtype` is the result's, by default the picture's.
    """
    source = picture_operand(picture)
    widths = [source.lanes, _RGB] if source.lanes == _RGBA else [source.lanes]
    shapes = [(*rows, width) for width in widths for rows in ((), (1,), (2,), (3,), (4,))]
    given = floats_of(matrix, "matrix", shapes, f"1 to 4 rows of {source.lanes}, as the picture has that many lanes")
    rows = np.atleast_2d(given)
    lanes = len(rows)
    whole = np.zeros((_RGBA, _RGBA), np.float32)
    whole[:lanes, : rows.shape[1]] = rows
    if source.lanes == _RGBA and given.shape == (_RGB, _RGB):
        whole[_RGB, _RGB], lanes = 1, _RGBA
    constant = floats_of(add, "add", [(0,), (len(rows),), (lanes,)], "a number for each row of the matrix")
    if dtype is None:
        dtype = getattr(out, "dtype", picture.dtype)
    has_lane_axis = given.ndim == 2 or len(source.grid.shape) == 3  # without it, a volume would look like a picture
    shape = (*source.grid.shape, lanes) if has_lane_axis else source.grid.shape
    result = result_operand(out, source, shape, dtype)
    return call("colorMatrix", source, result, options, whole.T.tobytes(), _filled(constant, _RGBA))


def blend(
    source: Array, destination: Array, mode: str = "src_over", *, out: Array | None = None,
    **options: Unpack[CallOptions],
) -> Array:  # fmt: skip
    """Combines premultiplied RGBA bytes in one of `BLEND_MODES`. `out=destination` works in place."""
    number = _int(choose(mode, _MODE_NUMBERS, "blend mode"))
    top, bottom = picture_operand(source, "source"), picture_operand(destination, "destination")
    if out is destination:
        return call("blend", top, result_operand(out, bottom), options, number)
    # The script blends into its destination, so it gets a copy.
    goal = None if out is None else result_operand(out, bottom)
    blended = call("blend", top, picture_operand(destination.copy()), options, number)
    return blended if goal is None else goal.take(blended, options)


def resize(
    picture: Array, *, width: int | None = None, height: int | None = None, out: Array | None = None,
    **options: Unpack[CallOptions],
) -> Array:  # fmt: skip
    """Scales by Catmull-Rom interpolation to this size, or to that of `out`. One side alone keeps the proportions."""
    source = picture_operand(picture)
    for name, size in (("width", width), ("height", height)):
        if size is not None and not (isinstance(size, int | np.integer) and size > 0):
            raise ArgumentError(f"{name} must be a whole number above 0, not {size!r}")
    if len(source.grid.shape) != 2:
        raise ArgumentError(f"resize takes one picture, and this has shape {picture.shape}")
    old_height, old_width = source.grid.shape
    if out is not None:
        out_height, out_width = picture_operand(out, "out").grid.shape[-2:]
        width, height = width or out_width, height or out_height
    elif width and not height:
        height = max(round(old_height * int(width) / old_width), 1)
    elif height and not width:
        width = max(round(old_width * int(height) / old_height), 1)
    if not (width and height):
        raise ArgumentError("resize needs a size", "give width=, height= or out=")
    return call("resize", source, result_operand(out, source, (int(height), int(width), *picture.shape[2:])), options)


def yuv_to_rgb(frame: Allocation, *, out: Array | None = None, **options: Unpack[CallOptions]) -> Array:
    """Converts a `rsbuild.Frame` of studio-range BT.601 to RGBA bytes, or to RGB if `out` has three lanes."""
    source = frame_operand(frame)
    width, height, _ = source.grid.extent()
    lanes = _RGB if np.shape(out)[2:] == (_RGB,) else _RGBA  # type: ignore[arg-type]
    return call("yuvToRgb", source, result_operand(out, source, (height, width, lanes)), options)


def lut(picture: Array, table: ArrayLike, *, out: Array | None = None, **options: Unpack[CallOptions]) -> Array:
    """Replaces each byte of RGBA by `table[lane][byte]`. One row serves all colours. Alpha stays if it has none."""
    source = picture_operand(picture)
    rows = bytes_of(table, "table")
    if rows.shape not in ((_BYTE_VALUES,), (_RGB, _BYTE_VALUES), (_RGBA, _BYTE_VALUES)):
        raise ArgumentError(f"table must have shape (256,), (3, 256) or (4, 256), not {rows.shape}")
    whole = np.empty((_RGBA, _BYTE_VALUES), np.uint8)
    whole[_RGB] = np.arange(_BYTE_VALUES)
    whole[: _RGBA if len(rows) == _RGBA else _RGB] = rows
    return call("lut", source, result_operand(out, source), options, Operand(whole.ravel(), 1, "table"))


def lut3d(picture: Array, cube: ArrayLike, *, out: Array | None = None, **options: Unpack[CallOptions]) -> Array:
    """Interpolates in `cube[blue][green][red]`, whose cells are RGB or RGBA bytes. Alpha passes unchanged."""
    source = picture_operand(picture)
    colours = bytes_of(cube, "cube")
    if colours.ndim != 4 or colours.shape[-1] not in (_RGB, _RGBA):
        raise ArgumentError(f"cube must have shape (blues, greens, reds, 3 or 4), not {colours.shape}")
    return call("lut3d", source, result_operand(out, source), options, Operand(colours, 3, "cube"))


def histogram(
    picture: Array, weights: ArrayLike | None = None, *, out: Array | None = None, **options: Unpack[CallOptions]
) -> Array:
    """Counts each value of a byte in each lane, as `int32` of shape `(256, lanes)`. Ranges are the picture's.

    With `weights`, which add up to at most 1, it counts the weighted sum of each cell's lanes, in shape `(256,)`.
    """
    source = picture_operand(picture)
    shape = (_BYTE_VALUES, *picture.shape[2:][-1:]) if weights is None else (_BYTE_VALUES,)
    counts = result_operand(out, source, shape, np.int32, dimensions=1)
    if weights is None:
        return call("histogram", source, counts, options, ranged=source)
    shapes = [(count,) for count in range(1, source.lanes + 1)]
    given = floats_of(weights, "weights", shapes, f"at most {source.lanes}, as the picture has that many lanes")
    return call("histogramDot", source, counts, options, _filled(given, _RGBA), ranged=source)


def _int(number: int) -> bytes:
    return number.to_bytes(4, "little")


def _filled(floats: Array, count: int) -> bytes:
    """With zeros after them, to make `count` in all."""
    return floats.tobytes().ljust(count * floats.itemsize, b"\0")
