"""Writes seeded random kernels in C, each with exactly one right answer, which `c_model` computes.

`registry` says how to add a pattern. Operations that C may leave undefined are spelled as
`sloppy_operations` says, and a builtin that may be off by some ULP must be used so that this cannot show.
"""

import random

from tests.support.c_model.datatypes import REALS, members
from tests.support.random_kernels.app_patterns import AppPatterns
from tests.support.random_kernels.choice_patterns import ChoicePatterns
from tests.support.random_kernels.endings import Endings
from tests.support.random_kernels.kernel import Kernel
from tests.support.random_kernels.pixel_patterns import PixelPatterns
from tests.support.random_kernels.registry import PATTERNS
from tests.support.random_kernels.sloppy_patterns import SloppyPatterns

APP_SHARE = 0.2  # of the kernels, which have only the statements of `AppPatterns`
LONE_SHARE = 0.3  # of the kernels, which have only one or two registered patterns
UNSTEADY_SHARE = 0.2  # of the kernels, in which the usual variables are not the same for all cells
CELLS = ("uchar", "uchar4", "uchar4", "int", "ushort", "float", "float4", "short2", "uchar3", "float3")
RARE_CELLS = ("half", "double", "int64_t", "uchar2", "int2", "float2", "double2", "short4", "Small", "Large")


