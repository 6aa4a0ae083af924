"""What became of each kernel, in a script author's terms."""

from __future__ import annotations

from dataclasses import dataclass


class Obstacle(Exception):
    """Why a kernel stays scalar. The message completes the sentence "It runs one cell at a time because ..."."""


@dataclass(frozen=True)
class Verdict:
    kernel: str
    width: int  # cells at a time
    remarks: tuple[str, ...]  # for a scalar kernel, the one reason

    def __str__(self) -> str:
        if self.width == 1:
            return f"{self.kernel}: scalar, because {self.remarks[0]}\n"
        return f"{self.kernel}: {self.width} cells at a time\n" + "".join(f"  {remark}\n" for remark in self.remarks)
