"""The rules of `rules.toml`."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

_RULES_FILE = Path(__file__).with_name("rules.toml")
DEFAULT_MIN_SDK = 21
DEFAULT_TARGET_SDK = 36

Severity = Literal["error", "warning", "note"]
SEVERITIES = get_args(Severity)  # the gravest first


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
    source: str  # the code or the policy that makes the demand
    severity: Severity = "error"
    from_target: int = 0  # applies from this target SDK on
    always_64: bool = False  # ...and to 64-bit libraries at any target
    only_64: bool = False
    from_device: int = 0  # the first API level that enforces it; every app also installs on the newest
    below_device: int | None = None  # applies if the app installs on a device older than this

    def applies(self, sdk: Sdk, bits: int) -> bool:
        if self.only_64 and bits != 64:
            return False
        if self.below_device is not None and sdk.minimum >= self.below_device:
            return False
        return sdk.target >= self.from_target or (self.always_64 and bits == 64)

    @property
    def api_range(self) -> str:
        """In words."""
        parts = ["64-bit"] if self.only_64 else []
        if self.from_device and self.below_device:
            parts.append(f"devices {self.from_device} to {self.below_device - 1}")
        elif self.from_device:
            parts.append(f"devices from {self.from_device}")
        elif self.below_device:
            parts.append(f"devices below {self.below_device}")
        if self.from_target:
            parts.append(f"target from {self.from_target}" + (" or 64-bit" if self.always_64 else ""))
        return ", ".join(parts) or "always"


RULES = {name: Rule(name, **fields) for name, fields in tomllib.loads(_RULES_FILE.read_text("utf-8")).items()}
