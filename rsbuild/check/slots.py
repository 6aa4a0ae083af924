"""A script's slots, read from the text of its `.rs.info` in any format that an SDK has written."""

from __future__ import annotations

import re
from dataclasses import dataclass

from rsbuild.model.limits import INFO_LINE_BYTES
from rsbuild.model.script import ScriptInfo

_ORDER = ("exportVarCount", "exportFuncCount", "exportForEachCount", "exportReduceCount", "objectSlotCount")
_KERNEL = re.compile(r"(\d{1,10}) - (\S+)", re.ASCII)
_REDUCTION = re.compile(r"(\d{1,10}) - (\d{1,10})" + r" - (\S+)" * 6, re.ASCII)
_NUMBER = re.compile(r"(\d{1,10})", re.ASCII)


class BadInfo(Exception):
    """The runtime would not get through the text."""


@dataclass(frozen=True)
class Slots:
    variables: tuple[str, ...]
    invokables: tuple[str, ...]
    kernels: tuple[tuple[str, int], ...]  # with their signatures
    reductions: tuple[tuple[str, tuple[str, ...]], ...]  # with their functions
    objects: tuple[int, ...]
    has_reduce_line: bool = True

    def numbered(self) -> list[tuple[str, int, str]]:
        """Kind, number and name: all that generated Java depends on."""
        kinds = {
            "variable": self.variables,
            "invokable": self.invokables,
            "kernel": tuple(name for name, _ in self.kernels),
            "reduction": tuple(name for name, _ in self.reductions),
        }
        return [(kind, number, name) for kind, names in kinds.items() for number, name in enumerate(names)]

    def lines(self) -> list[str]:
        """Everything that must agree between two builds of a script, in words."""
        signatures = {("kernel", name): f" (signature {signature})" for name, signature in self.kernels}
        lines = [f"{kind} {number} {name}{signatures.get((kind, name), '')}" for kind, number, name in self.numbered()]
        return lines + [f"object in variable {number}" for number in self.objects]


def slots_of(info: ScriptInfo) -> Slots:
    return Slots(
        tuple(variable.name for variable in info.variables),
        tuple(invokable.symbol for invokable in info.invokables),
        tuple((kernel.name, int(kernel.signature)) for kernel in info.kernels),
        tuple((reduction.name, ()) for reduction in info.reductions),
        info.object_slots,
    )


def parse_slots(text: str) -> Slots:
    """Reads as far as libRSSupport does, which is up to the object slots. Formats differ mostly in what follows."""
    lines = text.split("\n")
    blocks: dict[str, list[str]] = {}
    position = 0
    for header in _ORDER:
        found = re.fullmatch(header + r": (\d{1,10})", lines[position], re.ASCII)
        if not found and header == "exportReduceCount":
            continue
        if not found:
            raise BadInfo(f"line {position + 1} should give {header}, but is {lines[position][:80]!r}")
        start, position = position + 1, position + 1 + int(found[1])
        if position >= len(lines):
            raise BadInfo(f"it ends before the {found[1]} lines that {header} announces")
        blocks[header] = lines[start:position]
    for number, line in enumerate(lines[:position], 1):
        if len(line.encode()) > INFO_LINE_BYTES:
            raise BadInfo(f"line {number} is longer than {INFO_LINE_BYTES} bytes")
    return Slots(
        tuple(blocks["exportVarCount"]),
        tuple(blocks["exportFuncCount"]),
        tuple((name, int(signature)) for signature, name in _fields(_KERNEL, blocks["exportForEachCount"])),
        tuple(_reduction(*fields[2:]) for fields in _fields(_REDUCTION, blocks.get("exportReduceCount", []))),
        tuple(int(number) for (number,) in _fields(_NUMBER, blocks["objectSlotCount"])),
        "exportReduceCount" in blocks,
    )


def _fields(pattern: re.Pattern[str], lines: list[str]) -> list[tuple[str, ...]]:
    rows = []
    for line in lines:
        if not (found := pattern.fullmatch(line)):
            raise BadInfo(f"the line {line[:80]!r} is malformed")
        rows.append(found.groups())
    return rows


def _reduction(
    name: str, initializer: str, accumulator: str, combiner: str, outconverter: str, halter: str
) -> tuple[str, tuple[str, ...]]:
    if halter != ".":
        raise BadInfo(f"reduction {name} has a halter, which no runtime supports")
    functions = (initializer, f"{accumulator}.expand", combiner, outconverter)
    return name, tuple(function for function in functions if function != ".")
