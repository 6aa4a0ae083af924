"""How a build's CPU time and peak memory grow with the size of one script. Needs Linux.

python -m benchmarks.script_size [--target arm64] [--instructions 120 3600 36000] [--shapes ...]
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import cost_of
from rsbuild.toolchain.target_files import find_target

TRIPLES = {32: "armv7-none-linux-gnueabi", 64: "aarch64-none-linux-gnueabi"}
STEP_INSTRUCTIONS = 6
# The number of instructions in each function, and whether the functions are kernels. None puts all in one.
SHAPES = {"many-kernels": (120, True), "many-invokables": (120, False), "one-invokable": (None, False)}
BUILD = """
import pathlib, sys
from rsbuild.build import driver, fingerprint
from rsbuild.model.configuration import Configuration
from rsbuild.toolchain.target_files import find_target
source, target = pathlib.Path(sys.argv[1]), find_target(sys.argv[2])
driver.DirectDriver(fingerprint.Tools(source.with_name("tools.json"))).build_library(source, Configuration(target))
"""


def function(name, steps, is_kernel, rng):
    """A chain of arithmetic and library calls that no optimiser can shorten."""
    lines = [f"define float @{name}(float %v0) {{"]
    if not is_kernel:
        lines = [f"define void @{name}() {{", "%v0 = load float, ptr @state"]
    for n in range(steps):
        lines += [
            f"%a{n} = fmul float %v{n}, {rng.randrange(3, 999) / 256}",
            f"%b{n} = fadd float %a{n}, {rng.randrange(1, 999) / 8}",
            f"%c{n} = call float @_Z4sqrtf(float %b{n})",
            f"%d{n} = fcmp olt float %c{n}, %v{n}",
            f"%e{n} = select i1 %d{n}, float %a{n}, float %c{n}",
            f"%v{n + 1} = fsub float %e{n}, %v{n}",
        ]
    ending = f"ret float %v{steps}" if is_kernel else f"store float %v{steps}, ptr @state\nret void"
    return "\n".join([*lines, ending, "}"])


def script(shape, instructions, bits):
    each, is_kernel = SHAPES[shape]
    each = each or instructions
    names, rng = [f"f{n}" for n in range(instructions // each)], random.Random(0)
    lines = [f'target triple = "{TRIPLES[bits]}"', "@state = global float 0.0", "declare float @_Z4sqrtf(float)"]
    lines += [function(name, each // STEP_INSTRUCTIONS, is_kernel, rng) for name in names]
    lines += [f'!{n + 2} = !{{!"{name}"}}' for n, name in enumerate(names)]
    lines += ['!0 = !{!"state", !"1"}', '!1 = !{!"35"}', r"!\23rs_export_var = !{!0}"]
    listed = ", ".join(f"!{n + 2}" for n in range(len(names)))
    lines.append(rf"!\23rs_export_{'foreach_name' if is_kernel else 'func'} = !{{{listed}}}")
    if is_kernel:
        lines.append(rf"!\23rs_export_foreach = !{{{', '.join(['!1'] * len(names))}}}")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--target", default="arm64")
    parser.add_argument("--instructions", type=int, nargs="+", default=[120, 3600, 36000])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    args = parser.parse_args()
    print("| Shape | IR instructions | CPU s | Peak MB |\n|---|---|---|---|")
    for shape in args.shapes:
        for instructions in args.instructions:
            with tempfile.TemporaryDirectory() as folder:
                source = Path(folder, "large.ll")
                source.write_text(script(shape, instructions, find_target(args.target).bits))
                _, seconds, megabytes = cost_of(sys.executable, "-c", BUILD, source, args.target)
            print(f"| {shape} | {instructions:,} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
