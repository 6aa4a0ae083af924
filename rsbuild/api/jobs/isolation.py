"""Keeps a native script's crash from taking a command down with it."""

from __future__ import annotations

import faulthandler
import multiprocessing
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar, cast

from rsbuild.api.errors import Fault
from rsbuild.errors import Error, from_system

Result = TypeVar("Result")


def in_child(function: Callable[[], Result], activity: str) -> Result:
    """Only Linux runs scripts natively, so there is `fork`, and the child needs nothing sent to it."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(function, sender), daemon=True)
    child.start()
    sender.close()
    try:
        outcome = receiver.recv()
    except EOFError:
        child.join()
        status = child.exitcode or 0
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise Fault(f"{activity} crashed ({cause})", "-t x86_64 emulates it, and tells where") from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    if isinstance(outcome, Error | BrokenPipeError):
        raise outcome
    return cast(Result, outcome)


def _serve(function: Callable[[], object], sender: Connection) -> None:
    faulthandler.disable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        sender.send(function())
    except Error as error:
        sender.send(error)
    except OSError as error:
        sender.send(error if isinstance(error, BrokenPipeError) else from_system(error))
