"""Reads a picture or an array into cells of a given type. It converts the numbers, or refuses."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from rsbuild.api.cell_types import Basis, CellType
from rsbuild.api.jobs.buffers import PIXEL, Buffer, is_array_file
from rsbuild.api.jobs.pictures import Picture, unreadable
from rsbuild.api.machines.machine import Array
from rsbuild.api.values import dtype_of
from rsbuild.errors import InputError
from rsbuild.model.script import DataType, Parameter, is_number, spelling

_DEEP_GREY, _DEEP_PIXEL = DataType("u16", 2), DataType("u16", 8, 4)
_MAX_LANES = 4


def read_buffer(path: Path, cell: CellType, fence: bool) -> Buffer:
    """The file settles whatever `cell` leaves open."""
    try:
        if is_array_file(path):
            return _from_array(read_array(path), cell, fence)
        return _from_picture(Picture(path, cell.type.size or PIXEL.size), cell, fence)
    except InputError as error:
        error.place = error.place or str(path)
        raise


def read_array(path: Path) -> Array:
    try:
        with path.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, EOFError, SyntaxError, MemoryError) as error:
        raise unreadable(path, error) from None


# Pictures


def _from_picture(picture: Picture, cell: CellType, fence: bool) -> Buffer:
    cell = _settle_by_picture(picture, cell)
    is_packed = _takes_packed_pixels(picture, cell)
    if cell.lacks_sign and not is_packed:
        cell = cell.signed("u", Basis.FILE)
    buffer = Buffer.zeros(cell, picture.shape, fence)
    channels = buffer.array.reshape(*picture.shape, -1)
    if is_packed:
        picture.fill(channels.view(np.uint8))
    else:
        picture.fill(channels[..., : cell.type.lanes])
        if channels.dtype.kind == "i" and channels.min() < 0:
            raise InputError(f"{cell}, and this picture's levels are too high for that", "give a .npy file")
    return replace(buffer, bits=picture.bits, profile=picture.profile)


def _settle_by_picture(picture: Picture, cell: CellType) -> CellType:
    if not cell.type.size or cell.basis is Basis.STAND_IN:
        natural = PIXEL if picture.bits == 8 else _DEEP_GREY if picture.is_grey else _DEEP_PIXEL
        could_be_bytes = picture.is_grey and picture.bits == 8 and cell.basis is Basis.LOST
        if could_be_bytes or cell.type.size not in (0, natural.size):
            raise _which_type(cell)
        return CellType(cell.name, natural, Basis.FILE)
    if cell.basis is Basis.LOST:
        raise cell.question()
    if not is_number(cell.type) or cell.type.scalar == "bool" or cell.type.lanes > _MAX_LANES or cell.type.count:
        raise InputError(f"{cell}, which a picture cannot fill", "give an array in a .npy file")
    return cell


def _takes_packed_pixels(picture: Picture, cell: CellType) -> bool:
    """A 32-bit integer is a whole colour pixel, as in a Bitmap. Other wide integers take only grey levels."""
    type = cell.type
    if type.scalar[0] == "f" or type.lanes > 1 or type.size == 1 or cell.basis is Basis.GIVEN:
        return False
    fits_pixel = type.size == PIXEL.size and picture.bits == 8
    if picture.is_grey != fits_pixel:  # colour that fits is packed, and grey that does not fit is levels
        return fits_pixel
    as_levels = spelling(cell.readings[0])
    ways = [f"--type {cell.name}={as_levels} for grey levels"]
    if fits_pixel:
        ways.append(f"--type {cell.name}=uchar4 for packed pixels")
    kind = "grey" if picture.is_grey else "colour"
    raise InputError(f"{cell}, and a {kind} picture could fill that in several ways", f"add {', or '.join(ways)}")


def _which_type(cell: CellType) -> InputError:
    return replace(cell, type=replace(cell.type, exact=True)).question()


# Arrays


def _from_array(array: Array, cell: CellType, fence: bool) -> Buffer:
    if not array.size or not array.ndim or array.dtype.kind not in "biufV":
        raise InputError(f"this is {array.dtype} of shape {array.shape}, which is no grid of numbers")
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if _holds_packed_pixels(array, cell):
        array = np.ascontiguousarray(array).view(dtype_of(cell.type))[..., 0]
    else:
        cell = _settle_by_array(array, cell)
    source = _by_cells(array, cell)
    dimensions = source.ndim - dtype_of(cell.type).ndim
    if not 1 <= dimensions <= 3:
        raise InputError(f"{cell}, so shape {array.shape} has {dimensions} dimensions of cells", "1, 2 or 3 will do")
    buffer = Buffer.zeros(cell, source.shape[:dimensions], fence)
    _convert(source, buffer.array, cell)
    return buffer


def _holds_packed_pixels(array: Array, cell: CellType) -> bool:
    is_picture = array.dtype == np.uint8 and array.shape[2:] == (PIXEL.lanes,)
    return (
        is_picture
        and cell.type.scalar in ("i32", "u32")
        and cell.type.size == PIXEL.size
        and cell.basis in (Basis.DECLARED, Basis.USAGE)
    )


def _settle_by_array(array: Array, cell: CellType) -> CellType:
    if cell.basis in (Basis.FREE, Basis.LOST, Basis.STAND_IN):
        if own := _own_type(array, cell):
            return CellType(cell.name, own, Basis.FILE if own.fields or is_number(own) else Basis.LOST)
        if cell.basis is not Basis.STAND_IN:
            raise cell.question()
    if not cell.lacks_sign or array.dtype.kind == "V":
        return cell
    lane = dtype_of(cell.type).base
    if array.dtype.kind in "iu" and array.itemsize == lane.itemsize:
        return cell.signed(array.dtype.kind, Basis.FILE)
    sign = "i" if array.min() < 0 else "u" if array.max() > np.iinfo(lane).max else ""
    return cell.signed(sign, Basis.FILE) if sign else cell


def _own_type(array: Array, cell: CellType) -> DataType | None:
    """The array's own cells, if they are as large as the script's. Without a size, a short third axis is lanes."""
    size, last = cell.type.size, array.shape[-1]
    if array.dtype.kind == "V" or size == array.itemsize or (not size and (array.ndim < 3 or last > _MAX_LANES)):
        is_float_for_integer = array.dtype.kind == "f" and cell.basis is Basis.STAND_IN
        return _described(array.dtype) if size in (0, array.itemsize) and not is_float_for_integer else None
    room = array.itemsize * (4 if last == 3 else last)
    if array.ndim > 1 and last <= _MAX_LANES and size in (0, room):
        return replace(_described(array.dtype), size=room, lanes=last)
    if array.ndim > 1 and size == array.itemsize * last:
        return replace(_described(array.dtype), size=size, count=last)
    return None


def _described(dtype: np.dtype[np.generic]) -> DataType:
    if dtype.subdtype:
        return replace(_described(dtype.base), size=dtype.itemsize, count=dtype.itemsize // dtype.base.itemsize)
    if dtype.kind == "V":
        fields = (Parameter(name, _described(entry[0]), entry[1]) for name, entry in (dtype.fields or {}).items())
        return DataType("struct", dtype.itemsize, fields=tuple(fields))
    return DataType("bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}", dtype.itemsize)


def _by_cells(array: Array, cell: CellType) -> Array:
    """The array, with its last axes those of a cell. A vector of three may come with or without its padding."""
    dtype = dtype_of(cell.type)
    if cell.type.scalar == "struct" and not (dtype.names and array.dtype.names):
        return _as_structs(array, cell)
    if not dtype.shape:
        return array[..., 0] if array.ndim > 2 and array.shape[-1] == 1 else array
    if array.shape[-dtype.ndim :] == dtype.shape or array.shape[-1] == cell.type.lanes == 3:
        return array
    if array.ndim == 1 and not array.size % dtype.shape[-1] and cell.type.lanes != 3:
        return array.reshape(-1, dtype.shape[-1])
    wanted = ("height", "width", *([3] if cell.type.lanes == 3 else dtype.shape))
    raise InputError(
        f"{cell}, but this array has shape {array.shape}", f"give a shape such as ({', '.join(map(str, wanted))})"
    )


def _as_structs(array: Array, cell: CellType) -> Array:
    """A last axis may stand for a struct if it is the struct's bytes, or has the one type of all of its fields."""
    dtype, rows = dtype_of(cell.type), array[..., np.newaxis] if array.dtype.kind == "V" else array
    lanes = {dtype[name].base for name in dtype.names or ()}
    is_faithful = array.dtype.kind == "V" or array.dtype == np.uint8 or lanes == {array.dtype}
    if not is_faithful or rows.shape[-1] * rows.itemsize != cell.type.size:
        raise InputError(f"{cell}, but this is {array.dtype} of shape {array.shape}", f"give an array of {dtype}")
    structs = np.ascontiguousarray(rows).view(dtype.base)
    return structs[..., 0] if dtype.names else structs


