"""One instance in the C runtime, reached by slot number, and the arrays that it has on loan."""

from __future__ import annotations

import itertools
import math
import os
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from rsbuild.api.arrays import Grid
from rsbuild.api.errors import ArgumentError, Fault, ScriptError
from rsbuild.api.frames import Frame, Plane
from rsbuild.api.loans import Loan
from rsbuild.api.machines.machine import Array, Machine
from rsbuild.api.objects import Element
from rsbuild.errors import Error
from rsbuild.model.abi.descriptions import BUFFER, FRAME, PLANE
from rsbuild.model.abi.numbers import Status, YuvFormat

_INT = 0xFFFFFFFF  # a machine passes whole words, and the bits above those of a C int may hold anything


class Instance:
    """Calls, and the placing of their arguments, happen within `turn`."""

    def __init__(self, machine: Machine, entries: Mapping[str, int], table: int, name: str) -> None:
        self.machine, self._entries, self._name = machine, entries, name
        self.messages: list[tuple[int, bytes]] = []
        self.held: dict[int, Loan] = {}  # by the number that each one's `hold` callback gets
        self._offered: dict[int, Loan] = {}
        self.objects: dict[str, object] = {}  # the elements and samplers that variables were last set to
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self.ended = ""  # why no more calls are possible
        _instances.add(self)
        self._hold = machine.callback(self._on_hold, 2)
        created = machine.place(machine.words([0]), lasting=True)
        with self.turn("init"):
            if machine.call(entries["create"], [table, created]) & _INT:
                raise ScriptError("init failed: it ran out of memory, or made a call that RenderScript forbids")
            (self.address,) = machine.read_words(created, 1)
            self.call("on_message", machine.callback(self._on_message, 4), 0)

    def _on_hold(self, number: int, change: int) -> None:
        if change & _INT == 1:
            self.held[number] = self._offered[number]
        else:
            del self.held[number]

    def _on_message(self, _user: int, id: int, data: int, size: int) -> None:
        self.messages.append((id & _INT, self.machine.read(data, size)))

    @contextmanager
    def turn(self, activity: str) -> Iterator[None]:
        with self._lock:
            if self.ended:
                raise ScriptError(f"the script {self.ended}", "load it again", self._name)
            try:
                yield
            except Error as error:
                error.place = error.place or self._name
                if isinstance(error, Fault):
                    error.message = f"{activity} {error.message}"
                raise
            finally:
                if self.machine.stuck:
                    self.ended = f"crashed or was interrupted in {activity}"
                self._offered.clear()
                self.machine.tidy(part.memory for loan in self.held.values() for part in loan.parts)

    def forget_parent(self) -> None:
        """The child of a fork lacks the thread whose turn it was."""
        if self._lock.locked():
            self._lock = threading.Lock()
            if not self.machine.survives_fork:
                self.ended = "was being emulated by another thread when the process forked"

    def call(self, entry: str, *arguments: int) -> None:
        copies = [_Copy(part) for loan in self.loans() for part in loan.parts if part.memory is not part.array]
        status = self.machine.call(self._entries[entry], (self.address, *arguments)) & _INT
        for copy in copies:
            copy.write_back()
        if status:
            problem = self.machine.read_text(self.machine.call(self._entries["last_error"], [self.address])).decode()
            raise (ArgumentError if status < Status.MEMORY else ScriptError)(problem)

    def place_buffer(self, grid: Grid) -> int:
        """Describes memory that only this call uses."""
        return self.machine.place(BUFFER.pack_row(self.machine.bits, self._buffer(grid)))

    def place_allocation(self, loan: Loan) -> int:
        """Describes memory that the script may keep, as a rsbuild_buffer or a rsbuild_frame."""
        self._offered[number := next(self._numbers)] = loan
        machine = self.machine
        element = Element("uint8", 1, "yuv") if loan.chroma else loan.grid.element()
        more = {"element": element.place(machine) if element else 0, "hold": self._hold, "user": number}
        if not loan.chroma:
            return machine.place(BUFFER.pack_row(machine.bits, self._buffer(loan.grid, **more)))
        luma = self._buffer(loan.grid, yuv=YuvFormat.YUV_420_888, **more)
        u, v = (
            PLANE.row(data=machine.share(plane.memory), row_stride=plane.strides[0], pixel_stride=plane.strides[1])
            for plane in loan.chroma
        )
        return machine.place(FRAME.pack(machine.bits, buffer=luma, u=u, v=v))

    def _buffer(self, grid: Grid, **more: int) -> list[int]:
        return BUFFER.row(data=self.machine.share(grid.memory), **grid.layout(), **more)

    def loans(self) -> list[Loan]:
        """All that the script can reach in the next call."""
        return [*self.held.values(), *self._offered.values()]

    def allocation_from(self, description: bytes) -> Array | Frame | None:
        """The array or frame that the script was given, or a copy, with bytes for lanes, of one that it made."""
        buffer = BUFFER.unpack(self.machine.bits, description)
        if not buffer["data"]:
            return None
        if buffer["user"]:
            return self.held[buffer["user"]].given
        stride, width, cell_size = buffer["stride"], buffer["width"], buffer["cell_size"]
        outer_axes = [size for size in (buffer["depth"], buffer["height"]) if size]
        rows = np.frombuffer(self.machine.read(buffer["data"], stride * math.prod(outer_axes)), np.uint8)
        return rows.reshape(-1, stride)[:, : width * cell_size].reshape(*outer_axes, width, cell_size).copy()

    def destroy(self) -> None:
        if not self.ended:
            with self.turn(".rs.dtor"):
                self.call("destroy")
                self.ended = "is closed"


_instances: weakref.WeakSet[Instance] = weakref.WeakSet()


def _after_fork() -> None:
    for instance in _instances:
        instance.forget_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class _Copy:
    """Keeps an array that the runtime cannot use in step with the copy that it uses instead, for one call."""

    def __init__(self, grid: Grid | Plane) -> None:
        grid.memory[...] = grid.array
        self._grid, self._before = grid, grid.memory.tobytes()

    def write_back(self) -> None:
        if self._grid.array.flags.writeable and self._grid.memory.tobytes() != self._before:
            self._grid.array[...] = self._grid.memory
