"""Chooses how many cells make a chunk.

The width is the number of values of the kernel's usual size that fit in a few registers. A kernel that mostly works on
floats, given two 128-bit registers for each value, does 2 * 128 / 32 = 8 cells at a time. With more registers to a
value, the processor has independent work to do while it waits for a result. With too many, values spill to the stack.

Any width gives the same results, so all of this is a matter of speed, and the limits are rules of thumb.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.counters import steps_by_constant
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.numbering import split_constant
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, I8, I16, I64, Type
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.passes.rows import WAITS
from rsbuild.compiler.vectorize.analysis.cost import is_slow
from rsbuild.compiler.vectorize.branching import rare_blocks
from rsbuild.compiler.vectorize.dataflow import varying_values
from rsbuild.compiler.vectorize.memory import CellMemory, sources
from rsbuild.compiler.vectorize.native import BLOCK_BITS
from rsbuild.compiler.vectorize.prepare.tables import BEST_WIDTH, shuffles_any_byte_table, small_table
from rsbuild.compiler.vectorize.prepare.tabulate import curve_called
from rsbuild.model.target import Target

_BYTE, _WORD, _LARGEST_NUMBER = 8, 32, 64  # bits
_NARROWEST = 4  # cells; the patterns that bets.py knows repeat within this many
_WIDEST_FOR_WORDS = 16
_WIDEST = 32  # the emitter keeps one bit for each lane in a word
_TINY, _SHORT, _LONG = 50, 100, 150  # instructions that work on data
_NEARLY_A_COPY = 6
_BRING_BYTES = (Op.LOAD, Op.TRUNC)  # those that a kernel reads, and those that it writes
_LIVE_VALUES = 4  # the registers must hold at least this many values at once
_REGISTERS_FOR_PIXELS = 8
_REGISTERS_FOR_SUMS, _SHORT_ROUND = 4, 4  # for a loop with at most this many instructions that work on data
_LOOPS_OF_A_WALK = 2  # the unrolled one, and that for the rounds left over
_PIXEL_OF_SHORTS = types.vector(I16, 4)
_MANY_REGISTERS = 32
_REGISTERS_WHILE_WAITING = 4
_ROUNDS = (Op.FADD, Op.FSUB, Op.FMUL, Intrinsic.FMA, Intrinsic.FLOOR, Op.SITOFP, Op.FPTOSI, Intrinsic.FPTOSI_SAT)
_FLOAT_CYCLES, _SLOW_CYCLES = 4, 12  # before the result of one of those, or of a division, can be used
_STARTED_IN_A_CYCLE = 4  # vector instructions
_LONG_CHAIN = 170  # cycles, as of a few calls of `pow` or `exp`
_HIDDEN_CYCLES = 50  # of waiting, during which a processor can go on with the next chunks
_SHORT_SHARE = 0.25
_FLOAT_SHARE = 0.25  # with fewer of its instructions on floats, a kernel counts as one of integers


def choose_width(
    cell: Function, memory: CellMemory, target: Target, *, has_totals: bool, is_merged: bool
) -> tuple[int, Type]:
    """The number of cells in a chunk, and the lane type in which masks are kept."""
    flow = Flow(cell)
    rare = {instruction for block in rare_blocks(memory.module, flow) for instruction in block.instructions}
    data = [instruction for instruction in _data_instructions(cell) if instruction not in rare]
    usual_bits = _usual_bits(data, memory.layout)
    in_loops = {instruction for block in flow.loop_of for instruction in block.instructions} - rare
    waits = target.memory_operands and usual_bits >= _WORD and not (in_loops or has_totals) and _mostly_waits(data)
    if waits and (target.vector_bits > BLOCK_BITS or _latency(data) > _LONG_CHAIN):  # or else spills cost more
        cell.attributes = cell.attributes.with_text(WAITS, "true")
    if usual_bits == _LARGEST_NUMBER and any(i.type is _PIXEL_OF_SHORTS for i in data):
        registers = _REGISTERS_FOR_PIXELS // 2
    elif usual_bits <= _LARGEST_NUMBER:
        registers = _REGISTERS_WHILE_WAITING if waits else _registers(data, in_loops, has_totals, target)
        registers = min(registers, target.vector_registers // _LIVE_VALUES)
    elif in_loops and not target.memory_operands:  # whole pixels, of which a loop keeps few at once
        registers = target.vector_registers // 2
    else:
        registers = _REGISTERS_FOR_PIXELS
    can_spill_cheaply = target.memory_operands and target.bits == I64.bits
    if can_spill_cheaply and not in_loops and _waits_for_lookups(data, registers, usual_bits):
        registers *= 2
    has_words = usual_bits >= _WORD or any(i.type.is_float for i in data)
    fills_two_registers = 2 * target.vector_bits <= _WIDEST_FOR_WORDS * _WORD
    widest = _WIDEST_FOR_WORDS if has_words and fills_two_registers and not waits else _WIDEST
    width = min(max(target.vector_bits * registers // usual_bits, _NARROWEST), widest)
    if sum(i.type is I16 for i in data) >= _SHORT_SHARE * len(data):  # or their registers would be half empty
        width = max(width, min(target.vector_bits // I16.bits, widest))
    if len(data) <= _SHORT and (lookups := [i for i in data if _is_shuffled_lookup(i, memory, target)]):
        tables = {lookup.callee or memory.accesses[lookup].origin for lookup in lookups}
        reloads_tables = len(tables) > 1 and shuffles_any_byte_table(target)
        width = max(width, _WIDEST if reloads_tables else BEST_WIDTH)  # so that each load of one serves more cells
    may_run_in_order = target.vector_registers >= _MANY_REGISTERS and not target.memory_operands
    is_idle = (is_merged and _waits_for_sums(cell, data)) or (may_run_in_order and _has_one_sum(in_loops, data))
    if is_idle and usual_bits <= _LARGEST_NUMBER:
        width = max(width, min(target.vector_bits * _REGISTERS_FOR_SUMS // usual_bits, _WIDEST))
    if width < _WIDEST_FOR_WORDS and not in_loops and _has_spare_registers(data, memory.layout, 2 * width, target):
        width *= 2
    if has_totals and not target.memory_operands:
        width = _width_for_totals(cell, memory.layout, width, target)
    elif has_totals and len(data) > _LONG and not in_loops and _is_full_of_totals(cell, memory.layout, width, target):
        width = max(width // 2, _NARROWEST)
    if cell.find(Op.COUNT_BIN):  # which is done lane by lane, so that more lanes only crowd the registers
        width = min(width, _WIDEST_FOR_WORDS)
    return width, types.integer(min(usual_bits, _WORD))


def _data_instructions(cell: Function) -> list[Instruction]:
    """The instructions that work on what cells hold, as opposed to where they are. Booleans do not count."""
    users, from_x = cell.users(), varying_values(cell)
    addressing: set[Value] = set()
    for instruction in reversed([*cell.instructions()]):
        only_feeds_addresses = bool(users[instruction]) and addressing.issuperset(users[instruction])
        if instruction.type.is_pointer or (only_feeds_addresses and instruction.op is not Op.LOAD):
            addressing.add(instruction)
    return [i for i in cell.instructions() if i in from_x and i not in addressing and i.type.scalar.bits > 1]


def _usual_bits(data: list[Instruction], layout: Layout) -> int:
    """The size of value that accounts for the most bits computed, rounded up to a power of two."""
    bits_computed: Counter[int] = Counter()
    for instruction in data:
        only_moves = instruction.op in (Op.LOAD, Op.INSERTELEMENT)
        if not only_moves and not _is_long_counter(instruction):
            bits = layout.bits(instruction.type)
            bits_computed[bits] += bits
    usual = max(bits_computed, key=bits_computed.__getitem__, default=_WORD)
    return max(1 << (usual - 1).bit_length(), _BYTE)


def _is_long_counter(instruction: Instruction) -> bool:
    """Whether it is a loop's counter, or its next value, that LLVM has widened. Only lane 0 is computed, as a rule."""
    phi = split_constant(instruction)[0] if instruction.type is I64 else None
    return isinstance(phi, Instruction) and phi.op is Op.PHI and steps_by_constant(phi)


