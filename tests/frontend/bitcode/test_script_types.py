"""Types, sizes and offsets, against what the fixtures' sources declare."""

import pytest

from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.read import read_script
from rsbuild.model.script import DataType
from tests.support.places import FIXTURES
from tests.support.script_text import CONFORMANCE, conformance_info

both_word_sizes = pytest.mark.parametrize("bits", [32, 64])


def named(items):
    return {item.name: item for item in items}


def cell_sizes(info):
    return {k.name: ([c.size for c in k.inputs], k.output and k.output.size) for k in info.kernels if k.expanded}


@both_word_sizes
def test_variables(bits):
    variables = named(conformance_info("invoke_args", bits).variables)
    assert variables["calls"].type == DataType("i32", 4)
    assert variables["whole"].type == DataType("i64", 72, count=9, exact=False)
    assert variables["got_long4"].type == DataType("i64", 32, lanes=4)
    assert variables["got_double2"].type == DataType("f64", 16, lanes=2)
    handle = conformance_info("kernel_inputs", bits).variables[0]
    assert handle.type == DataType("rs_allocation", {32: 4, 64: 32}[bits])


def test_bound_pointers_name_their_pointee():
    variables = named(conformance_info("bound_pointers", 32).variables)
    assert variables["spans"].type == DataType("pointer", 4, name="Span")


@both_word_sizes
def test_struct_fields_skip_padding(bits):
    variables = named(conformance_info("struct_long", bits).variables)
    kept, history = variables["kept"].type, variables["history"].type
    assert (kept.name, kept.size, history.name, history.count, history.size) == ("Pair", 16, "Pair", 3, 48)
    assert [(f.name, f.type.scalar, f.offset) for f in kept.fields] == [("small", "i32", 0), ("big", "i64", 8)]


@both_word_sizes
@pytest.mark.parametrize("as_text", [False, True])
def test_packets(tmp_path, bits, as_text):
    info, text = read_script(CONFORMANCE / f"bc{bits}/invoke_args.bc", bits)
    if as_text:
        (path := tmp_path / "script.ll").write_text(text)
        info, _ = read_script(path, bits)
    plain, scalars, vectors, objects = info.invokables
    assert (plain.symbol, plain.parameters, scalars.symbol) == ("plain", (), ".helper_scalars")
    assert [p.name for p in scalars.parameters] == list("abcdefghijk")
    assert [p.offset for p in scalars.parameters] == [0, 8, 16, 18, 20, 24, 32, 40, 44, 48, 56]
    assert [p.type.size for p in scalars.parameters] == [1, 8, 1, 2, 4, 2, 8, 1, 4, 4, 8]
    assert scalars.packet_size == 64
    assert [(p.offset, p.type.lanes) for p in vectors.parameters] == [(0, 4), (16, 4), (24, 2), (32, 4), (64, 2)]
    kinds = ["i8", "rs_allocation", "i32", "rs_element", "rs_sampler", "rs_allocation"]
    assert [p.type.scalar for p in objects.parameters] == kinds
    assert [p.offset for p in objects.parameters] == {32: [0, 4, 8, 12, 16, 20], 64: [0, 8, 40, 48, 80, 112]}[bits]
    assert [p.name for p in objects.parameters] == ["tag", "a", "x", "e", "s", "none"]


@both_word_sizes
def test_cells_passed_by_value_and_by_reference(bits):
    assert cell_sizes(conformance_info("struct_cells", bits)) == {
        "rotate": ([3], 3),
        "grow": ([3], 12),
        "score": ([12], 4),
        "scribble": ([40, 12], 40),
    }
    coerced = cell_sizes(conformance_info("vec_coerced", bits))
    assert (coerced["flip"], coerced["mixed"], coerced["spin"]) == (([2], 2), ([4, 4, 32], 32), ([32], 32))
    assert cell_sizes(conformance_info("kernel_inputs", bits))["no_output"] == ([2], None)


@both_word_sizes
def test_old_style_cells_come_from_the_type_table(bits):
    info = conformance_info("old_params", bits)
    sizes = cell_sizes(info)
    assert (sizes["only_in"], sizes["only_out"], sizes["untyped"]) == (([4], None), ([], 2), ([0], 0))
    assert named(info.kernels)["in_usr"].user_data.size == 4


