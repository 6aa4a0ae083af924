"""Leaves one function for each kernel, with no calls but those of builtins, and its variables in SSA form."""

from __future__ import annotations

from rsbuild.compiler.ir.attributes import NO_ATTRIBUTES, Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.compiler.ir.types import VOID
from rsbuild.compiler.passes.debug_lines import add_debug_lines
from rsbuild.compiler.passes.rows import Purpose, Role, find_rows
from rsbuild.model.script import ScriptInfo
from rsbuild.toolchain import llvm

_PASSES = (
    "always_inliner", "global_dead_code_eliminate", "sroa", "instruction_combine", "sroa", "simplify_cfg",
    "aggressive_dce",
)  # fmt: skip
_AGAINST_INLINING = ("noinline", "optnone", "inlinehint")
# `restrict` promises nothing about other work-items, which a barrier lets in.
_PROMISES = ("noalias",)


def item_name(kernel: str) -> str:
    return f"{kernel}.item"


def wrap_kernels(module: Module, info: ScriptInfo) -> None:
    """Calls each kernel from `NAME.item`, as kernels may also call one another, and marks all else for inlining."""
    for function in module.definitions():
        function.linkage = "internal"
        function.qualifiers = [
            word for word in function.qualifiers if word not in ("spir_kernel", "hidden", "protected")
        ]
        function.attributes = function.attributes.without(*_AGAINST_INLINING).plus("alwaysinline")
        for argument in function.arguments:
            argument.attributes = argument.attributes.without(*_PROMISES)
        for call in (instruction for instruction in function.instructions() if instruction.op is Op.CALL):
            call.flags = tuple(word for word in call.flags if word != "spir_kernel")
            call.function_attributes = NO_ATTRIBUTES
    module.named_metadata.pop("opencl.kernels", None)
    for name in ("llvm.used", "llvm.compiler.used"):
        module.globals.pop(name, None)
    for kernel in info.group_kernels:
        body = module.functions[kernel.name]
        arguments = []
        for n, (argument, parameter) in enumerate(zip(body.arguments, kernel.parameters, strict=True)):
            role = Role.SCRATCH if parameter.space == "local" else Role.OTHER
            arguments.append(Purpose(role).parameter(argument.type, f"argument{n}"))
        item = module.add(Function(item_name(kernel.name), VOID, arguments))
        item.attributes = Attributes("convergent", "nounwind")
        builder = Builder(module, item)
        builder.call(body, arguments)
        builder.ret()


def inline_calls(module: Module) -> None:
    """Inlines what is marked for it, and tidies up. No pass here copies a loop's body or consults the machine."""
    add_debug_lines(module)
    with llvm.Unit.generated(to_text(module)) as unit:
        unit.optimize(_PASSES)
        module.replace_contents(parse(unit.text()))
    for row in find_rows(module):  # each cell now holds its region, and however large it is, its row must take it in
        row.cell.attributes = row.cell.attributes.plus("alwaysinline")
