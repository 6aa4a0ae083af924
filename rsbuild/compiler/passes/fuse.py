"""Fuses a relaxed script's multiplications with the additions that follow them, where that is one instruction.

    before                                  after
    %p = fmul float %a, %b                  %s = fma(%a, %b, %c)
    %s = fadd float %p, %c

The product is then not rounded, which relaxed precision allows. The choice is made here, once, and not left to LLVM:
every later copy of the code, scalar or vector, computes the same bits, so a cell's answer cannot depend on its place.
"""

from __future__ import annotations

from functools import partial

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import origins
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import FLOAT
from rsbuild.compiler.ir.values import Argument, Value
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target


def fuse_multiply_adds(module: Module, info: ScriptInfo, target: Target) -> None:
    if not info.relaxed or not target.fma:
        return
    for function in module.definitions():
        if products := _fusable_products(function):
            rewrite(module, function, partial(_fuse, products), only=products)


def _fusable_products(function: Function) -> dict[Instruction, Instruction]:
    """For each sum or difference, a product that nothing else uses."""
    users, products = function.users(), {}
    for product in function.find(Op.FMUL):
        if product.type.scalar is FLOAT and len(users[product]) == 1:
            (user,) = users[product]
            if user.op in (Op.FADD, Op.FSUB) and not _may_be_total(user, users[user]):
                products[user] = product  # of two, the later, so that a chain of sums fuses all the way along
    return products


def _may_be_total(sum: Instruction, users: list[Instruction]) -> bool:
    """As in `accumulator->sum += a * b`. Widening gives each lane a total of its own, but only of plain additions."""
    loads = [operand for operand in sum.operands if isinstance(operand, Instruction) and operand.op is Op.LOAD]
    read = {origin for load in loads for origin in origins(load.address) if isinstance(origin, Argument)}
    return any(user.op is Op.STORE and not read.isdisjoint(origins(user.address)) for user in users)


def _fuse(products: dict[Instruction, Instruction], builder: Builder, old: Instruction) -> Value:
    product = products[old]
    (a, b), addend = product.operands, old.right if old.left is product else old.left
    if old.op is Op.FSUB and old.left is product:
        addend = builder.unary(Op.FNEG, addend)
    elif old.op is Op.FSUB:
        b = builder.unary(Op.FNEG, b)
    return builder.intrinsic(Intrinsic.FMA, old.type, [a, b, addend])
