"""Emulation has no more than each ABI promises, and needs no more of its host than Windows and macOS have."""

import math
import platform
from dataclasses import replace

import numpy as np
import pytest
import unicorn

import rsbuild
from rsbuild.api.errors import Fault
from rsbuild.api.machines.emulation import system
from rsbuild.api.machines.emulation.emulator import Emulator
from rsbuild.api.machines.emulation.memory import PAGE
from rsbuild.errors import InputError
from rsbuild.toolchain import target_files
from rsbuild.toolchain.target_files import find_target
from tests.support.scripts import write_script

# An instruction that some devices lack, and then a return.
BEYOND_THE_ABI = {
    "arm64": ("+dotprod", "0094804e c0035fd6"),  # sdot v0.4s, v0.16b, v0.16b
    "armv7-neon": ("+vfp4", "000aa0ee 1eff2fe1"),  # vfma.f32 s0, s0, s0
    "armv7": ("+hwdiv-arm", "10f010e7 1eff2fe1"),  # sdiv r0, r0, r0
    "x86": ("+sse4.1", "660f3840c0 c3"),  # pmulld xmm0, xmm0
    "x86_64": ("+aes", "660f38dcc0 c3"),  # aesenc xmm0, xmm0
}

# Each SSE form with a memory operand of under 16 bytes: its bytes up to the ModRM byte, and the operand's size.
SHORT_OPERANDS = {
    **{"cvtps2pd": ("0f5a", 8), "cvtdq2pd": ("f30fe6", 8), "cvtss2sd": ("f30f5a", 4), "cvtsd2ss": ("f20f5a", 8)},
    **{"roundss": ("660f3a0a", 4), "roundsd": ("660f3a0b", 8), "insertps": ("660f3a21", 4), "movddup": ("f20f12", 8)},
    **{"pinsrb": ("660f3a20", 1), "pinsrw": ("660fc4", 2), "pinsrd": ("660f3a22", 4)},
    **{"movd": ("660f6e", 4), "movq": ("f30f7e", 8), "rsqrtss": ("f30f52", 4), "rcpss": ("f30f53", 4)},
    **{f"{name}s": (f"0f{opcode}", size) for name, opcode, size in (("movlp", "12", 8), ("movhp", "16", 8))},
    **{f"{name}d": (f"660f{opcode}", size) for name, opcode, size in (("movlp", "12", 8), ("movhp", "16", 8))},
    **{"comiss": ("0f2f", 4), "ucomiss": ("0f2e", 4), "comisd": ("660f2f", 8), "ucomisd": ("660f2e", 8)},
    **{"cvtsi2ss": ("f30f2a", 4), "cvtsi2sd": ("f20f2a", 4)},
    # mov, the two conversions to integers, sqrt, add, mul, sub, min, div, max and cmp
    **{
        f"scalar {prefix} {opcode}": (f"{prefix}0f{opcode}", size)
        for opcode in ("10", "2c", "2d", "51", "58", "59", "5c", "5d", "5e", "5f", "c2")
        for prefix, size in (("f3", 4), ("f2", 8))
    },
    **{f"pmov {kind}{n}": (f"660f38{kind}{n}", size) for kind in "23" for n, size in enumerate((8, 4, 2, 8, 4, 8))},
}


def execute(target, code, emulator=None):
    emulator = emulator or Emulator(target)
    address = emulator.memory.map(len(code), unicorn.UC_PROT_ALL)
    emulator.write(address, code)
    return emulator.call(address, [])


@pytest.mark.parametrize("name", BEYOND_THE_ABI)
def test_an_instruction_beyond_the_abi_is_a_fault_unless_the_target_asks_for_it(name):
    target, (feature, code) = find_target(name), BEYOND_THE_ABI[name]
    with pytest.raises(Fault, match="ran an instruction that this ABI's processors may lack"):
        execute(target, bytes.fromhex(code))
    execute(replace(target, features=f"{target.features},{feature}"), bytes.fromhex(code))


