"""What `rsbuild info` says about a script, as rows of text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rsbuild.model.script import DataType, Kernel, Parameter, Reduction, ScriptInfo, Signature, Variable, spelling

_SPECIAL = (Signature.CONTEXT, Signature.X, Signature.Y, Signature.Z)
_SHOWN_NUMBERS = 8  # of a variable's initial value


def yes_or_no(flag: bool) -> str:
    return "yes" if flag else "no"


def summary(info: ScriptInfo) -> Iterator[tuple[str, str]]:
    yield "script", info.name
    yield "language", {"renderscript": "RenderScript", "opencl": "OpenCL"}[info.language]
    yield "triple", f"{info.triple} ({info.bits}-bit)"
    if info.language == "renderscript":
        yield "target API", str(info.target_api or "not recorded")
        from_bitcode = f"{info.compiler_version or 'version not recorded'}, level {info.optimization_level}"
        yield "compiler", "rsbuild, from source" if info.from_source else from_bitcode
        yield "precision", "relaxed" if info.relaxed else "full"
        yield "threadable", yes_or_no(info.threadable)
        hooks = {"init": info.has_init, ".rs.dtor": info.has_dtor, "graphics root": info.graphics_root}
        yield "hooks", ", ".join(name for name, present in hooks.items() if present) or "none"
    yield "debug info", yes_or_no(info.debug_info)


def sections(info: ScriptInfo) -> dict[str, list[tuple[str, ...]]]:
    """Rows begin with the slot number that generated Java uses."""
    slots, words = set(info.object_slots), _Wording(info)
    return {
        "pragmas": list(info.pragmas),
        "structs": [
            (
                struct.name,
                f"{struct.size} bytes",
                ", ".join(f"{words.parameters([f])} at {f.offset}" for f in struct.fields),
            )
            for struct in info.structs
        ],
        "variables": [
            (str(n), v.name, "const " * v.constant + words.type(v.type), "object slot" if n in slots else _initial(v))
            for n, v in enumerate(info.variables)
        ],
        "invokables": [(str(n), f"{f.name}({words.parameters(f.parameters)})") for n, f in enumerate(info.invokables)],
        "kernels": [(str(n), f"{k.signature:#04x}", words.prototype(k)) for n, k in enumerate(info.kernels)],
        "reductions": [
            (str(n), f"{r.signature:#04x}", f"{r.name}({words.cells(r)}) -> {words.type(r.result)}")
            for n, r in enumerate(info.reductions)
        ],
        "work-group kernels": [
            (f"{k.name}({words.parameters(k.parameters)})", f"group size {k.required_size}" if k.required_size else "")
            for k in info.group_kernels
        ],
    }


def _initial(variable: Variable) -> str:
    if not variable.initial:
        return ""
    shown = [
        f"{number:.7g}" if isinstance(number, float) else str(number) for number in variable.initial[:_SHOWN_NUMBERS]
    ]
    if len(variable.initial) > _SHOWN_NUMBERS:
        shown.append("...")
    numbers = ", ".join(shown)
    return f"= {{{numbers}}}" if len(variable.initial) > 1 else f"= {numbers}"


class _Wording:
    """Source is quoted in its author's words. Bitcode's types are spelt by their bits, which claims no more."""

    def __init__(self, info: ScriptInfo) -> None:
        self._from_source = info.from_source

    def prototype(self, kernel: Kernel) -> str:
        if not kernel.expanded:
            return f"{kernel.name} (holds the slot; cannot be launched)"
        data = [f"user data {self.type(kernel.user_data)}"] if kernel.user_data else []
        result = f" -> {self.type(kernel.output)}" if kernel.output else ""
        style = "" if Signature.KERNEL in kernel.signature else " (old style)"
        return f"{kernel.name}({self.cells(kernel, data)}){result}{style}"

    def cells(self, kernel: Kernel | Reduction, others: Sequence[str] = ()) -> str:
        labels = [f"{name}: " for name in kernel.input_names] or [""] * len(kernel.inputs)
        inputs = (label + self.type(type) for label, type in zip(labels, kernel.inputs, strict=True))
        return ", ".join([*inputs, *others, *(bit.words for bit in _SPECIAL if bit in kernel.signature)])

    def parameters(self, parameters: Sequence[Parameter]) -> str:
        return ", ".join(f"{p.name}: {f'{p.space} {self.type(p.type)}'.lstrip()}" for p in parameters)

    def type(self, type: DataType) -> str:
        if not type.size:
            return "untyped"
        if self._from_source:
            return spelling(type)
        if type.scalar == "pointer":
            text = f"{type.name or 'void'} *"
        elif type.scalar == "struct":
            text = f"struct {type.name}" if type.name else f"struct of {type.item.size} bytes"
        else:
            text = type.scalar + (f"x{type.lanes}" if type.lanes > 1 else "")
        return f"{text}[{type.count}]" if type.count else text
