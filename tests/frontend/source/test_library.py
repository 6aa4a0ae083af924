"""The table of functions and the declarations made from it, against clang and against the back end."""

import random
import re
import subprocess
from pathlib import Path

import pytest
import ziglang

from rsbuild.compiler.builtins import catalog
from rsbuild.compiler.builtins.imports import runtime_functions
from rsbuild.compiler.builtins.provide import adapt_runtime_calls, provide_builtins
from rsbuild.compiler.builtins.signatures import UNMANGLED, function_names, overloads
from rsbuild.compiler.ir.parse import parse
from rsbuild.frontend.bitcode.read import read_script
from rsbuild.frontend.source.library import API_LEVELS, declarations, explain_missing, levels_to_try
from rsbuild.frontend.source.library.types import c_spelling, positions
from rsbuild.model.mangling import prototype_of
from rsbuild.model.script import ScriptInfo
from rsbuild.toolchain.target_files import find_target
from tests.support.places import FIXTURES

TRIPLES = {32: "armv7-none-linux-androideabi", 64: "aarch64-none-linux-android"}
EVERYTHING = function_names() | set(positions())
OVERLOADS = [overload for name in sorted(function_names()) for overload in overloads(name)]


def clang(text, bits, counted=True):
    """Without `counted`, it is plain C, and a handle holds a plain pointer."""
    flags = f"-triple {TRIPLES[bits]} -target-feature +fullfp16 -fnative-half-type -fnative-half-arguments-and-returns"
    flags += " -flax-vector-conversions=none -fno-builtin -Werror -emit-llvm -o -"
    flags += " -x objective-c -fobjc-arc -fobjc-runtime=gnustep-1.9" if counted else " -x c"
    if not counted:
        text = text.replace("__attribute__((objc_ownership(strong))) id", "void *")
    command = [Path(ziglang.__file__).with_name("zig"), "clang", "-cc1", *flags.split(), "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return done.stdout


def calls_of(chosen):
    """A function for each overload, which calls it with arguments of exactly its types."""
    lines = []
    for number, overload in enumerate(chosen):
        parameters = ", ".join(f"{c_spelling(type)} a{n}" for n, type in enumerate(overload.parameters))
        arguments = ", ".join(f"a{n}" for n in range(len(overload.parameters)))
        result = c_spelling(overload.result)
        lines.append(f"{result} call{number}({parameters}) {{ return {overload.name}({arguments}); }}")
    return "\n".join(lines)


def imported(ir):
    return re.findall(r'^declare .*?@"?(?:\\01)?(_Z\w+|rs\w+)', ir, re.MULTILINE)


def called_by(body, api=24):
    return imported(clang(declarations(set(re.findall(r"\w+", body)), api, 32) + body, 32))


@pytest.mark.parametrize("bits", [32, 64])
def test_the_back_end_or_the_runtime_has_every_overload(bits):
    own = [overload for overload in OVERLOADS if overload.symbol(bits) not in runtime_functions(bits)]
    assert [overload for overload in own if not catalog.find(overload.prototype(bits), "renderscript")] == []


@pytest.mark.parametrize(("target", "api"), [("x86", 24), ("arm64", 20)])
def test_what_clang_declares_fits_what_the_back_end_defines(target, api):
    """One overload of each function, since defining them all takes too long."""
    target, chance = find_target(target), random.Random(1)
    present = ([each for each in overloads(name) if api in each.levels] for name in sorted(function_names()))
    chosen = [chance.choice(each) for each in present if each]
    ir = clang(declarations(EVERYTHING - {"p"}, api, target.bits) + calls_of(chosen), target.bits, counted=False)
    assert imported(ir) == [overload.symbol(target.bits) for overload in chosen]
    module = parse(ir)
    provide_builtins(module, ScriptInfo("test", "renderscript", "", target.bits, relaxed=True), target)
    adapt_runtime_calls(module, target)


def test_symbols_are_those_that_clang_would_choose():
    chosen = [overload for overload in OVERLOADS if 24 in overload.levels and overload.name not in UNMANGLED]
    text = re.sub(r' __asm__\("\w+"\)', "", declarations(EVERYTHING, 24, 64)) + calls_of(chosen)
    ir = clang(text.replace("long long", "long"), 64, counted=False)
    assert imported(ir) == [overload.symbol(64) for overload in chosen]
    assert all(prototype_of(overload.symbol(64)) == overload.prototype(64) for overload in chosen)


def test_the_table_has_what_llvm_rs_cc_imported_for_the_fixtures():
    known = {overload.symbol(64) for overload in OVERLOADS}
    infos = (read_script(path, None)[0] for path in sorted(FIXTURES.glob("conformance/bc64/*.bc")))
    imports = {symbol for info in infos for symbol in info.imports}
    assert len(imports) > 100
    assert imports - known <= {"_Z7rsDebugPKcx", "_Z7rsDebugPKcy"}  # `long long`, which is our `long`


@pytest.mark.parametrize("api", [11, 14, 16, 21, 23])
def test_the_whole_library_compiles_at_a_level(api):
    clang(declarations(EVERYTHING, api, 32), 32)


def test_each_type_brings_what_it_needs():
    for name in ("rs_script_call_t", "rs_quaternion", "RS_KIND_PIXEL_L", "rsLocaltime", "rsGetFace", "half3"):
        text = declarations({name}, 24, 64)
        assert name in text and len(text.splitlines()) < 14
        clang(text, 64)


def test_constants_have_the_values_of_renderscript():
    facts = (
        "RS_TYPE_UNSIGNED_8 == 8", "RS_TYPE_FONT == 1010", "RS_KIND_PIXEL_RGBA == 11", "RS_KIND_INVALID == 100",
        "RS_ALLOCATION_USAGE_SHARED == 0x80", "RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_Y == 3", "RS_YUV_NV21 == 17",
        "RS_SAMPLER_CLAMP == 4", "RS_FOR_EACH_STRATEGY_DONT_CARE == 1", "sizeof(rs_script_call_t) == 60",
        "sizeof(rs_tm) == 36", "sizeof(rs_matrix3x3) == 36", "sizeof(ulong) == 8", "sizeof(long3) == 32",
        "sizeof(size_t) == sizeof(void *)", "sizeof(rs_allocation) == (sizeof(void *) == 8 ? 32 : 4)",
    )  # fmt: skip
    for bits in (32, 64):
        clang(declarations(EVERYTHING, 24, bits) + "".join(f'_Static_assert({fact}, "");\n' for fact in facts), bits)


def test_overloads_are_left_out_only_for_types_that_the_script_cannot_have():
    assert "short4" not in declarations({"clamp", "float4", "shortest"}, 24, 64)
    assert called_by("void f(double2 a, double2 b) { (void)max(a < b, a > b); }") == ["_Z3maxDv2_lS_"]
    assert called_by("void f(float2 a) { (void)abs(convert_short2(a)); }")[0] == "_Z3absDv2_s"
    own = "typedef int16_t pair __attribute__((ext_vector_type(2))); void f(pair a) { (void)clz(a); }"
    assert called_by(own) == ["_Z3clzDv2_s"]


def test_a_handles_pointer_can_be_printed():
    body = 'void f(rs_allocation a, void *q) { rsDebug("", a.p); rsDebug("", q); rsDebug("", 0); }'
    assert called_by(body) == ["_Z7rsDebugPKcPKv", "_Z7rsDebugPKci"]


def test_levels_are_tried_from_the_highest_that_has_everything():
    assert levels_to_try({"x", "float4"}) == [24]
    assert levels_to_try({"rsForEach"}) == [24, 23, 20, 13]
    assert levels_to_try({"rsForEach", "rs_script"}) == [23, 20, 13, 24]
    assert levels_to_try({"rsForEach", "rsGetDimX"})[:2] == [24, 23]
    for name in sorted(EVERYTHING)[::7]:  # no level that declares something else is passed over
        tried = {declarations({name, "half"}, level, 64) for level in levels_to_try({name, "half"})}
        assert tried == {declarations({name, "half"}, level, 64) for level in API_LEVELS}


def test_missing_names_are_explained():
    assert "needs API 23 or later" in explain_missing("rsGetDimX", 22)
    assert "needs API 24 or later" in explain_missing("rsForEachWithOptions", 23)
    assert "needs API 16 or later" in explain_missing("RS_TYPE_FLOAT_32", 14)
    assert "graphics" in explain_missing("rsgClearColor", 24)
    assert [explain_missing(name, 23) for name in ("rsGetDimX", "blur")] == [None, None]
