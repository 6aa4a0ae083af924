"""Times `rsbuild check` on 500 script libraries and on 200 MB APKs, and the build's check step on one library.

Usage: python -m benchmarks.check
"""

from __future__ import annotations

import random
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import cost_of
from rsbuild.check.files import read_file
from rsbuild.check.gate import check_library
from rsbuild.toolchain import zig

ROOT = Path(__file__).parents[1]
MB = 10**6
RUNS = 3


def measure(label: str, path: Path) -> None:
    """Prints the medians over whole runs of the command, which must pass."""
    samples = [cost_of(sys.executable, "-m", "rsbuild", "check", path, cwd=ROOT) for _ in range(RUNS)]
    wall, cpu, memory = map(statistics.median, zip(*samples, strict=True))
    print(f"{label:<62}{wall:6.2f} s wall{cpu:6.2f} s CPU{memory:5.0f} MB", flush=True)


def script_libraries(scratch: Path) -> None:
    out, tree = scratch / "out", scratch / "jniLibs"
    build = ["build", "target=all", f"src={ROOT / 'tests/fixtures/kernels'}", f"out={out}", "jniLibs"]
    subprocess.run([sys.executable, "-m", "rsbuild", *build], check=True, stdout=subprocess.DEVNULL, cwd=ROOT)
    times = []
    for folder in (out / "jniLibs").iterdir():
        libraries = sorted(folder.glob("*.so"))
        (tree / folder.name).mkdir(parents=True)
        for number in range(125):
            (tree / folder.name / f"librs.s{number}.so").write_bytes(libraries[number % len(libraries)].read_bytes())
        for path in libraries:
            library = read_file(path).library
            assert library is not None
            start = time.process_time()
            check_library(path, library.exports, folder.name)
            times.append(time.process_time() - start)
    print(f"{'The check step, median for one library':<62}{statistics.median(times) * 1000:6.2f} ms CPU")
    measure("500 script libraries in a folder", tree)


def native_library(scratch: Path, functions: int) -> bytes:
    """A library with this many exports, each with a relocation."""
    names = [f"_ZN7example6module{len(str(n)) + 8}function{n}Ev" for n in range(functions)]
    code = "".join(
        f".text\n.globl {name}\n.type {name},%function\n{name}: ret\n.data\n.quad {name}\n" for name in names
    )
    compiled, linked = scratch / "native.o", scratch / "native.so"
    zig.run(
        "clang", ["--target=aarch64-linux-android", "-c", "-xassembler", "-", "-o", compiled], code
    ).require_success()
    flags = ["-shared", "-s", "--soname=libnative.so", "--hash-style=both", "-z", "common-page-size=16384"]
    zig.run("ld.lld", [*flags, compiled, "-o", linked]).require_success()
    return linked.read_bytes()


def filler(megabytes: int) -> Iterator[bytes]:
    """Bytes that deflate to about 40%, as machine code does."""
    block = bytes(random.Random(0).choices(range(7), k=MB))
    return (block for _ in range(megabytes))


def apk(scratch: Path, libraries: int, functions: int, megabytes_each: int) -> None:
    """Libraries are padded before their section tables; 2,000 resources lie beside them."""
    path, library = scratch / "app.apk", native_library(scratch, functions)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(2000):
            archive.writestr(f"res/drawable/picture{number}.xml", "<shape/>")
        for number in range(libraries):
            with archive.open(f"lib/arm64-v8a/libnative{number}.so", "w") as member:
                member.write(with_sections_last(library, megabytes_each * MB))
                member.writelines(filler(megabytes_each))
                member.write(library[section_table(library) :])
    size = path.stat().st_size / MB
    measure(f"{size:.0f} MB APK: {libraries} x {megabytes_each} MB deflated, {functions:,} symbols each", path)


def section_table(library: bytes) -> int:
    return int.from_bytes(library[40:48], "little")


def with_sections_last(library: bytes, gap: int) -> bytes:
    """The library up to its section table, which it now expects `gap` bytes later, so all of it must be inflated."""
    offset = section_table(library)
    return library[:40] + (offset + gap).to_bytes(8, "little") + library[48:offset]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        script_libraries(scratch)
        apk(scratch, libraries=40, functions=5000, megabytes_each=11)
        apk(scratch, libraries=1, functions=50_000, megabytes_each=450)


if __name__ == "__main__":
    main()
