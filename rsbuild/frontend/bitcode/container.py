"""Takes the modules out of a file: wrapped or bare bitcode, generated Java, or textual IR. It needs no LLVM."""

from __future__ import annotations

import hashlib
import io
import re
import stat
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rsbuild.errors import InputError
from rsbuild.frontend.bitcode import java
from rsbuild.frontend.bitcode.bitstream import MAGIC, Reader, damaged
from rsbuild.frontend.bitcode.codes import ModuleCode
from rsbuild.frontend.bitcode.triples import Dialect, dialect_of
from rsbuild.model import limits

SUFFIXES = (".bc", java.SUFFIX, ".ll")  # in order of preference among copies of one module

_WRAPPER_MAGIC = b"\xde\xc0\x17\x0b"
_WRAPPER = struct.Struct("<8xII")  # the payload's offset and size
_TARGET_API_AT, _RECORDS_AT = 20, 28
_COMPILER_VERSION_TAG, _OPTIMIZATION_LEVEL_TAG = 0x4001, 0x4002
_TRIPLE_LINE = re.compile(r'^[ \t]*target[ \t]+triple[ \t]*=[ \t]*"([^"\n]*)"', re.MULTILINE)


class Payload(NamedTuple):
    """One module, with what its wrapper said."""

    content: bytes | str  # bare bitcode, or textual IR
    triple: str
    target_api: int = 0
    compiler_version: int = 0
    optimization_level: int = 3

    @property
    def dialect(self) -> Dialect:
        return dialect_of(self.triple)


def suffix_of(file_name: str) -> str:
    """Which of `SUFFIXES` the name ends in, if any."""
    if file_name[1:].lower().endswith(java.SUFFIX.lower()):
        return java.SUFFIX
    ending = file_name[-3:].lower()
    return ending if ending in SUFFIXES else ""


def script_name(path: Path) -> str:
    return (path.name[: -len(java.SUFFIX)] if suffix_of(path.name) == java.SUFFIX else path.stem).lower()


def open_payloads(path: Path) -> dict[int, Payload]:
    """The file's modules by word size. Only generated Java holds two."""
    return payloads_in(path, read_file(path))


def read_file(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("this is not a regular file", "name a .bc, .ll or *BitCode.java file")
        _check_size(path, status.st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from None


def payloads_in(path: Path, content: bytes) -> dict[int, Payload]:
    """As `open_payloads`, for a file that has been read."""
    _check_size(path, len(content))
    suffix = path.suffix.lower()
    if suffix == ".ll":
        try:
            payloads = [_from_text(_decoded(content, "utf-8-sig"))]
        except UnicodeDecodeError:
            raise InputError("textual IR must be UTF-8", "save it as UTF-8; if it is bitcode, name it .bc") from None
    else:
        payloads = [unwrap(module) for module in _wrapped_modules(content, is_java=suffix == ".java")]
    return {payload.dialect.bits: payload for payload in payloads}


def wrapped_hashes(path: Path, content: bytes) -> list[str]:
    """The SHA-1 of each module in the file, with its wrapper, as generated Java hands it to the runtime."""
    suffix = suffix_of(path.name)
    modules = [] if suffix == ".ll" else _wrapped_modules(content, is_java=suffix == java.SUFFIX)
    return [hashlib.sha1(module, usedforsecurity=False).hexdigest() for module in modules]


def _check_size(path: Path, size: int) -> None:
    if not size:
        raise InputError("the file is empty", "compile the script again, or restore the file")
    is_text = path.suffix.lower() in (".ll", ".java")
    limits.check_size("the file", size, limits.TEXT_BYTES if is_text else limits.BITCODE_BYTES)


def _decoded(content: bytes, encoding: str) -> str:
    """With a plain newline at the end of each line."""
    return io.TextIOWrapper(io.BytesIO(content), encoding).read()


def _wrapped_modules(content: bytes, *, is_java: bool) -> Iterable[bytes]:
    # Java's comments may be in any encoding, but its numbers are ASCII.
    return java.embedded_bitcode(_decoded(content, "latin-1")) if is_java else [content]


def unwrap(data: bytes) -> Payload:
    limits.check_size("the bitcode", len(data), limits.BITCODE_BYTES)
    if data.startswith(MAGIC):
        return Payload(data, _triple(data))
    if not data.startswith(_WRAPPER_MAGIC):
        raise InputError(
            "this is not LLVM bitcode",
            "rsbuild takes what llvm-rs-cc or clang writes: a .bc or *BitCode.java file, or textual IR named .ll",
        )
    if len(data) < _WRAPPER.size:
        raise damaged("it is truncated within its wrapper")
    offset, size = _WRAPPER.unpack_from(data)
    if offset + size > len(data):
        raise damaged(f"it is truncated to {len(data)} bytes, of the {offset + size} that its wrapper promises")
    header, content = data[:offset], data[offset : offset + size]
    if not content.startswith(MAGIC):
        raise damaged("its wrapper does not point at a module")
    records = _wrapper_records(header)
    return Payload(
        content,
        _triple(content),
        target_api=int.from_bytes(header[_TARGET_API_AT : _TARGET_API_AT + 4], "little"),
        compiler_version=records.get(_COMPILER_VERSION_TAG, 0),
        optimization_level=records.get(_OPTIMIZATION_LEVEL_TAG, 3),
    )


def _wrapper_records(header: bytes) -> dict[int, int]:
    records, at = {}, _RECORDS_AT
    while at + 4 <= len(header):
        tag, length = struct.unpack_from("<HH", header, at)
        if at + 4 + length > len(header):
            raise damaged("a record in its wrapper is longer than the wrapper")
        records[tag] = int.from_bytes(header[at + 4 : at + 4 + min(length, 4)], "little")
        at += 4 + length + -length % 4
    return records


def _triple(bitcode: bytes) -> str:
    reader = Reader(bitcode)
    for code, operands in reader.records(reader.module()):
        if code == ModuleCode.TRIPLE:
            return "".join(chr(operand & 0xFF) for operand in operands)
    return ""


def _from_text(text: str) -> Payload:
    if "\0" in text:
        raise InputError("textual IR cannot contain NUL bytes", "save it as UTF-8; if it is bitcode, name it .bc")
    found = _TRIPLE_LINE.search(text)
    return Payload(text, found[1] if found else "")
