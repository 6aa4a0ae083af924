"""Classes of the shapes that llvm-rs-cc generates, which identify their script by its bitcode."""

from pathlib import Path

from tests.support.jvm import build_java, run_java
from tests.support.places import CONFORMANCE

PROGRAM = Path(__file__).with_name("older") / "Main.java"
BITCODE = ("bc32/api11_root.bc", "bc32/kernel_inputs.bc", "bc64/kernel_inputs.bc")


def test_a_class_drives_only_the_library_of_its_own_bitcode():
    out = build_java({name: CONFORMANCE / name for name in ("api11_root.rs", *BITCODE)})
    printed = run_java(out, PROGRAM, args=[CONFORMANCE / name for name in BITCODE], jvm=["-Xcheck:jni"])
    assert printed.splitlines() == [
        "resource: [9, 12]",
        "other resource: the class and the library come from different versions of the script",
        "empty resource: This class's bitcode is empty",
        "arrays: made",
        "other arrays: the class and the library come from different versions of the script",
    ]
