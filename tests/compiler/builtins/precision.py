"""What each maths function should give, how far it may stray, and the arguments that try it hardest.

The answers come from NumPy and `math` in double precision. The tests and benchmarks/accuracy.py share this.
"""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

PI = np.pi
TINY, LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
SPECIALS = np.array([0, 1e-45, 1e-40, TINY, 0.5, 1, 2, 3, 2.5, 10, 2**23 + 1, 2**24, 2**31, LARGEST, np.inf, np.nan])
THRESHOLDS = [1, 0.5, 0.5**0.5, 2**0.5, 2**13, 2**17, 2**22, 2**23, 2**30, 88, math.acosh(2.0**128), TINY]
THRESHOLDS += [float.fromhex("0x1.ffa18cp-3"), float.fromhex("0x1.f81074p-3")]  # the hardest for tanpi
THRESHOLDS += [power * math.log(2, base) for power in (126, 128, 149, 150) for base in (2, math.e, 10)]


@dataclass(frozen=True)
class Case:
    name: str
    answer: object
    full: float  # the bounds, in units in the last place
    relaxed: float
    parameters: str = "f"  # f for a float, i for an int
    result: str = "f"
    second: str = ""  # the type of a last parameter that points at another result
    of_second: bool = False  # that result is the one to judge
    domain: tuple = ()  # for native_ functions: the lowest and highest value of each parameter

    @property
    def label(self):
        return f"{self.name}_second" if self.of_second else self.name + ("_pointer" if self.second else "")

    @property
    def native(self):
        return self.name.startswith("native_")


def _each(function):
    def guarded(*arguments):
        try:
            return function(*arguments)
        except OverflowError:
            return math.inf
        except ValueError:
            return math.nan

    return np.vectorize(guarded, otypes=[float])


def _sinpi(x):
    rest = np.fmod(abs(x), 2)
    whole = np.rint(rest)
    return (np.sin(PI * (rest - whole)) * np.where(whole == 1, -1, 1) + 0) * np.copysign(1, x)


def _cospi(x):
    return _sinpi(np.fmod(abs(x), 2) + 0.5)


def _rootn(x, n):
    root = abs(x) ** (1 / n)
    return np.select([n == 0, n % 2 == 1, x < 0], [np.inf, np.copysign(root, x), np.nan], root)


def _logb(x):
    return np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log2(abs(x)))


def _is_pole(x):
    return (x <= 0) & (x == np.floor(x))


def _tgamma(x):
    return np.where(x == 0, 1 / x, np.where(abs(x) < 1e-30, 1 / x, _each(math.gamma)(x)))


def _lgamma(x):
    return np.where(_is_pole(x), np.inf, _each(math.lgamma)(x))


def _nextafter(x, y):
    return np.nextafter(x.astype(np.float32), y.astype(np.float32))


def _fract(x):
    return np.where(np.isinf(x), 0, np.minimum(x - np.floor(x), 1 - 2.0**-24))


def _cases(full, relaxed, parameters="f", result="f", **answers):
    return [Case(name, answer, full, relaxed, parameters, result) for name, answer in answers.items()]


def _pair(name, second, answer, other, full=0, relaxed=0):
    first = Case(name, answer, full, relaxed, second=second)
    return [first, replace(first, answer=other, result=second, of_second=True)]


