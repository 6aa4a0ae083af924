"""Runs passes and, if RSBUILD_DUMP names a folder, writes there the IR after each and the time that it took."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar
from urllib.parse import quote

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.text import function_text, to_text

P = ParamSpec("P")
T = TypeVar("T")


class Trace:
    """The passes of one step on one script. Their files are numbered in the order that they ran."""

    def __init__(self, script: str, step: str, subject: Module | Function) -> None:
        root = os.environ.get("RSBUILD_DUMP")
        self._folder = Path(root, quote(script, safe=""), quote(step, safe="")) if root else None
        self._count = 0
        self.subject = subject  # what is shown after a pass that returns no function or module
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            for earlier in [*self._folder.glob("[0-9][0-9][0-9]-*.ll"), self._folder / "times.txt"]:
                earlier.unlink(missing_ok=True)

    def __call__(self, one_pass: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        if not self._folder:
            return one_pass(*args, **kwargs)
        start = time.process_time()
        result = one_pass(*args, **kwargs)
        self._record(self._folder, one_pass.__name__.strip("_"), time.process_time() - start, result)
        return result

    def _record(self, folder: Path, name: str, seconds: float, result: object) -> None:
        self._count += 1
        shown = result if isinstance(result, Function | Module) else self.subject
        label = f"{self._count:03}-{name}"
        text = function_text(shown) if isinstance(shown, Function) else to_text(shown)
        (folder / f"{label}.ll").write_text(text, encoding="utf-8")
        with (folder / "times.txt").open("a", encoding="utf-8") as times:
            of = f" of {shown.symbol.ref}" if isinstance(shown, Function) else ""
            times.write(f"{seconds * 1000:9.2f} ms  {label}{of}\n")
