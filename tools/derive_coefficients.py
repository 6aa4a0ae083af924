"""Derives the polynomials of the inline maths.

    python tools/derive_coefficients.py > rsbuild/compiler/builtins/coefficients.py

Each function g has g(0) = 1 and is approximated by 1 + z * Q(z), so that it is exact at zero. Q minimises the
largest relative error, by Lawson's iteratively reweighted least squares.
"""

import math
import textwrap

import numpy as np

POINTS, ROUNDS = 2000, 400
OCTANT = (math.pi / 4 * 1.02) ** 2  # a rounded quotient may leave the remainder a little outside
RATIO = (3 - 2 * math.sqrt(2)) ** 2  # of s = (m - 1) / (m + 1), for m within a factor of sqrt(2) of 1
HALF_LN2 = math.log(2) / 2


def odd(function):
    return lambda z: function(np.sqrt(z)) / np.sqrt(z)


# name: what is approximated, g, the interval of z, and the terms of Q for each use
TABLES = {
    "EXP2_NEAREST": ("2 ** z", np.exp2, (-0.5, 0.5), {"full": 6, "relaxed": 5}),
    "EXP2_FLOOR": ("2 ** z", np.exp2, (0, 1), {"relaxed": 5, "native": 3}),
    "EXPM1": ("expm1(z) / z", lambda z: np.expm1(z) / z, (-HALF_LN2, HALF_LN2), {"full": 5, "relaxed": 5, "native": 3}),
    "ATANH": (
        "atanh(x) / x, z = x * x", odd(np.arctanh), (0, RATIO), {"double": 4, "full": 3, "relaxed": 2, "native": 1},
    ),
    "LOG1P": (
        "log1p(z) / z", lambda z: np.log1p(z) / z, (math.sqrt(0.5) - 1, math.sqrt(2) - 1),
        {"full": 8, "relaxed": 7, "native": 4},
    ),
    "SIN": ("sin(x) / x, z = x * x", odd(np.sin), (0, OCTANT), {"full": 3, "relaxed": 2, "native": 2}),
    "COS": ("cos(x), z = x * x", lambda z: np.cos(np.sqrt(z)), (0, OCTANT), {"full": 4, "relaxed": 3, "native": 2}),
    "ATAN": ("atan(x) / x, z = x * x", odd(np.arctan), (0, 1), {"full": 8, "relaxed": 5, "native": 3}),
    "ASIN": ("asin(x) / x, z = x * x", odd(np.arcsin), (0, 0.25), {"full": 5, "relaxed": 3, "native": 2}),
}  # fmt: skip


def fit(function, interval, terms):
    """The coefficients of Q, lowest first, and the largest relative error."""
    low, high = interval
    z = low + (high - low) * (1 - np.cos(np.pi * (np.arange(POINTS) + 0.5) / POINTS)) / 2
    exact = function(z)
    basis = z[:, None] ** np.arange(1, terms + 1) / exact[:, None]
    goal = (exact - 1) / exact
    weights = np.ones(POINTS)
    for _ in range(ROUNDS):
        root = np.sqrt(weights)
        coefficients = np.linalg.lstsq(basis * root[:, None], goal * root)[0]
        errors = np.abs(basis @ coefficients - goal)
        weights *= errors / (weights @ errors)
    return coefficients, errors.max()


def main():
    print('"""Written by tools/derive_coefficients.py. Each tuple is Q, lowest term first, in 1 + z * Q(z)."""\n')
    print("# fmt: off")
    for name, (meaning, function, interval, uses) in TABLES.items():
        print(f"\n# {meaning}, for z from {interval[0]:.4g} to {interval[1]:.4g}")
        print(f"{name}: dict[str, tuple[float, ...]] = {{")
        for use, terms in uses.items():
            coefficients, error = fit(function, interval, terms)
            numbers = " ".join(f"{c:.12g}," for c in coefficients)
            print(f'    "{use}": (  # relative error {error:.1e}')
            print(textwrap.fill(numbers, 120, initial_indent=" " * 8, subsequent_indent=" " * 8))
            print("    ),")
        print("}")


if __name__ == "__main__":
    main()
