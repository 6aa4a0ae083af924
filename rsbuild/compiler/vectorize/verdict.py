"""What became of a row, as the report has it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RowVerdict:
    kernel: str
    width: int  # cells at a time
    remarks: tuple[str, ...]  # for a scalar kernel, the first is the reason

    def __str__(self) -> str:
        details = self.remarks if self.width > 1 else self.remarks[1:]
        verdict = f"{self.width} cells at a time" if self.width > 1 else f"scalar, because {self.remarks[0]}"
        return f"{self.kernel}: {verdict}\n" + "".join(f"  {detail}\n" for detail in details)


def left_scalar(kernel: str, reason: str) -> RowVerdict:
    return RowVerdict(kernel, 1, (reason,))
