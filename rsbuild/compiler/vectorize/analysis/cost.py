"""Estimates how many times faster a plan is than the scalar row.

Each instruction is priced twice: once for every cell of a chunk, and once as the vector code would do it. The unit is
one simple instruction, such as an addition. With eight lanes of 32 bits, in registers of 128:

                            scalar      vector
    v = in[x]               8           2           one load for each register
    w = v + 1               8           2
    t = table[w]            8           31.2        eight loads, each with its lane's way out of and into a vector

So a kernel that is mostly lookups stays scalar. The estimate only chooses between plans that are all safe, and a bad
one costs nothing but speed. Its numbers are rules of thumb, and the same for every target.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import can_trap, is_pure
from rsbuild.compiler.ir.opcodes import Op, Update
from rsbuild.compiler.ir.types import DOUBLE, HALF, I32, Type
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.analysis.addresses import can_mask, is_contiguous, is_dense
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.progressions import pattern_of
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.memory import Access, Storage
from rsbuild.compiler.vectorize.native import moves_words
from rsbuild.compiler.vectorize.prepare.tables import small_table
from rsbuild.compiler.vectorize.prepare.tabulate import curve_called
from rsbuild.model.target import Target

# How often a block runs.
_CHANCE_OF_BRANCH = 0.7  # that a cell gets past one condition
_MASKED_EXPONENT = 0.25  # a masked block runs if any lane wants it, so its chance is taken to this power, nearer 1
_SLOWEST_LANE = 1.25  # the rounds of a loop that the last lane to leave it makes, over those of the average lane

# The cost of a scalar instruction.
_LOOP_OVERHEAD = 1.0  # of either row, which also keeps the ratio of an empty kernel defined
_FOLDED = 0.3  # a cast or an address, which is often part of the instruction that uses it
_BYTE_HANDLING = 0.6  # a shift or mask of a word, which is often just a byte's way in or out
_SLOW = 4  # a square root, a division of floats, or a division of integers by a constant
_DIVISION = 8  # of integers, by a variable
_CALL = 20  # or an atomic operation

# The vector code's cost for each lane.
_LANE_MOVES = 2  # taking the operands out of vectors and putting the result into one
_GATHER_PENALTY = 1.3  # a factor on that for loads, whose addresses must be worked out too
_SPACED_LOAD = 2  # a step to the next address, and a load into its lane; or an index, and a whole short vector
_SERIAL_ADDRESS = 1.25  # fetching the address of a serial access
_MASKED_SCATTER = 7  # a round of the loop over the active lanes
_NEW_KEYS = 0.6  # the share of the lanes that do not repeat their neighbours' work
_COUNT = 4  # adding to a bin of the row's own table

# Its cost for each register.
_SHUFFLED_LOAD = 3  # of lanes that are close together but not adjacent
_TRANSPOSED_LOAD = 5  # of lanes that each walk along their own row
_STORE = 1.5  # which may need its channels interleaved, or a mask tested
_MOST_FIELDS = 8  # of one size in a cell, beyond which interleaving them costs as much as storing lane by lane
_PRIVATE_STORE = 3  # a load, a blend and a store
_PART_STORE = 6  # of a chunk that ends early, which may hold up the next row's loads
_EDGE = 2  # working out and testing the mask for one way out of a block
_CAST = 0.5  # at least
_DIVISION_PENALTY = 2  # a factor on the scalar cost, as vector units divide integers by a roundabout way

_BET = 2  # a comparison and a branch, once for the chunk

_ATOMICS = (Op.ATOMICRMW, Op.CMPXCHG, Op.COUNT_BIN)
_FOLDED_OPS = (Op.GETELEMENTPTR, Op.BITCAST, Op.FREEZE, Op.SEXT, Op.ZEXT, Op.TRUNC)


def estimate_gain(plan: Plan, target: Target) -> float:
    """The scalar row's cost for one chunk's cells, divided by the vector code's."""
    shapes, structure, pricing = plan.shapes, plan.structure, _VectorPricing(plan, target)
    scalar = wide = _LOOP_OVERHEAD
    scattered = _chosen_by_data(plan)
    scattering = _in_scattering_loops(plan)
    atomic_slots = {total.slot for total in plan.facts.totals if total.atomic}
    for block in structure.order:
        if block in structure.cold:
            continue
        rounds = structure.flow.frequency(block)
        chance = _CHANCE_OF_BRANCH ** structure.depth[block]
        wide_chance = chance**_MASKED_EXPONENT if shapes.is_masked(block) and block in scattered else chance
        if block in scattering:
            wide_chance *= _SLOWEST_LANE
            wide += rounds * wide_chance * pricing.blends(block)
        for instruction in block.instructions:
            if shapes.stage(instruction) > Stage.ROW and instruction.op is not Op.PHI:
                was_atomic = instruction.op is Op.STORE and instruction.address in atomic_slots
                scalar += rounds * chance * (_CALL if was_atomic else _scalar_cost(instruction)) * shapes.width
                wide += rounds * wide_chance * pricing.cost(instruction)
    return scalar / wide


def scalar_work(plan: Plan) -> float:
    """The cost of one cell, if it takes every branch."""
    structure = plan.structure
    blocks = (block for block in structure.order if block not in structure.cold)
    return sum(structure.flow.frequency(block) * sum(map(_scalar_cost, block.instructions)) for block in blocks)


