"""Gives each cell its own sequence of random numbers, so that `rsRand` need not call the runtime.

The runtime's generator has one state, which cells would have to take in turn. Here a number is instead a hash of where
it is drawn, which any lane can work out by itself:

    before, in each cell        after, once for the row     and in each cell
    a = runtime_random();       start = runtime_random();   counter = start + x * CELL_STEP;
    b = runtime_random();       key = runtime_random();     a = hash(counter += DRAW_STEP, key);
                                                            b = hash(counter += DRAW_STEP, key);

A cell's numbers depend on the row's two seeds, on x, and on how many it has drawn. The hash works on 32-bit integers,
so they are the same on every target and at every width. The seeds come from the runtime, so each row and each launch
gets other numbers. Code outside kernels calls the runtime as before.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting, rewrite
from rsbuild.compiler.ir.types import FLOAT, I32, PTR
from rsbuild.compiler.ir.values import Argument, Value, constant
from rsbuild.compiler.passes.cell_code import calls_in, leading_to, reserve_for_cells, run_by_any
from rsbuild.compiler.passes.rows import Row, find_rows
from rsbuild.model.abi.symbols import RUNTIME_RANDOM

_DRAW_STEP = 0x9E3779B9  # 2**32 over the golden ratio; it is odd, so a counter visits every value
# A cell starts _DRAW_STEP draws after the one before it. Multiples of the golden ratio keep apart, so the cells
# of a row of n could each draw about 2**31 / n numbers before one reached the counters of another.
_CELL_STEP = _DRAW_STEP * _DRAW_STEP
_FIRST_FACTOR, _SECOND_FACTOR = 0x85EBCA6B, 0xC2B2AE35  # those of MurmurHash3's last step
_FLOAT_BITS = 24  # that a float holds exactly
_KEY = 4  # the state is the counter, and then at this offset the key


def inline_random(module: Module) -> None:
    if RUNTIME_RANDOM not in module.functions:
        return
    rows = list(find_rows(module))
    functions = leading_to(run_by_any(module, (row.cell for row in rows)), [RUNTIME_RANDOM])
    if any(function.variadic for function in functions):  # which could not be given a last parameter
        return
    cells = {row.cell: row for row in rows if row.cell in functions}
    reserve_for_cells(module, functions, cells, "drawing")
    helpers = {function.name for function in functions if function not in cells}
    for function in functions:
        if function in cells:
            _pass_seeds(module, cells[function])
            state = _start_state(module, function)
        else:
            function.arguments.append(state := Argument(PTR, "random"))
        _draw_from(module, function, state, helpers)


def _append_arguments(call: Instruction, *arguments: Value) -> None:
    *given, callee = call.operands
    call.operands = [*given, *arguments, callee]


def _pass_seeds(module: Module, row: Row) -> None:
    """Has whatever calls the row draw two seeds, which become the last parameters of the row and of its cell."""
    for function in (row.cell, row.loop):
        function.arguments += [Argument(I32, "random_start"), Argument(I32, "random_key")]
    for call in calls_in([row.loop]):
        if call.callee == row.cell.name:
            _append_arguments(call, *row.loop.arguments[-2:])
    bounds = [constant(FLOAT, 0), constant(FLOAT, 2**_FLOAT_BITS)]
    for caller in module.definitions():
        for block in caller.blocks:
            for call in [i for i in block.instructions if i.callee == row.loop.name]:
                with inserting(module, caller, block, before=call) as builder:
                    seeds = [builder.call(module.functions[RUNTIME_RANDOM], bounds) for _ in range(2)]
                    _append_arguments(call, *(builder.cast(Op.FPTOSI, seed, I32) for seed in seeds))


def _start_state(module: Module, cell: Function) -> Value:
    x, *_, start, key = cell.arguments
    entry = cell.blocks[0]
    with inserting(module, cell, entry, before=entry.instructions[0]) as builder:
        state = builder.local(types.array(I32, 2))
        builder.store(builder.op(Op.ADD, start, builder.op(Op.MUL, x, _CELL_STEP)), state)
        builder.store(key, builder.offset(state, _KEY))
    return state


def _draw_from(module: Module, function: Function, state: Value, helpers: set[str]) -> None:
    def rule(builder: Builder, old: Instruction) -> Value:
        if old.callee == RUNTIME_RANDOM:
            low, high = old.arguments
            return builder.op(Op.FADD, low, builder.op(Op.FMUL, builder.op(Op.FSUB, high, low), _draw(builder, state)))
        if old.callee in helpers:
            _append_arguments(old, state)
        return builder.emit(old)

    rewrite(module, function, rule)


def _draw(builder: Builder, state: Value) -> Value:
    """The next number from 0 up to 1."""

    def folded(bits: Value, shift: int) -> Value:
        return builder.op(Op.XOR, bits, builder.op(Op.LSHR, bits, shift))

    counter = builder.op(Op.ADD, builder.load(I32, state), _DRAW_STEP)
    builder.store(counter, state)
    bits = builder.op(Op.MUL, folded(counter, 16), _FIRST_FACTOR)
    # The key goes in half way, so that two rows whose counters happen to meet still differ.
    bits = builder.op(Op.XOR, bits, builder.load(I32, builder.offset(state, _KEY)))
    bits = builder.op(Op.MUL, folded(bits, 13), _SECOND_FACTOR)
    highest = builder.op(Op.LSHR, folded(bits, 16), I32.bits - _FLOAT_BITS)
    return builder.op(Op.FMUL, builder.cast(Op.SITOFP, highest, FLOAT), 2.0**-_FLOAT_BITS)
