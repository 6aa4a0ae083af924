"""Arrays between stretches of forbidden memory, so that native code that overruns one crashes, as if emulated."""

from __future__ import annotations

import contextlib
import ctypes
import math
import mmap
from typing import Any

import numpy as np

from rsbuild.api.machines.machine import Array, address_of
from rsbuild.model.alignment import round_up

_FENCE = 64 << 20  # costs addresses, and no memory
_PROT_NONE = 0


def fenced_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """The array's end touches a fence, and its start is less than a page from another."""
    size = math.prod(shape) * dtype.itemsize
    end = _FENCE + round_up(size, mmap.PAGESIZE)
    region = mmap.mmap(-1, end + _FENCE, mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):  # not every kernel has them
        region.madvise(mmap.MADV_HUGEPAGE)
    start, libc = address_of(np.frombuffer(region, np.uint8)), ctypes.CDLL(None)
    for offset in (0, end):
        if libc.mprotect(ctypes.c_void_p(start + offset), ctypes.c_size_t(_FENCE), _PROT_NONE):
            raise MemoryError
    return np.ndarray(shape, dtype, region, end - size)
