"""What Android's own libraries offer to an app, by API level."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rsbuild.check.android.abis import ABIS

RUNTIME = "libRSSupport.so"
NEVER = 10_000  # the API level of a symbol that is exported, but no part of the NDK

PUBLIC_LIBRARIES = {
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

# The private libraries that the loader still grants to apps that target API 23 or lower.
EXEMPT_LIBRARIES = frozenset(
    f"lib{name}.so"
    for name in (
        *("android_runtime", "binder", "crypto", "cutils", "expat", "gui", "media"),
        *("nativehelper", "sqlite", "ssl", "stagefright", "ui", "utils"),
    )
)

# What each library brings with it into a lookup. Those not listed bring libc.
DEPENDENCIES = {"libdl.so": (), "libc.so": ("libdl.so",), RUNTIME: ("libc.so", "libm.so", "liblog.so")}

# An import that names one of these versions fails on loaders that know versions, but not that one.
VERSION_LEVELS = {"LIBC_N": 24, "LIBC_O": 26}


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
def private_symbols(architecture: str) -> frozenset[str]:
    """Those that devices export even below their level."""
    return frozenset(name for _, level, names in _blocks(architecture) if level == NEVER for name in names)


def platform_symbols(library: str, abi: str, api: int) -> frozenset[str]:
    """The public symbols of libc, libm, libdl, liblog or libstdc++, or those that libRSSupport offers to scripts."""
    levels = symbol_levels(ABIS[abi].architecture)[library]
    return frozenset(name for name, level in levels.items() if level <= api)
