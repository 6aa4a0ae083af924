"""Which types can cross between a script and its caller: those that Java can lay out just as the script does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rsbuild.frontend.source import ctypes
from rsbuild.frontend.source.ctypes import CType
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.model.script import C_SCALARS

_NO_POINTERS = "keep an index or an rs_allocation"
_LANES = (2, 3, 4)


class _Flaw(NamedTuple):
    what: str  # completes "because ..."
    remedy: str
    at: int | None = None  # where it has to be mended, if that is not the export itself


def check_exportable(
    type: CType, subject: str, at: int, report: Report, way_out: str = "", *, is_variable: bool = False
) -> None:
    """`subject` is the export in words, such as `variable 'gain'`. `way_out` is a remedy that suits any flaw."""
    if flaw := next(_flaws(type), None):
        note = f"{flaw.remedy}, or {way_out}" if way_out else flaw.remedy
        # A struct that holds a pointer is fine inside the script, so it is the function that takes it which is wrong.
        is_here = flaw.at is None or (flaw.remedy is _NO_POINTERS and not is_variable)
        report.error(at if is_here else flaw.at, f"{subject} cannot be exported, because {flaw.what}", note)


def _flaws(type: CType) -> Iterator[_Flaw]:
    """A pointer is allowed at the top, where it stands for an allocation of what it points to."""
    if not isinstance(type, ctypes.PointerTo):
        return _flaws_of_data(type, None)
    kinds = {ctypes.PointerTo: "a pointer", ctypes.Void: "void", ctypes.Array: "an array"}
    if what := kinds.get(type.target.__class__):
        return iter([_Flaw(f"it points to {what}", "point to the type of one cell, or use an rs_allocation")])
    return _flaws_of_data(type.target, None)


def _flaws_of_data(type: CType, outermost: ctypes.Record | None) -> Iterator[_Flaw]:
    """`outermost` is the struct that the type lies in, if any. Most flaws in there are reported at that struct."""
    at = outermost.at if outermost else None
    holder = f"struct '{outermost.name}' holds" if outermost else "it is"
    if isinstance(type, ctypes.Record):
        yield from _flaws_of_record(type, outermost or type)
    elif isinstance(type, ctypes.Array):
        if flaw := _flaw_of_array(type):
            yield _Flaw(f"{holder} {flaw.what}", flaw.remedy, at)
        yield from _flaws_of_data(type.element, outermost)
    elif isinstance(type, ctypes.PointerTo | ctypes.Context):
        yield _Flaw(f"{holder} a pointer" if outermost else "it holds pointers", _NO_POINTERS, at)
    elif isinstance(type, ctypes.FunctionType):
        yield _Flaw("it points to a function", "export a number that chooses the function", at)
    elif not _is_plain(type):
        yield _Flaw(f"{holder} a '{type.spelling}', which Java has no type for", "choose another type", at)


def _is_plain(type: CType) -> bool:
    if isinstance(type, ctypes.Vector):
        return type.lanes in _LANES and type.element.name != "bool" and _is_plain(type.element)
    if isinstance(type, ctypes.Scalar):
        return type.name in C_SCALARS
    return isinstance(type, ctypes.Handle | ctypes.Matrix | ctypes.Enum)


def _flaw_of_array(array: ctypes.Array) -> _Flaw | None:
    if isinstance(array.element, ctypes.Array):
        return _Flaw("an array of arrays", "use one dimension, and index it by row * width + column")
    if not array.length:
        return _Flaw("an array with no length", "give the array a length")
    if isinstance(array.element, ctypes.Vector) and array.element.lanes == 3 and array.length > 1:
        return _Flaw("an array of 3-vectors, whose padding Java would leave out", "use 4-vectors")
    return None


def _flaws_of_record(record: ctypes.Record, outermost: ctypes.Record) -> Iterator[_Flaw]:
    if record.is_union:
        yield _Flaw("its type is or holds a union", "use a struct", record.at)
    elif not record.is_complete:
        yield _Flaw(f"struct '{record.name}' is never defined", "define the struct", record.at)
    elif not record.has_tag:
        tagged = f"typedef struct {record.name} {{ ... }} {record.name};" if record.name else "struct Name { ... }"
        yield _Flaw("its struct has no tag to name a Java class after", f"write `{tagged}`", record.at)
    for field in record.fields:
        if field.is_bit_field:
            yield _Flaw(f"'{record.name}.{field.name}' is a bit-field", "use a whole integer, and masks", field.at)
        yield from _flaws_of_data(field.type, outermost)
