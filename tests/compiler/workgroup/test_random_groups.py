"""Random kernels against a model in which each work-item is a Python generator that yields at barriers."""

import random
from functools import partial

import numpy as np
import pytest

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.c_model import meaning
from tests.support.scripts import write_opencl, write_spir
from tests.support.sloppy_operations import MACROS, PLAIN

KERNELS, GROUPS = 8, 2
VARIABLES = ("a", "b", "c", "table[a & 3]", "table[2]")
AGREED = ("u", "w", "group", "n")
RATIO = "#define ratio(a, b) ((float)(a) * 0x1p23f / (float)(b))\n"  # exact, with the divisors that it is given
OPERATIONS = {"div": meaning.quotient, "rem": meaning.remainder, "shl": meaning.shift_left, "shr": meaning.shift_right}
CONVERTED = ("int", "uint", "short", "uchar")


def sloppy_functions():
    """The macros that the kernels use, for Python."""

    def operate(operation, type, a, b):
        return operation(meaning.wrap(a, type), meaning.wrap(b, type), type)

    functions = {"ratio": lambda a, b: meaning.real_quotient(a * 2.0**23, b)}
    functions |= {f"to_{type}": partial(meaning.truncate, type=type) for type in CONVERTED}
    for type in ("int", "uint"):
        functions |= {f"{type}_{name}": partial(operate, operation, type) for name, operation in OPERATIONS.items()}
    return functions


class Program:
    """Writes each statement twice. Variables stay below 2**10, so both languages compute alike."""

    def __init__(self, seed, misuse):
        self.random, self.misuse, self.loops = random.Random(seed), misuse, 0
        self.c, self.python = [], []
        self.block(0, together=True, in_loop=False, length=6)

    def line(self, depth, c, python=None):
        self.c.append(c if c.endswith(("{", "}")) else f"{c};")
        self.python.append("    " * (depth + 1) + (python or c))

    def number(self, names):
        a, b = self.random.choices([*names, str(self.random.randrange(9))], k=2)
        if self.random.random() < 0.25:
            return f"({self.sloppy(a, b)} >> {self.random.choice((0, 0, 11, 22))} & 1023)"
        return f"(({a} {self.random.choice('+-*^|')} {b}) & 1023)"

    def sloppy(self, a, b):
        choose = self.random.choice
        large = choose([a, f"{a} * 1103515245 + 12345", f"{a} + 2147483640", f"({a} & 1) - 2147483647 - 1"])
        return choose(
            [
                f"int_rem({large}, 100)",
                f"{choose(('int', 'uint'))}_{choose(('div', 'rem'))}({large}, ({b} & 3) - 1)",
                f"{choose(('int', 'uint'))}_{choose(('shl', 'shr'))}({large}, {b} + {choose((-3, 0, 30))})",
                f"to_{choose(CONVERTED)}(ratio({a} - {choose((0, 3, 512))}, ({b} & 3) - 1))",
            ]
        )

    def block(self, depth, *, together, in_loop, length=3):
        for _ in range(self.random.randint(length - 1, length)):
            self.statement(depth, together, in_loop)

    def statement(self, depth, together, in_loop):
        choose, own = self.random.choice, (*VARIABLES, *AGREED, "id", "id")
        kind = choose(["assign", "assign", "sync", "sync", "leave", "few", *["if", "if", "loop"] * (depth < 3)])
        agreed = self.random.random() < 0.6
        test = self.number(AGREED if agreed else own)
        if kind == "sync" and self.misuse:
            self.line(depth, "SYNC()", "yield")
        elif kind == "sync" and together:
            self.line(depth, f"s[id] = {self.number(own)}")
            self.line(depth, "SYNC()", "yield")
            name, place = (choose("uw"), "n - 1") if agreed else (choose(VARIABLES), f"(id + {test}) % n")
            self.line(depth, f"{name} = s[{place}]")
            self.line(depth, "SYNC()", "yield")
        elif kind == "leave" and in_loop and (self.misuse or in_loop == "alone" or (agreed and together)):
            word = choose(["break", "continue", *["return"] * self.misuse])
            self.line(depth, f"if ({test} % 3 == 1) {word}", f"if {test} % 3 == 1: {word}")
        elif kind == "few":  # the work-items past a limit are idle
            limit, step = f"id {choose(('<', '<=', '=='))} {self.number(AGREED)} % 24", f"b = {self.number(own)}"
            self.line(depth, f"if ({limit}) {step}", f"if {limit}: {step}")
        elif kind == "if":
            self.line(depth, f"if ({test} % 3) {{", f"if {test} % 3:")
            self.block(depth + 1, together=together and agreed, in_loop=in_loop)
            self.line(depth, "} else {", "else:")
            self.block(depth + 1, together=together and agreed, in_loop=in_loop)
            self.c.append("}")
        elif kind == "loop":
            i, self.loops = f"i{self.loops}", self.loops + 1
            self.line(depth, f"for (int {i} = {test} % 4; {i} < 4; {i}++) {{", f"for {i} in range({test} % 4, 4):")
            self.line(depth + 1, f"a = (a + {i}) & 1023")
            self.block(depth + 1, together=together and agreed, in_loop="together" if together and agreed else "alone")
            self.c.append("}")
        elif agreed and (together or self.misuse):
            self.line(depth, f"{choose('uw')} = {test}")
        else:
            self.line(depth, f"{choose(VARIABLES)} = {self.number(own)}")

    def kernel(self, name):
        return f"""kernel void {name}(global int *data, local int *s, int u) {{
            int id = get_local_id(0), n = get_local_size(0), group = get_group_id(0), w = 1;
            int a = data[group * n + id], b = id, c = 3, table[4] = {{a, 1, id, 2}};
            {" ".join(self.c)}
            data[group * n + id] = a + 3 * b + 5 * c + 7 * u + 11 * w + table[c & 3];
        }}\n"""

    def run(self, data, u):
        lines = [
            "def item(data, s, u, id, n, group):",
            "    w, a, b, c = 1, data[id], id, 3",
            "    table = [a, 1, id, 2]",
        ]
        lines += [*self.python, "    data[id] = a + 3 * b + 5 * c + 7 * u + 11 * w + table[c & 3]", "    yield"]
        exec("\n".join(lines), names := sloppy_functions())
        for group, values in enumerate(data):
            shared = [0] * len(values)
            items = [names["item"](values, shared, u, id, len(values), group) for id in range(len(values))]
            while items := [item for item in items if next(item, "done") != "done"]:
                pass
        return data


def check_seed(folder, seed, target, level):
    programs = [Program(seed * KERNELS + n, misuse=n % 4 == 3) for n in range(KERNELS)]
    text = RATIO + "".join(program.kernel(f"k{n}") for n, program in enumerate(programs))
    if level is None:
        path = write_opencl(folder / "module.cl", PLAIN + text)
    else:
        path = write_spir(folder / "module.ll", MACROS + text, find_target(target).bits, level=level, sloppy=True)
    script = rsbuild.load(path, target)
    for n, program in enumerate(programs):
        for size in (3, 16, 45):
            data = np.random.default_rng(size).integers(0, 1024, (GROUPS, size), np.int32)
            expected = program.run(data.tolist(), size + n)
            script.launch(f"k{n}", data.size, size, data, 4 * size, size + n)
            np.testing.assert_array_equal(data, expected, program.kernel(f"k{n}"))


@pytest.mark.parametrize(("seed", "target", "level"), [(0, "host", 2), (1, "host", None), (2, "armv7-neon", None)])
def test_random_kernels(tmp_path, seed, target, level):
    check_seed(tmp_path, seed, target, level)
