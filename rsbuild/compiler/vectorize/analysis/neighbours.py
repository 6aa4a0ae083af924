"""Finds the gathers that read side by side, so that one wider load for each lane can serve them all.

    u = plane[i];  v = plane[i + 1];        ->      pair = the two bytes at plane[i];  u = pair & 255;  v = pair >> 8

The loads stand in one block with no write between them, so the same lanes make them all and memory does not change
meanwhile. Their addresses differ by constants, modulo 2**32. As all lie within one object, which is smaller than 2**31
bytes, those are the true distances, and the bytes between them exist.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import groupby

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.vectorize.analysis.addresses import is_dense
from rsbuild.compiler.vectorize.analysis.shapes import Shapes
from rsbuild.compiler.vectorize.memory import Access, Storage, terms_of

_SPANS = (32, 16, 8, 4, 2)  # bytes; the longest takes two loads, but still only one address
_MOST_PARTS = 4  # of a span, as more take too many shuffles to part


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
        terms = terms_of(access.address)
        offset = terms.pop(None, 0)
        families[access.size, frozenset(term for term in terms.items() if term[1])][access] = offset
    return list(families.values())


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
