"""The patterns in random kernels that C leaves undefined. `sloppy_operations` explains how they are spelled."""

INT_MIN = "(-2147483647 - 1)"
LARGE = ("2147483647", INT_MIN, "1103515245", "0x40000000", "2147483600", "-2147483600", "65537")
FIXED_ARRAYS = {"steps": 16, "table": 64, "taps": 4}


class SloppyPatterns:
    """A part of the kernel writer. `edge` is a variable with an awkward value, and `nothing` is one that holds 0."""

    def large(self, depth):
        return self.one_of(
            lambda: self.pick((*LARGE, "edge")),
            lambda: f"({self.integer(depth)} {self.pick('+-*')} {self.pick((*LARGE, 'edge'))})",
            lambda: f"({self.test(depth)} ? {INT_MIN} : {self.integer(0)})",
            lambda: f"((int)x + {2**31 - self.pick((3, 20, 100))})",  # overflows in the middle of a row
        )

    def divisor(self, depth):
        return self.one_of(
            lambda: self.pick(("0", "-1", "knob", "edge", "nothing", "((int)x - 9)", "(int)y")),
            lambda: f"(({self.integer(depth)} & 3) - {self.pick((0, 1, 2))})",
            lambda: f"({self.test(depth)})",
            lambda: self.integer(depth),
        )

    def shift_count(self, depth):
        return self.one_of(
            lambda: self.pick(("31", "32", "33", "64", "-1", "256", "edge", "(int)x", "(32 - knob)")),
            lambda: f"({self.integer(depth)} & {self.pick((32, 63, 127))})",
            lambda: self.integer(depth),
        )

    def wild_real(self, depth):
        """Often out of an integer's range, infinite or NaN."""
        return self.one_of(
            lambda: f"({self.real(depth)} * {self.pick(('-1.0f', '300.0f', '3e7f', '-3e7f', '1e17f', '1e38f'))})",
            lambda: f"({self.real(depth)} / (float){self.divisor(0)})",
            lambda: f"((float){self.divisor(0)} / (float){self.divisor(0)})",
            lambda: f"sqrt({self.real(depth)})",
            lambda: f"(float){self.large(0)}",
            lambda: f"((double){self.large(0)} * {self.pick(('1.0', '2.0', '4294967296.0'))} + {self.small()}.5)",
            lambda: f"(half)({self.real(0)} * 500.0f)",
            lambda: self.pick(("2147483648.0f", "4294967296.0f", "-1.0f", "-3e9f", "1e30f", "(0.0f / 0.0f)")),
        )

    def overflow(self, depth):
        """Each of these folds to something else if overflow is taken to be impossible."""
        name, step = self.pick(("a", "b", "c", "edge", self.large(0))), self.pick((2, 3, 100, 65536))
        return self.one_of(
            lambda: self.large(depth),
            lambda: f"((({self.integer(depth)} * 1103515245 + 12345) & 0x7fffffff) % 100)",
            lambda: f"((({name} & 0x7fffffff) * 1103515245 + 12345) {self.pick(('% 100', '/ 7', '>> 16', '< 0'))})",
            lambda: f"({name} + {self.pick((1, 100, *LARGE))} > {name})",
            lambda: f"({name} * {step} / {step})",
            lambda: f"({name} * {name} >= 0)",
            lambda: f"(({name} < 0 ? -{name} : {name}) >> 28)".replace("--", "- -"),
            lambda: f"(int)((int64_t)({name} + {self.integer(depth)}) >> 20)",
            lambda: f"clamp({self.large(depth)}, 0, 255)",
            lambda: f"rsGetElementAt_uchar(bytes, clamp({self.large(depth)}, 0, W - 1), y)",
        )

    def sloppy_integer(self, depth):
        depth -= 1
        word, long = self.pick(("int", "int", "uint")), self.pick(("int64_t", "uint64_t"))
        divide, shift = self.pick(("div", "rem")), self.pick(("shl", "shr"))
        narrow = self.pick(("uchar", "char", "short", "ushort"))

        def operand():
            return self.one_of(lambda: self.integer(depth), lambda: self.large(depth))

        def folded(wide):
            return f"({wide} {self.pick(('>> 32', '>> 7', '% 1000'))})"

        return "(int)" + self.one_of(
            lambda: self.overflow(depth),
            lambda: self.overflow(depth),
            lambda: self.overflow(depth),
            lambda: f"{word}_{divide}({operand()}, {self.divisor(depth)})",
            lambda: f"{word}_{divide}(({narrow}){self.integer(depth)}, ({narrow}){self.divisor(depth)})",
            lambda: f"int_{divide}({self.large(0)}, {self.pick(('-1', '(knob | -2)', '((int)x % 3 - 1)'))})",
            lambda: folded(f"{long}_{divide}({operand()} * ((int64_t)1 << 32), {self.divisor(depth)})"),
            lambda: f"{word}_{shift}({operand()}, {self.shift_count(depth)})",
            lambda: f"{word}_{shift}({self.pick(('1', '-1', f'({narrow})a'))}, {self.shift_count(depth)})",
            lambda: folded(f"{long}_{shift}({operand()}, {self.shift_count(depth)})"),
            lambda: f"to_{word}({self.wild_real(depth)})",
            lambda: f"to_{narrow}({self.wild_real(depth)})",
            lambda: folded(f"to_{long}({self.wild_real(depth)})"),
            lambda: f"clamp(to_int({self.wild_real(depth)}), 0, 255)",
        )

    def overrun(self):
        """Reads one element past an array. What it finds there is unknown, so it must not reach a result."""
        array, length = self.pick([*FIXED_ARRAYS.items(), *[("local", 8)] * 3 * self.has_array])
        start = self.pick((max(length - 8, 0), length - 2, f"{length - 3} + (a & 3)", f"{length - 1} - (knob & 3)"))
        head, element = f"for (int n = {start}; n <= {length}; n++)", f"unbounded({array})[n]"
        return self.one_of(
            lambda: f"{head} {{ b += n; c += {element} & nothing; }}",
            lambda: f"{head} {{ b++; if ({element} == ({self.integer(0)} & 15)) break; }}",
            lambda: f"{head} {{ int found = {element}; c += n < {length} ? found : 1; }}",
            lambda: f"{{ int n = {length - 1} + ({self.test(0)}); b += ({element} & nothing) + (n == {length}); }}",
        )

    def sloppy_statement(self):
        operation = self.pick(("div", "rem", "shl", "shr"))
        pixel = f"rsGetElementAt_uchar4(pixels, {self.place(1)})"
        wild = f"(v * (float){self.wild_real(0)})"
        return self.one_of(
            lambda: f"{self.pick('abc')} {self.pick(('=', '+=', '^='))} {self.sloppy_integer(2)};",
            lambda: f"{self.pick('abc')} += {self.sloppy_integer(1)};",
            lambda: (
                f"{{ int d = {self.divisor(1)}; c = int_{self.pick(('div', 'rem'))}(a, d); if (d == 0) c += 200; }}"
            ),
            lambda: f"{{ int n = {self.shift_count(1)}; c = int_shl(b, n); if (n > 31) c++; }}",
            lambda: f"{{ float r = {self.wild_real(1)}; c = to_int(r); if (r != r || r > 3e9f) c ^= 5; }}",
            lambda: f"for (int n = 2147483645 - ({self.integer(0)} & 3); n > 0; n++) b += 3;",
            lambda: f"for (int n = ({self.integer(0)} & 0xff) << 23 | 1 << 26; n > 0; n *= 2) b++;",
            lambda: f"p = uchar4_{operation}({self.pick(('p', pixel))}, {pixel} & (uchar){self.pick((3, 15, 255))});",
            lambda: f"{{ int2 r = int2_{operation}(both + a, ((int2){{{self.divisor(1)}, b}})); c += r.x ^ r.y; }}",
            lambda: f"p = convert_uchar4({wild});",
            lambda: f"b += convert_{self.pick(('int', 'uint', 'short'))}4({wild}).{self.pick('xyzw')};",
            self.overrun,
            self.overrun,
        )
