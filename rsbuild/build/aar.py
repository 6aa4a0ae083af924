"""Packs the Java and the libraries of flavor=java into one Android archive. Only this needs a JDK."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from rsbuild.build import archives
from rsbuild.build.sysroot import OLDEST_API
from rsbuild.errors import InputError, InternalError

_MANIFEST = f"""\
<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="rsbuild.scripts">
    <uses-sdk android:minSdkVersion="{OLDEST_API}" />
</manifest>
"""
KEEP_RULES = """\
# Native code finds these by name.
-keepclasseswithmembernames,includedescriptorclasses class androidx.renderscript.** { native <methods>; }
-keep class androidx.renderscript.RS*Exception { <init>(java.lang.String); }
-keep class androidx.renderscript.Surfaces { static void *(...); }
# Classes that llvm-rs-cc generated for API 22 or lower read this field by reflection.
-keepclassmembers class androidx.renderscript.RenderScript { static int sPointerSize; }
"""
_INSTALL = "put JDK 11 or later on PATH or in JAVA_HOME; or do without an AAR, and use OUT/java and jniLibs"


def find_javac() -> Path | None:
    home = os.environ.get("JAVA_HOME")
    found = (home and shutil.which("javac", path=Path(home, "bin"))) or shutil.which("javac")
    return Path(found).resolve() if found else None


def jdk_identity() -> Path | None:
    """A file that differs from one JDK to the next."""
    if not (javac := find_javac()):
        return None
    release = javac.parents[1] / "release"
    return release if release.is_file() else javac


def compile_classes(sources: Mapping[str, bytes], scratch: Path) -> bytes:
    """A jar of the sources under java/. Those under desktop/ stand in for android.jar, and are left out of it."""
    if not (javac := find_javac()):
        raise InputError("an AAR needs a JDK, and there is no javac", _INSTALL, "aar")
    for name, content in sources.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_bytes(content)
    (scratch / "sources").write_text("".join(f'"{name}"\n' for name in sources if name.startswith("java/")), "utf-8")
    (classes := scratch / "classes").mkdir()
    command = [
        str(javac),
        *("-J-Xmx512m", "-J-XX:+UseSerialGC", "-J-XX:TieredStopAtLevel=1"),  # small and quick to start
        *("--release", "8", "-Xlint:-options", "-encoding", "UTF-8", "-proc:none"),
        *("-classpath", "classes", "-sourcepath", "desktop", "-implicit:none", "-d", "classes", "@sources"),
    ]
    # Not a pipe, which would stay open in any process that javac leaves behind, as it does under Wine.
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        status = subprocess.run(command, cwd=scratch, stdout=log, stderr=log, check=False).returncode
        log.seek(0)
        messages = log.read().strip()
    if status and ".java:" in messages:
        raise InternalError("javac refuses the generated Java", messages)
    if status:  # such as JDK 8, or the stub that macOS has without a JDK
        reason = messages.partition("\n")[0]
        raise InputError(f"this javac cannot build an AAR: {reason}", _INSTALL, javac)
    compiled = {path.relative_to(classes).as_posix(): path.read_bytes() for path in classes.rglob("*.class")}
    return archives.pack(compiled)


def pack_aar(jar: bytes, libraries: Mapping[str, bytes]) -> bytes:
    """`libraries` are by ABI/NAME."""
    files = {"AndroidManifest.xml": _MANIFEST, "R.txt": "", "proguard.txt": KEEP_RULES}
    native = {f"jni/{name}": content for name, content in libraries.items()}
    return archives.pack({**files, **native, "classes.jar": jar}, compress=True)
