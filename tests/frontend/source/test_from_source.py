"""Source is compiled as well as bitcode is, and keeps the sloppy C that llvm-rs-cc's optimiser would have lost."""

import numpy as np
import pytest

import rsbuild
from rsbuild.frontend.source.compile import compile_source
from tests.support.places import EXAMPLES, FIXTURES

LEVELS = np.arange(256)
# Each of these is constant, so a front end could fold it.
FOLDABLE = {
    "(-2147483647 - 1) / -1": -(2**31),
    "(-2147483647 - 1) % -1": 0,
    "2147483647 + 1": -(2**31),
    "1 << 33": 2,
    "-8 >> 33": -4,
    "1 << -1": -(2**31),
    "(int)(1L << 65)": 2,
    "(int)3e9f": 2**31 - 1,
    "(int)(0.0f / 0.0f)": 0,
    "(uint)-5.0f": 0,
    "(uchar)-20.f": 236,
    "(uchar)300.f": 44,
    "(short)1e5f + (char)3e9f + (ushort)-1.5": -31072 - 1 + 65535,
    "(int)((ulong)1e30 >> 60) + (int)((long)-1e30 >> 60)": 15 - 8,
    '(int)__builtin_inff() + (int)__builtin_nanf("")': 2**31 - 1,
    "(int)(sizeof(char) << 8 * sizeof(size_t))": 1,
    "1 << 33 << (uchar)289.f": 4,
    "1 << (1 ? 33 : 0)": 2,
    "-1 << 31 << 1": 0,
}
# These have statements, or divide by zero, so they cannot stand where C demands a constant.
IN_FUNCTIONS = {
    "7 / 0": 0,
    "7 % 0": 7,
    "(1 << 33) / (2 - 2) + (7 % (uchar)256.f)": 7,
    "({ int n; 1 << (n = 33); })": 2,
    "({ int n; 7 / (n = 0); })": 0,
    "({ int a[] = {1 << 33, (uchar)-20.f, 7 / 0, (-2147483647 - 1) % -1}; a[0] + a[1] + a[2] + a[3]; })": 238,
    "({ const struct { int n; } s = {33}; (1 << s.n) + 7 / (s.n - 33); })": 2,
    "({ const int n = 8, m = 2; const int half_n = n / m; int a[half_n] = {1}; (int)sizeof(a); })": 16,
    "((uchar4)1 << (uchar4)9).x + ((int4)7 / (int4)0).y": 2,
    "(1 << 33) == 2 ? 5 : 6": 5,
    "({ const float level = 300; uchar cut = level; cut; })": 44,
    '({ int n = 0; _Pragma("unroll (8 / (1 + 1))") for (int i = 0; i < 8; i++) n += i; n; })': 28,
    "({ enum { N = 8 / (1 + 1) }; static const int m = 9 / N; int r = 0; switch (m) { case 8 / N: r = 5; } r; })": 5,
}


def test_the_masks_of_a_hash_survive(target):
    script, x, y, z = rsbuild.load(FIXTURES / "faults" / "lcg.rs", target), LEVELS, LEVELS[::-1], LEVELS * 7 % 256
    cells = np.stack([x, y, z, x], axis=-1).astype(np.uint8)
    digest = ((17 * 31 + x) * 1000003 + y) * 1000003 + z
    assert np.array_equal(script.foreach("hash", cells), (digest & 0x7FFFFFFF) % 97)
    assert np.array_equal(script.foreach("index", cells), ((x * 65599 + y) * 65599 + z & 0x7FFFFFFF) >> 23)


def wrong(expected, results):
    return {text: result for (text, value), result in zip(expected.items(), results, strict=True) if result != value}


def assignments(texts):
    return "".join(f"out[{n}] = {text};\n" for n, text in enumerate(texts))


def every_context(storage):
    """Declarations, and then expressions with their values, that put each constant in each kind of place."""
    declarations = [f"{storage} int table[] = {{{', '.join(FOLDABLE)}}};"]
    expected = FOLDABLE | IN_FUNCTIONS
    for n, (text, value) in enumerate(FOLDABLE.items()):
        declarations.append(f"enum {{ E{n} = {text} }};")
        expected[f"table[{n}]"] = expected[f"E{n}"] = value
        expected[f"({{ const int k = {text}; k; }})"] = value
        expected[f"({{ int r = 0; switch (seen[{n}]) {{ case {text}: r = 1; }} r; }})"] = 1
    return "\n".join(declarations), expected


@pytest.mark.parametrize("target", ["armv7-neon", "arm64"])
def test_constants_have_the_same_meaning_as_variables(tmp_path, target):
    declarations, expected = every_context("")
    (path := tmp_path / "constants.rs").write_text(
        f"{declarations}\nint *out, *seen; uchar level = -20.f; uchar4 lanes = (uchar4)1 << (uchar4)9;\n"
        f"void run() {{ {assignments(expected)} }}"
    )
    script, out = rsbuild.load(path, target), rsbuild.Allocation(np.zeros(len(expected), np.int32))
    script.vars["out"], script.vars["seen"] = out, np.array(list(FOLDABLE.values()), np.int32)
    script.invoke("run")
    assert not wrong(expected, out.array)
    initial = {variable.name: variable.initial for variable in script.info.variables}  # what Java is told
    assert (initial["level"], initial["lanes"]) == ((236,), (2, 2, 2, 2))


def test_constants_have_that_meaning_in_opencl_too(tmp_path):
    declarations, expected = every_context("constant")
    body = assignments(expected).replace("static const", "const")
    (path := tmp_path / "constants.cl").write_text(
        f"{declarations}\nkernel void run(global int *out, global int *seen) {{\n"
        f"constant int inner = (int)3e9f / (1 + 1); {body} }}"
    )
    out = np.zeros(len(expected), np.int32)
    rsbuild.load(path).launch("run", 1, 1, out, np.array(list(FOLDABLE.values()), np.int32))
    assert not wrong(expected, out)


def test_a_reduction_into_a_struct_is_widened():
    script = rsbuild.load(EXAMPLES / "scripts" / "depth_stats.rs", "arm64")
    report = script.library.with_name("depth_stats.vectorization.txt")
    assert "cells at a time" in report.read_text()


def test_vectors_that_differ_in_sign_can_be_mixed(tmp_path):
    (path := tmp_path / "mixed.rs").write_text(
        "int4 RS_KERNEL k(uint4 in) { int4 sum = -5; sum += in; return (sum - in * 2) / 2; }"
    )
    script = rsbuild.load(path)
    assert script.foreach("k", np.array([[1, 3, 5, 2**32 - 1]], np.uint32)).tolist() == [[-3, -4, -5, -2]]
    assert "converted from 'uint4' to 'int4'" in script.info.warnings[0]


@pytest.mark.parametrize("target", ["armv7-neon", "x86", "arm64", "host"])
def test_a_large_result_is_built_in_its_cell(tmp_path, target):
    (path := tmp_path / "large.rs").write_text(
        "typedef struct Row { int n[17]; } Row;\n"
        "Row RS_KERNEL k(int in) { Row row; for (int i = 1; i < 17; i++) row.n[i] = in * i; return row; }"
    )
    rows = rsbuild.load(path, target).foreach("k", np.arange(9, dtype=np.int32))
    assert np.array_equal(rows["n"], np.outer(range(9), range(17)))
    assert "llvm.memcpy" not in compile_source(path, [64])[64].module
