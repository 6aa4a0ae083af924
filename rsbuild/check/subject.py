"""What is checked: libraries, and the packages that hold them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Literal

from rsbuild.check.android.abis import ABIS, HOST, Abi, abi_of
from rsbuild.check.elf.library import Library
from rsbuild.check.elf.read import Malformed, read_library
from rsbuild.check.violation import Violation

PackageKind = Literal["file", "folder", "apk", "aab", "aar", "zip"]


@dataclass(frozen=True, order=True)
class Location:
    path: str
    member: str = ""  # within an archive; `!/` leads into a nested one

    def inside(self, member: str) -> Location:
        return Location(self.path, f"{self.member}!/{member}" if self.member else member)

    def __str__(self) -> str:
        return f"{self.path}!/{self.member}" if self.member else self.path


@dataclass
class LibraryFile:
    """A file that should be a library."""

    place: Location
    name: str
    folder: str = ""  # with forward slashes; libraries in one folder can need one another
    declared_abi: str = ""  # by its folder or its build; empty if only its header tells
    in_abi_folder: bool = False  # as in jniLibs/x86, where the installer's rules apply
    in_target_folder: bool = False  # as in out/arm64, with its manifest beside it
    promised: frozenset[str] | None = None  # its exports, according to its build
    compressed: bool = False
    archive_offset: int = 0
    library: Library | None = None
    damage: Violation | None = None  # why there is no `library`

    def read(self, stream: IO[bytes], size: int) -> None:
        try:
            self.library = read_library(stream, size)
        except Malformed as error:
            self.damage = Violation(error.rule, str(error))

    @property
    def abi(self) -> Abi | None:
        if self.declared_abi == HOST:
            return None
        return ABIS.get(self.declared_abi) or (abi_of(self.library.header) if self.library else None)

    @property
    def abi_name(self) -> str:
        return self.abi.name if self.abi else self.declared_abi

    @property
    def is_script(self) -> bool:
        return self.name.startswith("librs.") or (self.library is not None and self.library.script_text is not None)


@dataclass(frozen=True)
class Surroundings:
    """What one library finds on a device, besides the NDK's libraries."""

    shipped: Mapping[str, Library | None]  # by file name, with None for one that cannot be read
    provided: frozenset[str]  # taken to be present, although they are not among the inputs
    is_complete: bool = True  # if not, a part of the app that was not named may bring more


@dataclass(frozen=True)
class AppSettings:
    """What a package's manifest says. None stands for not known."""

    min_sdk: int | None = None
    extracts_libraries: bool | None = None
    is_split: bool = False
    page_alignment: int | None = None  # of the libraries in the APKs made from a bundle
    name: str = ""  # the app's package name
    vendor_libraries: frozenset[str] = frozenset()  # those of <uses-native-library>


@dataclass
class Package:
    place: Location
    kind: PackageKind
    subjects: list[LibraryFile] = field(default_factory=list)
    neighbours: list[LibraryFile] = field(default_factory=list)  # they satisfy imports, but are not checked
    bitcode: dict[Location, int | None] = field(default_factory=dict)  # with its word size, if that can be read
    settings: AppSettings = AppSettings()
    is_asset: bool = False  # it lies inside another package, and is not installed with it
    damage: list[tuple[Location, Violation]] = field(default_factory=list)

    @property
    def is_app(self) -> bool:
        """Whether this is all that a device gets: Gradle adds nothing more."""
        return self.kind in ("apk", "aab")

    @property
    def is_empty_folder(self) -> bool:
        """A zip file that is no Android package counts as a folder."""
        return self.kind in ("folder", "zip") and not (self.subjects or self.bitcode or self.damage)
