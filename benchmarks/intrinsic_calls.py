"""Times each intrinsic from C and from Python, on one thread of `host`: python -m benchmarks.intrinsic_calls

Each figure is the least CPU time of several calls on the same RGBA noise, with `out=`. Needs `cc`.
"""

import subprocess
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import rsbuild
from rsbuild import intrinsics
from rsbuild.runtime.intrinsics import OPTIONS, SOURCE

ROUNDS = {(64, 64): 300, (1920, 1080): 7, (6000, 4000): 2}  # by width and height


def python_calls(picture: np.ndarray) -> dict[str, partial]:
    """In the order of intrinsic_calls.c."""
    (height, width, _), block, out = picture.shape, picture.ravel(), np.zeros_like(picture)
    frame = rsbuild.Frame.from_buffer(block[: width * height * 3 // 2], width, height, "nv21")
    weights = np.full((5, 5), 0.04)
    return {
        "Blur, radius 5": partial(intrinsics.blur, picture, 5, out=out),
        "Blur, radius 25": partial(intrinsics.blur, picture, 25, out=out),
        "NV21 to RGBA": partial(intrinsics.yuv_to_rgb, frame, out=out),
        "Colour matrix": partial(intrinsics.color_matrix, picture, weights[:4, :4], out=out),
        "Convolve 3 x 3": partial(intrinsics.convolve, picture, weights[:3, :3], out=out),
        "Convolve 5 x 5": partial(intrinsics.convolve, picture, weights, out=out),
        "Resize to half": partial(intrinsics.resize, picture, out=out[::2, ::2].copy()),
        "Blend": partial(intrinsics.blend, picture, out, out=out),
        "LUT": partial(intrinsics.lut, picture, block[:1024].reshape(4, 256), out=out),
        "3D LUT": partial(intrinsics.lut3d, picture, block[: 4 * 16**3].reshape(16, 16, 16, 4), out=out),
        "Histogram": partial(intrinsics.histogram, picture),
    }


def main() -> None:
    rows: dict[str, list[float]] = {}
    library = rsbuild.load(SOURCE, options=OPTIONS).library
    with tempfile.TemporaryDirectory() as scratch:
        program, flags = Path(scratch, "calls"), ["-O2", f"-I{library.parent}", f"-Wl,-rpath,{library.parent}"]
        subprocess.run(["cc", Path(__file__).with_suffix(".c"), library, *flags, "-o", program], check=True)
        for (width, height), rounds in ROUNDS.items():
            picture = np.random.default_rng(0).integers(0, 256, (height, width, 4), np.uint8)
            printed = subprocess.check_output([program, *map(str, (width, height, rounds))], input=picture.tobytes())
            for (name, call), from_c in zip(python_calls(picture).items(), printed.split(), strict=True):
                seconds = timeit.repeat(partial(call, threads=1), timer=time.thread_time, number=1, repeat=rounds)
                rows.setdefault(name, []).extend([float(from_c), min(seconds) * 1e6])
    columns = [f"{language}, {width} x {height}" for width, height in ROUNDS for language in ("C", "Python")]
    print(f"| Microseconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, times in rows.items():
        print(f"| {name} | {' | '.join(f'{each:,.0f}' for each in times)} |")


if __name__ == "__main__":
    main()
