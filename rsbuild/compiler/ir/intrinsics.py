"""The intrinsic functions of LLVM that some pass treats in a way of its own."""

from __future__ import annotations

from typing import TypeAlias

from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.opcodes import Keyword, Op, Update

PREFIX = "llvm."  # of the names that LLVM reserves, for functions and for variables


class Intrinsic(Keyword):
    """Each is spelt without `llvm.` and without the types on which it is overloaded."""

    OTHER = ""  # any that is not listed

    ABS = "abs"
    SMIN = "smin"
    SMAX = "smax"
    UMIN = "umin"
    UMAX = "umax"
    CTLZ = "ctlz"
    CTTZ = "cttz"
    CTPOP = "ctpop"
    BSWAP = "bswap"
    BITREVERSE = "bitreverse"
    FSHL = "fshl"
    FSHR = "fshr"
    SADD_SAT = "sadd.sat"
    UADD_SAT = "uadd.sat"
    SSUB_SAT = "ssub.sat"
    USUB_SAT = "usub.sat"
    SCMP = "scmp"
    UCMP = "ucmp"

    FPTOSI_SAT = "fptosi.sat"
    FPTOUI_SAT = "fptoui.sat"
    IS_FPCLASS = "is.fpclass"
    FABS = "fabs"
    COPYSIGN = "copysign"
    SQRT = "sqrt"
    FMA = "fma"
    FMULADD = "fmuladd"
    MINNUM = "minnum"
    MAXNUM = "maxnum"
    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    MINIMUMNUM = "minimumnum"
    MAXIMUMNUM = "maximumnum"
    FLOOR = "floor"
    CEIL = "ceil"
    TRUNC = "trunc"
    RINT = "rint"
    NEARBYINT = "nearbyint"
    ROUND = "round"
    ROUNDEVEN = "roundeven"
    CANONICALIZE = "canonicalize"
    ARITHMETIC_FENCE = "arithmetic.fence"
    ROOT_ESTIMATE = "aarch64.neon.frsqrte"  # of 1 / sqrt(x), to 8 bits

    REDUCE_ADD = "vector.reduce.add"
    REDUCE_MUL = "vector.reduce.mul"
    REDUCE_AND = "vector.reduce.and"
    REDUCE_OR = "vector.reduce.or"
    REDUCE_XOR = "vector.reduce.xor"
    REDUCE_SMIN = "vector.reduce.smin"
    REDUCE_SMAX = "vector.reduce.smax"
    REDUCE_UMIN = "vector.reduce.umin"
    REDUCE_UMAX = "vector.reduce.umax"

    MEMCPY = "memcpy"
    MEMMOVE = "memmove"
    MEMSET = "memset"
    STACKSAVE = "stacksave"
    STACKRESTORE = "stackrestore"
    ASSUME = "assume"
    LIFETIME_START = "lifetime.start"
    LIFETIME_END = "lifetime.end"


Operation: TypeAlias = Op | Intrinsic

# These work lane by lane, and are pure.
ELEMENTWISE = frozenset({
    Intrinsic.ABS, Intrinsic.SMIN, Intrinsic.SMAX, Intrinsic.UMIN, Intrinsic.UMAX, Intrinsic.CTLZ, Intrinsic.CTTZ,
    Intrinsic.CTPOP, Intrinsic.BSWAP, Intrinsic.BITREVERSE, Intrinsic.FSHL, Intrinsic.FSHR, Intrinsic.SADD_SAT,
    Intrinsic.UADD_SAT, Intrinsic.SSUB_SAT, Intrinsic.USUB_SAT, Intrinsic.SCMP, Intrinsic.UCMP, Intrinsic.FPTOSI_SAT,
    Intrinsic.FPTOUI_SAT, Intrinsic.IS_FPCLASS, Intrinsic.FABS, Intrinsic.COPYSIGN, Intrinsic.SQRT, Intrinsic.FMA,
    Intrinsic.FMULADD, Intrinsic.MINNUM, Intrinsic.MAXNUM, Intrinsic.MINIMUM, Intrinsic.MAXIMUM, Intrinsic.MINIMUMNUM,
    Intrinsic.MAXIMUMNUM, Intrinsic.FLOOR, Intrinsic.CEIL, Intrinsic.TRUNC, Intrinsic.RINT, Intrinsic.NEARBYINT,
    Intrinsic.ROUND, Intrinsic.ROUNDEVEN, Intrinsic.CANONICALIZE, Intrinsic.ARITHMETIC_FENCE, Intrinsic.ROOT_ESTIMATE,
})  # fmt: skip
# The operation with which each of these joins the lanes of a vector of integers.
REDUCTIONS: dict[Operation, Operation] = {
    Intrinsic.REDUCE_ADD: Op.ADD,
    Intrinsic.REDUCE_MUL: Op.MUL,
    Intrinsic.REDUCE_AND: Op.AND,
    Intrinsic.REDUCE_OR: Op.OR,
    Intrinsic.REDUCE_XOR: Op.XOR,
    Intrinsic.REDUCE_SMIN: Intrinsic.SMIN,
    Intrinsic.REDUCE_SMAX: Intrinsic.SMAX,
    Intrinsic.REDUCE_UMIN: Intrinsic.UMIN,
    Intrinsic.REDUCE_UMAX: Intrinsic.UMAX,
}
# What an atomic update does to the value that it finds.
UPDATE_OPERATIONS: dict[Update, Operation] = {
    Update.ADD: Op.ADD,
    Update.SUB: Op.SUB,
    Update.AND: Op.AND,
    Update.OR: Op.OR,
    Update.XOR: Op.XOR,
    Update.MIN: Intrinsic.SMIN,
    Update.MAX: Intrinsic.SMAX,
    Update.UMIN: Intrinsic.UMIN,
    Update.UMAX: Intrinsic.UMAX,
}
# Their arguments are the destination, the source (for memset, the byte) and the number of bytes.
COPIES = frozenset({Intrinsic.MEMCPY, Intrinsic.MEMMOVE})
BULK_MEMORY = COPIES | {Intrinsic.MEMSET}
# These tell the optimiser something, and do nothing.
HINTS = frozenset({Intrinsic.ASSUME, Intrinsic.LIFETIME_START, Intrinsic.LIFETIME_END})

_BY_TEXT = {intrinsic.text: intrinsic for intrinsic in Intrinsic}
_BY_TEXT |= {"memcpy.inline": Intrinsic.MEMCPY, "memset.inline": Intrinsic.MEMSET}


def is_reserved(name: str) -> bool:
    """Whether a function or variable is LLVM's own."""
    return name.startswith(PREFIX)


@remembered
def intrinsic_named(name: str) -> Intrinsic | None:
    """Reads `llvm.usub.sat.v4i32` as USUB_SAT, and the name of an ordinary function as nothing."""
    if not is_reserved(name):
        return None
    parts = name.removeprefix(PREFIX).split(".")
    return _BY_TEXT.get(".".join(part for part in parts if not _is_type(part)), Intrinsic.OTHER)


def _is_type(part: str) -> bool:
    """A vector, integer, float or pointer, as `Type.suffix` spells them."""
    return part.startswith(("v", "i", "f", "p")) and part[-1].isdigit()
