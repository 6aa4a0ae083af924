"""What is built must not depend on whether a module was handed over, or on whether a body was parsed."""

import pytest

from rsbuild.compiler import lower
from rsbuild.compiler.ir import handover
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.handover import hand_over, take_over
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.compiler.ir.types import FLOAT, I32, vector
from rsbuild.compiler.ir.values import Aggregate, Int, Symbol, constant
from rsbuild.frontend.bitcode.read import read_script
from rsbuild.toolchain.llvm import Unit
from tests.support.places import FIXTURES

HINTED = """
@table = global [4 x i32] zeroinitializer
declare i32 @"a tail call b, !noalias !0"(ptr)
declare void @llvm.experimental.noalias.scope.decl(metadata)
define i32 @f(ptr %p) {
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %a = load i32, ptr %p, !alias.scope !0
  store i32 %a, ptr getelementptr inbounds nuw (i8, ptr @table, i64 4), !noalias !0
  %b = tail call i32 @"a tail call b, !noalias !0"(ptr %p)
  ret i32 %b
}
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
"""


def contents(module):
    """All that a pass can see of a module, but for the order of attributes and the spaces in them."""

    def plain(part, places):
        if isinstance(part, Attributes):
            return sorted(spelling.replace(" ", "") for spelling in part.spellings)
        if isinstance(part, list | tuple):
            return [plain(each, places) for each in part]
        if hasattr(part, "items"):
            return {key: plain(each, places) for key, each in part.items() if each}
        return places.get(part, part)

    found = [{name: vars(variable) for name, variable in module.globals.items()}, module.next_metadata]
    found += [module.structs, module.metadata, module.named_metadata, module.other, module.attribute_groups]
    for f in module.functions.values():
        found.append(f.unread and f.unread.text)
        places = {thing: n for n, thing in enumerate(f.named_things())}
        parts = [f.name, f.result, f.linkage, f.qualifiers, f.attributes, f.metadata, f.variadic]
        parts += [(a.type, a.attributes, f.is_defined and a.name) for a in f.arguments]
        parts += [(block.name, len(block.instructions)) for block in f.blocks]
        parts += [[getattr(i, field) for field in ("type", *Instruction.__slots__)] for i in f.instructions()]
        found.append(plain(parts, places))
    return found


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/bc64/*.bc")), ids=lambda path: path.stem)
def test_each_step_is_handed_what_it_would_have_parsed(path, monkeypatch):
    monkeypatch.setattr(handover, "parse", None)
    info, text = read_script(path)
    for step in (lower.expand, lower.internalize, None):
        module = take_over(text)
        assert contents(module) == contents(parse(text))
        if step:
            step(module, info)
            hand_over(module, text := to_text(module))


def test_a_module_is_handed_over_once_and_only_for_its_own_text():
    _, text = read_script(FIXTURES / "faults" / "bc64" / "mean.bc")
    assert not take_over("").functions
    take_over(text).functions.clear()
    assert take_over(text).functions


def test_a_value_whose_name_was_taken_is_handed_over_without_one():
    module = parse("define i32 @f(i32 %a) {\n  %b = add i32 %a, 1\n  ret i32 %b\n}\n")
    module.functions["f"].find(Op.ADD)[0].name = "a"
    hand_over(module, text := to_text(module))
    assert contents(take_over(text)) == contents(parse(text))


def test_llvm_gets_the_same_function_whether_or_not_it_was_parsed():
    def through_llvm(text):
        with Unit(text) as unit:
            return unit.text()

    module = parse(through_llvm(HINTED))
    assert not module.functions["f"].find(Op.FREEZE) and module.functions["f"].unread
    untouched = through_llvm(to_text(module))
    (call,) = module.functions["f"].find(Op.CALL)
    assert call.callee == "a tail call b, !noalias !0"
    assert through_llvm(to_text(module)) == untouched
    assert "= tail" not in untouched and "!alias.scope" not in untouched and "inbounds" not in untouched


def test_equal_constants_are_one_object_however_many_were_made_between():
    def some():
        return [Int(I32, -1), Symbol("x"), constant(FLOAT, 0.5), Aggregate(vector(I32, 2), [Int(I32, 1), Int(I32, 2)])]

    first = some()
    assert len({Int(I32, n) for n in range(10_000)} | {Symbol(f"s{n}") for n in range(10_000)}) == 20_000
    assert all(a is b for a, b in zip(first, some(), strict=True))
    assert Int(I32, 2**32 - 1) is first[0]
    assert constant(FLOAT, 0.0) is not constant(FLOAT, -0.0)
