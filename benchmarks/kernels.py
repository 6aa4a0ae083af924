"""Times the emitted kernels on one thread.

The baseline is `vectorize=no`, unless --baseline names a folder of another back end's x86_64 librs.NAME.so files.
"""

import argparse
import time
from functools import partial
from operator import attrgetter
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import MagicMock, Mock

import numpy as np
from PIL import Image

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.commands import Session
from tests.support.places import KERNELS

SIZES = {"own": None, "small": (320, 240), "full-hd": (1920, 1080), "24mp": (6000, 4000)}
QUADRATIC = {"nbody_gravity"}  # each cell visits its whole row, so these keep their own size
BUDGET = 0.3  # seconds of repeats for each build of each kernel


class Prepared(Session):
    """Sets a case up, and keeps the calls of its timed block for `repeat`."""

    def __init__(self, load, text, size, smooth):
        self.smooth = smooth
        sizes = {"W": size[0], "H": size[1], "BYTES": size[0] * size[1] * 3 // 2} if size else {}
        super().__init__(load, **sizes)
        before, _, rest = text.partition("\ntime ")
        self.run(before)
        script, self.script = (
            self.script,
            Mock(wraps=self.script, info=self.script.info, target=self.script.target, messages=[]),
        )
        self.script.vars = MagicMock()
        self.script.vars.__setitem__.side_effect = script.vars.__setitem__
        self.script.vars.__getitem__.side_effect = script.vars.__getitem__
        self.run(rest.partition("\n")[2].partition("\nend")[0])
        self.calls = [
            partial(attrgetter(name)(script), *args, **options) for name, args, options in self.script.mock_calls
        ]
        self.script = script
        self.cells = int(self.definitions["W"]) * int(self.definitions["H"])

    def do_fill(self, name, _how, seed, low=0, high=256):
        """Noise, or with `smooth` what a photograph is more like: broad shapes and a little grain."""
        array, random = self.named[name].array, np.random.default_rng(int(seed))
        rows = array if array.ndim == 3 else array.reshape(1, -1, array.shape[-1])
        for channel in range(rows.shape[2]):
            height, width = rows.shape[:2]
            values = random.random((height, width), np.float32)
            if self.smooth:
                shapes = Image.fromarray(random.random((height // 96 + 2, width // 96 + 2), np.float32))
                values = 0.98 * np.asarray(shapes.resize((width, height), Image.Resampling.BILINEAR)) + 0.02 * values
            rows[..., channel] = float(low) + (float(high) - float(low)) * 0.9999 * values

    def repeat(self):
        for call in self.calls:
            call()


def least_time(job):
    times = []
    while len(times) < 2 or sum(times) < BUDGET:
        start = time.thread_time()
        job()
        times.append(time.thread_time() - start)
    return min(times)


def prepare(case, target, size, smooth=False, **options):
    source = case.parent / f"bc{find_target(target).bits}" / f"{case.stem}.bc"
    load = partial(rsbuild.load, source, target, flavor="support", threads=1, **options)
    return Prepared(load, case.read_text(), size, smooth)


def copy_time(session):
    """For a kernel that turns one picture into another of the same size, the time to copy it."""
    if not {"In", "Out"} <= session.named.keys() or "rsGetElementAt" in "".join(session.script.info.imports):
        return None
    if session.named["In"].array.shape != session.named["Out"].array.shape:
        return None
    source = session.named["In"].array.reshape(-1).view(np.uint8)
    room = np.zeros(source.size + 4096, np.uint8)
    skip = (source.ctypes.data - room.ctypes.data + 2048) % 4096  # a copy is slow between like places in two pages
    return least_time(partial(np.copyto, room[skip : skip + source.size], source))


def time_case(case, size, smooth, baseline):
    """Nanoseconds a cell for each build."""
    builds = {"scalar": ("x86_64", {"vectorize": False}), "x86_64": ("x86_64", {}), "host": ("host", {})}
    if baseline:
        builds = {"baseline": ("x86_64", {"library": baseline / f"librs.{case.stem}.so"}), **builds}
    times = {}
    for label, (target, options) in builds.items():
        session = prepare(case, target, None if case.stem in QUADRATIC else size, smooth, native=True, **options)
        times[label] = least_time(session.repeat) / session.cells * 1e9
    copy = copy_time(session)
    return times, copy and copy / session.cells * 1e9


def report_times(cases, arguments):
    reference = "baseline" if arguments.baseline else "scalar"
    against = arguments.baseline or "vectorize=no"
    print(f"Size {arguments.size}, {arguments.input} input. Nanoseconds a cell, and speed-up over {against}.\n")
    speedups = {}
    for case in cases:
        times, copy = time_case(case, SIZES[arguments.size], arguments.input == "smooth", arguments.baseline)
        if not speedups:
            print(f"| Kernel | {' | '.join(times)} | memcpy |\n|---|{'---:|' * (len(times) + 1)}")
        speedups[case.stem] = {label: times[reference] / t for label, t in times.items() if label != reference}
        columns = [f"{times[reference]:.2f}", *(f"{times[k]:.2f} ({v:.1f}x)" for k, v in speedups[case.stem].items())]
        print(f"| {case.stem} | {' | '.join(columns)} | {f'{copy:.2f}' if copy else ''} |", flush=True)
    means = {label: geometric_mean(row[label] for row in speedups.values()) for label in speedups[cases[0].stem]}
    print(f"| **geometric mean** | | {' | '.join(f'**{mean:.1f}x**' for mean in means.values())} | |")
    if arguments.chart:
        draw_chart(
            arguments.chart, speedups | {"geometric mean": means}, "bcc_compat" if arguments.baseline else against
        )


def draw_chart(path, speedups, against):
    import matplotlib.pyplot as pyplot

    figure, axes = pyplot.subplots(figsize=(7, 6), layout="constrained")
    rows = np.arange(len(speedups))
    for label, shift, colour in (("x86_64", -0.2, "#2a6fb0"), ("host", 0.2, "#e0a030")):
        ratios = np.array([row[label] for row in speedups.values()])
        bars = axes.barh(rows + shift, ratios - 1, 0.4, left=1, color=colour, label=label)
        axes.bar_label(bars, [f"{ratio:.1f}" for ratio in ratios], padding=2, fontsize=7)
    axes.set(xscale="log", xlabel=f"times as fast as {against}, one thread", xlim=(1, 64))
    axes.set_xticks([1, 2, 4, 8, 16, 32, 64], ["1", "2", "4", "8", "16", "32", "64"])
    axes.set_yticks(rows, list(speedups))
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="kernels to run; all by default")
    parser.add_argument("--baseline", type=Path, metavar="DIR")
    parser.add_argument("--size", choices=SIZES, default="own", help="`own` is the one in each kernel's .cmd file")
    parser.add_argument("--input", choices=("noise", "smooth"), default="noise")
    parser.add_argument("--chart", type=Path, metavar="PNG", help="also draw the speed-ups; needs matplotlib")
    arguments = parser.parse_args()
    cases = [case for case in sorted(KERNELS.glob("*.cmd")) if case.stem in arguments.names or not arguments.names]
    if not cases:
        parser.error(f"no such kernel in {KERNELS}")
    report_times(cases, arguments)


if __name__ == "__main__":
    main()
