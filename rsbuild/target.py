"""Targets: everything that differs between ABIs, read from TOML files."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path

_PACKAGE = Path(__file__).parent
BUNDLED = _PACKAGE / "targets" if (_PACKAGE / "targets").is_dir() else _PACKAGE.parent / "targets"


@dataclass(frozen=True)
class Target:
    name: str
    description: str
    abi: str  # the jniLibs folder; empty for a target that is not Android's
    bits: int
    triple: str
    cpu: str
    features: str
    runtime_folder: str  # within runtime=
    allocation_state_offset: int  # of an Allocation's type pointer
    allocation_lod_offset: int  # of its first level of detail
    aliases: tuple[str, ...] = ()
    in_all: bool = False
    full_precision_features: str = ""  # replaces `features` where the vector unit flushes subnormals
    core_library: str = "libclcore.bc"
    handles_on_stack: bool = False  # the runtime takes object handles by value
    vector_bits: int = 0
    vector_registers: int = 0
    vector_doubles: bool = False
    vector_division: bool = False  # float division and square root have vector instructions
    rounding: bool = False  # floor, ceil, trunc and rint are instructions
    fma: bool = False


def find_target(name: str) -> Target:
    def fields(stem: str) -> dict[str, object]:
        data = tomllib.loads((BUNDLED / f"{stem}.toml").read_text())
        del data["format"]
        return {**fields(data.pop("extends")), **data} if "extends" in data else data

    data = fields(name)
    return Target(**{**data, "name": name, "aliases": tuple(data.get("aliases", ()))})
