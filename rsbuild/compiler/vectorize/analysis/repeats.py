"""Finds the part of a resampling kernel that neighbouring cells have in common when they read the same pixels.

    i = (int)(x * scale);                       the *key*, a coordinate that comes from a float
    a = p[i + 1] - p[i - 1];                    depends on x only through the key
    out = a * t + ...;                          does not

Equal keys give equal results, as the part reads only objects which the row has checked that it does not write. It lies
in a block that every lane runs, with no guard in it, so it may run as soon as the keys are known.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.conversions import TO_INTEGER
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, I32
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.analysis.shapes import Shapes
from rsbuild.compiler.vectorize.memory import Access, sources
from rsbuild.compiler.vectorize.native import BLOCK_BITS
from rsbuild.compiler.vectorize.prepare.scalarize import inputs

COLOUR = types.vector(FLOAT, 4)
_FEWEST_LOADS = 8
_LEAST_WORK = 3  # instructions on whole pixels, for each result
_MOST_RESULTS = 256  # in all the lanes of a chunk


@dataclass(frozen=True, eq=False)
class Repeated:
    keys: list[Instruction]
    steps: list[Instruction]  # in order
    results: list[Instruction]  # the colours among them that the rest of the cell uses


def find_repeats(shapes: Shapes, is_still: Callable[[Access], bool]) -> dict[Instruction, Repeated]:
    """By each of the steps that work on whole pixels. `is_still` says that the row cannot change what is read."""
    gathers = [a for a in shapes.memory.shared if a.instruction.type.is_vector and not shapes.of(a.address)]
    if len(gathers) < _FEWEST_LOADS or shapes.memory.target.vector_bits != BLOCK_BITS:
        return {}
    loads = dict.fromkeys(a.instruction for a in gathers if a.instruction.op is Op.LOAD and is_still(a))
    blocks = dict.fromkeys(shapes.structure.block_of[load] for load in loads)
    parts = filter(None, (_find_part(block, loads, shapes) for block in blocks))
    return {step: part for part in parts for step in part.steps if step.type.is_vector}


def _find_part(block: Block, loads: Iterable[Instruction], shapes: Shapes) -> Repeated | None:
    code, readable = block.instructions, set(loads)
    if shapes.is_masked(block) or block in shapes.structure.flow.loop_of or any(i.op is Op.EXPECT for i in code):
        return None
    addressing = sources(i.address for i in code if i in readable)
    keys = [i for i in code if i.operation in TO_INTEGER and i.type is I32 and i in addressing and not shapes.of(i)]
    decided = set[Value](keys)

    def is_known(value: Value) -> bool:
        """A run goes on from one chunk to the next, so it is not enough that a chunk's lanes agree."""
        return value in decided or shapes.is_setting(value)

    for i in code:
        if not shapes.of(i) and (is_pure(i) or i in readable) and all(map(is_known, inputs(i))):
            decided.add(i)
    steps, users = [i for i in code if i in decided and i not in keys], shapes.facts.function.users()
    results = [i for i in steps if i.type.is_vector and not decided.issuperset(users[i])]
    if not results or any(result.type is not COLOUR for result in results):
        return None
    is_heavy = sum(i.op is Op.LOAD for i in steps) >= _FEWEST_LOADS
    is_heavy &= sum(i.type.is_vector for i in steps) >= _LEAST_WORK * len(results)
    is_in_order = code.index(keys[-1]) < code.index(results[0])
    fits = shapes.width * len(results) <= _MOST_RESULTS
    return Repeated(keys, steps, results) if is_heavy and is_in_order and fits else None
