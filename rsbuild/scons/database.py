"""Where SCons keeps its records, in the format of its own `dblite`.

That one ends in a traceback when the file is damaged or the disk is full, and creates the file even in a dry run.
"""

from __future__ import annotations

import contextlib
import pickle
import sys
from pathlib import Path

from rsbuild.errors import Error
from rsbuild.files import write_whole


class Database(dict[str, bytes]):
    """Records by folder. Without them everything is built again, so damaged ones count as none."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        with contextlib.suppress(Exception):  # unpickling may raise anything
            self.update(pickle.loads(path.read_bytes()))
        self._path, self._saved = path, dict(self)

    @classmethod
    def open(cls, name: str, mode: str) -> Database:
        return cls(Path(f"{name}.dblite"))

    def sync(self) -> None:
        if self != self._saved:
            self._saved = dict(self)
            try:
                write_whole(self._path, pickle.dumps(self._saved))
            except Error as error:
                print(error, file=sys.stderr)
                sys.exit(2)
