"""Prints a module as text that both LLVM and `parse` read."""

from __future__ import annotations

from rsbuild.compiler.ir.attributes import Attribute, Attributes, read_attribute
from rsbuild.compiler.ir.code import POISON_LANE, Function, Instruction
from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import VOID
from rsbuild.compiler.ir.values import spell

# These precede a function's attributes, and the next follow them, in this order.
_LEADING = ("unnamed_addr", "local_unnamed_addr")
_TRAILING = ("section", "comdat", "align", "gc")
_TYPE_FIRST = (Op.LOAD, Op.ALLOCA, Op.GETELEMENTPTR)


def to_text(module: Module) -> str:
    lines = [f'target datalayout = "{module.data_layout}"', f'target triple = "{module.triple}"', ""]
    lines += [f"{name} = type {body}" for name, body in module.structs.items()]
    lines += module.other
    lines += map(_global, module.globals.values())
    lines += map(function_text, module.functions.values())
    lines.append("")
    lines += [f"attributes {name} = {{ {_group(*words)} }}" for name, words in module.attribute_groups.items()]
    lines += [f"!{_escaped(name)} = !{{{', '.join(refs)}}}" for name, refs in module.named_metadata.items()]
    lines += [f"{ref} = {text}" for ref, text in module.metadata.items()]
    return "\n".join(lines) + "\n"


@remembered
def _group(*words: str) -> str:
    """Inside a group, LLVM spells `alignstack(16)` as `alignstack=16`."""
    return " ".join(f"{a.name}={a.value}" if a.name == "alignstack" else a.spelling for a in map(read_attribute, words))


@remembered
def _escaped(name: str) -> str:
    encoded = name.encode(errors="surrogateescape")
    return "".join(chr(b) if bytes([b]).isalpha() or b in b"._-$" else f"\\{b:02X}" for b in encoded)


def _words(*words: str) -> str:
    return " ".join(filter(None, words))


def _global(variable: Global) -> str:
    head = _words(
        variable.linkage,
        *variable.qualifiers,
        f"addrspace({space})" if (space := variable.address.address_space) else "",
        "constant" if variable.constant else "global",
        str(variable.initializer or variable.type),
    )
    align = [f"align {variable.align}"] if variable.align else []
    return ", ".join([f"{variable.symbol.ref} = {head}", *align, *variable.trailers])


def _rank(attribute: Attribute) -> int:
    if attribute.name in _TRAILING:
        return 1 + _TRAILING.index(attribute.name)
    return -1 if attribute.name in _LEADING else 0


@remembered
def _in_order(attributes: Attributes) -> str:
    return " ".join(attribute.spelling for attribute in sorted(attributes, key=_rank))


def function_text(function: Function) -> str:
    if not function.is_defined:
        return f"declare {_header(function)}"
    body = function.unread.text if function.unread else _body(function)  # first, as it names the parameters
    attachments = [f"{key} {ref}" for key, ref in function.metadata.items()]
    return _words("\ndefine", _header(function), *attachments, f"{{{body}\n}}")


def _header(function: Function) -> str:
    is_defined = function.is_defined
    parameters = [_words(a.type.text, a.attributes.text, a.ref if is_defined else "") for a in function.arguments]
    if function.variadic:
        parameters.append("...")
    signature = f"{function.result.text} {function.symbol.ref}({', '.join(parameters)})"
    return _words(function.linkage, *function.qualifiers, signature, _in_order(function.attributes))


def _body(function: Function) -> str:
    _name_values(function)
    lines = [""]
    for block in function.blocks:
        lines.append(f"{block.ref[1:]}:")
        lines += [_statement(instruction) for instruction in block.instructions]
    return "\n".join(lines)


def _name_values(function: Function) -> None:
    """Keeps each name that is unique, and numbers the rest."""
    taken = {""}
    number = 0
    for item in function.named_things():
        if item.name in taken:
            item.ref = f"%{number}"
            number += 1
        else:
            taken.add(item.name)
            item.ref = "%" + spell(item.name)


