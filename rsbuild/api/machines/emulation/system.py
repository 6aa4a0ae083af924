"""The libc, libm and liblog that emulated code gets.

A signature is the result and then the parameters, in `struct` codes, with P for a word and v for no result.
"""

from __future__ import annotations

import ctypes
import ctypes.util
import math
import re
import struct
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeAlias

from rsbuild.api.errors import ScriptError

if TYPE_CHECKING:
    from rsbuild.api.machines.emulation.emulator import Emulator

Service: TypeAlias = tuple[str, Callable[..., Any]]

_EAGAIN, _ENOMEM = 11, 12
# x stands for float or double; a capital is a pointer through which the function stores one of that type.
_MATHS = {
    "xx": "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma log log10 "
    "log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc",
    "xxx": "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "xxxx": "fma", "ix": "ilogb", "xxi": "ldexp scalbn", "xxI": "frexp lgamma_r", "xxX": "modf", "xxxI": "remquo",
    "vxXX": "sincos",
}  # fmt: skip
_C_TYPES: dict[str, Any] = {"f": ctypes.c_float, "d": ctypes.c_double, "i": ctypes.c_int, "v": None}
_MATHS_SIGNATURES = {
    (f"{stem}{suffix}_r" if reentrant else stem + suffix): shape.replace("x", code).replace("X", code.upper())
    for shape, names in _MATHS.items()
    for stem, reentrant, _ in (name.partition("_r") for name in names.split())
    for suffix, code in (("f", "f"), ("", "d"))
}


def find_service(emulator: Emulator, name: str) -> Service | None:
    if name in _MATHS_SIGNATURES:
        return _maths(emulator, name)
    name = re.sub(r"^(__aeabi_mem\w+)[48]$", r"\1", name)
    return _libc(emulator).get(name)


@cache
def _host_libm() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else ctypes.util.find_library("m"))


def _call_libm(name: str, signature: str, cells: Sequence[Any]) -> Any:
    function = getattr(_host_libm(), name)
    function.restype = _C_TYPES[signature[0]]
    pairs = zip(signature[1:], cells, strict=True)
    return function(*(ctypes.byref(cell) if code.isupper() else cell for code, cell in pairs))


def _through_double(name: str, *cells: Any) -> float:
    """Rounds the result of the function's form for doubles."""
    widened = [ctypes.c_double(cell.value) if isinstance(cell, ctypes.c_float) else cell for cell in cells]
    return ctypes.c_float(_call_libm(name, _MATHS_SIGNATURES[name], widened)).value


def _sincos(suffix: str, x: Any, sine: Any, cosine: Any) -> None:
    for name, result in ((f"sin{suffix}", sine), (f"cos{suffix}", cosine)):
        result.value = _call_libm(name, _MATHS_SIGNATURES[name], [x])


def _lgamma_r(name: str, x: Any, sign: Any) -> Any:
    """The gamma function is negative at -0, and between each negative odd number and the next integer up."""
    is_negative = x.value < 0 and x.value % 2 > 1 if x.value else math.copysign(1, x.value) < 0
    sign.value = -1 if is_negative else 1
    return _call_libm(name, _MATHS_SIGNATURES[name], [x])


# The libraries of Windows or macOS lack these. They are derived on every host, so that all hosts run the same code.
_DERIVED: dict[str, Callable[..., Any]] = {
    **{f"{name}f": partial(_through_double, name) for name in ("fabs", "frexp", "hypot", "ldexp")},
    **{f"sincos{suffix}": partial(_sincos, suffix) for suffix in ("", "f")},
    **{f"lgamma{suffix}_r": partial(_lgamma_r, f"lgamma{suffix}") for suffix in ("", "f")},
}


def _maths(emulator: Emulator, name: str) -> Service:
    """This machine's libm stands in for Android's."""
    signature = _MATHS_SIGNATURES[name]
    codes = signature[1:]

    def call(*values: Any) -> Any:
        pairs = list(zip(codes, values, strict=True))
        cells = [_C_TYPES[code.lower()](0 if code.isupper() else value) for code, value in pairs]
        answer = _DERIVED[name](*cells) if name in _DERIVED else _call_libm(name, signature, cells)
        for (code, address), cell in zip(pairs, cells, strict=True):
            if code.isupper():
                emulator.write(address, bytes(cell))
        return answer

    return re.sub("[A-Z]", "P", signature), call


