"""The idiom that weighs two taps of a stencil with x86's one instruction, where only the run knows the weights.

    a * v + b * w, of bytes in shorts     ->    pmaddubsw(a0 b0 a1 b1 ..., v w v w ...)

The instruction reads its weights as signed bytes, and saturates at a short. The weights' bounds rule both out.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, I16
from rsbuild.compiler.ir.values import Constant, Value
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.dataflow import splat_source
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import concatenate, pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS, native_of
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX
from rsbuild.compiler.vectorize.prepare.small_weights import HEAVIEST


def weigh_two_taps(lanes: Lanes, old: Instruction) -> Value | None:
    if old.op is not Op.ADD or old.type.scalar is not I16:
        return None
    native, first, second = native_of(lanes.target), _weighted(lanes, old.left), _weighted(lanes, old.right)
    if not first or not second or not native or not native.pair_products or not native.shuffle.is_in(lanes.target):
        return None
    bits = min(native.widest(lanes.target), lanes.wide(old.type).count * I16.bits)
    if bits < BLOCK_BITS:
        return None
    body, row, count = lanes.body, lanes.row, bits // I16.bits
    low, high = (lanes.scalar(weight) for _, weight in (first, second))
    pair = row.op(Op.OR, row.op(Op.AND, low, BYTE_MAX), row.op(Op.SHL, high, I8.bits))
    weights = row.cast(Op.BITCAST, row.splat(pair, count), types.vector(I8, 2 * count))
    a, b = (lanes.vector(tap) for tap, _ in (first, second))
    octets = body.shuffle(a, [n + side for n in range(a.type.count) for side in (0, a.type.count)], b)
    name, type = native.pair_products[bits, I8.bits], types.vector(I16, count)
    return concatenate(
        body, [body.intrinsic(name, type, [part, weights], []) for part in pieces(body, octets, 2 * count)]
    )


def _weighted(lanes: Lanes, product: Value) -> tuple[Value, Value] | None:
    """The byte and the weight in a product, if the weight is small and is the same all through the row."""
    if not isinstance(product, Instruction) or product.op is not Op.MUL:
        return None
    short, weight = product.left, splat_source(product.right) or product.right
    is_byte = isinstance(short, Instruction) and short.op is Op.ZEXT and short.source.type.scalar is I8
    if not isinstance(short, Instruction) or not is_byte or isinstance(weight, Constant) or weight.type is not I16:
        return None
    is_fixed = lanes.shapes.stage(weight) is Stage.ROW
    return (short.source, weight) if is_fixed and lanes.ranges.fits(weight, -HEAVIEST, HEAVIEST) else None
