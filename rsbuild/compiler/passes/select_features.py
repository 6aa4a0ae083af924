"""Tells LLVM, function by function, which instructions it may use and for which processor to order them."""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module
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


def select_tuning(module: Module, target: Target) -> None:
    """A target that names its processor is tuned for that one, whatever it has inherited."""
    if target.tuning and target.is_generic:
        for function in module.definitions():
            function.attributes = function.attributes.with_text("tune-cpu", target.tuning)
