"""Every maths function of OpenCL keeps to the specification's bounds and edge cases."""

import math

import numpy as np
import pytest

from tests.compiler.builtins.opencl_answers import BY_NAME, FUNCTIONS, HALF_FORMS, REALS, error, mp, trial
from tests.support.scripts import load_opencl


def kernel(number, function, real, lanes):
    scalar = {"f": real, "i": "int"}
    names = "abc"[: len(function.parameters)]
    width = lanes if lanes > 1 else ""
    parameters = [
        f"global {scalar[letter]}{width} *{name}" for letter, name in zip(function.parameters, names, strict=True)
    ]
    arguments = [f"{name}[i]" for name in names] + ["&other"] * bool(function.second)
    call = f"{function.name}({', '.join(arguments)})"
    return f"""kernel void k{number}(global {scalar[function.result]}{width} *out, {", ".join(parameters)}) {{
        size_t i = get_global_id(0);
        {scalar[function.second or "i"]}{width} other;
        out[i] = {f"({call}, other)" if function.of_second else call};
    }}\n"""


def worst_errors(folder, target, real, functions, count, lanes=1, **options):
    """For each function, its largest error, with the arguments and the result."""
    source = "".join(kernel(number, function, real, lanes) for number, function in enumerate(functions))
    script = load_opencl(folder, source, target, **options)
    for number, function in enumerate(functions):
        columns, answers = trial(function, real, count)
        items = math.ceil(len(answers) / lanes)
        out = np.zeros(items * lanes, REALS[real] if function.result == "f" else np.int32)
        script.launch(f"k{number}", items, None, out, *(np.resize(column, len(out)) for column in columns))
        errors = [error(function, real, got, *answer) for got, answer in zip(out.tolist(), answers, strict=False)]
        row = np.argmax(errors)
        yield function, (errors[row], [column[row].item() for column in columns], out[row].item())


def strays(*arguments, **options):
    found = worst_errors(*arguments, **options)
    return [(function.name, *worst) for function, worst in found if worst[0] > function.bound]


@pytest.mark.parametrize("real", ["float", "double"])
@pytest.mark.parametrize("target", ["host", "armv7-neon"])
def test_bounds_and_edge_cases(tmp_path, target, real):
    functions = FUNCTIONS + HALF_FORMS * (real == "float")
    assert strays(tmp_path, target, real, functions, 60, vectorize=False) == []


@pytest.mark.parametrize(("real", "lanes"), [("half", 1), ("float", 4), ("double", 2)])
def test_in_vector_lanes(tmp_path, real, lanes):
    names = ("rootn", "remquo", "fract", "lgamma_r", "cbrt", "fma")
    assert strays(tmp_path, "host", real, [f for f in FUNCTIONS if f.name in names], 60, lanes) == []


def test_fma_of_halves_rounds_once(tmp_path, target):
    """The product lies midway between two halves, and a float would lose the addend that breaks the tie."""
    script = load_opencl(tmp_path, kernel(0, BY_NAME["fma"], "half", 1), target, vectorize=False)
    script.launch("k0", 1, 1, out := np.zeros(1, np.float16), *np.float16([[3], [683], [2**-24]]))
    assert out[0] == 2050


@pytest.mark.parametrize(
    ("got", "answer", "prescribed", "expected"),
    [
        (0.0, -0.0, True, math.inf),
        (math.nan, 1, False, math.inf),
        (1 + 2**-51, 1, False, 2),
        (5e-324, 1e-323, False, 1),
    ],
)
def test_the_judge(got, answer, prescribed, expected):
    assert error(BY_NAME["sin"], "double", got, answer, prescribed) == expected


@pytest.mark.parametrize("real", ["float", "double"])
def test_geometry_neither_overflows_nor_underflows(tmp_path, real):
    source = f"""kernel void measure(global {real}4 *v, global {real} *size) {{
        size_t i = get_global_id(0);
        size[i] = length(v[i]), v[i] = normalize(v[i]);
    }}"""
    limits, random = np.finfo(REALS[real]), np.random.default_rng(0)
    exponents = random.uniform(limits.minexp - 10, limits.maxexp - 1, (200, 1))
    drops = random.uniform(0, -limits.minexp, (200, 4)) * random.integers(0, 2, (200, 4)) * [0, 1, 1, 1]
    given = REALS[real](2 ** (exponents - drops) * random.uniform(-1, 1, (200, 4)))
    directions, sizes = given.copy(), np.zeros(200, given.dtype)
    load_opencl(tmp_path, source).launch("measure", 200, None, directions, sizes)
    for vector, direction, size in zip(given.tolist(), directions.tolist(), sizes.tolist(), strict=True):
        exact = mp.norm(vector)
        pairs = [(size, exact), *zip(direction, (lane / exact for lane in vector), strict=True)]
        assert max(error(BY_NAME["hypot"], real, *pair, prescribed=False) for pair in pairs) <= 4, vector
