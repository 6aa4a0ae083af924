"""Errors and warnings about a script, each at its place in the author's own text.

They read like this:

    blur.rs:12:19: error: use of undeclared identifier 'radius'
       12 |     float sigma = radius / 2.5f;
          |                   ^
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rsbuild.errors import InputError, InternalError
from rsbuild.frontend.source.rewording import COUNTED_UNION, NAME_TAKEN, describe_ours, reword, unclosed
from rsbuild.frontend.source.tokens import restore
from rsbuild.frontend.source.unit import SourcePosition, TranslationUnit
from rsbuild.wording import from_here, printable

WARNING_FLAGS = (
    # llvm-rs-cc let these pass with a warning, and clang no longer does.
    *(
        f"-Wno-error={name}"
        for name in ("int-conversion", "incompatible-pointer-types", "implicit-int", "return-mismatch")
    ),
    "-Wno-error=incompatible-function-pointer-types",
    # These would be about how we compile the script, or about a meaning that it has here (see docs/sloppy-c.md).
    *(
        f"-Wno-{name}"
        for name in ("nontrivial-memaccess", "deprecated-non-prototype", "gcc-compat", "arc-repeated-use-of-weak")
    ),
    "-Wno-pointer-bool-conversion",  # which is how rsForEach takes a kernel
    "-fno-diagnostics-show-option",  # nobody can pass such options
)
_MESSAGE = re.compile(
    r"^(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): (?:fatal )?(?P<kind>error|warning|note): (?P<text>.*)"
)
_MOST_SHOWN = 50  # errors
_EXCERPT_WIDTH = 110  # characters of a line that are shown
_TAB = "    "


class Diagnostic(NamedTuple):
    kind: str  # error or warning
    place: SourcePosition
    message: str
    notes: tuple[str, ...] = ()

    def render(self, file: str) -> str:
        head = f"{file}:{self.place.line}:{self.place.column}: {self.kind}: {self.message}"
        return "\n".join(map(printable, [head, *_excerpt(self.place), *(f"  note: {note}" for note in self.notes)]))


class SourceError(InputError):
    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        first = diagnostics[0]
        super().__init__(first.message, "; ".join(first.notes), first.place.path)
        self.diagnostics = tuple(diagnostics)

    def rename_files(self, rename: Callable[[str], str]) -> None:
        super().rename_files(rename)
        self.diagnostics = tuple(
            Diagnostic(kind, place._replace(path=Path(rename(str(place.path)))), rename(message), notes)
            for kind, place, message, notes in self.diagnostics
        )

    def __reduce__(self) -> tuple[type[SourceError], tuple[object, ...]]:
        return type(self), (self.diagnostics,)

    def __str__(self) -> str:
        shown = [each.render(str(from_here(each.place.path))) for each in self.diagnostics[:_MOST_SHOWN]]
        left = len(self.diagnostics) - len(shown)
        return "\n".join([*shown, f"and {left} more errors"] if left else shown)


class BrokenRule(SourceError):
    """The script is valid C, but breaks a rule of RenderScript."""


def _excerpt(place: SourcePosition) -> list[str]:
    """The line, and a caret under the column. Of a very long line, only the part around that."""
    before = printable(place.text[: place.column - 1].replace("\t", _TAB))
    after = printable(place.text[place.column - 1 :].rstrip().replace("\t", _TAB))
    if not (before + after).strip():
        return []
    if len(before) + len(after) > _EXCERPT_WIDTH:
        half = _EXCERPT_WIDTH // 2
        before = before if len(before) <= half else f"...{before[-half:]}"
        after = after if len(after) <= half else f"{after[:half]}..."
    margin = f"{place.line:5}"
    return [f"{margin} | {before}{after}", f"{' ' * len(margin)} | {' ' * len(before)}^"]


class _Finding(NamedTuple):
    """A diagnostic that is not yet located, which is slow."""

    kind: str
    at: int | None  # in the unit; None stands for the script as a whole
    message: str
    notes: tuple[str, ...]


class Report:
    """Collects what clang and the rules have to say about one unit."""

    def __init__(self, unit: TranslationUnit, explain_missing: Callable[[str], str | None] = lambda _: None) -> None:
        """`explain_missing` says why a name is not declared, if it is that of a builtin."""
        self.unit, self._explain_missing = unit, explain_missing
        self._findings: dict[_Finding, None] = {}  # an ordered set

    def error(self, at: int | None, message: str, note: str = "") -> None:
        self._findings[_Finding("error", at, message, (note,) if note else ())] = None

    def warning(self, at: int | None, message: str, note: str = "") -> None:
        self._findings[_Finding("warning", at, message, (note,) if note else ())] = None

    def from_clang(self, stderr: str) -> None:
        clashes = set()  # places where the script took a builtin's name, of which clang complains in several ways
        for head, notes in _clang_messages(stderr):
            if head["kind"] == "error" or self._is_in_script(self._offset(head)):
                finding = self._translated(head, notes)
                if finding.at not in clashes:
                    self._findings[finding] = None
                if NAME_TAKEN in finding.notes:
                    clashes.add(finding.at)

    def _translated(self, head: re.Match[str], notes: Sequence[re.Match[str]]) -> _Finding:
        at, texts = self._offset(head), [note["text"] for note in notes]
        places = [self._offset(note) for note in notes]
        if not self._is_in_script(at):  # the script left a bracket open, or clashes with something that follows it
            last_resort = self.unit.end - 1 if at >= len(self.unit.text.rstrip()) or self.error_count else at
            at = next(filter(self._is_in_script, places), last_resort)
            if message := unclosed(texts):
                return _Finding("error", at, message, ())
        if COUNTED_UNION in head["text"]:  # it is the union that must change, not each variable
            at = next(filter(self._is_in_script, places), at)
        message, advice = reword(head["text"], texts, self._explain_missing)
        ours = describe_ours(head["text"], self.unit.text, [p for p in places if not self._is_in_script(p)])
        remarks = [advice] if advice else [ours, *map(self._cited, texts, places)]
        return _Finding(head["kind"], at, restore(message), tuple(restore(remark) for remark in remarks if remark))

    def _offset(self, message: re.Match[str]) -> int:
        return self.unit.offset(int(message["line"]), int(message["column"]))

    def _is_in_script(self, at: int) -> bool:
        return self.unit.start <= at < self.unit.end

    def _cited(self, note: str, at: int) -> str:
        """A note of clang's with its place, or nothing if that is in our own code."""
        place = self.unit.locate(at) if self._is_in_script(at) else None
        return f"{place.name}:{place.line}: {reword(note)[0]}" if place else ""

    @property
    def error_count(self) -> int:
        return sum(finding.kind == "error" for finding in self._findings)

    def raise_if_failed(self, kind: type[SourceError] = SourceError) -> None:
        if self.error_count:
            raise kind(self._located("error"))

    @property
    def warnings(self) -> tuple[str, ...]:
        """They are stored with the build, so they name files without their folders."""
        return tuple(warning.render(warning.place.name) for warning in self._located("warning"))

    def _located(self, kind: str) -> list[Diagnostic]:
        findings = sorted((f for f in self._findings if f.kind == kind), key=lambda finding: finding.at or 0)
        return [Diagnostic(kind, self._locate(finding), finding.message, finding.notes) for finding in findings]

    def _locate(self, finding: _Finding) -> SourcePosition:
        if finding.at is None:
            name, path = next(iter(self.unit.files.items()))
            return SourcePosition(path, name, 1, 1, "")
        if place := self.unit.locate(finding.at):
            return place
        raise InternalError(f"the code that was generated for the script does not compile: {finding.message}")


