"""What one run of a command costs. Needs Linux."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

_KILOBYTES_IN_A_MEGABYTE = 1024


class ProcessCost(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, of the process and its children
    megabytes: float  # the peak memory of the largest of them


def cost_of(*command: object, stdin: str = os.devnull, cwd: Path | None = None) -> ProcessCost:
    """The command must succeed. What it prints is dropped."""
    words = list(map(str, command))
    with Path(stdin).open("rb") as stream:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdin=stream, stdout=subprocess.DEVNULL, cwd=cwd)
        _, status, usage = os.wait4(child.pid, 0)  # Popen's own wait would drop the usage
        wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"this command exited with {child.returncode}: {' '.join(words)}")
    return ProcessCost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _KILOBYTES_IN_A_MEGABYTE)
