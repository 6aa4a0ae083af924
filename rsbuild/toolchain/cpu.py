"""Asks clang about processors. It is the LLVM that compiles scripts, and starts faster than llvmlite loads."""

from __future__ import annotations

import itertools
import re
import shlex
from dataclasses import replace
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.model.target import Target
from rsbuild.toolchain import zig
from rsbuild.wording import suggestion


def this_cpu(triple: str, native_flag: str) -> tuple[str, list[str]]:
    """LLVM's name for this machine's processor, and each feature that it has (+) or lacks (-)."""
    result = zig.run("clang", [f"--target={triple}", native_flag, "-###", "-c", "-x", "c", "-"]).require_success()
    pairs = list(itertools.pairwise(shlex.split(result.messages.splitlines()[-1])))
    return dict(pairs)["-target-cpu"], sorted(value for flag, value in pairs if flag == "-target-feature")


def verify_machine(target: Target, path: Path) -> None:
    """LLVM ignores a processor or feature that it does not know, or aborts. A trial compilation finds them first."""
    trial = f'_Static_assert(sizeof(void *) * 8 == {target.bits}, "word size"); void f(void) {{}}'
    for features in dict.fromkeys(
        [target.features, *filter(None, (target.full_precision_features, target.crowded_features))]
    ):
        for feature in filter(None, features.split(",")):
            if feature[0] not in "+-":
                raise InputError(f"feature {feature!r} has no sign", f"write +{feature} or -{feature}", path)
        flags = zig.machine_flags(target.triple, target.cpu, features)
        complaint = zig.run("clang", [*flags, "-S", "-x", "c", "-", "-o", "-"], trial).messages
        if complaint:
            raise _explain(complaint, target, path)
    if target.tuning and target.is_generic:
        verify_machine(replace(target, cpu=target.tuning, tuning=""), path)


def _explain(complaint: str, target: Target, path: Path) -> InputError:
    if known := re.search(r"valid target CPU values are: (.*)", complaint):
        note = suggestion(target.cpu, known[1].split(", "))
        return InputError(f"{target.triple} has no cpu {target.cpu!r}", note, path)
    if unknown := re.search(r"'(.*)' is not a recognized feature", complaint):
        return InputError(f"{target.triple} has no feature {unknown[1]!r}", "use LLVM's names, as in -mattr", path)
    if "word size" in complaint:
        return InputError(f"`bits` is {target.bits}, which is not the word size of {target.triple}", place=path)
    return InputError(f"LLVM refuses this target: {complaint.splitlines()[0].rpartition('error: ')[2]}", place=path)
