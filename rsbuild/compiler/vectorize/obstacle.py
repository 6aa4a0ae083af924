"""How any part of widening gives up on a kernel."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction


class Obstacle(Exception):
    """Why a kernel stays scalar. The reason completes the report's "scalar, because ...", which cites the culprits."""

    def __init__(self, reason: str, *culprits: Instruction, advice: str = "") -> None:
        super().__init__(reason)
        self.culprits = culprits
        self.advice = advice  # what the author could change, as a command
