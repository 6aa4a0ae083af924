"""OpenCL C, from a `.cl` file to its results."""

import codecs
import math
import re

import numpy as np
import pytest

import rsbuild
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.lower import expand, internalize, lower
from rsbuild.compiler.passes import flatten
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.read import read_script
from rsbuild.frontend.source.compile import compile_source
from rsbuild.model.options import Options
from rsbuild.model.source_options import SourceOptions
from rsbuild.toolchain.target_files import find_target
from tests.support.places import FIXTURES


def write(folder, text, name="program.cl"):
    (path := folder / name).write_text(text)
    return path


def build(path):
    """Returns the vectorisation report."""
    info, text = compile_source(path, [64])[64]
    expand(module := parse(text), info)
    internalize(module, info)
    return lower(module, info, find_target("x86_64"), Options(), None).report


@pytest.mark.parametrize("name", ["classics", "edges"])
def test_kernels_are_those_of_the_bitcode(name):
    def outline(info):
        return [
            (
                k.name,
                k.required_size,
                [(p.space, p.offset, p.type.size, p.type.name, p.read_only) for p in k.parameters],
            )
            for k in info.group_kernels
        ]

    for bits, compiled in compile_source(FIXTURES / "opencl" / f"{name}.cl", [32, 64]).items():
        assert outline(compiled.info) == outline(read_script(FIXTURES / "opencl" / f"bc{bits}" / f"{name}.bc")[0])
        assert str(FIXTURES) not in compiled.module


@pytest.mark.parametrize("target", ["armv7-neon", "arm64", "x86", "host"])
def test_headers_defines_structs_and_barriers(tmp_path, target):
    (headers := tmp_path / "headers").mkdir()
    write(headers, "typedef struct { uchar id; long weight; float3 at; } Body;", "body.h")
    text = """
        #include <body.h>
        inline long weigh(Body b) { return b.weight * SCALE + b.id + (long)b.at.z; }
        kernel void total(global const Body *bodies, Body extra, global long *sums) {
            local long part[GROUP];
            part[get_local_id(0)] = weigh(bodies[get_global_id(0)]);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0)) return;
            long sum = weigh(extra);
            for (int n = 0; n < GROUP; n++) sum += part[n];
            sums[get_group_id(0)] = sum;
        }
    """
    script = rsbuild.load(write(tmp_path, text), target, include=headers, defines={"SCALE": 3, "GROUP": 8})
    pointer, by_value, _ = script.info.group_kernels[0].parameters
    assert (pointer.name, pointer.type.pointee) == ("bodies", by_value.type)
    fields = [(field.name, field.type.scalar, field.offset) for field in by_value.type.fields]
    assert fields == [("id", "u8", 0), ("weight", "i64", 8), ("at", "f32", 16)]

    bodies = np.zeros(24, np.dtype([("id", "u1"), ("weight", "i8"), ("at", "f4", 4)], align=True))
    bodies["id"], bodies["weight"], bodies["at"] = 200 + np.arange(24), np.arange(24) << 33, 2
    script.launch("total", 24, 8, bodies, {"id": 1, "weight": 10, "at": (0, 0, 4)}, sums := np.zeros(3, np.int64))
    assert sums.tolist() == ((3 * bodies["weight"] + bodies["id"] + 2).reshape(3, 8).sum(axis=1) + 35).tolist()


