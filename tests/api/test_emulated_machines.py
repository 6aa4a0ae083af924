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


def execute(target, code):
    emulator = Emulator(target)
    address = emulator.memory.map(len(code), unicorn.UC_PROT_ALL)
    emulator.write(address, code)
    emulator.call(address, [])


@pytest.mark.parametrize("name", BEYOND_THE_ABI)
def test_an_instruction_beyond_the_abi_is_a_fault_unless_the_target_asks_for_it(name):
    target, (feature, code) = find_target(name), BEYOND_THE_ABI[name]
    with pytest.raises(Fault, match="ran an instruction that this ABI's processors may lack"):
        execute(target, bytes.fromhex(code))
    execute(replace(target, features=f"{target.features},{feature}"), bytes.fromhex(code))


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
