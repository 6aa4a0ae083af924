"""Every form that bitcode comes in gives the same script, and every other file a clear error."""

import random
import struct
from dataclasses import replace
from pathlib import Path

import pytest

from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.bitstream import Reader, StreamBlock, Writer
from rsbuild.frontend.bitcode.codes import BlockId
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.frontend.bitcode.read import read_script
from rsbuild.model import limits
from rsbuild.model.record import dump_info, load_info
from tests.support.places import FIXTURES
from tests.support.script_text import CONFORMANCE, conformance_info, java_source, module_text

NARROW, WIDE = (CONFORMANCE / f"bc{bits}" / "atomics.bc" for bits in (32, 64))
BARE = NARROW.read_bytes()[44:]


def wrap(*header):
    return struct.pack(f"<{4 + len(header)}I", 0x0B17C0DE, 0, 16 + 4 * len(header), len(BARE), *header) + BARE


def saved(folder, name, content):
    (path := folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    ("data", "api", "compiler", "level"),
    [
        (BARE, 0, 0, 3),
        (wrap(7), 0, 0, 3),
        (wrap(0, 14), 14, 0, 3),
        (wrap(0, 23, 0, 0x44001, 2300, 0x44002, 0), 23, 2300, 0),
        (wrap(0, 23, 0, 0x57777, 1, 2, 0x44002, 1, 0x44001, 2410) + b"padding", 23, 2410, 1),
    ],
    ids=["bare", "20 bytes", "24 bytes", "44 bytes", "unknown record"],
)
def test_wrappers(tmp_path, data, api, compiler, level):
    info, text = read_script(saved(tmp_path, "Atomics.bc", data), 32)
    expected, expected_text = read_script(NARROW, 32)
    assert info == replace(expected, target_api=api, compiler_version=compiler, optimization_level=level)
    assert text == expected_text


def test_llvm_2_encoding_gives_the_module_of_a_later_encoding():
    old, old_text = read_script(FIXTURES / "encodings/api11/linked_list.bc", 32)
    new, new_text = read_script(FIXTURES / "encodings/api14/linked_list.bc", 32)
    assert old_text == new_text
    assert old == replace(new, target_api=11)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_generated_java(tmp_path, newline, encoding):
    source = java_source({"32": NARROW.read_bytes(), "64": WIDE.read_bytes()}, segment=200)
    path = saved(tmp_path, "AtomicsBitCode.java", source.replace("\n", newline).encode(encoding))
    assert read_script(path, 32) == read_script(NARROW, 32)
    assert read_script(path, 64) == read_script(path, None) == read_script(WIDE, 64)


@pytest.mark.parametrize("widths", [[""], ["32", "64"]])
def test_the_triple_not_the_method_name_decides_the_word_size_in_java(tmp_path, widths):
    path = saved(tmp_path, "atomicsBitCode.java", java_source(dict.fromkeys(widths, NARROW.read_bytes())))
    assert read_script(path, None) == read_script(NARROW, 32)
    with pytest.raises(InputError, match="needs 64-bit"):
        read_script(path, 64)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_textual_ir(tmp_path, newline, encoding):
    expected, text = read_script(NARROW, 32)
    info, _ = read_script(saved(tmp_path, "atomics.ll", f"; é\n{text}".replace("\n", newline).encode(encoding)), 32)
    assert info == replace(expected, target_api=0, compiler_version=0)


def test_text_without_a_layout_gets_its_triple_s(tmp_path):
    text = module_text("@pair = global { ptr, i8, i64 } zeroinitializer", rs_export_var=[("pair", "Pair")])
    assert read_script(saved(tmp_path, "a.ll", text), 32)[0].variables[0].type.size == 16


