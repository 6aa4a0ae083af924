"""The rules of the front end's named metadata."""

import pytest

from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.read import read_script
from tests.support.places import FIXTURES
from tests.support.script_text import CONFORMANCE, define, module_text

FIVE = "ptr, ptr, ptr, i32, i32"
TWICE = define("twice", "i32", "i32")
ADD = define("add", "ptr, i32")
SUM = ("sum", "4", ("add", "1"))
IMAGE = "%struct.rs_allocation = type { ptr }\n@image = global %struct.rs_allocation zeroinitializer\n"


@pytest.fixture
def read(tmp_path):
    def read(code="", **nodes):
        (path := tmp_path / "script.ll").write_text(module_text(code, **nodes))
        return read_script(path, None)[0]

    return read


def reduction_fields(r):
    functions = (r.initializer, r.accumulator, r.combiner_symbol, r.outconverter, None)
    return [int(r.signature), r.accumulator_size, r.name, *(name or "." for name in functions)]


def kernel(name, signature):
    return {"rs_export_foreach_name": ["root", name], "rs_export_foreach": ["0", str(signature)]}


@pytest.mark.parametrize("path", sorted(CONFORMANCE.glob("bc*/*.bc")), ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_exports_are_those_of_the_sdk_s_compiler(path):
    info, _ = read_script(path, None)
    lines = []
    for header, rows in {
        "exportVarCount": [[v.name] for v in info.variables],
        "exportFuncCount": [[f.symbol] for f in info.invokables],
        "exportForEachCount": [[int(k.signature), k.name] for k in info.kernels],
        "exportReduceCount": [reduction_fields(r) for r in info.reductions],
        "objectSlotCount": [[slot] for slot in info.object_slots],
        "pragmaCount": info.pragmas,
    }.items():
        lines += [f"{header}: {len(rows)}", *(" - ".join(map(str, row)) for row in rows)]
    assert lines == (CONFORMANCE / "expected" / f"{path.stem}.info").read_text().splitlines()
    symbols = {".rs.info", *info.exported_functions(), *(v.name for v in info.variables)}
    assert symbols == set((CONFORMANCE / "expected" / f"{path.stem}.symbols").read_text().split())
    assert info.threadable == (path.stem != "get_dt")
    assert info.debug_info == (path.stem == "debug_info")
    assert not info.warnings


@pytest.mark.parametrize("row", (FIXTURES / "bad/expected.tsv").read_text().splitlines())
def test_bad_fixtures(row):
    name, word = row.split("\t")
    if name in ("unknown_import.ll", "graphics_call.ll"):  # readable; only a build refuses them
        assert any(word in symbol for symbol in read_script(FIXTURES / "bad" / name, 32)[0].imports)
        return
    with pytest.raises(InputError) as caught:
        read_script(FIXTURES / "bad" / name, 32)
    assert word in caught.value.message


@pytest.mark.parametrize(
    ("code", "nodes", "expected"),
    [
        (define("root", FIVE), {}, [("root", 0x1F, True)]),
        (define("root", "ptr, ptr"), {}, [("root", 0x03, True)]),
        ("", {}, [("root", 0x1F, False)]),
        (define("root", "", "i32"), {}, [("root", 0x1F, False)]),
        (define("root", "ptr, i32"), {"rs_export_foreach": ["10"]}, [("root", 10, True)]),
        (define("root", "ptr"), {"rs_export_foreach": ["1", "3"]}, [("root", 1, True)]),
        ("", {"rs_export_foreach": ["3"]}, [("root", 3, False)]),
        (define("root", FIVE), {"rs_export_foreach_name": ["root"]}, []),
        ("", {"rs_export_foreach_name": [], "rs_export_foreach": []}, []),
        (TWICE, kernel("twice", 35), [("root", 0, False), ("twice", 35, True)]),
        (TWICE + define("root"), kernel("twice", 35), [("root", 0, False), ("twice", 35, True)]),
        (
            define("root", "ptr") + define("other", "ptr"),
            {"rs_export_foreach_name": ["root", "other"], "rs_export_foreach": ["2", "0"]},
            [("root", 2, True), ("other", 2, True)],
        ),
    ],
)
def test_kernel_slots(read, code, nodes, expected):
    assert [(k.name, k.signature, k.expanded) for k in read(code, **nodes).kernels] == expected


def test_only_a_root_that_returns_a_value_is_a_graphics_entry(read):
    assert read(define("root", "", "i32"), rs_export_foreach_name=["root"], rs_export_foreach=["0"]).graphics_root
    assert not read(define("root", "i32", "i32"), rs_export_foreach=["35"]).graphics_root
    assert not read(define("root", FIVE)).graphics_root


def test_a_static_init_is_no_hook(read):
    assert read(define("init")).has_init
    assert not read(define("init", linkage="internal")).has_init


@pytest.mark.parametrize(
    ("keys", "relaxed", "warning"),
    [
        ([], False, ""),
        (["rs_fp_full"], False, ""),
        (["rs_fp_relaxed"], True, ""),
        (["rs_fp_imprecise"], True, ""),
        (["rs_fp_relaxed", "rs_fp_full"], True, "both"),
        (["rs_fp_inprecise"], False, "rs_fp_inprecise"),
        ([""], False, "no name"),
    ],
)
def test_precision(read, keys, relaxed, warning):
    info = read(pragma=[(key, "") for key in keys])
    assert info.relaxed == relaxed
    assert info.pragmas == tuple((key, "") for key in keys if key)
    assert [warning in text for text in info.warnings] == [True] * bool(warning)


def test_pragmas_keep_their_text_up_to_the_longest_line(read):
    pragmas = (("note", 'é "%s" \\ $(x)\t'), ("k", "v" * 494))
    assert read(pragma=pragmas).pragmas == pragmas


def test_an_object_slot_out_of_range_is_skipped(read):
    info = read(IMAGE, rs_export_var=[("image", "20")], rs_object_slots=["1", "0"])
    assert info.object_slots == (0,)
    assert "object slot 1" in info.warnings[0]


@pytest.mark.parametrize(("exported", "threadable"), [("tick", False), ("idle", True)])
def test_only_code_that_can_run_counts_against_threads(read, exported, threadable):
    code = """
        declare float @_Z7rsGetDtv()
        @table = internal constant [1 x ptr] [ptr @clock]
        define internal void @clock() { call float @_Z7rsGetDtv() ret void }
        define void @tick() { %f = load ptr, ptr @table call void %f() ret void }
    """
    assert read(code + define("idle"), rs_export_func=[exported]).threadable == threadable


ERRORS = [
    ("", {"rs_export_foreach_name": ["root"], "rs_export_foreach": []}, "1 names, but"),
    ("", {"rs_export_foreach_name": [""], "rs_export_foreach": [""]}, "is named ''"),
    (TWICE, kernel("twice", ""), "not a 32-bit unsigned integer"),
    (TWICE, kernel("twice", -1), "not a 32-bit unsigned integer"),
    (TWICE, kernel("twice", 291), "no meaning"),
    (TWICE, kernel("twice", 34), "does not fit"),
    (TWICE, kernel("twice", 33), "does not fit"),
    (TWICE, kernel("twice", 39), "does not fit"),
    (TWICE, kernel("twice", 3), "does not fit"),
    (TWICE, {"rs_export_foreach_name": ["twice"] * 2, "rs_export_foreach": ["35"] * 2}, "lists 'twice' twice"),
    (TWICE + define("twice.expand"), kernel("twice", 35), "through a back end"),
    (define("k", "i32, i64", "i32"), kernel("k", 43), "does not fit"),
    (define("k", "i32, i32"), kernel("k", 35), "does not fit"),
    (define("k", "ptr, i32"), kernel("k", 3), "does not fit"),
    (define("k", "ptr, ptr, i32"), kernel("k", 3), "does not fit"),
    (define("k", "i32, ...", "i32"), kernel("k", 35), "variable number"),
    (define("k", ", ".join(["i32"] * 9), "i32"), kernel("k", 35), "at most 8"),
    ("declare i32 @k(i32)", kernel("k", 35), "does not define"),
    (define("a b", "i32", "i32"), kernel("a b", 35), "may hold only"),
    (define("k" * 494, "i32", "i32"), kernel("k" * 494, 35), "499 bytes"),
    ("", {"rs_export_foreach_name": ["root"], "rs_export_foreach": ["3"]}, "does not define"),
    (define("root", FIVE + ", i32"), {}, "does not fit"),
    ("", {"rs_export_var": [()]}, "is empty"),
    ("", {"rs_export_var": ["image"]}, "not 2 strings"),
    ("", {"rs_export_var": [("a\nb", "5")]}, "may hold only"),
    ("", {"rs_export_var": [("a@b", "5")]}, "may hold only"),
    ("", {"rs_export_var": [("é" * 250, "5")]}, "500 bytes"),
    ("@v = external global i32", {"rs_export_var": [("v", "5")]}, "does not define"),
    ("@v = global i8 0", {"rs_export_var": [("v", "3")], "rs_object_slots": ["0"]}, "cannot hold an object"),
    (IMAGE, {"rs_export_var": [("image", "20")], "rs_object_slots": [""]}, "not a 32-bit unsigned integer"),
    ("", {"rs_export_func": ["absent"]}, "does not define"),
    ("", {"rs_export_func": [(None,)]}, "not a string"),
    (define("f", "float"), {"rs_export_func": ["f"]}, "no parameters"),
    (define(".helper_f"), {"rs_export_func": [".helper_f"]}, "one pointer"),
    (define("init", "i32"), {}, "no parameters"),
    ("", {"pragma": [("key", "one\ntwo")]}, "line break"),
    ("", {"pragma": [("key", "\udcff")]}, "UTF-8"),
    ("", {"pragma": [("k", "v" * 495)]}, "499 bytes"),
    (ADD, {"rs_export_reduce": [SUM[:2]]}, "needs a size and an accumulator"),
    (ADD, {"rs_export_reduce": [("sum", "4", ("add",))]}, "needs a size and an accumulator"),
    (ADD, {"rs_export_reduce": [("sum", "four", SUM[2])]}, "'four'"),
    (ADD, {"rs_export_reduce": [("sum", "0", SUM[2])]}, "too few"),
    (ADD, {"rs_export_reduce": [("sum", "4000000000", SUM[2])]}, "over the limit"),
    (ADD, {"rs_export_reduce": [("sum", "8", SUM[2])]}, "needs a combiner"),
    (ADD, {"rs_export_reduce": [("sum", "4", ("add", "9"))]}, "does not fit"),
    (ADD, {"rs_export_reduce": [("sum", "4", ("add", "3"))]}, "no output"),
    (ADD, {"rs_export_reduce": [SUM, SUM]}, "lists 'sum' twice"),
    (ADD, {"rs_export_reduce": [SUM, ("other", "4", ("add", "33"))]}, "two signatures"),
    (ADD, {"rs_export_reduce": [(*SUM, "start")]}, "'start', but the module does not define"),
    (ADD, {"rs_export_reduce": [(*SUM, None, "add")]}, "two pointers"),
    (ADD, {"rs_export_reduce": [(*SUM, None, None, None, "add")]}, "halter"),
    (ADD, {"rs_export_reduce": [("s" * 470, *SUM[1:])]}, "at most 498"),
    (ADD + define("add.combiner"), {"rs_export_reduce": [SUM]}, "through a back end"),
    (define("add", "ptr, i32, i32"), {"rs_export_reduce": [SUM]}, "needs a combiner"),
]


@pytest.mark.parametrize(("code", "nodes", "message"), ERRORS, ids=[case[2] for case in ERRORS])
def test_errors(read, code, nodes, message):
    with pytest.raises(InputError) as caught:
        read(code, **nodes)
    assert message in caught.value.message
