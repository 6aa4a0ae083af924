"""The patterns in random kernels whose sums, keys and totals are kept in small lanes, and loops that lanes escape."""

from tests.support.random_kernels.registry import pattern

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_THRESHOLDS = ("knob", "knob * 90", "-knob", "width", "knob * 40000", "knob << 16", "nothing - 1", "(uint)(knob - 2)")


def _short(writer):
    return f"({writer.byte()} {writer.pick('+-')} {writer.byte()}{writer.pick(('', '', ' * 127'))})"


def _passes(writer):
    return f"{_short(writer)} {writer.pick(_COMPARISONS)} {writer.pick(_THRESHOLDS)}"


@pattern
def short_against_threshold(writer):
    test = writer.pick(("{0}", "{0} && {1}", "{0} || {1}", "{0} && a & 1")).format(_passes(writer), _passes(writer))
    signs = f"b += ({_short(writer)} < 0) * 4 + ({_short(writer)} >> 16 & 7) + ({_passes(writer)});"
    change = writer.pick(("c = b * a;", f"p.x = {writer.byte()};", "f = 1.0f / (a & 7 | 1);", "c = table[a & 63];"))
    return f"{signs} if ({test}) {change}"


@pattern
def sorted_by_short_keys(writer):
    """Few different keys make many ties, in which the order of the swaps shows."""
    count, (type, payload) = writer.pick((7, 9)), writer.pick((("uchar4", "t"), ("int", "t.x * a"), ("float", "t.y")))
    key = writer.pick(("t.x + 2 * t.y + t.z", "(t.x + t.y) & 3", "t.x - t.w"))
    lines = [f"{{ uchar4 t = {writer.tap()}; q{n} = {payload}; k{n} = {key}; }}" for n in range(count)]
    for i in range(count // 2 + 1):
        for j in range(i + 1, count):
            swap = f"int k = k{i}; k{i} = k{j}; k{j} = k; {type} q = q{i}; q{i} = q{j}; q{j} = q;"
            lines.append(f"if (k{j} {writer.pick(('<', '<', '<='))} k{i}) {{ {swap} }}")
    variables = " ".join(f"int k{n}; {type} q{n};" for n in range(count))
    result = {"uchar4": "p", "int": "a", "float": "f"}[type]
    return f"{{ {variables} {' '.join(lines)} {result} = q{count // 2}; b += k{writer.pick((0, 2))}; }}"


@pattern
def long_sum_of_bytes(writer):
    """`| 254` brings a part as near to overflow as it can come."""
    rounds = writer.pick(("knob + 3", "width", "width * 2 + knob", "(a & 3) + 254 + knob", "knob + 511"))
    pixel = f"(rsGetElementAt_uchar4(pixels, {writer.pick(('x', 'min((int)x + i, W - 1)'))}, i % H) | (uchar)254)"
    start, step, end = writer.pick(
        (
            ("uint4 s = b;", f"s += convert_uint4({pixel});", "p = convert_uchar4(s / (uint)width & 255); c = s.y;"),
            ("int s = a, t = 0;", f"s += {pixel}.x; t += {pixel}.y;", "a = s; c = t;"),
            ("int s = 0;", "s += rsGetElementAt_uchar(bytes, x, i % H); if (i == (a & 511)) break;", "a = s;"),
        )
    )
    return f"{{ {start} for (int i = 0; i < {rounds}; i++) {{ {step} }} {end} }}"


@pattern
def shared_divisor(writer):
    type = writer.pick(("int", "uint"))
    dividend = writer.pick(("a", "a * 4099 - b", "x * 4", "(1 << 30) - 9 + b", "-(1 << 29) + 40 - b", writer.byte()))
    divisor = writer.pick(("knob + 9", "width", "y + 1", "(1 << 30) + knob", "(1 << 29) + knob", "-width"))
    return f"c = ({type})({dividend}) {writer.pick('/%')} ({type})({divisor});"


@pattern
def counted_totals(writer):
    writer.writes = True
    amounts = ("(int)y", "(int)y", "1", "-7", "s", "s")
    updates = (
        f"counter += {writer.pick(amounts)};",
        f"peak = {writer.pick(('min', 'max'))}(peak, {writer.pick(amounts)});",
        f"edge = {writer.pick(('min', 'max'))}((uint)edge, (uint){writer.pick(amounts)});",
    )
    test = writer.pick((f"s {writer.pick(_COMPARISONS)} {writer.pick(_THRESHOLDS)}", "a & 1", "1", "s > 9999"))
    return f"{{ int s = {_short(writer)}; if ({test}) {{ {' '.join(writer.random.sample(updates, 3))} }} }}"


@pattern
def escape_with_count(writer):
    type = writer.pick(("float", "double"))
    size = writer.pick(("(z < 0 ? -z : z)", "(z > 0 ? z : -z)", "(z >= 0 ? z : -z)", "(z < 0 ? z : -z)"))
    step = f"if (z * z > 99) {{ c = i; break; }} z = {size} * 2 - f;"
    loop = f"for (int i = {writer.small()}; i < knob + 9; i++) {{ {step} }}"
    shown = writer.pick(("", f"z *= 0; b += 1 / {size} < 0;", f"z *= 0; b += {size} < 1;"))
    return f"{{ {type} z = (a & 15) - 7; c = {writer.pick(('0', 'b'))}; {loop} {shown} }}"


@pattern
def on_a_grid(writer):
    """Much work on a coarse coordinate, with uniform values that are only computed after it."""
    level = writer.pick(
        ("x >> (knob & 7)", "x >> 5", "((int)x - 99) / (knob * knob + 30)", "to_int(floor((x - 50.5f) * 0.03f))")
    )
    rounds = " ".join(
        f"h = (h ^ h >> {writer.random.randint(3, 17)}) * {writer.random.getrandbits(31)} + (y ^ i) * {n};"
        for n in range(7)
    )
    real = writer.pick(("", "f = tame((h & 1023) * 0.37f + scale);", "c += h > 999999999 ? h >> 9 : i;"))
    work = f"{{ uint h = {level}; b += h; {rounds} {real} a += h >> 20; }}"
    return writer.pick((f"for (int i = 0; i < knob + 3; i++) {work}", f"{{ int i = knob; if (a & 3) {work} }}"))


@pattern
def extremes_and_products_of_bytes(writer):
    first, second = (writer.pick(("min", "max")) for _ in range(2))
    extreme = f"c = {first}((int)t.x, {second}((int)t.y, (int){writer.pick(('t.z', writer.byte()))})) * 3 + t.w;"
    product = "p = convert_uchar4(convert_ushort4(t) * convert_ushort4(p | (uchar)240) / (ushort)255);"
    return f"{{ uchar4 t = rsGetElementAt_uchar4(pixels, x, y); {writer.pick((extreme, product))} }}"


@pattern
def eased_blend(writer):
    """Some of these curves stay within a byte, and some just leave it."""
    curve = writer.pick(("t * t * (768 - 2 * t) >> 16", "t * t * (772 - 2 * t) >> 16", "(t * t - 90 * t) >> 8"))
    blend = f"({writer.byte()} * (256 - e) + {writer.byte()} * e) >> 8"
    return f"{{ int t = {writer.byte()} & 255, e = {curve}; c = {blend}; }}"


@pattern
def gathered_colours(writer):
    first, second = (f"convert_float4(rsGetElementAt_uchar4(pixels, (uint)(a * {n}) % W, y))" for n in (3, 7))
    return f"{writer.pick(('', 'if (a & 3) '))}v = {first} * 0.25f + {second};"


@pattern
def centred_bytes(writer):
    byte = f"rsGetElementAt_uchar(bytes, {writer.pick(('x', 'x / 2'))}, y)"
    offset = writer.pick((-128, -128, 16, -255, 16383, -16383))
    real = writer.pick((f"{byte} + {offset}.0f", f"(float)({byte} + {offset})", f"{byte} + {offset}.5f"))
    return f"f = {real}; {writer.signed()}"


@pattern
def stencil_of_greys(writer):
    mix = writer.pick(("t.x * 0.25f + t.y * 0.5f + t.z * 0.125f", "2 * t.x + 5 * t.y + t.z", "t.x * t.y - t.w"))
    also = writer.pick(("", "", "v.x += t.y * 0.5f;", "b += t.z;"))
    taps = (
        f"{{ uchar4 t = rsGetElementAt_uchar4(pixels, clamp((int)x + {n}, 0, width - 1), y); {also} "
        f"{writer.pick(('c = max(c, (int)({})) - 9;', 'f = tame(f * 0.5f + ({}));')).format(mix)} }}"
        for n in writer.random.sample(range(-2, 3), writer.random.randint(3, 5))
    )
    return " ".join(taps)
