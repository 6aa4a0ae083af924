"""Estimates how many times faster a plan is than the scalar row.

Each instruction is priced twice: once for every cell of a chunk, and once as the vector code would do it. The unit is
one simple instruction, such as an addition. With eight lanes of 32 bits, in registers of 128:

                            scalar      vector
    v = in[x]               8           2           one load for each register
    w = v + 1               8           2
    t = table[w]            8           31.2        eight loads, each with its lane's way out of and into a vector

So a kernel that is mostly lookups stays scalar. `chances.py` weighs the blocks. The estimate only chooses between plans
that are all safe, and a bad one costs nothing but speed. Its numbers are rules of thumb, the same for every target.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import can_trap, is_pure
from rsbuild.compiler.ir.opcodes import Op, Update
from rsbuild.compiler.ir.types import DOUBLE, HALF, I32, Type
from rsbuild.compiler.ir.values import Int
from rsbuild.compiler.vectorize.analysis.addresses import can_mask, is_contiguous, is_dense
from rsbuild.compiler.vectorize.analysis.chances import Chances
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.analysis.progressions import pattern_of
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.memory import Access, Storage, constant_factor, constant_offset
from rsbuild.compiler.vectorize.native import moves_words
from rsbuild.compiler.vectorize.prepare.tables import small_table
from rsbuild.compiler.vectorize.prepare.tabulate import curve_called
from rsbuild.model.target import Target

# The cost of a scalar instruction.
_LOOP_OVERHEAD = 1.0  # of either row, which also keeps the ratio of an empty kernel defined
_FOLDED = 0.3  # a cast or an address, which is often part of the instruction that uses it
_BYTE_HANDLING = 0.6  # a shift or mask of a word, which is often just a byte's way in or out
_WRONG_GUESSES = 2  # the share in them of a branch that data decides
_CONVERSION = 2  # between an integer and a float, which also moves it to another kind of register
_SLOW = 4  # a square root, a division of floats, or a division of integers by a constant
_DIVISION = 8  # of integers, by a variable
_CALL = 20  # or an atomic operation

# The vector code's cost for each lane.
_LANE_MOVES = 2  # taking the operands out of vectors and putting the result into one
_GATHER_PENALTY = 1.3  # a factor on that for loads, whose addresses must be worked out too
_SPACED_LOAD = 2  # a step to the next address, and a load into its lane; or an index, and a whole short vector
_PICKED_MEMBER = 2  # more for a number in a large cell, which scalar code loads as part of its arithmetic
_SERIAL_ADDRESS = 1.25  # fetching the address of a serial or scattered access
_MASKED_SCATTER = 7  # a round of the loop over the active lanes
_NEW_KEYS = 0.6  # the share of the lanes that do not repeat their neighbours' work
_COUNT = 4  # adding to a bin of the row's own table

# Its cost for each register.
_SHUFFLED_LOAD = 3  # of lanes that are close together but not adjacent
_SORTED_LOAD = 3  # picking one of the neighbours that each lane has loaded together
_TRANSPOSED_LOAD = 5  # of lanes that each walk along their own row
_STORE = 1.5  # which may need its channels interleaved, or a mask tested
_MOST_FIELDS = 8  # of one size in a cell, beyond which interleaving them costs as much as storing lane by lane
_PRIVATE_STORE = 3  # a load, a blend and a store
_PART_STORE = 6  # of a chunk that ends early, which may hold up the next row's loads
_EDGE = 2  # working out and testing the mask for one way out of a block
_CAST = 0.5  # at least
_DIVISION_PENALTY = 2  # a factor on the scalar cost, as vector units divide integers by a roundabout way

_BET = 2  # a comparison and a branch, once for the chunk

_CONVERSIONS = (Op.SITOFP, Op.UITOFP, Op.FPTOSI, Op.FPTOUI, Intrinsic.FPTOSI_SAT)
_INDEX_SCALES = (2, 4, 8)
_ATOMICS = (Op.ATOMICRMW, Op.CMPXCHG, Op.COUNT_BIN)
_FOLDED_OPS = (Op.GETELEMENTPTR, Op.BITCAST, Op.FREEZE, Op.SEXT, Op.ZEXT, Op.TRUNC)


def estimate_gain(plan: Plan, target: Target) -> float:
    """The scalar row's cost for one chunk's cells, divided by the vector code's."""
    shapes, structure, chances = plan.shapes, plan.structure, Chances(plan)
    pricing = _VectorPricing(plan, target, chances.ragged)
    scalar = wide = _LOOP_OVERHEAD
    atomic_slots = {total.slot for total in plan.facts.totals if total.atomic}
    for block in structure.order:
        if block in structure.cold:
            continue
        for_cell, for_chunk = 0.0, pricing.blends(block) if block in chances.scattering else 0
        for instruction in block.instructions:
            if shapes.stage(instruction) > Stage.ROW and not _is_free(instruction, plan):
                was_atomic = instruction.op is Op.STORE and instruction.address in atomic_slots
                for_cell += _CALL if was_atomic else _scalar_cost(instruction)
                for_chunk += pricing.cost(instruction)
        for_cell += _WRONG_GUESSES if chances.is_erratic(block.terminator) else 0
        scalar += chances.scalar(block) * for_cell * shapes.width
        wide += chances.wide(block) * for_chunk
    return scalar / wide


