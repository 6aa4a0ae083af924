"""Finds the line of a script at which its library faulted."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path, PurePosixPath

from elftools.common.exceptions import DWARFError, ELFError
from elftools.elf.elffile import ELFFile

from rsbuild.model.configuration import unstripped_path
from rsbuild.wording import printable


def source_line(library: Path, address: int) -> str | None:
    """Such as `blur.rs:12`, from the line table in the unstripped copy beside the library, if there is one."""
    try:
        with unstripped_path(library).open("rb") as file:
            return _look_up(ELFFile(file), address)
    except (OSError, ELFError, DWARFError):
        return None  # the fault matters more


def _look_up(elf: ELFFile, address: int) -> str | None:
    dwarf = elf.get_dwarf_info()
    for program in filter(None, map(dwarf.line_program_for_CU, dwarf.iter_CUs())):
        rows = (entry.state for entry in program.get_entries() if entry.state)
        for row, following in pairwise(rows):
            if row.line and not row.end_sequence and row.address <= address < following.address:
                first = 0 if program["version"] >= 5 else 1  # the number of the first file
                name = program["file_entry"][row.file - first].name.decode(errors="replace")
                return f"{printable(PurePosixPath(name).name)}:{row.line}"
    return None
