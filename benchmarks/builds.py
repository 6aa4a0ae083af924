"""Times builds: cold, parallel, with nothing to do, after an edit, from a warm cache, and at ten times the size.

    python -m benchmarks.builds [SRC] [--scripts 100] [--scale]
    python -m benchmarks.builds [SRC] [--scripts 100] --baseline COMMAND

SRC holds 32-bit and 64-bit bitcode. If it has fewer scripts than asked for, some are built under several names.

The second form compares cold builds for x86_64 with another tool's. It runs `COMMAND OUT FILE.bc...`, which should
make a library in the folder OUT from each of those 64-bit files, one after another.
"""

from __future__ import annotations

import argparse
import itertools
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from rsbuild.frontend.discovery import find_scripts
from rsbuild.toolchain.target_files import find_targets

ROOT = Path(__file__).resolve().parents[1]
TARGETS = find_targets("all")


class Cost(NamedTuple):
    wall: float
    cpu: float  # of every process: SCons, the workers and the linker


def measure(*arguments: str) -> tuple[Cost, str]:
    return measure_command([sys.executable, "-m", *arguments])


def measure_command(command: list[str]) -> tuple[Cost, str]:
    before, start = os.times(), time.perf_counter()
    result = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True)
    wall, after = time.perf_counter() - start, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(wall, cpu), result.stdout


def scons(*arguments: str) -> Cost:
    return measure("SCons", "-s", "-j1", *arguments)[0]


def median_of(runs: int, *arguments: str) -> Cost:
    return Cost(*map(statistics.median, zip(*(measure(*arguments)[0] for _ in range(runs)), strict=True)))


def lay_out(src: Path, count: int, folder: Path) -> str:
    scripts = [files for files in find_scripts(src, kind="bitcode").values() if len(files) == 2]
    for number, files in zip(range(count), itertools.cycle(scripts)):
        for bits, file in files.items():
            (folder / f"bc{bits}").mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / f"bc{bits}" / f"n{number}_{file.name}")
    return f"src={folder}"


def library_costs(log: str, total: Cost, scripts: int) -> list[float]:
    """Shares out all the CPU time, in proportion to each library's own steps and its half of the shared ones."""
    spent: defaultdict[tuple[int, str], float] = defaultdict(float)
    owners = "|".join(["bc32", "bc64", *(target.name for target in TARGETS)])
    for owner, number, seconds in re.findall(rf"/({owners})/(?:\w+/)?(?:librs\.)?n(\d+)_.*: (\S+) seconds", log):
        spent[int(number), owner] += float(seconds)
    times = [spent[n, t.name] + spent[n, f"bc{t.bits}"] / 2 for n in range(scripts) for t in TARGETS]
    return [seconds * total.cpu / sum(times) for seconds in times]


def show(label: str, cost: Cost, remark: str = "") -> Cost:
    print(f"{label:36} {cost.wall:7.2f} s {cost.cpu:7.2f} s CPU   {remark}", flush=True)
    return cost


def compare(baseline: str, work: Path, src: str) -> None:
    files = map(str, sorted((work / "src" / "bc64").iterdir()))
    theirs = show("the baseline", measure_command([*shlex.split(baseline), str(work / "baseline"), *files])[0])
    for vectorize in ("yes", "no"):
        ours = scons(src, f"out={work / vectorize}", "target=x86_64", f"vectorize={vectorize}")
        ratios = f"{ours.wall / theirs.wall:.2f}x its time, {ours.cpu / theirs.cpu:.2f}x its CPU time"
        show(f"cold, vectorize={vectorize}", ours, ratios)


def edit_and_rebuild(work: Path, src: str, out: str) -> Cost:
    """Gives one script the content of another, and builds one ABI."""
    edited, other = sorted((work / "src" / "bc64").iterdir())[:2]
    original = edited.read_bytes()
    edited.write_bytes(other.read_bytes())
    cost = scons(src, out, "target=arm64")
    edited.write_bytes(original)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("src", nargs="?", type=Path, default=ROOT / "tests" / "fixtures" / "kernels")
    parser.add_argument("--scripts", type=int, default=100)
    parser.add_argument("--scale", action="store_true", help="also build ten times as many scripts")
    parser.add_argument("--baseline", metavar="COMMAND", help="only compare cold builds with this command's")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        src, cache = lay_out(args.src, args.scripts, work / "src"), f"cache={work / 'cache'}"
        if args.baseline:
            compare(args.baseline, work, src)
            return
        outs = (f"out={work / str(number)}" for number in itertools.count())

        def cold(label: str, *variables: str) -> Cost:
            cost, log = measure("SCons", "-s", "-j1", "--debug=time", src, next(outs), *variables)
            costs = library_costs(log, cost, args.scripts)
            median, mean = statistics.median(costs) * 1000, statistics.mean(costs) * 1000
            return show(label, cost, f"a library: median {median:.0f} ms, mean {mean:.0f} ms")

        print(f"{args.scripts} scripts, {len(TARGETS)} targets")
        scalar = cold("cold, vectorize=no", "vectorize=no")
        serial = cold("cold")
        parallel = scons(src, out := next(outs), cache, "-j2")
        show("cold, -j2, filling a cache", parallel, f"{serial.wall / parallel.wall:.2f}x as fast")
        show("nothing to do", median_of(3, "SCons", "-s", src, out))
        show("one script edited, one ABI", edit_and_rebuild(work, src, out))
        warm = scons(src, next(outs), cache)
        show("new folder, warm cache", warm, f"{warm.wall / serial.wall:.0%} of cold")
        if args.scale:
            large = scons(lay_out(args.src, args.scripts * 10, work / "large"), next(outs), "vectorize=no")
            show("ten times the scripts, vectorize=no", large, f"{large.cpu / scalar.cpu:.1f}x the CPU time")
        show("the examples, cold", scons(out := next(outs)))
        show("the examples, nothing to do", median_of(5, "SCons", "-s", out))
        show("rsbuild --help", median_of(5, "rsbuild", "--help"))


if __name__ == "__main__":
    main()
