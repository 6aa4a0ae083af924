"""A target: everything that differs between ABIs."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

IDIOMS = (
    "saturating-pack",
    "pair-products",
    "short-factors",
    "word-halves",
    "byte-shuffle",
    "scaled-conversion",
    "stepwise-extension",
    "ordered-extreme",
    "narrow-division",
    "lane-factor",
    "table-lookup",
    "constant-pool",
    "sliding-window",
    "biased-bytes",
    "byte-extremes",
    "floor-conversion",
    "structured-access",
)


@dataclass(frozen=True)
class Target:
    name: str
    description: str
    abi: str  # the jniLibs folder; empty for a target that is not Android's
    bits: int
    triple: str
    cpu: str
    features: str
    runtime_folder: str  # within runtime=
    allocation_state_offset: int  # of an Allocation's type pointer
    allocation_lod_offset: int  # of its first level of detail
    aliases: tuple[str, ...] = ()
    in_all: bool = False
    tuning: str = ""  # the processor for which instructions are ordered, where `cpu` is generic
    full_precision_features: str = ""  # replaces `features` where the vector unit flushes subnormals
    crowded_features: str = ""  # replaces `features` in vector loops that are short of registers
    linker_flags: str = ""  # for lld, separated by spaces
    core_library: str = "libclcore.bc"
    handles_on_stack: bool = False  # the runtime takes object handles by value
    vector_bits: int = 0
    vector_registers: int = 0
    vector_doubles: bool = False
    vector_division: bool = False  # float division and square root have vector instructions
    idioms: tuple[str, ...] = ()  # those of IDIOMS that suit it; docs/targets.md explains each
    masks_by_sign: bool = False  # blends and tests read only the top bit of each lane
    memory_operands: bool = False  # arithmetic can read the stack and constants, so running out of registers is cheap
    rounding: bool = False  # floor, ceil, trunc and rint are instructions
    fma: bool = False
    float_minimum: bool = False  # IEEE 754's minimum and minNum are instructions
    file: Path | None = dataclasses.field(default=None, compare=False)  # where it was read from

    @property
    def is_android(self) -> bool:
        return "android" in self.triple

    @property
    def is_generic(self) -> bool:
        """Whether `cpu` names a whole architecture, and not one processor."""
        return self.cpu in ("generic", "x86-64")

    def settings(self) -> dict[str, Any]:
        """The fields that shape a library, as opposed to those that only help to choose a target."""
        return {key: value for key, value in vars(self).items() if key not in _NOT_INHERITED}


_NOT_INHERITED = ("name", "description", "aliases", "in_all", "file")