def _libc(emulator: Emulator) -> dict[str, Service]:
    memory, read, write = emulator.memory, emulator.read, emulator.write

    def calloc(count: int, size: int) -> int:
        try:
            block = memory.allocate(count * size)
        except ScriptError:
            return 0
        return fill(block, 0, count * size)

    def posix_memalign(result: int, _alignment: int, size: int) -> int:
        write(result, emulator.words([block := calloc(1, size)]))
        return 0 if block else _ENOMEM

    def free(block: int) -> None:
        if block and block not in memory.blocks:
            raise emulator.fault(f"freed {block:#x}, which is no block of the heap", block)
        if block:
            memory.free(block)

    def move(to: int, source: int, size: int) -> int:
        write(to, read(source, size))
        return to

    def fill(to: int, byte: int, size: int) -> int:
        write(to, bytes([byte & 0xFF]) * size)
        return to

    def compare(left: int, right: int, size: int) -> int:
        return (read(left, size) > read(right, size)) - (read(left, size) < read(right, size))

    def snprintf(to: int, room: int, pattern: int) -> int:
        """Knows the one conversion a call that the runtime's debug.c and print.c make."""
        form = emulator.read_text(pattern)
        codes = {"s": "P", "c": "i", **dict.fromkeys("di", "q"), **dict.fromkeys("eEfFgG", "d")}
        value = emulator.arguments("PPP" + codes.get(chr(form[-1]), "Q"))[3]
        text = form.replace(b"ll", b"") % (emulator.read_text(value) if form.endswith(b"s") else value)
        write(to, text[: room - 1] + b"\0")
        return len(text)

    def clock_gettime(clock: int, result: int) -> int:
        write(result, emulator.words(divmod(time.monotonic_ns() if clock else time.time_ns(), 10**9)))
        return 0

    def localtime_r(seconds: int, result: int) -> int:
        t = time.localtime(int.from_bytes(read(seconds, emulator.word), "little", signed=True))
        day = (t.tm_mday, t.tm_mon - 1, t.tm_year - 1900, (t.tm_wday + 1) % 7, t.tm_yday - 1, t.tm_isdst)
        write(result, struct.pack("<9i", t.tm_sec, t.tm_min, t.tm_hour, *day))
        return result

    def log(_priority: int, _tag: int, _format: int, text: int) -> int:
        """The runtime's format is always "%s"."""
        print(emulator.read_text(text).decode(errors="replace"), file=sys.stderr)
        return 1

    # There is one thread, so every lock is free and nothing is ever waited for.
    idle = ["join", *(f"mutex_{name}" for name in ("lock", "trylock", "timedlock", "unlock"))]
    idle += (f"cond_{name}" for name in ("wait", "timedwait", "signal", "broadcast"))
    return {
        "calloc": ("PPP", calloc),
        "posix_memalign": ("iPPP", posix_memalign),
        "free": ("vP", free),
        **dict.fromkeys(("memcpy", "memmove", "__aeabi_memcpy", "__aeabi_memmove"), ("PPPP", move)),
        "memset": ("PPiP", fill),
        "__aeabi_memset": ("PPPi", lambda to, size, byte: fill(to, byte, size)),
        "__aeabi_memclr": ("PPP", lambda to, size: fill(to, 0, size)),
        "memcmp": ("iPPP", compare),
        "strlen": ("PP", lambda text: len(emulator.read_text(text))),
        "snprintf": ("iPPP", snprintf),
        "clock_gettime": ("iiP", clock_gettime),
        "localtime_r": ("PPP", localtime_r),
        "__android_log_print": ("iiPPP", log),
        **dict.fromkeys(("getpid", "pthread_self"), ("P", lambda: 1)),
        **dict.fromkeys(("sched_getaffinity", "sched_setaffinity", "sched_yield"), ("i", lambda: _EAGAIN)),
        **dict.fromkeys(("pthread_create", "pthread_getcpuclockid"), ("i", lambda: _EAGAIN)),
        **{f"pthread_{name}": ("i", lambda: 0) for name in idle},
    }
