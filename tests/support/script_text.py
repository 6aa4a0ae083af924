"""Small RenderScript modules, written as text."""

from rsbuild.frontend.bitcode.read import read_script
from tests.support.places import FIXTURES

CONFORMANCE = FIXTURES / "conformance"
TRIPLES = {32: "armv7-none-linux-gnueabi", 64: "aarch64-none-linux-gnueabi"}


def _node(value):
    if isinstance(value, str):
        return '!"' + "".join(f"\\{byte:02X}" for byte in value.encode(errors="surrogateescape")) + '"'
    return "null" if value is None else "!{" + ", ".join(map(_node, value)) + "}"


def module_text(code="", bits=32, **nodes):
    """Each keyword is a named node without its `#`. An entry is a tuple, or a string that stands for a 1-tuple."""
    return f'target triple = "{TRIPLES[bits]}"\n{code}\n{metadata_text(nodes)}'


def metadata_text(nodes, number=0):
    lines = []
    for name, entries in nodes.items():
        lines.append(f"!\\23{name} = !{{{', '.join(f'!{number + n}' for n in range(len(entries)))}}}")
        for entry in entries:
            lines.append(f"!{number} = {_node((entry,) if isinstance(entry, str) else entry)}")
            number += 1
    return "\n".join(lines) + "\n"


def define(name, parameters="", result="void", linkage=""):
    returned = "void" if result == "void" else f"{result} zeroinitializer"
    return f'define {linkage} {result} @"{name}"({parameters}) {{ ret {returned} }}\n'


def conformance_info(name, bits):
    return read_script(CONFORMANCE / f"bc{bits}" / f"{name}.bc", bits)[0]


def java_source(modules, segment=1000):
    """`modules` maps "32" and "64", or "" for early front ends, to bitcode."""
    text = "/* Généré */\npublic class scriptBitCode {\n"
    for width, data in modules.items():
        text += f"    public static byte[] getBitCode{width}() {{ return null; }}\n"
        for number, start in enumerate(range(0, len(data), segment)):
            numbers = "".join(f"{(byte ^ 128) - 128:5}," for byte in data[start : start + segment])
            text += f"    private static byte[] getSegment{width}_{number}() {{\n"
            text += f"        byte[] data = {{\n{numbers}\n        }};\n        return data;\n    }}\n"
        text += f"    private static int bitCode{width}Length = {len(data)};\n"
    return text + "}\n"
