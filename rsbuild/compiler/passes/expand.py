"""Wraps each kernel and accumulator in the `NAME.expand` function that the runtime calls for a row.

For `uchar4 invert(uchar4 in, uint32_t y)`, the pass adds these three functions, shown here as C:

    int invert.expand(Launch *launch, uint32_t x1, uint32_t x2, uint32_t outstep) {
        invert.row(x1, x2, launch->in - x1, launch->out - x1, launch->y);
        return 0;  // see `vectorize/join_rows.py`
    }
    void invert.row(uint32_t x1, uint32_t x2, uchar4 *in, uchar4 *out, uint32_t y) {
        for (uint32_t x = x1; x < x2; x++) invert.cell(x, in, out, y);
    }
    void invert.cell(uint32_t x, uchar4 *in, uchar4 *out, uint32_t y) { out[x] = invert(in[x], y); }

The runtime's pointers are to cell x1. They are moved back to where cell 0 would be, so that a cell's address depends on
x alone. That place need not exist: nothing is read there, and the additions that lead back from it are free to wrap.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import gcd

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I8, I32, PTR, VOID, Type
from rsbuild.compiler.ir.values import Argument, Int, Value, i32, zero
from rsbuild.compiler.passes.rows import Order, Purpose, Role, Row, add_row
from rsbuild.model.abi import LaunchLayout
from rsbuild.model.script import DataType, Kernel, Reduction, ScriptInfo, Signature

# An accumulator up to this size is worked on as a local copy, whose fields become plain values.
_SMALL_ACCUMULATOR = 128
_WORD = 4  # bytes in each of the launch's numbers, and the most alignment that a cell is trusted to have
_LOCAL_ALIGNMENT = 16  # of a local copy, which suits any vector


def expand_kernels(module: Module, info: ScriptInfo) -> None:
    for kernel in {k.name: k for k in info.kernels if k.expanded}.values():
        style = _expand_kernel if Signature.KERNEL in kernel.signature else _expand_old_kernel
        style(_Expansion(module, kernel.name, Argument(I32, "outstep")), kernel)
    for reduction in {r.accumulator: r for r in info.reductions}.values():
        _expand_accumulator(_Expansion(module, reduction.accumulator, Argument(PTR, "accumulator")), reduction)
    for reduction in {r.accumulator: r for r in info.reductions if not r.combiner}.values():
        _synthesize_combiner(module, reduction)


@dataclass(frozen=True)
class _Cells:
    """The cells of one input or output, from some cell onwards."""

    first: Value  # the address of that cell
    size: int  # of a cell; 0 if only the runtime knows
    step: Value  # the size that the runtime reports

    @property
    def size_value(self) -> Value:
        """The size of a cell, as a constant if it can be."""
        return i32(self.size) if self.size else self.step


class _Expansion:
    """Builds `NAME.expand`, which reads the launch, and the row that it calls."""

    def __init__(self, module: Module, name: str, last: Argument) -> None:
        self.module, self.name, self.last = module, name, last
        self.body = module.functions[name]
        self.layout = Layout(module)
        self._launch = LaunchLayout(self.layout.index.bits)
        self._info, self._start, self._stop = Argument(PTR, "launch"), Argument(I32, "x1"), Argument(I32, "x2")
        function = module.add(Function(f"{name}.expand", I32, [self._info, self._start, self._stop, last]))
        function.attributes = Attributes("nounwind")
        self._builder = Builder(module, function)

    def _read(self, type: Type, offset: int) -> Value:
        return self._builder.load(type, self._builder.offset(self._info, offset), _WORD)

    def input(self, index: int, size: int) -> _Cells:
        first = self._read(PTR, self._launch.in_pointers + index * self._launch.word)
        return _Cells(first, size, self._read(I32, self._launch.in_strides + index * _WORD))

    def output(self, size: int) -> _Cells:
        return _Cells(self._read(PTR, self._launch.out_pointers), size, self.last)

    def kernel_inputs(self, parameters: Sequence[Argument], cells: Sequence[DataType]) -> list[_Cells]:
        """A parameter's type gives the size of its cells, unless it is passed by reference."""
        return [
            self.input(index, cell.size if parameter.type is PTR else self.layout.size(parameter.type))
            for index, (parameter, cell) in enumerate(zip(parameters, cells, strict=False))
        ]

    def row(
        self, signature: Signature, buffers: Sequence[_Cells], order: Order, *, check_steps: bool = False
    ) -> tuple[Builder, list[_Cells], list[Value]]:
        """Finishes `NAME.expand` and its row, and begins the cell function.

        Returns a builder for the rest of that, cell x of each input and output, and the kernel's special arguments.
        With `check_steps`, the launch's cells need not have the sizes that the kernel's types suggest.
        """
        special = self._special_arguments(signature)
        origins = [Purpose(Role.CELLS, b.size).parameter(PTR, f"cells{n}") for n, b in enumerate(buffers)]
        steps: list[Value] = []
        passed: dict[Argument, Value] = {}  # the cell's further parameters, and what `NAME.expand` gives for each
        for n, cells in enumerate(buffers):
            if cells.size:
                steps.append(i32(cells.size))
            else:
                steps.append(step := Purpose(Role.STEP).parameter(I32, f"step{n}"))
                passed[step] = cells.step
        passed |= {parameter: value for parameter, value in special.items() if value}
        if order is Order.REDUCTION:
            accumulator = Purpose(Role.ACCUMULATOR).parameter(PTR, "accumulator")
            accumulator.attributes = accumulator.attributes.plus("noalias")
            passed[accumulator] = self.last
        row = add_row(self.module, self.name, [*origins, *passed], order)
        self._call_row(row, buffers, [*passed.values()], check_steps=check_steps)

        cell = Builder(self.module, row.cell)
        x = row.cell.arguments[0]
        places = [
            _Cells(self._advance(cell, origin, x, step), cells.size, step)
            for origin, step, cells in zip(origins, steps, buffers, strict=True)
        ]
        return cell, places, [parameter if value else x for parameter, value in special.items()]

    def _call_row(self, row: Row, buffers: Sequence[_Cells], others: Sequence[Value], *, check_steps: bool) -> None:
        """Writes the rest of `NAME.expand`. `others` are the row's arguments after its inputs and output."""
        builder, index = self._builder, self.layout.index

        def call(start: Value, stop: Value, firsts: Iterator[Value]) -> None:
            back = builder.op(Op.SUB, builder.resize(i32(0), index), builder.resize(start, index))
            origins = [self._advance(builder, at, back, b.size_value) for at, b in zip(firsts, buffers, strict=True)]
            builder.call(row.loop, [start, stop, *origins, *others])

        for cells in (b for b in buffers if b.size and check_steps):
            with builder.when(builder.compare(Predicate.NE, cells.step, cells.size), likely=False):
                with builder.loop(self._start, self._stop) as x:  # cells of another size, each as a row of its own
                    done = builder.op(Op.SUB, x, self._start)
                    places = (self._advance(builder, b.first, done, b.step) for b in buffers)
                    call(x, builder.op(Op.ADD, x, 1), places)
                builder.ret(i32(0))
                builder.block = builder.new_block()
        call(self._start, self._stop, (b.first for b in buffers))
        builder.ret(i32(0))

    def _special_arguments(self, signature: Signature) -> dict[Argument, Value | None]:
        """What the kernel takes after its inputs, in order, with the row's value for each. That of x is None."""
        special: dict[Argument, Value | None] = {}
        if Signature.USER_DATA in signature and Signature.KERNEL not in signature:
            special[Argument(PTR, "user_data")] = self._read(PTR, self._launch.user_data)
        if Signature.CONTEXT in signature:
            special[Argument(PTR, "context")] = self._info
        if Signature.X in signature:
            special[Argument(I32, "x")] = None
        if Signature.Y in signature:
            special[Purpose(Role.Y).parameter(I32, "y")] = self._read(I32, self._launch.current + _WORD)
        if Signature.Z in signature:
            special[Argument(I32, "z")] = self._read(I32, self._launch.current + 2 * _WORD)
        return special

    def _advance(self, builder: Builder, address: Value, count: Value, step: Value) -> Value:
        index = self.layout.index
        return builder.offset(address, builder.op(Op.MUL, builder.resize(count, index), builder.resize(step, index)))


