"""The types of a launch's inputs and result, where a declaration has lost what the code still shows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rsbuild.api.cell_types import Basis, CellType, CellTypes, parameter_types
from rsbuild.api.dtypes import dtype_error, suits
from rsbuild.api.machines.machine import Array
from rsbuild.api.struct_dtypes import check_fields
from rsbuild.frontend.bitcode.allocations import ScriptCode
from rsbuild.frontend.bitcode.evidence import Evidence
from rsbuild.model.script import DataType, Kernel, Reduction


class Signatures:
    def __init__(self, code: ScriptCode) -> None:
        self._code = code
        self._inputs: dict[str, list[CellType]] = {}
        self._results: dict[tuple[object, ...], DataType] = {}

    def check_fields(self, value: object, type: DataType, label: str) -> None:
        """Bitcode may have lost a struct's fields or their signs, so only source is held to them."""
        if self._code.info.from_source and type.size and isinstance(value, np.ndarray | np.void):
            check_fields(value.dtype, type, label)

    def check_inputs(self, kernel: Kernel | Reduction, arrays: Sequence[Array]) -> None:
        inputs = zip(kernel.inputs, self._inputs_of(kernel), arrays, strict=True)
        for number, (declared, cell, array) in enumerate(inputs, 1):
            self.check_fields(array, declared, f"input {number} of {kernel.name}")
            # The optimiser turns work on some integer lanes into work on others, or on the whole. So the code can show
            # that a stand-in holds floats or integers, but not how wide those integers are.
            both_integers = array.dtype.kind in "iu" and not cell.type.scalar.startswith("f")
            if both_integers and suits(array, declared):
                continue
            if not suits(array, cell.type, certain=cell.basis is not Basis.STAND_IN):
                raise dtype_error(array, cell.type, f"input {number} of {kernel.name}")

    def result(self, reduction: Reduction, arrays: Sequence[Array]) -> DataType:
        """A sign that is lost comes from the code, or from the arrays if the result is made of their numbers."""
        key = (reduction.name, *(array.dtype for array in arrays))
        if reduction.result.exact or not reduction.result.size:
            return reduction.result
        if key not in self._results:
            inputs = [
                cell.signed(array.dtype.kind, Basis.FILE) if cell.lacks_sign and array.dtype.kind in "iu" else cell
                for cell, array in zip(self._inputs_of(reduction), arrays, strict=True)
            ]
            found = self._types(reduction).output(reduction, inputs)
            self._results[key] = found.type if found and reduction.result.scalar != "struct" else reduction.result
        return self._results[key]

    def _inputs_of(self, kernel: Kernel | Reduction) -> list[CellType]:
        if kernel.name not in self._inputs:
            self._inputs[kernel.name] = [
                self._types(kernel).input(kernel, position)
                if type.size and not type.exact
                else CellType("", type, Basis.DECLARED)
                for position, type in enumerate(kernel.inputs)
            ]
        return self._inputs[kernel.name]

    def _types(self, kernel: Kernel | Reduction) -> CellTypes:
        return CellTypes(Evidence(self._code, [kernel.name], parameter_types), {}, lambda: None)
