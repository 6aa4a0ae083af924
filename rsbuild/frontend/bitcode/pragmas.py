"""Pragmas, and the floating-point precision that they select."""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode import metadata

_FULL, _RELAXED = "rs_fp_full", ("rs_fp_relaxed", "rs_fp_imprecise")


def read_pragmas(module: Module, warnings: list[str]) -> tuple[tuple[str, str], ...]:
    pragmas = []
    for key, value in metadata.rows(module, "#pragma", 2):
        if not key:
            warnings.append(f"skipping a pragma that has the value {value!r} but no name")
            continue
        if any(c in "\n\0" or "\udc80" <= c <= "\udcff" for c in key + value):
            raise InputError(
                f"pragma {key!r} holds a line break, a NUL or text that is not UTF-8, which .rs.info cannot store",
                "change the pragma",
            )
        metadata.check_line("a pragma", key, value)
        pragmas.append((key, value))
    return tuple(pragmas)


def is_relaxed(pragmas: tuple[tuple[str, str], ...], warnings: list[str]) -> bool:
    keys = dict.fromkeys(key for key, _ in pragmas if key.startswith("rs_fp_"))
    relaxed = any(key in keys for key in _RELAXED)
    if relaxed and _FULL in keys:
        warnings.append("the pragmas ask for both full and relaxed precision; using relaxed")
    for key in keys:
        if key not in (_FULL, *_RELAXED):
            warnings.append(
                f"unknown pragma {key!r}; using {'relaxed' if relaxed else 'full'} precision "
                f"(the choices are {_FULL}, {' and '.join(_RELAXED)})"
            )
    return relaxed
