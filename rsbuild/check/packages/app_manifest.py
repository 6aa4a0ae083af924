"""The few settings of AndroidManifest.xml that bear on native code, from each of the three forms that it takes."""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from rsbuild.check.subject import AppSettings

_Element = tuple[str, dict[str, str]]  # a name and its attributes
_UNREADABLE = (struct.error, LookupError, ValueError, TypeError, ElementTree.ParseError)

_BINARY_MAGIC = b"\x03\x00\x08\x00"
_STRING_POOL, _RESOURCE_MAP, _START_ELEMENT = 0x001, 0x180, 0x102
_UTF8_POOL = 0x100
_TYPE_STRING, _TYPE_DECIMAL, _TYPE_HEX, _TYPE_BOOLEAN = 0x03, 0x10, 0x11, 0x12
# Shrinkers blank the names of attributes, and keep their resource ids.
_NAME_OF_RESOURCE = {0x01010003: "name", 0x0101020C: "minSdkVersion", 0x010104EA: "extractNativeLibs"}

_PAGE_OF_ALIGNMENT = {1: 4096, 2: 16384, 3: 65536}
# The releases of bundletool that changed a default, according to its ApkOptimizations.java.
_UNCOMPRESSED_SINCE, _LARGE_PAGES_SINCE = (0, 6), (1, 17)


def read_settings(manifest: bytes, in_bundle: bool = False) -> AppSettings:
    """Takes an APK's binary XML, a bundle's protocol buffer or an AAR's text. Of anything else, nothing is known."""
    read = _protobuf if in_bundle else _binary if manifest.startswith(_BINARY_MAGIC) else _text
    try:
        every_element = list(read(manifest))
        elements = dict(every_element)
        is_split = "split" in elements["manifest"]
    except _UNREADABLE:
        return AppSettings()
    min_sdk = elements.get("uses-sdk", {}).get("minSdkVersion", "")
    # Without the attribute, libraries are extracted; but a split follows its base, which is elsewhere.
    extracts = elements.get("application", {}).get("extractNativeLibs", "" if is_split else "true")
    return AppSettings(
        min_sdk=int(min_sdk) if min_sdk.isdecimal() and len(min_sdk) < 10 else None,
        extracts_libraries={"true": True, "false": False}.get(extracts),
        is_split=is_split,
        name=elements["manifest"].get("package", ""),
        vendor_libraries=frozenset(
            attributes.get("name", "") for element, attributes in every_element if element == "uses-native-library"
        ),
    )


def with_bundle_config(settings: AppSettings, config: bytes) -> AppSettings:
    """BundleConfig.pb decides how the APKs made from a bundle hold their libraries, whatever the manifest says.

    What it leaves unset takes the default of the bundletool that wrote it. Field numbers are those of config.proto.
    """
    try:
        bundletool, optimizations = (_message(b"".join(_message(config)[field])) for field in (1, 2))
        version = tuple(map(int, re.findall(r"\d+", _string(bundletool[2]))))
        uncompress_native_libraries = _message(b"".join(optimizations[2]))
        is_enabled, alignment = any(uncompress_native_libraries[1]), sum(uncompress_native_libraries[2])
    except _UNREADABLE:
        return settings
    if not optimizations[2]:
        if not version:
            return settings
        is_enabled = version >= _UNCOMPRESSED_SINCE
    if not is_enabled:
        return replace(settings, extracts_libraries=True)
    default_page = 16384 if version >= _LARGE_PAGES_SINCE else 4096
    return replace(settings, extracts_libraries=False, page_alignment=_PAGE_OF_ALIGNMENT.get(alignment, default_page))


def _text(data: bytes) -> Iterator[_Element]:
    root = ElementTree.fromstring(data)
    for element in root.iter():
        yield element.tag, {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def _binary(data: bytes) -> Iterator[_Element]:
    """The chunks are those of Android's ResourceTypes.h."""
    pool = b""
    names: dict[int, str] = {}
    at = 8
    while at < len(data):
        kind, header_size, size = struct.unpack_from("<HHI", data, at)
        chunk = data[at : at + size]
        at += max(size, 8)
        if kind == _STRING_POOL:
            pool = chunk
        elif kind == _RESOURCE_MAP:
            resources = enumerate(struct.iter_unpack("<I", chunk[header_size:]))
            names = {index: _NAME_OF_RESOURCE.get(resource, "") for index, (resource,) in resources}
        elif kind == _START_ELEMENT:
            element, start, step, count = struct.unpack_from("<4xIHHH", chunk, header_size)
            attributes = {}
            for number in range(count if step else 0):
                name, type, value = struct.unpack_from("<4xI7xBI", chunk, header_size + start + number * step)
                attributes[names.get(name) or _pooled(pool, name)] = _typed_value(pool, type, value)
            yield _pooled(pool, element), attributes


def _pooled(pool: bytes, index: int) -> str:
    """Right for short strings, which are all that matter here."""
    header_size, flags, strings_start = struct.unpack_from("<2xH12xII", pool)
    at = strings_start + struct.unpack_from("<I", pool, header_size + 4 * index)[0]
    if flags & _UTF8_POOL:
        return pool[at + 2 : at + 2 + pool[at + 1]].decode(errors="replace")
    return pool[at + 2 : at + 2 + 2 * pool[at]].decode("utf-16-le", errors="replace")


def _typed_value(pool: bytes, type: int, value: int) -> str:
    if type == _TYPE_BOOLEAN:
        return "true" if value else "false"
    if type in (_TYPE_DECIMAL, _TYPE_HEX):
        return str(value)
    return _pooled(pool, value) if type == _TYPE_STRING else ""


def _protobuf(data: bytes) -> Iterator[_Element]:
    """The field numbers are those of XmlNode, XmlElement and XmlAttribute in aapt2's Resources.proto."""
    elements = [_message(_message(data)[1][0])]
    for element in elements:
        elements += (_message(child) for node in element[5] for child in _message(node)[1])
        yield _string(element[3]), {_string(a[2]): _string(a[3]) or _compiled(a[6]) for a in map(_message, element[4])}


def _string(values: list[bytes]) -> str:
    return b"".join(values).decode(errors="replace")


def _compiled(items: list[bytes]) -> str:
    primitive = _message(b"".join(_message(b"".join(items))[7]))
    decimal, boolean = primitive[6], primitive[8]
    return str(decimal[0]) if decimal else str(bool(boolean[0])).lower() if boolean else ""


def _message(data: bytes) -> defaultdict[int, list[Any]]:
    """A protocol buffer's numbers and byte strings, by field."""
    at = 0

    def varint() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 70, 7):
            at += 1
            value |= (data[at - 1] & 0x7F) << shift
            if data[at - 1] < 0x80:
                break
        return value

    fields: defaultdict[int, list[Any]] = defaultdict(list)
    while at < len(data):
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            fields[number].append(varint())
        else:
            size = varint() if wire_type == 2 else {1: 8, 5: 4}[wire_type]
            fields[number].append(data[at : at + size])
            at += size
    return fields