def _convert(source: Array, target: Array, cell: CellType) -> None:
    """Floats may round to narrower floats. Every other number must arrive unchanged."""
    if source.dtype.names != target.dtype.names or (source.dtype.kind == "V") != (target.dtype.kind == "V"):
        raise InputError(f"{cell}, but this array is {source.dtype}", f"give an array of {target.dtype}")
    if target.dtype.names:
        for name in target.dtype.names:
            _convert(source[name], target[name], cell)
        return
    if source.shape[-1] == 3 and target.shape[-1] == 4:
        target = target[..., :3]
    if source.size != target.size:
        raise InputError(f"{cell}, but a field of this array has another length", "make each as long as the script's")
    with np.errstate(all="ignore"):
        target[...] = source = source.reshape(target.shape)
        if source.dtype == target.dtype:
            return
        if source.dtype.kind == target.dtype.kind == "f":
            changed = np.isinf(target) != np.isinf(source)
        else:  # a comparison alone would round 64-bit integers, and a round trip alone would miss a change of sign
            changed = (target != source) | (target.astype(source.dtype) != source)
    if changed.any():
        raise InputError(
            f"{cell}, which cannot hold this {source.dtype} array's {source[changed][0]}",
            f"round or scale the numbers, and save them with astype('{target.dtype}')",
        )