def _alignment(size: int) -> int:
    """The alignment of every cell in a row: the largest power of two, up to a word, that divides their size."""
    return gcd(size, _WORD) if size else 1


def _fetch(builder: Builder, parameter: Argument, cell: _Cells) -> Value:
    """The argument for one input cell. One passed by reference is copied, as the callee may write to it."""
    if parameter.type is not PTR:
        value = builder.load(types.padded(parameter.type), cell.first, _alignment(cell.size))
        return builder.shuffle(value, range(parameter.type.count)) if value.type.is_vector else value
    if cell.size:
        copy = builder.local(types.array(I8, cell.size), _LOCAL_ALIGNMENT)
    else:
        copy = builder.local_bytes(cell.step, _LOCAL_ALIGNMENT)
    builder.copy_bytes(copy, cell.first, cell.size_value)
    return copy


def _expand_old_kernel(expansion: _Expansion, kernel: Kernel) -> None:
    """A kernel such as `root(const T *in, T *out)` is handed the addresses of its cells."""
    buffers = [expansion.input(0, cell.size) for cell in kernel.inputs]
    buffers += [expansion.output(kernel.output.size)] if kernel.output else []
    cell, places, special = expansion.row(kernel.signature, buffers, Order.SEQUENTIAL, check_steps=True)
    cell.call(expansion.body, [*(place.first for place in places), *special])
    cell.ret()


