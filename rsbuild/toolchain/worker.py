"""A worker process: reads pickled jobs from standard input, and answers each with a result or an Error."""

from __future__ import annotations

import contextlib
import enum
import faulthandler
import gc
import importlib
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import BinaryIO

from rsbuild.errors import Error, InputError, InternalError
from rsbuild.toolchain import scratch

_LONGEST_TIMER = 10**6  # seconds
_PATIENCE = 0.25  # seconds without a job, after which a worker counts as idle


def serve(megabytes: int, prefix: Path, modules: list[str]) -> None:
    """`prefix` is for its folder of temporary files. `modules` are imported before the first job."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C stops LLVM too, at once
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # a lower limit is in force already
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # stray prints must not mix with the answers
    requests = os.fdopen(os.dup(0), "rb")
    # On Windows a DLL that is being loaded looks at standard input, and would wait for a read of it to end.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, jobs, prefix), daemon=True).start()
    gc.set_threshold(200_000)  # a job builds one large graph and keeps it to the end
    if sys.version_info < (3, 12):
        # Members are plain attributes, but while this fallback exists, looking up one such as `Op.CALL` is slow enough
        # to take an eighth of our passes' time. Python 3.12 does without it.
        del enum.EnumType.__getattr__  # type: ignore[attr-defined]
    for name in modules:
        with contextlib.suppress(Exception):  # the job that needs it will say what is wrong
            importlib.import_module(name)
    gc.freeze()  # the modules stay, so no collection needs to look at them
    pickle.dump("ready", answers)
    answers.flush()
    root = Path(sys.executable).anchor
    try:
        while True:
            outcome = _outcome(_next_job(jobs, prefix), prefix)
            # An idle worker must not run out of time, nor hold a folder that its caller wants to delete on Windows.
            faulthandler.cancel_dump_traceback_later()
            os.chdir(root)
            pickle.dump(outcome, answers)
            answers.flush()
    finally:  # an answer may find that the parent has gone before the listener does
        scratch.remove_folder(prefix)


def _next_job(jobs: queue.SimpleQueue[bytes], prefix: Path) -> bytes:
    """An idle worker keeps no files: if it is killed with its parent, nobody is left to delete them."""
    try:
        return jobs.get(timeout=_PATIENCE)
    except queue.Empty:
        scratch.remove_folder(prefix)
        return jobs.get()


def _listen(requests: BinaryIO, jobs: queue.SimpleQueue[bytes], prefix: Path) -> None:
    """Standard input closes when the parent ends, however it ends; then so do we, even in mid-job."""
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            jobs.put(pickle.load(requests))
    scratch.remove_folder(prefix)
    os._exit(0)


def _end_after(seconds: int) -> None:
    """Neither timer needs the interpreter, which a hung call may be holding."""
    if sys.platform == "win32":  # which has none for CPU time
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _outcome(job: bytes, prefix: Path) -> object:
    folder, step, seconds, function, arguments = pickle.loads(job)
    _end_after(min(seconds, _LONGEST_TIMER))
    try:
        os.chdir(folder)
        scratch.use_folder(prefix)
        return function(*arguments)
    except Error as error:
        return error
    except OSError as error:
        return InputError(f"the {step} step failed: {error.strerror or error}", place=error.filename or "")
    except MemoryError:
        os.write(2, b"out of memory")
        os._exit(1)
    except Exception as error:
        if os.environ.get("RSBUILD_TRACEBACK"):
            return InternalError(f"the {step} step failed", traceback.format_exc())
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return InternalError(
            f"the {step} step failed: {type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})",
            "please report this, with the input and the output of a run with RSBUILD_TRACEBACK=1",
        )


if __name__ == "__main__":
    serve(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
