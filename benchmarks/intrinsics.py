"""Measures the intrinsics: instructions and estimated cycles on arm64, or the gain from a second thread on `host`.

`arm` needs llvm-mca 22 on PATH, and its cycles are estimates, as arm_cycles.py explains. `threads` needs two cores.
"""

import argparse
import math
import shutil
import timeit
from functools import cache, partial

import numpy as np

import rsbuild
from benchmarks.arm_cycles import CORES, SAMPLE_LENGTH, SAMPLES, cycles_for_each_instruction, disassemble
from rsbuild import intrinsics
from rsbuild.api.intrinsic_calls import loaded_for
from rsbuild.runtime.intrinsics import OPTIONS, SOURCE

# Heights and widths of the output. Emulation is slow, and a small picture only adds to the share of setting up.
TIMED, COUNTED, TRACED = (3000, 4000), (128, 512), (48, 256)
ROUNDS = 30
SEPIA = [[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]]


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def on_picture(function, *arguments, lanes=4, scale=1.0):
    def prepare(height, width):
        picture = noise(int(height * scale), int(width * scale), lanes)
        return partial(function, picture, *arguments, out=noise(height, width, lanes))

    return prepare


def nv21(height, width):
    frame = rsbuild.Frame.from_buffer(noise(width * height * 3 // 2), width, height, "nv21")
    return partial(intrinsics.yuv_to_rgb, frame, out=noise(height, width, 4))


def blend(height, width):
    destination = noise(height, width, 4)
    return partial(intrinsics.blend, noise(height, width, 4), destination, out=destination)


CASES = {
    **{f"blur-{radius}": on_picture(intrinsics.blur, radius) for radius in (1, 3, 5, 6, 11, 25)},
    **{f"blur-u8-{radius}": on_picture(intrinsics.blur, radius, lanes=1) for radius in (5, 25)},
    "nv21": nv21,
    **{f"convolve-{n}x{n}": on_picture(intrinsics.convolve, noise(n, n) / (128 * n * n)) for n in (3, 5)},
    "halve": on_picture(intrinsics.resize, scale=2),
    "double": on_picture(intrinsics.resize, scale=0.5),
    "halve-u8": on_picture(intrinsics.resize, lanes=1, scale=2),
    "double-u8": on_picture(intrinsics.resize, lanes=1, scale=0.5),
    "color-matrix": on_picture(intrinsics.color_matrix, SEPIA),
    "blend": blend,
    "lut": on_picture(intrinsics.lut, noise(4, 256)),
    "lut-3d": on_picture(intrinsics.lut3d, noise(17, 17, 17, 4)),
    "histogram": lambda height, width: partial(intrinsics.histogram, noise(height, width, 4)),
}


def on_arm(prepare):
    """Instructions for each pixel of the output, and cycles on each core."""
    machine = loaded_for("arm64").instance.machine
    with machine.counting() as count:
        prepare(*COUNTED)(target="arm64")
    with machine.counting(trace=True) as traced:
        prepare(*TRACED)(target="arm64")
    starts = range(0, len(traced.trace), max(len(traced.trace) // SAMPLES, SAMPLE_LENGTH))[1:]  # the first sets up
    lines = [listing().get(at, "nop") for start in starts for at in traced.trace[start : start + SAMPLE_LENGTH]]
    instructions = count.instructions / math.prod(COUNTED)
    return [instructions, *(instructions * cycles_for_each_instruction(lines, core) for core in CORES)]


@cache
def listing():
    return disassemble(rsbuild.load(SOURCE, "arm64", options=OPTIONS).library)


def with_threads(prepare):
    """The least milliseconds on one thread and on two, which take turns, and their ratio."""
    call = prepare(*TIMED)
    rounds = [[timeit.timeit(partial(call, threads=n), number=1) for n in (1, 2)] for _ in range(ROUNDS)]
    one, two = 1000 * np.min(rounds, axis=0)
    return [one, two, one / two]


MEASURES = {
    "arm": (on_arm, ["Instructions", *CORES]),
    "threads": (with_threads, ["One thread, ms", "Two", "Gain"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("names", nargs="*", help=f"all by default: {', '.join(CASES)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - CASES.keys():
        parser.error(f"no such case: {min(unknown)}")
    if arguments.measure == "arm" and not shutil.which("llvm-mca"):
        parser.error("llvm-mca is not on PATH")
    measure, columns = MEASURES[arguments.measure]
    print(f"| Case | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in arguments.names or CASES:
        print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in measure(CASES[name]))} |", flush=True)


if __name__ == "__main__":
    main()
