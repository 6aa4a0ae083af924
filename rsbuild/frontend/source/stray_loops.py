"""Warns of loops that are certain to leave an array. clang itself only sees that of a constant index.

`find_overruns` follows counters in SSA form, while unoptimised code keeps them in memory. So in a module that is no
longer needed, each `for` loop's counter becomes a phi.
"""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.lines import SourceLine
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.frontend.bitcode.overruns import find_overruns
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.unit import MARKER, TranslationUnit, unquoted

_INDEXED_ARRAY = re.compile(r"getelementptr [\w ]*\[\d+ x .*, i\d+ %")


def warn_of_stray_loops(module: Module, module_text: str, report: Report) -> None:
    """This spoils the module, so its text must have been taken."""
    if not _INDEXED_ARRAY.search(module_text):
        return
    for function in module.definitions():
        _promote_counters(function)
    for overrun in find_overruns(module):
        if overrun.in_loop and overrun.line:
            report.warning(_offset(report.unit, overrun.line), str(overrun))


def _promote_counters(function: Function) -> None:
    flow, users = Flow(function), function.users()
    for instruction in function.instructions():
        if instruction.op is Op.SUB and isinstance(amount := instruction.right, Int):
            instruction.op, instruction.operands = Op.ADD, [instruction.left, Int(amount.type, -amount.value)]
    for loop in flow.loops:
        entries = [block for block in flow.predecessors[loop.header] if block not in loop.blocks]
        if len(entries) != 1 or len(loop.latches) != 1:
            continue
        for step in [i for i in loop.latches[0].instructions if i.op is Op.STORE and is_local(i.address)]:
            if all(user.op.is_access and user.address is step.address for user in users[step.address]):
                _promote(function, loop, entries[0], step)


def _promote(function: Function, loop: Loop, entry: Block, step: Instruction) -> None:
    """`step` stores to a variable at the end of each round. It is a counter if nothing else in the loop does."""

    def uses(block: Block, op: Op) -> list[Instruction]:
        return [i for i in block.instructions if i.op is op and i.address is step.address]

    latch, starts = loop.latches[0], uses(entry, Op.STORE)
    if not starts or sum(len(uses(block, Op.STORE)) for block in loop.blocks) > 1:
        return
    values = [starts[-1].stored_value, step.stored_value]
    counter = Instruction(Op.PHI, step.stored_value.type, values, blocks=[entry, latch])
    loop.header.instructions.insert(0, counter)
    after_step = latch.instructions[latch.instructions.index(step) :]
    reads: list[Value] = [load for block in loop.blocks for load in uses(block, Op.LOAD) if load not in after_step]
    function.substitute(dict.fromkeys(reads, counter))


def _offset(unit: TranslationUnit, place: SourceLine) -> int | None:
    """Undoes the line markers, from which clang worked the place out."""
    markers = list(MARKER.finditer(unit.text, unit.start, unit.end))
    for marker, end in zip(markers, [*(later.start() for later in markers[1:]), unit.end], strict=True):
        lines = unit.text[marker.end() + 1 : end].splitlines(keepends=True)
        row = place.line - int(marker["line"])
        if PurePosixPath(unquoted(marker["file"])).name == place.file and 0 <= row < len(lines):
            return marker.end() + sum(map(len, lines[:row])) + min(max(place.column, 1), len(lines[row]))
    return None
