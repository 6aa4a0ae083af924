"""Finds the gathers that read side by side, so that one wider load for each lane can serve them all.

    u = plane[i];  v = plane[i + 1];        ->      pair = the two bytes at plane[i];  u = pair & 255;  v = pair >> 8

The loads stand in one block with no write between them, so the same lanes make them all and memory does not change
meanwhile. Their addresses differ by constants, modulo 2**32. As all lie within one object, which is smaller than 2**31
bytes, those are the true distances, and the bytes between them exist.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import groupby

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.analysis.addresses import is_dense
from rsbuild.compiler.vectorize.analysis.shapes import Shapes
from rsbuild.compiler.vectorize.memory import Access, Storage, constant_factor

_SPANS = (16, 8, 4, 2)  # bytes that one load can read
_MOST_PARTS = 4  # of a span, as more take too many shuffles to part
_DEEPEST = 10  # instructions between an address and its terms


@dataclass(frozen=True, eq=False)
class Neighbours:
    starts: dict[Access, int]  # of each load within the span, in the order of the script
    span: int


def find_neighbours(shapes: Shapes, unwanted: Container[Instruction]) -> dict[Access, Neighbours]:
    found: dict[Access, Neighbours] = {}
    for block in shapes.structure.order:
        accesses = filter(None, map(shapes.memory.accesses.get, block.instructions))
        for _, run in groupby(accesses, key=lambda access: access.writes):
            gathers = [a for a in run if a.instruction not in unwanted and _is_gather(a, shapes)]
            for offsets in _families(gathers) if len(gathers) > 1 else ():
                found |= {access: group for group in _groups(offsets) for access in group.starts}
    return found


def _is_gather(access: Access, shapes: Shapes) -> bool:
    is_plain = not (access.writes or access.within(Storage.PRIVATE) or access.instruction.type.is_pointer)
    return is_plain and not is_dense(access, shapes.of(access.address))


def _families(gathers: list[Access]) -> list[dict[Access, int]]:
    """Sorts out the loads of one size whose addresses differ only by constants, and gives those."""
    families: defaultdict[object, dict[Access, int]] = defaultdict(dict)
    for access in gathers:
        terms: Counter[Value | None] = Counter()
        _add_terms(terms, access.address, 1, _DEEPEST)
        offset = terms.pop(None, 0)
        families[access.size, frozenset(term for term in terms.items() if term[1])][access] = offset
    return list(families.values())


def _add_terms(terms: Counter[Value | None], value: Value, times: int, depth: int) -> None:
    """Adds a multiple of a value to a sum, whose constant is kept under None."""
    step = value if isinstance(value, Instruction) and depth else None
    if isinstance(value, Int):
        terms[None] += times * value.value
    elif step and step.op in (Op.ADD, Op.SUB, Op.GETELEMENTPTR):
        _add_terms(terms, step.left, times, depth - 1)
        _add_terms(terms, step.right, -times if step.op is Op.SUB else times, depth - 1)
    elif step and step.op in (Op.SEXT, Op.ZEXT) and step.source.type is I32:
        _add_terms(terms, step.source, times, depth - 1)
    elif step and (factor := constant_factor(step)) is not None:
        _add_terms(terms, step.left, times * factor, depth - 1)
    else:
        terms[value] += times


def _groups(offsets: dict[Access, int]) -> Iterator[Neighbours]:
    """From the lowest address up, takes the longest span that starts and ends with a load."""
    waiting = dict(offsets)
    while waiting:
        lowest = min(waiting, key=waiting.__getitem__)
        size, first = lowest.size, waiting[lowest]
        starts = {access: at - first for access, at in waiting.items() if (at - first) % size == 0}
        spans = (span for span in _SPANS if size < span <= size * _MOST_PARTS and span - size in starts.values())
        span = next(spans, size)
        members = {access: start for access, start in starts.items() if start < span}
        if span > size:
            yield Neighbours(members, span)
        waiting = {access: at for access, at in waiting.items() if access not in members}
