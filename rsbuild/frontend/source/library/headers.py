"""What the preprocessor is given: predefined macros, and the headers that scripts include by name."""

from __future__ import annotations

from pathlib import Path

# The SDK's headers are empty here, since everything in them is declared on demand.
HEADER_FOLDER = Path(__file__).with_name("include")
SDK_HEADERS = frozenset(header.name for header in HEADER_FOLDER.iterdir())

_ALWAYS = {
    "RS_KERNEL": "__attribute__((kernel))",
    "NULL": "((void *)0)",
    "bool": "_Bool",
    "true": "1",
    "false": "0",
    "__bool_true_false_are_defined": "1",
    # A script's `long` has 64 bits, whatever the word size.
    "__LONG_MAX__": "9223372036854775807L",
    "__LONG_WIDTH__": "64",
    "__SIZEOF_LONG__": "8",
}


def macros(api: int, bits: int) -> dict[str, str]:
    """Those that every script has, with their values."""
    return {"RS_VERSION": str(api), **_ALWAYS, **({"__LP64__": "1"} if bits == 64 else {})}
