"""Times each feature through each interface, on a small and a large input: python -m benchmarks.interfaces

Each cell is one whole process: its wall time, the CPU time of it and its children, and the peak memory of the largest
of them. Needs Linux, `cc`, a JDK and the `run` extra.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import cost_of

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples" / "scripts"
CONFORMANCE = ROOT / "tests" / "fixtures" / "conformance"
JAVA_PROGRAM = Path(__file__).with_name("Interfaces.java")
RSBUILD = (sys.executable, "-m", "rsbuild")
SCONS = (sys.executable, "-m", "SCons", "-C", ROOT)
SEPIA, BLUR, STATS = (EXAMPLES / f"{name}.rs" for name in ("sepia_fade", "soft_blur", "depth_stats"))
BLUR_STEPS = ("-k", "blurColumns", "--invoke", "prepare=7", "--set", "picture=in", "--pass", "blurRows=halfway")

# A child starts with its parent's peak memory, so this process leaves NumPy to children.
MAKE_INPUTS = """
import sys, zipfile, numpy as np
from pathlib import Path
from PIL import Image
source, width, height, copies, side = sys.argv[1], *map(int, sys.argv[2:])
picture = Image.open(source).convert("RGB")
picture.resize((side, side)).save("emulated.png")
picture = picture.resize((width, height), Image.BICUBIC)
picture.save("in.jpg", quality=90)
picture.save("in.png", compress_level=1)
np.save("in.npy", np.asarray(picture.convert("RGBA")))
np.save("depth.npy", np.asarray(picture.convert("F")))
Path("in.rgba").write_bytes(picture.convert("RGBA").tobytes())
with zipfile.ZipFile("libraries.aar", "w", zipfile.ZIP_DEFLATED) as archive:
    for library in Path("support/jniLibs").glob("*/*.so"):
        for copy in range(copies):
            archive.write(library, f"jni/{library.parent.name}/{library.stem}{copy}.so")
