"""The types in the header of a script that was built from source."""

import pytest

import rsbuild
from rsbuild.toolchain import zig
from rsbuild.toolchain.target_files import find_target
from tests.support.c_programs import STRICT, cc, execute, link_flags, standalone_library
from tests.support.places import ANDROID_TARGETS, CONFORMANCE
from tests.support.scripts import write_opencl, write_script

SOURCE = """
typedef struct Spot { uchar flag; uchar4 colour; float3 place; long id; } Spot;
typedef struct Mixed { char class; double4 wide; rs_allocation cells; Spot spots[2]; half h; } Mixed;
typedef struct __attribute__((aligned(64))) Odd { int n; } Odd;
typedef struct create { rs_matrix3x3 turn; bool on; } create;
Spot spot;
Mixed mixed;
Odd odd;
create made;
uint2 corner;
ushort levels[3];
void move(float4 by, uint times) { spot.place += by.xyz * times; }
Spot RS_KERNEL paint(uchar4 colour) { Spot s = spot; s.colour = colour; return s; }
"""
PROGRAM = """
#include "spots.h"

int main(void) {
    spots_script *script;
    spots_Spot spot = {1, {0}, {1, 2, 3}, -5000000000}, painted[2];
    rsbuild_uchar4 colours[2] = {{1, 2, 3, 4}, {5, 6, 7, 250}};
    rsbuild_float4 by = {10, 20, 30, 0};
    rsbuild_buffer in = rsbuild_array(colours, 2, sizeof *colours), out = rsbuild_array(&spot, 2, sizeof spot);
    out.data = painted;
    if (spots_create(&script) || spots_set_spot(script, &spot, sizeof spot)) return 1;
    if (spots_invoke_move(script, by, 2) || spots_foreach_paint(script, &in, &out, NULL)) return 2;
    if (painted[1].colour[3] != 250 || painted[1].place[2] != 63 || painted[1].id != -5000000000) return 3;
    return spots_destroy(script);
}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_script(tmp_path_factory.mktemp("spots") / "spots.rs", SOURCE)


def header_of(source, target="host"):
    return standalone_library(source, target).with_name(f"{source.stem}.h")


def assert_layouts(header, info, target, names):
    lines = [f'#include "{header}"']
    for struct in (struct for struct in info.structs if struct.name in names):
        name = names[struct.name]
        lines.append(f"typedef char size_{name}[sizeof({name}) == {struct.size} ? 1 : -1];")
        for field in struct.fields:
            member = field.name.replace("class", "class_")
            lines.append(f"typedef char at_{name}_{member}[offsetof({name}, {member}) == {field.offset} ? 1 : -1];")
    assert len(lines) > 2 * len(names)
    flags = [f"--target={find_target(target).triple}", "-ffreestanding", "-nostdinc", "-fsyntax-only", "-pedantic"]
    flags += [*STRICT, "-isystem", str(zig.executable().parent / "lib" / "include")]
    for language in (["-xc", "-std=c99"], ["-xc++", "-std=c++17"]):
        outcome = zig.run("clang", [*flags, *language, "-"], "\n".join(lines) + "\n")
        assert (outcome.status, outcome.messages) == (0, "")


def test_a_c_program_fills_structs_by_name(source, tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    cc("-std=c99", *STRICT, tmp_path / "main.c", *link_flags(standalone_library(source)), "-o", tmp_path / "main")
    execute(tmp_path / "main")


def test_prototypes_have_the_authors_types_and_names(source):
    text = " ".join(header_of(source).read_text().split())
    for words in (
        "spots_set_spot(spots_script *script, const spots_Spot *value, size_t value_size)",
        "spots_set_corner(spots_script *script, const rsbuild_uint2 value)",
        "spots_set_levels(spots_script *script, const uint16_t value[3])",
        "spots_set_odd(spots_script *script, const void *value, size_t value_size)",
        "const rsbuild_float4 by, uint32_t times)",
        "colour: cells of rsbuild_uchar4 * out: cells of spots_Spot",
    ):
        assert words in text


@pytest.mark.parametrize("target", [target for target in ANDROID_TARGETS if target != "armv7-neon"])
def test_one_header_has_the_scripts_layout_on_every_abi(source, target):
    assert header_of(source, target).read_text() == header_of(source).read_text()
    names = {"Spot": "spots_Spot", "Mixed": "spots_Mixed", "create": "spots_create_"}
    assert_layouts(header_of(source), rsbuild.load(source, target).info, target, names)


def test_opencl_structs_have_typedefs_too(tmp_path):
    text = """typedef struct { char tag; float8 lanes; long id; } Item;
        kernel void k(global const Item *items, Item first, global uint4 *out) { out->x = items->id + first.tag; }"""
    source = write_opencl(tmp_path / "items.cl", text)
    declared = " ".join(header_of(source).read_text().split())
    assert "const items_Item *items, const items_Item *first, uint32_t *out" in declared
    assert_layouts(header_of(source), rsbuild.load(source).info, "x86_64", {"Item": "items_Item"})


def test_bitcode_has_no_typedefs():
    text = header_of(CONFORMANCE / "bc64" / "struct_long.bc").read_text()
    assert "RSBUILD_VECTORS" not in text
    assert "const void *value, size_t value_size" in text
