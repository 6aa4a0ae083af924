"""Lets lanes keep their own share of an atomic sum that cells read only to see that it is far from overflowing.

    before                                  after
    if (sums[0] < 2000000000)               expect(sums[0] < 1000000000);       as it was before this run of chunks
        rsAtomicAdd(&sums[0], v);           own[lane] += v;
                                            expect((uint)own[lane] < 1000000000 / 32);

There are at most 32 lanes, so what they have held back is always less than the other half of the ceiling. The true sum
is then below it, just as the stale one that the cell now tests.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.types import I32, VOID
from rsbuild.compiler.ir.values import Int, Value

_LOWEST_CEILING = 1 << 24  # a lower one is meant to be reached
_MOST_LANES = 32


def ceiling_of(accesses: set[Instruction], users: Mapping[Value, Sequence[Instruction]]) -> int | None:
    """The least number that a sum is compared with, if all else that happens to it is atomic additions."""
    loads = [access for access in accesses if access.op is Op.LOAD]
    additions = [access for access in accesses if access.update is Update.ADD and not users[access]]
    is_of_ints = all(access.accessed_type is I32 for access in accesses)
    if not (loads and additions and is_of_ints) or {*loads, *additions} != accesses:
        return None
    tests = [user for load in loads for user in users[load]]
    limits = [test.right.value for test in tests if test.op is Op.ICMP and isinstance(test.right, Int)]
    is_far = bool(limits) and len(limits) == len(tests) and min(limits) >= _LOWEST_CEILING
    return min(limits) if is_far else None


def read_stale(builder: Builder, load: Instruction, ceiling: int) -> Value:
    """Any sum from 0 up to the ceiling gives each comparison the same answer."""
    stale = builder.emit(Instruction(Op.PEEK, I32, [load.address]))
    _expect_below(builder, stale, ceiling // 2)
    return stale


def expect_small_share(builder: Builder, share: Value, ceiling: int) -> None:
    _expect_below(builder, share, ceiling // 2 // _MOST_LANES)


def _expect_below(builder: Builder, value: Value, limit: int) -> None:
    builder.emit(Instruction(Op.EXPECT, VOID, [builder.compare(Predicate.ULT, value, limit)]))
