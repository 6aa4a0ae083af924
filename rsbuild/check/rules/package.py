"""What the installer and Google Play demand of a package as a whole."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import filterfalse
from pathlib import Path

from rsbuild.check.android.abis import ABIS, HOST
from rsbuild.check.elf.library import Library
from rsbuild.check.rules.loader import LARGE_PAGE, PAGE
from rsbuild.check.rules.visibility import differences
from rsbuild.check.subject import LibraryFile, Location, Package
from rsbuild.check.violation import Violation
from rsbuild.model.configuration import is_installable

Located = tuple[Location, str, Violation]  # with the ABI that it concerns, if any


def check_member(subject: LibraryFile, package: Package) -> Iterator[Violation]:
    """The rules on how one library is packaged."""
    if not subject.in_abi_folder:
        return
    if not is_installable(subject.name):
        yield Violation("library-name", "is not named lib*.so, in letters, digits and `+,-.=_`")
    extracted = package.settings.extracts_libraries
    if extracted is None and package.kind == "apk":  # build tools store a library only to load it in place
        extracted = subject.compressed
    if extracted is not False:
        return
    if subject.is_script:
        certain = package.is_app and package.settings.extracts_libraries is not None
        fact = "stays inside the APK" if certain else "looks set to stay inside the APK"
        yield Violation("script-unextracted", fact, certain=certain)
    if package.kind == "apk":
        if subject.compressed:
            yield Violation("zip-alignment", "is compressed, but extractNativeLibs is false")
        elif subject.archive_offset % LARGE_PAGE:
            rule = "zip-alignment" if subject.archive_offset % PAGE else "zip-alignment-16k"
            yield Violation(rule, f"starts at byte {subject.archive_offset} of the archive")
    elif (page := package.settings.page_alignment) and page < LARGE_PAGE:
        yield Violation("zip-alignment-16k", f"will be aligned to {page} bytes, as BundleConfig.pb asks")


def check_package(package: Package, in_baseline: Container[str]) -> Iterator[Located]:
    """A library that is in the baseline has its differences between ABIs declared there."""
    yield from ((place, "", fault) for place, fault in package.damage)
    yield from _bitcode(package)
    trees: dict[str, list[LibraryFile]] = defaultdict(list)
    for subject in package.subjects:
        if (subject.in_abi_folder or subject.in_target_folder) and subject.declared_abi != HOST:
            trees[posixpath.dirname(subject.folder)].append(subject)
    for tree in trees.values():
        builds: dict[str, list[LibraryFile]] = defaultdict(list)
        for subject in tree:
            builds[subject.name].append(subject)
        for name, subjects in builds.items():
            yield from _across_abis(subjects, name in in_baseline)
        if package.kind != "file":
            yield from _abi_folders([subject for subject in tree if subject.in_abi_folder], package)


def _sibling(subject: LibraryFile, *parts: str) -> Location:
    """A place reached from the folder that holds the subject's ABI folder."""
    if subject.place.member:
        root = subject.place.member.removesuffix(subject.name).removesuffix(f"{posixpath.basename(subject.folder)}/")
        return Location(subject.place.path, root + "/".join(parts))
    return Location(str(Path(subject.place.path).parent.parent.joinpath(*parts)))


def _abi_folders(subjects: list[LibraryFile], package: Package) -> Iterator[Located]:
    folders: dict[str, set[str]] = defaultdict(set)
    for subject in subjects:
        folders[subject.declared_abi].add(subject.name)
    for abi, names in sorted(folders.items()):
        for name in sorted(set().union(*folders.values()) - names):
            others = ", ".join(other for other in sorted(folders) if name in folders[other])
            yield (
                _sibling(subjects[0], abi, name),
                abi,
                Violation("abi-folders", f"is missing, but present for {others}"),
            )
        counterpart = ABIS[abi].counterpart
        if counterpart and counterpart not in folders and not package.settings.is_split:
            fault = Violation("missing-64-bit", f"has no {counterpart} beside it", certain=package.kind != "folder")
            yield _sibling(subjects[0], abi), abi, fault


def _across_abis(subjects: list[LibraryFile], in_baseline: bool) -> Iterator[Located]:
    readable = [(subject, subject.library) for subject in subjects if subject.library]
    for subject, library in readable[1:]:
        first, first_library = readable[0]
        if diff := differences(_interface(first_library), _interface(library)):
            fact = f"its interface (+) differs from that for {first.abi_name} (-)"
            yield subject.place, subject.abi_name, Violation("abi-interface", fact, diff=diff)
    if len(readable) > 1 and not in_baseline and not subjects[0].is_script:
        exports = [set(filterfalse(_is_jni, library.symbols.plain_exports())) for _, library in readable]
        if uneven := set.union(*exports) - set.intersection(*exports):
            fault = Violation("abi-exports", "some ABIs export what others do not", tuple(sorted(uneven)))
            yield _sibling(subjects[0], "*", subjects[0].name), "", fault


def _is_jni(name: str) -> bool:
    return name.startswith("Java_") or name in ("JNI_OnLoad", "JNI_OnUnload")


def _interface(library: Library) -> list[str]:
    return library.slots.lines() if library.slots else sorted(filter(_is_jni, library.symbols.plain_exports()))


def _bitcode(package: Package) -> Iterator[Located]:
    def name(place: Location) -> str:
        return Path(place.member or place.path).name

    wide = {name(place) for place, bits in package.bitcode.items() if bits == 64}
    for place, bits in package.bitcode.items():
        if bits == 32 and name(place) not in wide:
            yield place, "", Violation("bitcode-32-bit", "is 32-bit bitcode, with no 64-bit form")
        elif package.is_app:
            fault = Violation(
                "bitcode-32-bit", "is named *.bc, which the installer takes for 32-bit bitcode", certain=False
            )
            yield place, "", fault
