"""What the installer and Google Play demand of a package as a whole."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping
from itertools import filterfalse
from pathlib import Path

from rsbuild.check.android.abis import ABIS, HOST
from rsbuild.check.elf.library import Library
from rsbuild.check.rules.loader import LARGE_PAGE, PAGE
from rsbuild.check.rules.visibility import differences
from rsbuild.check.subject import AppSettings, LibraryFile, Location, Package
from rsbuild.check.violation import Violation
from rsbuild.model.configuration import is_installable

_SAFE_PATH = re.compile(r"[A-Za-z0-9+,\-./=_]+")  # the installer passes over any other member
_CURRENT_ABIS = {"arm64-v8a", "armeabi-v7a", "x86", "x86_64"}

InApp = Mapping[str, Collection[str]]  # for each ABI, the names of the libraries in all parts of the app
Located = tuple[Location, str, Violation]  # with the ABI that it concerns, if any


def check_member(subject: LibraryFile, package: Package, settings: AppSettings) -> Iterator[Violation]:
    """The rules on how one library is packaged."""
    if not subject.in_abi_folder:
        return
    extracted = settings.extracts_libraries
    if extracted is None and package.kind == "apk":  # build tools store a library only to load it in place
        extracted = subject.compressed
    if not is_installable(subject.name):
        # Inside an APK, dlopen finds any name. But Gradle and bundletool let only *.so get there.
        is_dropped = package.kind != "apk" and not subject.name.endswith(".so")
        fact = "is not named lib*.so, in letters, digits and `+,-.=_`"
        yield Violation("library-name", fact, certain=is_dropped or (package.is_app and bool(extracted)))
    if extracted is not False:
        return
    if subject.is_script:
        certain = package.is_app and settings.extracts_libraries is not None
        fact = "stays inside the APK" if certain else "looks set to stay inside the APK"
        yield Violation("script-unextracted", fact, certain=certain)
    if package.kind == "apk":
        if subject.compressed:
            yield Violation("zip-alignment", "is compressed, but extractNativeLibs is false")
        elif subject.archive_offset % LARGE_PAGE:
            rule = "zip-alignment" if subject.archive_offset % PAGE else "zip-alignment-16k"
            yield Violation(rule, f"starts at byte {subject.archive_offset} of the archive")
    elif (page := settings.page_alignment) and page < LARGE_PAGE:
        yield Violation("zip-alignment-16k", f"will be aligned to {page} bytes, going by BundleConfig.pb")


def check_package(package: Package, in_app: InApp, in_baseline: Container[str]) -> Iterator[Located]:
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
        if package.kind != "file" and (installed := [subject for subject in tree if subject.in_abi_folder]):
            yield from _uneven_folders(installed, package, in_app)
            yield from _absent_folders(installed, package, in_app)


def _sibling(subject: LibraryFile, *parts: str) -> Location:
    """A place reached from the folder that holds the subject's ABI folder."""
    if subject.place.member:
        root = subject.place.member.removesuffix(subject.name).removesuffix(f"{posixpath.basename(subject.folder)}/")
        return Location(subject.place.path, root + "/".join(parts))
    return Location(str(Path(subject.place.path).parent.parent.joinpath(*parts)))


def _names_by_abi(subjects: list[LibraryFile]) -> dict[str, set[str]]:
    folders: dict[str, set[str]] = defaultdict(set)
    for subject in subjects:
        folders[subject.declared_abi].add(subject.name)
    return dict(sorted(folders.items()))


def _uneven_folders(subjects: list[LibraryFile], package: Package, in_app: InApp) -> Iterator[Located]:
    """Apps do ship libraries that only some ABIs load. A script is loaded on all of them."""
    folders = _names_by_abi(subjects)
    scripts = {subject.name for subject in subjects if subject.is_script}
    for abi, names in folders.items():
        from_other_parts = () if package.is_app else in_app[abi]
        # A library that another one needs is reported there.
        needed = {name for s in subjects if s.declared_abi == abi and s.library for name in s.library.needed}
        for name in sorted(set().union(*folders.values()).difference(names, from_other_parts, needed)):
            others = ", ".join(other for other in folders if name in folders[other])
            violation = Violation("abi-folders", f"is missing, but present for {others}", certain=name in scripts)
            yield _sibling(subjects[0], abi, name), abi, violation


def _absent_folders(subjects: list[LibraryFile], package: Package, in_app: InApp) -> Iterator[Located]:
    if package.settings.is_split:
        return  # it holds one ABI by design
    folders = _names_by_abi(subjects)
    reported = set()
    for abi, names in folders.items():
        counterpart = ABIS[abi].counterpart
        if counterpart and counterpart not in folders and names.isdisjoint(in_app[counterpart]):
            reported.add(counterpart)
            violation = Violation("missing-64-bit", f"has no {counterpart} beside it", certain=package.kind != "folder")
            yield _sibling(subjects[0], abi), abi, violation
    if package.kind not in ("aab", "aar"):
        return
    # bundletool refuses modules that differ in their ABIs. Among AARs, abiFilters may drop the odd one.
    own_names = set().union(*folders.values())
    for abi in sorted(_CURRENT_ABIS - folders.keys() - reported):
        if in_app[abi] and own_names.isdisjoint(in_app[abi]):
            fact = "is missing, but other parts of the app have libraries for this ABI"
            yield _sibling(subjects[0], abi), abi, Violation("abi-folders", fact, certain=package.kind == "aab")


def _across_abis(subjects: list[LibraryFile], in_baseline: bool) -> Iterator[Located]:
    readable = [(subject, subject.library) for subject in subjects if subject.library]
    for subject, library in readable[1:]:
        first, first_library = readable[0]
        if diff := differences(_interface(first_library), _interface(library)):
            fact = f"its interface (+) differs from that for {first.abi_name} (-)"
            yield (
                subject.place,
                subject.abi_name,
                Violation("abi-interface", fact, diff=diff, certain=subject.is_script),
            )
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
        if package.kind == "apk" and not _SAFE_PATH.fullmatch(place.member.rpartition("!/")[2]):
            continue
        if bits == 32 and name(place) not in wide:
            yield place, "", Violation("bitcode-32-bit", "is 32-bit bitcode, with no 64-bit form")
        elif package.is_app or package.kind == "aar":
            yield place, "", Violation("bitcode-32-bit", "is named *.bc, which the installer takes for 32-bit bitcode")
