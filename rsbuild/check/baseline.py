"""Baselines: the exports and slots that a team has agreed to, as a text file. docs/checks.md has the format."""

from __future__ import annotations

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from rsbuild.check.android.abis import ABIS, HOST
from rsbuild.check.elf.library import Library
from rsbuild.check.subject import LibraryFile
from rsbuild.check.violation import Violation
from rsbuild.errors import InputError
from rsbuild.files import write_output

FIRST_LINE = "rsbuild-baseline 1"
MAX_BYTES = 64 << 20
_EXPORT_KINDS = ("function", "object", "symbol")
_SLOT_KINDS = ("variable", "invokable", "kernel", "reduction")
_KINDS = _EXPORT_KINDS + _SLOT_KINDS
_KIND_OF_TYPE = {"FUNC": "function", "IFUNC": "function", "OBJECT": "object", "TLS": "object"}
_HEADING = re.compile(r"\[\s*(\S+?)\s*\](.*)")


class BaselineEntry(NamedTuple):
    kind: str
    slot: int  # -1 for an export
    name: str  # percent-encoded, so that `*`, `?` and `[` only ever stand in patterns

    @property
    def is_pattern(self) -> bool:
        return self.slot < 0 and any(character in self.name for character in "*?[")

    def order(self) -> tuple[int, int, str]:
        return _KINDS.index(self.kind), self.slot, self.name

    def __str__(self) -> str:
        return f"{self.kind} {self.name}" if self.slot < 0 else f"{self.kind} {self.slot} {self.name}"


@dataclass
class _Section:
    abis: set[str] = field(default_factory=set)  # those recorded
    entries: dict[BaselineEntry, set[str]] = field(default_factory=dict)  # with the ABIs that have them; empty for all
    comments: dict[BaselineEntry | None, list[str]] = field(
        default_factory=lambda: defaultdict(list)
    )  # None: the heading

    def expected(self, abi: str) -> set[BaselineEntry]:
        return {entry for entry, abis in self.entries.items() if not abis or abi in abis}

    def replace(self, abi: str, entries: set[BaselineEntry] | None) -> None:
        """Records an ABI's entries, or with None forgets the ABI."""
        recorded = {other: self.expected(other) for other in self.abis - {abi}}
        if entries is not None:
            recorded[abi] = entries
        self.abis = set(recorded)
        owners = {entry: {a for a in recorded if entry in recorded[a]} for entry in set().union(*recorded.values())}
        self.entries = {entry: set() if abis == self.abis else abis for entry, abis in owners.items()}


@dataclass
class Baseline:
    sections: dict[str, _Section] = field(default_factory=dict)
    preamble: list[str] = field(default_factory=list)  # the comments before the first line, and after the last
    closing: list[str] = field(default_factory=list)

    def compare(self, subject: LibraryFile) -> Iterator[Violation]:
        if subject.library is None:
            return
        section = self.sections.get(subject.name)
        gone, new = _changes(section.expected(subject.abi_name) if section else set(), _entries(subject.library))
        changes = sorted(
            [*((e, "-") for e in gone), *((e, "+") for e in new)], key=lambda c: c[0].order()[:2] + c[::-1]
        )
        if changes or not section:
            fact = "differs from the baseline" if section else "is not in the baseline"
            yield Violation("baseline", fact, diff=tuple(f"{sign} {entry}" for entry, sign in changes))

    def absent(self, subjects: Iterable[LibraryFile]) -> list[tuple[str, str]]:
        """The libraries recorded for one of the subjects' ABIs that are not among them, each with that ABI."""
        present = {(subject.name, subject.abi_name) for subject in subjects}
        abis = {abi for _, abi in present}
        recorded = {(name, abi) for name, section in self.sections.items() for abi in abis & (section.abis or abis)}
        return sorted(recorded - present)

    def record(self, subjects: Iterable[LibraryFile]) -> None:
        """Patterns that still match stay, as does all that concerns other libraries and ABIs."""
        before = {name: _Section(section.abis, section.entries) for name, section in self.sections.items()}
        for subject in subjects:
            if subject.library and subject.abi_name:
                expected = before.get(subject.name, _Section()).expected(subject.abi_name)
                gone, new = _changes(expected, _entries(subject.library))
                self.sections.setdefault(subject.name, _Section()).replace(subject.abi_name, expected - gone | new)

    def forget(self, name: str, abi: str) -> None:
        if section := self.sections.get(name):
            section.replace(abi, None)
            if not section.abis:
                del self.sections[name]

    def save(self, path: Path) -> None:
        lines = [*self.preamble, FIRST_LINE]
        for name, section in sorted(self.sections.items()):
            lines += ["", *section.comments[None], " ".join([f"[{_encode(name)}]", *sorted(section.abis)])]
            for entry in sorted(section.entries, key=BaselineEntry.order):
                lines += [*section.comments[entry], " ".join([str(entry), *sorted(section.entries[entry])])]
        write_output(path, "".join(f"{line}\n" for line in lines + self.closing))


