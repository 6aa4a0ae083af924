"""A lock for what a whole process shares."""

from __future__ import annotations

import os
import threading


class ProcessLock:
    """Free again in a forked child, where the thread that held it no longer exists. Make each one once, on import."""

    def __init__(self) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()
