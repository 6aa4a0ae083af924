"""Runs functions in persistent worker processes, so that builds use every core and LLVM cannot take us down."""

from __future__ import annotations

import atexit
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar, TypeVarTuple, cast

from rsbuild.errors import Error, InputError, InternalError
from rsbuild.toolchain import scratch

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

_SECONDS = 600  # of CPU time, so that a busy machine builds all that an idle one does
_MEGABYTES = 4096
_CALLS_PER_WORKER = 2000  # LLVM keeps a little memory from each compilation
_FROM_OUTSIDE = {getattr(signal, name, None) for name in ("SIGTERM", "SIGKILL", "SIGHUP")}
_CONTROL_C_EXIT = 0xC000013A  # the status of a process that Ctrl-C ended on Windows
_idle: list[_Worker] = []


class Interrupted(Error):
    """Ctrl-C reached a worker. Its input is not to blame."""


class Suspicion(NamedTuple):
    """For a job that runs a tool which trusts its input: if the tool crashes or hangs, the input is to blame."""

    fault: str
    advice: str
    seconds: int  # of CPU time, in place of the usual limit


def run(
    step: str,
    place: str | os.PathLike[str],
    function: Callable[[*Arguments], Result],
    *arguments: *Arguments,
    suspicion: Suspicion | None = None,
) -> Result:
    """Calls `function` in a worker, from any thread. Whatever goes wrong there is an Error naming `place`."""
    seconds = step_seconds(suspicion.seconds if suspicion else _SECONDS)
    worker = _take_worker()
    try:
        outcome = worker.call(pickle.dumps((os.getcwd(), step, seconds, function, arguments)))  # noqa: PTH109
    except (EOFError, OSError, pickle.UnpicklingError):
        outcome = worker.post_mortem(step, seconds, suspicion)
    except BaseException:
        worker.stop()
        raise
    else:
        if worker.calls < _CALLS_PER_WORKER:
            _idle.append(worker)
        else:
            worker.stop()
    if isinstance(outcome, Error):
        outcome.place = outcome.place or os.fspath(place)
        raise outcome
    return cast(Result, outcome)


def warm_up(*modules: str) -> None:
    """Starts a worker, which imports these modules while the caller is busy finding work for it."""
    if not _idle:
        _idle.append(_Worker(*modules))


def step_seconds(default: int) -> int:
    return _limit("RSBUILD_STEP_SECONDS", default)


def _limit(name: str, default: int) -> int:
    text = os.environ.get(name, str(default))
    if not text.isdecimal() or not int(text):
        raise InputError(f"{name} must be a positive whole number, not {text!r}")
    return int(text)


def _take_worker() -> _Worker:
    while True:
        try:
            worker = _idle.pop()
        except IndexError:
            return _Worker()
        if worker.process.poll() is None:
            return worker
        worker.stop()


class _Worker:
    def __init__(self, *modules: str) -> None:
        self.calls = 0
        self.megabytes = _limit("RSBUILD_STEP_MEGABYTES", _MEGABYTES)
        self.log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lives as long as the process
        self.prefix = scratch.new_prefix()
        search_path = os.pathsep.join(
            [*(str(Path(entry).absolute()) for entry in sys.path), str(Path(__file__).parents[2])]
        )
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "rsbuild.toolchain.worker", str(self.megabytes), self.prefix, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env={**os.environ, "PYTHONPATH": search_path, "PYTHONHASHSEED": "0"},
        )

    def call(self, job: bytes) -> object:
        assert self.process.stdin and self.process.stdout
        if not self.calls:
            pickle.load(self.process.stdout)  # it says that it is ready
        self.calls += 1
        if self.log.tell():  # the worker shares this position
            self.log.seek(0)
            self.log.truncate()
        pickle.dump(job, self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def post_mortem(self, step: str, seconds: int, suspicion: Suspicion | None) -> Error:
        status = self.process.wait()
        self.log.seek(0)
        last_words = self.log.read(2000 if self.calls else -1).decode(errors="replace").strip()
        self.stop()
        # Until a worker is ready, Ctrl-C is Python's to handle, and no input has reached it.
        if status in (-signal.SIGINT, _CONTROL_C_EXIT) or (not self.calls and "KeyboardInterrupt" in last_words):
            return Interrupted(f"the {step} step was interrupted")
        if not self.calls and -status not in _FROM_OUTSIDE:
            return Error(f"the worker for the {step} step could not start", last_words.rpartition("\n")[2])
        if -status == getattr(signal, "SIGPROF", None) or "Timeout (" in last_words:
            fate, note = f"did not finish in {seconds} s of CPU time", "RSBUILD_STEP_SECONDS raises the limit"
        elif any(sign in last_words for sign in ("out of memory", "bad_alloc")):
            fate, note = f"needs more than {self.megabytes} MB of memory", "RSBUILD_STEP_MEGABYTES raises the limit"
        else:
            fate, note = f"stopped abruptly ({_cause(status)})", last_words
            if -status in _FROM_OUTSIDE:
                return Error(f"the {step} step {fate}")
            if not suspicion:
                return InternalError(f"the {step} step {fate}", note)
        if suspicion:
            return InputError(f"{suspicion.fault}: the {step} step {fate}", suspicion.advice)
        return Error(f"the {step} step {fate}", note)

    def stop(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self.log, self.process:  # closes the pipes, and waits
            pass
        scratch.remove_folder(self.prefix)


def _cause(status: int) -> str:
    """Windows has no signals. Its crashes are large statuses, which its documentation lists in hexadecimal."""
    if status < 0:
        return str(signal.strsignal(-status))
    return f"exit status {status:#x}" if status >> 16 else f"exit status {status}"


@atexit.register
def _stop_idle_workers() -> None:
    while _idle:
        _idle.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # the parent still uses them