def test_text_has_no_pointee_types(tmp_path):
    (path := tmp_path / "script.ll").write_text(read_script(CONFORMANCE / "bc64/struct_cells.bc", 64)[1])
    assert cell_sizes(read_script(path, 64)[0])["scribble"] == ([0, 12], 40)


@both_word_sizes
def test_reduction_results(bits):
    peak, histogram, weighted = conformance_info("reduce_full", bits).reductions
    assert peak.result == DataType("i32", 16, lanes=3, exact=False)
    assert histogram.result == DataType("i32", 32, count=8, exact=False)
    assert ([cell.size for cell in weighted.inputs], weighted.result.size) == ([4, 1, 4], 8)


@both_word_sizes
def test_opencl_fixtures(bits):
    info, _ = read_script(FIXTURES / f"opencl/bc{bits}/classics.bc", bits)
    kernels = named(info.group_kernels)
    assert (info.language, info.kernels) == ("opencl", ())
    assert list(kernels) == ["add", "group_sum", "scan", "matmul", "transpose", "smooth"]
    pointer = ("global", DataType("pointer", bits // 8, name="float"))
    assert [(p.space, p.type) for p in kernels["matmul"].parameters] == [pointer] * 3 + [("", DataType("i32", 4))]


@pytest.fixture
def read_spir(tmp_path):
    def read(code):
        (path := tmp_path / "module.ll").write_text(f'target triple = "spir64-unknown-unknown"\n{code}')
        return read_script(path, 64)[0].group_kernels

    return read


ARGUMENTS = "i8, ptr addrspace(3), <4 x float>, ptr addrspace(2), ptr byval({ i32, i64 })"
SPELLINGS = '!"uchar", !"uint*", !"float4", !"float __attribute__((ext_vector_type(2)))*", !"struct Pair"'
NAMES = '!"level", !"scratch", !"tint", !"table", !"pair"'
ATTACHED = f"""
    define spir_kernel void @k({ARGUMENTS}) !kernel_arg_base_type !0 !kernel_arg_name !1 !reqd_work_group_size !2 {{
        ret void
    }}
    !0 = !{{{SPELLINGS}}}
    !1 = !{{{NAMES}}}
    !2 = !{{i32 8, i32 4, i32 1}}
"""
LISTED = f"""
    define spir_kernel void @k({ARGUMENTS}) {{ ret void }}
    !opencl.kernels = !{{!3}}
    !0 = !{{!"kernel_arg_type", {SPELLINGS}}}
    !1 = !{{!"kernel_arg_name", {NAMES}}}
    !2 = !{{!"reqd_work_group_size", i32 8, i32 4, i32 1}}
    !3 = !{{ptr @k, !0, !1, !2}}
"""


@pytest.mark.parametrize("code", [ATTACHED, LISTED], ids=["attached", "SPIR 1.2"])
def test_opencl_arguments(read_spir, code):
    (kernel,) = read_spir(code)
    assert kernel.required_size == (8, 4, 1)
    assert [(p.name, p.type.scalar, p.type.name, p.space, p.offset) for p in kernel.parameters] == [
        ("level", "u8", "", "", 0),
        ("scratch", "pointer", "uint", "local", 8),
        ("tint", "f32", "", "", 16),
        ("table", "pointer", "float2", "constant", 32),
        ("pair", "struct", "", "", 40),
    ]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (ATTACHED.replace("uint*", "image2d_t"), "'scratch' .* 'image2d_t'"),
        (ATTACHED.replace("uchar", "sampler_t"), "'level' .* 'sampler_t'"),
        (ATTACHED.replace("i32 8", "i32 0"), "three positive"),
        ("define spir_kernel void @k(ptr) { ret void }", "global, constant or local"),
        ("define spir_func void @f() { ret void }", "no kernels"),
    ],
    ids=["image", "sampler", "group size", "private pointer", "no kernels"],
)
def test_opencl_errors(read_spir, code, message):
    with pytest.raises(InputError, match=message):
        read_spir(code)
