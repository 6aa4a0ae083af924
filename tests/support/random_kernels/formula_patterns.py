"""Formulas in floats that are not tamed, on variables that may be huge, infinite or NaN. Each ends in a conversion."""

from tests.support.random_kernels.registry import pattern


def _setting(writer):
    return writer.pick(("gain", "gain", "lift", "lift", "scale", "(float)knob", "0.5f", "-3.0f", "255.0f", "1e6f"))


def _step(writer, value, other):
    """No step shows the sign of a zero, which `min` and `max` leave open."""
    setting = _setting(writer)
    return writer.pick(
        (
            f"({value} {writer.pick('+-*')} {setting})",
            f"({setting} {writer.pick('+-*')} {value})",
            f"({value} * {setting} + {_setting(writer)})",
            f"({value} {writer.pick('+-*')} {other})",
            f"({value} / {setting})",
            f"({value} / (fabs({other}) + 1.0f))",
            f"{writer.pick(('fmin', 'fmax'))}({value}, {setting})",
            f"{writer.pick(('fabs', 'floor', '-'))}({value})",
            f"sqrt({writer.pick(('fabs', ''))}({value}))",
            f"(float)((double){value} * {setting})",
        )
    )


def _chain(writer, start, length):
    """Statements that leave a number in `r`."""
    others = ("r", "r", "first", "first", "(float)p.y", "(float)x")
    choice = f"r = {writer.pick(('r', 'first'))} {writer.pick('<>')} gain ? {writer.pick(('gain', 'lift'))} : r;"
    steps = [
        choice if writer.chance(0.08) else f"r = {_step(writer, 'r', writer.pick(others))};" for _ in range(length)
    ]
    return f"float first = {start}, r = first; {' '.join(steps)}"


def _as_byte(writer):
    return writer.pick(("to_uchar(r)", "clamp(to_int(r), 0, 255)", "to_uchar(clamp(r, 0.0f, 255.0f))"))


@pattern(weight=3)
def converted_formula(writer):
    """The longest are cut into stages."""
    start = writer.pick(("p.x", "p.x", "p.z / 255.0f", "x", "(int)x - 99", "f"))
    ending = writer.pick(
        ("c = to_int(r);", "c = to_uint(r);", "c = r != r ? 7 : to_short(r);", f"p.x = {_as_byte(writer)};")
    )
    return f"{_chain(writer, start, writer.pick((1, 2, 3, 4, 6, 16, 30)))} {ending}"


@pattern(weight=2)
def formula_of_channels(writer):
    length, names = writer.pick((1, 1, 2, 3)), writer.pick(("xyz", "xyzw"))
    steps = f"{_chain(writer, 'p.@', length)} p.@ = {_as_byte(writer)};"
    return " ".join(f"{{ {steps.replace('@', name)} }}" for name in names)


@pattern
def tie_of_zeros(writer):
    """The sign of the zero that is chosen shows."""
    value = writer.pick(("(p.x & 3) * scale", "-(float)(a & 1)", "((p.y & 3) - 1) * -0.5f", "(float)-(p.x & 1) * 0.0f"))
    limit = writer.pick(("0.0f", "0.0f", "-0.0f", "(float)(b & 1)", "(float)nothing", "(b & 1) * -2.0f"))
    test = writer.pick(("r %s s", "s %s r", "!(r %s s)")) % writer.pick(("<", ">", "<=", ">="))
    return f"float r = {value}, s = {limit}; f = {test} ? {writer.pick(('r : s', 's : r'))};"
