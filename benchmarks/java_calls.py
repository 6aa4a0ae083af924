"""Measures what the Java API costs on `host`: python -m benchmarks.java_calls. Needs a JDK and an idle core."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = Path(__file__).with_name("JavaCalls.java")
SCRIPT = """
#pragma version(1)
#pragma rs java_package_name(benchmarks)
int top;
uchar4 RS_KERNEL invert(uchar4 in) { return (uchar)top - in; }
"""


def measure(folder: Path) -> None:
    (folder / "src").mkdir()
    (folder / "src/invert.rs").write_text(SCRIPT)
    build = [sys.executable, "-m", "rsbuild", "build", f"src={folder / 'src'}", f"out={folder / 'out'}"]
    subprocess.run([*build, "flavor=java", "target=host"], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["javac", "-d", folder, PROGRAM, *(folder / "out").rglob("*.java")], check=True)
    libraries = folder / "out/host"
    java = ["java", f"-Djava.library.path={libraries}", "-cp", folder, PROGRAM.stem]
    subprocess.run(java, check=True, env={**os.environ, "LD_LIBRARY_PATH": str(libraries)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