CASES = [
    *_cases(0, 0, fabs=abs, floor=np.floor, ceil=np.ceil, rint=np.rint, trunc=np.trunc, logb=_logb),
    *_cases(0, 0, round=lambda x: np.trunc(x + np.copysign(0.5, x)), sign=lambda x: np.where(x == 0, x, np.sign(x))),
    *_cases(0, 0, result="i", ilogb=lambda x: np.clip(np.nan_to_num(_logb(x), nan=2**31), -(2**31), 2**31 - 1)),
    *_cases(0, 0, "ff", copysign=np.copysign, fmin=np.fmin, fmax=np.fmax, nextafter=_nextafter),
    *_cases(0, 0, "ff", remainder=_each(math.remainder), step=lambda edge, x: np.where(x < edge, 0.0, 1.0)),
    *_pair("frexp", "i", lambda x: np.frexp(x)[0], lambda x: np.where(np.isfinite(x), np.frexp(x)[1], 0)),
    *_pair("modf", "f", lambda x: np.modf(x)[0], lambda x: np.modf(x)[1]),
    *_pair("fract", "f", _fract, np.floor, 1, 1),
    *_cases(1, 1, "ff", fdim=lambda x, y: np.where(x <= y, 0, x - y), fmod=np.fmod),
    *_cases(1, 1, "fff", fma=lambda x, y, z: x * y + z),
    *_cases(1, 1, "fi", ldexp=lambda x, n: np.ldexp(x, np.clip(n, -500, 500).astype(int))),
    *_cases(2, 2, rsqrt=lambda x: 1 / np.sqrt(x)),
    *_cases(3, 3, sqrt=np.sqrt, degrees=np.degrees, radians=np.radians),
    *_cases(4, 4, "ff", hypot=np.hypot),
    *_cases(3, 16, exp=np.exp, exp2=np.exp2, expm1=np.expm1, log=np.log, log10=np.log10),
    *_cases(3, 32, exp10=lambda x: 10**x),
    *_cases(2, 16, log1p=np.log1p),
    *_cases(3, 128, log2=np.log2),
    *_cases(2, 128, cbrt=np.cbrt),
    *_cases(4, 128, sin=np.sin, cos=np.cos, sinpi=_sinpi, cospi=_cospi, tanpi=lambda x: _sinpi(x) / _cospi(x)),
    *_pair("sincos", "f", np.sin, np.cos, 4, 128),
    *_cases(4, 128, asin=np.arcsin, acos=np.arccos, sinh=np.sinh, cosh=np.cosh, asinh=np.arcsinh, acosh=np.arccosh),
    *_cases(5, 128, tan=np.tan, atan=np.arctan, tanh=np.tanh, atanh=np.arctanh),
    *_cases(5, 128, asinpi=lambda x: np.arcsin(x) / PI, acospi=lambda x: np.arccos(x) / PI),
    *_cases(5, 128, atanpi=lambda x: np.arctan(x) / PI),
    *_cases(6, 128, "ff", atan2=np.arctan2, atan2pi=lambda y, x: np.arctan2(y, x) / PI),
    *_cases(16, 128, "ff", pow=np.power, powr=np.power),
    *_cases(16, 128, "fi", pown=np.power),
    *_cases(16, 16, "fi", rootn=_rootn),
    *_cases(16, 128, erf=_each(math.erf), erfc=_each(math.erfc), tgamma=_tgamma, lgamma=_lgamma),
    *_cases(8192, 8192, half_recip=np.reciprocal, half_sqrt=np.sqrt, half_rsqrt=lambda x: 1 / np.sqrt(x)),
]

_ANY, _ANGLE, _TURNS, _POSITIVE = (-LARGEST, LARGEST), (-314, 314), (-100, 100), (1e-9, 1e11)
_DOMAINS = {
    **dict.fromkeys(("sin", "cos", "tan", "sincos"), (_ANGLE,)),
    **dict.fromkeys(("sinpi", "cospi", "tanpi"), (_TURNS,)),
    **dict.fromkeys(("log", "log2", "log10"), (_POSITIVE,)),
    **dict.fromkeys(("asin", "acos", "atan", "asinpi", "acospi", "atanpi", "sinh", "cosh", "tanh"), (_ANY,)),
    **dict.fromkeys(("asinh", "acosh", "atanh", "expm1", "log1p", "cbrt", "sqrt", "rsqrt"), (_ANY,)),
    **dict.fromkeys(("atan2", "atan2pi", "hypot", "rootn"), (_ANY, _ANY)),
    "exp": ((-86, 86),), "exp2": ((-125, 125),), "exp10": ((-37, 37),), "powr": ((0, 256), (-15, 15)),
}  # fmt: skip


def _native(case):
    bound = {"exp2": 13000, "powr": 32000}.get(case.name, 8192)
    return replace(case, name=f"native_{case.name}", full=bound, relaxed=bound, domain=_DOMAINS[case.name])


CASES += [_native(case) for case in CASES if case.name in _DOMAINS]
CASES += [
    Case("native_recip", np.reciprocal, 8192, 8192, domain=(_ANY,)),
    Case("native_divide", np.divide, 8192, 8192, "ff", domain=(_ANY, _ANY)),
]


def source(cases, real="float", lanes=""):
    """A script with a kernel for each case, named `try_LABEL`."""
    spelt = {"f": f"{real}{lanes}", "i": f"int{lanes}"}
    lines = []
    for case in cases:
        types = [spelt[letter] for letter in case.parameters]
        names = "abc"[: len(types)]
        other = spelt.get(case.second)
        call = f"{case.name}({', '.join([*names, *['&other'] * bool(other)])})"
        body = f"{call}; return other;" if case.of_second else f"return {call};"
        declared = ", ".join(f"{type} {name}" for type, name in zip(types, names, strict=True))
        lines.append(f"{spelt[case.result]} RS_KERNEL try_{case.label}({declared}) {{")
        lines.append(f"    {other or 'int'} other; {body}\n}}")
    return "\n".join(lines) + "\n"


def _neighbours(values, reach):
    bits = np.asarray(values, np.float32).view(np.int32)[:, None] + np.arange(-reach, reach + 1, dtype=np.int32)
    return bits.ravel().view(np.float32)


