"""Patterns whose mechanisms apply only to simple kernels, so that other statements would hide them."""

from tests.support.random_kernels.registry import declare, pattern

declare("""
typedef short short8 __attribute__((ext_vector_type(8)));
typedef int int8 __attribute__((ext_vector_type(8)));
typedef uchar uchar16 __attribute__((ext_vector_type(16)));
typedef ushort ushort16 __attribute__((ext_vector_type(16)));
typedef uint uint16 __attribute__((ext_vector_type(16)));
""")


@pattern(weight=8)
def on_pixels(writer):
    return writer.pixel_statement()


@pattern(weight=4)
def with_choices(writer):
    return writer.choice_statement()


@pattern
def yuv_pixel(writer):
    place = f"{writer.pick(('x', 'x', 'x', writer.column(0)))}, y"
    luma, u, v = (f"rsGetElementAtYuv_uchar_{plane}(frame, {place})" for plane in "YUV")
    channels = ("l + v * 409", "l - u * 100 - v * 208", "l + u * 516")
    pixel = ", ".join(f"clamp({channel} >> 8, 0, 255)" for channel in channels)
    return f"int l = ({luma} - 16) * 298 + 128, u = {u} - 128, v = {v} - 128; p = (uchar4){{{pixel}, 255}};"


@pattern
def byte_pairs(writer):
    """Two bytes that serve two cells, at a place that needs no clamp."""
    start = f"((uchar *)bound)[y * W + knob + 1 + {writer.pick(('(x & ~1)', 'x / 2 * 2'))} + %d]"
    first, second = (f"({start % n} - 128) * {writer.pick((6537, -1605, 1, 32767, -32768))}" for n in range(2))
    return f"a += {first} + {second};"


@pattern
def products_of_shorts(writer):
    weights = (1000, -3000, 32767, -32768, 32768, 7)
    across, down = writer.pick((("p.x + 2 * p.y - p.z", "p.z - 2 * p.w + p.y"), ("(short)a", "(short)(a * b)")))
    weighed = f"across * {writer.pick(weights)} + down * {writer.pick(weights)}"
    return f"int across = {across}, down = {down}; c = (across * across + down * down) ^ ({weighed});"


@pattern
def rounded_products(writer):
    """On vectors that the script declares. A factor may be -32768."""
    left = "(short8){a, b, c, a * 255, a << 15, -a, b * b, edge}"
    right = writer.pick(("left.s76543210", "left", "left >> 1", "(short8)(short)edge", "(short8)-32768", "left & 127"))
    shift = writer.pick((15, 15, 14, 8))
    wide = "__builtin_convertvector(left, int8) * __builtin_convertvector(right, int8)"
    product = f"__builtin_convertvector({wide} + {1 << shift - 1} >> {shift}, short8)"
    return f"short8 left = {left}, right = {right}, r = {product}; c = r.s0 + r.s1 * r.s2 + r.s3 ^ r.s4 + r.s7;"


@pattern(weight=2)
def curve_of_channels(writer):
    """A costly function of a byte and of variables, which a later launch may find changed."""
    level = writer.pick(("n", "n", "((uchar *)table)[n]", "table[n >> 2] & 255", "(n + y & 255)", "(n * knob & 255)"))
    factor = writer.pick(("fabs(scale)", "(knob + 2)", "(table[0] & 7)", "(table[63] & 7)", "(bound[1] & 7)"))
    curve = f"sqrt(sqrt(({level}) * (float){factor}) / (n + 3.0f)) * 900.0f / (sqrt(n + 1.0f) + 2.0f)"
    if writer.chance(0.3):
        return f"int n = p.x; f = {curve};"
    names = writer.pick(("x", "xyz", "xyzw"))
    return " ".join(f"{{ int n = p.{name}; p.{name} = clamp({curve}, 0.0f, 255.0f); }}" for name in names)


@pattern
def chosen_pixel(writer):
    """One path keeps the pixel whole, and the other makes it channel by channel."""
    mixed = " + ".join(
        f"v.{order} * {writer.pick(('scale', '0.3f', 'v.y / 256'))}" for order in ("xyzw", "yzxw", "zxyw")
    )
    channels = ", ".join(f"(uchar)clamp(lit.{name}, 0.0f, 255.0f)" for name in "xyz")
    made = f"float4 lit = {mixed}; p = (uchar4){{{channels}, 255}};"
    return f"if ({writer.pick(('p.y > p.x + p.z', writer.data_test()))}) p.w = 255; else {{ {made} }}"


@pattern
def saturated_pixel(writer):
    high = writer.pick(("255.0f", "255.0f", "255.5f", "254.0f"))
    factor = writer.pick(("scale", "(float)edge", "(1.0f / knob)", writer.wild_real(0)))
    return writer.one_of(
        lambda: f"p = convert_uchar4(clamp(v * (float){factor}, 0.0f, {high}));",
        lambda: f"float r = f * (float){factor}; p = r > {high} ? 255 : to_uchar(r);",
    )


@pattern
def wild_product(writer):
    """It may be infinite or NaN."""
    product = f"float r = f * {writer.pick(('scale', '(float)edge', '(1.0f / knob)'))};"
    limited = f"r = r {writer.pick(('>', '>=', '<', '<='))} 25.0f ? 25.0f : r; c = to_int(r * 8.0f);"
    return f"{product} {writer.pick(('c = to_int(floor(r));', limited))}"


