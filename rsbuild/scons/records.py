"""Opens SCons' own file of records so that damage or a full disk is no crash. It is a `dbm_module` for SConsignFile.

Losing the records only costs a rebuild, since the ledger decides what is up to date.

SCons has no hook for a failure to save them: it calls `sync` after the build and again from a finaliser, and prints a
traceback each time. Its class is private and a proxy would miss the second call, so the method is wrapped in place.
"""

from __future__ import annotations

import contextlib
from typing import Any

import SCons.dblite


def open(name: str, mode: str) -> Any:
    try:
        records = SCons.dblite.open(name, mode)
    except Exception:  # unpickling may raise anything
        records = SCons.dblite.open(name, "n")
    save = records.sync

    def save_if_possible() -> None:
        with contextlib.suppress(OSError):
            save()

    records.sync = save_if_possible
    return records
