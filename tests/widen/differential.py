"""Compares vector code with scalar code on random kernels: `python differential.py FIRST COUNT [TARGET...]`."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from frontend import compile_script
from random_kernels import HEADER, HEIGHT, REALS, STRUCTS, WIDTH, members, random_kernel

import rsbuild
from rsbuild import Allocation
from rsbuild.target_files import find_target

VECTOR_TARGETS = ("armv7-neon", "arm64", "x86", "x86_64", "host")
DTYPES = {"uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "int64_t": "i8"}
DTYPES |= {"half": "f2", "float": "f4", "double": "f8"}
OPTIONS = ("-O2", "-O2", "-O1", "-O2 -g", "-O0", "-O2", "-O0 -g")  # of the front end
BATCH = 20  # kernels to a script
LAUNCHES = 4  # of each


def cells(random, type, smooth=False):
    if type in STRUCTS:
        fields = [cells(random, scalar, smooth) for scalar in STRUCTS[type].values()]
        return np.concatenate([field[..., None].view("u1") for field in fields], axis=-1)
    scalar, *rest = members(type).values() or [type]
    shape = (HEIGHT, WIDTH, 4 if len(rest) > 1 else 2)[: 2 + bool(rest)]
    values = random.uniform(-40, 300, shape)
    if smooth:  # so that whole chunks agree on a branch
        values = np.repeat(values[:, ::24], 24, axis=1)[:, :WIDTH]
    return np.ascontiguousarray(values if scalar in REALS else values.astype(int)).astype(DTYPES[scalar])


def overlapping(random, grid):
    """Three grids like this one in one buffer, a few cells apart. The first is usually ahead of the others."""
    flat = np.concatenate([grid, grid[:1]]).reshape(-1, *grid.shape[2:])
    starts = 17 - np.array([0, *random.choice([-1, 0, 1, 1, 2, 3, 7, 17], 2)])
    return [flat[start : start + HEIGHT * WIDTH].reshape(grid.shape) for start in starts]


def launch(script, kernel, seed, shifts):
    """Everything that one launch leaves behind. Its buffers sometimes are the same or, with `shifts`, overlap."""
    random = np.random.default_rng(seed)
    smooth, reducing = random.random() < 0.3, kernel.output == "Totals"
    out = cells(random, "int" if reducing else kernel.output, smooth)
    views = overlapping(random, out) if shifts else [out]
    out = views[0]

    def input_of(type):
        shared = type == kernel.output and random.random() < (0.8 if shifts else 0.5)
        return views[random.integers(len(views))] if shared else cells(random, type, smooth)

    sources = [input_of(type) for type in kernel.inputs]
    grids = {name: cells(random, type, smooth) for name, type in (("pixels", "uchar4"), ("bytes", "uchar"))}
    grids |= {"reals": cells(random, "float4"), "extra": cells(random, "int"), "bound": cells(random, "int")}
    grids["output"] = out
    known = [*((view, kernel.output) for view in views), (sources[0], kernel.inputs[0]), (grids["extra"], "int")]
    for name, type in (("pixels", "uchar4"), ("bytes", "uchar"), ("extra", "int"), ("bound", "int")):
        twins = [array for array, its_type in known if its_type == type]
        if twins and random.random() < 0.15:
            grids[name] = twins[random.integers(len(twins))]
    counts = grids["bound"].reshape(-1) if random.random() < 0.1 else np.zeros(320, "i4")
    script.vars.update({name: Allocation(array, 2) for name, array in grids.items()}, counts=counts)
    script.vars.update(table=random.integers(-99, 999, 64, "i4"), knob=int(random.integers(-1, 6)), counter=0, peak=0)
    script.vars.update(width=int(random.choice([WIDTH, WIDTH, 40])), scale=float(random.uniform(-2, 2)))

    limit = script.vars["width"]
    begin = int(random.choice([0, 0, random.integers(limit)]))
    x = (begin, int(random.choice([limit, limit, random.integers(begin, limit) + 1])))
    inputs = [Allocation(source, 2) for source in sources]
    if reducing:
        script.reduce(kernel.name, *inputs, out=out.reshape(-1)[:4], x=x)
    else:
        script.foreach(kernel.name, *inputs, out=Allocation(out, 2), x=x)
    if kernel.output.endswith("3"):
        out[..., 3] = 0
    variables = {name: np.array(script.vars[name]) for name in ("table", "counter", "peak")}
    return grids | variables | {"counts": counts}


def compare(seeds, target, folder):
    """Returns the kernels that differ, and how many were vectorised."""
    kernels = {seed: random_kernel(seed) for seed in seeds}
    source = HEADER + "".join(kernel.source for kernel in kernels.values())
    relaxed = target == "armv7-neon" or bool(seeds[0] // BATCH % 2)
    options = OPTIONS[seeds[0] // BATCH % len(OPTIONS)]
    path = compile_script(Path(folder, "random.ll"), source, find_target(target).bits, relaxed=relaxed, options=options)
    shifts = target == "host"  # which runs on the arrays themselves
    guard = "start" if seeds[0] // BATCH % 3 == 1 else "end"
    scalar, vector = (rsbuild.load(path, target, vectorize=on, threads=1, guard=guard) for on in (False, True))
    failures = []
    for seed, kernel in kernels.items():
        for n in range(LAUNCHES):
            want = launch(scalar, kernel, [seed, n], shifts)
            try:
                got = launch(vector, kernel, [seed, n], shifts)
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
