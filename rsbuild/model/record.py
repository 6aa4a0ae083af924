"""A `ScriptInfo` as JSON, the output of the info step. It needs no LLVM."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable
from functools import cache, lru_cache
from types import UnionType
from typing import Any, cast, get_args, get_origin, get_type_hints

from rsbuild.errors import InputError
from rsbuild.model.script import ScriptInfo

FORMAT = 1


def dump_info(info: ScriptInfo) -> str:
    return json.dumps({"format": FORMAT, **vars(info)}, default=vars, indent=2) + "\n"


@lru_cache(maxsize=16)  # each step of a script reads the same record, and a `ScriptInfo` never changes
def load_info(text: str) -> ScriptInfo:
    try:
        fields = json.loads(text)
        if (found := fields.pop("format")) != FORMAT:
            raise InputError(f"this script record has format {found!r}, not {FORMAT}", "delete it and build again")
        info: ScriptInfo = _reviver(ScriptInfo)(fields)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise InputError("this is not a script record that rsbuild wrote", "delete it and build again") from None
    return info


@cache
def _reviver(kind: Any) -> Callable[[Any], Any]:
    """What makes a value, as JSON left it, into the annotated type again."""
    if kind == int | float:
        return lambda value: value
    inner = next(iter(get_args(kind)), None)  # looked up late, as a type may hold itself
    if isinstance(kind, UnionType):
        return lambda value: None if value is None else _reviver(inner)(value)
    if get_origin(kind) is tuple:  # all of ours hold items of one type
        return lambda value: tuple(map(_reviver(inner), value))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = {name: _reviver(hint) for name, hint in get_type_hints(kind).items()}
        return lambda value: kind(**{name: fields[name](item) for name, item in value.items()})
    return cast(Callable[[Any], Any], kind)
