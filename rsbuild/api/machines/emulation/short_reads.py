"""Tells a fault of the script from one of Unicorn, which loads 16 bytes for some SSE operands that have only 4 or 8.

The extra bytes are never used, but at the end of an array they lie in unmapped memory. Only the operand's address says
whether the bytes that count lie there too, so it is worked out from the instruction (Intel's manual, volume 2, 2.1.5).
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from unicorn import x86_const as x86

LONGEST_INSTRUCTION = 15  # bytes
# Each instruction's prefix and opcode, the size of its operand, and the bytes of the constant that ends it.
_OVER_READ = {
    (b"", b"\x0f\x5a"): (8, 0),  # cvtps2pd
    (b"\xf3", b"\x0f\xe6"): (8, 0),  # cvtdq2pd
    (b"\x66", b"\x0f\x3a\x0a"): (4, 1),  # roundss
    (b"\x66", b"\x0f\x3a\x0b"): (8, 1),  # roundsd
}
_START = re.compile(rb"([\x66\xf3]?)([\x40-\x4f]?)(\x0f\x3a?.)", re.DOTALL)  # prefix, REX and opcode
_NAMES = ("AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI")
_REGISTERS = {
    32: [getattr(x86, f"UC_X86_REG_E{name}") for name in _NAMES],
    64: [getattr(x86, f"UC_X86_REG_R{name}") for name in (*_NAMES, *range(8, 16))],
}
_HAS_SIB = _NO_INDEX = 4
_NO_BASE = 5
_REX_BASE, _REX_INDEX = 1, 2  # the bits that select the upper eight registers


class ShortRead(NamedTuple):
    stop: int  # the address after the bytes that it really reads
    following: int  # the address of the next instruction


def short_read(code: bytes, counter: int, bits: int, read_register: Callable[[int], int]) -> ShortRead | None:
    """Decodes the instruction at `counter`, if it is one for which Unicorn reads too much."""
    start = _START.match(code)
    if not start or (start[1], start[3]) not in _OVER_READ:
        return None
    size, constant_size = _OVER_READ[start[1], start[3]]
    rex, at = int.from_bytes(start[2]), start.end() + 1

    def register(number: int, rex_bit: int) -> int:
        return read_register(_REGISTERS[bits][number + 8 * bool(rex & rex_bit)])

    mode, base, address = code[at - 1] >> 6, code[at - 1] & 7, 0
    has_sib = base == _HAS_SIB
    if has_sib:
        scale, index, base = code[at] >> 6, code[at] >> 3 & 7, code[at] & 7
        address = register(index, _REX_INDEX) << scale if index != _NO_INDEX or rex & _REX_INDEX else 0
        at += 1
    has_base = mode != 0 or base != _NO_BASE
    end = at + ((0, 1, 4)[mode] if has_base else 4)
    address += int.from_bytes(code[at:end], "little", signed=True)
    following = counter + end + constant_size
    if has_base:
        address += register(base, _REX_BASE)
    elif bits == 64 and not has_sib:
        address += following
    return ShortRead(address % (1 << bits) + size, following)
