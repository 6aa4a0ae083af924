"""Compares built code with an independent model on random kernels. A seed always means the same kernel and setting."""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter

from tests.support.random_kernels.generator import random_kernel
from tests.support.random_kernels.judging import Setting, Trial
from tests.support.random_kernels.shrinking import shrink

NATIVE_TARGETS = ("host", "x86_64")
ARM_TARGETS = ("arm64", "armv7-neon", "arm64", "armv7-neon", "armv7")
LEVELS = (None, None, None, 2, 2, 1, 0)  # see `Setting`
BATCH = 25  # kernels to a script
CACHED_KERNELS = 2500  # after which a long run starts a new cache, so as not to fill the disk


def setting_of(seed):
    choose = random.Random(seed // BATCH).choice
    level, relaxed, guard = choose(LEVELS), choose((False, True)), choose(("start", "end", "end"))
    vectorize = choose([True] * 9 + [False])
    return Setting(level, relaxed or "armv7-neon" in targets_of(seed), guard, vectorize)  # or floats stay scalar


def targets_of(seed):
    return [targets[seed // BATCH % len(targets)] for targets in (NATIVE_TARGETS, ARM_TARGETS)]


def pieces(seeds, size):
    """Cuts a range at the multiples of `size`."""
    starts = range(seeds.start - seeds.start % size, seeds.stop, size)
    return [range(max(start, seeds.start), min(start + size, seeds.stop)) for start in starts]


def compare(seeds, targets, tally, shrinking):
    setting = setting_of(seeds[0])
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial([random_kernel(seed) for seed in seeds], setting, folder)
        failures = [(target, *failure) for target in targets for failure in trial.failures(target).items()]
    for target, index, failure in failures:
        kernel = trial.kernels[index]
        print(f"FAILED seed {kernel.seed} on {target}, {setting}: {failure}", flush=True)
        tally["failures"] += 1
        if tally["failures"] <= shrinking:
            kernel, failure = shrink(kernel, failure, setting, target)
            print(f"{kernel.source('smallest')}{failure}\n", flush=True)
    tally.update({"kernels": len(seeds), "builds": len(seeds) * len(targets), "vectorised": trial.vectorised})
    tally["launches judged"] += sum(map(len, trial.answers)) * len(targets)
    tally.update(f"with {kind}" for met in trial.met for kind in met)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed; to resume a run, the one after the last it printed")
    parser.add_argument("count", type=int)
    parser.add_argument("targets", nargs="*", help="by default, a native and an ARM target, which change by turns")
    parser.add_argument("--shrink", type=int, default=0, metavar="N", help="cut the first N failures down: slow")
    arguments, tally = parser.parse_args(), Counter(kernels=0, failures=0)
    for part in pieces(range(arguments.first, arguments.first + arguments.count), CACHED_KERNELS):
        with tempfile.TemporaryDirectory() as cache:
            if arguments.count >= CACHED_KERNELS:
                os.environ["RSBUILD_CACHE"] = cache
            for seeds in pieces(part, BATCH):
                targets = arguments.targets or targets_of(seeds[0])
                compare(seeds, targets, tally, arguments.shrink)
                print(
                    f"to seed {seeds[-1]} on {' and '.join(targets)}: {tally['failures']} failures so far", flush=True
                )
    print(", ".join(f"{number} {what}" for what, number in tally.items()))
    return bool(tally["failures"])


if __name__ == "__main__":
    sys.exit(main())