def _registers(data: list[Instruction], in_loops: set[Instruction], has_totals: bool, target: Target) -> int:
    """The number of registers to give each value.

    Several hide the latency of float arithmetic, and are worth a few spills. Integer arithmetic has little to hide,
    and values that stay alive round a loop cannot afford to be spilled.
    """
    looping, has_lookups = has_totals or bool(in_loops), _has_lookups(data)
    has_bytes = any(i.op in _BRING_BYTES and i.type is I8 for i in data)
    if len(data) <= _TINY and has_bytes and not has_lookups:
        return _WORD // _BYTE  # so that the bytes fill one register
    if target.memory_operands and in_loops and _iterates(list(in_loops)):
        wanted = 2 if _carries_many_floats(in_loops, target) else _REGISTERS_WHILE_WAITING
    elif looping:
        wanted = 2
    elif len(data) <= _NEARLY_A_COPY and target.memory_operands and not has_lookups:
        wanted = 4  # or the loop's own instructions would count
    elif sum(i.type.is_float for i in data) < _FLOAT_SHARE * len(data):
        wanted = 2 if len(data) <= _SHORT else 1
    else:
        wanted = 4 if len(data) <= _LONG else 2
    if target.memory_operands:  # an instruction can read a spilled value where it lies, so spills cost little
        return wanted
    is_crowded = has_lookups or any(map(is_slow, in_loops)) or (len(data) > _TINY and not looping)
    return min(wanted, 1 if is_crowded and target.vector_registers < _MANY_REGISTERS else 2)


def _is_shuffled_lookup(instruction: Instruction, memory: CellMemory, target: Target) -> bool:
    if instruction.op is Op.LOAD:
        return bool(small_table(instruction, memory, target, BEST_WIDTH))
    return instruction.type is I8 and bool(curve_called(memory.module, instruction)) and shuffles_any_byte_table(target)


