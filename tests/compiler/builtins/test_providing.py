"""What `provide_builtins` defines, imports and refuses, seen in the IR."""

import contextlib
import io
import random
import subprocess
import sys

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from rsbuild.compiler.builtins import catalog, coefficients
from rsbuild.compiler.builtins.provide import adapt_runtime_calls, provide_builtins
from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.errors import InputError
from rsbuild.model.mangling import Prototype
from rsbuild.model.script import ScriptInfo
from rsbuild.toolchain import llvm
from rsbuild.toolchain.target_files import bundled_targets, find_target
from tests.support.places import ROOT


def provided(text, target="arm64", language="renderscript", relaxed=False):
    target = find_target(target)
    module = parse(text)
    module.triple, module.data_layout = target.triple, llvm.data_layout(target)
    provide_builtins(module, ScriptInfo("test", language, "", target.bits, relaxed=relaxed), target)
    adapt_runtime_calls(module, target)
    with llvm.Unit.generated(to_text(module), target):
        return module


def imports(module):
    return {name for name, f in module.functions.items() if not f.is_defined and not is_reserved(name)}


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("declare void @_Z13rsgClearColorffff(float, float, float, float)", r"graphics.*rsgClearColor\(float, float, "),
        ("declare i32 @_Z14rsSummonTeapoti(i32)", r"uses rsSummonTeapot\(int\), which neither"),
        ("declare i32 @_Z3sini(i32)", r"uses sin\(int\)"),
        ("declare float @_Z12native_floorf(float)", r"uses native_floor\(float\)"),
        ("declare float @_Z3powDv2_fDv3_f(<2 x float>, <3 x float>)", r"uses pow\(float2, float3\)"),
        ("declare i32 @puts(ptr)", "uses puts,"),
        ("@missing = external global i32", "uses missing,"),
        ("declare i32 @_Z6rsTimePi(ptr)", r"uses rsTime\(int\*\)"),
        ("declare float @_Z3sinf(i32)", r"declares sin\(float\) with types that do not fit"),
        ("declare float @_Z3sinf(float, float)", "do not fit"),
        ("declare double @_Z3sinf(float)", "do not fit"),
        ("declare void @_Z3sinf(float)", "do not fit"),
        ("declare <4 x float> @_Z3sinDv4_f(<2 x float>)", "do not fit"),
        ("declare <4 x float> @_Z3sinDv4_f([4 x float])", "do not fit"),
        ("declare i32 @_Z19rsAllocationGetDimX13rs_allocation(float)", "do not fit"),
        ("declare <4 x float> @_Z14convert_float4Dv2_i(<2 x i32>)", "do not fit"),
        ("declare void @_Z7rsDebugPKci(ptr)", "do not fit"),
    ],
)
def test_refusals_name_the_function(declaration, message):
    with pytest.raises(InputError, match=message):
        provided(declaration)


@pytest.mark.parametrize("target", [target.name for target in bundled_targets()])
@pytest.mark.parametrize("relaxed", [False, True])
def test_common_maths_never_calls_libm(target, relaxed):
    names = "floor ceil rint round trunc fract exp exp2 exp10 log log2 log10 atan asin acos cbrt tanh rsqrt native_sin"
    module = provided(
        "\n".join(f"declare float @_Z{len(n)}{n}f(float)" for n in names.split()), target, relaxed=relaxed
    )
    for function in module.definitions():
        function.linkage = ""
    with llvm.Unit.generated(to_text(module), find_target(target)) as unit:
        symbols = list(ELFFile(io.BytesIO(unit.object_code())).get_section_by_name(".symtab").iter_symbols())
    assert "_Z5floorf" in {symbol.name for symbol in symbols}
    imports = {symbol.name for symbol in symbols if symbol["st_shndx"] == "SHN_UNDEF"}
    assert imports <= {"", "_GLOBAL_OFFSET_TABLE_", "__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1"}


def test_the_runtime_gets_handles_and_small_integers_in_its_own_way():
    text = """declare void @_Z11rsSetObjectP13rs_allocationS_(ptr, ptr)
declare void @_Z7rsDebugPKcc(ptr, i8)
define void @f(ptr %0) {
  call void @_Z11rsSetObjectP13rs_allocationS_(ptr %0, ptr %0)
  call void @_Z7rsDebugPKcc(ptr %0, i8 -1)
  ret void
}"""
    set_object, debug, _ = provided(text, "x86_64").functions["f"].instructions()
    assert list(set_object.argument_attributes) == [1] and "byval" in set_object.attributes_of(1)
    assert list(debug.argument_attributes) == [1] and debug.attributes_of(1).spellings == ("signext",)
    assert not next(provided(text, "arm64").functions["f"].instructions()).argument_attributes


def test_a_long_is_printed_whole_on_32_bits():
    declaration = "declare void @_Z7rsDebugPKcl(ptr, i64)"
    assert imports(provided(declaration, "x86")) == {"_Z7rsDebugPKcx"}
    assert imports(provided(declaration, "x86_64")) == {"_Z7rsDebugPKcl"}


def test_opencl_has_doubles_and_long_vectors_but_no_runtime():
    text = """declare spir_func <8 x double> @_Z3expDv8_d(<8 x double>)
declare spir_func <16 x float> @_Z5fractDv16_fPU3AS1S_(<16 x float>, ptr addrspace(1))"""
    assert imports(provided(text, language="opencl")) == {"exp"}
    with pytest.raises(InputError, match="rsGetDt"):
        provided("declare float @_Z7rsGetDtv()", language="opencl")


def test_the_coefficients_are_those_that_the_tool_derives():
    tool = ROOT / "tools/derive_coefficients.py"
    derived = {}
    exec(subprocess.run([sys.executable, tool], capture_output=True, text=True, check=True).stdout, derived)
    tables = {name: table for name, table in vars(coefficients).items() if name.isupper()}
    assert tables.keys() == {name for name in derived if name.isupper()}
    for name, table in tables.items():
        for use, terms in table.items():
            np.testing.assert_allclose(terms, derived[name][use], atol=1e-6)


def test_any_overload_is_defined_or_refused():
    """Scripts may declare what they like, so a known name can come with any parameters."""
    chance = random.Random(3)
    catalog.find(Prototype("none", ()), "renderscript")  # imports every family
    names = sorted({name for family, name in catalog._DEFINITIONS if family in catalog.FAMILIES["renderscript"]})
    types = {"f": "float", "Dh": "half", "h": "i8", "i": "i32", "d": "double", "m": "i64"}
    types |= {f"Dv{n}_{code}": f"<{n} x {type}>" for code, type in types.items() for n in (2, 3, 4)}
    defined = 0
    for name in names * 12:
        name, pair = name.replace("_R", "_float2"), chance.sample(sorted(types), 2)
        codes = chance.choices(pair, [4, 1], k=chance.choice([1, 1, 2, 3]))
        parameters = ", ".join(types[code] for code in codes)
        with contextlib.suppress(InputError):
            provided(f"declare {types[pair[0]]} @_Z{len(name)}{name}{''.join(codes)}({parameters})")
            defined += 1
    assert defined > 100
