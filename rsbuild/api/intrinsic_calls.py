"""Calls the intrinsics' script, of which a process has one instance for each target.

It passes over `Script`, whose checks for unknown scripts would cost more than the work on a small picture.
"""

from __future__ import annotations

from typing import TypedDict

import numpy as np

from rsbuild.api import cache
from rsbuild.api.arrays import Grid
from rsbuild.api.connecting import new_instance
from rsbuild.api.errors import ArgumentError
from rsbuild.api.launches import Span, pack_spans
from rsbuild.api.loans import Loan
from rsbuild.api.machines.machine import Array
from rsbuild.api.objects import Element
from rsbuild.api.operands import Operand
from rsbuild.locks import ProcessLock
from rsbuild.model.abi.descriptions import BUFFER, RANGE
from rsbuild.model.configuration import Configuration
from rsbuild.model.flavor import STANDALONE
from rsbuild.model.target import Target
from rsbuild.runtime import intrinsics
from rsbuild.toolchain.target_files import default_target, find_target
from rsbuild.wording import suggestion

_ALL_CELLS = bytes(RANGE.size(bits=32))
_MOST_REMEMBERED = 64
_MOST_THREADS = 2**32 - 1


class CallOptions(TypedDict, total=False):
    """The keywords of every intrinsic."""

    x: Span  # (begin, end): only these cells of the result are written
    y: Span
    z: Span
    target: str | Target  # `host`, the default, runs in this process, and any other under emulation
    threads: int  # the most to use; the default, 0, is one for each core


class LoadedIntrinsics:
    def __init__(self, target: Target) -> None:
        library, info = cache.built_library(intrinsics.SOURCE, Configuration(target, STANDALONE, intrinsics.OPTIONS))
        self.instance = new_instance(library, info, target)
        self._slots = {invokable.name: slot for slot, invokable in enumerate(info.invokables)}
        self._elements: dict[Element, int] = {}  # the address of each one's rsbuild_element
        self._descriptions: dict[tuple[object, ...], bytes] = {}  # each rsbuild_buffer, after its address
        self._threads: int | None = None

    def invoke(self, name: str, arguments: list[Operand | bytes], threads: int) -> None:
        instance, machine = self.instance, self.instance.machine
        with instance.turn(name):
            if threads != self._threads:
                instance.call("use_threads", threads if machine.has_threads else 1)
                self._threads = threads
            words: list[int] = []
            for argument in arguments:
                if isinstance(argument, bytes):
                    words += machine.place(argument), len(argument)
                else:
                    words += self._place(argument), 0
            instance.call("invoke", self._slots[name], machine.place(machine.words(words)))

    def _place(self, operand: Operand) -> int:
        grid = operand.grid
        if operand.chroma:
            return self.instance.place_allocation(Loan("frame", grid, operand.chroma))
        machine, key = self.instance.machine, (grid.array.dtype, grid.cell_size, grid.shape, grid.stride)
        if key not in self._descriptions:
            if len(self._descriptions) >= _MOST_REMEMBERED:
                self._descriptions.clear()
            packed = BUFFER.pack(machine.bits, element=self._element(grid), **grid.layout())
            self._descriptions[key] = packed[machine.word :]
        return machine.place(machine.share(grid.memory).to_bytes(machine.word, "little") + self._descriptions[key])

    def _element(self, grid: Grid) -> int:
        element = Element(grid.array.dtype, grid.cell_size // grid.array.itemsize)
        if element not in self._elements:
            self._elements[element] = element.place(self.instance.machine, lasting=True)
        return self._elements[element]


_loaded: dict[str | Target, LoadedIntrinsics] = {}
_loading = ProcessLock()


def loaded_for(target: str | Target) -> LoadedIntrinsics:
    """An instance that was interrupted under emulation is replaced."""
    if (found := _loaded.get(target)) and not found.instance.ended:
        return found
    with _loading:
        if target not in _loaded or _loaded[target].instance.ended:
            _loaded[target] = LoadedIntrinsics(target if isinstance(target, Target) else find_target(target))
        return _loaded[target]


def call(
    name: str, source: Operand, result: Operand, options: CallOptions, *more: Operand | bytes,
    ranged: Operand | None = None,
) -> Array:  # fmt: skip
    """Runs an invokable, and returns the result's array. The ranges are of `ranged`, or else of the result."""
    if unknown := options.keys() - CallOptions.__optional_keys__:
        word = min(unknown)
        raise TypeError(f"unknown keyword {word!r}; {suggestion(word, sorted(CallOptions.__optional_keys__))}")
    threads = options.get("threads", 0)
    if not isinstance(threads, int | np.integer) or threads < 0:
        raise ArgumentError(f"threads must be a whole number from 0, not {threads!r}")
    cells = pack_spans([(ranged or result).grid], options.get("x"), options.get("y"), options.get("z"))
    if cells and result.is_blank:
        result.fill_like(source)
    loaded = loaded_for(options.get("target") or default_target())
    try:
        loaded.invoke(name, [source, result, cells or _ALL_CELLS, *more], min(int(threads), _MOST_THREADS))
    except ArgumentError as error:
        raise ArgumentError(error.message, f"got {source.array.dtype} of shape {source.array.shape}") from None
    return result.written()
