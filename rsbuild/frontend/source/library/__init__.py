"""What a script may use without declaring it: macros, types, constants and functions.

Clang is told only of the names that a script mentions, as it would take longer to read the rest than the script.
"""

from rsbuild.compiler.builtins.signatures import API_LEVELS, WORD_SIZED
from rsbuild.frontend.source.library.headers import HEADER_FOLDER, SDK_HEADERS, macros
from rsbuild.frontend.source.library.levels import explain_missing, levels_to_try
from rsbuild.frontend.source.library.prelude import declarations

__all__ = [
    "API_LEVELS",
    "HEADER_FOLDER",
    "SDK_HEADERS",
    "WORD_SIZED",
    "declarations",
    "explain_missing",
    "levels_to_try",
    "macros",
]
