"""The patterns in random kernels whose numbers have known ranges: sums of bytes, clamped colours and tone curves."""

WEIGHTS = (1, 1, 2, 3, 3, 5, -1, -3, 20, 77, 128, 129, 257, -128, 1000)
REAL_WEIGHTS = ("1.0f", "2.0f", "3.0f", "3.0f", "-1.0f", "0.25f", "0.0625f", "-0.5f", "0.0f", "32768.0f", "0.3f")
DIVISORS = (2, 3, 7, 9, 16, 100, 255, 1000)
TABLES = (
    "taps[%s & 3]", "steps[%s & 15]", "steps[(%s & 7) + 5]", "((uchar *)table)[(uchar)%s]", "((short *)table)[%s & 7]",
    "((char *)table)[(%s & 63) * 2 + 3]",
)  # fmt: skip


class PixelPatterns:
    """A part of the kernel writer. Many of the numbers lie just inside or just outside what 16 or 24 bits hold."""

    def tap(self):
        return f"rsGetElementAt_uchar4(pixels, clamp((int)x + {self.small()}, 0, width - 1), {self.pick(('y', 0))})"

    def byte(self):
        return self.one_of(
            lambda: f"{self.tap()}.{self.pick('xyzw')}",
            lambda: f"rsGetElementAt_uchar4(pixels, x, y).{self.pick('xyzw')}",
            lambda: f"rsGetElementAt_uchar(bytes, min((int)x + {self.pick((0, 1, 2))}, width - 1), y)",
            lambda: f"({self.pick(('uchar', 'uchar', 'char'))}){self.pick(('a', 'b', 'c', self.integer_cell()))}",
        )

    def terms(self, term, weights):
        weights = self.random.sample(weights, 3)
        products = [f"{term()} * {self.pick(weights)}" for _ in range(self.random.randint(2, 6))]
        return "(" + "".join(f"{self.pick('++-')} {product} " for product in products)[1:] + ")"

    def modest(self, depth):
        """An integer that often fits 16 bits."""
        if depth <= 0:
            return self.pick((f"(int){self.byte()}",) * 3 + (f"(a >> {self.pick((0, 7, 16, 20))} & 1023)",))
        inner = lambda: self.modest(depth - 1)  # noqa: E731
        return self.one_of(
            lambda: self.terms(lambda: f"(int){self.byte()}", WEIGHTS),
            lambda: f"({inner()} {self.pick('+-*&|^')} {inner()})",
            lambda: f"({inner()} {self.pick('+-*')} {self.pick((*WEIGHTS, 32512, 32513, 65280, 65281))})",
            lambda: f"(int)(({self.pick(('int', 'uint'))}){inner()} {self.pick('/%')} {self.pick(DIVISORS)})",
            lambda: f"(int)(({self.pick(('int', 'uint'))}){inner()} >> {self.pick((1, 4, 8, 15, 16))})",
            lambda: f"{self.pick(('min', 'max'))}({inner()}, {self.pick((inner(), 0, 200, 40000))})",
            lambda: f"({inner()} {self.pick(('<', '>=', '=='))} {inner()} ? {inner()} : {self.pick(WEIGHTS)})",
            lambda: f"(int){self.pick(TABLES) % self.pick((inner(), self.byte()))}",
            lambda: f"(int)(short)(((short){inner()} * (short){self.pick((inner(), 'a', *WEIGHTS))} + 16384) >> 15)",
            lambda: f"max({(size := inner())}, -{size})",
            lambda: f"int_div({inner()}, {self.pick(('knob', 'width', 'edge', '-width', 'b', inner()))})",
        )

    def level(self):
        """A float that depends on one byte."""
        unit = f"((float){self.byte()} {self.pick(('/ 255.0f', '* 0.003921569f', '/ 7.0f', '* scale'))})"
        curve = f"sqrt(fabs({unit} / (fabs({unit}) + 0.6f) + scale)) / (fabs({unit} * {unit} - 0.3f) + 1.0f)"
        byte = f"(uchar){self.byte()}"
        entry = self.pick((f"table[{byte} / 4]", f"((uchar *)table)[{byte}]", f"((short *)table)[{byte} / 3 + 9]"))
        return self.pick((unit, unit, f"({curve} + sqrt(fabs({unit})))", f"(sqrt(fabs((float){entry})) * scale)"))

    def colour(self):
        """An integer from 0 to 255."""
        real = self.one_of(self.level, self.level, lambda: self.wild_real(0), lambda: self.real(1))
        low, high = self.pick((("0.0f", "1.0f"),) * 3 + (("0.1f", "1.0f"), ("0.0f", "0.9f"), ("-1.0f", "2.0f")))
        unit = self.pick(
            (
                real,
                f"clamp({real}, {low}, {high})",
                f"({real} < {high} ? ({real} > {low} ? {real} : {low}) : {high})",
                f"({real} < {low} ? {low} : {real} >= {high} ? {high} : {real})",
            )
        )
        return self.one_of(
            lambda: f"(int)clamp({unit} * 255.0f + 0.5f, 0.0f, 255.0f)",
            lambda: f"(int)clamp({unit} * {self.pick(('255.0f', '100.0f', '-255.0f'))}, 0.0f, 255.0f)",
            lambda: f"clamp({self.pick((self.modest(2), self.integer(1)))}, 0, 255)",
            lambda: f"({self.modest(1)} & 255)",
        )

    def pixel_statement(self):
        whole = lambda: f"convert_int4({self.tap()})"  # noqa: E731
        divisor = self.pick((*DIVISORS, "(int4){3, 255, -7, 1}", "(width | 1)"))
        stencil = lambda: self.terms(lambda: f"convert_float4({self.tap()})", REAL_WEIGHTS)  # noqa: E731
        return self.one_of(
            lambda: f"{self.pick('abc')} {self.pick(('=', '+='))} {self.modest(3)};",
            lambda: f"c = {self.modest(1)}; if ({self.test(1)}) c = {self.modest(2)}; b += c / 3;",
            lambda: f"f = 0.0f + {self.terms(lambda: f'(float){self.byte()}', REAL_WEIGHTS)}; f = tame(f);",
            lambda: f"b += 1.0f / {self.terms(lambda: f'(float)({self.byte()} & 1)', REAL_WEIGHTS)} < 0.0f;",
            lambda: f"v = clamp({stencil()} + 0.5f, -300.0f, 300.0f);",
            lambda: f"p = convert_uchar4(clamp({stencil()} * scale, 0.0f, 255.0f));",
            lambda: (
                f"p = convert_uchar4({self.pick((self.terms(whole, WEIGHTS), whole() + ' * ' + whole()))} / {divisor});"
            ),
            lambda: f"a = (uint){self.colour()}{''.join(f' | (uint){self.colour()} << {n}' for n in (8, 16, 24))};",
            lambda: f"f = tame({self.level()} + {self.level()});",
            lambda: f"f = (float)({self.modest(1)}) / {self.pick(('9.0f', '-208.0f', '0.3f'))}; f = tame(f);",
            lambda: f"p = (uchar4){{{', '.join(self.low_byte(2) for _ in range(4))}}};",
            self.hidden_clamp,
            self.blend,
            self.sliding_window,
            self.bordered_pixel,
            self.byte_curve,
            lambda: f"a ^= (int)floor({self.real(1)}); f = tame(f * scale >= 2.5f ? 2.5f : f * scale);",
            self.neighbouring_taps,
            self.branching_pixel,
            self.branching_swap,
            self.branching_curve,
            self.branching_quotient,
        )

    def low_byte(self, depth):
        """An integer of which only the lowest byte is wanted."""
        if depth <= 0:
            return self.pick((f"(int){self.byte()}",) * 4 + ("knob", "200"))
        left, right = self.low_byte(depth - 1), self.low_byte(self.pick((0, depth - 1)))
        return self.pick(
            (
                f"({left} {self.pick('+-*&|^')} {right})",
                f"{self.pick(('min', 'max'))}({left}, {right})",
                f"min({left} + {right}, {self.pick((255, 255, 254))})",
                f"max({left} - {right}, 0)",
                f"({left} >> {self.pick((1, 8))})",
                f"clamp({left} * 300 - {right} * 77 >> {self.pick((0, 7, 25))}, 0, 255)",
            )
        )

    def channel_by_channel(self):
        """The end of an old-style kernel. A launch may be in place, and then some channels are read after a store."""
        names = self.random.sample("xyzw", self.random.randint(2, 4))
        values = (f"(*in).{self.pick(name * 6 + 'xyzw')} {self.pick('+^*')} {self.pick('abc')}" for name in names)
        return " ".join(f"(*out).{name} = {value};" for name, value in zip(names, values, strict=True)) + " return;"

    def sliding_window(self):
        """Some loops are longer than the window has room for, and some are entered twice."""
        column, rounds = "clamp((int)x + n - 2, 0, width - 1)", self.pick(("(knob & 7) + 1", "(knob & 3) + 66"))
        tap = f"convert_float4(rsGetElementAt_uchar4(pixels, {column}, {self.pick(('y', 'row * y'))}))"
        loop = f"for (int n = 0; n < {rounds}; n++) v = v * 0.5f + {tap}{self.pick(('', ' * 0.3f'))};"
        return f"for (int row = 0; row <= (knob & 1); row++) {loop}"

    def blend(self):
        whole, rounding = self.pick((255, 255, 256, 254)), self.pick((0, 127, 254, 255))
        total = f"{self.byte()} * c + {self.byte()} * ({whole} - c) + {rounding}"
        return f"c = (uchar){self.byte()}; b += ({total}) {self.pick(('/ 255', '>> 8'))};"

    def bordered_pixel(self):
        inside = f"convert_float4({self.tap()}) {self.pick(('* 0.25f', '/ 255.0f', '* -2.0f', ''))}"
        outside = self.pick(("0.0f", "0.0f", "-0.0f", "1.0f"))
        return f"{{ v = {outside}; if ({self.test(0)}) v = {inside}; b += 1.0f / v.x < 0.0f; f = tame(v.y * v.z); }}"

    def byte_curve(self):
        level = self.pick(("steps[c & 15]", "((uchar *)table)[c]", "(int)(sqrt((float)c) * 3.5f / (c + 2.0f) * 99)"))
        return f"c = (uchar){self.byte()}; b += (uchar)(c + ({level} - c) * knob / 100 + (c * c >> 5 ^ c) * 3); c = y;"

    def hidden_clamp(self):
        limit, factor, miss = self.pick((0, 16, 200)), self.pick(WEIGHTS), self.pick((0, 0, 1, -1, 2))
        sides = [f"c * {factor} + 7", str((limit + miss) * factor + 7)]
        self.random.shuffle(sides)
        return f"c = {self.byte()}; b += c {self.pick(('<', '>', '<=', '>='))} {limit} ? {sides[0]} : {sides[1]};"

    def neighbouring_taps(self):
        row, part = self.pick(("y", 0)), self.pick(("", "", ".xxyy", ".zyxw"))
        columns = self.random.sample(range(-3, 4), self.random.randint(3, 5))
        cells = (f"rsGetElementAt_uchar4(pixels, clamp((int)x + {column}, 0, width - 1), {row})" for column in columns)
        taps = (f"convert_float4({cell}){part} * {self.pick(('scale', '0.3f', '(float)y'))}" for cell in cells)
        return f"v = clamp({' + '.join(taps)}, -300.0f, 300.0f);"

    def branching_pixel(self):
        def side():
            channels = self.pick((self.colour, self.colour, lambda: str(self.small() & 255)))
            return self.pick((f"p = {self.tap()};", " ".join(f"p.{name} = {channels()};" for name in "xyz")))

        return f"{{ if ({self.test(1)}) {{ {side()} }} else {{ {side()} }} a = p.x | p.y << 8 | p.z << 16 | 7 << 24; }}"

    def branching_swap(self):
        keys = f"int m = {self.modest(1)}, n = {self.modest(1)}"
        swap = "{ int t = m; m = n; n = t; t = a; a = b; b = t; }"
        return f"{{ {keys}; if (m {self.pick('<>')} n) {swap} c = m * 3 - n; }}"

    def branching_curve(self):
        """A costly function of the byte in `c`, written with branches."""
        roots = f"sqrt(sqrt(f) / (f + 0.5f)) / sqrt(f + {self.pick(('2.0f', 'fabs(scale) + 1.0f', '(float)(y + 1)'))})"
        test = self.pick(("c > 40", "f < 0.7f", "knob > 1", "x > 9"))
        sides = f"if ({test}) f = {roots} + {roots} * f; else f /= 12.92f;"
        return f"c = (uchar){self.byte()}; f = c / 255.0f; {sides} c = y;"

    def branching_quotient(self):
        def side():
            quotient = f"{self.real(0)} / (fabs({self.real(0)}) + 1.0f)"
            return self.pick((quotient, f"{quotient} + 2.0f", f"{quotient} * 60.0f + 120.0f", "0.0f", "-0.0f"))

        sides = f"if ({self.test(0)}) f = {side()}; else if ({self.test(1)}) f = {side()}; else f = {side()};"
        return f"{{ {sides} b += 1.0f / f < 0.0f; f = tame(f); }}"

    def pixel_result(self):
        """For an output of `uchar` or `uchar4`."""
        count = 4 if self.output == "uchar4" else 1
        channels = [self.colour() for _ in range(count - 1)] + ["clamp(a + b + c + p.x + (int)f, 0, 255)"]
        return f"({self.output}){{{', '.join(channels)}}}"
