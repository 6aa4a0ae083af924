"""Writes NAME.h."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path
from string import Template

from rsbuild.bindings.c.definitions import shared_types
from rsbuild.bindings.c.interface import CFunction, functions, prefix, typedefs
from rsbuild.bindings.c.names import parameter_names, spelled_out
from rsbuild.model.script import ScriptInfo
from rsbuild.runtime import intrinsics

_FROM_BITCODE = "Where the bitcode has lost an integer's signedness, it is declared signed."
_FROM_SOURCE = "Types and names are those of the script's source."
_TEMPLATE = """\
/* The script {title}, as a library that needs no RenderScript. Written by rsbuild; do not edit.
 *
 * Calls finish their work before they return, and may come from any thread. Calls into one library take turns,
 * whichever instance they are for. A buffer given to a launch is used only during that call. One given to a
 * variable or an invokable must stay valid while the script can still use it; its descriptor need not.
 * {exactness} A half is passed as its bits.
 */
#ifndef RSBUILD_SCRIPT_{guard}
#define RSBUILD_SCRIPT_{guard}

#ifdef RSBUILD_PREFIX_{prefix}
#error "another script's functions also begin with {prefix}_: rename one script, or build both together"
#endif
#define RSBUILD_PREFIX_{prefix}

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

{types}{typedefs}
/* An instance of the script. */
typedef struct {prefix}_script {prefix}_script;
{declarations}{helpers}
#ifdef __cplusplus
}}
#endif

#endif
"""


def header_text(info: ScriptInfo) -> str:
    return _TEMPLATE.format(
        title=_harmless(info.name),
        guard=spelled_out(info.name),
        prefix=prefix(info),
        types=shared_types(),
        typedefs=typedefs(info).text(),
        exactness=_FROM_SOURCE if info.from_source else _FROM_BITCODE,
        declarations="".join(map(_declaration, functions(info))),
        helpers=_intrinsic_functions() if info.name == intrinsics.NAME else "",
    )


def _intrinsic_functions() -> str:
    """Inline functions, which give the script's invokables the arguments that C programs have."""
    modes = ",\n".join(f"    RSBUILD_BLEND_{mode.upper()}" for mode in intrinsics.BLEND_MODES)
    text = Path(__file__).with_name("intrinsics.h.in").read_text(encoding="utf-8")
    return Template(text).substitute(blend_modes=modes)


def _declaration(function: CFunction) -> str:
    lines = [_harmless(line) for line in function.comment.split("\n")]
    comment = "\n/* " + "\n * ".join(lines) + " */\n" if function.comment else ""
    start = f"{function.result}{function.name}("
    names = parameter_names(parameter.name for parameter in function.parameters)
    declared = [parameter.pattern.format(name) for parameter, name in zip(function.parameters, names, strict=True)]
    # Wrapping breaks only at ordinary spaces, so each parameter stays whole.
    parameters = ", ".join(text.replace(" ", "\N{NBSP}") for text in declared) or "void"
    wrapped = textwrap.fill(
        f"{parameters});",
        120,
        initial_indent=start,
        subsequent_indent=" " * min(len(start), 60),
        break_long_words=False,
    )
    return comment + wrapped.replace("\N{NBSP}", " ") + "\n"


def _harmless(text: str) -> str:
    """Keeps a script's names from ending a comment, starting one, or forming a trigraph."""
    return re.sub(r"[^ -~]|[/?\\]", "_", text)
