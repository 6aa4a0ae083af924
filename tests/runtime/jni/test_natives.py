"""librsbuild.so, beneath the Java API: on every ABI, under JNI's own checks, and under the sanitizers."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rsbuild.bindings.java import libraries
from rsbuild.toolchain.target_files import find_target
from tests.support.c_programs import cc
from tests.support.jvm import build_java, compile_java, require, require_jdk, run_classes, run_java

HERE = Path(__file__).parent
SCRIPTS = {name: HERE / name for name in ("keeper.rs", "doubler.rs")}
PROGRAM, CLEAN = HERE / "NativeTest.java", "bytes left: 0\n"


def jdk_includes():
    require_jdk()
    return Path(shutil.which("javac")).resolve().parents[1] / "include"


@pytest.mark.parametrize("target", ["host", "x86_64", "x86", "arm64", "armv7-neon"])
def test_native_methods(target):
    assert run_java(build_java(SCRIPTS, target), PROGRAM, target, jvm=["-Xcheck:jni"]) == CLEAN


@pytest.mark.parametrize(("sanitizers", "runtime"), [("address,undefined", "libasan.so"), ("thread", "libtsan.so")])
def test_sanitizers_find_nothing(sanitizers, runtime, tmp_path, monkeypatch):
    out = build_java(SCRIPTS)
    class_path = compile_java(out, PROGRAM)
    require(shutil.which("cc"), "a system compiler")
    sanitizer = Path(subprocess.check_output(["cc", f"-print-file-name={runtime}"], text=True).strip())
    require(sanitizer.is_absolute(), runtime)
    shutil.copytree(out / "host", folder := tmp_path / "host")
    libraries.write_includes(tmp_path, find_target("host"))
    flags = [
        f"-fsanitize={sanitizers}",
        "-fno-sanitize-recover=all",
        "-g",
        "-ffreestanding",
        "-fno-strict-aliasing",
    ]
    link = ["-shared", "-fPIC", "-Wl,-soname,librsbuild.so", "-o", folder / "librsbuild.so", "-lm"]
    cc(*flags, f"-I{tmp_path}", libraries.SOURCE, *link)
    monkeypatch.setenv("LD_PRELOAD", str(sanitizer))
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0:handle_segv=0")  # the JVM leaks, and faults on purpose
    # The pool joins a thread that has ended only when it next needs one, or is unloaded.
    monkeypatch.setenv("TSAN_OPTIONS", "handle_segv=0:ignore_noninstrumented_modules=1:report_thread_leaks=0")
    assert run_classes(class_path, "androidx.renderscript.NativeTest", folder, jvm=["-Xint"]) == CLEAN


def test_bitmaps_and_surfaces(tmp_path):
    out, includes = build_java(SCRIPTS, "x86_64"), jdk_includes()
    shutil.copytree(out / "x86_64", folder := tmp_path / "x86_64")
    for name in ("libjnigraphics.so", "libandroid.so"):
        cc("-shared", "-fPIC", f"-I{includes}", f"-I{includes}/linux", HERE / "android.c", "-o", folder / name)
    class_path = compile_java(out, PROGRAM, HERE / "AndroidTest.java")
    output = run_classes(class_path, "androidx.renderscript.AndroidTest", folder, "x86_64", jvm=["-Xcheck:jni"])
    assert output == "locks left: 0\n"


def test_our_jni_header_numbers_its_functions_as_the_jdks_does(tmp_path):
    ours, includes = libraries.SOURCE.with_name("jni.h").read_text(), jdk_includes()
    places = re.findall(r"^JNI_FUNCTION\((\d+), [^,]+, (\w+),", ours, re.MULTILINE)
    places.append((re.search(r"EXCEPTION_CHECK = (\d+)", ours)[1], "ExceptionCheck"))
    assert len(places) > 10
    offset = "offsetof(struct JNINativeInterface_, {})"
    checks = (f'_Static_assert({offset.format(name)} == {n} * sizeof(void *), "{name}");' for n, name in places)
    (tmp_path / "places.c").write_text("\n".join(["#include <jni.h>", "#include <stddef.h>", *checks]))
    cc("-c", f"-I{includes}", f"-I{includes}/linux", tmp_path / "places.c", "-o", tmp_path / "places.o")
