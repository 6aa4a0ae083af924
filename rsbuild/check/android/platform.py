"""What Android's own libraries offer to an app, by API level."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rsbuild.check.android.abis import ABIS

RUNTIME = "libRSSupport.so"
JAVA_RUNTIME = "librsbuild.so"
NEVER = 10_000  # the API level of a symbol that is exported, but no part of the NDK

NDK_LIBRARIES = {
    f"lib{name}.so": api
    for api, names in {
        1: "c m dl log z stdc++",
        5: "GLESv1_CM GLESv2",
        8: "jnigraphics",
        9: "android EGL OpenSLES",
        14: "OpenMAXAL",
        18: "GLESv3",
        21: "mediandk",
        24: "camera2ndk vulkan",
        26: "aaudio nativewindow sync",
        27: "neuralnetworks",
        29: "amidi binder_ndk",
        31: "icu nativehelper",
    }.items()
    for name in names.split()
}

# Listed in public.libraries.android.txt, so that apps may load them, but with no stable symbols.
PUBLIC_OUTSIDE_NDK = frozenset(("libicuuc.so", "libicui18n.so", "libRS.so", "libwebviewchromium_plat_support.so"))

# The private libraries that the loader still grants to apps that target API 23 or lower.
EXEMPT_LIBRARIES = frozenset(
    f"lib{name}.so"
    for name in (
        *("android_runtime", "binder", "crypto", "cutils", "expat", "gui", "media"),
        *("nativehelper", "sqlite", "ssl", "stagefright", "ui", "utils"),
    )
)

# On a device, one name is a link to the other.
SAME_FILE = dict.fromkeys(("libGLESv2.so", "libGLESv3.so"), ("libGLESv2.so", "libGLESv3.so"))

_BIONIC = ("libc.so", "libm.so", "libdl.so")
_USUAL_DEPENDENCIES = (*_BIONIC, "liblog.so")
_DEPENDENCIES = {
    "libdl.so": (),
    "libc.so": ("libdl.so",),
    **dict.fromkeys(("libm.so", "libstdc++.so"), ("libc.so",)),
    **dict.fromkeys(("liblog.so", "libz.so", "libjnigraphics.so"), _BIONIC),
    **dict.fromkeys(("libGLESv1_CM.so", *SAME_FILE), (*_USUAL_DEPENDENCIES, "libEGL.so")),
    "libandroid.so": (*_USUAL_DEPENDENCIES, "libnativewindow.so"),
}

# Each of these versions of libc holds the symbols of one API level. Later ones need no entry, as they hold no others.
_LIBC_VERSIONS = {"LIBC_N": 24, "LIBC_O": 26}
_OLDER_THAN_THEIR_VERSION = ("__aeabi_", "__gnu_Unwind_", "bsd_signal")


def dependencies(library: str) -> tuple[str, ...]:
    """The public libraries that one of the system's brings with it into a lookup."""
    return _DEPENDENCIES.get(library, _USUAL_DEPENDENCIES)


def version_level(version: str, library: str) -> int:
    """The API level from which the library accepts an import that asks for this version.

    Only libc matters: the others had no versions at first, and a library without versions accepts any.
    """
    return _LIBC_VERSIONS.get(version, 0) if library == "libc.so" else 0


def level_of(name: str, version: str, library: str, architecture: str) -> int | None:
    """The API level from which the library offers the symbol in that version, if it ever does."""
    level = symbol_levels(architecture)[library].get(name)
    if level is None or (version and library in _BIONIC and not version.startswith("LIBC")):
        return None
    of_version = version_level(version, library)
    if level < of_version and not name.startswith(_OLDER_THAN_THEIR_VERSION):
        return None
    return max(level, of_version)


def _blocks(architecture: str) -> Iterator[tuple[str, int, list[str]]]:
    for block in Path(__file__).with_name("platform.txt").read_text("utf-8").split("\n\n")[1:] if architecture else ():
        heading, _, names = block.partition("\n")
        library, level, *architectures = heading.strip("[]").split()
        if not architectures or architecture in architectures:
            yield library, NEVER if level == "private" else int(level), names.split()


@cache
def symbol_levels(architecture: str) -> dict[str, dict[str, int]]:
    """For each library whose symbols are known, the API level at which each became public."""
    libraries: dict[str, dict[str, int]] = {}
    for library, level, names in sorted(_blocks(architecture), key=lambda block: -block[1]):
        libraries.setdefault(library, {}).update(dict.fromkeys(names, level))
    return libraries


@cache
def private_symbols(architecture: str) -> dict[str, set[str]]:
    """For each library, those that devices export even below their level."""
    libraries: dict[str, set[str]] = defaultdict(set)
    for library, level, names in _blocks(architecture):
        if level == NEVER:
            libraries[library].update(names)
    return libraries


def platform_symbols(library: str, abi: str, api: int) -> frozenset[str]:
    """The public symbols of one of the NDK's libraries, or those that libRSSupport offers to scripts."""
    levels = symbol_levels(ABIS[abi].architecture)[library]
    return frozenset(name for name, level in levels.items() if level <= api)
