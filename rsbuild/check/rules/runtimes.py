"""Holds script libraries to the runtime that will load them."""

from __future__ import annotations

from collections.abc import Iterator

from rsbuild.check.android.platform import JAVA_RUNTIME, RUNTIME
from rsbuild.check.elf.library import Library
from rsbuild.check.subject import Surroundings
from rsbuild.check.violation import Violation

_ANY_RUNTIME = "rsScriptForEach"  # exported by every release of the SDK's runtime
_REDUCING_RUNTIME = "rsScriptReduce"  # and by those that read the line exportReduceCount
_SDK_JNI = "librsjni_androidx.so"  # ships wherever the SDK's classes in androidx.renderscript do


def check_runtime(name: str, library: Library, around: Surroundings) -> Iterator[Violation]:
    if name == JAVA_RUNTIME and _SDK_JNI in around.shipped:
        yield Violation("two-runtimes", f"is in one app with the SDK's {_SDK_JNI}")
    if library.slots is None:
        return
    runtime, has_line = around.shipped.get(RUNTIME), library.slots.has_reduce_line
    if runtime is None or _ANY_RUNTIME not in runtime.exports:
        if not has_line:
            fact = "its .rs.info lacks exportReduceCount, which today's runtime demands"
            yield Violation("script-runtime", fact, certain=False)
    elif has_line != (_REDUCING_RUNTIME in runtime.exports):
        has, wants = ("has", "rejects") if has_line else ("lacks", "demands")
        yield Violation("script-runtime", f"its .rs.info {has} exportReduceCount, which the runtime beside it {wants}")
