"""Quaternions, stored as x, y, z, w."""

from __future__ import annotations

import math

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr, vector, where
from rsbuild.compiler.builtins.families.geometry import cross, dot, normalize
from rsbuild.compiler.builtins.families.matrix import store_columns
from rsbuild.compiler.builtins.families.trigonometric import acos, cos, sin
from rsbuild.compiler.builtins.memory import Address

_NUMBERS = "float float float float"
_NEARLY_PARALLEL = 0.05  # within this of 1, a cosine makes the interpolation linear


@builtin("rsQuaternionSet", f"float4* {_NUMBERS}")
def set_parts(q: Address, w: Expr, x: Expr, y: Expr, z: Expr) -> None:
    q.store(vector([x, y, z, w]))


@builtin("rsQuaternionSet", "float4* float4*")
def copy(q: Address, source: Address) -> None:
    q.store(source.load())


@builtin("rsQuaternionAdd", "float4* float4*")
def add(q: Address, other: Address) -> None:
    q.store(q.load() + other.load())


@builtin("rsQuaternionConjugate", "float4*")
def conjugate(q: Address) -> None:
    x, y, z, w = q.load()
    set_parts(q, w, -x, -y, -z)


@builtin("rsQuaternionDot", "float4* float4*")
def dot_product(a: Address, b: Address) -> Expr:
    return dot(a.load(), b.load())


@builtin("rsQuaternionNormalize", "float4*")
def make_unit(q: Address) -> None:
    q.store(normalize(q.load()))


@builtin("rsQuaternionMultiply", "float4* float")
def scale(q: Address, factor: Expr) -> None:
    q.store(q.load() * factor)


@builtin("rsQuaternionMultiply", "float4* float4*")
def multiply(q: Address, other: Address) -> None:
    """Composes rotations, so the product is normalised."""
    a, b = q.load(), other.load()
    u, v = a.pick(0, 1, 2), b.pick(0, 1, 2)
    q.store(normalize(vector([*(v * a[3] + u * b[3] + cross(u, v)), a[3] * b[3] - dot(u, v)])))


@builtin("rsQuaternionLoadRotateUnit", f"float4* {_NUMBERS}")
def load_rotation_about_unit(q: Address, degrees: Expr, *axis: Expr) -> None:
    half = degrees * (math.pi / 360)
    set_parts(q, cos(half), *(vector(axis) * sin(half)))


@builtin("rsQuaternionLoadRotate", f"float4* {_NUMBERS}")
def load_rotation(q: Address, degrees: Expr, *axis: Expr) -> None:
    load_rotation_about_unit(q, degrees, *normalize(vector(axis)))


@builtin("rsQuaternionGetMatrixUnit", "rs_matrix4x4* float4*")
def to_matrix(matrix: Address, q: Address) -> None:
    x, y, z, w = q.load()
    first = 1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)
    second = 2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)
    third = 2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)
    store_columns(matrix, [first, second, third])


@builtin("rsQuaternionSlerp", "float4* float4* float4* float")
def slerp(q: Address, first: Address, second: Address, t: Expr) -> None:
    """Takes the shorter way round."""
    start, stop = first.load(), second.load()
    product = dot(start, stop)
    angle, linear = acos(abs(product)), vector([1 - t, t])
    sines = sin(vector([*linear, 1]) * angle)
    weights = where(1 - abs(product) >= _NEARLY_PARALLEL, sines.pick(0, 1) / sines[2], linear)
    between = where(product < 0, -start, start) * weights[0] + stop * weights[1]
    q.store(where(t <= 0, start, where(t >= 1, stop, between)))