def _width_for_totals(cell: Function, layout: Layout, width: int, target: Target) -> int:
    """Totals stay alive all through the row, so they may have no more than half the registers."""
    is_crowded = 2 * width * _bits_of_locals(cell, layout) > target.vector_registers * target.vector_bits
    return width // 2 if is_crowded and width > target.vector_bits // I16.bits else width


def _is_full_of_totals(cell: Function, layout: Layout, width: int, target: Target) -> bool:
    """Where spills are cheap, totals only count against the width once they alone would overflow the registers."""
    return width * _bits_of_locals(cell, layout) > target.vector_registers * target.vector_bits


def _bits_of_locals(cell: Function, layout: Layout) -> int:
    return sum(layout.bits(i.element) for i in cell.blocks[0].instructions if i.op is Op.ALLOCA)


def _has_spare_registers(data: list[Instruction], layout: Layout, width: int, target: Target) -> bool:
    """Whether this width fits. A core that runs in order has only other lanes to work on while it waits."""
    if target.vector_registers < _MANY_REGISTERS or target.memory_operands:
        return False
    return width * _most_bits_alive(data, layout) <= target.vector_registers * target.vector_bits


def _most_bits_alive(data: list[Instruction], layout: Layout) -> int:
    """The most bits that one cell holds at a time, if its instructions run in the order in which they stand."""
    values, alive, most = set(data), set[Value](), 0
    for instruction in reversed(data):
        alive.discard(instruction)
        alive.update(values.intersection(instruction.operands))
        most = max(most, sum(layout.bits(value.type) for value in alive))
    return most


def _mostly_waits(data: list[Instruction]) -> bool:
    """Whether two registers for each value would leave the processor idle, behind one long chain of floats."""
    is_of_floats = 2 * sum(i.type.is_float for i in data) >= len(data)
    return is_of_floats and _latency(data) > max(2 * len(data) / _STARTED_IN_A_CYCLE, _HIDDEN_CYCLES)


def longest_chain(cycles: Mapping[Instruction, int]) -> int:
    """The cycles before all results are known, given those of each instruction, in order."""
    ready = defaultdict[Value, int](int)
    for instruction, own in cycles.items():
        ready[instruction] = own + max([0, *map(ready.__getitem__, instruction.operands)])
    return max(ready.values(), default=0)


def _latency(data: list[Instruction]) -> int:
    return longest_chain({instruction: cycles_of(instruction) for instruction in data})


def cycles_of(instruction: Instruction) -> int:
    """Before its result can be used."""
    return _SLOW_CYCLES if is_slow(instruction) else _FLOAT_CYCLES if instruction.operation in _ROUNDS else 1


def _waits_for_sums(cell: Function, data: list[Instruction]) -> bool:
    """Whether the cell's loops do so little that each round mostly waits for the float sum of the round before."""
    floats = {instruction for instruction in data if instruction.type.is_float}
    rounds = [sum(i in floats for block in loop.blocks for i in block.instructions) for loop in Flow(cell).loops]
    is_light = len(data) <= _TINY and not _has_lookups(data)
    return is_light and bool(rounds) and all(1 < count <= _SHORT_ROUND for count in rounds)


def _has_one_sum(in_loops: set[Instruction], data: list[Instruction]) -> bool:
    """Whether the cell's loops only load numbers and add their products to a sum, each waiting for the one before."""
    work = [i for i in data if i in in_loops and i.op not in (Op.LOAD, Op.PHI)]
    sums = {i.arguments[-1] for i in work if i.intrinsic is Intrinsic.FMA}
    is_one_chain = sum(isinstance(start, Instruction) and start.op is Op.PHI for start in sums) <= _LOOPS_OF_A_WALK
    return bool(work) and len(sums) == len(work) <= _TINY and is_one_chain and not _has_lookups(data)


def _iterates(work: list[Instruction]) -> bool:
    """Whether a cell's loops only compute floats from floats, so that each round has to wait for the last."""
    return any(i.type.is_float for i in work) and not any(i.op is Op.LOAD for i in work)


def _carries_many_floats(in_loops: set[Instruction], target: Target) -> bool:
    """Whether what the loops carry from round to round would fill all the registers, at several for each value."""
    carried = sum(i.op is Op.PHI and i.type is FLOAT for i in in_loops)
    return carried * _REGISTERS_WHILE_WAITING >= target.vector_registers


def _waits_for_lookups(data: list[Instruction], registers: int, usual_bits: int) -> bool:
    """Whether a chunk has too few cells to keep the processor busy on the way to a table and back."""
    is_narrow = registers == 1 or (usual_bits > _LARGEST_NUMBER and len(data) <= _TINY)
    return is_narrow and _has_lookups(data)


def _has_lookups(data: list[Instruction]) -> bool:
    """Whether some load's address comes from another load."""
    loads = [instruction for instruction in data if instruction.op is Op.LOAD]
    return not sources(load.address for load in loads).isdisjoint(loads)
