"""The largest input that rsbuild accepts."""

from rsbuild.errors import InputError

MIB = 2**20
BITCODE_BYTES = 16 * MIB
TEXT_BYTES = 64 * MIB  # of textual IR or generated Java
SOURCE_BYTES = 8 * MIB  # of a source file or a header
DATA_BYTES = 256 * MIB  # of all a script's global variables together, and of any one cell or accumulator
INFO_LINE_BYTES = 498  # the runtime reads `.rs.info` in pieces of 499 bytes, newline included


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{what} takes {size:,} bytes, which is over the limit of {limit // MIB} MiB",
            "split the script, or move large tables into allocations",
        )
