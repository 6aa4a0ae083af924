"""A progress bar on standard error, which appears only once a run has proved long."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def progress_bar(total: float, label: str) -> Iterator[Callable[[float], object]]:
    """Yields what takes each part of `total` as it is done. A log gets a line now and then, in place of a bar."""
    delay, interval = (1, 0.1) if sys.stderr.isatty() else (15, 15)
    tqdm.monitor_interval = 0  # it would start a thread, and native runs fork
    shape = "{desc} {percentage:3.0f}% {bar} {remaining} left"
    with tqdm(
        total=total, desc=label, bar_format=shape, delay=delay, mininterval=interval, miniters=0, leave=False
    ) as bar:
        yield lambda part: bar.update(min(part, total - bar.n))
