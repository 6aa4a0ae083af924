"""Computes the straight lines of `analysis/lines.py` in lanes of 16 bits, if a formula gives the very same bytes.

    before the loop:    unless it is stored for these settings:
                            table[n] = the cell's own steps, on a pixel whose every byte is n
                            fit a formula to each channel of the table
    in the body:        pixel = all channels fit ? the formulas, on the channels as they lie : the steps, in floats

A formula is only taken after it has been tried on all 256 bytes, so the two ways agree on every pixel.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rsbuild.compiler.builtins.expr import Body, Expr, Precision
from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, I1, I8, I16, I32, PTR, VOID
from rsbuild.compiler.ir.values import TRUE, Argument, Value, constant, i32
from rsbuild.compiler.vectorize.analysis.lines import Line, Slope, find_lines
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.emit.gathers import first_that_holds
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.line_fitting import TERM_SIZE, Formula, line_fitter
from rsbuild.compiler.vectorize.emit.packs import interleave
from rsbuild.compiler.vectorize.emit.shared_tables import Bytes, key_of, unless_stored
from rsbuild.compiler.vectorize.emit.vectors import concatenate, pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS, native_of
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS

_TERMS = len(Formula._fields)
_VERDICT = _TERMS * TERM_SIZE  # where a flag follows the terms, to say whether all channels fit
_EVERY_BYTE = 0x01010101


class Lines:
    def __init__(self, lanes: Lanes, plan: Plan) -> None:
        self._lanes = lanes
        found = find_lines(plan, lanes.ranges) if self._has_pair_products() else {}
        self._lines = {end: line for end, line in found.items() if self._register_bits(end) >= BLOCK_BITS}
        self.steps = {step for line in self._lines.values() for step in line.private}  # which `emit` deals with
        self._fitted: dict[Instruction, tuple[Value, list[Value]]] = {}

    def fit(self) -> None:
        """Emits what comes before the loop."""
        self._fitted = {end: self._fit(line) for end, line in self._lines.items()}

    def emit(self, step: Instruction, widen: Callable[[Instruction], Value]) -> Value | None:
        """Does nothing until it is given a line's last step. `widen` emits a step as it is written."""
        if step not in self._lines:
            return None
        lanes, line, (fits, terms) = self._lanes, self._lines[step], self._fitted[step]

        def as_written() -> Value:
            for each in line.private:
                lanes.vectors[each] = widen(each)
            return lanes.vectors[step]

        return first_that_holds(lanes, step.type, [(fits, partial(self._by_formula, line, terms))], as_written)

    def _has_pair_products(self) -> bool:
        """NEON has none, but there the floats are about as quick."""
        native = native_of(target := self._lanes.target)
        if not native or "pair-products" not in target.idioms:
            return False
        return bool(native.pair_products) and native.shuffle.is_in(target)

    def _register_bits(self, value: Value) -> int:
        lanes, native = self._lanes, native_of(self._lanes.target)
        assert native
        return min(native.widest(lanes.target), lanes.width * lanes.layout.bits(value.type))

    def _fit(self, line: Line) -> tuple[Value, list[Value]]:
        """Whether the formulas fit, and a register of each of their terms."""
        lanes, row = self._lanes, self._lanes.row
        settings = [row.unary(Op.FREEZE, lanes.scalar(value)) for value in line.settings]
        found = Bytes(row.local(types.array(I8, _VERDICT + 1), TERM_SIZE), _VERDICT + 1)
        with unless_stored(row, found, key_of(row, settings)):
            row.call(_fitting_function(lanes, line), [found.address, *settings])
        count, channels = self._register_bits(line.source) // I16.bits, lanes.layout.stored_size(line.source.type)
        addresses = (row.offset(found.address, position * TERM_SIZE) for position in range(_TERMS))
        terms = (row.load(types.vector(I16, CHANNELS), address) for address in addresses)
        fits = row.load(I1, row.offset(found.address, _VERDICT))
        return fits, [row.shuffle(term, [lane % channels for lane in range(count)]) for term in terms]

    def _by_formula(self, line: Line, terms: list[Value]) -> Value:
        lanes, body, native = self._lanes, self._lanes.body, native_of(self._lanes.target)
        assert native
        wrap = partial(Expr, Body(body, lanes.target, Precision.FULL))
        formula, cells = Formula(*map(wrap, terms)), lanes.vector(line.source)
        octets = body.cast(Op.BITCAST, cells, types.vector(I8, lanes.layout.stored_size(cells.type)))
        shorts, bits = formula.weights.type, self._register_bits(line.source)
        weights = body.cast(Op.BITCAST, formula.weights.value, types.vector(I8, 2 * shorts.count))
        partners = concatenate(lanes.row, [lanes.row.resize(formula.partner.value, I8)] * 2)
        results = []
        for register in pieces(body, octets, weights.type.count):
            halves = (body.cast(Op.BITCAST, half, weights.type) for half in interleave(body, register, partners))
            weighed = (body.intrinsic(native.pair_products[bits, I8.bits], shorts, [h, weights], []) for h in halves)
            results.append(native.pack(body, *(formula.finish(wrap(half)).value for half in weighed)))
        return body.cast(Op.BITCAST, concatenate(body, results), cells.type)


def _fitting_function(lanes: Lanes, line: Line) -> Function:
    """It takes the place for the terms and the verdict, and then the settings."""
    module, name = lanes.row.module, f"{lanes.row.function.name}.line.{len(lanes.row.module.functions)}"
    found, *settings = arguments = [Argument(PTR), *(Argument(value.type) for value in line.settings)]
    builder = Builder(module, module.add(Function(name, VOID, arguments, "internal")))
    copies = dict[Value, Value](zip(line.settings, settings, strict=True))
    table, type = builder.local(types.array(I32, BYTE_MAX + 1)), line.source.type
    with builder.loop(i32(0), BYTE_MAX + 1) as byte:
        cell = builder.resize(builder.op(Op.MUL, byte, _EVERY_BYTE), types.integer(lanes.layout.bits(type)))
        copies[line.source] = builder.cast(Op.BITCAST, cell, type)
        for step in line.steps:
            copy = step.copy_with(copies)
            copy.metadata = {}
            copies[step] = builder.emit(copy)
        builder.store(copies[line.steps[-1]], builder.offset(table, builder.op(Op.MUL, byte, CHANNELS)))
    all_fit: Value = TRUE
    for channel in range(lanes.layout.stored_size(type)):
        slope = _slope(builder, line.slopes[channel % len(line.slopes)], channel, copies)
        operands = [builder.offset(table, channel), slope, builder.offset(found, channel * TERM_SIZE // CHANNELS)]
        all_fit = builder.op(Op.AND, all_fit, builder.call(line_fitter(module, lanes.target), operands))
    builder.store(all_fit, builder.offset(found, _VERDICT))
    builder.ret()
    return builder.function


def _slope(builder: Builder, slope: Slope, channel: int, copies: dict[Value, Value]) -> Value:
    product: Value = constant(FLOAT, slope.sign)
    for op, values in ((Op.FMUL, slope.factors), (Op.FDIV, slope.divisors)):
        for value in (copies.get(each, each) for each in values):
            number = builder.extract(value, channel) if value.type.is_vector else value
            resizing = Op.FPTRUNC if number.type.bits > FLOAT.bits else Op.FPEXT
            product = builder.op(op, product, builder.cast(resizing, number, FLOAT))
    return product
