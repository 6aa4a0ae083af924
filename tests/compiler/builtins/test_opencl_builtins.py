"""The builtins that OpenCL adds to RenderScript's, against exact arithmetic in Python."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from tests.support.scripts import load_opencl

DTYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8", "ulong": "u8",
    "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip
INTEGERS = [name for name, code in DTYPES.items() if code[0] != "f"]
COUNT = 96
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(params=["host", "armv7-neon", "x86"])
def target(request):
    return request.param


def samples(type, seed):
    """Numbers of every size, and the ends of each range."""
    dtype, random = np.dtype(DTYPES[type]), np.random.default_rng(seed)
    if dtype.kind == "f":
        edges = [
            0,
            -0.0,
            np.inf,
            -np.inf,
            np.nan,
            0.5,
            1.5,
            -2.5,
            127.5,
            255.5,
            2.0**31,
            -(2.0**31),
            2.0**63,
            65519,
            1e-7,
            1,
        ]
        numbers = random.normal(size=COUNT - len(edges)) * 2.0 ** random.integers(-8, 40, COUNT - len(edges))
        return random.permutation([*edges, *numbers]).astype(dtype)
    limits = np.iinfo(dtype)
    numbers = random.integers(limits.min, limits.max, COUNT, dtype, endpoint=True)
    numbers[::2] >>= random.integers(0, limits.bits, COUNT // 2).astype(dtype)
    numbers[:24] = [limits.min, limits.max, limits.max - 1, 0, 1, limits.min + 1] * 4
    return random.permutation(numbers)


def check(folder, target, cases):
    """Each case is a call, its result's type, its arguments' types, a number of lanes, and the answer for one lane."""

    def kernel(number, call, result, types, lanes):
        def get(name):
            return f"{name}[i]" if lanes == 1 else f"vload{lanes}(i, {name})"

        parameters = "".join(f", global const {type} *{name}" for type, name in zip(types, "abc", strict=False))
        value = f"{call}({', '.join(map(get, 'abc'[: len(types)]))})"
        store = f"out[i] = {value}" if lanes == 1 else f"vstore{lanes}({value}, i, out)"
        return f"kernel void k{number}(global {result} *out{parameters}) {{ size_t i = get_global_id(0); {store}; }}\n"

    source = "".join(kernel(number, *case[:4]) for number, case in enumerate(cases))
    script = load_opencl(folder, source, target, vectorize=target == "host")
    for number, (call, result, types, lanes, answer) in enumerate(cases):
        arguments = [samples(type, seed) for seed, type in enumerate(types)]
        script.launch(f"k{number}", COUNT // lanes, None, out := np.zeros(COUNT, DTYPES[result]), *arguments)
        answers = [answer(*values) for values in zip(*(a.tolist() for a in arguments), strict=True)]
        expected = np.array([a % 2**64 for a in answers], "u8") if result in INTEGERS else np.array(answers)
        np.testing.assert_array_equal(out, expected.astype(out.dtype), f"{call}({', '.join(types)}) on {lanes} lanes")


def clamp(number, type):
    limits = np.iinfo(DTYPES[type])
    return max(int(limits.min), min(int(limits.max), number))


def integer_cases(type, lanes):
    bits, unsigned = np.iinfo(DTYPES[type]).bits, "u" + type.removeprefix("u")
    mask = 2**bits - 1
    yield "abs", unsigned, [type], lanes, abs
    yield "abs_diff", unsigned, [type] * 2, lanes, lambda a, b: abs(a - b)
    yield "popcount", type, [type], lanes, lambda a: (a & mask).bit_count()
    yield "clz", type, [type], lanes, lambda a: bits - (a & mask).bit_length()
    binary = {
        "add_sat": lambda a, b: clamp(a + b, type),
        "sub_sat": lambda a, b: clamp(a - b, type),
        "hadd": lambda a, b: a + b >> 1,
        "rhadd": lambda a, b: a + b + 1 >> 1,
        "mul_hi": lambda a, b: a * b >> bits,
        "rotate": lambda a, b: a << b % bits | (a & mask) >> bits - b % bits,
    }
    ternary = {
        "mad_hi": lambda a, b, c: (a * b >> bits) + c,
        "mad_sat": lambda a, b, c: clamp(a * b + c, type),
        "bitselect": lambda a, b, c: a & ~c | b & c,
        "select": lambda a, b, c: b if (c >> bits - 1 if lanes > 1 else c) else a,
    }
    for arity, table in ((2, binary), (3, ternary)):
        yield from ((name, type, [type] * arity, lanes, answer) for name, answer in table.items())
    if bits < 64:
        yield "upsample", INTEGERS[INTEGERS.index(type) + 2], [type, unsigned], lanes, lambda a, b: a << bits | b


def test_integer_functions(tmp_path, target):
    shapes = [("char", 8), ("ushort", 3), ("int", 1), ("uint", 2), ("long", 1), ("ulong", 2)]
    check(tmp_path, target, [case for shape in shapes for case in integer_cases(*shape)])


WHOLE = {"_rte": round, "_rtz": math.trunc, "_rtp": math.ceil, "_rtn": math.floor}


def saturated(type, rounding):
    return lambda x: 0 if x != x else clamp(x if math.isinf(x) else WHOLE[rounding or "_rtz"](x), type)


def rounded(type, rounding):
    limits = np.finfo(DTYPES[type])

    def answer(x):
        if not x or not math.isfinite(x):
            return x
        exponent = abs(x).bit_length() if isinstance(x, int) else math.frexp(x)[1]
        unit = Fraction(2) ** (max(exponent - 1, limits.minexp) - limits.nmant)
        result = float(WHOLE[rounding](Fraction(x) / unit) * unit)
        inward = rounding in ("_rtz", "_rtn" if x > 0 else "_rtp")
        return math.copysign(float(limits.max), x) if abs(result) > float(limits.max) and inward else result

    return answer


def test_conversions(tmp_path, target):
    cases = []
    for source, goal in product(("float", "double", "half"), ("char", "ushort", "int", "uint", "long", "ulong")):
        rounding = ["", *WHOLE][len(cases) % 5]
        cases.append((f"convert_{goal}_sat{rounding}", goal, [source], 1, saturated(goal, rounding)))
    for source, goal in product(("char", "uint", "long", "ulong"), ("uchar", "short", "int", "ulong")):
        cases.append((f"convert_{goal}4_sat", goal, [source], 4, saturated(goal, "")))
    pairs = (
        "int float",
        "ulong float",
        "long double",
        "double float",
        "float half",
        "double half",
        "ushort half",
        "int half",
    )
    for (source, goal), rounding in product(map(str.split, pairs), WHOLE):
        cases.append((f"convert_{goal}2{rounding}", goal, [source], 2, rounded(goal, rounding)))
    check(tmp_path, target, cases)


def test_relations_and_floats(tmp_path, target):
    relations = {
        "isequal": lambda a, b: a == b, "isnotequal": lambda a, b: a != b, "isgreater": lambda a, b: a > b,
        "isgreaterequal": lambda a, b: a >= b, "isless": lambda a, b: a < b, "islessequal": lambda a, b: a <= b,
        "islessgreater": lambda a, b: a < b or a > b, "isordered": lambda a, b: a == a and b == b,
        "isunordered": lambda a, b: a != a or b != b,
    }  # fmt: skip
    cases = []
    for type, result, lanes, true in (("float", "int", 1, 1), ("double", "long", 2, -1), ("half", "short", 4, -1)):
        tiny = float(np.finfo(DTYPES[type]).tiny)
        tests = {
            "isfinite": math.isfinite, "isinf": math.isinf, "isnan": math.isnan,
            "isnormal": lambda a, tiny=tiny: tiny <= abs(a) < math.inf, "signbit": lambda a: math.copysign(1, a) < 0,
        }  # fmt: skip
        for arity, table in ((1, tests), (2, relations)):
            cases += [
                (name, result, [type] * arity, lanes, lambda *v, f=f, t=true: t * f(*v)) for name, f in table.items()
            ]

    def fused(a, b, c):
        finite = all(map(math.isfinite, (a, b, c)))
        return rounded("float", "_rte")(Fraction(a) * Fraction(b) + Fraction(c)) if finite else a * b + c

    def by_magnitude(choose):
        return lambda *pair: choose((x for x in pair if x == x), key=lambda x: (abs(x), x), default=math.nan)

    cases += [
        ("sign", "float", ["float"], 16, lambda a: (a > 0) - (a < 0)),
        ("nan", "half", ["ushort"], 2, lambda a: math.nan),
        ("fma", "float", ["float"] * 3, 1, fused),
        ("maxmag", "double", ["double"] * 2, 3, by_magnitude(max)),
        ("minmag", "float", ["float"] * 2, 1, by_magnitude(min)),
        ("select", "float", ["float", "float", "uint"], 4, lambda a, b, c: b if c >> 31 else a),
    ]
    check(tmp_path, target, cases)


MIXED = """
kernel void vectors(global float *out, float huge, float small, uint4 mask, int odd) {
    float4 v = (float4)(1, 2, 3, 4) * odd;
    int sign;
    vstore4(shuffle(v, mask), 0, out);
    vstore4(shuffle2(v, -v, mask), 1, out);
    vstore4((float4)(any((int2)(odd, -odd)), all((int2)(odd, -odd)), mad24(odd, 3, 4), mul24(odd, -5)), 2, out);
    vstore2(smoothstep(0.f, 4.f, v.xy), 6, out);
    vstore2((float2)(length(v.zw * huge) / huge, distance(v.zw * small, 0.f) / small), 7, out);
    vstore2(normalize(v.zw * huge), 8, out);
    vstore2(normalize(v.zw * small), 9, out);
    vstore2(normalize((float2)(-huge * huge, odd)), 10, out);
    vstore4(powr((float4)(v.y, -v.y, 0, 1), (float4)(3, 2, 0, huge * huge)), 0, out + 22);
    out[26] = lgamma_r(-v.x / 2, &sign) * sign;
    out[27] = half_sin(1000 * v.x);
    out[28] = rootn(v.w, odd - 1), out[29] = rootn(v.w, odd + 1);
    prefetch(out, 4);
}

