"""All use of llvmlite. An LLVM assertion kills the process, so only workers import this module."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import llvmlite.binding as binding

from rsbuild.errors import InternalError
from rsbuild.model.target import Target

_ANY_MACHINE = ("aarch64-unknown-linux-android", "generic", "")  # llvmlite runs no pass without one

_options: dict[str, int | str] = {}  # those that differ from module to module, as LLVM has them now


@cache
def _initialize() -> None:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    # It would narrow loads and re-form the short vectors that widening takes apart.
    binding.set_option("rsbuild", "--disable-vector-combine")
    # Where a function's features turn LLVM's scheduler off, its instructions keep the order that we gave them.
    binding.set_option("rsbuild", "--pre-RA-sched=source")
    # A loop is unrolled whole or not at all: widening gives it enough to do in each round.
    binding.set_option("rsbuild", "--unroll-runtime=false")
    binding.set_option("rsbuild", "--unroll-allow-partial=false")


def _set_option(name: str, value: int | str) -> None:
    """LLVM goes through all its options each time, so it hears only of changes."""
    if _options.get(name) != value:
        binding.set_option("rsbuild", f"--{name}={value}")
        _options[name] = value


@cache
def _machine(triple: str, cpu: str, features: str) -> Any:
    _initialize()
    return binding.Target.from_triple(triple).create_target_machine(cpu, features, 2, reloc="pic", codemodel="small")


class Unit:
    """A module in LLVM's hands, with a context of its own so that no build leaves a trace in the next."""

    def __init__(self, source: str | bytes, target: Target | None = None) -> None:
        """Raises RuntimeError, with LLVM's message, if the text or bitcode is not valid."""
        self._context = binding.create_context()
        self._module = self._read(source)
        self._machine = target and _machine(target.triple, target.cpu, target.features)
        self._has_avx = target is not None and "+avx" in target.features

    @classmethod
    def generated(cls, text: str, target: Target | None = None) -> Self:
        """Takes IR that our own passes wrote."""
        try:
            return cls(text, target)
        except RuntimeError as error:
            raise InternalError(f"a pass wrote invalid IR: {error}") from None

    def _read(self, source: str | bytes) -> Any:
        module = (binding.parse_assembly if isinstance(source, str) else binding.parse_bitcode)(source, self._context)
        try:
            module.verify()
        except Exception:
            module.close()  # the collector might free its context first
            raise
        return module

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._module.close()
        self._context.close()

    def text(self) -> str:
        return str(self._module)

    def optimize(self, passes: Sequence[str] = (), *, level: int = 0, unroll: int = 150) -> None:
        """Runs LLVM's standard pipeline at `level`, without its vectorisers, and then the named passes.

        `unroll` is the size up to which a loop with a known number of rounds is unrolled.
        """
        _set_option("unroll-threshold", unroll)
        with (
            self._pass_builder(level) as builder,
            builder.getModulePassManager() if level else binding.create_new_module_pass_manager() as manager,
        ):
            for name in passes:
                getattr(manager, f"add_{name}_pass")()
            manager.run(self._module, builder)

    def inline(self, names: Iterable[str]) -> None:
        """Copies these functions into all their callers."""
        for name in names:
            self._module.get_function(name).add_function_attribute("alwaysinline")
        self.optimize(["always_inliner"])

    def simplify(self, names: Iterable[str]) -> None:
        """Runs LLVM's light pipeline on these functions. It moves out of a loop what does not change there."""
        for name in names:
            with self._pass_builder(level=1) as builder, builder.getFunctionPassManager() as manager:
                manager.run(self._module.get_function(name), builder)

    @contextmanager
    def _pass_builder(self, level: int) -> Iterator[Any]:
        with binding.create_pipeline_tuning_options(speed_level=level) as tuning:
            tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False
            with binding.create_pass_builder(self._machine or _machine(*_ANY_MACHINE), tuning) as builder:
                yield builder

    def object_code(self, *, overlapping: bool = False) -> bytes:
        """With `overlapping`, the order of x86's instructions favours overlapping long chains over saving registers.

        For AVX that takes working from the top down. SSE's many copies mislead LLVM's count of registers either way.
        """
        assert self._machine
        top_down = overlapping and self._has_avx
        _set_option("misched-regpressure", int(top_down or not overlapping))
        usual = "bidirectional" if self._machine.triple.startswith("aarch64") else "bottomup"  # LLVM's own choice
        _set_option("misched-prera-direction", "topdown" if top_down else usual)
        # A short loop that straddles two cache lines takes a fifth longer. Android's x86 code is kept small instead.
        _set_option("x86-experimental-pref-innermost-loop-alignment", 6 if self._has_avx else 4)  # a power of two
        return bytes(self._machine.emit_object(self._module))


def data_layout(target: Target) -> str:
    return str(_machine(target.triple, target.cpu, target.features).target_data)