def read_near_a_guard(target, code, before_the_end, *, protected=False):
    """Runs code with the address in its register di."""
    emulator = Emulator(target := find_target(target))
    guard = emulator.memory.map(PAGE * (1 + protected)) + PAGE
    if protected:  # as between a library's segments
        emulator._engine.mem_protect(guard, PAGE, unicorn.UC_PROT_NONE)
    address = guard - before_the_end
    move = b"\x48" * (target.bits == 64) + b"\xbf" + emulator.words([address])
    return execute(target, move + bytes.fromhex(f"{code} c3"), emulator)


@pytest.mark.parametrize("name", SHORT_OPERANDS)
def test_a_short_operand_may_end_at_a_guard_but_not_cross_it(name):
    start, size = SHORT_OPERANDS[name]
    code = f"{start} 07 {'00' * (start.startswith('660f3a') or start.endswith(('c2', 'c4')))}"  # xmm0, [rdi]
    read_near_a_guard("x86_64", code, size)
    for before_the_end in {size - 1, 0}:
        with pytest.raises(Fault, match="read from"):
            read_near_a_guard("x86_64", code, before_the_end)


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("x86", "0f5a07"),  # cvtps2pd xmm0, [edi]
        ("x86", "b902000000 0f5a448ff8"),  # [edi + 4 * ecx - 8], where ecx is 2
        ("x86_64", "4c8db700ffffff 410f5a8600010000"),  # [r14 + 256]
        ("x86_64", "4989fc f3420fe6042500000000"),  # cvtdq2pd xmm0, [r12], with r12 as the index and no base
    ],
)
def test_each_form_of_address_is_understood(target, code):
    read_near_a_guard(target, code, 8)
    with pytest.raises(Fault, match="read from"):
        read_near_a_guard(target, code, 7)


@pytest.mark.parametrize(("code", "deed"), [("8b4708", "read from"), ("894708", "wrote to")])  # mov at [rdi + 8]
@pytest.mark.parametrize("protected", [False, True])
def test_the_guard_still_holds_after_a_short_operand(code, deed, protected):
    with pytest.raises(Fault, match=deed):
        read_near_a_guard("x86_64", f"0f5a07 0f5a07 {code}", 8, protected=protected)


@pytest.mark.parametrize("target", ["x86", "x86_64"])
@pytest.mark.parametrize("protected", [False, True])
def test_a_loop_keeps_its_registers_and_flags_across_a_short_operand(target, protected):
    # eax = 0, ecx = 5; again: eax += 3; ecx -= 1; cvtps2pd; jnz again
    assert read_near_a_guard(target, "31c0 b905000000 83c003 83e901 0f5a07 75f5", 8, protected=protected) == 15


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="glibc has the functions to compare with")
@pytest.mark.parametrize("name", system._DERIVED)
def test_derived_maths_agrees_with_glibc(name):
    signature = system._MATHS_SIGNATURES[name]
    numbers = [0.0, -0.0, 0.3, -0.5, -1.0, -1.5, -2.0, -2.5, 1e-40, 3e38, -1e30, math.inf, -math.inf]

    def outcome(function, x, y):
        given = iter([x, 7 if "i" in signature else y])
        cells = [system._C_TYPES[code.lower()](0 if code.isupper() else next(given)) for code in signature[1:]]
        return repr([function(cells), *(cell.value for cell in cells)])

    for x, y in zip(numbers, np.roll(numbers, 4), strict=True):
        ours = outcome(lambda cells: system._DERIVED[name](*cells), x, y)
        assert ours == outcome(lambda cells: system._call_libm(name, signature, cells), x, y)


def test_this_host_has_the_rest_of_libm():
    needed = system._MATHS_SIGNATURES.keys() - system._DERIVED.keys()
    assert [name for name in sorted(needed) if not hasattr(system._host_libm(), name)] == []


def test_without_a_host_the_default_is_emulated(tmp_path, monkeypatch):
    monkeypatch.setattr(target_files, "_host_file", lambda: None)
    monkeypatch.setattr(target_files, "_host", target_files._host.__wrapped__)
    source = write_script(tmp_path / "k.rs", "int RS_KERNEL k(int in) { return in + 1; }")
    assert rsbuild.load(source).target.name == "arm64"
    assert "host" not in target_files.describe_targets()
    with pytest.raises(InputError, match="target host needs Linux"):
        rsbuild.load(source, "host")
