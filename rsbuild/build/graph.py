"""What a step is, and how steps connect. `steps.py` declares the steps themselves.

Every file of a build has a role, such as "record" or "library". A step names the roles that it reads and writes, and
the graph follows from that.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from rsbuild.frontend.kinds import SourceContext
from rsbuild.model.configuration import Configuration
from rsbuild.toolchain.pool import Suspicion

Contents: TypeAlias = dict[str, bytes]  # by role

SOURCE = "source"  # the one role that no step writes
WARNINGS = "warnings"  # a step may return these too, with NULs between. They are printed and cached, but are no file.


@dataclass(frozen=True)
class Subject:
    """One script, as it is built for one configuration."""

    script: str
    source: Path
    bits: int
    config: Configuration
    yields_prefix: bool = False  # another script of the build has the C prefix that this one would usually have
    context: SourceContext = field(default_factory=SourceContext)
    members: tuple[Subject, ...] = ()  # the scripts of a bundle

    @classmethod
    def of_no_script(cls, config: Configuration, name: str = "", members: tuple[Subject, ...] = ()) -> Subject:
        """For the files that serve every script, and for a bundle."""
        return cls(name, Path(), config.target.bits, config, members=members)

    @property
    def has_source(self) -> bool:
        return bool(self.source.parts)

    @cached_property
    def names(self) -> dict[str, object]:
        """What the path of an output may have in braces."""
        flavor = self.config.flavor
        library = flavor.library_name(self.script)
        return {
            "script": self.script,
            "bits": self.bits,
            "target": self.config.target.name,
            "flavor": flavor.name,
            "library": library,
            "library_stem": library.removesuffix(".so"),
            "runtime_stem": flavor.runtime_library.removesuffix(".so"),
        }


@dataclass(frozen=True)
class Output:
    """`path` starts at the output folder. Subjects for which it is the same share one run of the step."""

    role: str
    path: str  # with any of `Subject.names` in braces
    beside: str = ""  # its name if the user names the step's first file, with that file's {name} or {stem}
    among_users_files: bool = False  # users keep files of their own in its folder
    is_library: bool = False  # it has passed the check, and may be shipped


def _always(subject: Subject) -> bool:
    return True


def _none(subject: Subject) -> tuple[str, ...]:
    return ()


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    function: Callable[..., Contents]
    inputs: tuple[str, ...]  # roles; the first is what a builder's source stands for
    outputs: tuple[Output, ...]
    tools: tuple[str, ...] = ()  # from `fingerprint.TOOLS`
    scan: Callable[[Subject], Mapping[str, Path | None]] | None = None  # finds the user's other files that it reads
    admit: Callable[[Subject], None] | None = None  # raises for a subject that must not be built at all
    has_builder: bool = True  # whether an SConstruct can call it as RsNAME
    message_variable: str = ""  # in place of RSNAMECOMSTR
    suspicion: Suspicion | None = None  # what a crash or a hang says about the input
    applies: Callable[[Subject], bool] = _always  # where it does not, its input stands for its output
    further_inputs: Callable[[Subject], tuple[str, ...]] = _none  # roles that only some subjects have

    @cached_property
    def settings(self) -> tuple[str, ...]:
        """The function's parameters after the first. It is given nothing else, so its key cannot lack anything."""
        return tuple(inspect.signature(self.function).parameters)[1:]


class Graph:
    def __init__(self) -> None:
        self.steps: dict[str, Step] = {}
        self._writers: dict[str, Step] = {}

    def step(
        self,
        name: str,
        *,
        inputs: tuple[str, ...] = (),
        outputs: tuple[Output, ...],
        tools: tuple[str, ...] = (),
        scan: Callable[[Subject], Mapping[str, Path | None]] | None = None,
        admit: Callable[[Subject], None] | None = None,
        has_builder: bool = True,
        message_variable: str = "",
        suspicion: Suspicion | None = None,
        applies: Callable[[Subject], bool] = _always,
        further_inputs: Callable[[Subject], tuple[str, ...]] = _none,
    ) -> Callable[[Callable[..., Contents]], Callable[..., Contents]]:
        """Declares the function below it as a step."""

        def declare(function: Callable[..., Contents]) -> Callable[..., Contents]:
            step = Step(
                name, function, inputs, outputs, tools=tools, scan=scan, admit=admit, has_builder=has_builder,
                message_variable=message_variable, suspicion=suspicion, applies=applies, further_inputs=further_inputs,
            )  # fmt: skip
            self.steps[name] = step
            self._writers |= {output.role: step for output in outputs}
            return function

        return declare

    def writer(self, role: str) -> Step:
        return self._writers[role]

    def ancestors(self, step: Step) -> list[Step]:
        """The steps whose files reach this one, in the order of their declarations."""
        found: set[Step] = set()
        pending = [step]
        while pending:
            writers = {self.writer(role) for role in pending.pop().inputs if role != SOURCE}
            pending += writers - found
            found |= writers
        return [earlier for earlier in self.steps.values() if earlier in found]
