"""The four processors and their calling conventions, as data."""

from __future__ import annotations

from dataclasses import dataclass, field

import unicorn
from unicorn import arm64_const as arm64
from unicorn import arm_const as arm
from unicorn import x86_const as x86


@dataclass(frozen=True)
class Processor:
    architecture: int
    mode: int
    model: int  # the least of Unicorn's that meets the ABI, so that an instruction which a device may lack is a fault
    richest_model: int  # for a target that asks for more than its ABI promises
    machine: str  # as an ELF header has it
    setup: dict[int, int]  # turns floating point on
    program_counter: int
    stack_pointer: int
    results: tuple[int, ...]  # a result wider than a word fills both
    returns: dict[str, bytes]  # the code that ends a system function, by the result's `struct` code; "" for the rest
    relative: int  # the relocation that adds the load address
    absolute: int  # the one that adds to a symbol's address
    slots: tuple[int, ...]  # those that set a GOT entry
    arguments: tuple[int, ...] = ()
    float_arguments: tuple[int, ...] = ()  # if there are none, floats travel as integers
    link_register: int = 0  # if there is none, calls push the return address
    aligns_pairs: bool = False  # a two-word argument starts at an even word
    float_results_in_memory: bool = False  # `returns` loads them from where the result register points
    traps: dict[int, str] = field(default_factory=dict)  # what the code did, by the number of its exception


_X86_SETUP = {
    x86.UC_X86_REG_CR4: 0x600,
    x86.UC_X86_REG_FPCW: 0x37F,
    x86.UC_X86_REG_FPTAG: 0xFFFF,
    x86.UC_X86_REG_MXCSR: 0x1F80,
}

UNKNOWN_INSTRUCTION = "trapped, or ran an instruction that this ABI's processors may lack"
_ARM_TRAPS = {1: UNKNOWN_INSTRUCTION}
_X86_TRAPS = {0: "divided an integer by zero, or the lowest one by -1"}

PROCESSORS = {
    "armeabi-v7a": Processor(
        unicorn.UC_ARCH_ARM, unicorn.UC_MODE_ARM, arm.UC_CPU_ARM_CORTEX_A8, arm.UC_CPU_ARM_CORTEX_A15, "EM_ARM",
        setup={arm.UC_ARM_REG_C1_C0_2: 0xF << 20, arm.UC_ARM_REG_FPEXC: 1 << 30},
        program_counter=arm.UC_ARM_REG_PC, stack_pointer=arm.UC_ARM_REG_SP, link_register=arm.UC_ARM_REG_LR,
        arguments=(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2, arm.UC_ARM_REG_R3), aligns_pairs=True,
        results=(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1), returns={"": bytes.fromhex("1eff2fe1")},  # bx lr
        relative=23, absolute=2, slots=(21, 22), traps=_ARM_TRAPS,
    ),
    "arm64-v8a": Processor(
        unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM, arm64.UC_CPU_ARM64_A53, arm64.UC_CPU_ARM64_MAX, "EM_AARCH64",
        setup={arm64.UC_ARM64_REG_CPACR_EL1: 3 << 20},
        program_counter=arm64.UC_ARM64_REG_PC, stack_pointer=arm64.UC_ARM64_REG_SP, link_register=arm64.UC_ARM64_REG_LR,
        arguments=tuple(arm64.UC_ARM64_REG_X0 + n for n in range(8)),
        float_arguments=tuple(arm64.UC_ARM64_REG_D0 + n for n in range(8)),
        results=(arm64.UC_ARM64_REG_X0,), returns={"": bytes.fromhex("c0035fd6")},  # ret
        relative=1027, absolute=257, slots=(1025, 1026), traps=_ARM_TRAPS,
    ),
    "x86": Processor(
        unicorn.UC_ARCH_X86, unicorn.UC_MODE_32, x86.UC_CPU_X86_CORE2DUO, x86.UC_CPU_X86_WESTMERE, "EM_386",
        setup=_X86_SETUP,
        program_counter=x86.UC_X86_REG_EIP, stack_pointer=x86.UC_X86_REG_ESP,
        results=(x86.UC_X86_REG_EAX, x86.UC_X86_REG_EDX), float_results_in_memory=True,
        returns={"": b"\xc3", "f": b"\xd9\x00\xc3", "d": b"\xdd\x00\xc3"},  # ret, after fld (%eax) for a float
        relative=8, absolute=1, slots=(6, 7), traps=_X86_TRAPS,
    ),
    "x86_64": Processor(
        unicorn.UC_ARCH_X86, unicorn.UC_MODE_64, x86.UC_CPU_X86_NEHALEM, x86.UC_CPU_X86_WESTMERE, "EM_X86_64",
        setup=_X86_SETUP,
        program_counter=x86.UC_X86_REG_RIP, stack_pointer=x86.UC_X86_REG_RSP,
        arguments=tuple(getattr(x86, f"UC_X86_REG_{name}") for name in ("RDI", "RSI", "RDX", "RCX", "R8", "R9")),
        float_arguments=tuple(x86.UC_X86_REG_XMM0 + n for n in range(8)),
        results=(x86.UC_X86_REG_RAX,), returns={"": b"\xc3"},
        relative=8, absolute=1, slots=(6, 7), traps=_X86_TRAPS,
    ),
}  # fmt: skip
