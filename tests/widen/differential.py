"""Compares vector code with scalar code on random kernels: `python differential.py FIRST COUNT [TARGET...]`."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from frontend import compile_script
from random_kernels import HEADER, HEIGHT, WIDTH, random_kernel

import rsbuild
from rsbuild import Allocation
from rsbuild.target_files import find_target

VECTOR_TARGETS = ("armv7-neon", "arm64", "x86", "x86_64", "host")
DTYPES = {"uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "float": "f4"}
BATCH = 20  # kernels to a script
LAUNCHES = 4  # of each


def cells(random, type, smooth=False):
    scalar, lanes = (type[:-1], int(type[-1])) if type[-1].isdigit() else (type, 1)
    shape = (HEIGHT, WIDTH, 4 if lanes == 3 else lanes)[: 2 + (lanes > 1)]
    values = random.uniform(-40, 300, shape)
    if smooth:  # so that whole chunks agree on a branch
        values = np.repeat(values[:, ::24], 24, axis=1)[:, :WIDTH]
    return np.ascontiguousarray(values if scalar == "float" else values.astype(int)).astype(DTYPES[scalar])


def launch(script, kernel, seed):
    """Everything that one launch leaves behind. Its buffers sometimes are the same."""
    random = np.random.default_rng(seed)
    smooth, reducing = random.random() < 0.3, kernel.output == "Totals"
    source = cells(random, kernel.input, smooth)
    out = source if kernel.input == kernel.output and random.random() < 0.5 else None
    out = cells(random, "int" if reducing else kernel.output) if out is None else out
    grids = {name: cells(random, type, smooth) for name, type in (("pixels", "uchar4"), ("bytes", "uchar"))}
    grids |= {"reals": cells(random, "float4"), "extra": cells(random, "int"), "bound": cells(random, "int")}
    grids["output"] = out
    for name, type in (("pixels", "uchar4"), ("bytes", "uchar"), ("extra", "int"), ("bound", "int")):
        twins = [a for a, t in ((out, kernel.output), (source, kernel.input), (grids["extra"], "int")) if t == type]
        if twins and random.random() < 0.15:
            grids[name] = twins[random.integers(len(twins))]
    counts = grids["bound"].reshape(-1) if random.random() < 0.1 else np.zeros(320, "i4")
    script.vars.update({name: Allocation(array, 2) for name, array in grids.items()}, counts=counts)
    script.vars.update(table=random.integers(-99, 999, 64, "i4"), knob=int(random.integers(-1, 6)), counter=0, peak=0)
    script.vars.update(width=int(random.choice([WIDTH, WIDTH, 40])), scale=float(random.uniform(-2, 2)))

    limit = script.vars["width"]
    begin = int(random.choice([0, 0, random.integers(limit)]))
    x = (begin, int(random.choice([limit, limit, random.integers(begin, limit) + 1])))
    if reducing:
        script.reduce(kernel.name, Allocation(source, 2), out=out.reshape(-1)[:4], x=x)
    else:
        script.foreach(kernel.name, Allocation(source, 2), out=Allocation(out, 2), x=x)
    if kernel.output.endswith("3"):
        out[..., 3] = 0
    variables = {name: np.array(script.vars[name]) for name in ("table", "counter", "peak")}
    return grids | variables | {"counts": counts}


def compare(seeds, target, folder):
    """Returns the kernels that differ, and how many were vectorised."""
    kernels = {seed: random_kernel(seed) for seed in seeds}
    source = HEADER + "".join(kernel.source for kernel in kernels.values())
    relaxed = target == "armv7-neon" or bool(seeds[0] // BATCH % 2)
    path = compile_script(Path(folder, "random.ll"), source, find_target(target).bits, relaxed=relaxed)
    guard = "start" if seeds[0] // BATCH % 3 == 1 else "end"
    scalar, vector = (rsbuild.load(path, target, vectorize=on, threads=1, guard=guard) for on in (False, True))
    failures = []
    for seed, kernel in kernels.items():
        for n in range(LAUNCHES):
            want = launch(scalar, kernel, [seed, n])
            try:
                got = launch(vector, kernel, [seed, n])
                wrong = [name for name in want if want[name].tobytes() != got[name].tobytes()]
            except rsbuild.Fault as fault:
                wrong, vector = [str(fault)], rsbuild.load(path, target, threads=1, guard=guard)
            if wrong:
                failures.append(f"seed {seed}, launch {n}, {target}: {', '.join(wrong)}\n{kernel.source}")
                break
    report = vector.library.with_name("random.vectorization.txt").read_text()
    return failures, report.count("cells at a time")


def main(first, count, *targets):
    targets, tally = targets or VECTOR_TARGETS, Counter()
    for start in range(int(first), int(first) + int(count), BATCH):
        seeds = range(start, min(start + BATCH, int(first) + int(count)))
        with tempfile.TemporaryDirectory() as folder:
            failures, widened = compare(seeds, targets[start // BATCH % len(targets)], folder)
        tally.update(kernels=len(seeds), vectorised=widened, different=len(failures))
        for failure in failures:
            print(failure, flush=True)
    print(", ".join(f"{number} {what}" for what, number in tally.items()))
    return bool(tally["different"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