def read_baseline(path: Path, missing_ok: bool = False) -> Baseline:
    if missing_ok and not path.is_file():  # a pipe is only written to
        return Baseline()
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError(f"the baseline is larger than the limit of {MAX_BYTES >> 20} MB", place=path)
    except OSError as error:
        note = "create it with --update-baseline or `scons update-baseline`"
        raise InputError(f"cannot read the baseline: {error.strerror}", note, path) from None
    except UnicodeDecodeError:
        raise InputError("the baseline is not UTF-8 text", "save it as UTF-8", path) from None
    return _parse(text, path) if text.strip() else Baseline()


def _parse(text: str, path: Path) -> Baseline:
    baseline = Baseline()
    section: _Section | None = None
    started = False
    comments: list[str] = []  # they go with the next entry, or with the one on their line
    for number, line in enumerate(text.split("\n"), 1):
        code, mark, comment = line.partition("#")
        if mark:
            comments.append(mark + comment.rstrip())
        if not (words := code.split()):
            continue
        place = f"{path}:{number}"
        if not started:
            if words != FIRST_LINE.split():
                note = "if a later rsbuild wrote the file, upgrade"
                raise InputError(f"a baseline starts with `{FIRST_LINE}`, not {code.strip()[:80]!r}", note, place)
            baseline.preamble, started = comments, True
        elif heading := _HEADING.fullmatch(code.strip()):
            section = baseline.sections.setdefault(unquote(heading[1], errors="surrogateescape"), _Section())
            section.abis |= _abis(heading[2].split(), place)
            section.comments[None] += comments
        elif section is None:
            raise InputError("an entry comes before any library", "put a line such as [libNAME.so] above it", place)
        else:
            entry, abis = _entry(words, place)
            earlier = section.entries.get(entry, abis)
            section.entries[entry] = earlier | abis if earlier and abis else set()
            section.abis |= abis if section.abis else set()
            section.comments[entry] += comments
        comments = []
    baseline.closing = comments
    return baseline


def _entry(words: list[str], place: str) -> tuple[BaselineEntry, set[str]]:
    match words:
        case [kind, name, *abis] if kind in _EXPORT_KINDS:
            return BaselineEntry(kind, -1, name), _abis(abis, place)
        case [kind, slot, name, *abis] if kind in _SLOT_KINDS and slot.isdecimal() and len(slot) < 10:
            return BaselineEntry(kind, int(slot), name), _abis(abis, place)
    forms = f"`{'|'.join(_EXPORT_KINDS)} NAME` or `{'|'.join(_SLOT_KINDS)} SLOT NAME`"
    raise InputError(f"cannot read the entry {' '.join(words)[:80]!r}", f"write {forms}, then any ABIs", place)


def _abis(words: list[str], place: str) -> set[str]:
    for word in words:
        if word not in ABIS and word != HOST:
            raise InputError(f"{word!r} is not an ABI", f"the ABIs are {', '.join([*ABIS, HOST])}", place)
    return set(words)


def _encode(name: str) -> str:
    return quote(name, safe="$@+", errors="surrogateescape") or "%00"


def _entries(library: Library) -> set[BaselineEntry]:
    entries = {
        BaselineEntry(_KIND_OF_TYPE.get(s.type, "symbol"), -1, _encode(name)) for name, s in library.exports.items()
    }
    slots = library.slots.numbered() if library.slots else []
    return entries | {BaselineEntry(kind, number, _encode(name)) for kind, number, name in slots}


def _changes(expected: set[BaselineEntry], actual: set[BaselineEntry]) -> tuple[set[BaselineEntry], set[BaselineEntry]]:
    """The expected entries that match nothing, and the actual ones that nothing matches."""
    gone, new = expected - actual, actual - expected
    for pattern in [entry for entry in gone if entry.is_pattern]:
        matches = re.compile(fnmatch.translate(pattern.name)).match
        if matched := {entry for entry in actual if entry.kind == pattern.kind and matches(entry.name)}:
            gone.remove(pattern)
            new -= matched
    return gone, new
