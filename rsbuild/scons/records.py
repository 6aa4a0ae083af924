"""Opens SCons' own file of records so that damage or a full disk is no crash. It is a `dbm_module` for SConsignFile.

Losing the records only costs a rebuild, since the ledger decides what is up to date.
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
