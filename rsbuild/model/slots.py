"""The numbers by which generated Java reaches a script's exports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rsbuild.model.script import ScriptInfo


def slot_lines(info: ScriptInfo) -> list[str]:
    kinds = {
        "variable": [variable.name for variable in info.variables],
        "invokable": [invokable.name for invokable in info.invokables],
        # Slot 0 is kept for `root`. Old bitcode lists no kernels at all if the script has none.
        "kernel": [kernel.name for kernel in info.kernels] or ["root"],
        "reduction": [reduction.name for reduction in info.reductions],
    }
    return [f"{kind} {number} {name}" for kind, names in kinds.items() for number, name in enumerate(names)]


def slot_differences(versions: Mapping[str, ScriptInfo]) -> list[str]:
    """A line for each slot that not all of the labelled versions have."""
    slots = {label: slot_lines(info) for label, info in versions.items()}
    common = set.intersection(*map(set, slots.values()))
    return [f"only {label}: {line}" for label, lines in slots.items() for line in lines if line not in common]