def _floats(random, count):
    """Every magnitude, everyday ranges, and the places where formulas change or cancel."""
    share = count // 8 + 1
    parts = [
        random.integers(0, 0x7F800000, share, np.int32).view(np.float32),
        2 ** random.uniform(-12, 18, share),
        random.uniform(0, 1, share),
        random.uniform(0, 8, share),
        random.uniform(0, 160, share),
        1 + random.choice([-1, 1], share) * 2 ** random.uniform(-24, 0, share),
        np.floor(2 ** random.uniform(0, 17, share)) * (PI / 2),
        random.integers(0, 64, share) / 4,
    ]
    values = random.permutation(np.concatenate(parts, dtype=np.float32))[:count]
    return values * random.choice(np.float32([-1, 1]), count)


def _integers(random, count):
    small, large = random.integers(-12, 13, count), random.integers(-(2**31), 2**31, count)
    return np.choose(random.integers(0, 4, count), [small, small, large % 600 - 300, large]).astype(np.int32)


def arguments(case, count, seed=0):
    """An array for each parameter: `count` random values, and every combination of the special ones."""
    random = np.random.default_rng(seed)
    columns = [(_floats if letter == "f" else _integers)(random, count) for letter in case.parameters]
    specials = np.concatenate([SPECIALS, -SPECIALS], dtype=np.float32)
    with np.errstate(all="ignore"):
        if "pow" in case.name:  # results of every size, which random pairs seldom give
            exponents = random.uniform(-152, 130, count) * random.choice([1, 0.25], count) / np.log2(abs(columns[0]))
            columns[1][::2] = np.clip(np.nan_to_num(exponents[::2]), -2e9, 2e9)
            share = len(columns[0][::4])  # relaxed errors peak for a base near 1 and the largest inline results
            columns[0][::4] = 2 ** (random.uniform(0.3, 0.7, share) * random.choice([-1, 1], share))
            columns[1][::4] = random.uniform(28, 32, share) * random.choice([-1, 1], share) / np.log2(columns[0][::4])
    if len(columns) == 1:
        edges = _neighbours(THRESHOLDS, 3)
        specials = np.concatenate([specials, edges, -edges])
    choices = {"f": specials[:: 3 if len(columns) == 3 else 1], "i": [0, 1, -1, 2, -2, 3, -3, 2**31 - 1, -(2**31)]}
    grid = zip(*product(*(choices[letter] for letter in case.parameters)), strict=True)
    columns = [np.concatenate([np.array(s, c.dtype), c]) for s, c in zip(grid, columns, strict=True)]
    if not case.domain:
        return columns
    inside = np.all([(low <= c) & (c <= high) for c, (low, high) in zip(columns, case.domain, strict=True)], axis=0)
    return [column[inside] for column in columns]


def distance(got, exact, real=np.float32):
    """In units in the last place of the exact answer. Infinite where only one is NaN."""
    limits = np.finfo(real)
    with np.errstate(all="ignore"):
        top = 2.0**limits.maxexp
        near, goal = np.clip(got, -top, top), np.clip(exact, -top, top)  # infinity comes one step after the largest
        unit = np.ldexp(1.0, np.frexp(np.clip(abs(goal), limits.tiny, limits.max))[1] - 1 - limits.nmant)
        apart = np.where(np.isinf(exact) & (got != exact), np.inf, abs(near - goal) / unit)
    return np.where(np.isnan(got) | np.isnan(exact), np.where(np.isnan(got) & np.isnan(exact), 0, np.inf), apart)


def _flushed(x):
    return np.where(abs(x) < TINY, np.copysign(0, x), x)


def errors(case, columns, got, relaxed, real=np.float32):
    """The error of each result, given all the leeway that the precision mode allows and no more."""
    flushing = real is np.float32 and (relaxed or case.name.startswith(("native_", "half_")))
    got, columns = got.astype(float), [column.astype(float) for column in columns]
    best = np.full(len(got), np.inf)
    for reading in product(*([column, _flushed(column)][: 1 + flushing] for column in columns)):
        with np.errstate(all="ignore"):
            exact = np.asarray(case.answer(*reading), float)
        apart = abs(got - exact) if case.result == "i" else distance(got, exact, real)
        if flushing:
            apart = np.where((got == 0) & (abs(exact) < TINY) | (exact == 0) & (abs(got) < TINY), 0, apart)
        if case.native:
            apart = np.where(np.isfinite(exact) & (abs(exact) < 2.0**128), apart, 0)
        elif case.name not in ("fmin", "fmax", "fract"):  # these may give either zero
            apart = np.where((exact == 0) & (got == 0) & (np.signbit(got) != np.signbit(exact)), np.inf, apart)
        best = np.minimum(best, apart)
    return best


def worst_error(script, case, columns, real=np.float32):
    """The largest error of a loaded `source`, and the arguments that gave it."""
    got = np.zeros(len(columns[0]), real if case.result == "f" else np.int32)
    script.foreach(f"try_{case.label}", *columns, out=got)
    each = errors(case, columns, got, script.info.relaxed, real)
    return each.max(), [column[each.argmax()].item() for column in columns]
