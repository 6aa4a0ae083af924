"""Finds a script's exports by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from rsbuild.api.errors import UnknownNameError
from rsbuild.wording import suggestion


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Export = TypeVar("Export", bound=_Named)


class ExportTable(Generic[Export]):
    def __init__(self, what: str, exports: Sequence[Export], hidden: Sequence[str] = ()) -> None:
        self._what = what
        self.by_name = {export.name: (slot, export) for slot, export in enumerate(exports) if export.name not in hidden}

    def find(self, name: str) -> tuple[int, Export]:
        if name not in self.by_name:
            note = suggestion(str(name), self.by_name) if self.by_name else f"it has no {self._what}s"
            raise UnknownNameError(f"the script has no {self._what} {name!r}", note)
        return self.by_name[name]
