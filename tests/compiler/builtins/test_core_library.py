"""`runtime=` with a libclcore.bc, here a small one in the same style as the SDK's."""

import llvmlite.binding as binding
import pytest

from rsbuild.compiler.builtins.core_library import link_core_library
from rsbuild.compiler.builtins.provide import provide_builtins
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.compiler.ir.values import number_of
from rsbuild.errors import InputError
from rsbuild.model.abi import AllocationLayout
from rsbuild.model.script import ScriptInfo
from rsbuild.toolchain import llvm
from rsbuild.toolchain.target_files import find_target

LIBRARY = """
target datalayout = "e-p:32:32-i64:64-v128:64:128-n32-S64"
%struct.Allocation = type { [32 x i8], %struct.Hal }
%struct.Hal = type { ptr, %struct.State, [16 x %struct.Level] }
%struct.State = type { ptr, [4 x i32], i8, ptr, i32, ptr, i64, ptr, [9 x i32] }
%struct.Level = type { ptr, i32, i32, i32, i32 }
@table = internal constant [2 x float] [float 1.0, float 40.0]
define internal float @helper() {
  %value = load float, ptr getelementptr ([2 x float], ptr @table, i32 0, i32 1)
  ret float %value
}
define float @_Z3sinf(float %x) {
  %value = call float @helper()
  ret float %value
}
define i32 @_Z19rsAllocationGetDimX13rs_allocation([1 x i32] %handle) {
  %number = extractvalue [1 x i32] %handle, 0
  %object = inttoptr i32 %number to ptr
  %field = getelementptr %struct.Allocation, ptr %object, i32 0, i32 1, i32 2, i32 0, i32 2
  %value = load i32, ptr %field
  ret i32 %value
}
declare <2 x float> @llvm.arm.neon.vrecpe.v2f32(<2 x float>)
define <2 x float> @_Z10half_recipDv2_f(<2 x float> %x) {
  %value = call <2 x float> @llvm.arm.neon.vrecpe.v2f32(<2 x float> %x)
  ret <2 x float> %value
}
"""
SUM = """
%struct.Allocation = type { i8 }
@table = internal constant float 1.0
declare float @_Z3sinf(float)
declare float @_Z3cosf(float)
define internal float @helper() {
  %value = load float, ptr @table
  ret float %value
}
define float @sum() {
  %theirs = call float @_Z3sinf(float 0.0)
  %ours = call float @_Z3cosf(float 0.0)
  %own = call float @helper()
  %both = fadd float %theirs, %ours
  %all = fadd float %both, %own
  ret float %all
}
"""
WIDTH = """
declare i32 @_Z19rsAllocationGetDimX13rs_allocation([1 x i32])
define i32 @width([1 x i32] %handle) {
  %value = call i32 @_Z19rsAllocationGetDimX13rs_allocation([1 x i32] %handle)
  ret i32 %value
}
"""


@pytest.fixture
def library(tmp_path):
    (path := tmp_path / "libclcore.bc").write_bytes(binding.parse_assembly(LIBRARY).as_bitcode())
    return path


def optimized(text, library, target):
    target, module = find_target(target), parse(text)
    module.triple, module.data_layout = target.triple, llvm.data_layout(target)
    link_core_library(module, library, target)
    provide_builtins(module, ScriptInfo("test", "renderscript", "", target.bits), target)
    with llvm.Unit.generated(to_text(module), target) as unit:
        unit.optimize(level=2)
        return parse(unit.text())


def test_the_library_replaces_only_what_it_defines_and_keeps_its_names_apart(library):
    (result,) = optimized(SUM, library, "armv7").functions["sum"].instructions()
    assert number_of(result.operands[0]) == 40 + 1 + 1


@pytest.mark.parametrize("target", ["armv7", "x86"])
def test_allocations_have_the_targets_offsets(library, target):
    module = optimized(WIDTH, library, target)
    (field,) = (i for i in module.functions["width"].instructions() if i.op is Op.GETELEMENTPTR)
    offset, _ = Layout(module).displacement(field.element, field.operands[1:])
    assert offset == AllocationLayout(find_target(target)).dim_x


def test_a_library_for_another_machine_is_refused(library):
    with pytest.raises(InputError, match=r"libclcore.bc: error: target arm64 needs a 64-bit library"):
        optimized(SUM, library, "arm64")
    with pytest.raises(InputError, match="is for arm processors"):
        optimized("declare <2 x float> @_Z10half_recipDv2_f(<2 x float>)", library, "x86")


@pytest.mark.parametrize("content", [b"", b"not bitcode", b"BC\xc0\xde"])
def test_a_damaged_library_is_refused(library, content):
    library.write_bytes(content)
    with pytest.raises(InputError, match=r"libclcore.bc: error: cannot read"):
        optimized(SUM, library, "armv7")
