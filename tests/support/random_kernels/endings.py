"""How a random kernel ends, so that its variables show in its output or totals."""

import re

from tests.support.c_model.datatypes import REALS, STRUCTS, members

_RESULTS = dict.fromkeys("abc", ("int", "a + b * 5 - c")) | {
    "f": ("float", "f"),
    "v": ("float4", "v"),
    "p": ("uchar4", "p"),
}


class Endings:
    """A part of the kernel writer."""

    def result(self):
        type = self.output
        if self.has_pixels and type in ("uchar", "uchar4") and self.chance(0.6):
            return self.pixel_result()
        scalars = [*members(type).values()] or [type]
        if len(scalars) > 2 and scalars[0] in ("uchar", "float") and self.chance(0.5):
            value = "v + f" if scalars[0] == "float" else self.pick(("p", "convert_uchar4(clamp(v, 0.0f, 255.0f))"))
            return f"({value}).{'xyzw'[: len(scalars)]}"
        reals, integers = ("f + (a & 255)", "v.y", "b % 999", "v.z"), ("a + b + c", "b + (int)f", "c", "p.x")
        wrap = "clamp((int)(%s), 0, 255)" if scalars[0] == "uchar" and self.chance(0.5) else "(int)(%s)"
        numbers = (reals[n % 4] if scalar in REALS else wrap % integers[n % 4] for n, scalar in enumerate(scalars))
        return f"({type}){{{', '.join(numbers)}}}"

    def statistics(self):
        """Totals under a condition. The floats are so round that any order gives the same sum."""
        steps = (
            f"t->weight += amount{self.pick(('', ' * unit', ' * amount'))};",
            self.pick(("if (-amount < t->lowest) t->lowest = -amount;", "t->lowest = min(t->lowest, -amount);")),
            f"t->count {self.pick(('++', '++', '+= a', '+= b & 1'))};",
            "t->right = max(t->right, (int)x); t->bottom = max(t->bottom, (int)y);",
        )
        chosen = " ".join(self.random.sample(steps, self.random.randint(1, 4)))
        return f"{{ float amount = (a & 7) + 1; if ({self.data_test()}) {{ {chosen} }} }}"

    def variable_as_result(self, statements):
        """Every bit of what they have changed then shows, and it is stored as an app would store it."""
        if "return" in " ".join(statements):  # so the output's type is settled
            return self.finish()
        if self.writes and self.chance(0.5):
            self.style = "effects"
            return "return;"
        changed = re.findall(r"\b([abcfvp])(?:\.\w+)? *[-+*/^|&]?=(?!=)", " ".join(statements))
        self.output, value = _RESULTS[self.pick(changed[-3:] or "a")]
        return f"return {value};"

    def finish(self, early=False):
        if self.style == "reduction":
            least = f"if (b & 2) t->least = min(t->least, (int){self.pick('xyy')});"
            steps = ("t->sum += a + b;", self.pick((least, "if (c < t->least) t->least = c;")), "t->bits ^= (int)f;")
            ordered = ["t->last = t->last * 3 + a;"] * self.chance(0.15)
            self.can_be_split &= not ordered
            steps = self.random.sample(steps, self.random.randint(1, 3)) + [self.statistics()] * self.chance(0.5)
            return " ".join([*steps, *ordered, "return;"])
        if self.style == "kernel":
            return f"return {self.result()};"
        if self.by_channels and not early:
            return self.channel_by_channel()
        if early and self.chance(0.4):
            return "return;"
        if (parts := [*members(self.output)]) and self.chance(0.5):
            places = [
                f"out->{part}" if self.output in STRUCTS else f"(({self.output[:-1]} *)out)[{parts.index(part)}]"
                for part in self.random.sample(parts, self.random.randint(1, len(parts)))
            ]
            return " ".join(f"{place} = ({self.integer(1)} + a) & 127;" for place in places) + " return;"
        return f"*out = {self.result()}; return;"
