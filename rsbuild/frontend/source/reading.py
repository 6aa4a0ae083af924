"""Tells a script from the other files that end in `.rs` or `.fs`, and from text that clang cannot read."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from rsbuild.errors import InputError

_COMMENT_OR_STRING = re.compile(rb'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"', re.DOTALL)
# Only RenderScript has these. A script may keep its pragmas in a header, so their absence proves nothing.
_RENDERSCRIPT = re.compile(rb"^[ \t]*#[ \t]*pragma[ \t]+(?:version|rs)\b|\bRS_KERNEL\b|\brs_allocation\b", re.MULTILINE)
# Lines that no C has, for each language that shares a suffix.
_LINES_OF = {
    "Rust": (
        rb"(?:pub(?:\([\w ]+\))? +)?(?:(?:async|unsafe|const) +)*fn +\w+ *[(<]|(?:pub +)?(?:mod +\w+ *[;{]|use +\w+::)"
        rb"|pub +(?:struct|enum|trait|const|static|type) |impl[ <]|#!?\[|extern +crate |macro_rules!"
    ),
    "a GLSL shader": (
        rb"# *version +\d|precision +(?:low|medium|high)p |(?:uniform|varying|attribute) +\w+ +\w|layout *\("
        rb"|(?:in|out) +[iu]?vec[234] |gl_Frag(?:Color|Data)\b"
    ),
    "F#": rb"(?:module|namespace|open) +(?:rec +)?[A-Z][\w.]* *=? *\r?$|let +[\w( ]+=",
}
_PATTERNS = {name: re.compile(rb"^[ \t]*(?:%s)" % lines, re.MULTILINE) for name, lines in _LINES_OF.items()}
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def other_language(content: bytes) -> str | None:
    """What the text is written in, if it is plainly not RenderScript."""
    code = _COMMENT_OR_STRING.sub(b"", content.removeprefix(codecs.BOM_UTF8))
    if _RENDERSCRIPT.search(code):
        return None
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(code)), None)


def check_is_script(path: Path, content: bytes) -> None:
    if content.startswith(_WIDE_MARKS):
        raise InputError("this file is saved as UTF-16 or UTF-32", "save it as UTF-8", path)
    if b"\0" in content:
        raise InputError("this file is not text", "a script is C source; bitcode should end in .bc", path)
    if language := other_language(content):
        raise InputError(f"this is {language}, not RenderScript", "point src= at the folder of your scripts", path)