def _in_scattering_loops(plan: Plan) -> set[Block]:
    """The blocks of loops that lanes leave at different times, and that write.

    A loop of mere arithmetic is not charged for its idle lanes, as its scalar form mostly waits for results.
    """
    writing = {plan.structure.block_of[write.instruction] for write in plan.memory.writes}
    loops = (loop for loop in plan.shapes.divergent_loops if not writing.isdisjoint(loop.blocks))
    return {block for loop in loops for block in loop.blocks}


def _chosen_by_data(plan: Plan) -> set[Block]:
    """The blocks that lie under a test of what cells hold. A test of where they are seldom divides a chunk."""
    shapes, structure = plan.shapes, plan.structure
    from_data: set[Value] = set()
    found: set[Block] = set()
    has_parted = False  # whether any branch so far has tested data
    for block in structure.order:
        parent = structure.head(structure.parent[block]) if block in structure.parent else block
        if parent in found or block in structure.flow.loop_of or (has_parted and block not in structure.follows):
            found.add(block)
        for instruction in block.instructions:
            brings_data = instruction.op is Op.LOAD or (instruction.op is Op.PHI and has_parted)
            if not shapes.of(instruction) and (brings_data or not from_data.isdisjoint(instruction.operands)):
                from_data.add(instruction)
        has_parted |= block.terminator in from_data
    return found


def is_slow(instruction: Instruction) -> bool:
    """Whether the instruction needs the floating-point divider."""
    return instruction.operation in (Op.FDIV, Intrinsic.SQRT)


def _is_call(instruction: Instruction) -> bool:
    """Whether the instruction ends up as a call. No processor has a remainder of floats."""
    return instruction.op is Op.FREM or (instruction.op is Op.CALL and not is_pure(instruction))


def _scalar_cost(instruction: Instruction) -> float:
    op = instruction.op
    if op in _ATOMICS or _is_call(instruction):
        return _CALL
    if op in _FOLDED_OPS:
        return _FOLDED
    if op in (Op.AND, Op.OR, Op.SHL, Op.LSHR) and instruction.type is I32:
        return _BYTE_HANDLING
    if can_trap(instruction):
        return _DIVISION
    return _SLOW if is_slow(instruction) or op.is_division else 1


def _number_types(instruction: Instruction) -> list[Type]:
    """The types of an instruction's result and operands, apart from pointers."""
    return [value.type for value in (instruction, *instruction.operands) if not value.type.is_pointer]


class _VectorPricing:
    """Prices instructions as the emitter would write them for one chunk."""

    def __init__(self, plan: Plan, target: Target) -> None:
        self._plan, self._shapes, self._target = plan, plan.shapes, target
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
            return self._width * (_scalar_cost(instruction) + (_SERIAL_ADDRESS if access else 0))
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
        if access.instruction.type.is_vector or pattern_of(access.address, self._shapes):
            return self._width * _SPACED_LOAD * share
        penalty = 1 if moves_words(self._target) else _GATHER_PENALTY
        return self._by_lane(access.instruction) * penalty * share

    def _write(self, access: Access) -> float:
        instruction, stream = access.instruction, self._plan.streams.get(access)
        if instruction.op is not Op.STORE:
            return self._by_lane(instruction)
        if all(map(self._shapes.is_uniform, instruction.operands)):  # one store serves all lanes
            return _scalar_cost(instruction)
        is_in_small_cell = stream and stream.cells and abs(stream.stride or 0) <= _MOST_FIELDS * access.size
        is_whole = is_contiguous(access, self._shapes.of(access.address)) or is_in_small_cell
        if is_whole and access.within(Storage.PRIVATE):
            return self._registers(instruction) * _PRIVATE_STORE
        if is_whole and not self._is_cut_short(access):
            return self._registers(instruction) * (_PART_STORE if self._plan.facts.fewest_cells else _STORE)
        is_masked = self._shapes.is_masked(self._plan.structure.block_of[instruction])
        return self._width * _MASKED_SCATTER if is_masked else self._by_lane(instruction)

    def _is_cut_short(self, access: Access) -> bool:
        """Whether the chunk may reach past the row's end, and must then make this access lane by lane."""
        if not self._plan.facts.fewest_cells or access.within(Storage.PRIVATE, Storage.SCRATCH):
            return False
        return not can_mask(self._target, access, self._shapes.of(access.address))

    def _arithmetic(self, instruction: Instruction) -> float:
        alone, channels = _scalar_cost(instruction), instruction.type.lanes
        if is_slow(instruction) and not self._target.vector_division:  # each lane goes through the scalar divider
            return self._width * alone * channels
        if not self._has_vector_form(instruction):
            return self._by_lane(instruction) * channels
        each = max(alone, _CAST if instruction.op.is_cast else 1)
        return self._registers(instruction) * each * (_DIVISION_PENALTY if can_trap(instruction) else 1)

    def _has_vector_form(self, instruction: Instruction) -> bool:
        scalars, has_doubles = {type.scalar for type in _number_types(instruction)}, self._target.vector_doubles
        if not is_pure(instruction) or _is_call(instruction):
            return False
        if instruction.op.is_division:  # by a number that changes, it goes through doubles
            is_multiplication = not can_trap(instruction) or self._shapes.stage(instruction.right) is Stage.ROW
            return instruction.type.scalar.bits <= I32.bits and (has_doubles or is_multiplication)
        return HALF not in scalars and (has_doubles or DOUBLE not in scalars)
