"""What OpenCL C 1.2 demands of each maths function: the bounds of its section 7.4 and the edge cases of 7.5.

mpmath gives the answers. It knows no signed zero, so at the edges they come from C99 by way of NumPy.
"""

import math
from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple

import mpmath
import numpy as np

from tests.compiler.builtins import precision

mp = mpmath.mp.clone()
mp.prec = 160
REALS = {"half": np.float16, "float": np.float32, "double": np.float64}
ROUNDED = 0.5  # the bound of a correctly rounded function
IN_C = {case.label: case.answer for case in precision.CASES}


class Function(NamedTuple):
    name: str
    bound: float  # in units in the last place
    exact: object  # of ordinary numbers, as mpmath's; None where `edge` is exact for all
    edge: object
    parameters: str = "f"  # f for a real, i for an int
    result: str = "f"
    second: str = ""  # the type of a last parameter that points at another result
    of_second: bool = False  # that result is the one to judge


def _table(bound, parameters="f", **answers):
    return [Function(name, bound, exact, IN_C[name], parameters) for name, exact in answers.items()]


def _pair(name, second, first, other, parameters="f"):
    """Each result is given as its bound, exact answer and edge."""
    return [
        Function(name, *first, parameters, second=second),
        Function(name, *other, parameters, second, second, of_second=True),
    ]


def _quotient(x, y):
    """The low 31 bits, of which OpenCL asks for 7."""
    if not math.isfinite(x) or not math.isfinite(y) or y == 0:
        return 0
    whole = round(Fraction(x) / Fraction(y))
    return math.copysign(abs(whole) % 2**31, -1 if whole < 0 else 1)


def _fma(x, y, z):
    return mp.fadd(x * y, z, exact=True)


def _fma_edge(x, y, z):
    """A product of finite numbers does not overflow before the addition."""
    return z if math.isinf(z) and math.isfinite(x) and math.isfinite(y) else x * y + z


def _fract_edge(x):
    return math.copysign(0, x) if x == 0 or math.isinf(x) else x - np.floor(x)


def _gamma_sign(x):
    if x > 0 or math.isnan(x):
        return 1
    return 0 if x == np.floor(x) else -1 if math.floor(x) % 2 else 1


def _pow(x, y):
    return mp.exp(y * mp.log(abs(x))) * (1 if x > 0 else mp.expjpi(y))


def _pow_edge(x, y):
    """Given a lone exponent of 0.5, NumPy takes a square root, whose edges differ."""
    return np.power([x, x], [y, 1])[0]


def _powr_edge(x, y):
    return np.exp(y * np.log(x))


def _rootn(x, n):
    return mp.sign(x) * abs(x) ** (1 / n) if x > 0 or n % 2 else mp.nan


def _rootn_edge(x, n):
    return IN_C["rootn"](x, n) if n else math.nan


def _round(x):
    return np.trunc(x) + math.copysign(abs(math.modf(x)[0]) >= 0.5, x)


def _by_magnitude(choose):
    return lambda *pair: choose((x for x in pair if x == x), key=lambda x: (abs(x), x), default=math.nan)


def _erfc(x):
    return mp.erfc(max(min(x, 40), -40))  # from there on, no double tells the results apart