@pattern
def sliding_pixels(writer):
    tap = f"convert_float4(rsGetElementAt_uchar4(pixels, min((int)x + n, W - 1), y)){writer.pick(('', ' * 0.3f'))}"
    rounds = writer.pick(("knob + 3", "(edge & 63)", "knob + 66"))
    return f"v = 0.0f; for (int n = 0; n < {rounds}; n++) v += {tap} * (scale + n); v = clamp(v, -1e4f, 1e4f);"


@pattern(weight=2)
def indexed_column(writer):
    """A loop down the column that the input names. `launches` fills the input to suit a `column_index`."""
    if writer.inputs.get("in") != "int":
        return writer.app_statement()
    writer.writes, cell = True, "bound[n * W + column_index]"
    return f"int column_index = in; for (int n = 0; n < height; n++) {{ b += {cell} ^ n; {cell} = b; }}"


@pattern
def curve_of_round(writer):
    """A costly function of a byte, and of a number that changes as a loop goes round."""
    curve = "sqrt(sqrt(p.x * gain) / (p.x + 3.0f)) / (sqrt(p.x + gain) + 2.0f)"
    return f"for (int n = 0; n <= knob; n++) {{ float gain = fabs(scale) + n / 2; f = f * 0.5f + {curve}; }}"


@pattern
def blended_pixel(writer):
    rounding = writer.pick((0, 127, 128))
    channels = (f"(p.{name} * t + q.{name} * (255 - t) + {rounding}) / 255" for name in "xyz")
    if writer.chance(0.3):
        return f"p = convert_uchar4(convert_uint4(p) * convert_uint4({writer.tap()}) / 255);"
    return f"uchar4 q = {writer.tap()}; int t = q.w; p = (uchar4){{{', '.join(channels)}, 255}};"


@pattern(weight=2)
def own_row(writer):
    """A loop along a row that belongs to the cell. Rows may overlap, and the last one may end with the buffer."""
    pitch = writer.pick(("(knob & 1)", "((knob & 1) + 1)", "(width / W)"))
    rounds = writer.pick(("(edge & 63)", "knob * 4 + 9", f"{pitch}"))
    array, room = writer.pick((("bound", 1), ("((short *)bound)", 2), ("((uchar *)bound)", 4)))
    length = f"min((int)({rounds}), W * height * {room} - (W - 1) * {pitch})"
    step = writer.pick(
        ("a += e * n;", "a = a * 3 + e;", "f = f * 0.5f + (e & 255);", *["bound[y * W + x] += e;"] * writer.writes)
    )
    start = writer.pick(("(int)x", "x"))
    return f"for (int n = 0, end = {length}; n < end; n++) {{ int e = {array}[{start} * {pitch} + n]; {step} }}"


@pattern
def masked_column(writer):
    mask = writer.pick(("(edge & 255)", "((16 << (knob & 3)) - 1)", "(width - 1 & 255)"))
    return f"a = a * a + rsGetElementAt_int(extra, (x + {writer.pick('017')}) & {mask}, y);"


@pattern
def small_table(writer):
    table, last = writer.pick((("steps", 15), ("taps", 3), ("((uchar *)table)", 63), ("((short *)table)", 7)))
    return f"a *= {table}[{writer.pick(('a', 'p.y', 'a >> 4'))} & {last}];"


@pattern
def whole_part(writer):
    """A conversion to 64 bits that is only compared, and converted back."""
    real = f"f * {writer.pick(('scale', 'gain', '1e17f'))}"
    test = f"{writer.pick(('whole', 'whole', '(uint64_t)whole'))} {writer.pick(('==', '<', '>'))} {writer.small()}"
    return f"float r = {real}; int64_t whole = to_int64_t(r); f = {test} ? 7.0f : tame(r - whole);"


@pattern
def long_capped_sums(writer):
    """Its rounds are too long for LLVM to write out."""
    writer.writes = True
    mixing = " ".join(f"n = n * (table[{k}] | 1) + (n >> knob * knob);" for k in range(9))
    step = f"int n = a + i; {mixing} rsAtomicAdd(&counts[i], n & 255);"
    return f"for (int i = 0; i < 7; i++) if (counts[i] < {writer.pick((40000, 2000000000))}) {{ {step} }}"


@pattern
def high_products(writer):
    """On vectors that the script declares. With the larger factor, a product no longer fits a byte."""
    octets = ", ".join(writer.pick(("p.x", "p.y", "p.z", "a", "b", "255")) for _ in range(16))
    wide = "__builtin_convertvector(shorts * shorts.sfedcba9876543210 + (ushort)128, uint16)"
    scaled = f"__builtin_convertvector({wide} * {writer.pick((256, 255, 257, 300))} >> 16, uchar16)"
    total = " + ".join(f"r.s{lane:x} * {lane + 1}" for lane in range(16))
    shorts = f"__builtin_convertvector(((uchar16){{{octets}}}), ushort16)"
    return f"ushort16 shorts = {shorts}; uchar16 r = {scaled}; c = {total};"