kernel void halves(global half *packed, global float *out) {
    float3 v = vload3(1, out);
    vstore_half_rtp(v.x, 0, packed);
    vstore_half3_rtz(v, 1, packed);
    vstorea_half3(v, 2, packed);
    vstore3(vloada_half3(2, packed) - vload_half3(1, packed), 0, out);
}

kernel void atomics(global int *out, global uint *tickets) {
    local uint count;
    int i = get_global_id(0);
    count = 0;
    SYNC();
    tickets[i] = atomic_inc(&count);
    mem_fence(CLK_LOCAL_MEM_FENCE);
    atomic_add(out, i), atomic_sub(out + 1, 2), atomic_dec(out + 2), atomic_min(out + 3, 5 - i);
    atomic_max((global uint *)out + 4, (uint)(5 - i)), atomic_or(out + 5, 1 << i % 9);
    atomic_and(out + 6, ~(1 << i % 9));
    atomic_xor(out + 7, i * i), atomic_add(out + 8, atomic_xchg(out + 9, i));
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    for (int seen = 0, found; (found = atomic_cmpxchg(out + 10, seen, seen + 3)) != seen;) seen = found;
}
"""


def test_vectors_halves_and_atomics(tmp_path, target):
    script = load_opencl(tmp_path, MIXED, target, threads=4)
    script.launch("vectors", 1, 1, out := np.zeros(30, np.float32), 2.0**100, 2.0**-100, (3, 4, 14, 1), 1)
    expected = [4, 1, 3, 2, 4, -1, -3, 2, 1, 0, 7, -5, 5 / 32, 0.5, 5, 5, 0.6, 0.8, 0.6, 0.8, -1, 0, 8, *[math.nan] * 3]
    np.testing.assert_allclose(out[:27], [*expected, -math.lgamma(-0.5)], rtol=1e-6)
    assert out[27] == pytest.approx(math.sin(1000), rel=2**-10)
    np.testing.assert_array_equal(out[28:], [math.nan, 2])

    step, packed = 2.0**-10, np.full(12, 9, np.float16)
    out = np.array([0, 0, 0, 1 + step / 4, 1 + 3 * step / 4, -1 - 3 * step / 4], np.float32)
    script.launch("halves", 1, 1, packed, out)
    np.testing.assert_array_equal(packed[:11], [1 + step, 9, 9, 1, 1, -1, 9, 9, 1, 1 + step, -1 - step])
    np.testing.assert_array_equal(out[:3], [0, step, -step])

    count = 40 * (1000 if target == "host" else 3)
    ids, out, tickets = np.arange(count, dtype=np.int32), np.zeros(11, np.int32), np.zeros(count, np.uint32)
    out[6] = -1
    script.launch("atomics", count, 40, out, tickets)
    assert out[:8].tolist() == [
        ids.sum(),
        -2 * count,
        -count,
        6 - count,
        -1,
        511,
        ~511,
        np.bitwise_xor.reduce(ids * ids),
    ]
    assert (out[8] + out[9], out[10]) == (ids.sum(), 3 * count)
    np.testing.assert_array_equal(np.sort(tickets.reshape(-1, 40)), ids.reshape(-1, 40) % 40)


def test_printf(tmp_path, target, capfd):
    source = r"""kernel void speak(global int *status, int4 v, float2 f) {
        status[0] = printf("%d|%5u|%#x|%ld|%hhu|%c|%s|100%%\n",
                           -v.x, v.y, 255, -(1L << 40), v.x + 256, 'a' + v.x, "text");
        status[1] = printf("%v4hld %.2v2hlf %e %g\n", v, f, f.x, 0.25);
        status[2] = printf("%s\n", v.x) + printf("%d %d\n", v.x);
    }"""
    load_opencl(tmp_path, source, target).launch("speak", 1, 1, status := np.ones(3, np.int32), (1, 2, 3, 4), (1.5, -2))
    lines = "".join(capfd.readouterr()).split("\n")
    assert [*filter(None, lines)] == [
        "-1|    2|0xff|-1099511627776|1|b|text|100%",
        "1,2,3,4 1.50,-2.00 1.500000e+00 0.25",
    ]
    assert status.tolist() == [0, 0, -2]


def test_printf_loses_nothing_of_a_long_text(tmp_path, target, capfd):
    source = r"""kernel void speak(global int *status) { *status = printf("<%01500d|%s>\n", 7, "TEXT"); }"""
    script = load_opencl(tmp_path, source.replace("TEXT", "ab" * 4000), target)
    script.launch("speak", 1, 1, status := np.ones(1, np.int32))
    assert "".join(capfd.readouterr()).replace("\n", "") == f"<{7:01500}|{'ab' * 4000}>"
    assert status[0] == 0
