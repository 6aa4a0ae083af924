"""Sorts the packages of one command into apps, since what one part of an app lacks, another may bring."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from rsbuild.check.android.platform import RUNTIME
from rsbuild.check.elf.library import Library
from rsbuild.check.rules.catalog import DEFAULT_MIN_SDK
from rsbuild.check.subject import AppSettings, LibraryFile, Package, Surroundings

_ByName = dict[str, Library | None]


class App:
    """One of three things: the parts that Gradle merges, the APKs that have one package name, or a bundle."""

    def __init__(self, packages: Sequence[Package]) -> None:
        self.packages = packages

    def settings_of(self, package: Package) -> AppSettings:
        """The package's own, with what the rest of the app adds."""
        own = package.settings
        if not package.is_app:
            # Gradle merges the manifests, and refuses an app whose minimum is below that of any part.
            minimum = max(own.min_sdk or DEFAULT_MIN_SDK, self._highest_minimum)
            return replace(own, min_sdk=minimum, vendor_libraries=self._vendor_libraries)
        if not (own.is_split and self._bases):
            return own
        # bundletool writes a base for old devices and one for new ones. If they differ, the split must tell.
        extracts = {base.extracts_libraries for base in self._bases}
        return replace(
            own,
            min_sdk=min(base.min_sdk or DEFAULT_MIN_SDK for base in self._bases),
            extracts_libraries=extracts.pop() if len(extracts) == 1 else own.extracts_libraries,
            vendor_libraries=self._vendor_libraries,
        )

    def surroundings(self, package: Package) -> list[Surroundings]:
        """One for each of the package's libraries."""
        own: dict[str, _ByName] = defaultdict(dict)
        for subject in package.subjects + package.neighbours:
            own[_folder_on_device(subject, package)][subject.name] = subject.library
        # Two whole APKs are alternatives, such as debug and release, so only splits add to one.
        is_whole = package.is_app and not package.settings.is_split
        others = self._libraries_of_splits if is_whole else self.libraries
        provided = self.settings_of(package).vendor_libraries | (set() if package.is_app else {RUNTIME})
        is_complete = package.kind != "aar" and not (package.settings.is_split and not self._bases)
        return [
            Surroundings(
                ChainMap(own[_folder_on_device(subject, package)], own[subject.abi_name], others[subject.abi_name]),
                provided,
                is_complete,
            )
            for subject in package.subjects
        ]

    @cached_property
    def libraries(self) -> dict[str, _ByName]:
        """All that is installed, by ABI."""
        return _installed(self.packages)

    @cached_property
    def _libraries_of_splits(self) -> dict[str, _ByName]:
        return _installed(package for package in self.packages if package.settings.is_split)

    @cached_property
    def _bases(self) -> list[AppSettings]:
        return [package.settings for package in self.packages if not package.settings.is_split]

    @cached_property
    def _highest_minimum(self) -> int:
        return max(package.settings.min_sdk or 0 for package in self.packages)

    @cached_property
    def _vendor_libraries(self) -> frozenset[str]:
        return frozenset(name for package in self.packages for name in package.settings.vendor_libraries)


def with_their_apps(packages: Sequence[Package]) -> list[tuple[Package, App]]:
    groups: dict[Hashable, list[Package]] = defaultdict(list)
    for package in packages:
        groups[_app_key(package)].append(package)
    apps = {key: App(group) for key, group in groups.items()}
    return [(package, apps[_app_key(package)]) for package in packages]


def _app_key(package: Package) -> Hashable:
    if package.is_asset or package.kind == "aab":
        return package.place
    return ("apk", package.settings.name) if package.kind == "apk" else "parts"


def _folder_on_device(subject: LibraryFile, package: Package) -> str:
    """All of a bundle's modules install side by side, so in an archive the ABI stands for the folder."""
    if package.kind == "file":
        return ""
    return subject.abi_name if subject.in_abi_folder and package.kind in ("apk", "aab", "aar") else f"/{subject.folder}"


def _installed(packages: Iterable[Package]) -> dict[str, _ByName]:
    libraries: dict[str, _ByName] = defaultdict(dict)
    for package in packages:
        for subject in package.subjects:
            if subject.in_abi_folder:
                libraries[subject.abi_name].setdefault(subject.name, subject.library)
    return libraries
