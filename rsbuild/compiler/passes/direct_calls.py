"""Turns a kernel's calls through a function pointer into direct calls, which can be inlined.

    before                  after
    v = filter(x);          if (filter == sharpen) v = sharpen(x);
                            else if (filter == blur) v = blur(x);
                            else v = filter(x);

The candidates are the script's functions of the right type whose address is taken anywhere. The last branch does what
the script did, so the result is the same even if the guess is wrong. The vectoriser leaves it to the scalar row.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir.builder import CONVENTIONS
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.mentions import address_taken
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import branching
from rsbuild.compiler.passes.cell_code import run_by_any
from rsbuild.compiler.passes.rows import find_rows

_MOST_CANDIDATES = 8  # each is inlined at each call


def make_calls_direct(module: Module) -> None:
    functions = run_by_any(module, (row.cell for row in find_rows(module)))
    indirect = [(f, i) for f in functions for i in f.find(Op.CALL) if not i.callee]
    taken = address_taken(module) if indirect else set()
    for function, call in indirect:
        candidates = [each for each in module.definitions() if each.name in taken and _fits(each, call)]
        if 0 < len(candidates) <= _MOST_CANDIDATES:
            _try_each(module, function, call, candidates)


def _fits(function: Function, call: Instruction) -> bool:
    same_convention = all((word in function.qualifiers) == (word in call.flags) for word in CONVENTIONS)
    same_parameters = [a.type for a in function.arguments] == [a.type for a in call.arguments]
    return same_convention and same_parameters and function.result is call.type and not function.variadic


def _try_each(module: Module, function: Function, call: Instruction, candidates: Sequence[Function]) -> None:
    block = function.block_of(call)
    *arguments, pointer = call.operands
    with branching(module, function, block, call) as (builder, arrive):
        for candidate in candidates:
            found, otherwise = Block(), Block()
            builder.branch(builder.compare(Predicate.EQ, pointer, candidate.symbol), found, otherwise)
            builder.enter(found)
            arrive(builder.emit(call.copy([*arguments, candidate.symbol])))
            builder.enter(otherwise)
        arrive(builder.emit(call.copy(call.operands)))
