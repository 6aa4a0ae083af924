"""The few vector instructions that have no spelling in portable IR, or that LLVM cannot be relied on to find.

Each family of processors names them in its own way. Which family a target has follows from its triple, and is no field
of a target file, as a mistake there would stop LLVM. The idioms that a target lists decide whether they are used.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.values import Value, constant
from rsbuild.model.target import Target

BLOCK_BITS = 128  # of the part of a register within which a pack works


@dataclass(frozen=True)
class Shuffle:
    """Picks bytes from a page of one or more registers, by a register of indices."""

    names: tuple[str, ...]  # of the instruction for a page of one register, of two, and so on
    lanes: int  # bytes in each of those registers
    features: tuple[str, ...] = ("+neon",)  # a target that names one of these has it
    bias: int = 0  # a saturating addition of this makes every index outside the page give 0

    def is_in(self, target: Target) -> bool:
        return any(feature in target.features for feature in self.features)

    @property
    def page(self) -> int:
        """In bytes."""
        return len(self.names) * self.lanes

    def pick(self, builder: Builder, page: Sequence[Value], indices: Value) -> Value:
        if self.bias:
            indices = builder.apply(Intrinsic.UADD_SAT, indices, constant(indices.type, self.bias))
        return builder.intrinsic(self.names[len(page) - 1], indices.type, [*page, indices], overloads=[])


@dataclass(frozen=True)
class Neon:
    """What both ARM families have, and x86 does not."""

    to_unsigned_fixed: str  # converts floats to fixed point, and saturates
    shift_to_unsigned: str  # shifts signed lanes to the left, and saturates
    doubled_high_half: str  # of twice the product of signed lanes
    floor_to_int: str = ""  # rounds floats down and converts them, with saturation


@dataclass(frozen=True)
class Native:
    triples: tuple[str, ...]  # how they start
    shuffle: Shuffle
    # Saturating narrows, by the bits of the register and of its lanes: ints to shorts, and shorts to unsigned bytes.
    packs: Mapping[tuple[int, int], str]
    rounded_products: Mapping[int, str]  # of shorts with 15 bits of fraction, by the bits of the register
    saturates_products: bool = True  # and does not wrap round the square of -32768
    packs_two_registers: bool = False  # and not one into half a register
    truncates_slowly: bool = False  # to cut lanes down without saturation takes more than one instruction
    neon: Neon | None = None
    # Multiplications that add neighbouring products, by the same two sizes. They came with the byte shuffle.
    pair_products: Mapping[tuple[int, int], str] = field(default_factory=dict)
    block_shuffles: Mapping[int, str] = field(default_factory=dict)  # of each block's own bytes, by the register's bits

    def widest(self, target: Target) -> int:
        """The bits of the widest register that the target can pack."""
        blocks = 4 if "+avx512bw" in target.features else 2 if "+avx2" in target.features else 1
        return min(target.vector_bits, blocks * BLOCK_BITS)

    def pack(self, builder: Builder, first: Value, second: Value) -> Value:
        count, bits = first.type.count, first.type.element.bits
        name, narrow = self.packs[count * bits, bits], types.integer(bits // 2)
        if self.packs_two_registers:
            return builder.intrinsic(name, types.vector(narrow, 2 * count), [first, second], overloads=[])
        halves = [builder.intrinsic(name, types.vector(narrow, count), [half]) for half in (first, second)]
        return builder.shuffle(halves[0], range(2 * count), halves[1])


_FAMILIES = (
    Native(
        triples=("x86_64", "i686"),
        shuffle=Shuffle(("x86.ssse3.pshuf.b.128",), lanes=16, features=("+ssse3", "+sse4", "+avx"), bias=0x70),
        packs={
            (128, 32): "x86.sse2.packssdw.128",
            (128, 16): "x86.sse2.packuswb.128",
            (256, 32): "x86.avx2.packssdw",
            (256, 16): "x86.avx2.packuswb",
            (512, 32): "x86.avx512.packssdw.512",
            (512, 16): "x86.avx512.packuswb.512",
        },
        rounded_products={
            128: "x86.ssse3.pmul.hr.sw.128",
            256: "x86.avx2.pmul.hr.sw",
            512: "x86.avx512.pmul.hr.sw.512",
        },
        block_shuffles={128: "x86.ssse3.pshuf.b.128", 256: "x86.avx2.pshuf.b", 512: "x86.avx512.pshuf.b.512"},
        saturates_products=False,
        packs_two_registers=True,
        truncates_slowly=True,
        pair_products={
            (128, 8): "x86.ssse3.pmadd.ub.sw.128",
            (128, 16): "x86.sse2.pmadd.wd",
            (256, 8): "x86.avx2.pmadd.ub.sw",
            (256, 16): "x86.avx2.pmadd.wd",
            (512, 8): "x86.avx512.pmaddubs.w.512",
            (512, 16): "x86.avx512.pmaddw.d.512",
        },
    ),
    Native(
        triples=("aarch64",),
        shuffle=Shuffle(tuple(f"aarch64.neon.tbl{n}.v16i8" for n in range(1, 5)), lanes=16),
        packs={(128, 32): "aarch64.neon.sqxtn", (128, 16): "aarch64.neon.sqxtun"},
        neon=Neon("aarch64.neon.vcvtfp2fxu", "aarch64.neon.sqshlu", "aarch64.neon.sqdmulh", "aarch64.neon.fcvtms"),
        rounded_products={128: "aarch64.neon.sqrdmulh.v8i16"},
        block_shuffles={128: "aarch64.neon.tbl1.v16i8"},
    ),
    Native(
        triples=("armv", "thumb"),
        shuffle=Shuffle(tuple(f"arm.neon.vtbl{n}" for n in range(1, 5)), lanes=8),
        packs={(128, 32): "arm.neon.vqmovns", (128, 16): "arm.neon.vqmovnsu"},
        neon=Neon("arm.neon.vcvtfp2fxu", "arm.neon.vqshiftsu", "arm.neon.vqdmulh"),
        rounded_products={128: "arm.neon.vqrdmulh.v8i16"},
    ),
)


def moves_words(target: Target) -> bool:
    """Whether lanes leave a vector most quickly by moves of 64 bits."""
    return target.triple.startswith("x86_64")


def is_sse(target: Target) -> bool:
    return target.triple.startswith(("x86_64", "i686")) and target.vector_bits == BLOCK_BITS


def native_of(target: Target) -> Native | None:
    return _family_of(target.triple)


@remembered
def _family_of(triple: str) -> Native | None:
    return next((family for family in _FAMILIES if triple.startswith(family.triples)), None)
