"""The IR model against LLVM's own reading of the same text."""

import re

import llvmlite.binding as llvm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.graph import Dominators, reverse_postorder
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.compiler.ir.values import constant, number_of, string
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.read import read_script
from tests.support.places import FIXTURES

BITCODE = sorted((FIXTURES).glob("*/bc*/*.bc"))
LAYOUTS = {
    "arm": "e-p:32:32-i64:64-v128:64:128-n32-S64",
    "arm64": "e-m:e-i64:64-i128:128-n32:64-S128",
    "x86": "e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128",
}
quick = settings(max_examples=60, derandomize=True, deadline=None)


def through_llvm(text):
    return str(llvm.parse_assembly(text, llvm.create_context()))


def instructions(text):
    """Less what the model drops: hints, and the numbers of attribute groups and metadata."""
    lines = (line for line in text.splitlines() if line.startswith("  ") and "#dbg" not in line)
    return [re.sub(r"tail |[#!]\d+|;.*|(?<=getelementptr )(inbounds |nuw )+(?=\()", "", line).strip() for line in lines]


@pytest.mark.parametrize("path", BITCODE, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_every_instruction_survives_parsing_and_printing(path):
    _, text = read_script(path, None)
    module = parse(text)
    assert all(function.blocks for function in module.definitions())
    assert instructions(through_llvm(to_text(module))) == instructions(through_llvm(text))


ODD_NAMES = r"""
%0 = type { i32, i32 }
%pair = type { i32, i32 }
@"q\22%1 !2 #3" = global i32 5
define i32 @"de\0Afine (x"(i32 %"1", i32 %0, i32 %"a\22: b") {
  %pair = alloca %pair
  %struct.x = getelementptr %0, ptr %pair, i32 0, i32 1
  store i32 %"1", ptr %struct.x
  %"0" = load i32, ptr @"q\22%1 !2 #3"
  %-1 = sub i32 %"0", %0
  switch i32 %-1, label %"x:[\0A" [ i32 1, label %"2" ]
"2":
  br label %"x:[\0A"
"x:[\0A":
  %" tail call " = phi i32 [ %"1", %"2" ], [ %"a\22: b", %1 ]
  %"\FF" = mul i32 %-1, %" tail call "
  ret i32 %"\FF"
}
"""


def test_odd_names_do_not_change_what_a_function_means():
    def without_names(text):
        module = llvm.parse_assembly(text, llvm.create_context())
        [function] = module.functions
        for value in [*function.arguments, *function.blocks, *(i for b in function.blocks for i in b.instructions)]:
            value.name = ""
        return str(function)

    module = parse(through_llvm(ODD_NAMES))
    assert [function.size for function in module.definitions()] == [10]
    assert without_names(to_text(module)) == without_names(ODD_NAMES)


@pytest.mark.parametrize("line", ['@"7" = global i32 0', 'declare void @"7"()'])
def test_a_symbol_that_could_be_taken_for_an_unnamed_one_is_refused(line):
    with pytest.raises(InputError, match='a symbol named "7"'):
        parse(through_llvm(line))


scalars = st.sampled_from([types.I8, types.I16, types.I32, types.I64, types.HALF, types.FLOAT, types.DOUBLE])
any_type = st.recursive(
    scalars | st.just(types.PTR) | st.builds(types.vector, scalars, st.integers(2, 4)),
    lambda inner: (
        st.builds(types.array, inner, st.integers(1, 3))
        | st.builds(types.struct, st.lists(inner, min_size=1, max_size=4), st.booleans())
    ),
    max_leaves=8,
)


@quick
@given(st.sampled_from(sorted(LAYOUTS)), st.lists(any_type, min_size=1, max_size=4))
def test_layout_is_llvms(name, members):
    type, layout = types.struct(members), Layout(Module(data_layout=LAYOUTS[name]))
    module = llvm.parse_assembly(f"@g = external global {type}", llvm.create_context())
    theirs, data = module.get_global_variable("g").global_value_type, llvm.create_target_data(LAYOUTS[name])
    assert layout.size(type) == data.get_abi_size(theirs)
    assert layout.offsets(type) == tuple(data.get_element_offset(theirs, n) for n in range(len(members)))


@quick
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), st.binary(min_size=1).filter(any))
def test_names_and_strings_stay_text(name, data):
    value = string(data)
    module = Module(globals={f"g{name}": Global(f"g{name}", value.type, value)})
    (variable,) = parse(through_llvm(to_text(module))).globals.values()
    assert variable.name == f"g{name}"
    assert variable.initializer.ref.replace("\\\\", "\\5C") == value.ref


@quick
@given(st.sampled_from([(types.HALF, 16), (types.FLOAT, 32), (types.DOUBLE, 64)]), st.data())
def test_floats_keep_their_value(kind, data):
    type, bits = kind
    number = data.draw(st.floats(width=bits, allow_nan=False))
    module = Module(globals={"g": Global("g", type, constant(type, number))})
    assert number_of(parse(through_llvm(to_text(module))).globals["g"].initializer) == number


@quick
@given(st.lists(st.lists(st.integers(0, 7), max_size=3), min_size=8, max_size=8))
def test_a_dominator_is_a_node_that_cannot_be_avoided(edges):
    tree = Dominators(0, edges.__getitem__)
    for avoided in tree.order[1:]:
        reachable = reverse_postorder(0, lambda node, avoided=avoided: [s for s in edges[node] if s != avoided])
        assert [n for n in tree.order if tree.dominates(avoided, n)] == [n for n in tree.order if n not in reachable]


def test_a_header_may_have_at_signs_in_its_strings():
    text = through_llvm('%"a@b" = type { i8 }\ndeclare "c@d" %"a@b" @"e@(f"(i8 "g@h")')
    assert list(parse(text).functions) == ["e@(f"]
    assert through_llvm(to_text(parse(text))) == text


def test_a_value_may_share_its_name_with_a_struct():
    text = through_llvm("""
        %struct.a = type { i32, float }
        %0 = type { i8, i16 }
        define float @f(ptr %struct.a, ptr %0) {
        struct.b:
          %struct.c = getelementptr %0, ptr %0, i32 1
          %1 = load %struct.a, ptr %struct.a
          %2 = extractvalue %struct.a %1, 1
          br label %union.d
        union.d:
          store float %2, ptr %struct.c
          ret float %2
        }
    """)
    module = parse(text)
    assert [i.type for i in module.functions["f"].instructions()][1:3] == [types.named("%struct.a"), types.FLOAT]
    assert through_llvm(to_text(module)) == text
