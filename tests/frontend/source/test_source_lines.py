"""The script's lines show in the vectorisation report, in the unstripped library and in emulation faults."""

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import rsbuild
from rsbuild.errors import InputError

SOURCE = """\
#include "lookup.rsh"
rs_allocation picture;
int RS_KERNEL busy(int in) {
    int v = (in * in + 3) * in ^ in;
    v += looked_up(in);
    for (int i = 0; i < in; i++) v = v * 3 + i;
    if (v == 77) rsDebug("v", v);
    return v;
}
void RS_KERNEL chatty(int in) {
    rsDebug("in", in);
}
int RS_KERNEL shifted(int in, uint x) {
    int v = in * in;
    return v + rsGetElementAt_int(picture, x + 96);
}
"""
HEADER = "int table[256];\nstatic int looked_up(int v) {\n    return table[v & 255];\n}\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lines")
    (folder / "lookup.rsh").write_text(HEADER)
    (folder / "lines.rs").write_text(SOURCE)
    return folder / "lines.rs"


def test_the_report_cites_lines(path):
    report = rsbuild.load(path, "arm64").library.with_name("lines.vectorization.txt").read_text()
    assert report.splitlines()[1:5] == [
        "  1 read of `table` is made lane by lane, as its place varies (lookup.rsh:3)",
        "  1 loop runs until its slowest lane is done (lines.rs:6)",
        "  scalar where it calls rsDebug(const char*, int) (lines.rs:7)",
        "chatty: scalar, because it calls rsDebug(const char*, int) (lines.rs:11)",
    ]


def test_the_vector_loop_has_lines_but_no_folders(path):
    library = rsbuild.load(path, "arm64").library
    with (unstripped := library.with_name(f"{library.name}.debug")).open("rb") as file:
        elf = ELFFile(file)
        (row,) = elf.get_section_by_name(".symtab").get_symbol_by_name("busy.row")
        dwarf = elf.get_dwarf_info()
        states = [e.state for u in dwarf.iter_CUs() for e in dwarf.line_program_for_CU(u).get_entries() if e.state]
    assert {3, 6} <= {state.line for state in states if 0 <= state.address - row["st_value"] < row["st_size"]}
    assert bytes(path.parent) not in unstripped.read_bytes()
    assert b"lookup.rsh" not in library.read_bytes()


@pytest.mark.parametrize("target", ["armv7", "armv7-neon", "arm64", "x86", "x86_64"])
def test_a_fault_in_a_builtin_names_the_line_that_called_it(path, target):
    script = rsbuild.load(path, target)
    script.vars["picture"] = np.ones(256, np.int32)
    with pytest.raises(rsbuild.Fault, match=r"at lines\.rs:15, "):
        script.foreach("shifted", np.ones(256, np.int32))


def test_a_function_that_is_never_defined_is_cited(tmp_path):
    (tmp_path / "lost.rs").write_text("void helper();\nvoid go() {\n    helper();\n}\n")
    with pytest.raises(InputError, match=r"uses helper \(lost\.rs:3\)"):
        rsbuild.load(tmp_path / "lost.rs", "arm64")
