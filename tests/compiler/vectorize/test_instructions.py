"""The intended instructions appear where they belong, and nowhere else."""

import re

import capstone
import pytest
from elftools.elf.elffile import ELFFile

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.places import KERNELS
from tests.support.scripts import load_opencl, write_script

RELAXED = ("sepia_fade", "unsharp5", "nv21_preview")
NEON_FLOATS = re.compile(r"v\w+\.f32 q\d+")
NEON = re.compile(r"\bq\d+\b|^v(ld|st)[1-4]\.|^v\w+\.[isu](8|16|32|64) d\d+, d")
MACHINES = {
    "EM_ARM": (capstone.CS_ARCH_ARM, capstone.CS_MODE_ARM),
    "EM_AARCH64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
    "EM_X86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
}


def disassemble(library):
    """Every instruction, less the literal pools that ARM's mapping symbols mark."""
    with library.with_name(library.name + ".debug").open("rb") as file:
        elf = ELFFile(file)
        text = elf.get_section_by_name(".text")
        start, code, decoder = text["sh_addr"], text.data(), capstone.Cs(*MACHINES[elf["e_machine"]])
        symbols = elf.get_section_by_name(".symtab").iter_symbols()
        marks = sorted((s["st_value"] - start, s.name[:2]) for s in symbols if s.name[:2] in ("$a", "$d"))
    marks = [(0, "$a"), *(mark for mark in marks if 0 <= mark[0] < len(code))]
    ends = [offset for offset, _ in marks[1:]] + [len(code)]
    spans = (code[offset:end] for (offset, kind), end in zip(marks, ends, strict=True) if kind == "$a")
    return [f"{i.mnemonic} {i.op_str}" for span in spans for i in decoder.disasm(span, 0)]


def instructions(name, target):
    source = KERNELS / f"bc{find_target(target).bits}" / f"{name}.bc"
    return disassemble(rsbuild.load(source, target, flavor="support").library)


def count(pattern, listing):
    return sum(bool(re.search(pattern, line)) for line in listing)


@pytest.mark.parametrize("name", RELAXED)
def test_relaxed_kernels_use_neon_only_where_it_exists(name):
    assert count(NEON, instructions(name, "armv7-neon")) > 20
    assert count(NEON, instructions(name, "armv7")) == 0


@pytest.mark.parametrize("name", ["julia_set", "swirl_warp", "sobel_edges"])
def test_full_precision_floats_stay_off_neon(name):
    listing = instructions(name, "armv7-neon")
    assert count(r"v\w+\.f32 s\d+", listing)
    assert count(NEON_FLOATS, listing) == 0
    assert count(NEON_FLOATS, instructions("sepia_fade", "armv7-neon"))


@pytest.mark.parametrize(
    ("name", "target", "pattern"),
    [
        ("nbody_gravity", "arm64", r"^ld4 "),
        ("nbody_gravity", "armv7-neon", r"^vld4\."),
        ("nv21_preview", "x86_64", r"^packuswb "),
        ("julia_set", "x86_64", r"^mulps "),
        ("depth_stats", "x86_64", r"^addpd "),
    ],
)
def test_interleaved_loads_packs_and_vector_arithmetic(name, target, pattern):
    assert count(pattern, instructions(name, target))


def test_narrow_division_shifts_32_bit_lanes(tmp_path):
    path = write_script(tmp_path / "k.rs", "int RS_KERNEL k(int in) { return in / 100; }")
    listing = disassemble(rsbuild.load(path, "armv7-neon").library)
    assert count(r"^vshr\.s32 ", listing)
    assert not count(r"^vshr\.s64 ", listing)


@pytest.mark.parametrize(
    ("target", "cell", "division"),
    [
        pytest.param("x86_64", "uchar", "divps", id="byte_quotient"),
        pytest.param("arm64", "int", "fdiv v", id="fused_quotient"),
    ],
)
def test_a_whole_number_over_a_constant_needs_no_divider(target, cell, division, tmp_path):
    path = write_script(tmp_path / "k.rs", f"float RS_KERNEL k({cell} in) {{ return in / 255.0f; }}")
    listing = disassemble(rsbuild.load(path, target, flavor="support").library)
    assert count("^(mulps|fmul v)", listing)
    assert count(f"^{division}", listing) == 0


def test_tuning_changes_the_order_of_instructions(tmp_path):
    untuned = tmp_path / "untuned.toml"
    untuned.write_text('format = 1\nextends = "arm64"\ntuning = ""\n')
    source = KERNELS / "bc64" / "sepia_fade.bc"
    listings = [disassemble(rsbuild.load(source, target, flavor="support").library) for target in ("arm64", untuned)]
    assert listings[0] != listings[1]


def test_masked_instructions(tmp_path):
    if "+avx2" not in find_target("host").features:
        pytest.skip("this processor lacks AVX2")
    body = "int i = get_global_id(0); if (flags[i]) out[i] = in[i] + 1;"
    source = f"kernel void k(global int *flags, global float *in, global float *out) {{ {body} }}"
    listing = disassemble(load_opencl(tmp_path, source).library)
    assert count(r"maskmov\w+ .mm\d+, .*\]|\{k\d\}.*\]", listing), "no masked load"
    assert count(r"maskmov\w+ \w+ ptr|\] \{k\d\}", listing), "no masked store"


def test_read_ahead_transposes_rows(tmp_path):
    """It saves cycles and not instructions, so a count would not show it."""
    body = "int i = get_global_id(0); for (int j = 0; j < n; j++) out[i] += in[i * n + j];"
    source = f"kernel void k(global float *in, global float *out, int n) {{ {body} }}"
    assert count(r"^(zip|trn)[12] v\d+\.4s", disassemble(load_opencl(tmp_path, source, "arm64").library)), (
        "no transposes"
    )
