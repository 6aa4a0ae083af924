"""The Python API: a loaded script."""

from __future__ import annotations

import struct
import weakref
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from rsbuild.api.arrays import Allocation, Grid, array_of, check_order
from rsbuild.api.dtypes import check_dtype
from rsbuild.api.errors import ArgumentError
from rsbuild.api.groups import Sizes, place_arguments, place_range
from rsbuild.api.instance import Instance
from rsbuild.api.launches import (
    Cells,
    Span,
    bytes_type,
    input_grids,
    launch_grid,
    new_output,
    place_spans,
    user_data_bytes,
)
from rsbuild.api.loans import Loans
from rsbuild.api.machines.machine import Array
from rsbuild.api.needs import Needs
from rsbuild.api.objects import Element, Sampler
from rsbuild.api.repeats import Repeats
from rsbuild.api.signatures import Signatures
from rsbuild.api.slots import ExportTable
from rsbuild.api.values import dtype_of, pack, unpack
from rsbuild.api.variables import FixedAttributes, Variables
from rsbuild.bindings.c.tables import kind_of, result_size, value_size
from rsbuild.frontend.bitcode.allocations import ScriptCode
from rsbuild.model.abi.numbers import Kind
from rsbuild.model.script import DataType, Kernel, Reduction, spelling
from rsbuild.model.target import Target
from rsbuild.wording import counted

if TYPE_CHECKING:
    from rsbuild.api.machines.emulation.emulator import Count


