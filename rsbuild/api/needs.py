"""Refuses a call that is sure to use an unset variable. The runtime would too, but with a less telling error."""

from __future__ import annotations

from rsbuild.api.errors import UnsetError
from rsbuild.model.script import ScriptInfo


class Needs:
    def __init__(self, info: ScriptInfo) -> None:
        self._info = info
        self._watched = {need.variable for need in info.needs}
        self._unset = set(self._watched)

    def note(self, variable: str, value: object) -> None:
        if value is not None:
            self._unset.discard(variable)
        elif variable in self._watched:
            self._unset.add(variable)

    def check(self, name: str, function: str) -> None:
        if self._unset and (missing := [v for v in self._info.needs_of(function) if v in self._unset]):
            raise UnsetError(f"{name} uses {', '.join(missing)}, which nothing has set", "give it an array first")
