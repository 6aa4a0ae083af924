"""Prints a module as text that both LLVM and `parse` read."""

from __future__ import annotations

from functools import lru_cache

from rsbuild.compiler.ir.attributes import Attribute, read_attribute
from rsbuild.compiler.ir.code import POISON_LANE, Block, Function, Instruction
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import VOID
from rsbuild.compiler.ir.values import Argument, spell

# These precede a function's attributes, and the next follow them, in this order.
_LEADING = ("unnamed_addr", "local_unnamed_addr")
_TRAILING = ("section", "comdat", "align", "gc")


def to_text(module: Module) -> str:
    lines = [f'target datalayout = "{module.data_layout}"', f'target triple = "{module.triple}"', ""]
    lines += [f"{name} = type {body}" for name, body in module.structs.items()]
    lines += module.other
    lines += map(_global, module.globals.values())
    lines += map(function_text, module.functions.values())
    lines.append("")
    lines += [f"attributes {name} = {{ {_group(words)} }}" for name, words in module.attribute_groups.items()]
    for name, refs in module.named_metadata.items():
        encoded = name.encode(errors="surrogateescape")
        escaped = "".join(chr(b) if bytes([b]).isalpha() or b in b"._-$" else f"\\{b:02X}" for b in encoded)
        lines.append(f"!{escaped} = !{{{', '.join(refs)}}}")
    lines += [f"{ref} = {text}" for ref, text in module.metadata.items()]
    return "\n".join(lines) + "\n"


def _group(words: list[str]) -> str:
    """Inside a group, LLVM spells `alignstack(16)` as `alignstack=16`."""
    return " ".join(f"{a.name}={a.value}" if a.name == "alignstack" else a.spelling for a in map(read_attribute, words))


def _words(*words: object) -> str:
    return " ".join([str(word) for word in words if word])


def _global(variable: Global) -> str:
    head = _words(
        variable.linkage,
        *variable.qualifiers,
        f"addrspace({space})" if (space := variable.address.address_space) else "",
        "constant" if variable.constant else "global",
        variable.initializer or variable.type,
    )
    align = [f"align {variable.align}"] if variable.align else []
    return ", ".join([f"{variable.symbol.ref} = {head}", *align, *variable.trailers])


def _rank(attribute: Attribute) -> int:
    if attribute.name in _TRAILING:
        return 1 + _TRAILING.index(attribute.name)
    return -1 if attribute.name in _LEADING else 0


def function_text(function: Function) -> str:
    defined = function.is_defined
    if defined and not function.unread:
        _name_values(function)
    parameters = [_words(a.type, a.attributes, defined and a.ref) for a in function.arguments]
    if function.variadic:
        parameters.append("...")
    header = _words(
        "define" if defined else "declare",
        function.linkage,
        *function.qualifiers,
        function.result,
        f"{function.symbol.ref}({', '.join(parameters)})",
        *(attribute.spelling for attribute in sorted(function.attributes, key=_rank)),
        *(f"{key} {ref}" for key, ref in function.metadata.items() if defined),
    )
    if not defined:
        return header
    if function.unread:
        return "\n".join(["", header + " {", *function.unread[0], "}"])
    lines = ["", header + " {"]
    for block in function.blocks:
        lines.append(block.ref.removeprefix("%") + ":")
        lines += map(_statement, block.instructions)
    return "\n".join([*lines, "}"])


def _name_values(function: Function) -> None:
    """Keeps each name that is unique, and numbers the rest."""
    taken: set[str] = set()
    number = 0
    items: list[Argument | Block | Instruction] = [*function.arguments]
    for block in function.blocks:
        items.append(block)
        items += [i for i in block.instructions if i.type is not VOID]
    for item in items:
        if item.name and item.name not in taken:
            taken.add(item.name)
            item.ref = "%" + spell(item.name)
        else:
            item.ref = f"%{number}"
            number += 1


def _statement(instruction: Instruction) -> str:
    text = _operation(instruction)
    if instruction.align:
        text += f", align {instruction.align}"
    for key, ref in instruction.metadata.items():
        text += f", {key} {ref}"
    return f"  {text}" if instruction.type is VOID else f"  {instruction.ref} = {text}"


@lru_cache(maxsize=1024)
def _mask(indices: tuple[int, ...]) -> str:
    lanes = ", ".join("i32 poison" if n == POISON_LANE else f"i32 {n}" for n in indices)
    return f"<{len(indices)} x i32> <{lanes}>"


def _operation(i: Instruction) -> str:
    op, operands = i.op, i.operands
    head = f"{op.text} {' '.join(i.flags)}" if i.flags else op.text
    if op.is_binary:
        return f"{head} {i.type.text} {i.left.ref}, {i.right.ref}"
    if op.is_cast:
        return f"{head} {i.source!r} to {i.type.text}"
    if op.is_comparison:
        return f"{head} {i.predicate.text} {i.left!r}, {i.right.ref}"
    if op is Op.CALL:
        arguments = (_words(a.type, i.attributes_of(n), a.ref) for n, a in enumerate(i.arguments))
        return _words(head, i.type, i.signature, f"{operands[-1].ref}({', '.join(arguments)})", i.function_attributes)
    if op is Op.PHI:
        return f"{head} {i.type} " + ", ".join(f"[ {value.ref}, {block.ref} ]" for value, block in i.incoming)
    if op is Op.SWITCH:
        default, *cases = (f"{value!r}, label {block.ref}" for value, block in zip(operands, i.blocks, strict=True))
        return f"switch {default} [ {' '.join(cases)} ]"
    if op.is_debug:
        return f"{op}({operands[0]!r}{i.debug_text}"
    parts = [repr(operand) for operand in operands]
    if op is Op.BR:
        parts += [f"label {block.ref}" for block in i.blocks]
    elif op in (Op.LOAD, Op.ALLOCA, Op.GETELEMENTPTR):
        parts.insert(0, i.type.text if op is Op.LOAD else i.element.text)
    elif op is Op.SHUFFLEVECTOR:
        parts.append(_mask(i.indices))
    elif op is Op.RET and not parts:
        parts = ["void"]
    else:
        parts += map(str, i.indices)
    return _words(head, i.update.text, ", ".join(parts), i.ordering)
