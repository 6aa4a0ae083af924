"""Android's ABIs, past and present, and what the loader accepts for each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from elftools.elf import enums

from rsbuild.check.elf.library import Header

HOST = "host"  # stands where an ABI's name would, for a library that is not for Android


@dataclass(frozen=True)
class Abi:
    name: str
    bits: int
    machine: str
    first_api: int = 1
    counterpart: str = ""  # the 64-bit ABI that Play wants beside this one
    architecture: str = ""  # its name in platform.txt; empty if the platform's symbols are not known
    relocation_names: Mapping[str, object] = field(default_factory=dict)
    relocations: tuple[int, ...] = ()  # the types that today's loader applies in an app's library; empty if not known
    irelative: int | None = None  # the one among them that Android 5.0 lacks
    arm_attributes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # the values within the baseline


def _arm(name: str, attributes: Mapping[str, tuple[int, ...]]) -> Abi:
    relocations = (0, 2, 17, 18, 21, 22, 23, 160)
    return Abi(name, 32, "EM_ARM", 1, "arm64-v8a", "arm", enums.ENUM_RELOC_TYPE_ARM, relocations, 160, attributes)


_ALL = (
    _arm(
        "armeabi-v7a",
        {
            "TAG_CPU_ARCH": tuple(range(11)),  # up to v7
            "TAG_CPU_ARCH_PROFILE": (0, ord("A"), ord("S")),
            "TAG_FP_ARCH": (0, 1, 2, 3, 4),  # up to VFPv3
            "TAG_ADVANCED_SIMD_ARCH": (0, 1),  # NEON without fused multiply-add
            "TAG_DIV_USE": (0, 1),
        },
    ),
    _arm("armeabi", {"TAG_CPU_ARCH": tuple(range(5)), "TAG_ADVANCED_SIMD_ARCH": (0,)}),  # up to v5TE
    Abi(
        "arm64-v8a",
        64,
        "EM_AARCH64",
        first_api=21,
        architecture="arm64",
        relocation_names=enums.ENUM_RELOC_TYPE_AARCH64,
        relocations=(0, 257, 1025, 1026, 1027, 1028, 1029, 1031, 1032),
        irelative=1032,
    ),
    Abi(
        "x86",
        32,
        "EM_386",
        first_api=9,
        counterpart="x86_64",
        architecture="x86",
        relocation_names=enums.ENUM_RELOC_TYPE_i386,
        relocations=(0, 1, 2, 6, 7, 8, 35, 36, 42),
        irelative=42,
    ),
    Abi(
        "x86_64",
        64,
        "EM_X86_64",
        first_api=21,
        architecture="x86_64",
        relocation_names=enums.ENUM_RELOC_TYPE_x64,
        relocations=(0, 1, 2, 6, 7, 8, 10, 16, 17, 37),
        irelative=37,
    ),
    Abi("riscv64", 64, "EM_RISCV", first_api=35, architecture="riscv64", relocations=(0, 2, 3, 5, 7, 9, 12, 58)),
    Abi("mips", 32, "EM_MIPS", first_api=9),
    Abi("mips64", 64, "EM_MIPS", first_api=21),
)
ABIS = {abi.name: abi for abi in _ALL}


def abi_of(header: Header) -> Abi | None:
    return next((abi for abi in _ALL if (abi.machine, abi.bits) == (header.e_machine, header.bits)), None)
