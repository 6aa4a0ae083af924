"""The patterns in random kernels that turn one pixel into another, in floats that depend on the script's settings."""

from tests.support.random_kernels.registry import declare, pattern

GAINS = (
    "scale",
    "scale",
    "1.1f",
    "(scale * 0.37f)",
    "(scale - 1.3f)",
    "(knob * 0.1f)",
    "(1.0f / knob)",
    "(scale * 3e7f)",
)
LIFTS = ("0.5f", "scale", "(float)knob", "127.0f", "(edge * 0.3f)")
OWN_PIXEL = "rsGetElementAt_uchar4(pixels, x, y)"


def _with_pixel(writer, statements):
    """The statements make the pixel `q` from the pixel `s`."""
    use = writer.pick(("p = q;", "")) + " a ^= (int)(q.x | q.y << 8 | q.z << 16 | (uint)q.w << 24);"
    if writer.output == "uchar4" and writer.chance(0.7):
        use = {"kernel": "return q;", "pointers": "*out = q; return;"}.get(writer.style, use)
    return f"{{ uchar4 s = {OWN_PIXEL}, q; {statements} {use} }}"


def _line(writer, value):
    for _ in range(writer.random.randint(1, 3)):
        gain, lift = writer.pick(GAINS), writer.pick(LIFTS)
        forms = (f"{value} * {gain}", f"{value} * {gain} + {lift}", f"{lift} - {value}", f"({value} - {lift}) / {gain}")
        value = f"({writer.pick(forms)})"
    return value


def _to_byte(writer, real):
    forms = (f"(uchar)clamp({real}, 0.0f, 255.0f)", f"(uchar)clamp(to_int({real}), 0, 255)", f"to_uchar({real})")
    return writer.pick(forms)


@pattern
def straight_lines(writer):
    if writer.chance(0.3):
        return _with_pixel(writer, f"q = convert_uchar4(clamp({_line(writer, 'convert_float4(s)')}, 0.0f, 255.0f));")
    shared = _to_byte(writer, _line(writer, "(float)s.%s"))
    channels = [writer.pick((shared, shared, _to_byte(writer, _line(writer, "(float)s.%s")))) % c for c in "xyz"]
    alpha = writer.pick(("255", "0", "s.w", "s.w", "(uchar)knob", "s.x", shared % "w"))
    return _with_pixel(writer, f"q = (uchar4){{{', '.join(channels)}, {alpha}}};")


def _mixture(writer, depth):
    """A float whose size follows from the settings, and which may be too large for an int."""
    if depth <= 0:
        return writer.pick((*[f"(float)s.{channel}" for channel in "xyzw"], "(float)x", writer.pick(GAINS)))
    left, right, gain = _mixture(writer, depth - 1), _mixture(writer, depth - 1), writer.pick(GAINS)
    return writer.pick(
        (
            f"({left} * {gain} {writer.pick('+-')} {right})",
            f"({left} {writer.pick('+-*')} {right})",
            f"({left} / {writer.pick((gain, '3.0f', '(s.y + 0.5f)'))})",
            f"({left} < {writer.pick(LIFTS)} ? {writer.pick((left, '0.0f', '-0.0f'))} : {right})",
            f"(knob != 0 ? {left} / knob : {right})",
            f"{writer.pick(('floor', 'fabs', '-'))}({left})",
            f"sqrt({left} * {left} + s.z)",
            f"min({left}, scale)",
            f"(float)((double){left} * scale)",
        )
    )


@pattern
def bounded_floats(writer):
    channels = ", ".join(_to_byte(writer, _mixture(writer, 2)) for _ in range(3))
    whole = f"{writer.pick(('to_int', 'to_int', 'to_uint'))}({_mixture(writer, 2)})"
    extreme = f"{writer.pick(('fmin', 'fmax'))}(s.x * scale, s.y * {writer.pick(GAINS[:5])})"
    return _with_pixel(writer, f"q = (uchar4){{{channels}, {_to_byte(writer, extreme)}}}; b ^= {whole};")


@pattern
def levels(writer):
    """A mixture is clamped, and then has a gain and a lift."""
    low, high = writer.pick(((0, 255), (0, 255), (16, 235), (-40, 1), (0, 1)))
    form = writer.pick((f"clamp(%s, {low}.0f, {high}.0f)", f"max(min(%s, {high}.0f), {low}.0f)"))
    steps = _line(writer, "%s") if writer.chance(0.3) else f"((%s - {writer.pick(LIFTS)}) * {writer.pick(GAINS)})"
    mixtures = [f"(s.{a} * scale + s.{b} * {writer.pick(GAINS)})" for a, b in ("xy", "yz", "zx")]
    channels = [f"(uchar)clamp({steps % (form % mixture)}, 0.0f, 255.0f)" for mixture in (*mixtures, "(float)s.w")]
    return _with_pixel(writer, f"q = (uchar4){{{', '.join(channels[:3])}, {writer.pick(('255', channels[3]))}}};")


