"""Wraps each kernel and accumulator in the `NAME.expand` function that the runtime calls for a row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I8, I32, PTR, VOID, Type
from rsbuild.compiler.ir.values import Argument, Int, Value, i32, zero
from rsbuild.compiler.passes.rows import Order, Purpose, Role, add_row
from rsbuild.model.abi import LaunchLayout
from rsbuild.model.script import DataType, Kernel, Reduction, ScriptInfo, Signature

# An accumulator up to this size is worked on as a local copy, whose fields become plain values.
_SMALL_ACCUMULATOR = 128


def expand_kernels(module: Module, info: ScriptInfo) -> None:
    for kernel in {k.name: k for k in info.kernels if k.expanded}.values():
        style = _expand_kernel if Signature.KERNEL in kernel.signature else _expand_old_kernel
        style(_Expansion(module, kernel.name, Argument(I32, "outstep")), kernel)
    for reduction in {r.accumulator: r for r in info.reductions}.values():
        _expand_accumulator(_Expansion(module, reduction.accumulator, Argument(PTR, "accumulator")), reduction)
    for reduction in {r.accumulator: r for r in info.reductions if not r.combiner}.values():
        _synthesize_combiner(module, reduction)


@dataclass(frozen=True)
class _Stream:
    """The cells of one allocation, as a row passes over them."""

    first: Value  # the address of cell x1
    size: int  # of a cell; 0 if only the runtime knows
    step: Value  # the size that the runtime reports


class _Expansion:
    """Builds `NAME.expand`, which reads the launch, and the row that it calls."""

    def __init__(self, module: Module, name: str, last: Argument) -> None:
        self.module, self.name, self.last = module, name, last
        self.body = module.functions[name]
        self.layout = Layout(module)
        self._launch = LaunchLayout(self.layout.index.bits)
        self._info, self._start, self._stop = Argument(PTR, "launch"), Argument(I32, "x1"), Argument(I32, "x2")
        function = module.add(Function(f"{name}.expand", VOID, [self._info, self._start, self._stop, last]))
        function.attributes = Attributes("nounwind")
        self._builder = Builder(module, function)

    def _read(self, type: Type, offset: int) -> Value:
        return self._builder.load(type, self._builder.offset(self._info, offset), 4)

    def input(self, index: int, size: int) -> _Stream:
        first = self._read(PTR, self._launch.in_pointers + index * self._launch.word)
        return _Stream(first, size, self._read(I32, self._launch.in_strides + index * 4))

    def output(self, size: int) -> _Stream:
        return _Stream(self._read(PTR, self._launch.out_pointers), size, self.last)

    def kernel_inputs(self, parameters: Sequence[Argument], cells: Sequence[DataType]) -> list[_Stream]:
        sizes = (c.size if p.type is PTR else self.layout.size(p.type) for p, c in zip(parameters, cells, strict=False))
        return [self.input(index, size) for index, size in enumerate(sizes)]

    def row(
        self, signature: Signature, streams: Sequence[_Stream], order: Order, *, check_steps: bool = False
    ) -> tuple[Builder, list[_Stream], list[Value]]:
        """Finishes `NAME.expand`. Returns the cell's builder, place in each stream, and special arguments."""
        outer = self._builder
        special = self._special_arguments(signature)
        origins = [Purpose(Role.CELLS, s.size).parameter(PTR, f"cells{n}") for n, s in enumerate(streams)]
        steps: list[Value] = []
        passed: dict[Argument, Value] = {}  # the cell's further parameters, and what `NAME.expand` gives for each
        for n, stream in enumerate(streams):
            if stream.size:
                steps.append(i32(stream.size))
            else:
                steps.append(step := Purpose(Role.STEP).parameter(I32, f"step{n}"))
                passed[step] = stream.step
        passed |= {parameter: value for parameter, value in special.items() if value}
        if order is Order.REDUCTION:
            accumulator = Purpose(Role.ACCUMULATOR).parameter(PTR, "accumulator")
            accumulator.attributes = accumulator.attributes.plus("noalias")
            passed[accumulator] = self.last
        row = add_row(self.module, self.name, [*origins, *passed], order)

        def run(start: Value, stop: Value, firsts: Iterator[Value]) -> None:
            """Each origin is where cell 0 would be, so that a cell's address depends on x alone."""
            back = outer.op(Op.SUB, outer.resize(i32(0), self.layout.index), outer.resize(start, self.layout.index))
            at = [self._advance(outer, first, back, _step(s)) for first, s in zip(firsts, streams, strict=True)]
            outer.call(row.loop, [start, stop, *at, *passed.values()])

        for stream in (s for s in streams if s.size and check_steps):
            with outer.when(outer.compare(Predicate.NE, stream.step, stream.size), likely=False):
                with outer.loop(self._start, self._stop) as x:  # cells of another size, each as a row of its own
                    done = outer.op(Op.SUB, x, self._start)
                    run(x, outer.op(Op.ADD, x, 1), (self._advance(outer, s.first, done, s.step) for s in streams))
                outer.ret()
                outer.block = outer.new_block()
        run(self._start, self._stop, (s.first for s in streams))
        outer.ret()

        cell = Builder(self.module, row.cell)
        x = row.cell.arguments[0]
        places = [
            _Stream(self._advance(cell, origin, x, step), stream.size, step)
            for origin, step, stream in zip(origins, steps, streams, strict=True)
        ]
        return cell, places, [parameter if value else x for parameter, value in special.items()]

    def _special_arguments(self, signature: Signature) -> dict[Argument, Value | None]:
        """What the kernel takes after its inputs, in order, with the row's value for each. That of x is None."""
        special: dict[Argument, Value | None] = {}
        if Signature.USER_DATA in signature and Signature.KERNEL not in signature:
            special[Argument(PTR, "user_data")] = self._read(PTR, self._launch.user_data)
        if Signature.CONTEXT in signature:
            special[Argument(PTR, "context")] = self._info
        if Signature.X in signature:
            special[Argument(I32, "x")] = None
        for name, bit, offset in (("y", Signature.Y, 4), ("z", Signature.Z, 8)):
            if bit in signature:
                special[Argument(I32, name)] = self._read(I32, self._launch.current + offset)
        return special

    def _advance(self, builder: Builder, address: Value, count: Value, step: Value) -> Value:
        index = self.layout.index
        return builder.offset(address, builder.op(Op.MUL, builder.resize(count, index), builder.resize(step, index)))


