"""Gets sloppy operations into optimised bitcode intact.

An optimiser would exploit them before rsbuild saw them, and then there would be no right answer. So C code writes
`int_div(a, b)`, `uchar4_shl(p, q)`, `to_short(f)` or `unbounded(array)[n]`. `hide` turns each such operation into a
call, about which the optimiser can assume nothing, and `reveal` turns it back afterwards.
"""

from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Constant, number_of

OPERATORS = {"div": "/", "rem": "%", "shl": "<<", "shr": ">>"}
_TYPES = ("char", "uchar", "short", "ushort", "int", "uint", "int64_t", "uint64_t", "int2", "uchar4")
_PURE = Attributes("memory(none)", "nounwind", "willreturn")
_HIDDEN, _UNBOUNDED = "hidden.", "hidden_array"


def _operations():
    for type in _TYPES:
        yield f"#define to_{type}(a) (({type})(a))\n"
        for name, operator in OPERATORS.items():
            yield f"#define {type}_{name}(a, b) (({type})(({type})(a) {operator} ({type})(b)))\n"


# For source, which rsbuild sees before any optimiser does.
PLAIN = "#define unbounded(array) (array)\n" + "".join(_operations())
# For bitcode.
MACROS = (
    f"__attribute__((const)) void *{_UNBOUNDED}(const void *);\n"
    f"#define unbounded(array) ((__typeof__(&array[0])){_UNBOUNDED}(array))\n" + "".join(_operations())
)


def _may_be_undefined(instruction):
    if instruction.op.is_division or instruction.op in (Op.SHL, Op.LSHR, Op.ASHR):
        number = number_of(instruction.right) if isinstance(instruction.right, Constant) else None
        return number is None or not (
            number > 0 if instruction.op.is_division else 0 <= number < instruction.type.scalar.bits
        )
    return instruction.op in (Op.FPTOSI, Op.FPTOUI)


def hide(module):
    """Also makes arithmetic wrap."""

    def rule(builder, old):
        if old.op.is_integer_arithmetic:
            old.flags = ()
        if not _may_be_undefined(old):
            return builder.emit(old)
        name = f"{_HIDDEN}{old.op.name}.{old.type.suffix}.{old.source.type.suffix}"
        call = builder.call(module.declare(name, old.type, [v.type for v in old.operands], _PURE), old.operands)
        call.metadata = old.metadata
        return call

    for function in module.definitions():
        rewrite(module, function, rule)


def reveal(module):
    """Arithmetic also gets the `nsw` that it has in real bitcode."""

    def rule(builder, old):
        if old.callee == _UNBOUNDED:
            return old.arguments[0]
        if old.callee.startswith(_HIDDEN):
            plain = Instruction(Op[old.callee.split(".")[1]], old.type, old.arguments)
            plain.metadata = old.metadata
            return builder.emit(plain)
        if old.op in (Op.ADD, Op.SUB, Op.MUL) and old.type.scalar.bits >= 32 and not old.flags:
            old.flags = ("nsw",)
        return builder.emit(old)

    for function in module.definitions():
        rewrite(module, function, rule)
    module.functions = {name: f for name, f in module.functions.items() if not name.startswith((_HIDDEN, _UNBOUNDED))}