# fmt: off
FUNCTIONS = [
    *_table(0, **dict.fromkeys(("fabs", "floor", "ceil", "rint", "trunc", "logb"))),
    *_table(0, "ff", **dict.fromkeys(("copysign", "fmin", "fmax", "fmod", "remainder", "step"))),
    Function("round", 0, None, _round),
    Function("sign", 0, None, lambda x: IN_C["sign"](x) if x == x else 0),
    Function("ilogb", 0, None, IN_C["ilogb"], result="i"),
    Function("maxmag", 0, None, _by_magnitude(max), "ff"),
    Function("minmag", 0, None, _by_magnitude(min), "ff"),
    Function("nextafter", 0, None, np.nextafter, "ff"),
    *_pair("frexp", "i", (0, None, IN_C["frexp_pointer"]), (0, None, IN_C["frexp_second"])),
    *_pair("modf", "f", (0, None, IN_C["modf_pointer"]), (0, None, IN_C["modf_second"])),
    *_pair("remquo", "i", (0, None, IN_C["remainder"]), (0, None, _quotient), "ff"),
    *_pair("fract", "f", (ROUNDED, lambda x: x - mp.floor(x), _fract_edge), (0, None, np.floor)),
    *_pair("sincos", "f", (4, mp.sin, np.sin), (4, mp.cos, np.cos)),
    *_pair("lgamma_r", "i", (16, lambda x: mp.loggamma(x).real, IN_C["lgamma"]), (0, None, _gamma_sign)),
    Function("fma", ROUNDED, _fma, _fma_edge, "fff"),
    Function("powr", 16, lambda x, y: mp.exp(y * mp.log(x)) if x > 0 else mp.nan, _powr_edge, "ff"),
    Function("rootn", 16, _rootn, _rootn_edge, "fi"),
    *_table(ROUNDED, "ff", fdim=lambda x, y: max(x - y, 0)),
    *_table(ROUNDED, "fi", ldexp=lambda x, n: mp.ldexp(x, int(n))),
    *_table(ROUNDED, sqrt=mp.sqrt),
    *_table(2, cbrt=lambda x: mp.sign(x) * mp.cbrt(abs(x)), log1p=mp.log1p, rsqrt=lambda x: 1 / mp.sqrt(x)),
    *_table(2, degrees=mp.degrees, radians=mp.radians),
    *_table(3, exp=mp.exp, exp2=lambda x: mp.exp(x * mp.ln2), exp10=lambda x: mp.exp(x * mp.ln10), expm1=mp.expm1),
    *_table(3, log=mp.log, log2=lambda x: mp.log(x, 2), log10=mp.log10),
    *_table(4, sin=mp.sin, cos=mp.cos, sinpi=mp.sinpi, cospi=mp.cospi, asin=mp.asin, acos=mp.acos),
    *_table(4, sinh=mp.sinh, cosh=mp.cosh, asinh=mp.asinh, acosh=mp.acosh),
    *_table(4, "ff", hypot=mp.hypot),
    *_table(5, tan=mp.tan, atan=mp.atan, tanh=mp.tanh, atanh=mp.atanh, atanpi=lambda x: mp.atan(x) / mp.pi),
    *_table(5, asinpi=lambda x: mp.asin(x) / mp.pi, acospi=lambda x: mp.acos(x) / mp.pi),
    *_table(6, tanpi=lambda x: mp.sinpi(x) / mp.cospi(x)),
    *_table(6, "ff", atan2=mp.atan2, atan2pi=lambda y, x: mp.atan2(y, x) / mp.pi),
    *_table(16, erf=mp.erf, erfc=_erfc, tgamma=mp.gamma, lgamma=lambda x: mp.loggamma(x).real),
    Function("pow", 16, _pow, _pow_edge, "ff"),
    *_table(16, "fi", pown=lambda x, n: x ** int(n)),
]
# fmt: on
BY_NAME = {function.name: function for function in FUNCTIONS if not function.of_second}
HALF_FORMS = [
    *(
        BY_NAME[name]._replace(name=f"half_{name}", bound=8192)
        for name in ("cos", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt", "sin", "sqrt", "tan")
    ),
    Function("half_recip", 8192, lambda x: 1 / x, np.reciprocal),
    Function("half_divide", 8192, lambda x, y: x / y, np.divide, "ff"),
]


def _reals(random, dtype, count):
    """Every magnitude, everyday ranges, and the places where formulas cancel or overflow."""
    limits = np.finfo(dtype)
    parts = [
        2 ** random.uniform(limits.minexp - limits.nmant, limits.maxexp, count),
        2 ** random.uniform(-12, 15, count),
        random.uniform(0, 1, count),
        random.uniform(0, 8, count),
        random.uniform(0, limits.maxexp * 1.1, count),
        1 + random.choice([-1, 1], count) * 2 ** random.uniform(-limits.nmant, 0, count),
        random.integers(0, 64, count) / 4,
    ]
    return (np.choose(random.integers(0, len(parts), count), parts) * random.choice([-1, 1], count)).astype(dtype)


def _arguments(function, dtype, count):
    """Every combination of the special values, and `count` random ones."""
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    sizes = [0, 1, math.inf, limits.max, limits.smallest_subnormal, 0.5, 3, 100, 2, 1.5, 0.25, limits.tiny]
    sizes.append(0.9834190154599523)  # glibc's cube root of this is 2.6 ULP off
    sizes = sizes[: {1: len(sizes), 2: 8, 3: 3}[len(function.parameters)]]
    specials = {"f": [math.nan, *sizes, *(-float(size) for size in sizes)], "i": [*range(-3, 4), 2**31 - 1, -(2**31)]}
    grid = zip(*product(*(specials[letter] for letter in function.parameters)), strict=True)
    columns = []
    for letter, column in zip(function.parameters, grid, strict=True):
        if letter == "f":
            columns.append(np.concatenate([np.array(column, dtype), _reals(random, dtype, count)]))
        else:
            columns.append(np.int32([*column, *random.choice([-1, 1], count) * 2 ** random.uniform(0, 12, count)]))
    return columns


def _answer(function, dtype, arguments):
    """The right result, and whether nothing else will do."""
    if function.name == "nextafter":
        return float(arguments[1] if arguments[0] == arguments[1] else np.nextafter(*arguments)), True
    numbers = [np.float64(x) for x in arguments]
    if function.exact and all(math.isfinite(x) and x for x in numbers):
        try:
            exact = mp.mpmathify(function.exact(*map(mp.mpf, map(float, numbers))))
        except (ValueError, ZeroDivisionError):  # at a pole
            exact = mp.inf
        if exact.imag or mp.isnan(exact):
            return math.nan, True
        if function.name == "fract":
            exact = min(exact, mp.mpf(1 - float(np.finfo(dtype).epsneg)))
        if exact and mp.isfinite(exact):
            return exact.real, False
    edge = float(function.edge(*numbers))
    return edge, not function.exact or not math.isfinite(edge) or abs(edge) in (0, 0.25, 0.5, 0.75, 1)


@cache
def trial(function, real, count):
    """An array for each parameter, and the answer for each row."""
    with np.errstate(all="ignore"):
        columns = _arguments(function, REALS[real], count)
        if function.name.startswith("half_"):  # these may flush subnormals
            normal = np.all([~(abs(c) < precision.TINY) | (c == 0) for c in columns], axis=0)
            columns = [column[normal] for column in columns]
        return columns, [_answer(function, REALS[real], row) for row in zip(*columns, strict=True)]


def error(function, real, got, answer, prescribed):
    """In units in the last place. Infinite for any departure from a prescribed result."""
    if prescribed or math.isnan(got):
        any_zero = function.result == "i" or function.name in ("fmin", "fmax", "maxmag", "minmag")
        same = got == answer and (any_zero or math.copysign(1, got) == math.copysign(1, answer))
        return 0 if same or (got != got and answer != answer) else math.inf
    limits = np.finfo(REALS[real])
    if function.name.startswith("half_") and got == 0 and abs(answer) < float(limits.tiny):
        return 0
    top = mp.ldexp(1, limits.maxexp)  # infinity comes one step after the largest number
    near, goal = (max(-top, min(top, mp.mpf(x))) for x in (got, answer))
    exponent = min(max(mp.frexp(goal)[1] - 1, limits.minexp), limits.maxexp - 1)
    return float(mp.ldexp(abs(near - goal), limits.nmant - exponent))
