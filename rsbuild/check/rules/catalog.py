"""The rules of `rules.toml`."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

_RULES_FILE = Path(__file__).with_name("rules.toml")
DEFAULT_MIN_SDK = 21
DEFAULT_TARGET_SDK = 36

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Sdk:
    minimum: int = DEFAULT_MIN_SDK
    target: int = DEFAULT_TARGET_SDK


@dataclass(frozen=True)
class Rule:
    id: str
    demand: str
    consequence: str
    fix: str
    severity: Severity = "error"
    from_target: int = 0  # applies from this target SDK on
    always_64: bool = False  # ...and to 64-bit libraries at any target
    only_64: bool = False
    below_device: int | None = None  # applies if the app installs on a device older than this

    def applies(self, sdk: Sdk, bits: int) -> bool:
        if self.only_64 and bits != 64:
            return False
        if self.below_device is not None and sdk.minimum >= self.below_device:
            return False
        return sdk.target >= self.from_target or (self.always_64 and bits == 64)


RULES = {name: Rule(name, **fields) for name, fields in tomllib.loads(_RULES_FILE.read_text("utf-8")).items()}
