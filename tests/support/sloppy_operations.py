"""Gets sloppy operations into optimised bitcode intact.

clang would exploit them before rsbuild saw them, and then there would be no right answer. So C code writes
`int_div(a, b)`, `uchar4_shl(p, q)`, `to_short(f)` or `unbounded(array)[n]`. clang sees a line of assembly, about which
it can assume nothing, and `reveal` replaces that with the instruction that the plain operator gives.
"""

import re

OPERATORS = {"div": "/", "rem": "%", "shl": "<<", "shr": ">>"}
_SIGNED = {"div": "sdiv", "rem": "srem", "shl": "shl", "shr": "ashr", "to": "fptosi"}
_UNSIGNED = {"div": "udiv", "rem": "urem", "shl": "shl", "shr": "lshr", "to": "fptoui"}
_TYPES = ("char", "uchar", "short", "ushort", "int", "uint", "int64_t", "uint64_t", "int2", "uchar4")
_HIDDEN = re.compile(r'(?:tail )?call (.+?) asm "(\w+)", "[=r,]+"\((.+)\) #\d+(, !dbg !\d+)?.*')
_ARITHMETIC = re.compile(r"= (add|sub|mul) (?=(<\d x )?i(32|64)\b)")


def _hide(head, type, instruction, *operands):
    inputs = ", ".join(f'"r"({operand})' for operand in operands)
    return f'#define {head} ({{ {type} hidden; __asm__("{instruction}" : "=r"(hidden) : {inputs}); hidden; }})\n'


def _macros():
    yield _hide("unbounded(array)", "__typeof__(&array[0])", "bitcast", "&array[0]")
    for type in _TYPES:
        instructions = _UNSIGNED if type.startswith("u") else _SIGNED
        yield _hide(f"to_{type}(a)", type, instructions["to"], "a")
        for name in OPERATORS:
            yield _hide(f"{type}_{name}(a, b)", type, instructions[name], f"({type})(a)", f"({type})(b)")


def _plain_macros():
    yield "#define unbounded(array) (array)\n"
    for type in _TYPES:
        yield f"#define to_{type}(a) (({type})(a))\n"
        for name, operator in OPERATORS.items():
            yield f"#define {type}_{name}(a, b) (({type})(({type})(a) {operator} ({type})(b)))\n"


MACROS = "".join(_macros())
PLAIN = "".join(_plain_macros())  # for source, which rsbuild sees before any optimiser does


def reveal(path):
    """Rewrites textual IR. Arithmetic, which was compiled to wrap, gets the `nsw` that it has in real bitcode."""

    def instruction(found):
        type, name, operands, place = found.groups("")
        if name in ("fptosi", "fptoui", "bitcast"):
            return f"{name} {operands.replace(' nonnull', '')} to {type}{place}"
        return f"{name} {operands.replace(f', {type} ', ', ')}{place}"

    path.write_text(_ARITHMETIC.sub(r"= \1 nsw ", _HIDDEN.sub(instruction, path.read_text())))
    return path