def _is_free(instruction: Instruction, plan: Plan) -> bool:
    """A phi is no instruction, and an access adds a constant, or scales its index by the element's size, by itself."""
    if instruction.op is Op.GETELEMENTPTR:
        return isinstance(instruction.right, Int)
    if constant_factor(instruction) in _INDEX_SCALES:
        return all(user.op is Op.GETELEMENTPTR for user in plan.users[instruction])
    return instruction.op is Op.PHI


def scalar_work(plan: Plan) -> float:
    """The cost of one cell, if it takes every branch."""
    structure = plan.structure
    blocks = (block for block in structure.order if block not in structure.cold)
    return sum(structure.flow.frequency(block) * sum(map(_scalar_cost, block.instructions)) for block in blocks)


def is_slow(instruction: Instruction) -> bool:
    """Whether the instruction needs the floating-point divider."""
    return instruction.operation in (Op.FDIV, Intrinsic.SQRT)


def _is_call(instruction: Instruction) -> bool:
    """Whether the instruction ends up as a call. No processor has a remainder of floats."""
    return instruction.op is Op.FREM or (instruction.op is Op.CALL and not is_pure(instruction))


def _clears_a_part(instruction: Instruction) -> bool:
    """Whether it stores 0 to a member or an element, as a rule together with its neighbours."""
    is_zero = instruction.op is Op.STORE and instruction.stored_value == Int(I32, 0)
    return is_zero and constant_offset(instruction.address)[1] > 0


def _scalar_cost(instruction: Instruction) -> float:
    op = instruction.op
    if op in _ATOMICS or _is_call(instruction):
        return _CALL
    if op in _FOLDED_OPS or _clears_a_part(instruction):
        return _FOLDED
    if op in (Op.AND, Op.OR, Op.SHL, Op.LSHR) and instruction.type is I32:
        return _BYTE_HANDLING
    if can_trap(instruction):
        return _DIVISION
    if instruction.operation in _CONVERSIONS:
        return _CONVERSION
    return _SLOW if is_slow(instruction) or op.is_division else 1


def _number_types(instruction: Instruction) -> list[Type]:
    """The types of an instruction's result and operands, apart from pointers."""
    return [value.type for value in (instruction, *instruction.operands) if not value.type.is_pointer]


