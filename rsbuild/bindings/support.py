"""What libRSSupport.so looks up in a script's library."""

from __future__ import annotations

from rsbuild.model.script import ScriptInfo

SLOTS = ".rs.info"  # the text that lists the other exports by their slot numbers


def exports(info: ScriptInfo) -> list[str]:
    return [*info.exported_functions(), *(variable.name for variable in info.variables), SLOTS]


def global_tables(info: ScriptInfo, image: bytes) -> list[str]:
    """The further exports of a library that was built with `global_tables=yes`."""
    has_arrays = info.variables or b".rs.global_names\0" in image  # they come together, unless they are empty
    arrays = ("names", "addresses", "sizes", "properties") if has_arrays else ()
    return [f".rs.global_{table}" for table in ("entries", *arrays)]