@pattern
def grey_pixel(writer):
    grey = _to_byte(writer, _mixture(writer, 1))
    scaled = "q = convert_uchar4(convert_uint4(s) * (uint)(uchar)edge >> 8);"
    set_one = f"{scaled} q.{writer.pick('xyzw')} = {writer.pick(('255', 'knob', 'y'))};"
    return _with_pixel(writer, writer.pick((f"q = {grey}; q.w = {writer.pick(('255', 's.w', 's.x'))};", set_one)))


@pattern
def sectors(writer):
    """A hue's sector says which of a few levels goes to each channel."""
    real, whole = writer.pick(("float", "float", "double")), writer.pick(("int", "int", "int64_t"))
    hue = writer.pick(("s.x / 40.0f", "(s.x - 99) * scale", "s.x / (s.y - 7.0f)", "(s.x - 128) * 1e17f", "knob"))
    levels = ("t", "u", "w", writer.pick(("e", "e", "0.0f", "scale")))

    def choice():
        return " ".join(f"{c} = {level};" for c, level in zip("rgk", writer.random.sample(levels, 3), strict=True))

    cases = " ".join(f"case {n}: {choice()} break;" for n in range(writer.pick((-1, 0, 0, 1)), writer.pick((5, 6, 13))))
    grey = f"if ({writer.pick(('s.y < 30', 'u <= 0.0f', 'knob < 0', '0'))}) r = g = k = {writer.pick('www1')};"
    form = _to_byte(writer, "(%s * 1.5f)")
    return _with_pixel(
        writer,
        f"{real} h = {hue}; {whole} i = to_{whole}(h); {real} part = h - i;"
        " float r, g, k, t = 99 * (1 - part), u = part * s.y, w = s.z, e = s.w * 0.7f;"
        f" switch ({writer.pick(('i', 'i % 6', 'i % 7', 'i & 7'))}) {{ {cases} default: {choice()} }} {grey}"
        f" q = (uchar4){{{', '.join(form % c for c in 'rgk')}, {writer.pick(('s.w', '0', '255'))}}};",
    )


@pattern
def escape_with_limit(writer):
    """The two tests are joined without a branch, and what follows asks which of them ended the loop."""
    limit, join = writer.pick(("knob + 3", "7", "(int)y % 5")), writer.pick(("&", "&&"))
    tests = writer.random.sample(("(w < 99.0f)", f"(n < {limit})"), 2)
    return (
        f"float u = f * 0.01f, w = u * u; int n = 0;"
        f" while ({f' {join} '.join(tests)}) {{ u = w + scale; w = u * u; n++; }}"
        f" a += n >= {limit} ? -1 : n; {writer.pick(('', 'f = tame(u);', 'b += w < 99.0f;'))}"
    )


@pattern
def brightness_histogram(writer):
    writer.writes = True
    level = f"(int)(s.x * 0.3f + s.y * {writer.pick(('0.7f', '0.9f'))})"  # the second goes past the row's own table
    count = writer.pick((f"rsAtomicInc(&counts[{level}]);", f"rsAtomicAdd(&counts[{level}], 3);"))
    return f"uchar4 s = {OWN_PIXEL}; {writer.pick(('', 'if (s.w > 40)', 'if (x > 3 && knob > 0)'))} {count}"


declare("float mixing[16] = {0.9f, 0.3f, -0.2f, 0, 0.1f, 0.7f, 0, -0.0f, 0, 0.2f, 1.1f, 0, 0, 0, 0, 0.8f};")


@pattern
def colour_matrix(writer):
    """Its last weights may be ones that mix alpha with the colours."""
    weights = [f"mixing[{n}]" for n in range(16)]
    weights[writer.pick((3, 12, 14, 15))] = writer.pick(("mixing[3]", "mixing[6]", "mixing[0]", "scale"))
    sums = (" + ".join(f"s.{c} * {weights[4 * k + n]}" for k, c in enumerate("xyzw")) for n in range(4))
    form = _to_byte(writer, writer.pick(("(%s)", "((%s) * 0.5f + 3.0f)", "(%s + scale)")))
    return _with_pixel(writer, f"q = (uchar4){{{', '.join(form % each for each in sums)}}};")
