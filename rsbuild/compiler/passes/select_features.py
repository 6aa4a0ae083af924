"""Tells LLVM, function by function, which instructions it may use and for which processor to order them."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import Type
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target

# Marks a function whose floats must keep their subnormal values, and so may not go through the vector unit.
SCALAR_FLOATS = "rsbuild-scalar-floats"


def select_features(module: Module, info: ScriptInfo, target: Target) -> None:
    """Keeps full-precision code off a vector unit that flushes subnormal floats to zero.

    Widening adds its functions later, with the target's own features, for kernels that use no floats.
    """
    if target.full_precision_features and not info.relaxed:
        for function in module.definitions():
            function.attributes = function.attributes.with_text("target-features", target.full_precision_features)
            function.attributes = function.attributes.with_text(SCALAR_FLOATS, "true")


def free_integer_vectors(module: Module) -> None:
    """Gives the vector unit back to each function that turned out to have vectors of integers and none of floats.

    It leaves those that are still to be inlined, or to have another inlined into them. It also leaves any that passes
    vectors to another function, with which it must agree on how.
    """
    inlined = {function.name for function in module.definitions() if "alwaysinline" in function.attributes}
    for function in module.definitions():
        if SCALAR_FLOATS not in function.attributes or function.name in inlined:
            continue
        if inlined.isdisjoint(i.callee for i in function.instructions()) and _has_only_integer_vectors(function):
            function.attributes = function.attributes.without("target-features", SCALAR_FLOATS)


def _has_only_integer_vectors(function: Function) -> bool:
    passed, used = [argument.type for argument in function.arguments], set[Type]()
    for instruction in function.instructions():
        types = [instruction.type, *(operand.type for operand in instruction.operands)]
        used.update(type for type in types if type.is_vector)
        if instruction.op is Op.RET or (instruction.op is Op.CALL and not is_reserved(instruction.callee)):
            passed += types
    if any(type.is_vector or type.is_aggregate for type in passed):
        return False
    return bool(used) and all(type.is_int for type in used)


def select_tuning(module: Module, target: Target) -> None:
    """A target that names its processor is tuned for that one, whatever it has inherited."""
    if target.tuning and target.is_generic:
        for function in module.definitions():
            function.attributes = function.attributes.with_text("tune-cpu", target.tuning)
