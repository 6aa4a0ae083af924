"""The patterns in random kernels that the vector code does without masks: short branches, and loops that count."""


class ChoicePatterns:
    """A part of the kernel writer."""

    def choice_statement(self):
        return self.one_of(
            self.switch_of_values,
            self.chain_of_values,
            self.limited_line,
            self.escaping_loop,
            self.weighed_pixel,
            self.all_but_one,
            self.chroma,
            self.fields_of_word,
            lambda: f"a += (short){self.integer(1)} * (short)b - (short)a * {self.pick((3, -32768, 32767, 40000))};",
            lambda: f"{{ short s = {self.modest(1)}, t = {self.integer(1)}; c = s * s + t * t + {self.integer(0)}; }}",
            lambda: f"if ({self.data_test()}) {self.pick('abc')} {self.pick('+-|^')}= {self.integer(1)};",
            lambda: f"f *= {self.pick(('scale', '-0.0f'))}; if (f {self.pick('<>')} 0.0f) f += 360.0f; {self.signed()}",
            lambda: f"if (a {self.pick(('<', '>=', '>', '<='))} b) {{ int t = a; a = b; b = t; p = p.yzwx; }}",
            lambda: f"if ((uint)a {self.pick('<>')} (uint)c) {{ c = a; p.x++; }}",
        )

    def data_test(self):
        return self.pick(("a & 1", "a > 100", "(a & 7) != 3", "f < 0.7f", "!(f > scale)", "a * b < c", self.test(1)))

    def signed(self):
        """Lets the sign of a zero show."""
        return "b += 1.0f / f < 0.0f; f = tame(f);"

    def switch_of_values(self):
        def case(label):
            first, second = self.pick(("a", "b", "7", "a * 3", "knob")), self.pick(("f", "scale", "0.0f", "-0.0f"))
            return f"{label}: c = {first}; f = {second}; break;"

        labels = [f"case {n}" for n in self.random.sample(range(-2, 6), 5)] + ["default"] * self.chance(0.7)
        return f"switch (a % 6) {{ {' '.join(map(case, labels))} }} {self.signed()}"

    def chain_of_values(self):
        step = self.pick((" * 60.0f", " + scale", " / 3.0f"))
        sides = [f"{{ f = ({self.real(0)} - {self.real(0)}){step}; c = {self.integer(1)} * 5; }}" for _ in range(3)]
        return (
            f"if ({self.data_test()}) {sides[0]} else if ({self.data_test()}) {sides[1]} else {sides[2]} f = tame(f);"
        )

    def weighed_pixel(self):
        """The weights lie on both sides of what a signed byte, an unsigned one and a short hold."""
        weights = self.pick(((1, 2, 5, -1, 63, -64), (77, 150, 29, 127, 128, 0), (255, 1, -129, 4769, 32767, 32768)))
        terms = " + ".join(f"w.{channel} * {self.pick(weights)}" for channel in self.random.sample("xyzw" * 2, 5))
        pixel = self.pick((self.tap(), self.tap(), "p | (uchar)254"))
        return (
            f"{{ uchar4 w = {pixel}; c = ({terms} - {self.pick(('b', '7'))}){self.pick(('', ' >> 8', ' & 4095'))}; }}"
        )

    def chroma(self):
        """Two bytes that serve two cells. The last pair ends where the row does."""
        place = self.pick(("(x & ~1)", "x / 2 * 2", "(x & ~1) + knob * knob"))
        v, u = (f"rsGetElementAt_uchar(bytes, min({place}, (uint)W - 2) + {n}, y)" for n in range(2))
        v_term, u_term = (f"({byte} - {self.pick((128, 128, 0, 300))})" for byte in (v, u))
        weights = [self.pick((6537, -1605, 1, 32767, -32768, 40000)) for _ in range(3)]
        return f"a += {v_term} * {weights[0]}; b += c - {v_term} * {weights[1]} + {u_term} * {weights[2]};"

    def fields_of_word(self):
        """Small fields of one word, in arithmetic that fits 16 bits."""
        word = self.pick(("n", "(n ^ n >> 16)", "(n & n >> 16)", "(n | n >> 16)"))
        starts = self.random.sample((0, 0, 3, 10, 16, 20, 27), 3)
        parts = " + ".join(f"({word} >> {start} & 1023) % {self.pick((7, 255))} * 31" for start in starts)
        return f"{{ uint n = (a + x) * 0x6c8e9cf5; c = ({parts}) / 9; }}"

    def all_but_one(self):
        own = self.pick(("x", "x + knob", "x / 2", "3 * x", "width - x"))
        return f"for (int n = 0; n < knob + 40; n++) {{ if (n == {own}) continue; b = b * 3 + table[n & 63] / 5 * a; }}"

    def limited_line(self):
        number, limit = self.pick(("a", "(int)(uchar)a", "(int)(uint)b")), self.pick((0, 16, 127, 200))
        at_limit = self.pick((limit, limit, limit, limit + 1)) * 4769 + 2048
        return f"c = {number} {self.pick(('<', '>', '<=', '>='))} {limit} ? {at_limit} : {number} * 4769 + 2048;"

    def escaping_loop(self):
        """Lanes leave by two or three exits, and use the counter afterwards."""
        start, step = self.pick(("0", "(a & 3)", "knob")), self.pick((1, 1, 2, 3))
        third = self.pick(("", "", "if (knob + n == 9) { c++; break; }", "if (b == n) goto done;"))
        body = f"b = b * 5 + a; if (((b >> 3) & 7) == 1) break; {third}"
        return (
            f"{{ int n = {start}; for (; n < knob + 12; n += {step}) {{ {body} }} c += n{self.pick(('', ' + 1'))}; }}"
        )