class _Writer(AppPatterns, ChoicePatterns, Endings, PixelPatterns, SloppyPatterns):
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.chance = self.random.choice, lambda p: self.random.random() < p
        self.counters = []
        self.sloppiness = self.pick((0, 0.03, 0.1, 0.25))  # besides the one sloppy statement that most kernels have
        self.writes = self.chance(0.35)
        self.tallies = not self.writes and self.chance(0.25)
        self.can_be_split, self.is_approximate = True, False
        self.has_array = self.chance(0.2)
        self.has_rare_types = self.chance(0.4)
        self.has_pixels = self.chance(0.4)
        self.input, self.output, second = (self.pick(RARE_CELLS if self.chance(0.3) else CELLS) for _ in range(3))
        if self.chance(0.3):
            self.output = self.input
        self.style = self.pick(("kernel",) * 5 + ("pointers",) * 3 + ("reduction",))
        self.by_channels = self.style == "pointers" and self.has_pixels and self.chance(0.5)
        if self.by_channels:
            self.input = self.output = "uchar4"
        self.is_lone = self.chance(LONE_SHARE)
        self.shows_one_variable = self.is_lone and self.style == "kernel" and self.chance(0.8)
        if self.shows_one_variable:
            self.input = self.pick(("uchar4", "uchar4", "uchar4", "uchar", "int", "float", "float4"))
            self.output, self.has_rare_types, self.tallies = self.input, False, False
        self.inputs = {"(*in)" if self.style == "pointers" else "in": self.input}
        if self.style != "pointers" and self.chance(0.25):
            self.inputs["other"] = self.pick((second, self.output))

    def one_of(self, *makers):
        return self.pick(makers)()

    def small(self):
        return self.random.randint(-3, 5)

    def column(self, depth):
        """An x coordinate that is always inside the allocations."""
        near = f"(int)x + {self.pick([self.small(), *self.counters, 'knob'])}"
        return self.one_of(
            lambda: "x",
            lambda: f"clamp({near}, 0, width - 1)",
            lambda: f"min(max({near}, 0), W - 1)",
            lambda: f"({near} < 0 ? 0 : {near} >= width ? width - 1 : {near})",
            lambda: "(x > 0 ? x - 1 : 0)",
            lambda: "(x + 1 < width ? x + 1 : x)",
            lambda: self.pick(("x / 2", "x / 4", "(x & ~1)", "x % 4", "width - 1 - x", "(x + 7) % width", "knob & 7")),
            lambda: f"min(x * {self.pick((2, 3, 5))}, (uint)W - 1)",
            lambda: f"(uint)({self.integer(depth - 1)}) % W",
        )

    def place(self, depth):
        rows = ["y"] * 5 + ["(y + 1) % H", "max((int)y - 1, 0)", "min((int)y + 1, height - 1)"]
        return f"{self.column(depth)}, {self.pick(rows + [f'(uint){c} % H' for c in self.counters] * 2)}"

    def channel(self, type):
        return f".{self.pick([*members(type)])}" if members(type) else ""

    def cell(self):
        name, type = self.pick([*self.inputs.items()])
        return name + self.channel(type)

    def integer_cell(self):
        name, type = self.pick([*self.inputs.items()])
        channel = self.channel(type)
        return f"to_int({name}{channel})" if members(type).get(channel[1:], type) in REALS else f"(int){name}{channel}"

    def read(self, depth):
        step = self.pick((1, 2, 5))
        return self.one_of(
            lambda: f"rsGetElementAt_uchar(bytes, {self.place(depth)})",
            lambda: f"rsGetElementAt_uchar4(pixels, {self.place(depth)}).{self.pick('xyzw')}",
            lambda: f"((const uchar4 *)rsGetElementAt(pixels, {self.place(depth)}))->{self.pick('xyzw')}",
            lambda: f"(x >= {step} ? rsGetElementAt_uchar(bytes, x - {step}, y) : {self.small()})",
            lambda: f"(x + {step} < width && {self.test(depth - 1)} ? bound[y * W + x + {step}] : 1)",
            lambda: f"bound[{self.column(depth)} + y * W]",
            lambda: f"table[({self.integer(depth - 1)}) & 63]",
            lambda: f"steps[({self.integer(depth - 1)}) & 15]",
            lambda: f"{self.pick(('steps', 'table', 'bound', '((uchar *)bound)'))}[{self.test(depth - 1)}]",
            lambda: f"(({self.pick('abc')} & 0xfff) < 64 && (uint)a < 64 ? table[a] : 2)",
            lambda: f"rsGetElementAt_int(extra, {self.place(depth)})" if self.writes else "knob",
            lambda: self.own_output(self.place(depth)) if self.chance(0.3) else "width",
            lambda: f"local[({self.integer(depth - 1)}) & 7]" if self.has_array else "c",
        )

    def own_output(self, place):
        if self.style == "reduction" or self.shows_one_variable:
            return "b"
        typed = self.output in CELLS and self.chance(0.7)
        getter = f"rsGetElementAt_{self.output}" if typed else f"*(const {self.output} *)rsGetElementAt"
        return f"(int)tame(({getter}(output, {place})){self.channel(self.output)})"

    def integer(self, depth):
        if depth <= 0:
            cell = self.integer_cell()
            return self.pick(["a", "b", "c", "(int)x", "(int)y", "knob", str(self.small()), cell, cell, *self.counters])
        if self.chance(self.sloppiness):
            return self.sloppy_integer(depth)
        left, right = (lambda: self.integer(depth - 1),) * 2
        return self.one_of(
            lambda: f"({left()} {self.pick('+-*&|^+')} {right()})",
            lambda: f"({left()} {self.pick('+-*&|^+')} {right()})",
            lambda: f"(int)(({self.pick(('int', 'uint'))}){left()} >> ({right()} & 15))",
            lambda: f"(int)(({self.pick(('int', 'uint'))}){left()} {self.pick('/%')} {self.pick((3, 4, 7, 100))})",
            lambda: f"divide({left()}, {right()})",
            lambda: f"(int)({self.pick(('uchar', 'char', 'short', 'ushort'))}){left()}",
            lambda: f"{self.pick(('min', 'max'))}({left()}, {right()})",
            lambda: f"clamp({left()}, 0, 255)",
            lambda: f"({self.test(depth - 1)} ? {left()} : {right()})",
            lambda: f"(int)(((int64_t){left()} * {right()} + 12345) >> {self.pick((7, 32))})",
            lambda: f"(int)tame({self.real(depth - 1)})",
            lambda: f"(int){self.read(depth)}",
            lambda: f"(int){self.read(depth)}",
        )

    def real(self, depth):
        if depth <= 0:
            return self.pick(("f", "scale", "0.37f", "v.x", "v.w", f"(float){self.cell()}"))
        left, right = (lambda: self.real(depth - 1),) * 2
        return self.one_of(
            lambda: f"({left()} {self.pick('+-*')} {right()})",
            lambda: f"({left()} / (fabs({right()}) + 1.0f))",
            lambda: f"(float)({self.integer(depth - 1)} % 999)",
            lambda: f"{self.pick(('floor', 'fabs', 'round'))}(clamp({left()}, -9.0f, 9.0f))",
            # For no whole argument do these come near enough to a whole number that their last bits could show.
            lambda: f"floor({self.pick(('64.0f * sin', 'sinh'))}(round(clamp({left()}, -9.0f, 9.0f))) + 0.25f)",
            lambda: f"sqrt(fabs({left()}))",
            lambda: f"(float)((double){left()} * 0.3 + {right()})",
            lambda: f"dot(floor(v.xyz), floor(clamp({self.vector(depth - 1)}.xyz, -999.0f, 999.0f)))",  # is exact
            lambda: f"({self.test(depth - 1)} ? {left()} : {right()})",
        )

    def vector(self, depth):
        if depth <= 0:
            return self.pick(("v", "((float4)f)", "((float4){1.0f, 0.5f, scale, 2.0f})"))
        inner = lambda: self.vector(depth - 1)  # noqa: E731
        return self.one_of(
            lambda: f"({inner()} {self.pick('+-*')} {inner()})",
            lambda: f"({inner()} * {self.real(0)})",
            lambda: f"{inner()}.{self.pick(('wzyx', 'xxyz', 'zyxw'))}",
            lambda: f"convert_float4(rsGetElementAt_uchar4(pixels, {self.place(depth)}))",
            lambda: f"rsGetElementAt_float4(reals, {self.place(depth)})",
            lambda: (
                f"convert_float4({self.pick(('min', 'max'))}(p, rsGetElementAt_uchar4(pixels, {self.place(depth)})))"
            ),
        )

    def test(self, depth):
        return self.one_of(
            lambda: f"{self.integer(depth)} {self.pick(('<', '>', '==', '!=', '>='))} {self.integer(depth - 1)}",
            lambda: f"({self.integer(depth)} & {self.pick((1, 3, 8))}) != 0",
            lambda: f"x {self.pick(('<', '>', '==', '!='))} {self.pick(('knob + 9', 'width - 2', '0', 'width / 2'))}",
            lambda: f"knob {self.pick('<>')} {self.small()}",
            lambda: f"{self.real(depth - 1)} < {self.real(0)}",
        )

    def block(self, depth):
        return "{ " + " ".join(self.statement(depth) for _ in range(self.random.randint(1, 3))) + " }"

    def loop(self, depth):
        counter = f"i{len(self.counters)}"
        start, stop = self.pick(
            (
                ("0", "knob + 2"),
                ("-2", "3"),
                ("0", f"({self.integer(1)} & 7)"),
                ("(int)x - 1", "(int)x + 2"),
                ("-knob", "knob"),
            )
        )
        self.counters.append(counter)
        body = self.block(depth - 1)
        self.counters.pop()
        declared = f"int {counter} = {start}, end = {stop};"
        return self.one_of(
            lambda: f"for ({declared} {counter} < end; {counter}++) {body}",
            lambda: f"for ({declared} {counter} < end; {counter}++) {body}",
            lambda: f"{{ {declared} while ({counter}++ < end && {self.test(1)}) {body} }}",
            lambda: f"{{ {declared} do {body} while (++{counter} < end); }}",
            lambda: self.walk(counter, body),
        )

    def walk(self, counter, body):
        """A pointer steps over at most four elements."""
        starts = ["table + (a & 31)", "bound + y * W + min(x, (uint)W - 4)", "bound + (knob & 3)"]
        start = self.pick(starts + ["local", "local + (b & 3)"] * self.has_array)
        count = self.pick(("4", "(knob & 3)", f"({self.integer(1)} & 3)"))
        change = "*at ^= c;" * (("local" in start or self.writes) and self.chance(0.4))
        head = f"for (int *at = {start}, *end = at + {count}; at < end; at++)"
        return f"{head} {{ int {counter} = *at & 7; {change} {body} }}"

    def escape(self):
        """Leaves one loop, all loops or the kernel, or takes a call-out, which only the scalar loop can take."""
        ways = ["break;", "continue;"] * 2 * bool(self.counters) + ["goto done;", self.finish(early=True)]
        leave = f"if ({self.test(1)}) {{ {self.pick(ways)} }}"
        if self.chance(0.8):
            return leave
        return f"if (({self.integer(1)} & 15) == 7) {{ {leave} c += *(volatile int *)&knob; }}"

    def rare_statement(self):
        return self.one_of(
            lambda: f"wide = wide * {self.integer(1)} + (wide >> ({self.integer(0)} & 63));",
            lambda: f"a += wide {self.pick('/%')} {self.pick(('1000', '((b & 255) + 1)'))};",
            lambda: f"exact = exact * 0.5 + tame({self.real(1)});",
            lambda: f"brief = (half)(tame({self.real(1)}) / 64) {self.pick('+-')} brief * (half)0.25f;",
            lambda: f"flag {self.pick(('=', '^=', '|='))} {self.test(1)};",
            lambda: f"b += flag ? {self.integer(1)} : steps[flag];",
            lambda: f"pair = clamp(pair.yx * {self.vector(1)}.xz + {self.real(0)}, -300.0f, 300.0f);",
            lambda: f"both = (both {self.pick('+*^')} (int2){{{self.integer(1)}, b}}) >> 1;",
            lambda: f"both += convert_int2(pair) & (both {self.pick('<>')} {self.integer(0)});",
            lambda: (
                f"p.xyz {self.pick(('=', '+=', '/='))} rsGetElementAt_uchar4(pixels, {self.place(1)}).zwx | (uchar)1;"
            ),
            lambda: f"v[{self.integer(0)} & 3] = pair[{self.integer(0)} & 1];",
        )

    def effect(self):
        return self.one_of(
            lambda: f"rsSetElementAt_int(extra, {self.integer(1)}, x, y);",
            lambda: f"rsSetElementAt_int(extra, {self.integer(1)}, {self.place(1)});",
            lambda: f"rsSetElementAt_{self.pick(('uchar4(pixels, p', 'float4(reals, v', 'uchar(bytes, a'))}, x, y);",
            lambda: f"rsAtomicMax(&peak, {self.integer(1)});",
            lambda: f"rsAtomicInc(&counts[{self.pick(('counter++ & 255', '(uchar)a', '(uint)b % 320'))}]);",
            lambda: f"bound[y * W + {self.column(1)}] = {self.integer(1)};",
            lambda: f"rsAtomicInc(&counts[({self.integer(1)}) & {self.pick((15, 255, 319))}]);",
            lambda: f"rsAtomicAdd(&{self.pick(('counter', 'table[a & 63]'))}, {self.integer(1)});",
            lambda: f"counts[({self.integer(1)}) & 15] += {self.integer(0)};",
            lambda: f"counter += {self.integer(1)};",
            lambda: f"if (({self.integer(1)} & 31) == 7) {{ *(volatile int *)&peak += counter; table[a & 63] = b; }}",
            lambda: self.pick(("a += counter++;", "peak = max(peak, a);", "if (b > peak) peak = b;", "peak = c;")),
        )

    def tally(self):
        """An update that threads may make in any order."""
        return self.one_of(
            lambda: f"rsAtomicInc(&counts[({self.integer(1)}) & {self.pick((15, 255, 319))}]);",
            lambda: f"rsAtomicInc(&counts[(uchar){self.byte()}]);",
            lambda: f"rsAtomicAdd(&{self.pick(('counter', 'counts[3]', 'counts[(uchar)b]'))}, {self.integer(1)});",
            lambda: f"rsAtomicMax(&peak, {self.integer(1)});",
        )

    def statement(self, depth):
        if self.chance(self.sloppiness):
            return self.sloppy_statement()
        choices = [
            lambda: f"{self.pick('abc')} {self.pick(('=', '+=', '^='))} {self.integer(2)};",
            lambda: f"{self.pick('abc')} += {self.integer(2)};",
            lambda: f"f = tame({self.real(2)});",
            lambda: f"v = clamp({self.vector(2)}, -300.0f, 300.0f);",
            lambda: f"p.{self.pick('xyzw')} = {self.integer(1)};",
        ]
        choices += [self.tally] * 2 * self.tallies
        choices += [self.effect] * self.writes + [self.app_statement] * 2
        choices += [lambda: f"local[({self.integer(0)}) & 7] += {self.integer(1)};"] * self.has_array
        choices += [self.rare_statement] * 3 * self.has_rare_types
        choices += [self.pixel_statement] * 9 * self.has_pixels
        choices += [self.choice_statement] * 2
        choices += [self.registered_statement] * 3
        choices += [self.escape] * (1 + len(self.counters))
        if depth > 0:
            choices += [
                lambda: f"if ({self.test(1)}) {self.block(depth - 1)}",
                lambda: f"if ({self.test(1)}) {self.block(depth - 1)} else {self.block(depth - 1)}",
                lambda: self.loop(depth),
                lambda: self.loop(depth),
                lambda: self.switch(depth),
            ]
        return self.one_of(*choices)

    def registered_statement(self):
        return f"{{ {self.pick(PATTERNS)(self)} }}"

    def switch(self, depth):
        cases = (f"case {n}: {self.statement(depth - 1)} {self.pick(('break;', 'break;', ''))}" for n in range(3))
        return f"switch ({self.integer(1)} & 3) {{ {' '.join(cases)} default: c++; }}"

    def kernel(self, seed):
        statements = [self.statement(self.pick((2, 2, 2, 3))) for _ in range(self.random.randint(1, 4))]
        if self.chance(APP_SHARE):  # by themselves, as among much else they would often stay scalar
            self.writes, self.tallies = self.chance(0.7), False
            statements = [self.app_statement() for _ in range(self.random.randint(1, 3))]
        statements.insert(self.random.randint(0, len(statements)), self.sloppy_statement())
        if self.is_lone:
            self.writes &= self.chance(0.3)
            statements = [self.registered_statement() for _ in range(self.pick((1, 1, 2)))]
        if self.chance(UNSTEADY_SHARE):
            statements = self.one_of(
                lambda: self.with_moving_settings(statements), lambda: [self.unsettle(), *statements]
            )
        coordinates = self.pick([("x", "y")] * 7 + [(), (), ("x", "y", "z")])
        mixes = not self.shows_one_variable and self.chance(0.6)
        body = [
            "" if coordinates else self.stand_in_place(),
            f"int a = {self.integer_cell()}, b = x * 3, c = y{' + z * 7' * ('z' in coordinates)};",
            f"float f = tame({self.cell()}); {self.first_vectors()}",
            "int local[8] = {1, 2, a, 4, b, 6, 7, 8};" * self.has_array,
            "int64_t wide = a; double exact = f; half brief = 1; _Bool flag = a & 1;",
            "float2 pair = v.xy; int2 both = b;",
            *statements,
            *[self.tally()] * self.tallies,
            "done:;",
            f"a ^= {self.own_output(f'max((int)x - {self.pick((0, 1, 1, 3))}, 0), y')};" * self.chance(0.12),
            "a += (wide >> 9) + (int)(exact + brief + pair.x - pair.y) + flag + (both.x ^ both.y);"
            * self.has_rare_types,
            "a += (int)(f + v.x + v.y - v.z * v.w) + p.y + p.z * p.w + b - c;" * mixes,
            "a ^= bits_of(f) + bits_of(v.y);" * (mixes and self.chance(0.2)),
            self.variable_as_result(statements) if self.shows_one_variable else self.finish(),
        ]
        output = "Totals" if self.style == "reduction" else self.output
        text = "\n    ".join(["{", *filter(None, body)]) + "\n}\n"
        allows_threads = not self.writes and "(output," not in text
        facts = (coordinates, allows_threads, self.can_be_split, self.is_approximate)
        return Kernel(seed, self.style, self.inputs, output, text, *facts)

    def with_moving_settings(self, statements):
        """Hides variables behind local ones that change from row to row, from chunk to chunk or from cell to cell."""
        test = self.pick(("y & 1", "x < 144", "x >> 7 & 1", "x / (knob + 70) & 1", "a & 1", "bound[0] & 1"))
        names = {"knob": "int", "scale": "float", "gain": "float"}
        moved = " ".join(f"{type} moved_{name} = {test} ? {name} : 2;" for name, type in names.items())
        hiding = " ".join(f"{type} {name} = moved_{name};" for name, type in names.items())
        return [f"{moved} {{ {hiding}", *statements, "}"]

    def unsettle(self):
        """A few cells change a variable in the middle of a row. Only the scalar loop takes a volatile access."""
        self.writes = True
        change = self.pick(
            ("knob = 4 - knob;", "scale = -scale;", "gain = gain > 1 ? 0.5f : 1e30f;", "table[a & 63]++;")
        )
        test = self.pick(("x == 130", "x % 97 == 33", "(a & 127) == 5"))
        return f"if ({test}) {{ int unsettled = {self.pick(('*(volatile int *)&nothing', '0'))}; {change} }}"

    def first_vectors(self):
        name, type = next(iter(self.inputs.items()))
        if type == "uchar4" and self.chance(0.7):
            return f"uchar4 p = {name}; float4 v = convert_float4(p);"
        if type == "float4" and self.chance(0.7):
            return f"float4 v = clamp({name}, -300.0f, 300.0f); uchar4 p = (uchar)a;"
        return "float4 v = scale; uchar4 p = (uchar)a;"

    def stand_in_place(self):
        """For a kernel that is not told its place, so that its rows may be joined."""
        x = self.pick(("knob + 1", "7", f"{self.integer_cell()} & 31"))
        return f"const uint x = {x}, y = {self.pick(('0', 'knob & 1'))};"


def random_kernel(seed):
    return _Writer(seed).kernel(seed)
