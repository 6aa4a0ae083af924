"""The CPU time that the front end takes for a script, for both word sizes, in Python and in clang.

    python -m benchmarks.front_end [FOLDER] [--rounds 5] [--scale]

Each script counts with its best round. Starting Python and importing rsbuild, which a build does once, is left out.
"""

from __future__ import annotations

import argparse
import resource
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from rsbuild.frontend.source.compile import compile_source

KERNELS = Path(__file__).resolve().parents[1] / "tests" / "fixtures" / "kernels"
KERNEL = """
uchar4 RS_KERNEL k{n}(uchar4 in, uint32_t x, uint32_t y) {{
    float4 sum = rsUnpackColor8888(in);
    for (int i = 0; i < {n} % 5 + 2; i++) sum += convert_float4(rsGetElementAt_uchar4(image, x + i, y)) * weights[i];
    return rsPackColorTo8888(clamp(sum, 0.f, 1.f));
}}"""


class Cost(NamedTuple):
    """In milliseconds."""

    total: float
    python: float
    clang: float


def measure(script: Path) -> Cost:
    def clocks() -> tuple[float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time(), children.ru_utime + children.ru_stime

    before = clocks()
    compile_source(script, (32, 64))
    python, clang = (1000 * (end - start) for start, end in zip(before, clocks(), strict=True))
    return Cost(python + clang, python, clang)


def show(label: str, cost: Cost) -> None:
    print(f"{label:28} {cost.total:7.1f} ms   Python {cost.python:6.1f}   clang {cost.clang:6.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=KERNELS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", action="store_true", help="also time scripts of 4, 40 and 400 kernels")
    args = parser.parse_args()

    def best(script: Path) -> Cost:
        show(script.name, cost := min(measure(script) for _ in range(args.rounds)))
        return cost

    if not (costs := [best(script) for script in sorted(args.folder.glob("*.[rf]s"))]):
        parser.error(f"{args.folder} has no scripts")
    show("mean", Cost(*map(statistics.mean, zip(*costs, strict=True))))
    with tempfile.TemporaryDirectory() as scratch:
        for count in (4, 40, 400) if args.scale else ():
            script = Path(scratch, f"kernels_{count}.rs")
            script.write_text(
                "rs_allocation image; float weights[8];" + "".join(KERNEL.format(n=n) for n in range(count))
            )
            best(script)


if __name__ == "__main__":
    main()
