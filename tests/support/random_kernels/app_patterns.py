"""Statements of the kinds that apps write, each of which the vectoriser has a mechanism for."""

from tests.support.random_kernels.registry import declare

declare("""
static uchar4 borrowed(rs_allocation from, uint x, uint y) {
    rs_allocation copy = {0};
    rsSetObject(&copy, from);
    uchar4 pixel = rsIsObject(copy) ? rsGetElementAt_uchar4(copy, x, y) : 0;
    rsClearObject(&copy);
    return pixel;
}
static int tripled(int v) { return v * 3; }
static int flipped(int v) { return v ^ 85; }
static int (*const ways[2])(int) = {tripled, flipped};
static int chosen(int which, int v) { return ways[which & 1](v); }
static int spread_out(int n, int v) {
    int copies[n];
    for (int i = 0; i < n; i++) copies[i] = v + i;
    return copies[(uint)v % n];
}
static void put(rs_allocation to, int v, uint x, uint y) { rsSetElementAt(to, &v, x, y); }
static int unshaken(int v) { return v + (int)rsRand(0.9f); }
""")


class AppPatterns:
    """A part of the generator's writer."""

    def app_statement(self):
        return self.one_of(
            self.app_read,
            self.app_read,
            self.placed_read,
            self.neighbours,
            self.row_of_weights,
            self.chosen_colour,
            self.window,
            self.tested_window,
            self.row_walk,
            *[self.app_write, self.app_write, self.fill, self.line, self.record, self.fields] * self.writes,
        )

    def moving_column(self):
        chosen = ("(knob > 2 ? x : width - 1 - x)", "(knob & 1 ? y : x)")
        wrapped = (
            "x % (knob + 40)",
            "x % (knob + 2)",
            "(x + 100) % 130",
            "((x - 1) & (knob + 60))",
            "(x & (edge & 255))",
        )
        return self.pick(chosen * 2 + wrapped)

    def int_pointer(self):
        return self.one_of(
            lambda: self.pick(("&knob", "table + 3", "bound + y * W + x", "table + (a & 63)")),
            lambda: f"(const int *)rsGetElementAt(extra, {self.place(1)})",
        )

    def app_read(self):
        value = self.one_of(
            lambda: f"borrowed(pixels, {self.place(1)}).{self.pick('xyzw')}",
            lambda: f"chosen({self.pick(('knob', 'a'))}, {self.integer(1)})",
            lambda: f"spread_out({self.pick(('knob + 2', '(a & 7) + 1', 'knob * 20 + 21'))}, {self.integer(1)})",
            lambda: f"unshaken({self.integer(1)})",
            lambda: f"*({self.test(1)} ? (const int *)({self.int_pointer()}) : (const int *)({self.int_pointer()}))",
            lambda: f"({self.test(1)} ? knob : rsGetElementAt_int(extra, {self.place(1)}))",
            lambda: f"rsGetElementAt_uchar(bytes, {self.moving_column()}, y)",
            lambda: f"((uchar *)bound)[{self.pick(('x', 'x / 2', '(W - x)', self.moving_column()))} * (knob + 2) + y]",
            lambda: f"bound[{self.pick(('x', '(width - 1 - x)'))} * (knob & 1) + {self.pick('0123')}]",
        )
        return f"{self.pick('abc')} += {value};"

    def placed_read(self):
        """The place follows from x by quotients and remainders, or by a step that only the run knows."""
        at = self.pick(("x", "x", "(int)x", "((int)x - 9)", "(x + 3)", "(width - 1 - (int)x)", "(x * 2)"))
        tile = self.pick(("(knob + 130)", "(knob * 4 + 9)", "knob", "edge", "70", "16", "128", "9"))
        type = "int" if "(int)" in at else "uint"
        quotient, remainder = (f"{type}_{operation}({at}, {tile})" for operation in ("div", "rem"))
        column = self.pick(
            (
                quotient,
                f"{quotient} * 3 + {remainder}",
                f"{at} - {remainder}",
                f"{at} >> {self.pick('3457')}",
                f"{at} & {self.pick(('7', '31', '127', '~15', '~127', '0xf0', '0x8f'))}",
            )
        )
        factor = self.pick(("(knob & 3)", "((knob & 1) + 1)"))
        stepped = f"{self.pick(('x', 'x / 2', '(W - x)', '(x & ~1)'))} * {factor}"
        read = self.one_of(
            lambda: f"rsGetElementAt_uchar(bytes, (uint)({column}) % W, y)",
            lambda: f"bound[(uint)({column}) % 512]",
            lambda: f"((uchar *)bound)[{stepped} + y]",
            lambda: f"((short *)bound)[({stepped} + y) & ~1]",
        )
        step = f"{self.pick('abc')} += {read};"
        return self.pick((step, f"for (int round = 0; round <= knob; round++) {step}", f"if (a & 1) {step}"))

    def row_of_weights(self):
        counter, array = f"i{len(self.counters)}", self.pick(("((uchar *)bound)", "((short *)bound)", "bound"))
        start = self.pick(("x * (knob & 1)", "x % (knob + 9) * (knob + 5)", "(x & 15) * 32"))
        first, test = self.pick(("0", "0", "knob & 1")), self.pick(("< knob * 3", "< knob + 3", "<= knob * 2"))
        step = f"c = c * 3 + {array}[{start} + {counter}] * {self.pick((counter, 'a', f'table[{counter}]'))};"
        return f"for ({self.pick(('int', 'int64_t'))} {counter} = {first}; {counter} {test}; {counter}++) {step}"

    def chosen_colour(self):
        """All paths but one choose a colour that is the same for every cell."""
        work = f"v = clamp(rsGetElementAt_float4(reals, {self.place(1)}), 0.0f, 255.0f);"
        paths = f"if ({self.test(1)}) v = fabs(scale); else if ({self.test(1)}) {work} else v = 7.5f;"
        return f"{paths} p = convert_uchar4(v); v = scale;"

    def neighbours(self):
        """Several reads side by side, at a place that is irregular."""
        first = self.pick(("(a & 63) + 2", "(uchar)b + 2", "x * (knob & 1) + 2", "(x * 7) % 200 + 2"))
        read = self.pick(
            (
                "((uchar *)bound)[%s]",
                "((short *)bound)[%s]",
                "bound[%s]",
                "rsGetElementAt_uchar(bytes, %s, 0)",
                "rsGetElementAt_uchar4(pixels, %s, 0).y",
                "rsGetElementAt_int(extra, %s, 0)",
                "to_int(rsGetElementAt_float4(reals, %s, 0).z)",
            )
        )
        offsets = self.random.sample(range(-2, 4), self.pick((2, 2, 3, 4)))
        total = " ^ ".join(f"{read % f'{first} + {offset}'} * {weight}" for weight, offset in enumerate(offsets, 2))
        return f"if ({self.test(1)}) c += {total};" if self.chance(0.4) else f"c += {total};"

    def window(self):
        """A loop whose bounds are clamped."""
        counter, middle = f"i{len(self.counters)}", self.pick(("(int)x", "(int)x", "(int)(knob & 1 ? y : x)"))
        bounds = f"int {counter} = max({middle} - knob, 0), end = min({middle} + knob, width - 1)"
        self.counters.append(counter)
        more = self.statement(0) if self.chance(0.3) else ""
        self.counters.pop()
        tap = f"a += rsGetElementAt_uchar(bytes, {counter}, y);"
        return f"for ({bounds}; {counter} <= end; {counter}++) {{ {tap} {more} }}"

    def tested_window(self):
        """A loop that tests each tap. A long one divides the lanes of every chunk."""
        counter, reach = f"i{len(self.counters)}", self.pick(("knob", "knob", "width / 8"))
        at = f"(int)x + {counter}"
        test = self.pick((f"{at} >= 0 && {at} < width", f"x + {counter} < width", f"{at} > 5 && {at} <= W - 2"))
        tap = self.pick((f"a += bound[y * W + {at}];", f"b += rsGetElementAt_uchar4(pixels, {at}, y).y; c++;"))
        return f"for (int {counter} = -({reach}); {counter} <= {reach}; {counter}++) {{ if ({test}) {{ {tap} }} }}"

    def row_walk(self):
        """A loop along a row of the cell's own. The rows may overlap, and may hold the place that the loop writes."""
        counter, pitch = f"i{len(self.counters)}", self.pick(("(knob & 1)", "(width / W)"))
        element = f"bound[x * {pitch} + {counter}]"
        total = self.pick(("a", "b", *["bound[y * W + x]"] * self.writes))
        return f"for (int {counter} = knob & 3; {counter} < (edge & 63); {counter}++) {total} += {element} ^ {counter};"

    def fill(self):
        """A loop down a column. The pitch is sometimes too small, and the column sometimes another cell's."""
        counter, column = (
            f"i{len(self.counters)}",
            self.pick(("x", "x", "x", "(width - 1 - x)", "x / 2", "(uint)a % W")),
        )
        rows, pitch = self.pick((("min(knob, H)", "width"), ("knob", "(knob * knob * 2)"), ("knob", "knob")))
        cell = f"bound[{counter} * {pitch} + {column}]"
        step = self.one_of(
            lambda: f"b += {cell}; {cell} = b;",
            lambda: f"if ({self.test(1)}) {cell} ^= a + {counter};",
            lambda: f"{cell} = c; c += bound[{counter} * {pitch} + {self.pick(('x', '(x ^ 1) % W'))}];",
            lambda: (
                f"b += rsGetElementAt_int(extra, {column}, ({counter} + 1) % H) + {self.read(1)};"
                f"rsSetElementAt_int(extra, b, {column}, {counter} % H);"
            ),
        )
        return f"for (int {counter} = 0; {counter} < {rows}; {counter}++) {{ {step} }}"

    def line(self):
        """A few cells each go along a row, which they may also read."""
        counter = f"i{len(self.counters)}"
        first, test = self.pick(("0", "knob + 1", "(a & 3)")), self.pick(("< width", "< width - 3", "<= width - 2"))
        near = self.pick((counter, counter, f"max({counter} - 1, 0)", f"min({counter} + 1, W - 1)", f"{counter} / 2"))
        source = self.pick((f"rsGetElementAt_int(extra, {near}, y)", f"bound[y * W + {near}]", f"table[{near} & 63]"))
        value = f"{source} * {self.pick(('a', counter, '3'))} + rsGetElementAt_uchar(bytes, {counter}, y) / 3"
        step = self.one_of(
            lambda: f"rsSetElementAt_int(extra, {value}, {counter}, y);",
            lambda: f"bound[y * W + {counter}] = {value};",
            lambda: f"if ({source} & 1) bound[{counter}] += {value};",
            lambda: f"rsSetElementAt_float4(reals, v * (float)(uchar){source}, {counter}, y);",
            lambda: f"counter += {value}; bound[{counter}] = {counter};",
        )
        loop = f"for (int {counter} = {first}; {counter} {test}; {counter}++) {{ {step} }}"
        return f"if (x % 128 == 3) {loop}"

    def record(self):
        """A minimum or maximum, and perhaps its place."""
        places = [("peak", "counter"), ("table[5]", "table[6]"), ("counts[3]", "peak")]
        best, where = self.pick(places + [("t->least", "t->last")] * 3 * (self.style == "reduction"))
        self.can_be_split &= not best.startswith("t->")
        value, test = self.pick(("a", "(a ^ b)", "(int)x / 50")), self.pick(("<", ">", ">", ">="))
        also = self.pick(("", f"{where} = x;", f"{where} = x;", f"{where}++; c++;"))
        afterwards = self.pick(("", "", f"b += table[{best} & 63];"))
        return f"if ({value} {test} {best}) {{ {best} = {value}; {also} }} {afterwards}"

    def fields(self):
        """Stores side by side, which may reach into the next cell's."""
        array, step = self.pick(("((uchar *)bound)", "((uchar *)bound)", "((short *)bound)")), self.pick("1233")
        stores = [
            self.pick(("", "", "if (x % 2 == 0) "))
            + f"{array}[(int)x * {step} + {offset}] {self.pick(('=', '+='))} {v};"
            for offset, v in zip(self.random.sample(range(4), 3), "abc", strict=True)
        ]
        return " ".join(stores[: self.pick((2, 3))])

    def app_write(self):
        fixed = self.pick(("counts[3]", "counts[4]", "counts[knob + 1]", "bound[5]", "peak", "table[2]"))
        statement = self.one_of(
            lambda: f"rsAtomicAdd(&{fixed}, {self.integer(1)});",
            lambda: f"rsAtomicMax(&{fixed}, {self.integer(1)});",
            lambda: f"{fixed} {self.pick(('+=', '|=', '='))} {self.integer(1)};",
            lambda: f"{fixed} = {self.integer(1)}; if ({self.test(1)}) {fixed} *= {self.read(1)}; b += {fixed};",
            lambda: f"rsSetElementAt_int(extra, {self.integer(1)}, 1, y);",
            lambda: f"put(extra, {self.integer(1)}, {self.pick(('x', 'x', 'x / 2', self.column(1)))}, y);",
            lambda: f"rsAtomicAdd(&counts[x], {self.integer(1)});",
            lambda: f"counts[(uchar){self.pick('abc')}] += 1;",
        )
        return f"if ({self.test(1)}) {{ {statement} }}" if self.chance(0.4) else statement