JAVA = java_source({"32": NARROW.read_bytes(), "64": WIDE.read_bytes()})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.bc", b"", "empty"),
        ("a.bc", b"#pragma version(1)\n", "not LLVM bitcode"),
        ("a.bc", NARROW.read_bytes()[:10], "truncated"),
        ("a.bc", NARROW.read_bytes()[:-40], "truncated"),
        ("a.bc", BARE[:-40], "ends in the middle"),
        ("a.bc", wrap(0, 23, 0, 0x404001), "longer than the wrapper"),
        ("a.bc", wrap(0, 23).replace(b"BC", b"XY", 1), "does not point at a module"),
        ("aBitCode.java", "class aBitCode {}", "holds no bitcode"),
        ("aBitCode.java", JAVA[: JAVA.index("getSegment64_0")], "getBitCode64"),
        ("aBitCode.java", JAVA.replace("getSegment32_1", "other"), "bitCode32Length"),
        ("aBitCode.java", JAVA.replace("  -34,", " 1000,", 1), "other than bytes"),
        ("a.ll", "define void @f() { ret void }", "no target triple"),
        ("a.ll", module_text("define void @f() { ret i32 }"), "line 2:"),
        ("a.ll", module_text("define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a }"), "not valid"),
        ("a.ll", module_text().encode("utf-16"), "UTF-8"),
        ("a.ll", module_text() + "\0garbage", "NUL"),
        ("a.ll", module_text('target datalayout = "e-p:64:64"'), "not 32-bit"),
        ("a.ll", module_text('target datalayout = "E-p:32:32"'), "little-endian"),
        ("a.ll", module_text('module asm "nop"'), "assembly"),
        ("a.ll", module_text("@big = global [999999999 x i32] zeroinitializer"), "over the limit of 256 MiB"),
        ("a.ll", module_text(f"@deep = global {'[1 x ' * 900}i8{']' * 900} zeroinitializer"), "too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_unusable_files(tmp_path, name, content, message):
    path = saved(tmp_path, name, content)
    with pytest.raises(InputError) as caught:
        read_script(path, None)
    assert message in caught.value.message
    assert caught.value.place == str(path)


@pytest.mark.parametrize(("name", "limit"), [("a.bc", limits.BITCODE_BYTES), ("a.ll", limits.TEXT_BYTES)])
def test_files_past_the_limit(tmp_path, name, limit):
    with (path := tmp_path / name).open("wb") as file:
        file.truncate(limit + 1)
    with pytest.raises(InputError, match="over the limit"):
        read_script(path, None)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        read_script(tmp_path / "absent.bc", None)
    with pytest.raises(InputError, match="not a regular file"):
        read_script(tmp_path, None)


def test_wrong_word_size_says_how_to_get_the_other():
    with pytest.raises(InputError, match=r"needs 64-bit .* 32-bit \(target API 14\)\n.*API 21"):
        read_script(CONFORMANCE / "bc32/old_root.bc", 64)
    with pytest.raises(InputError, match=r"\(target API 21\)\n.*point src= at the folder that holds both"):
        read_script(FIXTURES / "kernels/bc32/curves_lut.bc", 64)
    with pytest.raises(InputError, match="-target spir`"):
        read_script(FIXTURES / "opencl/bc64/edges.bc", 32)


def test_bitstream_round_trip():
    rng = random.Random(1)
    records = [(rng.randrange(99), [rng.getrandbits(rng.randint(1, 64)) for _ in range(n % 9)]) for n in range(200)]
    writer = Writer()
    with writer.block(BlockId.MODULE):
        for record in records:
            with writer.block(300):
                writer.record(*record)
            writer.record(*record)
    reader = Reader(bytes(writer.data))
    entries = list(reader.entries(reader.module()))
    assert entries[1::2] == records
    assert [r for block in entries if isinstance(block, StreamBlock) for r in reader.records(block)] == records


@pytest.mark.parametrize("name", ["struct_long", "reduce_full", "invoke_args", "old_params"])
def test_records_round_trip(name):
    info = conformance_info(name, 64)
    assert load_info(dump_info(info)) == info


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 2}', '{"format": 1, "surprise": 0}'])
def test_foreign_records_are_refused(text):
    with pytest.raises(InputError, match="script record"):
        load_info(text)


def test_generated_java_keeps_its_name_in_any_case():
    assert script_name(Path("grayScaleBitCode.JAVA")) == "grayscale"
