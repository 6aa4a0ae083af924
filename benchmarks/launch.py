"""Measures what the standalone runtime costs on `host`: python -m benchmarks.launch. Needs `cc` and idle cores."""

import re
import statistics
import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import rsbuild

HERE = Path(__file__).parent
SCRIPTS = HERE.parent / "examples" / "scripts"


def tiny_launch_from_c() -> float:
    library = rsbuild.load(SCRIPTS / "sepia_fade.rs").library
    with tempfile.TemporaryDirectory() as scratch:
        program, folder = Path(scratch, "launch"), library.parent
        subprocess.run(
            ["cc", "-O2", HERE / "launch.c", library, f"-I{folder}", f"-Wl,-rpath,{folder}", "-o", program], check=True
        )
        return float(subprocess.check_output([program])) / 1e3


def tiny_launch_from_python() -> float:
    script, (source, out) = rsbuild.load(SCRIPTS / "sepia_fade.rs"), np.zeros((2, 4, 4, 4), np.uint8)
    return (
        statistics.median(timeit.repeat(partial(script.foreach, "sepia", source, out=out), number=50, repeat=201))
        / 50
        * 1e6
    )


def speed_up(shape: tuple[int, ...]) -> float:
    """The best of many runs each way, taken in turn."""
    script, out = rsbuild.load(SCRIPTS / "julia_set.rs"), np.zeros((*shape, 4), np.uint8)
    script.vars.update(seed=(-0.765, 0.125), viewOrigin=(-1.55, -0.9 if len(shape) > 1 else -0.01), maxSteps=200)
    script.vars.update(viewSize=(3, 1.85 if len(shape) > 1 else 0), width=shape[-1], height=shape[0])
    best = {1: np.inf, 2: np.inf}
    for threads in [1, 2] * 100:
        script.use_threads(threads)
        best[threads] = min(best[threads], timeit.timeit(partial(script.foreach, "render", out=out), number=1))
    return best[1] / best[2]


def peak_kilobytes() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def extra_memory() -> int:
    script, (source, out) = rsbuild.load(SCRIPTS / "sepia_fade.rs"), np.ones((2, 4000, 6000, 4), np.uint8)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    before = peak_kilobytes()
    script.foreach("sepia", source, out=out)
    return peak_kilobytes() - before


if __name__ == "__main__":
    print(f"4 x 4 launch from C        {tiny_launch_from_c():6.2f} µs")
    print(f"4 x 4 launch from Python   {tiny_launch_from_python():6.2f} µs")
    print(f"two threads, 480 x 320     {speed_up((320, 480)):6.2f} x")
    print(f"two threads, 150,000 x 1   {speed_up((150_000,)):6.2f} x")
    print(f"24 megapixels, peak memory {extra_memory():6d} KiB beyond the buffers")
