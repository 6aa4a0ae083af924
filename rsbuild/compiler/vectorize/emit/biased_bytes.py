"""Makes a float of a byte plus a whole number with no conversion, which a big ARM core is slow at.

    (float)u - 128      ->    biased - (2**23 + 128)        where `biased` has the bits 0x4b0000 and then u

Those bits are the float 2**23 + u, and the two steps that extend the byte supply them. Both operands and the difference
are whole numbers below 2**24, so nothing is rounded, and a difference of zero is +0 either way.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, I8, I16, I32
from rsbuild.compiler.ir.values import Value, constant, number_of
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import concatenate, pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS

_BIAS, _TOP_OF_BIAS = 2**23, 0x4B00
_OFFSET_LIMIT = 2**14  # in size, so that adding a byte cannot wrap a short


def convert_with_offset(lanes: Lanes, old: Instruction) -> Value | None:
    found = _byte_and_offset(old) if old.type is FLOAT and lanes.width % (BLOCK_BITS // I16.bits) == 0 else None
    if not found:
        return None
    body, (byte, offset), count = lanes.body, found, BLOCK_BITS // I16.bits
    tops, floats = constant(types.vector(I16, count), _TOP_OF_BIAS), []
    for shorts in pieces(body, body.resize(lanes.vector(byte), I16), count):
        for half in (range(count // 2), range(count // 2, count)):
            biased = body.shuffle(lanes.fenced(shorts), [n + side for n in half for side in (0, count)], tops)
            floats.append(body.cast(Op.BITCAST, biased, types.vector(FLOAT, count // 2)))
    return body.op(Op.FSUB, concatenate(body, floats), _BIAS - offset)


def _byte_and_offset(real: Instruction) -> tuple[Value, int] | None:
    """Reads `(float)byte + n` and `(float)(byte + n)`."""
    is_converted_first = real.op is Op.FADD
    total = real if is_converted_first else real.source if real.op is Op.SITOFP else None
    if not isinstance(total, Instruction) or total.op not in (Op.FADD, Op.ADD) or total.type not in (FLOAT, I16, I32):
        return None
    offset = number_of(total.right)
    if not offset or not abs(offset) < _OFFSET_LIMIT or offset != int(offset):
        return None
    byte = total.left
    if is_converted_first:
        if not isinstance(byte, Instruction) or byte.op not in (Op.UITOFP, Op.SITOFP):
            return None
        if byte.op is Op.UITOFP and byte.source.type is I8:
            return byte.source, int(offset)
        byte = byte.source
    is_byte = isinstance(byte, Instruction) and byte.op is Op.ZEXT and byte.source.type is I8
    return (byte.source, int(offset)) if isinstance(byte, Instruction) and is_byte else None
