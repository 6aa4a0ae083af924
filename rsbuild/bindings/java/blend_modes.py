"""The members that ScriptIntrinsicBlend has for each way to blend."""

from __future__ import annotations

from rsbuild.runtime.intrinsics import BLEND_MODES

_MEMBERS = """\
public void forEach{name}(Allocation source, Allocation destination) {{
    launch({mode}, source, destination, null);
}}

public void forEach{name}(Allocation source, Allocation destination, Script.LaunchOptions options) {{
    launch({mode}, source, destination, options);
}}

public Script.KernelID getKernelID{name}() {{
    return kernel({mode}, READS | WRITES);
}}
"""


def members() -> dict[str, str]:
    names = (mode.title().replace("_", "") for mode in BLEND_MODES)
    return {"blend modes": "\n".join(_MEMBERS.format(name=name, mode=mode) for mode, name in enumerate(names))}
