"""Opcodes, predicates, named operands, attributes and rewriting."""

import itertools
import re

import llvmlite.binding as llvm
import pytest

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.intrinsics import Intrinsic, intrinsic_named
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.rewrite import inserting, rewrite
from rsbuild.compiler.ir.text import function_text, to_text
from rsbuild.toolchain.llvm import Unit

TEXT = """
declare i32 @llvm.smin.i32(i32, i32)
declare i32 @print(ptr, ...) nounwind memory(argmem: read) "frame-pointer"="all"
define i32 @f(ptr align 16 byval({ i32, float }) %p, i32 %a, i32 %b) {
  %at = getelementptr [4 x i32], ptr %p, i32 %a, i32 %b
  store i32 %a, ptr %at
  %old = atomicrmw umax ptr %at, i32 %b seq_cst
  %pair = cmpxchg ptr %at, i32 %a, i32 %b acq_rel monotonic
  %less = icmp ult i32 %a, %b
  %least = select i1 %less, i32 %a, i32 %b
  %signed = call i32 @llvm.smin.i32(i32 %least, i32 %old)
  %count = call i32 (ptr, ...) @print(ptr align 8 %p, i32 %signed) cold
  ret i32 %count
}
"""
PREDICATES = [predicate for predicate in Predicate if predicate is not Predicate.NONE]


def read(text):
    return parse(str(llvm.parse_assembly(text, llvm.create_context())))


def llvms_answers(predicate, swap=False):
    """The comparison of each pair of some numbers, as LLVM folds it."""
    op, type, numbers = ("icmp", "i8", ["-1", "0", "1"])
    if predicate.is_float:
        op, type, numbers = ("fcmp", "float", ["0.0", "1.0", "0x7FF8000000000000"])
    pairs = [pair[::-1] if swap else pair for pair in itertools.product(numbers, repeat=2)]
    left, right = (", ".join(f"{type} {number}" for number in side) for side in zip(*pairs, strict=True))
    text = f"define <9 x i1> @f() {{\n %r = {op} {predicate} <9 x {type}> <{left}>, <{right}>\n ret <9 x i1> %r\n}}"
    assert read(text).functions["f"].blocks[0].instructions[0].predicate is predicate
    with Unit.generated(text) as unit:
        unit.optimize(["instruction_combine"])
        answer = parse(unit.text()).functions["f"].blocks[0].terminator.returned
    return [bool(answer.lane(n).value) for n in range(len(pairs))]


@pytest.mark.parametrize("predicate", PREDICATES, ids=repr)
def test_negated_and_swapped_predicates_are_llvms(predicate):
    answers = llvms_answers(predicate)
    assert llvms_answers(predicate.negated) == [not answer for answer in answers]
    assert llvms_answers(predicate.swapped, swap=True) == answers


def test_operands_by_name():
    function = read(TEXT).functions["f"]
    p, a, b = function.arguments
    at, store, update, swap, less, least, signed, count, ret = function.instructions()
    assert (at.base, at.subscripts) == (p, [a, b])
    assert [(i.address, i.stored_value) for i in (store, update, swap)] == [(at, a), (at, b), (at, b)]
    assert (update.update, update.ordering, swap.ordering) == (Update.UMAX, "seq_cst", "acq_rel monotonic")
    assert (less.predicate.signed, less.left, less.right) == (Predicate.SLT, a, b)
    assert (least.condition, least.if_true, least.if_false) == (less, a, b)
    assert (signed.operation, count.operation, ret.returned) == (Intrinsic.SMIN, Op.CALL, count)
    assert (count.attributes_of(0).alignment, count.attributes_of(1).alignment) == (8, 0)
    assert "cold" in count.function_attributes


def test_the_trunc_intrinsic_is_not_the_trunc_instruction():
    names = ["llvm.trunc.v4f32", "llvm.fptosi.sat.v4i32.v4f32", "llvm.memcpy.p0.p0.i64", "llvm.sin.f32", "trunc"]
    wanted = [Intrinsic.TRUNC, Intrinsic.FPTOSI_SAT, Intrinsic.MEMCPY, Intrinsic.OTHER, None]
    assert [intrinsic_named(name) for name in names] == wanted
    assert len({Intrinsic.TRUNC, Op.TRUNC, "trunc"}) == 3


def test_attributes_are_read_changed_and_printed():
    module = read(TEXT)
    declared, parameter = module.functions["print"].attributes, module.functions["f"].arguments[0]
    assert (declared.value("frame-pointer"), declared.value("absent")) == ("all", "")
    assert declared.touches_only_arguments and not declared.touches_no_memory
    assert parameter.attributes.pointee("byval") is types.struct([types.I32, types.FLOAT])

    parameter.attributes = parameter.attributes.plus("align 2").with_types(lambda _: types.I64)
    again = read(to_text(module)).functions["f"].arguments[0].attributes
    assert (again.alignment, again.pointee("byval")) == (2, types.I64)


@pytest.mark.parametrize("effects", ["nounwind", "memory(read)", "memory(read, argmem: none)"])
def test_a_function_may_touch_any_memory_unless_it_says_otherwise(effects):
    assert not Attributes(effects).touches_only_arguments


def test_rewriting_replaces_deletes_and_inserts():
    module = read(
        "define i32 @f(i32 %a, ptr %p) {\n %b = mul i32 %a, 2\n store i32 %b, ptr %p\n fence seq_cst\n ret i32 %b\n}"
    )
    function = module.functions["f"]

    def rule(builder, old):
        if old.op is Op.MUL:
            return builder.op(Op.SHL, old.left, 1)
        return None if old.op is Op.FENCE else builder.emit(old)

    rewrite(module, function, rule)
    (block,) = function.blocks
    with inserting(module, function, block, before=block.terminator) as builder:
        builder.load(types.I32, function.arguments[1])
    function.remove(lambda instruction: instruction.op is Op.STORE)
    assert re.findall(r"^  (.*)", function_text(function), re.MULTILINE) == [
        "%1 = shl i32 %a, 1",
        "%2 = load i32, ptr %p",
        "ret i32 %1",
    ]
