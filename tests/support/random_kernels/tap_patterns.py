"""Patterns of kernels that read other cells: stencils, resampling and rotation."""

from tests.support.random_kernels.registry import declare, pattern

# They are exported, so only the run knows them. Each stretch of nine has weights of one kind.
declare("""
float real_weights[54] = {
    0, -1, 0, -1, 5, -1, 0, -1, 0,
    0.0625f, 0.125f, 0.0625f, 0.125f, 0.25f, 0.125f, 0.0625f, 0.125f, 0.0625f,
    64, 64, -64, -60, 1, 0, -0.0f, 1, 2,
    0.25f, 0.25f, 0.25f, 0.25f, 0, 0, 0, 0, 0.00390625f,
    -1, -2, -0.0f, -1, -3, -1, -2, -1, -1,
    0.1f, 1, 65, 2, 0.001953125f, 3, 1e10f, 1, 1};
int whole_weights[27] = {1, 2, 1, 0, 0, 0, -1, -2, -1, 64, 64, 64, 64, 0, 0, 0, 0, 0, -64, -64, 65, 1, 2, 3, 999, 1, 1};
""")


def _neighbours(writer, count):
    rows = ("max((int)y - 1, 0)", "y", "min((int)y + 1, height - 1)")
    places = [f"clamp((int)x + {step}, 0, width - 1), {row}" for row in rows for step in (-1, 0, 1)]
    return writer.random.sample(places, count)


@pattern(weight=3)
def stencil_of_set_weights(writer):
    count = writer.pick((5, 8, 9, 9))
    start = 9 * writer.random.randrange(6) if writer.chance(0.7) else writer.random.randrange(45)
    places = _neighbours(writer, count)

    def total(tap, weights="real_weights", first=start):
        return " + ".join(f"{tap % place} * {weights}[{first + n}]" for n, place in enumerate(places))

    colour, grey = "convert_float4(rsGetElementAt_uchar4(pixels, %s))", "rsGetElementAt_uchar(bytes, %s)"
    ints, first_int = "convert_int4(rsGetElementAt_uchar4(pixels, %s))", writer.pick((0, 0, 9, 9, 14, 18))
    half = writer.pick(("", "", " + 0.5f", " + 128.0f"))
    return writer.one_of(
        lambda: f"p = convert_uchar4(clamp({total(colour)}{half}, 0.0f, 255.0f));{' p.w = 255;' * writer.chance(0.4)}",
        lambda: f"p = convert_uchar4(clamp({total(colour)}{half}, 0.0f, 255.0f));",
        lambda: f"v = clamp({total(colour)}, -1e4f, 1e4f);",
        lambda: f"a = (uchar)clamp({total(grey)}{half}, 0.0f, 255.0f);",
        lambda: f"f = tame({total(grey)});",
        lambda: f"a = {total(grey, 'whole_weights', first_int)};",
        lambda: f"p = convert_uchar4(clamp({total(ints, 'whole_weights', first_int)}, 0, 255));",
    )


@pattern
def sum_of_three_channels(writer):
    place = writer.pick(("clamp((int)x + i, 0, width - 1), y", "x, clamp((int)y + i, 0, height - 1)"))
    tap = f"clamp(rsGetElementAt_float4(reals, {place}), -99.0f, 99.0f).{writer.pick(('xyz', 'xyz', 'zyx', 'yzw'))}"
    loop = f"float3 sum = {writer.pick(('0', 'v.xyz'))};"
    loop += f" for (int i = -1; i <= knob; i++) sum += {tap} * real_weights[i + 10];"
    return loop + writer.pick((" v.xyz = sum;", " p.xyz = convert_uchar3(clamp(sum, 0.0f, 255.0f));", " f = sum.y;"))


@pattern(weight=2)
def resampled(writer):
    """The factors are round, so that fusing changes no coordinate."""
    factor = writer.pick(("0.5f", "0.25f", "1.5f", "(knob * 0.125f)", "(knob * 0.75f)"))
    row = writer.pick(("(int)y", "(int)y", "(int)(x * 0.03125f)", "(int)(x >> 7)", "(x < 144)"))
    code = f"float at = x * {factor} - 0.75f, t = at - floor(at); int i = (int)floor(at), j = {row}; float4 sum = 0;"
    for down in range(writer.pick((1, 2, 2, 4))):
        places = (f"clamp(i + {step}, 0, width - 1), min(j + {down}, height - 1)" for step in range(-1, 3))
        a, b, c, d = (f"convert_float4(rsGetElementAt_uchar4(pixels, {place}))" for place in places)
        code += f" sum += {b} + t * ({c} - {a} + t * (2.0f * {a} - 5.0f * {b} + 4.0f * {c} - {d}));"
    return code + writer.pick((" v = sum;", " p = convert_uchar4(clamp(sum, 0.0f, 255.0f));"))


@pattern(weight=2)
def rotated(writer):
    place = f"{writer.pick(('y', 'W - 1 - y', 'y / 2'))}, {writer.pick(('x % height', 'min(x, (uint)height - 1)'))}"
    if writer.chance(0.2):
        writer.writes = True
        return f"rsSetElementAt_int(extra, rsGetElementAt_uchar4(pixels, {place}).y, x, y);"
    own = f"a = {writer.own_output(place)};"
    return writer.pick(
        (f"p = rsGetElementAt_uchar4(pixels, {place});", f"a = rsGetElementAt_int(extra, {place});", own)
    )


@pattern(weight=2)
def flag_or_whole_amount(writer):
    if writer.style != "reduction":
        return "a += b;"
    writer.can_be_split = False
    amount = writer.pick(
        ("(a & 8 ? 1.0f : 0.0f)", "(float)(a & 255)", "(b > a ? -3.0f : 2.0f)", "(a & 1 ? 0.5f : 1.0f)")
    )
    return writer.pick((f"if ({writer.data_test()}) t->last = 5;", f"t->last += {amount};"))


@pattern
def counted_in_memory(writer):
    writer.writes = True
    place = f"{writer.pick(('p.y', '(p.x * 3 + p.z) >> 2', 'a & 63'))}, y"
    return f"rsSetElementAt_int(extra, rsGetElementAt_int(extra, {place}) + {writer.pick(('1', 'b'))}, {place});"


@pattern
def same_start_on_both_sides(writer):
    shared = "int s = table[a & 63] + bound[x]; s = s * s ^ s >> 3; s = s * 7 + (s >> 9 & b); s ^= s << 5;"
    write = writer.pick(("", "bound[x] = b;")) * writer.writes
    return f"if ({writer.data_test()}) {{ {shared} c += s / 3; b = s; }} else {{ {write} {shared} a -= s % 1000; }}"


@pattern
def heavy_stencil(writer):
    taps = [f"rsGetElementAt_uchar(bytes, {place})" for place in _neighbours(writer, 9)]
    corner, side, middle = (writer.pick((56, 64, 65, 114, 257, 258)) for _ in range(3))
    return f"a = ({' + '.join(taps[:4])}) * {corner} + ({' + '.join(taps[4:8])}) * {side} + {taps[8]} * {middle};"


@pattern
def capped_sums(writer):
    writer.writes, cap = True, writer.pick((3000, 40000, 2000000000))
    amount = writer.pick(("p.y", "(a + i & 255)", "(b & 15) * (p.x & 15)", "(a & 7) - 1"))
    sums = writer.pick(("counts", "counts", "table", "bound"))
    step = f"if ({sums}[i] < {cap}) rsAtomicAdd(&{sums}[i], {amount});"
    return f"for (int i = 0; i < {writer.pick((1, 3, 4))}; i++) {step}"
