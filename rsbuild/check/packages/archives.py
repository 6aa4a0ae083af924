"""Reads APKs, AABs, AARs and other zip archives in place."""

from __future__ import annotations

import io
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from rsbuild.check.android.abis import ABIS
from rsbuild.check.elf.read import MAGIC
from rsbuild.check.packages.app_manifest import read_settings, with_bundle_config
from rsbuild.check.subject import LibraryFile, Location, Package, PackageKind
from rsbuild.check.violation import Violation
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import unwrap
from rsbuild.model import limits

MAX_MEMBERS = 500_000
MAX_LIBRARIES = 20_000
MAX_MEMBER_BYTES = 2 << 30
MAX_TOTAL_BYTES = 8 << 30  # of the members that are read
MAX_NESTED_BYTES = 512 << 20
MAX_MANIFEST_BYTES = 8 << 20
MAX_DEPTH = 3

SUFFIXES = (".apk", ".aab", ".aar", ".apks", ".xapk")
_BUFFERED_BYTES = 32 << 20  # larger libraries are streamed
_LIBRARY_NAME = re.compile(r".*\.so(\.\d+)*", re.DOTALL)
_MANIFEST, _BUNDLE_MANIFEST, _BUNDLE_CONFIG = (
    "AndroidManifest.xml",
    "base/manifest/AndroidManifest.xml",
    "BundleConfig.pb",
)
_ABI_FOLDER = {"apk": r"lib/[^/]+", "aab": r"[^/]+/lib/[^/]+", "aar": r"jni/[^/]+", "zip": r".*"}
# All the ways in which zipfile reports damage, encryption and methods that it lacks.
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError, RuntimeError, OverflowError)


def is_library_name(name: str) -> bool:
    return _LIBRARY_NAME.fullmatch(name) is not None


@dataclass
class _Budget:
    """Shared by an archive and all those inside it."""

    members: int = 0
    libraries: int = 0
    bytes: int = 0


def read_archive(stream: IO[bytes], place: Location) -> list[Package]:
    """The archive's package, and one for each archive inside it."""
    try:
        return list(_Archive(stream, place, _Budget(), 1).packages())
    except _DAMAGE as error:
        raise InputError(f"this archive cannot be read: {error}", "build or download it again", str(place)) from None


class _Archive:
    def __init__(self, stream: IO[bytes], place: Location, budget: _Budget, depth: int) -> None:
        self.stream, self.place, self.budget, self.depth = stream, place, budget, depth
        self._limit("archives inside one another", depth, MAX_DEPTH)
        self.zip = zipfile.ZipFile(stream)
        self.names = Counter(self.zip.namelist())
        budget.members += self.names.total()
        self._limit("members", budget.members, MAX_MEMBERS)
        self.package = Package(place, self._kind())

    def packages(self) -> Iterator[Package]:
        yield self.package
        wanted = [member for member in self.zip.infolist() if self._is_wanted(member.filename)]
        self._charge(wanted)
        for member in {member.filename: member for member in wanted}.values():
            place = self.place.inside(member.filename)
            try:
                yield from self._read_member(member, place)
            except _DAMAGE as error:
                self.package.damage.append((place, Violation("archive", f"cannot be read: {error}")))
            if (copies := self.names[member.filename]) > 1:
                self.package.damage.append((place, Violation("archive", f"occurs {copies} times")))

    def _limit(self, what: str, amount: int, limit: int) -> None:
        if amount > limit:
            note = "unpack the archive, and check the folder"
            raise InputError(f"too many {what}: {amount}, and the limit is {limit}", note, str(self.place))

    def _kind(self) -> PackageKind:
        name = (self.place.member or self.place.path).lower()
        if name.endswith(".aab") or _BUNDLE_CONFIG in self.names:
            return "aab"
        if name.endswith(".aar") or "classes.jar" in self.names:
            return "aar"
        return "apk" if name.endswith(".apk") or _MANIFEST in self.names else "zip"

    def _is_wanted(self, name: str) -> bool:
        is_settings = name in (_MANIFEST, _BUNDLE_MANIFEST, _BUNDLE_CONFIG)
        return is_settings or is_library_name(name) or name.endswith(".bc") or name.lower().endswith(SUFFIXES)

    def _charge(self, members: list[zipfile.ZipInfo]) -> None:
        """Refuses by the declared sizes, before anything is inflated. zipfile reads no more than they say."""
        for member in members:
            self._limit(f"bytes in {member.filename}", member.file_size, MAX_MEMBER_BYTES)
        self.budget.libraries += len(members)
        self.budget.bytes += sum(member.file_size for member in members)
        self._limit("libraries and scripts", self.budget.libraries, MAX_LIBRARIES)
        self._limit("bytes of libraries", self.budget.bytes, MAX_TOTAL_BYTES)

    def _open(self, member: zipfile.ZipInfo) -> IO[bytes]:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile(f"Android does not support compression method {member.compress_type}")
        return self.zip.open(member)

    def _content(self, member: zipfile.ZipInfo, limit: int) -> bytes:
        self._limit(f"bytes in {member.filename}", member.file_size, limit)
        with self._open(member) as stream:
            return stream.read(member.file_size + 1)  # a plain read() would inflate all that a false size hides

    def _read_member(self, member: zipfile.ZipInfo, place: Location) -> Iterator[Package]:
        name = member.filename
        if is_library_name(name):
            self._read_library(member, place)
        elif name.endswith(".bc"):
            self.package.bitcode[place] = self._bitcode_bits(member)
        elif name in (_MANIFEST, _BUNDLE_MANIFEST, _BUNDLE_CONFIG):
            self._read_settings()
        elif (content := self._content(member, MAX_NESTED_BYTES)).startswith(b"PK") or self.package.kind == "zip":
            # Among an app's assets, what is named like a package may be anything.
            for package in _Archive(io.BytesIO(content), place, self.budget, self.depth + 1).packages():
                package.is_asset |= self.package.kind != "zip"
                yield package

    def _read_library(self, member: zipfile.ZipInfo, place: Location) -> None:
        folder, _, name = member.filename.rpartition("/")
        abi = PurePosixPath(folder).name
        installed = abi in ABIS and re.fullmatch(_ABI_FOLDER[self.package.kind], folder, re.DOTALL) is not None
        subject = LibraryFile(place, name, folder, abi if installed else "", installed)
        subject.compressed = member.compress_type != zipfile.ZIP_STORED
        small = member.file_size <= _BUFFERED_BYTES
        with io.BytesIO(self._content(member, _BUFFERED_BYTES)) if small else self._open(member) as stream:
            if not installed and stream.read(len(MAGIC)) != MAGIC:
                return  # an asset that only has the name
            subject.read(stream, member.file_size)
        self.stream.seek(member.header_offset + 26)  # the local header has its own name and extra field
        subject.archive_offset = member.header_offset + 30 + sum(struct.unpack("<HH", self.stream.read(4)))
        self.package.subjects.append(subject)

    def _bitcode_bits(self, member: zipfile.ZipInfo) -> int | None:
        try:
            return unwrap(self._content(member, limits.BITCODE_BYTES)).dialect.bits
        except InputError:
            return None

    def _read_settings(self) -> None:
        def content(name: str) -> bytes:
            return self._content(self.zip.getinfo(name), MAX_MANIFEST_BYTES) if name in self.names else b""

        if self.package.kind == "aab":
            settings = read_settings(content(_BUNDLE_MANIFEST), in_bundle=True)
            self.package.settings = with_bundle_config(settings, content(_BUNDLE_CONFIG))
        else:
            self.package.settings = read_settings(content(_MANIFEST))