class _VectorPricing:
    """Prices instructions as the emitter would write them for one chunk."""

    def __init__(self, plan: Plan, target: Target, ragged: set[Block]) -> None:
        self._plan, self._shapes, self._target, self._ragged = plan, plan.shapes, target, ragged
        self._width, self._memory, self._layout = plan.width, plan.memory, plan.facts.layout

    def cost(self, instruction: Instruction) -> float:
        access = self._memory.accesses.get(instruction)
        if self._shapes.of(instruction):  # only lane 0 is computed
            return _scalar_cost(instruction) + _BET * len(self._shapes.bets(instruction))
        if instruction in self._plan.repeats:
            return self._width * _NEW_KEYS
        if instruction.update is Update.CAPPED_ADD:  # one serves the chunk
            return _CALL + _EDGE * self._registers(instruction)
        if instruction.op is Op.COUNT_BIN:
            return _COUNT * self._width
        if curve_called(self._memory.module, instruction):  # it is looked up
            return self._width * (1 + _LANE_MOVES)
        if instruction in self._plan.serial:
            return self._width * self._in_turn(instruction)
        if access:
            return self._write(access) if access.writes else self._load(access)
        if instruction.op.is_terminator or instruction.op is Op.EXPECT:
            return _EDGE * self._registers(instruction) * len(instruction.blocks or instruction.operands)
        if instruction.op is Op.GETELEMENTPTR:  # the access that uses it pays
            return 0
        return self._arithmetic(instruction)

    def blends(self, block: Block) -> float:
        """Choosing each phi's value, where lanes come by different ways."""
        if block in self._shapes.together:
            return 0
        return sum(self._registers(phi) * (len(set(phi.operands)) - 1) for phi in block.phis)

    def _registers(self, instruction: Instruction) -> float:
        """The number of registers that the instruction's largest value fills."""
        bits = max(map(self._layout.bits, _number_types(instruction)), default=0)
        return max(1, bits * self._width / self._target.vector_bits)

    def _by_lane(self, instruction: Instruction) -> float:
        return self._width * (_scalar_cost(instruction) + _LANE_MOVES)

    def _in_turn(self, instruction: Instruction) -> float:
        """For each lane. It fetches the vector code's numbers from the stack, which arithmetic can often fold in."""
        numbers = (v for v in instruction.operands if v not in self._plan.serial and not v.type.is_pointer)
        fetches = sum(not self._shapes.is_uniform(number) for number in numbers)
        if not instruction.op.is_access:
            return _scalar_cost(instruction) + _FOLDED * fetches
        address = 0 if self._shapes.is_uniform(instruction.address) else _SERIAL_ADDRESS
        return _scalar_cost(instruction) + fetches + address

    def _load(self, access: Access) -> float:
        shape = self._shapes.of(access.address)
        if shape is None and (table := small_table(access.instruction, self._memory, self._target, self._width)):
            return table.cost
        if access in self._plan.walks:
            return self._registers(access.instruction) * _TRANSPOSED_LOAD
        if not is_dense(access, shape):
            return self._gather(access)
        if self._is_cut_short(access):
            return self._width * _MASKED_SCATTER
        return self._registers(access.instruction) * (1 if is_contiguous(access, shape) else _SHUFFLED_LOAD)

    def _gather(self, access: Access) -> float:
        neighbours = self._plan.neighbours.get(access)
        share = 1 / len(neighbours.starts) if neighbours else 1
        if neighbours and neighbours.span.bit_count() > 1:  # it takes two loads
            share *= 2
        sorting = self._registers(access.instruction) * _SORTED_LOAD if neighbours else 0
        if access.instruction.type.is_vector or pattern_of(access.address, self._shapes):
            stream = self._plan.streams.get(access)
            is_member = stream and stream.cells and not access.instruction.type.is_vector
            return self._width * (_SPACED_LOAD + (_PICKED_MEMBER if is_member else 0)) * share + sorting
        penalty = 1 if moves_words(self._target) else _GATHER_PENALTY
        return self._by_lane(access.instruction) * penalty * share + sorting

    def _write(self, access: Access) -> float:
        instruction, stream = access.instruction, self._plan.streams.get(access)
        if instruction.op is not Op.STORE:
            return self._by_lane(instruction)
        if all(map(self._shapes.is_uniform, instruction.operands)):  # one store serves all lanes
            return _scalar_cost(instruction)
        if self._shapes.is_uniform(access.address):  # the last active lane's does
            return self._registers(instruction) + _MASKED_SCATTER
        is_in_small_cell = stream and stream.cells and abs(stream.stride or 0) <= _MOST_FIELDS * access.size
        is_whole = is_contiguous(access, self._shapes.of(access.address)) or is_in_small_cell
        if is_whole and access.within(Storage.PRIVATE):
            return self._registers(instruction) * _PRIVATE_STORE
        if is_whole and not self._is_cut_short(access):
            return self._registers(instruction) * (_PART_STORE if self._plan.facts.fewest_cells else _STORE)
        is_masked = self._shapes.is_masked(self._plan.structure.block_of[instruction])
        return self._width * (_MASKED_SCATTER if is_masked else self._scattered_store(instruction))

    def _scattered_store(self, store: Instruction) -> float:
        """For each lane. Only what differs between lanes has to be taken out of a vector."""
        value = 0 if self._shapes.is_uniform(store.stored_value) else _LANE_MOVES
        return 1 + value + (0 if self._shapes.of(store.address) else _SERIAL_ADDRESS)

    def _is_cut_short(self, access: Access) -> bool:
        """Whether an access whose lanes lie together is made lane by lane all the same, as some are mostly idle."""
        is_in_step = access.writes and self._plan.writing is Writing.IN_STEP
        is_ragged = is_in_step and self._plan.structure.block_of[access.instruction] in self._ragged
        if not (is_ragged or self._plan.facts.fewest_cells) or access.within(Storage.PRIVATE, Storage.SCRATCH):
            return False
        return not can_mask(self._target, access, self._shapes.of(access.address))

    def _arithmetic(self, instruction: Instruction) -> float:
        alone, channels = _scalar_cost(instruction), instruction.type.lanes
        if is_slow(instruction) and not self._target.vector_division:  # each lane goes through the scalar divider
            return self._width * alone * channels
        if not self._has_vector_form(instruction):
            return self._by_lane(instruction) * channels
        each = 1 if instruction.operation in _CONVERSIONS else max(alone, _CAST if instruction.op.is_cast else 1)
        return self._registers(instruction) * each * (_DIVISION_PENALTY if can_trap(instruction) else 1)

    def _has_vector_form(self, instruction: Instruction) -> bool:
        scalars, has_doubles = {type.scalar for type in _number_types(instruction)}, self._target.vector_doubles
        if not is_pure(instruction) or _is_call(instruction):
            return False
        if instruction.op.is_division:  # by a number that changes, it goes through doubles
            is_multiplication = not can_trap(instruction) or self._shapes.stage(instruction.right) is Stage.ROW
            return instruction.type.scalar.bits <= I32.bits and (has_doubles or is_multiplication)
        return HALF not in scalars and (has_doubles or DOUBLE not in scalars)