def _statement(instruction: Instruction) -> str:
    op = instruction.op
    head = " ".join([op.text, *instruction.flags]) if instruction.flags else op.text
    text = _PRINTERS.get(op, _any_other)(instruction, head)
    if instruction.align:
        text += f", align {instruction.align}"
    if instruction.metadata:
        for key, ref in instruction.metadata.items():
            text += f", {key} {ref}"
    return f"  {text}" if instruction.type is VOID else f"  {instruction.ref} = {text}"


@remembered
def _mask(indices: tuple[int, ...]) -> str:
    lanes = ", ".join("i32 poison" if n == POISON_LANE else f"i32 {n}" for n in indices)
    return f"<{len(indices)} x i32> <{lanes}>"


# Each of these is given an instruction, and its opcode and flags as text.


def _binary(i: Instruction, head: str) -> str:
    left, right = i.operands
    return f"{head} {i.type.text} {left.ref}, {right.ref}"


def _comparison(i: Instruction, head: str) -> str:
    left, right = i.operands
    return f"{head} {i.predicate.text} {left.type.text} {left.ref}, {right.ref}"


def _cast(i: Instruction, head: str) -> str:
    (source,) = i.operands
    return f"{head} {source.type.text} {source.ref} to {i.type.text}"


def _shuffle(i: Instruction, head: str) -> str:
    left, right = i.operands
    return f"{head} {left.type.text} {left.ref}, {right.type.text} {right.ref}, {_mask(i.indices)}"


def _call(i: Instruction, head: str) -> str:
    *arguments, callee = i.operands
    texts = [f"{a.type.text} {a.ref}" for a in arguments]
    for position, attributes in i.argument_attributes.items():
        if position < len(arguments):
            texts[position] = _words(arguments[position].type.text, attributes.text, arguments[position].ref)
    return _words(head, i.type.text, i.signature, f"{callee.ref}({', '.join(texts)})", i.function_attributes.text)


def _phi(i: Instruction, head: str) -> str:
    return f"{head} {i.type.text} " + ", ".join([f"[ {value.ref}, {block.ref} ]" for value, block in i.incoming])


def _branch(i: Instruction, head: str) -> str:
    if not i.operands:
        return f"{head} label {i.blocks[0].ref}"
    yes, no = i.blocks
    return f"{head} {i.condition!r}, label {yes.ref}, label {no.ref}"


def _switch(i: Instruction, head: str) -> str:
    default, *cases = (f"{value!r}, label {block.ref}" for value, block in zip(i.operands, i.blocks, strict=True))
    return f"{head} {default} [ {' '.join(cases)} ]"


def _return(i: Instruction, head: str) -> str:
    return f"{head} {i.returned or VOID!r}"


def _debug_record(i: Instruction, head: str) -> str:
    return f"{head}({i.operands[0]!r}{i.debug_text}"


def _any_other(i: Instruction, head: str) -> str:
    parts = [f"{operand.type.text} {operand.ref}" for operand in i.operands]
    if i.op in _TYPE_FIRST:
        parts.insert(0, i.type.text if i.op is Op.LOAD else i.element.text)
    if i.indices:
        parts += map(str, i.indices)
    if i.ordering:
        return _words(head, i.update.text, ", ".join(parts), i.ordering)
    return f"{head} {', '.join(parts)}" if parts else head


_PRINTERS = {
    **{op: _binary for op in Op if op.is_binary},
    **{op: _comparison for op in Op if op.is_comparison},
    **{op: _cast for op in Op if op.is_cast},
    **{op: _debug_record for op in Op if op.is_debug},
    Op.SHUFFLEVECTOR: _shuffle,
    Op.CALL: _call,
    Op.PHI: _phi,
    Op.BR: _branch,
    Op.SWITCH: _switch,
    Op.RET: _return,
}
