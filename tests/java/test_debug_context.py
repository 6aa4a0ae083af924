"""A debug context runs a script's checked copy, which reports a bad access and does not make it."""

from pathlib import Path

import pytest

from tests.support.jvm import build_java, run_java

FOLDER = Path(__file__).with_name("debug")
SCRIPTS = {"strays.rs": FOLDER / "strays.rs"}
OUTSIDE = "reaches outside an allocation of 3 by 2 by 1 cells"
EXPECTED = f"""\
12 11 13
rsGetElementAt_int at (0, -1, 0) {OUTSIDE}
rsSetElementAt_int at (3, 0, 0) {OUTSIDE}
rsSetElementAt_int at (0, 0, 1) {OUTSIDE}
rsGetElementAt at (3, 0, 0) {OUTSIDE}
rsSetElementAt at (4, 0, 0) {OUTSIDE}
rsAllocationVStoreX_int3 at (1, 0, 0) {OUTSIDE}
rsGetElementAt_long takes cells of 8 bytes, but the allocation's have 4
ok
[2, 4, 6, 8, 10, 12]
rsAllocationGetDimX got an object that nothing has set
handled rsGetElementAt_int
[4, 6, 0, 10, 12, 0]
[1, 2, 3, 4, 5, 6]
[-1, -1, -1, -1, 5, 12]
"""


@pytest.mark.parametrize("target", ["host", "x86_64", "armv7-neon"])
def test_bad_accesses_are_reported_and_not_made(target):
    assert run_java(build_java(SCRIPTS, target), FOLDER / "Main.java", target, jvm=["-Xcheck:jni"]) == EXPECTED


def test_the_checked_copy_can_be_left_out():
    checked, plain = (build_java(SCRIPTS, arguments=given) for given in ((), ("debug_checks=no",)))
    library = "host/librsbuild.strays.so"
    assert b"rsbuild_has_cell" in (checked / library).read_bytes()
    assert b"rsbuild_has_cell" not in (plain / library).read_bytes()