class Script(FixedAttributes):
    """An instance of a script, with variables of its own. `rsbuild.load` makes one."""

    def __init__(self, instance: Instance, code: ScriptCode, target: Target, library: Path) -> None:
        info = code.info
        self.info, self.target, self.library = info, target, library
        self._needs = Needs(info)
        self._loans, self._signatures = Loans(code), Signatures(code)
        self.messages = instance.messages  # the id and data of each rsSendToClient, until you clear the list
        self._instance, self._machine = instance, instance.machine
        self._repeats = Repeats(self._machine)
        self._variables = ExportTable("variable", info.variables)
        self._invokables = ExportTable("invokable", info.invokables)
        self._kernels = ExportTable(
            "kernel", info.kernels, [kernel.name for kernel in info.kernels if not kernel.expanded]
        )
        self._reductions = ExportTable("reduction", info.reductions)
        self._group_kernels = ExportTable("OpenCL kernel", info.group_kernels)
        self._scripts: dict[str, list[Script]] = {}  # those that this one may launch
        self._finalizer = weakref.finalize(self, instance.destroy)
        self._finalizer.atexit = False
        self._is_made = True

    def __repr__(self) -> str:
        return f"<script {self.info.name} on {self.target.name}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the script's arrays and threads now, rather than when it is collected."""
        self._finalizer()

    @property
    def vars(self) -> Variables:
        return Variables(self._instance, self._variables, self._needs, self._place)

    @property
    def dtypes(self) -> dict[str, np.dtype[Any]]:
        """The NumPy type of each struct that the script's source exports, by its name."""
        return {struct.name: dtype_of(struct) for struct in self.info.structs}

    def use_threads(self, count: int) -> None:
        """0 means one for each core. Emulated targets always use one."""
        with self._instance.turn("use_threads"):
            (count,) = struct.unpack("<I", pack(DataType("u32", 4), count, "threads"))
            self._instance.call("use_threads", count if self._machine.has_threads else 1)

    def counting(self, *, trace: bool = False) -> AbstractContextManager[Count]:
        """Counts the instructions that the library executes within a `with` block."""
        from rsbuild.api.machines.emulation.emulator import Emulator

        if not isinstance(self._machine, Emulator):
            raise ArgumentError("only emulated targets can count instructions")
        return self._machine.counting(trace=trace)

    def invoke(self, name: str, *arguments: object) -> None:
        with self._instance.turn(f"invokable {name}"):
            slot, invokable = self._invokables.find(name)
            if len(arguments) != len(invokable.parameters):
                listed = ", ".join(f"{spelling(p.type)} {p.name}" for p in invokable.parameters)
                raise ArgumentError(f"{name}({listed}) got {counted(len(arguments), 'argument')}")
            pairs = zip(invokable.parameters, arguments, strict=True)
            words = [word for p, value in pairs for word in self._place(p.type, value, invokable.label_of(p))]
            self._check(name, invokable.symbol)
            self._instance.call("invoke", slot, self._machine.place(self._machine.words(words)))

    def foreach(
        self, name: str, *inputs: Cells, out: Cells | None = None, x: Span = None, y: Span = None, z: Span = None,
        user_data: object = None,
    ) -> Array | None:  # fmt: skip
        """Runs a kernel on each cell, or on those from `begin` up to `end` of x, y and z. Returns the output."""
        with self._instance.turn(f"kernel {name}"):
            slot, kernel = self._kernels.find(name)
            is_plain = x is None and y is None and z is None and user_data is None
            array = out if isinstance(out, np.ndarray) else None
            may_repeat = is_plain and (array is not None if kernel.output else out is None)
            if may_repeat and (buffers := self._repeats.place(name, inputs, array)):
                self._signatures.check_inputs(kernel, cast("Sequence[Array]", inputs))  # this can depend on the numbers
                self._check(name, name)
                self._instance.call("for_each", slot, buffers, 0, 0, 0)
                return array
            grids = self._input_grids(kernel, inputs)
            if kernel.output:
                out = new_output(name, kernel.output, grids) if out is None else out
                result = self._output_grid(name, kernel.output, out, grids)
                grids.append(result)
            elif out is not None:
                raise ArgumentError(f"{name} has no output, but got out=")
            elif not grids and x is None:
                raise ArgumentError(f"{name} has no input and no output, so it needs a range", "give x=(begin, end)")
            if kernel.user_data:
                self._signatures.check_fields(user_data, kernel.user_data, f"the user_data of {name}")
            data = user_data_bytes(name, kernel.user_data, user_data)
            place = self._machine.place(data) if data else 0
            self._check(name, name)
            self._instance.call(
                "for_each", slot, self._buffers(grids), place, len(data), place_spans(self._machine, grids, x, y, z)
            )
            if is_plain:
                self._repeats.remember(name, grids)
            if not kernel.output:
                return None
            if result.memory is not result.array:
                result.array[...] = result.memory
            return result.array

    def reduce(
        self, name: str, *inputs: Cells, out: Array | None = None, x: Span = None, y: Span = None, z: Span = None
    ) -> Any:
        """Returns the result, in `out` if that is given: a contiguous array of its size and type, or of bytes."""
        with self._instance.turn(label := f"reduction {name}"):
            slot, reduction = self._reductions.find(name)
            is_plain, size = x is None and y is None and z is None, result_size(reduction)
            known = self._repeats.place(label, inputs) if is_plain else 0
            grids = [] if known else input_grids(name, reduction.inputs, inputs)
            arrays = cast("Sequence[Array]", inputs) if known else [grid.array for grid in grids]
            self._signatures.check_inputs(reduction, arrays)
            if out is not None:
                self._check_result_array(reduction, out)
            result = self._machine.place(bytes(size))
            self._check(name, reduction.accumulator)
            spans = place_spans(self._machine, grids, x, y, z)
            self._instance.call("reduce", slot, known or self._buffers(grids), result, size, spans)
            if is_plain and not known:
                self._repeats.remember(label, grids)
            data = self._machine.read(result, size)
        if out is None:
            type = self._signatures.result(reduction, arrays)
            return unpack(type if type.size else bytes_type(size), data)
        out.reshape(-1).view(np.uint8)[:] = np.frombuffer(data, np.uint8, out.nbytes)
        return out

    def launch(
        self, name: str, global_size: Sizes, local_size: Sizes | None, *arguments: object, offset: Sizes | None = None
    ) -> None:
        """Runs an OpenCL kernel. Sizes start with x; a local size of None lets the library choose.

        A buffer is an array or None, and a `local` pointer is its size in bytes.
        """
        with self._instance.turn(f"kernel {name}"):
            slot, kernel = self._group_kernels.find(name)
            for parameter, given in zip(kernel.parameters, arguments, strict=False):
                label = f"{parameter.name} of {name}"
                self._signatures.check_fields(given, parameter.type.pointee or parameter.type, label)
            items = place_range(self._machine, global_size, local_size, offset)
            self._instance.call("launch", slot, items, place_arguments(self._machine, kernel, arguments))

    def _input_grids(self, kernel: Kernel | Reduction, inputs: Sequence[Cells]) -> list[Grid]:
        grids = input_grids(kernel.name, kernel.inputs, inputs)
        self._signatures.check_inputs(kernel, [grid.array for grid in grids])
        return grids

    def _output_grid(self, name: str, cell: DataType, out: Cells, inputs: Sequence[Grid]) -> Grid:
        label = f"the output of {name}"
        grid = launch_grid(out, cell, label, inputs)
        if not grid.array.flags.writeable:
            raise ArgumentError(f"{label} is read-only")
        for number, source in enumerate(inputs, 1):
            check_order(source, grid, f"input {number} of {name}")
        check_dtype(grid.array, cell, label, written=True)
        self._signatures.check_fields(grid.array, cell, label)
        return grid

    def _check_result_array(self, reduction: Reduction, out: Array) -> None:
        name, result, size = reduction.name, reduction.result, result_size(reduction)
        flags = array_of(out, "out").flags
        if out.nbytes not in (size, value_size(result)) or not (flags.c_contiguous and flags.writeable):
            raise ArgumentError(
                f"{name} needs a contiguous, writable out= of {size} bytes ({spelling(result)}), "
                f"but got {out.dtype} of shape {out.shape}"
            )
        if out.dtype != np.uint8:  # bytes can stand for any result
            check_dtype(out, result, f"out= of {name}")
            self._signatures.check_fields(out, result, f"out= of {name}")

    def _check(self, name: str, function: str) -> None:
        self._needs.check(name, function)
        self._loans.check(name, self._instance.loans())

    def _buffers(self, grids: Sequence[Grid]) -> int:
        return self._machine.place(self._machine.words([self._instance.place_buffer(grid) for grid in grids]))

    def _place(self, type: DataType, value: Any, label: str) -> tuple[int, int]:
        """The address and size by which the runtime takes a value."""
        kind = kind_of(type)
        if type.pointee:
            self._signatures.check_fields(value.array if isinstance(value, Allocation) else value, type.pointee, label)
        if kind is Kind.PLAIN:
            self._signatures.check_fields(value, type, label)
            return self._machine.place(pack(type, value, label)), value_size(type)
        if not type.count:
            return self._place_object(kind, type, value, label), 0
        if not isinstance(value, list | tuple) or len(value) != type.count:
            raise ArgumentError(f"{label} is {spelling(type)}, and takes a list of {type.count}")
        described = [self._place_object(kind, type, item, f"{label}[{n}]") for n, item in enumerate(value)]
        return self._machine.place(self._machine.words(described)), 0

    def _place_object(self, kind: Kind, type: DataType, value: Any, label: str) -> int:
        if value is None:
            return 0
        wanted = {Kind.ELEMENT: Element, Kind.SAMPLER: Sampler, Kind.SCRIPT: Script}.get(kind)
        if not wanted:
            return self._instance.place_allocation(self._loans.lend(label, type, value))
        if not isinstance(value, wanted):
            raise ArgumentError(f"{label} is {type.scalar}, and takes a rsbuild.{wanted.__name__}")
        if isinstance(value, Element | Sampler):
            return value.place(self._machine)
        assert isinstance(value, Script)
        if value is not self:
            if not self.target.name == value.target.name == "host" or value._instance.ended:
                raise ArgumentError(f"{label} must be this script itself, or on `host` another that is open")
            self._scripts.setdefault(label, []).append(value)
        return value._instance.address