"""
PYTHON = {
    "foreach": f"rsbuild.load({str(SEPIA)!r}).foreach('sepia', np.load('in.npy'))",
    "reduce": f"s = rsbuild.load({str(STATS)!r}); s.reduce(s.info.reductions[0].name, np.load('depth.npy'))",
    "blur": "a = np.load('in.npy'); rsbuild.intrinsics.blur(a, radius=7, out=a)",
    "OpenCL launch": "a = np.load('depth.npy').ravel()\n"
    "rsbuild.load('add.cl').launch('add', (a.size,), None, a, a, np.empty_like(a))",
}
ADD = """
kernel void add(global float *a, global float *b, global float *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}
"""


class Size(NamedTuple):
    scripts: Path
    width: int
    height: int
    copies: int  # of each library, in the package
    emulated_side: int


SIZES = (Size(EXAMPLES, 640, 480, 1, 64), Size(CONFORMANCE, 6000, 4000, 10, 512))
LEGEND = """\
Small: 4 scripts for 4 ABIs; 640 x 480 cells, or 64 x 64 when emulated; a package of 16 libraries.
Large: 39 scripts for 4 ABIs; 6000 x 4000 cells, or 512 x 512 when emulated; a package of 1,560."""


class Case(NamedTuple):
    interface: str
    feature: str
    command: tuple[object, ...]
    once: bool = False  # a second run would find the work done
    stdin: str = os.devnull


def measure(case: Case) -> str:
    """The faster of two runs, so that caches are warm, unless the case is about a cold one."""
    costs = [cost_of(*case.command, stdin=case.stdin) for _ in range(1 if case.once else 2)]
    return "{:.2f} s, {:.2f} s, {:.0f} MB".format(*min(costs))


def quietly(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def building(size: Size) -> Iterator[Case]:
    """Leaves the libraries that later cases use."""
    here, common = Path.cwd(), ("jniLibs", f"src={size.scripts}", "input=source")
    support = (*SCONS, *common, f"out={here / 'support'}", f"cache={here / 'shared'}")
    yield Case("`scons`", "cold", support, once=True)
    yield Case("`scons`", "nothing to do", support)
    yield Case("`rsbuild build`", "warm cache", (*RSBUILD, "build", *common, "out=cached", "cache=shared"), once=True)
    yield Case("`rsbuild build`", "cold, standalone", (*RSBUILD, "build", *common, "flavor=standalone"), once=True)
    aar = (*RSBUILD, "build", *common, "flavor=java", "aar", "out=aar")
    yield Case("`rsbuild build`", "cold, to an AAR", aar, once=True)
    yield Case("`rsbuild build`", "an AAR, nothing to do", aar)


def using(size: Size) -> Iterator[Case]:
    library = next(Path("support/arm64").glob("*.so"))
    yield Case("`rsbuild targets`", "matrix", (*RSBUILD, "targets", "--json"))
    yield Case("`rsbuild info`", "every script", (*RSBUILD, "info", size.scripts, "--input", "source"))
    yield Case("`rsbuild info`", "a library", (*RSBUILD, "info", library))
    yield Case("`rsbuild check`", "a folder", (*RSBUILD, "check", "support/jniLibs"))
    yield Case("`rsbuild check`", "an AAR", (*RSBUILD, "check", "libraries.aar"))
    run = (*RSBUILD, "run")
    yield Case("`rsbuild run`", ".npy, empty cache", (*run, SEPIA, "in.npy", "-o", "out.npy"), once=True)
    yield Case("`rsbuild run`", "reduction, a new script", (*run, STATS, "depth.npy"), once=True)
    for suffix in ("npy", "jpg", "png"):
        yield Case("`rsbuild run`", f".{suffix}", (*run, SEPIA, f"in.{suffix}", "-o", f"out.{suffix}"))
    yield Case("`rsbuild run`", "two-pass blur", (*run, BLUR, "in.npy", "-o", "out.npy", *BLUR_STEPS))
    yield Case("`rsbuild run`", "emulated arm64", (*run, SEPIA, "emulated.png", "-o", "out.png", "-t", "arm64"))
    yield Case("`rsbuild verify`", "10 builds, first use", (*RSBUILD, "verify", SEPIA, "emulated.png"), once=True)
    yield Case("`rsbuild verify`", "10 builds", (*RSBUILD, "verify", SEPIA, "emulated.png"))
    for feature, code in PYTHON.items():
        yield Case("Python", feature, (sys.executable, "-c", f"import numpy as np, rsbuild\n{code}"))
    yield Case("C", "foreach", ("./sepia", size.width, size.height), stdin="in.rgba")
    for feature in ("forEach", "blur"):
        java = ("java", "-cp", "classes", "-Djava.library.path=java/host", JAVA_PROGRAM.stem)
        yield Case("Java", feature, (*java, feature, size.width, size.height))


def prepare(size: Size) -> None:
    quietly(sys.executable, "-c", MAKE_INPUTS, ROOT / "docs" / "before.png", *size[1:])
    quietly(*RSBUILD, "build", f"src={SEPIA}", "target=host", "flavor=standalone", "out=c")
    link = ("-Ic/include", "-Lc/host", "-lsepia_fade", "-Wl,-rpath,c/host")
    quietly("cc", "-O2", ROOT / "examples" / "c" / "sepia.c", *link, "-o", "sepia")
    Path("add.cl").write_text(ADD)
    quietly(*RSBUILD, "build", f"src={SEPIA}", "target=host", "flavor=java", "out=java")
    quietly("javac", "-d", "classes", JAVA_PROGRAM, *Path("java").rglob("*.java"))


def main() -> None:
    rows: dict[tuple[str, str], list[str]] = {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ["RSBUILD_CACHE"] = str(Path(scratch, "cache"))
            for case in building(size):
                rows.setdefault(case[:2], []).append(measure(case))
            prepare(size)
            for case in using(size):
                rows.setdefault(case[:2], []).append(measure(case))
            os.chdir(ROOT)
    print("| Interface | Feature | Small: wall, CPU, memory | Large: wall, CPU, memory |\n|---|---|--:|--:|")
    for label, cells in rows.items():
        print(f"| {' | '.join((*label, *cells))} |")
    print(f"\n{LEGEND}")


if __name__ == "__main__":
    main()
