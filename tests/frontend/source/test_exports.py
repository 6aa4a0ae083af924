"""What a script built from source exports: llvm-rs-cc's slots, with exact types."""

import pytest

from rsbuild.frontend.bitcode.read import read_script
from rsbuild.frontend.source.compile import compile_source
from rsbuild.model.record import dump_info, load_info
from rsbuild.model.source_options import SourceOptions
from rsbuild.toolchain import bounded, zig
from tests.support.places import CONFORMANCE


def compiled(folder, text, name="script.rs", **options):
    (folder / name).write_text(text)
    return compile_source(folder / name, (32, 64), SourceOptions(**options))


def slots(info):
    return (
        info.pragmas,
        [(v.name, v.type.size, v.constant) for v in info.variables],
        info.object_slots,
        [(f.symbol, [p.offset for p in f.parameters]) for f in info.invokables],
        [(k.name, k.signature) for k in info.kernels],
        [(r.name, r.accumulator_size, r.signature, r.accumulator, r.combiner, r.outconverter) for r in info.reductions],
        (info.has_init, info.has_dtor, info.relaxed, info.threadable),
    )


@pytest.mark.parametrize("path", sorted(CONFORMANCE.glob("*.[rf]s")), ids=lambda path: path.stem)
def test_slots_equal_those_of_the_bitcode(path):
    wanted = [read_script(bitcode)[0] for bitcode in CONFORMANCE.glob(f"bc*/{path.stem}.bc")]
    ours = compile_source(path, [info.bits for info in wanted], SourceOptions(api=wanted[0].target_api))
    assert [slots(ours[info.bits].info) for info in wanted] == list(map(slots, wanted))


@pytest.mark.parametrize(("order", "names"), [(None, "root b d c a"), ("definition", "root a b c d")])
def test_kernel_order(tmp_path, order, names):
    text = "void a(int *o) {} int RS_KERNEL b() { return 0; } void c(int *o) {} int RS_KERNEL d() { return 0; }"
    assert [k.name for k in compiled(tmp_path, text, kernel_order=order)[32].info.kernels] == names.split()


def test_types_layouts_and_initial_values(tmp_path):
    both = compiled(
        tmp_path,
        """
        typedef struct Inner { uchar id; ulong big; } Inner;
        struct Outer { Inner inner[2]; rs_allocation held; ushort3 last; } *bound;
        uint large = 4000000000u; const float2 pair = {0.5f, -1}; short some[12] = {1, -2}; char word[] = "a\xe9";
        long id = 1L << 40; half small = 1.5f; bool yes = true; int unset;
        """,
    )
    for bits, (held_size, last_offset) in {32: (4, 40), 64: (32, 64)}.items():
        info = both[bits].info
        inner, outer = info.structs
        assert [(f.name, f.type.scalar, f.offset) for f in inner.fields] == [("id", "u8", 0), ("big", "u64", 8)]
        assert [(f.type.size, f.offset) for f in outer.fields] == [(32, 0), (held_size, 32), (8, last_offset)]
        assert info.variables[0].type.pointee == outer
        assert {v.name: v.initial for v in info.variables[1:]} == {
            "large": (4000000000,), "pair": (0.5, -1), "some": (1, -2, *[0] * 10), "word": (97, -61, -87, 0),
            "id": (2**40,), "small": (1.5,), "yes": (1,), "unset": None,
        }  # fmt: skip
        assert load_info(dump_info(info)) == info


def test_the_word_sizes_share_their_runs_of_clang(tmp_path, monkeypatch):
    runs = []
    monkeypatch.setattr(bounded.zig, "start", lambda *a, start=zig.start, **k: runs.append(a) or start(*a, **k))
    compiled(tmp_path, "#define WAVE(v) sin(v)\nfloat RS_KERNEL k(float v) { return WAVE(v); }")
    assert len(runs) == 4


def test_a_script_may_ask_for_its_word_size(tmp_path):
    both = compiled(tmp_path, "void f() {\n#ifdef __LP64__\nrsGetDt();\n#endif\n}")
    assert [both[bits].info.imports for bits in (32, 64)] == [(), ("_Z7rsGetDtv",)]


def test_the_default_level_is_the_highest_that_has_the_functions(tmp_path):
    assert compiled(tmp_path, "void f() {}")[64].info.target_api == 24
    old = "rs_script s; rs_allocation a; void f() { rsForEach(s, a, a, &a, 4); }"
    assert compiled(tmp_path, old)[64].info.target_api == 20


def test_filterscript_is_relaxed(tmp_path):
    assert compiled(tmp_path, "int RS_KERNEL k(int v) { return v; }", "script.fs")[32].info.relaxed


def test_the_output_holds_no_path(tmp_path):
    results = []
    for folder in (tmp_path / "one", tmp_path / 'é "two"'):
        (folder / "lib").mkdir(parents=True)
        (folder / "lib" / "say.rsh").write_text("static void say() { rsDebug(__FILE__ __DATE__, __LINE__); }")
        results.append(compiled(folder, '#include "lib/say.rsh"\nvoid f() { say(); }'))
    assert results[0] == results[1]
