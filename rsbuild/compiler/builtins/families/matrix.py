"""Square matrices, stored column by column, and view frustums. The runtime has the inverses and projections."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import or_

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr, vector
from rsbuild.compiler.builtins.families.geometry import dot, length
from rsbuild.compiler.builtins.floats import loose_mad
from rsbuild.compiler.builtins.memory import Address
from rsbuild.model.mangling import MangledType

_ORDERS = {f"rs_matrix{n}x{n}": n for n in (2, 3, 4)}
_MATRIX = "|".join(f"{name}*" for name in _ORDERS)
_PLANES = " ".join(["float4*"] * 6)


def _order(matrix: Address) -> int:
    return _ORDERS[matrix.pointee.name]


def _places(matrix: Address) -> list[Address]:
    order = _order(matrix)
    return [(matrix + 4 * order * n).to(MangledType("float", order)) for n in range(order)]


def _columns(matrix: Address) -> list[Expr]:
    return [place.load() for place in _places(matrix)]


def store_columns(matrix: Address, columns: Iterable[Iterable[Expr]]) -> None:
    """A smaller matrix goes into the top left corner of the identity."""
    given, order = [list(column) for column in columns], _order(matrix)
    for x, place in enumerate(_places(matrix)):
        known = given[x] if x < len(given) else []
        place.store(vector(known[y] if y < len(known) else matrix.body.number("float", x == y) for y in range(order)))


def _entry(matrix: Address, column: Expr, row: Expr) -> Address:
    return (matrix + (column * _order(matrix) + row) * 4).to(MangledType("float"))


@builtin("rsMatrixGet", f"{_MATRIX} uint uint")
def get(matrix: Address, column: Expr, row: Expr) -> Expr:
    return _entry(matrix, column, row).load()


@builtin("rsMatrixSet", f"{_MATRIX} uint uint float")
def put(matrix: Address, column: Expr, row: Expr, value: Expr) -> None:
    _entry(matrix, column, row).store(value)


@builtin("rsMatrixLoadIdentity", _MATRIX)
def load_identity(matrix: Address) -> None:
    store_columns(matrix, [])


@builtin("rsMatrixLoad", f"{_MATRIX} {_MATRIX}|float*")
def load(matrix: Address, source: Address) -> None:
    store_columns(matrix, _columns(source if source.pointee.name in _ORDERS else source.to(matrix.pointee)))


def _combination(columns: list[Expr], weights: Expr) -> Expr:
    total = columns[0] * weights[0]
    for column, weight in list(zip(columns, weights, strict=False))[1:]:
        total = loose_mad(column, weight, total)
    return total


@builtin("rsMatrixMultiply", f"{_MATRIX} float2|float3|float4")
def transform(matrix: Address, point: Expr) -> Expr:
    """A short vector gets a z of 0 and a w of 1."""
    columns = _columns(matrix)
    product = _combination(columns, point)
    return product + columns[3] if point.lanes < len(columns) == 4 else product


@builtin("rsMatrixLoadMultiply", f"{_MATRIX} {_MATRIX} {_MATRIX}")
def load_product(result: Address, left: Address, right: Address) -> None:
    columns = _columns(left)
    store_columns(result, [_combination(columns, weights) for weights in _columns(right)])


@builtin("rsMatrixMultiply", f"{_MATRIX} {_MATRIX}")
def multiply(left: Address, right: Address) -> None:
    load_product(left, left, right)


@builtin("rsExtractFrustumPlanes", f"rs_matrix4x4* {_PLANES}")
def frustum_planes(projection: Address, *planes: Address) -> None:
    """Left, right, top, bottom, near and far, each with a unit normal that points inwards."""
    x, y, z, w = (vector(row) for row in zip(*_columns(projection), strict=True))
    for place, plane in zip(planes, (w + x, w - x, w - y, w + y, w + z, w - z), strict=True):
        place.store(plane / length(plane.pick(0, 1, 2)))


@builtin("rsIsSphereInFrustum", f"float4* {_PLANES}")
def is_sphere_in_frustum(sphere: Address, *planes: Address) -> Expr:
    ball = sphere.load()
    centre, radius = ball.pick(0, 1, 2), ball[3]
    return ~reduce(or_, (dot(plane.pick(0, 1, 2), centre) + plane[3] < -radius for plane in map(Address.load, planes)))
