"""Reads and writes PNG and JPEG pictures with all of their depth, upright, and with their colour profile."""

from __future__ import annotations

import io
import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageFile, ImageOps, UnidentifiedImageError
from PIL.PngImagePlugin import putchunk

from rsbuild.api.machines.machine import Array
from rsbuild.errors import InputError
from rsbuild.model.abi import MAX_ALLOCATION_BYTES

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_PNG_EFFORT = 3
_JPEG_QUALITY, _JPEG_SIDE = 95, 65500
_LUMA = (0.299, 0.587, 0.114)  # of ITU-R 601, as Pillow has them
_BAND = 1 << 20  # pixels converted at a time, so that a large picture is never held in several forms
_PROFILE_SPACE = slice(16, 20)  # where an ICC profile's header names its colour space
# Pillow keeps only the high bytes of 16-bit colour. Decoding again in this layout puts the low ones in these channels.
_LOW_BYTES = {
    "RGB;16B": ("RGB;16L", [0, 1, 2]), "RGBA;16B": ("RGBA;16L", [0, 1, 2, 3]), "LA;16B": ("RGBA", [1, 1, 1, 3]),
}  # fmt: skip

Image.MAX_IMAGE_PIXELS = None  # cameras exceed Pillow's limit; ours is that of an allocation, checked before decoding


class Picture:
    """A decoded file, turned upright. One too large for an allocation of `cell_size` is refused before decoding."""

    def __init__(self, path: Path, cell_size: int) -> None:
        with _opened(path) as image:
            check_room((image.height, image.width), cell_size, str(path))
            self._layout = str(image.tile[0].args) if image.tile else ""
            ImageOps.exif_transpose(image, in_place=True)
            profile: bytes = image.info.get("icc_profile") or b""
            self._to_srgb = None
            if image.mode == "CMYK" and profile:
                self._to_srgb = ImageCms.buildTransform(
                    io.BytesIO(profile), ImageCms.createProfile("sRGB"), "CMYK", "RGB"
                )
        self._path, self._image = path, image
        self.shape = (image.height, image.width)
        self.bits = 16 if self._layout.endswith(";16B") else 8  # of a channel
        self.is_grey = image.mode in ("1", "L", "LA", "I;16") or self._layout == "LA;16B"
        self.profile = b"" if self._to_srgb else profile

    def fill(self, cells: Array) -> None:
        """Into (height, width, channels). Floats run from 0 to 1, and bytes from 0 to 255 at any depth."""
        height, width, channels = cells.shape
        top, step = (1 << self.bits) - 1, max(_BAND // width, 1)
        deep = self._deep_levels() if self.bits == 16 else None
        for start in range(0, height, step):
            rows = slice(start, min(start + step, height))
            if deep is None:
                levels = self._band(rows, channels)
            else:
                levels = _with_channels(deep[rows], channels, self._image.info.get("transparency"))
            if cells.dtype.kind == "f":
                cells[rows] = levels / np.result_type(cells.dtype, np.float32).type(top)
            else:
                cells[rows] = _to_bytes(levels) if cells.itemsize == 1 else levels

    def _band(self, rows: slice, channels: int) -> Array:
        band = self._image.crop((0, rows.start, self._image.width, rows.stop))
        if self._to_srgb:
            band = self._to_srgb.apply(band)
        if band.mode != _MODES[channels]:
            band = band.convert("RGBA")  # the one mode that takes every kind of transparency
        return _levels(band if band.mode == _MODES[channels] else band.convert(_MODES[channels]))

    def _deep_levels(self) -> Array:
        if self._layout not in _LOW_BYTES:
            return _levels(self._image)
        layout, places = _LOW_BYTES[self._layout]
        with _opened(self._path) as image:
            image.tile = [tile._replace(args=layout) for tile in image.tile]
            ImageOps.exif_transpose(image, in_place=True)
        high, low = _levels(self._image), _levels(image)[..., places]
        return np.asarray(high.astype(np.uint16) << 8 | low)


def check_room(shape: tuple[int, ...], cell_size: int, label: str) -> None:
    if (size := math.prod(shape) * cell_size) > MAX_ALLOCATION_BYTES:
        cells = "x".join(map(str, reversed(shape)))
        raise InputError(
            f"{label} needs {size:,} bytes for {cells} cells, more than the {MAX_ALLOCATION_BYTES:,} of an allocation",
            "work on it in parts",
        )


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            yield image
    except UnidentifiedImageError:
        note = "an array's name must end in .npy, and a raw frame is given as FILE:nv21"
        raise InputError("this is not a PNG or JPEG picture", note, path) from None
    except (OSError, ValueError, EOFError, SyntaxError, MemoryError, ImageCms.PyCMSError) as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"cannot read this file: {getattr(error, 'strerror', None) or error}", place=path)


