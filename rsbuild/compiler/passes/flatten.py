"""Marks what cells call for inlining, since a call in the body would keep a row from being widened."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import origins
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import Constant, Symbol, Value
from rsbuild.compiler.passes.cell_code import definitions_called_by
from rsbuild.compiler.passes.rows import find_rows

# Instructions in a function once all that it calls is inlined. Past this, LLVM's own judgement applies.
MAX_FLAT_SIZE = 8000
# Unrolling the loops over a small array, local or constant, turns its elements into registers or known numbers.
# That repays much more code.
_UNROLL, _UNROLL_FOR_ARRAYS = 150, 600
_SMALL_ARRAY = 128 + 16  # bytes, with the spare element that each array is given


def flatten(module: Module) -> int:
    """Returns the size up to which loops should be unrolled."""

    def callees(function: Function | None) -> list[Function]:
        if function is None:  # stands for the launches, from which the walk starts
            return [row.cell for row in find_rows(module)]
        return definitions_called_by(module, function)

    sizes: dict[Function, int] = {}
    root: Function | None = None
    for function in filter(None, reversed(reverse_postorder(root, callees))):
        # A callee that has no size yet is part of a recursion.
        sizes[function] = function.size + sum(sizes.get(callee, MAX_FLAT_SIZE) for callee in callees(function))
        if sizes[function] <= MAX_FLAT_SIZE and "cold" not in function.attributes:
            function.attributes = function.attributes.without("noinline").plus("alwaysinline")
    return _UNROLL_FOR_ARRAYS if any(_indexes_small_array(module, function) for function in sizes) else _UNROLL


def _indexes_small_array(module: Module, function: Function) -> bool:
    indexed = (
        i
        for i in function.instructions()
        if i.op is Op.GETELEMENTPTR and not all(isinstance(index, Constant) for index in i.subscripts)
    )
    arrays = (_array_type(module, origin) for i in indexed for origin in origins(i))
    return any(array and Layout(module).size(array) <= _SMALL_ARRAY for array in arrays)


def _array_type(module: Module, origin: Value) -> Type | None:
    """Of a local variable or a constant."""
    if isinstance(origin, Instruction) and origin.op is Op.ALLOCA:
        return origin.element
    variable = module.globals.get(origin.name) if isinstance(origin, Symbol) else None
    return variable.type if variable and variable.constant else None
