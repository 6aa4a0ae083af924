"""A `ScriptInfo` as JSON, the output of the info step. It needs no LLVM."""

from __future__ import annotations

import dataclasses
import json
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from rsbuild.errors import InputError
from rsbuild.model.script import ScriptInfo

FORMAT = 1


def dump_info(info: ScriptInfo) -> str:
    return json.dumps({"format": FORMAT, **vars(info)}, default=vars, indent=2) + "\n"


def load_info(text: str) -> ScriptInfo:
    try:
        fields = json.loads(text)
        if (found := fields.pop("format")) != FORMAT:
            raise InputError(f"this script record has format {found!r}, not {FORMAT}", "delete it and build again")
        info: ScriptInfo = _revive(ScriptInfo, fields)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError("this is not a script record that rsbuild wrote", "delete it and build again") from None
    return info


@cache
def _field_types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _revive(kind: Any, value: Any) -> Any:
    """`value`, as JSON left it, made into the annotated type again."""
    if kind == int | float:
        return value
    if isinstance(kind, UnionType):
        return None if value is None else _revive(get_args(kind)[0], value)
    if get_origin(kind) is tuple:  # all of ours hold items of one type
        return tuple(_revive(get_args(kind)[0], item) for item in value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _revive(_field_types(kind)[name], item) for name, item in value.items()})
    return kind(value)