def _step(stream: _Stream) -> Value:
    return i32(stream.size) if stream.size else stream.step


def _alignment(size: int) -> int:
    return min(size & -size, 4) or 1


def _padded(type: Type) -> Type:
    """A cell of three lanes has room for four, and is moved whole."""
    return types.vector(type.element, 4) if type.lanes == 3 else type


def _fetch(builder: Builder, parameter: Argument, cell: _Stream) -> Value:
    """The argument for one input cell. One passed by reference is copied, as the callee may write to it."""
    if parameter.type is not PTR:
        value = builder.load(_padded(parameter.type), cell.first, _alignment(cell.size))
        return builder.shuffle(value, range(parameter.type.count)) if value.type.is_vector else value
    size = _step(cell)
    copy = builder.local(types.array(I8, cell.size), 16) if cell.size else builder.local_bytes(size, 16)
    builder.copy_bytes(copy, cell.first, size)
    return copy


def _expand_old_kernel(expansion: _Expansion, kernel: Kernel) -> None:
    streams = [expansion.input(0, cell.size) for cell in kernel.inputs]
    streams += [expansion.output(kernel.output.size)] if kernel.output else []
    cell, places, special = expansion.row(kernel.signature, streams, Order.SEQUENTIAL, check_steps=True)
    cell.call(expansion.body, [*(place.first for place in places), *special])
    cell.ret()


def _expand_kernel(expansion: _Expansion, kernel: Kernel) -> None:
    body = expansion.body
    by_pointer = kernel.output is not None and body.result is VOID
    parameters = body.arguments[by_pointer:]
    streams = expansion.kernel_inputs(parameters, kernel.inputs)
    if kernel.output:
        streams.append(expansion.output(kernel.output.size if by_pointer else expansion.layout.size(body.result)))
    cell, places, special = expansion.row(kernel.signature, streams, Order.SEQUENTIAL)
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
    body, size = expansion.body, reduction.accumulator_size
    streams = expansion.kernel_inputs(body.arguments[1:], reduction.inputs)
    cell, places, special = expansion.row(reduction.signature, streams, Order.REDUCTION)
    inputs = [_fetch(cell, p, place) for p, place in zip(body.arguments[1:], places, strict=False)]
    accumulator = cell.function.arguments[-1]
    fields = _named_fields(body, expansion.layout) if size <= _SMALL_ACCUMULATOR else {}
    working = cell.local(types.array(I8, size), 16) if fields else accumulator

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
                pending.append((user, offset + layout.displacement(user.element, user.operands[1:])[0]))
            elif user.op is Op.LOAD or (user.op is Op.STORE and user.operands[0] is not address):
                type = user.type if user.op is Op.LOAD else user.operands[0].type
                fields[offset] = max(fields.get(offset, type), type, key=layout.stored_size)
            elif not user.op.is_debug:
                return {}
    return fields


def _synthesize_combiner(module: Module, reduction: Reduction) -> None:
    """Without a combiner, the accumulator function takes another accumulator as its input."""
    body, size = module.functions[reduction.accumulator], reduction.accumulator_size
    accumulator, other = Argument(PTR, "accumulator"), Argument(PTR, "other")
    builder = Builder(module, module.add(Function(reduction.combiner_symbol, VOID, [accumulator, other])))
    builder.call(body, [accumulator, _fetch(builder, body.arguments[1], _Stream(other, size, i32(size)))])
    builder.ret()
