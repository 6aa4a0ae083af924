"""Runs clang on a user's source, which can make it print or loop without end."""

from __future__ import annotations

import contextlib
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rsbuild.errors import InputError
from rsbuild.model.limits import MIB
from rsbuild.toolchain import pool, zig


class Allowance(NamedTuple):
    activity: str
    seconds: int  # of CPU time, unless RSBUILD_STEP_SECONDS says otherwise
    output_bytes: int
    advice: str


PREPROCESSING = Allowance("preprocessing", 5, 8 * MIB, "look for a macro or an #include that multiplies itself")
COMPILING = Allowance("compiling", 120, 1024 * MIB, "split the script, or move large tables into allocations")
_MESSAGE_BYTES = MIB


def run_clang(arguments: Sequence[str | Path], source: bytes, allowance: Allowance) -> zig.Outcome:
    """As `zig.run`, with `source` as standard input. clang has its worker's limit on memory too."""
    command, seconds = [str(zig.executable()), "clang", *map(str, arguments)], pool.step_seconds(allowance.seconds)
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as log:
        given.write(source)
        given.seek(0)
        with zig.start(command, stdin=given, stderr=log) as process, _timed(process, seconds) as ran_out:
            assert process.stdout
            output = process.stdout.read(allowance.output_bytes + 1)
            if len(output) > allowance.output_bytes:
                process.kill()
            process.wait()
        log.seek(0)
        messages = log.read(_MESSAGE_BYTES).decode(errors="replace")
    if len(output) > allowance.output_bytes:
        fate = f"gives more than the limit of {allowance.output_bytes // MIB} MiB"
    elif ran_out.is_set() or -process.returncode == getattr(signal, "SIGXCPU", None):
        fate = f"did not finish in {seconds} s of CPU time"
    elif process.returncode and any(sign in messages for sign in ("out of memory", "bad_alloc", "Allocation failed")):
        fate = "needs more memory than RSBUILD_STEP_MEGABYTES allows"
    else:
        return zig.Outcome(command, process.returncode, output, messages)
    raise InputError(f"{allowance.activity} this script {fate}", allowance.advice)


@contextlib.contextmanager
def _timed(process: subprocess.Popen[bytes], seconds: int) -> Iterator[threading.Event]:
    """Only Linux can limit another process's CPU time. Elsewhere elapsed time counts, and the event is set."""
    ran_out = threading.Event()
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError, ValueError):  # it has ended already, or has a lower limit
            resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (seconds, seconds + 1))
        yield ran_out
    else:

        def stop() -> None:
            ran_out.set()
            process.kill()

        timer = threading.Timer(seconds, stop)
        timer.start()
        try:
            yield ran_out
        finally:
            timer.cancel()
