"""The members that ScriptIntrinsicBlend has for each way to blend."""

from __future__ import annotations

# In the order of runtime/intrinsics/blend.rsh
_MODES = (
    *("Clear", "Src", "Dst", "SrcOver", "DstOver", "SrcIn", "DstIn", "SrcOut", "DstOut", "SrcAtop", "DstAtop"),
    *("Xor", "Multiply", "Add", "Subtract"),
)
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
    return {"blend modes": "\n".join(_MEMBERS.format(name=name, mode=mode) for mode, name in enumerate(_MODES))}
