"""Finds the one script that a user means by a file or a folder."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import open_payloads
from rsbuild.frontend.discovery import WORD_SIZES, ScriptFiles, find_bitcode_of, find_scripts
from rsbuild.frontend.kinds import SourceContext, check_include_folders, check_input_kind, is_source
from rsbuild.model.source_options import SourceOptions
from rsbuild.wording import suggestion

_CHECKOUT_SECONDS = 10  # files that one checkout or installation wrote are this close in age


@dataclass(frozen=True)
class ScriptInput:
    """A script as a command or `rsbuild.load` was given it."""

    path: Path
    kind: str = "any"  # one of INPUT_KINDS
    options: SourceOptions = field(default_factory=SourceOptions)
    include: tuple[Path, ...] = ()
    name: str = ""  # of one script in a folder that holds several

    def __post_init__(self) -> None:
        check_input_kind(self.kind)
        check_include_folders(self.include)

    def file(self, bits: int) -> Path:
        """The file for this word size; failing that, one whose reading will say what is wrong."""
        return self._files.get(bits) or next(iter(self._files.values()))

    def has(self, bits: int) -> bool:
        return is_source(self.file(bits)) or bits in open_payloads(self.file(bits))

    @property
    def context(self) -> SourceContext:
        return SourceContext(self.options, self.include, self._files.bitcode)

    def each_script(self) -> list[ScriptInput]:
        """One for each script of a folder that holds several, or else this one."""
        if self.path.is_dir() and len(scripts := find_scripts(self.path, kind=self.kind)) > 1:
            return [replace(self, name=name) for name in scripts]
        return [self]

    @cached_property
    def _files(self) -> ScriptFiles:
        path = self.path
        if path.is_dir():
            scripts = find_scripts(path, kind=self.kind)
            if not self.name and len(scripts) > 1:
                names = ", ".join(scripts)
                raise InputError("this folder holds several scripts", f"name the file of one: {names}", path)
            return scripts.get(self.name) or next(iter(scripts.values()))
        if not path.exists():
            near = [other.name for other in path.parent.glob("*.*")]
            raise InputError("there is no such file", suggestion(path.name, near) if 0 < len(near) < 12 else "", path)
        if is_source(path) and self.kind == "bitcode":
            return _compiled_from(path)
        return ScriptFiles({bits: path if is_source(path) else _twin(path, bits) for bits in WORD_SIZES})


def _twin(path: Path, bits: int) -> Path:
    """llvm-rs-cc writes a script's two word sizes to the folders bc32 and bc64."""
    folder = path.absolute().parent
    twin = folder.parent / f"bc{bits}" / path.name
    return twin if folder.name in ("bc32", "bc64") and folder.name != f"bc{bits}" and twin.is_file() else path


def _compiled_from(source: Path) -> ScriptFiles:
    """Looks below the source's folder, and then where Gradle puts what it makes from a module's `src`."""
    gradle = [folder.with_name("build") for folder in source.absolute().parents if folder.name == "src"][:1]
    for folder in (source.parent, *filter(Path.is_dir, gradle)):
        if files := find_bitcode_of(folder, source.stem.lower()):
            if source.stat().st_mtime > min(path.stat().st_mtime for path in files.values()) + _CHECKOUT_SECONDS:
                warnings.warn(f"{source} is newer than its bitcode, and only the bitcode was asked for", stacklevel=1)
            return files
    note = "name the .bc or *BitCode.java file, or let rsbuild compile the source"
    raise InputError("there is no bitcode for this script below its folder, nor in Gradle's build folder", note, source)
