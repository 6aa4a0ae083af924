"""Builds scripts with flavor=java, and runs Java programs against them on a JVM for any ABI.

The tests that use this are skipped without a JDK. CI sets RSBUILD_TEST_JVMS to what `.ci/fetch-jvms` unpacked, and then
nothing may be skipped.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import filelock
import pytest

from rsbuild.build.fingerprint import own_code
from rsbuild.check.android.platform import platform_symbols
from rsbuild.toolchain import zig
from rsbuild.toolchain.target_files import find_target
from tests.support.places import ROOT

JAVAC = ("javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "--release", "8", "-encoding", "UTF-8")
LINT = ("-Xlint:all,-options", "-Werror")  # later JDKs would warn that release 8 is old
_EMULATORS = {"arm64-v8a": "qemu-aarch64", "armeabi-v7a": "qemu-arm", "x86": "qemu-i386"}
_SECONDS = 300


def require(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("RSBUILD_TEST_JVMS") else pytest.skip)(f"needs {what}")


def require_jdk():
    require(shutil.which("javac"), "a JDK")


def build_java(scripts=None, target="host", arguments=()):
    """The output folder for these files, given by name as text or as a Path. It is shared, so change nothing in it."""
    require_jdk()
    files = {n: c.read_bytes() if isinstance(c, Path) else c.encode() for n, c in (scripts or {}).items()}

    def build(folder):
        (folder / "src").mkdir()
        for name, content in files.items():
            (folder / "src" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "src" / name).write_bytes(content)
        (folder / "out/steps").mkdir(parents=True)
        if (memo := _cache() / "libraries-1/tools.json").is_file():  # saves hashing LLVM and lld again
            shutil.copy(memo, folder / "out/steps/.rsbuild-tools.json")
        command = ["build", "src=src", "out=out", "flavor=java", f"target={target}", f"cache={_cache()}", *arguments]
        _execute(sys.executable, "-m", "rsbuild", *command, cwd=folder, env={**os.environ, "PYTHONPATH": str(ROOT)})

    return _once([sorted(files.items()), target, arguments], build) / "out"


def compile_java(out, *programs):
    """The class path of OUT's Java and of these programs, each a source's text or its Path. All must pass the lint."""
    api = [*(out / "java/androidx").rglob("*.java"), *(out / "desktop").rglob("*.java")]
    api_classes = _once(["api"], lambda folder: _execute(*JAVAC, *LINT, "-d", folder, *api))
    texts = [program.read_text("utf-8") if isinstance(program, Path) else program for program in programs]

    def build(folder):
        sources = [path for path in (out / "java").rglob("*.java") if path not in api]
        for text in texts:
            sources.append(folder / f"{_class_name(text).rpartition('.')[2]}.java")
            sources[-1].write_text(text, "utf-8")
        if sources:
            _execute(*JAVAC, *LINT, "-cp", api_classes, "-d", folder, *sources)

    return os.pathsep.join(map(str, [_once([str(out), texts], build), api_classes]))


def run_java(out, main, target="host", args=(), jvm=(), others=()):
    """What the program prints. `main` and `others` are sources, and `jvm` holds options such as -Xcheck:jni."""
    text = main.read_text("utf-8") if isinstance(main, Path) else main
    return run_classes(
        compile_java(out, text, *others), _class_name(text), out / find_target(target).name, target, args, jvm
    )


def run_classes(class_path, main_class, libraries, target="host", args=(), jvm=()):
    java, variables = _jvm_for(find_target(target), libraries)
    options = ("-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:-CreateCoredumpOnCrash", "-ea", *jvm)
    command = [*java, *options, f"-Djava.library.path={libraries}", "-cp", class_path, main_class, *args]
    return _execute(*command, env={**os.environ, **variables}, cwd=_cache())


def _class_name(text):
    package = re.search(r"^package ([\w.]+);", text, re.MULTILINE)
    name = re.search(r"^(?:public |final |abstract )*class (\w+)", text, re.MULTILINE)[1]
    return f"{package[1]}.{name}" if package else name


def _jvm_for(target, libraries):
    """The command that starts a JVM which can load the target's libraries, and the variables that it needs."""
    if not target.is_android:
        return ["java"], {"LD_LIBRARY_PATH": str(libraries)}
    if target.abi not in _EMULATORS:
        require(os.uname().machine == target.abi, f"an {target.abi} machine")
        return ["java"], {"LD_LIBRARY_PATH": f"{libraries}:{_system_libraries(target, Path('/'))}"}
    root = Path(os.environ.get("RSBUILD_TEST_JVMS", "absent"), target.abi).absolute()
    require(root.is_dir() and shutil.which(_EMULATORS[target.abi]), f"qemu-user and a JVM for {target.abi}")
    [home] = (
        java.parents[1]
        for java in root.glob("usr/lib/jvm/java-*-openjdk-*/bin/java")
        if not java.parents[1].is_symlink()
    )
    machines = [path.parent for path in home.glob("lib/*/libjvm.so")]
    chosen = next((path for path in machines if path.name == "server"), machines[0])
    # With its own folders first on the path, the launcher need not start itself again, which qemu could not follow.
    search = ":".join(map(str, [chosen, home / "lib", libraries, _system_libraries(target, root)]))
    emulator = [_EMULATORS[target.abi], "-L", root, "-E", f"LD_LIBRARY_PATH={search}"]
    return [*emulator, home / "bin/java", f"-{chosen.name}", "-Xint", "-Xshare:off", "-Xmx128m"], {}


@cache
def _system_libraries(target, root):
    """Android's names for glibc's libraries, and stand-ins for its others in which every function fails."""

    def build(folder):
        system = "x86_64-linux-gnu" if root == Path("/") else "*-linux-gnu*"
        for name in ("libc.so", "libm.so"):
            (folder / name).symlink_to(
                next(path for lib in ("lib", "usr/lib") for path in root.glob(f"{lib}/{system}/{name}.6"))
            )
        for name in ("liblog.so", "libjnigraphics.so", "libandroid.so"):
            symbols = sorted(platform_symbols(name, target.abi, 21))
            functions = (symbol for symbol in symbols if symbol.startswith(("__android_log", "AndroidB", "ANativeW")))
            (folder / "stub.c").write_text("".join(f"long {symbol}(void) {{ return -1; }}\n" for symbol in functions))
            zig.compile_c(folder / "stub.c", folder / "stub.o", target, ["-fvisibility=default", "-fno-unwind-tables"])
            zig.run("ld.lld", ["-shared", f"--soname={name}", folder / "stub.o", "-o", folder / name]).require_success()

    return _once([target.name, str(root)], build)


def _cache():
    return Path(os.environ["RSBUILD_CACHE"]).absolute()


def _once(key, build):
    """A folder that `build` has filled, once for all of pytest's workers."""
    folder = _cache() / "java" / hashlib.sha1(repr([key, own_code()]).encode()).hexdigest()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_suffix(".lock")):
        if not (folder / "done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            (folder / "done").touch()
    return folder


def _execute(*command, **options):
    words = list(map(str, command))
    done = subprocess.run(
        words, capture_output=True, text=True, errors="replace", timeout=_SECONDS, check=False, **options
    )
    assert done.returncode == 0, f"{words[0]} ended with {done.returncode}:\n{done.stdout[-6000:]}{done.stderr[-6000:]}"
    return done.stdout