def _expand_kernel(expansion: _Expansion, kernel: Kernel) -> None:
    """A kernel marked RS_KERNEL is handed its inputs' values, and returns its output's."""
    body = expansion.body
    by_pointer = kernel.output is not None and body.result is VOID  # a large result goes through a first parameter
    parameters = body.arguments[1:] if by_pointer else body.arguments
    buffers = expansion.kernel_inputs(parameters, kernel.inputs)
    if kernel.output:
        buffers.append(expansion.output(kernel.output.size if by_pointer else expansion.layout.size(body.result)))
    cell, places, special = expansion.row(kernel.signature, buffers, Order.SEQUENTIAL)
    inputs = [_fetch(cell, p, place) for p, place in zip(parameters, places[: len(kernel.inputs)], strict=False)]
    if by_pointer:  # the kernel can also reach its output through an allocation
        body.arguments[0].attributes = body.arguments[0].attributes.without("noalias")
        cell.call(body, [places[-1].first, *inputs, *special])
    else:
        result = cell.call(body, [*inputs, *special])
        if result.type.lanes == 3:
            result = cell.shuffle(result, range(4), zero(result.type))
        if kernel.output:
            cell.store(result, places[-1].first, _alignment(places[-1].size))
    cell.ret()


def _expand_accumulator(expansion: _Expansion, reduction: Reduction) -> None:
    """The cell copies a small accumulator's fields in and out, so that each is loaded once and stored once."""
    body, size = expansion.body, reduction.accumulator_size
    buffers = expansion.kernel_inputs(body.arguments[1:], reduction.inputs)
    cell, places, special = expansion.row(reduction.signature, buffers, Order.REDUCTION)
    inputs = [_fetch(cell, p, place) for p, place in zip(body.arguments[1:], places, strict=False)]
    accumulator = cell.function.arguments[-1]
    fields = _named_fields(body, expansion.layout) if size <= _SMALL_ACCUMULATOR else {}
    working = cell.local(types.array(I8, size), _LOCAL_ALIGNMENT) if fields else accumulator

    def copy(destination: Value, source: Value) -> None:
        for offset, type in fields.items():
            cell.store(cell.load(type, cell.offset(source, offset), 1), cell.offset(destination, offset), 1)

    copy(working, accumulator)
    cell.call(body, [working, *inputs, *special])
    copy(accumulator, working)
    cell.ret()


def _named_fields(accumulate: Function, layout: Layout) -> dict[int, Type]:
    """The fields that the function uses through its first argument, if it only loads and stores them by name."""
    users = accumulate.users()
    fields: dict[int, Type] = {}
    pending: list[tuple[Value, int]] = [(accumulate.arguments[0], 0)]
    while pending:
        address, offset = pending.pop()
        for user in users[address]:
            if user.op in (Op.BITCAST, Op.GETELEMENTPTR) and all(isinstance(i, Int) for i in user.operands[1:]):
                displacement, _ = layout.displacement(user.element, user.operands[1:])
                pending.append((user, offset + displacement))
            elif user.op is Op.LOAD or (user.op is Op.STORE and user.stored_value is not address):
                type = user.accessed_type
                fields[offset] = max(fields.get(offset, type), type, key=layout.stored_size)
            elif not user.op.is_debug:
                return {}
    return fields


def _synthesize_combiner(module: Module, reduction: Reduction) -> None:
    """Without a combiner, the accumulator function takes another accumulator as its input."""
    body, size = module.functions[reduction.accumulator], reduction.accumulator_size
    accumulator, other = Argument(PTR, "accumulator"), Argument(PTR, "other")
    builder = Builder(module, module.add(Function(reduction.combiner_symbol, VOID, [accumulator, other])))
    builder.call(body, [accumulator, _fetch(builder, body.arguments[1], _Cells(other, size, i32(size)))])
    builder.ret()