def _clang_messages(stderr: str) -> Iterator[tuple[re.Match[str], list[re.Match[str]]]]:
    """Each error or warning, with its notes."""
    groups: list[tuple[re.Match[str], list[re.Match[str]]]] = []
    for message in filter(None, map(_MESSAGE.match, stderr.splitlines())):
        if message["kind"] != "note":
            groups.append((message, []))
        elif groups:
            groups[-1][1].append(message)
    return iter(groups)


def preprocessor_error(stderr: str, files: Mapping[str, Path]) -> InputError:
    """The preprocessor reads the author's own files, so its places need no translating."""
    names = {path: name for name, path in files.items()}
    diagnostics = []
    for head, _ in _clang_messages(stderr):
        if head["kind"] == "error":
            path = Path(head["file"])
            place = _place_in_file(path, names.get(path, path.name), int(head["line"]), int(head["column"]))
            message, advice = reword(head["text"])
            diagnostics.append(Diagnostic("error", place, message, (advice,) if advice else ()))
    if not diagnostics:
        return InputError(
            f"cannot preprocess the script: {printable(stderr.strip())}", place=next(iter(files.values()))
        )
    return SourceError(list(dict.fromkeys(diagnostics)))


def _place_in_file(path: Path, name: str, line: int, byte_column: int) -> SourcePosition:
    lines = path.read_bytes().splitlines() if path.is_file() else []
    content = lines[line - 1] if 0 < line <= len(lines) else b""
    before, text = (part.decode("utf-8-sig", errors="replace") for part in (content[: byte_column - 1], content))
    return SourcePosition(path, name, line, len(before) + 1, text)
