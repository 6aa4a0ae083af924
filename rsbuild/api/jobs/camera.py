"""YUV frames, as a command line describes them."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from rsbuild.api.frames import LAYOUTS, Frame, frame_size
from rsbuild.api.jobs.buffers import is_array_file
from rsbuild.api.jobs.conversion import read_array
from rsbuild.api.jobs.pictures import check_room, unreadable
from rsbuild.api.machines.machine import Array
from rsbuild.errors import InputError

_NUMBER = "[1-9][0-9]{0,9}"
_SIZE = rf"(?::(?P<width>{_NUMBER})x(?P<height>{_NUMBER}))?"
_WHOLE = re.compile(rf"(?P<files>.+):(?P<layout>{'|'.join(LAYOUTS)}){_SIZE}", re.IGNORECASE)
_PLANES = re.compile(rf"(?P<files>[^,]+,[^,]+,[^,]+):planes{_SIZE}(?::(?P<strides>{_NUMBER},{_NUMBER},{_NUMBER}))?")

FORMS = f"FILE:LAYOUT[:WxH] with one of {', '.join(LAYOUTS)}, or Y,U,V:planes[:WxH[:ROW,CHROMA_ROW,CHROMA_PIXEL]]"


def frame_files(text: str) -> list[Path]:
    """The files of a value that describes a frame; none for any other value."""
    if found := _PLANES.fullmatch(text):
        return [Path(name) for name in found["files"].split(",")]
    return [Path(found["files"])] if (found := _WHOLE.fullmatch(text)) else []


def read_frame(text: str, launch: tuple[int, ...]) -> Frame:
    """Raw bytes have the size of the `launch`, if the text gives none."""
    found, paths = _PLANES.fullmatch(text) or _WHOLE.fullmatch(text), frame_files(text)
    assert found
    arrays = [_read_bytes(path) for path in paths]
    shape = (int(found["height"]), int(found["width"])) if found["width"] else launch
    if not found["width"] and arrays[0].ndim == 2:
        rows, width = arrays[0].shape
        shape = (rows * 2 // 3 if len(paths) == 1 else rows, width)
    if len(shape) != 2:
        raise InputError("a frame needs a width and a height", f"write {FORMS}", paths[0])
    height, width = shape
    if len(paths) == 1:
        try:
            return Frame.from_buffer(arrays[0].reshape(-1), width, height, found["layout"].lower())
        except InputError as error:
            raise InputError(error.message, f"give its size, as in {paths[0]}:nv21:640x480", paths[0]) from None
    half = ((height + 1) // 2, (width + 1) // 2)
    row, chroma_row, pixel = map(int, found["strides"].split(",")) if found["strides"] else (width, half[1], 1)
    layouts = ((shape, (row, 1)), (half, (chroma_row, pixel)), (half, (chroma_row, pixel)))
    return Frame(*(_plane(path, array, *layout) for path, array, layout in zip(paths, arrays, layouts, strict=True)))


def noise_frame(shape: tuple[int, ...], seed: str) -> Frame:
    height, width = (1, *shape)[-2:]
    check_room((height, width), 2, seed)
    data = np.random.default_rng([*seed.encode()]).integers(256, size=frame_size(width, height, "nv21"), dtype=np.uint8)
    return Frame.from_buffer(data, width, height, "nv21")


def _read_bytes(path: Path) -> Array:
    if is_array_file(path):
        if (array := read_array(path)).dtype != np.uint8:
            raise InputError(f"a frame is made of uint8, but this is {array.dtype}", "convert it with astype", path)
        return array
    try:
        return np.frombuffer(bytearray(path.read_bytes()), np.uint8)
    except OSError as error:
        raise unreadable(path, error) from None


def _plane(path: Path, data: Array, shape: tuple[int, ...], strides: tuple[int, int]) -> Array:
    """Android's buffers end with the last sample, but a copy may have the last row's padding too."""
    row_bytes = (shape[1] - 1) * strides[1] + 1
    least, most = (shape[0] - 1) * strides[0] + row_bytes, shape[0] * strides[0]
    if strides[0] < row_bytes or not least <= data.size <= most:
        raise InputError(
            f"its {data.size:,} bytes are not {shape[1]}x{shape[0]} samples "
            f"with a row stride of {strides[0]} and a pixel stride of {strides[1]}",
            "give the frame's size and strides: Y,U,V:planes:WxH:ROW,CHROMA_ROW,CHROMA_PIXEL",
            path,
        )
    return np.ndarray(shape, np.uint8, np.ascontiguousarray(data), strides=strides)
