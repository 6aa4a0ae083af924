"""Random kernels whose work-items loop over numbers of their own, in groups of odd shapes, against plain Python.

They reach sums that are stored late, loops that run as rows, idle items, searches and narrow groups.
"""

import itertools
import math
import random

import numpy as np
import pytest

from tests.support.scripts import load_opencl

KERNELS, OWN = 8, 80  # and the numbers that each work-item has in each buffer
SHAPES = [(1, 1), (3, 5), (4, 4), (7, 1), (2, 9), (5, 3), (19, 2), (40, 1)]
HEAD = """kernel void {name}(global int *a, global int *b, global int *marks, local int *s, int n, int step) {{
    int x = get_local_id(0), y = get_local_id(1), size = get_local_size(0) * get_local_size(1);
    int place = y * get_local_size(0) + x, id = get_global_id(1) * get_global_size(0) + get_global_id(0);
    int own = id * {pitch}, v = id, count = get_global_size(0) * get_global_size(1);
    long found;
"""


class Program:
    """Each line is a pair, in C and in Python. Nothing overflows, so both compute alike."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pitch = self.random.choice([str(OWN), f"(n < 0 ? 1 : {OWN})"])
        kinds = [self.sum, self.sum, self.fill, self.marked, self.maths, self.broadcast, self.search]
        self.lines = kinds[seed % len(kinds)]()
        if self.random.random() < 0.5:
            self.lines += self.random.choice(kinds)()

    def cell(self, index):
        return f"{self.random.choice('ab')}[own + {index}]"

    def loop(self, first, end, statement):
        c = f"for (int k = {first}; k < {end}; k++) {statement};"
        return [(c, f"for k in range({first}, {end}): {statement}")]

    def both(self, *statements):
        return [(f"{statement};", statement) for statement in statements]

    def barrier(self):
        return [("SYNC();", "yield")]

    def sum(self):
        """The total may lie among its terms, or just outside them."""
        choose = self.random.choice
        first, end = choose(["0", "1", "(id & 3)"]), choose(["n % 9", "n % 9", "(id & 7)"])
        term = self.cell(choose(["20 + k * step", "20 + k", "20 - k", "20 + 2 * k", "20"]))
        total = self.cell(choose([f"{self.random.randint(17, 30)}", "12 + (id * 7 & 15)", "19 + n % 9", "20 + n % 9"]))
        return self.loop(first, end, f"{total} += {term} * {choose(['1', '2', '(k + 1)'])} % 64")

    def fill(self):
        return self.loop("0", "n", f"b[own + {self.random.randrange(9)} + k] = a[own + k + 4] + id")

    def marked(self):
        test = f"marks[id] & {self.random.choice([1, 7, 63])}"
        ((c, python),) = self.loop("0", "(a[own + 1] & 31)", "b[own + 2 + (a[own + 40 + k] & 31)] += k")
        return [(f"if (!({test})) {c}", f"if not {test}:\n        {python}")]

    def maths(self):
        """Every step is exact."""
        real = "floor(sqrt(FLOAT(v * v + x + y))) + fmax(FLOAT(y), fabs(FLOAT(x - v)))"
        lines = self.both(f"v = {self.cell(3)} & 255", "s[place] = v") + self.barrier()
        lines += self.both(f"v = INT({real}) + s[size - 1 - place]")
        lines += self.loop("0", "n % 9", "v = (v * 5 + s[k % size] * 3 + k) % 251") * self.random.randrange(2)
        return lines + self.both(f"{self.cell(5)} = v + 3 * x + 7 * y") + self.barrier()

    def search(self):
        """One work-item of each group tells the others what it has found, by a store to a place that all share."""
        test = f"marks[k] >= {self.cell(8)}"
        c = f"for (int k = 0; k < count; k++) if ({test}) {{ found = k; break; }}"
        lines = [*self.both("found = 0"), (c, f"found = next((k for k in range(count) if {test}), 0)")]
        tell, teller = "s[0] = marks[found] + found", "place == n % size"
        lines += [(f"if ({teller}) {tell};", f"if {teller}: {tell}"), *self.barrier()]
        return lines + self.both(f"{self.cell(9)} = s[0] + marks[found]") + self.barrier()

    def broadcast(self):
        first = f"s[y] = {self.cell(6)}"
        lines = [(f"if (x == 0) {first};", f"if x == 0: {first}"), *self.barrier()]
        return lines + self.both(f"{self.cell(7)} = s[y] + x") + self.barrier()

    def kernel(self, name):
        return HEAD.format(name=name, pitch=self.pitch) + "\n".join(c for c, _ in self.lines) + "}\n"

    def run(self, a, b, marks, n, step, size, group):
        names = {"floor": math.floor, "sqrt": math.sqrt, "fmax": max, "fabs": abs, "FLOAT": float, "INT": int}
        names |= {"marks": marks.tolist(), "count": len(marks)}
        body = "".join(f"    {python}\n" for _, python in self.lines)
        exec(f"def item(a, b, s, n, step, x, y, size, place, id, own, v):\n{body}    yield", names)
        (width, height), count = group, math.prod(group)
        for top, left in itertools.product(range(0, size[1], height), range(0, size[0], width)):
            shared, items = [0] * count, []
            for place, (y, x) in enumerate(itertools.product(range(height), range(width))):
                id = (top + y) * size[0] + left + x
                items.append(names["item"](a, b, shared, n, step, x, y, count, place, id, id * OWN, id))
            while items := [item for item in items if next(item, "done") != "done"]:
                pass


def check_seed(folder, seed, target):
    programs = [Program(seed * KERNELS + number) for number in range(KERNELS)]
    text = "".join(program.kernel(f"k{number}") for number, program in enumerate(programs))
    script = load_opencl(folder, f"#define FLOAT(v) (float)(v)\n#define INT(v) (int)(v)\n{text}", target)
    chance = random.Random(seed)
    for (number, program), group in itertools.product(enumerate(programs), SHAPES):
        size, n, step = (2 * group[0], 2 * group[1]), chance.randrange(64), chance.randint(-2, 3)
        a, b = np.random.default_rng(n).integers(0, 256, (2, math.prod(size) * OWN), np.int32)
        marks, expected_a, expected_b = b[::OWN].copy(), a.tolist(), b.tolist()
        if chance.random() < 0.4:
            b, expected_b = a, expected_a
        program.run(expected_a, expected_b, marks, n, step, size, group)
        script.launch(f"k{number}", size, group, a, b, marks, 4 * math.prod(group), n, step)
        np.testing.assert_array_equal([a, b], [expected_a, expected_b], f"{program.kernel('k')} {group} {n} {step}")
    return script


@pytest.mark.parametrize(("seed", "target"), [(0, "host"), (1, "arm64")])
def test_random_loops(tmp_path, seed, target):
    check_seed(tmp_path, seed, target)