def test_predefined_macros(tmp_path):
    half, single, double = map(np.finfo, (np.float16, np.float32, np.float64))
    wanted = {
        "CHAR_MIN": -128, "UCHAR_MAX": 255, "SHRT_MIN": -32768, "INT_MIN": -(2**31), "UINT_MAX": 2**32 - 1,
        "LONG_MIN": -(2**63), "ULONG_MAX >> 40": 2**24 - 1, "sizeof(LONG_MAX)": 8, "sizeof(M_PI_F)": 4,
        "MAXFLOAT": single.max, "FLT_MIN": single.tiny, "FLT_EPSILON": single.eps, "FLT_DIG": 6, "FLT_MIN_EXP": -125,
        "DBL_MAX": double.max, "DBL_EPSILON": double.eps, "DBL_MAX_10_EXP": 308, "HALF_MAX": half.max,
        "M_PI": math.pi, "M_SQRT2_F": np.float32(math.sqrt(2)), "INFINITY": math.inf, "isnan(NAN)": 1,
        "as_uint(1.0f)": 0x3F800000, "as_uchar4(0x01020304).x": 4, "ilogb(0.0f) == FP_ILOGB0": 1,
        "ilogb(NAN) == FP_ILOGBNAN": 1, "__OPENCL_VERSION__": 120, "cl_khr_fp64": 1,
    }  # fmt: skip
    text = "#if defined __IMAGE_SUPPORT__ || defined cl_khr_subgroups || defined cl_amd_media_ops\n#error\n#endif\n"
    text += "kernel_exec(1, float) void show(global double *out) {"
    text += "".join(f"*out++ = {expression};\n" for expression in wanted) + "}"
    rsbuild.load(write(tmp_path, text)).launch("show", 1, 1, seen := np.zeros(len(wanted)))
    assert dict(zip(wanted, seen, strict=True)) == wanted


def test_relaxed_maths_and_word_sizes_reach_the_preprocessor(tmp_path):
    text = """
        #if defined __FAST_RELAXED_MATH__ && defined __SPIR64__
        kernel void relaxed64() {}
        #else
        kernel void other() {}
        #endif
    """
    for relaxed, names in ((False, ["other", "other"]), (True, ["other", "relaxed64"])):
        infos = [
            each.info
            for each in compile_source(write(tmp_path, text), [32, 64], SourceOptions(relaxed=relaxed)).values()
        ]
        assert [(info.group_kernels[0].name, info.relaxed) for info in infos] == [(name, relaxed) for name in names]


def test_the_encoding_changes_nothing(tmp_path):
    text = "// caf\xe9\nkernel void k(global int *out) {\n    *out = 1;\n}\n"
    modules = set()
    for content in (text.encode(), text.encode("latin-1"), codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()):
        (path := tmp_path / "program.cl").write_bytes(content)
        modules.add(compile_source(path, [64])[64].module)
    assert len(modules) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "kernel void k(global int *a) {\n    a[0]   =  missing;\n}",
            ":2:15: error: use of undeclared identifier 'missing'",
        ),
        ("\nkernel void k(read_only image2d_t picture) {}", ":2:35: error: 'picture' has the type 'image2d_t'"),
        ("kernel void k(int *a) {}", ":1:20: error: pointer arguments to kernel functions must reside in"),
        ("int twice(int a) { return 2 * a; }", ":1:1: error: this file defines no kernels"),
        ('\n#include "absent.h"', ":2:10: error: "),
        ("kernel void k(global float *a) { *a = sin(a); }", ":1:39: error: "),
    ],
)
def test_faults_are_shown_at_their_place(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(f"program.cl{message}")):
        compile_source(write(tmp_path, text), [64])


def test_a_small_private_array_lives_in_registers_across_a_barrier(tmp_path):
    text = """
        kernel void k(global const float *in, global float *out) {
            float kept[4];
            for (int n = 0; n < 4; n++) kept[n] = in[get_global_id(0) + 64 * n];
            barrier(CLK_GLOBAL_MEM_FENCE);
            for (int n = 0; n < 4; n++) out[get_global_id(0) + 64 * n] = kept[3 - n];
        }
    """
    report = build(write(tmp_path, text))
    assert report.count("cells at a time") == 2 and "lane by lane" not in report


def test_a_kernel_that_is_too_long_to_flatten_builds(tmp_path, monkeypatch):
    monkeypatch.setattr(flatten, "MAX_FLAT_SIZE", 100)
    steps = "".join(f"v = v * v + {n};" for n in range(200))
    text = f"kernel void k(global uint *a) {{ uint v = a[get_global_id(0)]; {steps} a[get_global_id(0)] = v; }}"
    assert build(write(tmp_path, text)).startswith("k: ")


def test_an_image_in_a_function_that_no_kernel_calls_is_harmless(tmp_path):
    text = "float first(read_only image2d_t picture) { return read_imagef(picture, (int2)0).x; }\n"
    rsbuild.load(write(tmp_path, text + "kernel void k(global int *a) { *a = 7; }")).launch(
        "k", 1, 1, a := np.int32([0])
    )
    assert a[0] == 7
