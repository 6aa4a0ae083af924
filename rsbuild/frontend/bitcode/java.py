"""The bitcode inside a generated `NAMEBitCode.java`: one series of byte-array segments for each word size."""

from __future__ import annotations

import re
from array import array
from collections import defaultdict

from rsbuild.errors import InputError

SUFFIX = "BitCode.java"

_SEGMENT = re.compile(r"getSegment(32|64|)_(\d{1,9})\s*\(\s*\)\s*\{\s*byte\s*\[\s*\]\s*\w+\s*=\s*\{([^{}]*)\}")
_LENGTH = re.compile(r"bitCode(32|64|)Length\s*=\s*(\d{1,12})\s*;")
_ACCESSOR = re.compile(r"getBitCode(32|64|)\s*\(")
_NOTE = "generate it again with llvm-rs-cc"


def embedded_bitcode(source: str) -> list[bytes]:
    series: defaultdict[str, dict[int, bytes]] = defaultdict(dict)
    for width, number, numbers in _SEGMENT.findall(source):
        try:
            series[width][int(number)] = array("b", map(int, numbers.replace(",", " ").split())).tobytes()
        except (ValueError, OverflowError):
            raise InputError(f"getSegment{width}_{number} holds something other than bytes", _NOTE) from None
    if not series:
        raise InputError("this Java file holds no bitcode", f"only a NAME{SUFFIX} written by llvm-rs-cc does")
    lengths = dict(_LENGTH.findall(source))
    found = []
    for width in sorted({*series, *_ACCESSOR.findall(source)}):
        data = b"".join(segment for _, segment in sorted(series[width].items()))
        if lengths.get(width) != str(len(data)):
            raise InputError(f"the {len(data)} bytes of getBitCode{width}() do not match bitCode{width}Length", _NOTE)
        found.append(data)
    return found