def _levels(image: Image.Image) -> Array:
    return np.asarray(image).reshape(image.height, image.width, -1)


def _with_channels(levels: Array, channels: int, invisible: int | tuple[int, ...] | None) -> Array:
    """16-bit grey, RGB or RGBA as grey, grey and alpha, RGB or RGBA. A PNG may name one colour as `invisible`."""
    colour, alpha = levels[..., :3], levels[..., 3:]
    if channels < 3 and colour.shape[2] == 3:
        wanted = np.rint(colour @ _LUMA).astype(np.uint16)[..., np.newaxis]
    else:
        wanted = np.broadcast_to(colour, (*colour.shape[:2], 1 if channels < 3 else 3))
    if channels in (1, 3):
        return wanted
    if not alpha.size:
        alpha = np.where((colour == invisible).all(axis=2, keepdims=True), np.uint16(0), np.uint16(0xFFFF))
    return np.concatenate([wanted, alpha], axis=2)


def _to_bytes(levels: Array) -> Array:
    """The nearest of 256 levels: 65535 is 255 times 257."""
    return levels if levels.itemsize == 1 else ((levels.astype(np.uint32) + 128) // 257).astype(np.uint8)


def as_levels(cells: Array, bits: int = 8) -> Array | None:
    """(height, width, channels) of 8 or 16 bits; None for what is no picture. Floats get `bits` bits."""
    cells = cells[..., np.newaxis] if cells.ndim == 2 else cells
    if cells.ndim != 3 or cells.shape[2] not in _MODES:
        return None
    if cells.dtype.kind == "f":
        fractions = np.nan_to_num(cells.clip(0, 1), copy=False).astype(np.float32, copy=False)
        fractions *= (1 << bits) - 1
        return np.asarray(np.rint(fractions, out=fractions), f"u{bits // 8}")
    fits = cells.itemsize <= 2 and (cells.dtype.kind == "u" or (cells.dtype.kind == "i" and cells.min() >= 0))
    return cells.view(f"u{cells.itemsize}") if fits else None


def encode(levels: Array, path: Path, profile: bytes = b"") -> bytes:
    """The file's content, in the format that its name asks for. A profile for another colour space cannot go in."""
    format, stream = FORMATS[path.suffix.lower()], io.BytesIO()
    height, width, channels = levels.shape
    if profile[_PROFILE_SPACE] != (b"GRAY" if channels < 3 else b"RGB "):
        profile = b""
    if format == "PNG" and levels.itemsize == 2:
        return _deep_png(levels, profile)
    pixels = np.ascontiguousarray(_to_bytes(levels))
    if format == "PNG":
        image = Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
        image.save(stream, format, compress_level=_PNG_EFFORT, icc_profile=profile)
    elif max(height, width) > _JPEG_SIDE:
        raise InputError(f"a JPEG has at most {_JPEG_SIDE} pixels on a side", "write a .png file", path)
    else:
        if channels == 4:  # in place, with the alpha skipped
            image = Image.frombuffer("RGBX", (width, height), pixels, "raw", "RGBX", 0, 1)
        else:
            image = Image.fromarray(pixels[..., 0] if channels < 3 else pixels)
        image.save(stream, format, quality=_JPEG_QUALITY, icc_profile=profile)
    return stream.getvalue()


def _deep_png(levels: Array, profile: bytes) -> bytes:
    """Pillow writes 16 bits for plain grey alone."""
    height, width, channels = levels.shape
    rows = np.zeros((height, 1 + 2 * width * channels), np.uint8)  # each starts with its filter, and 0 is none
    rows[:, 1:] = levels.astype(">u2", order="C").reshape(height, -1).view(np.uint8)
    stream = io.BytesIO()
    stream.write(b"\x89PNG\r\n\x1a\n")
    putchunk(stream, b"IHDR", struct.pack(">2I5B", width, height, 16, _PNG_COLOUR_TYPES[channels], 0, 0, 0))
    if profile:
        putchunk(stream, b"iCCP", b"ICC Profile\0\0", zlib.compress(profile))
    putchunk(stream, b"IDAT", zlib.compress(rows.data, _PNG_EFFORT))
    putchunk(stream, b"IEND")
    return stream.getvalue()
