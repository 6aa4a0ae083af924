"""General reductions, and whether their functions have the parameters that the runtime passes."""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import Node
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode import metadata
from rsbuild.frontend.bitcode.datatypes import UNKNOWN, Describer
from rsbuild.frontend.bitcode.kernels import read_inputs, read_signature
from rsbuild.model import limits
from rsbuild.model.script import DataType, Reduction, Signature

_NODE = "#rs_export_reduce"


def read_reductions(describer: Describer) -> tuple[Reduction, ...]:
    reductions = tuple(_reduction(describer, entry) for entry in metadata.entries(describer.module, _NODE))
    metadata.check_unique([reduction.name for reduction in reductions], _NODE)
    signatures: dict[str, Signature] = {}
    for reduction in reductions:
        if signatures.setdefault(reduction.accumulator, reduction.signature) != reduction.signature:
            raise metadata.malformed(f"{_NODE} gives the accumulator {reduction.accumulator!r} two signatures")
    return reductions


def _reduction(describer: Describer, entry: tuple[Node, ...]) -> Reduction:
    module = describer.module
    name = metadata.symbol_name(entry[0], f"a reduction in {_NODE}")
    what = f"the reduction {name!r}"
    if len(entry) < 3 or not isinstance(pair := entry[2], tuple) or len(pair) != 2:
        raise metadata.malformed(f"{what} needs a size and an accumulator, as a (function, signature) tuple")
    size = metadata.integer(entry[1], f"the accumulator size of {what}")
    limits.check_size(f"the accumulator of {what}", size, limits.DATA_BYTES)
    signature = read_signature(pair[1], f"the signature of {what}")
    accumulator = metadata.required_function(
        module, metadata.symbol_name(pair[0], f"the accumulator of {what}"), "the accumulator"
    )
    if Signature.IN not in signature or Signature.OUT in signature:
        raise metadata.malformed(f"the signature of {what} is {int(signature)}, but it needs inputs and no output")
    inputs = read_inputs(describer, accumulator, signature, first=1)
    state = describer.pointee(accumulator, 0)
    if not size or (state and describer.layout.size(state) > size):
        raise metadata.malformed(f"{what} has an accumulator of {size} bytes, too few for {accumulator.name!r}")

    optional = (*entry[3:], None, None, None, None)
    initializer = _stage(module, optional[0], "the initializer", pointers=1)
    combiner = _stage(module, optional[1], "the combiner", pointers=2)
    outconverter = _stage(module, optional[2], "the outconverter", pointers=2)
    if optional[3]:
        raise InputError(f"{what} has a halter, and the runtime refuses to load any", "remove halter() from the pragma")
    if not combiner and (len(accumulator.arguments) != 2 or inputs[0].size not in (0, size)):
        raise metadata.malformed(f"{what} needs a combiner, as {accumulator.name!r} cannot take its own result")

    if outconverter:
        converted = describer.pointee(outconverter, 0)
        result = describer.describe(converted) if converted else UNKNOWN
    elif state and describer.layout.size(state) == size:
        result = describer.describe(state)
    else:
        result = DataType("struct", size, exact=False)
    stages = [stage.name if stage else None for stage in (initializer, combiner, outconverter)]
    reduction = Reduction(name, size, accumulator.name, signature, inputs, result, stages[0], stages[1], stages[2])
    fields = (stages[0], accumulator.name, reduction.combiner_symbol, stages[2], None)
    metadata.check_line(what, int(signature), size, name, *(field or "." for field in fields))
    return reduction


def _stage(module: Module, name: Node, what: str, pointers: int) -> Function | None:
    if not name:
        return None
    function = metadata.required_function(module, metadata.symbol_name(name, what), what)
    if [argument.type for argument in function.arguments] != [types.PTR] * pointers:
        raise metadata.malformed(f"{what} {name!r} must take {'one pointer' if pointers == 1 else 'two pointers'}")
    return function
