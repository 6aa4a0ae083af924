"""Reads and writes the files of `rsbuild run`: pictures, and arrays in NumPy's format."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.run.machine import Array
from rsbuild.runtime.interface import spelling
from rsbuild.script import DataType

_FORMATS = {".npy": "", ".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_MODES = {1: "L", 2: "LA", 4: "RGBA"}
_OPTIONS: dict[str, dict[str, int]] = {"PNG": {"compress_level": 3}, "JPEG": {"quality": 95}}


def read_cells(path: Path, cell: DataType) -> Array:
    """An array as it is. A picture upright, with a channel for each byte of a cell, or from 0 to 1 for floats."""
    try:
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return np.lib.format.read_array(file, allow_pickle=False)
        with Image.open(path, formats=["PNG", "JPEG"]) as picture:
            ImageOps.exif_transpose(picture, in_place=True)
            return _cells(picture, cell, path)
    except UnidentifiedImageError:
        raise InputError("this is not a PNG or JPEG picture", "an array's name must end in .npy", path) from None
    except (OSError, ValueError, EOFError, SyntaxError, MemoryError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read this file: {getattr(error, 'strerror', None) or error}", place=path) from None


def channels_of(cell: DataType) -> tuple[int, int]:
    """How many channels a picture needs to fill such a cell, and the bytes of each: more than one make a float."""
    width = int(cell.scalar[1:]) // 8 if cell.scalar.startswith("f") else 1
    return cell.size // width or 4, width


def _cells(picture: Image.Image, cell: DataType, path: Path) -> Array:
    channels, width = channels_of(cell)
    if channels not in _MODES:
        raise InputError(f"a picture cannot fill cells of {spelling(cell)}", "give an array in a .npy file", path)
    if picture.mode.startswith("I"):  # 16-bit grey, which Pillow would clip
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    pixels = np.asarray(picture if picture.mode == _MODES[channels] else picture.convert(_MODES[channels]))
    return np.divide(pixels, 255, dtype=f"f{width}") if width > 1 else pixels


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError("cannot tell the format from this name", f"end it with {', '.join(_FORMATS)}", path)
    if not path.absolute().parent.is_dir():
        raise InputError("there is no such folder", place=path.parent)


def as_pixels(array: Array) -> Array | None:
    """Bytes with one, two or four channels; None for what is no picture."""
    if array.dtype.kind == "f":
        array = np.rint(np.nan_to_num(array.clip(0, 1)).astype(np.float32) * 255).astype(np.uint8)
    grid = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (2, 4))
    return array.view(np.uint8) if grid and array.itemsize == 1 else None


def write_cells(path: Path, cells: object) -> None:
    if cells is None:
        raise InputError("there is nothing to write: the variable is unset", place=path)
    array = np.asarray(cells)
    stream = io.BytesIO()
    if not (format := _FORMATS[path.suffix.lower()]):
        np.save(stream, array)
    elif (pixels := as_pixels(array)) is None:
        raise InputError(f"{array.dtype} of shape {array.shape} is no picture", "write it to a .npy file", path)
    else:
        picture = Image.fromarray(pixels)
        opaque = picture.convert(picture.mode.removesuffix("A")) if format == "JPEG" else picture
        opaque.save(stream, format, **_OPTIONS[format])
    write_whole(path, stream.getvalue())
