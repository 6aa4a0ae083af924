"""Estimates the cycles that each kernel takes on a little and a big arm64 core. It needs llvm-mca 22 on PATH.

The kernel runs under emulation, and llvm-mca schedules the instructions that it executed. That ignores caches and
wrongly predicted branches, so these are estimates and not times.
"""

import argparse
import re
import shutil
import subprocess
from pathlib import Path
from statistics import geometric_mean

import capstone
from elftools.elf.elffile import ELFFile

from benchmarks.kernels import QUADRATIC, prepare
from tests.support.places import KERNELS

CORES = ("cortex-a55", "neoverse-n1")  # LLVM has no model of the Cortex-A76 family, from which the N1 derives
OLDEST_LLVM = 22
ROWS = 2  # of the kernel's own width
SAMPLES, SAMPLE_LENGTH = 8, 2000  # stretches of a long trace that are scheduled, and their instructions
CALLS = ("bl", "blr", "ret")  # to which llvm-mca would give a nominal 100 cycles


def disassemble(library):
    """Each instruction's text by its address. A target address does not bear on scheduling, so it becomes `.`."""
    with library.open("rb") as file:
        text = ELFFile(file).get_section_by_name(".text")
        decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
        found = decoder.disasm(text.data(), text["sh_addr"])
        lines = {i.address: "nop" if i.mnemonic in CALLS else f"{i.mnemonic} {i.op_str}" for i in found}
    return {at: re.sub(r"^((?:b|b\.\w+|[ct]bn?z|adrp?) .*)#\w+$", r"\1.", line) for at, line in lines.items()}


def cycles_for_each_instruction(lines, core):
    command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=1", "-all-views=false", "-summary-view"]
    report = subprocess.run(command, input="\n".join(lines), stdout=subprocess.PIPE, text=True, check=True).stdout
    return int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / len(lines)


def estimate(case, **options):
    """The cycles for each cell, on each core."""
    size = int(re.search(r"let W (\d+)", case.read_text())[1]), 1 if case.stem in QUADRATIC else ROWS
    session = prepare(case, "arm64", size, **options)
    with session.script.counting(trace=True) as count:
        session.repeat()
    step = max(len(count.trace) // SAMPLES, SAMPLE_LENGTH)
    sample = [at for start in range(0, len(count.trace), step) for at in count.trace[start : start + SAMPLE_LENGTH]]
    listing = disassemble(session.script.library)
    lines = [listing.get(at, "nop") for at in sample]  # the stubs that lead to libm are outside .text
    return [cycles_for_each_instruction(lines, core) * count.instructions / session.cells for core in CORES]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="kernels to run; all by default")
    parser.add_argument(
        "--baseline", type=Path, metavar="DIR", help="arm64 librs.NAME.so files; by default vectorize=no"
    )
    parser.add_argument("--more", type=Path, metavar="DIR", help=f"more kernels, laid out like {KERNELS.name}/")
    arguments = parser.parse_args()
    found = [case for folder in (KERNELS, arguments.more) if folder for case in sorted(folder.glob("*.cmd"))]
    cases = [case for case in found if case.stem in arguments.names or not arguments.names]
    if not cases or not shutil.which("llvm-mca"):
        parser.error("llvm-mca is not on PATH" if cases else f"no such kernel in {KERNELS}")
    version = subprocess.run(["llvm-mca", "--version"], stdout=subprocess.PIPE, text=True, check=True).stdout
    if int(re.search(r"LLVM version (\d+)", version)[1]) < OLDEST_LLVM:
        parser.error(f"llvm-mca {OLDEST_LLVM} or later is needed, as older ones model the cores differently")
    print(f"Estimated cycles for each cell: {arguments.baseline or 'vectorize=no'}, this build, and their ratio.\n")
    print(f"| Kernel | {' | '.join(CORES)} |\n|---|{'---:|' * len(CORES)}")
    ratios = []
    for case in cases:
        baseline = (
            {"library": arguments.baseline / f"librs.{case.stem}.so"} if arguments.baseline else {"vectorize": False}
        )
        pairs = list(zip(estimate(case, **baseline), estimate(case), strict=True))
        ratios.append([after / before for before, after in pairs])
        columns = (f"{before:.1f} to {after:.1f} ({after / before:.2f})" for before, after in pairs)
        print(f"| {case.stem} | {' | '.join(columns)} |", flush=True)
    means = (f"**{geometric_mean(column):.2f}**" for column in zip(*ratios, strict=True))
    print(f"| **geometric mean** | {' | '.join(means)} |")


if __name__ == "__main__":
    main()
