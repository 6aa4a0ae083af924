"""Seeded launches of a random kernel, which either a built script or the model carries out."""

from itertools import product

import numpy as np

from rsbuild import Allocation
from tests.support.c_model.datatypes import FORMATS, REALS, STRUCTS, members
from tests.support.c_model.machine import Machine
from tests.support.random_kernels.generator import HEIGHT, WIDTH

EDGES = (0, 0, -1, -1, 1, 31, 32, 33, 64, 255, 65536, 2**30, 2**31 - 1, 2**31 - 2, -(2**31), -(2**31), 1 - 2**31)
REAL_EDGES = (0.0, -1.0, np.nan, np.inf, -np.inf, 2.0**31, -(2.0**31), 2.0**31 - 128, 2.0**32, 2.0**63, 1e30, -3e9)
GRIDS = {"pixels": "uchar4", "bytes": "uchar", "reals": "float4", "extra": "int", "bound": "int"}
ALLOCATIONS = ("pixels", "bytes", "reals", "extra", "output")
CHANGING = ("table", "counter", "peak")  # the script's own variables that a kernel may write


class Launch:
    """Its buffers sometimes are the same, and with `shifts` they may overlap. It can be carried out once."""

    def __init__(self, kernel, number, shifts):
        self.kernel, self.random = kernel, (random := np.random.default_rng([kernel.seed, number]))
        self.smooth, self.wild = random.random() < 0.3, random.random() < 0.4
        out = self.cells("int" if kernel.style == "reduction" else kernel.output)
        views = self.overlapping(out) if shifts else [out]

        def input_of(type):
            shared = type == kernel.output and random.random() < (0.8 if shifts else 0.5)
            return views[random.integers(len(views))] if shared else self.cells(type)

        types = [*kernel.inputs.values()]
        self.inputs = [input_of(type) for type in types]
        self.arrays = arrays = {name: self.cells(type) for name, type in GRIDS.items()} | {"output": views[0]}
        known = [*((view, kernel.output) for view in views), (self.inputs[0], types[0]), (arrays["extra"], "int")]
        for name in ("pixels", "bytes", "extra", "bound"):
            twins = [array for array, type in known if type == GRIDS[name]]
            if twins and random.random() < 0.15:
                arrays[name] = twins[random.integers(len(twins))]
        arrays["counts"] = arrays["bound"].reshape(-1) if random.random() < 0.1 else np.zeros(320, "i4")

        width = int(random.choice([WIDTH, WIDTH, 40]))
        self.variables = {"table": random.integers(-99, 999, 64, "i4"), "counter": 0, "peak": 0, "nothing": 0}
        self.variables |= {"knob": int(random.integers(-1, 6)), "edge": int(random.choice(EDGES))}
        self.variables |= {"width": width, "scale": float(random.uniform(-2, 2))}
        begin = int(random.choice([0, 0, random.integers(width)]))
        self.x = (begin, int(random.choice([width, width, random.integers(begin, width) + 1])))

    def cells(self, type):
        if type in STRUCTS:
            return np.concatenate([self.cells(field)[..., None].view("u1") for field in STRUCTS[type].values()], -1)
        scalar, *rest = members(type).values() or [type]
        shape = (HEIGHT, WIDTH, 4 if len(rest) > 1 else 2)[: 2 + bool(rest)]
        values = self.random.uniform(-40, 300, shape)
        if self.wild:
            edges = self.random.choice(REAL_EDGES if scalar in REALS else EDGES, shape)
            values = np.where(self.random.random(shape) < 0.3, edges, values)
        if self.smooth:  # so that whole chunks agree on a branch
            values = np.repeat(values[:, ::24], 24, axis=1)[:, :WIDTH]
        with np.errstate(over="ignore"):
            return (values if scalar in REALS else values.astype(int)).astype(FORMATS[scalar], order="C")

    def overlapping(self, grid):
        """Three grids like this one in one buffer, a few cells apart. The first is usually ahead of the others."""
        flat = np.concatenate([grid, grid[:1]]).reshape(-1, *grid.shape[2:])
        starts = 17 - np.array([0, *self.random.choice([-1, 0, 1, 1, 2, 3, 7, 17], 2)])
        return [flat[start : start + HEIGHT * WIDTH].reshape(grid.shape) for start in starts]

    def on_script(self, script, name):
        script.vars.update(self.variables)
        script.vars.update({key: Allocation(a, 2) if key in ALLOCATIONS else a for key, a in self.arrays.items()})
        inputs, out = [Allocation(source, 2) for source in self.inputs], self.arrays["output"]
        if self.kernel.style == "reduction":
            totals = script.dtypes["Totals"] if script.info.from_source else "V16"
            script.reduce(name, *inputs, out=out.reshape(-1)[:4].view(totals), x=self.x)
        else:
            script.foreach(name, *inputs, out=Allocation(out, 2), x=self.x)
        return self.outcome({key: np.array(script.vars[key], "i4") for key in CHANGING})

    def on_model(self, code):
        """Visits the cells in order, as one thread does. `code` defines the function `kernel`."""
        machine, kernel = Machine(), self.kernel
        variables = {key: np.array(v, "f4" if isinstance(v, float) else "i4") for key, v in self.variables.items()}
        names = {key: machine.address_of(array) for key, array in (variables | self.arrays).items()}
        names |= {key: machine.grid(self.arrays[key]) for key in ALLOCATIONS}
        inputs = [*zip(map(machine.grid, self.inputs), kernel.inputs.values(), strict=True)]
        totals = machine.address_of(np.zeros(4, "i4"))
        function = machine.start(code, names)["kernel"]
        for y, x in product(range(HEIGHT), range(*self.x)):
            out = names["output"].cell(x, y)
            if kernel.style == "pointers":
                function(inputs[0][0].cell(x, y), out, x, y)
                continue
            values = [machine.load(type, grid.cell(x, y)) for grid, type in inputs]
            if kernel.style == "reduction":
                function(totals, *values, x, y)
            else:
                machine.store(kernel.output, out, function(*values, x, y))
        if kernel.style == "reduction":  # one this small has a single accumulator
            machine.store("Totals", names["output"].address, machine.load("Totals", totals))
        machine.write_back()
        return self.outcome({key: variables[key] for key in CHANGING})

    def outcome(self, variables):
        """Everything that the launch has left behind."""
        if self.kernel.output.endswith("3"):
            self.arrays["output"][..., 3] = 0  # padding
        return self.arrays | variables


def difference(want, got):
    """Describes the first difference between two outcomes, if there is one."""
    for name in want:
        wanted, found = (np.atleast_1d(outcome[name]) for outcome in (want, got))
        wrong = np.argwhere(wanted.view(f"u{wanted.itemsize}") != found.view(f"u{found.itemsize}"))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            return f"{name}{list(at)} is {found[at]}, not {wanted[at]} ({len(wrong)} of {wanted.size} differ)"
    return None
