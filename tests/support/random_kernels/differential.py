"""Compares built code with an independent model on random kernels. A seed always means the same kernel and setting."""

import argparse
import gc
import json
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.random_kernels.generator import random_kernel
from tests.support.random_kernels.judging import Setting, Trial, runs_natively
from tests.support.random_kernels.kernel import WIDTH
from tests.support.random_kernels.shrinking import shrink

ROTATION = (
    *("x86_64", "arm64", "host", "armv7-neon", "x86_64", "arm64", "host", "x86"),
    *("x86_64", "arm64", "host", "armv7-neon", "x86_64", "arm64", "host", "armv7"),
)
LEVELS = (None, None, None, 2, 2, 1, 0)  # see `Setting`
WIDTHS = (WIDTH, WIDTH, WIDTH, 288, 320)  # some are whole chunks
LONG_ROW = 1021
BATCH = 25  # kernels to a script
CACHED_KERNELS = 2500  # after which a long run starts a new cache, so as not to fill the disk


def target_of(seed):
    return ROTATION[seed // BATCH % len(ROTATION)]


def setting_of(seed):
    choose, target = random.Random(seed // BATCH).choice, target_of(seed)
    level, relaxed, guard = choose(LEVELS), choose((False, True)), choose(("start", "end", "end"))
    vectorize = choose([True] * 19 + [False])
    width = choose(WIDTHS + (LONG_ROW,) * runs_natively(target))
    return Setting(level, relaxed or target == "armv7-neon", guard, vectorize, width)  # or its floats stay scalar


def pieces(seeds, size):
    """Cuts a range at the multiples of `size`."""
    starts = range(seeds.start - seeds.start % size, seeds.stop, size)
    return [range(max(start, seeds.start), min(start + size, seeds.stop)) for start in starts]


def compare(seeds, targets, shrinking):
    """Prints what fails, and returns that with a tally."""
    setting, lines = setting_of(seeds[0]), []
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial([random_kernel(seed) for seed in seeds], setting, folder)
        failures = [(target, *failure) for target in targets for failure in trial.failures(target).items()]
    for target, index, failure in failures:
        kernel = trial.kernels[index]
        lines.append(f"FAILED seed {kernel.seed} on {target}, {setting}: {failure}")
        print(lines[-1], flush=True)
        if len(lines) <= shrinking:
            kernel, failure = shrink(kernel, failure, setting, target)
            print(f"{kernel.source('smallest')}{failure}\n", flush=True)
    builds = {f"on {target}": len(seeds) for target in targets}
    return lines, {"kernels": len(seeds), "failures": len(failures), **builds, **trial.tally}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("targets", nargs="*", help=f"by default one, which changes every {BATCH} kernels")
    parser.add_argument("--shrink", type=int, default=0, metavar="N", help="cut the first N failures down: slow")
    parser.add_argument(
        "--journal", type=Path, default=Path(os.devnull), metavar="FILE",
        help="note each step here, and count the steps that it already has without running them again",
    )  # fmt: skip
    return parser.parse_args()


def main():
    arguments, tally = parse_arguments(), Counter(kernels=0, failures=0)
    gc.set_threshold(200_000)  # as in a worker, since bitcode is made in this process
    with arguments.journal.open("a+", buffering=1) as journal:
        journal.seek(0)
        done = {entry["step"]: entry for entry in map(json.loads, journal)}
        for part in pieces(range(arguments.first, arguments.first + arguments.count), CACHED_KERNELS):
            with tempfile.TemporaryDirectory() as cache:
                if arguments.count >= CACHED_KERNELS:
                    os.environ["RSBUILD_CACHE"] = cache
                for seeds in pieces(part, BATCH):
                    targets = arguments.targets or [target_of(seeds[0])]
                    step = f"seeds {seeds[0]} to {seeds[-1]} on {' and '.join(targets)}"
                    if step in done:
                        print(*(f"{line}\n" for line in done[step]["failures"]), sep="", end="")
                    else:
                        failures, counts = compare(seeds, targets, arguments.shrink - tally["failures"])
                        done[step] = {"step": step, "failures": failures, "tally": counts}
                        journal.write(json.dumps(done[step]) + "\n")
                    tally.update(done[step]["tally"])
                    print(f"{step}: {tally['kernels']} kernels and {tally['failures']} failures so far", flush=True)
    print(", ".join(f"{number} {what}" for what, number in tally.items()))
    return bool(tally["failures"])


if __name__ == "__main__":
    sys.exit(main())
