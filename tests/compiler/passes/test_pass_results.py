"""What the passes other than widening leave in a library."""

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import rsbuild
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.values import unquote
from rsbuild.compiler.passes.global_tables import add_global_tables
from rsbuild.frontend.bitcode.read import read_script
from rsbuild.model.options import Options
from rsbuild.toolchain.target_files import find_target
from tests.support.places import CONFORMANCE
from tests.support.scripts import write_bitcode, write_script

LOOSE_C = """
int RS_KERNEL wraps(float in) {
    return (uchar)in;
}
uchar4 RS_KERNEL unset(uchar4 in) {
    uchar4 out;
    out.x = in.y;
    return out;
}
uchar4 RS_KERNEL swizzled(uchar4 in) {
    uchar4 out;
    out.xyz = in.zyx;
    return out;
}
"""


def fixture(name, target):
    return CONFORMANCE / f"bc{find_target(target).bits}" / f"{name}.bc"


@pytest.mark.parametrize("form", ["source", "bitcode"])
def test_undefined_conversions_and_channels_have_one_meaning(target, form, tmp_path):
    if form == "source":
        path = write_script(tmp_path / "loose.rs", LOOSE_C)
    else:
        path = write_bitcode(tmp_path / "loose.ll", LOOSE_C, find_target(target).bits)
    script = rsbuild.load(path, target)
    numbers = np.linspace(-300, 700, 70, dtype=np.float32)
    assert np.array_equal(script.foreach("wraps", numbers), numbers.astype(int) & 255)
    pixels = np.arange(280, dtype=np.uint8).reshape(70, 4)
    out = script.foreach("unset", pixels, out=np.full_like(pixels, 9))
    assert np.array_equal(out, pixels[:, [1]] * np.array([1, 0, 0, 0]))
    out = script.foreach("swizzled", pixels, out=np.full_like(pixels, 9))
    assert np.array_equal(out, pixels[:, [2, 1, 0, 3]] * np.array([1, 1, 1, 0]))


@pytest.mark.parametrize("target", ["armv7-neon", "x86_64"])
def test_the_line_table_names_the_source(target):
    library = rsbuild.load(fixture("debug_info", target), target, flavor="support").library
    with library.with_name(library.name + ".debug").open("rb") as file:
        dwarf = ELFFile(file).get_dwarf_info()
        programs = [dwarf.line_program_for_CU(unit) for unit in dwarf.iter_CUs()]
        lines = {entry.state.line for p in programs for entry in p.get_entries() if entry.state}
        assert any(entry.name.endswith(b"debug_info.rs") for p in programs for entry in p["file_entry"])
    source = (CONFORMANCE / "debug_info.rs").read_text().splitlines()
    assert {n for n, line in enumerate(source, 1) if "return" in line} & lines


@pytest.mark.parametrize("target", ["x86", "arm64"])
def test_global_tables_describe_each_global(target):
    path = fixture("object_lifetime", target)
    info, text = read_script(path, None)
    module = parse(text)
    add_global_tables(module, info)
    names, sizes, properties = (
        module.globals[f".rs.global_{t}"].initializer.elements for t in ("names", "sizes", "properties")
    )
    table = {
        unquote(module.globals[name.name].initializer.ref[1:])[:-1].decode(): (size.value, bits.value & 0xFFFF)
        for name, size, bits in zip(names, sizes, properties, strict=True)
    }
    for variable in info.variables:
        is_handle = variable.type.scalar == "rs_allocation" and not variable.type.count
        assert table[variable.name][0] == variable.type.size
        assert (table[variable.name][1] == 1002) == is_handle

    library = rsbuild.load(path, target, flavor="support", options=Options(global_tables=True)).library
    with library.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym")
        assert symbols.get_symbol_by_name(".rs.global_properties")[0]["st_size"] == 4 * len(table)
