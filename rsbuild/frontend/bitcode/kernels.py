"""forEach kernels: their slots, and whether each function has the parameters that its signature promises."""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import Node
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode import metadata
from rsbuild.frontend.bitcode.datatypes import Describer
from rsbuild.model.abi import MAX_INPUTS
from rsbuild.model.script import DataType, Kernel, Signature

_NAMES, _SIGNATURES = "#rs_export_foreach_name", "#rs_export_foreach"
_LEGACY = Signature.IN | Signature.OUT | Signature.USER_DATA | Signature.X | Signature.Y
_POINTERS = (Signature.IN, Signature.OUT, Signature.USER_DATA)  # an old-style kernel's first parameters
_SPECIAL = {Signature.CONTEXT: types.PTR, Signature.X: types.I32, Signature.Y: types.I32, Signature.Z: types.I32}


def read_kernels(describer: Describer, compiler_version: int, warnings: list[str]) -> tuple[Kernel, ...]:
    module = describer.module
    names = [metadata.symbol_name(name, f"a kernel in {_NAMES}") for (name,) in metadata.rows(module, _NAMES, 1)]
    signatures = [read_signature(s, f"a signature in {_SIGNATURES}") for (s,) in metadata.rows(module, _SIGNATURES, 1)]
    if _SIGNATURES not in module.named_metadata:
        if names:
            warnings.append(f"exporting no kernels: {_NAMES} has names, but {_SIGNATURES} is missing")
        is_legacy = _NAMES not in module.named_metadata and not compiler_version
        return (_implied_root(describer, None),) if is_legacy else ()
    if _NAMES not in module.named_metadata:
        if len(signatures) > 1:
            warnings.append(f"exporting only root: {_SIGNATURES} has {len(signatures)} signatures, but no names")
        return tuple(_implied_root(describer, signature) for signature in signatures[:1])
    if len(names) != len(signatures):
        raise metadata.malformed(f"{_NAMES} has {len(names)} names, but {_SIGNATURES} has {len(signatures)} signatures")
    metadata.check_unique(names, _NAMES)
    return tuple(_kernel(describer, *slot, signatures[0]) for slot in zip(names, signatures, strict=True))


def has_graphics_root(module: Module, kernels: tuple[Kernel, ...]) -> bool:
    root = metadata.definition(module, "root")
    if not root or root.linkage in ("internal", "private") or root.result is types.VOID:
        return False
    return not any(kernel.name == "root" and kernel.expanded for kernel in kernels)


def read_signature(text: Node, what: str) -> Signature:
    bits = metadata.integer(text, what)
    if bits > 0xFF:
        raise metadata.malformed(f"{what} is {bits}, which sets bits that have no meaning")
    return Signature(bits)


def read_inputs(describer: Describer, function: Function, signature: Signature, first: int) -> tuple[DataType, ...]:
    """The cells that a kernel or accumulator takes by value: from parameter `first` up to the special ones."""
    special = [type for bit, type in _SPECIAL.items() if bit in signature]
    given = [argument.type for argument in function.arguments]
    count = len(given) - first - len(special)
    if count < 0 or bool(count) != (Signature.IN in signature) or Signature.USER_DATA in signature:
        raise _mismatch(function, signature)
    if given[:first] != [types.PTR] * first or given[first + count :] != special:
        raise _mismatch(function, signature)
    if count > MAX_INPUTS:
        raise InputError(
            f"{function.name!r} has {count} inputs, but the runtime passes at most {MAX_INPUTS}",
            "read the others with rsGetElementAt",
        )
    return tuple(describer.passed(function, first + n) for n in range(count))


def _implied_root(describer: Describer, signature: Signature | None) -> Kernel:
    """Before API 16 the one kernel was `root`. Before API 14 it took as many of five parameters as it liked."""
    root = metadata.definition(describer.module, "root")
    if root and root.result is types.VOID and root.arguments:
        one_bit_each = (1 << len(root.arguments)) - 1  # the bits are in the order of the parameters
        counted = Signature(one_bit_each & _LEGACY)
        return _kernel(describer, "root", signature or counted, Signature(0))
    if root and signature:
        return _kernel(describer, "root", signature, signature)
    return Kernel("root", _LEGACY if signature is None else signature, expanded=False)


def _kernel(describer: Describer, name: str, signature: Signature, first_signature: Signature) -> Kernel:
    metadata.check_line("a kernel's name", int(signature), name)
    if name == "root" and not signature and not metadata.definition(describer.module, name):
        return Kernel(name, signature, expanded=False)
    function = metadata.required_function(describer.module, name, "the kernel")
    if Signature.KERNEL in signature:
        return _kernel_style(describer, function, signature)
    if name == "root" and (function.result is not types.VOID or not (signature or function.arguments)):
        return Kernel(name, signature, expanded=False)
    return _old_style(describer, function, signature or first_signature)


def _kernel_style(describer: Describer, function: Function, signature: Signature) -> Kernel:
    returns = function.result is not types.VOID
    if returns and Signature.OUT not in signature:
        raise _mismatch(function, signature)
    has_result_pointer = Signature.OUT in signature and not returns
    inputs = read_inputs(describer, function, signature, int(has_result_pointer))
    output = describer.by_value(function.result, function.qualifiers) if returns else None
    if has_result_pointer:
        if not (result := describer.pointee(function, 0)):
            raise _mismatch(function, signature)
        output = describer.describe(result)
    return Kernel(function.name, signature, True, inputs, output)


def _old_style(describer: Describer, function: Function, signature: Signature) -> Kernel:
    pointers = [bit for bit in _POINTERS if bit in signature]
    wanted = [types.PTR] * len(pointers) + [type for bit, type in _SPECIAL.items() if bit in signature]
    given = [argument.type for argument in function.arguments]
    if given != wanted or function.result is not types.VOID or Signature.KERNEL in signature:
        raise _mismatch(function, signature)
    cells = {bit: describer.pointed_at(function, position) for position, bit in enumerate(pointers)}
    inputs = (cells[Signature.IN],) if Signature.IN in cells else ()
    return Kernel(function.name, signature, True, inputs, cells.get(Signature.OUT), cells.get(Signature.USER_DATA))


def _mismatch(function: Function, signature: Signature) -> InputError:
    actual = f"{function.result} ({', '.join(argument.type.text for argument in function.arguments)})"
    return metadata.malformed(
        f"the signature of {function.name!r} is {int(signature)} ({signature.words}), "
        f"which does not fit its type, {actual}"
    )
