"""Keeps clang from working out sloppy C on constants, where it would give no value at all.

    1 << 33          ->    1 << ({ 33; })
    (uchar)-20.f     ->    (uchar)({ -20.f; })

Even without optimising, clang folds an operation whose operands are all constants. A statement expression passes its
value through a variable, so the operation reaches the module, gets its meaning, and is folded after that.
"""

from __future__ import annotations

from collections.abc import Iterator

from rsbuild.frontend.source import ctypes as c
from rsbuild.frontend.source.syntax import Node, Tree
from rsbuild.frontend.source.unit import Edit

_SHIFTS, _DIVISIONS = ("<<", ">>"), ("/", "%")
_NARROWEST_SHIFT = 32  # bits
_CASTS = ("ImplicitCastExpr", "CStyleCastExpr")
_NEED_CONSTANTS = ("ConstantExpr", "StaticAssertDecl")  # the first is a case label, or the like
_NEVER_FOLDED = ("CallExpr", "ArraySubscriptExpr", "MemberExpr", "StmtExpr")


def unfolding_edits(tree: Tree) -> list[Edit]:
    operands = (operand for function in tree.functions if function.body for operand in _risky_operands(function.body))
    return [edit for each in operands for edit in (Edit(each.at, each.at, "({ "), Edit(each.end, each.end, "; })"))]


def _risky_operands(body: Node) -> Iterator[Node]:
    """One operand of each operation on constants that may be undefined. Where C demands a constant, clang decides."""
    constant_until = 0
    for node in body.walk("BinaryOperator", "VarDecl", *_CASTS, *_NEED_CONSTANTS):
        if node.kind in _NEED_CONSTANTS or node.raw.get("storageClass") == "static":
            constant_until = max(constant_until, node.end)
        elif (operand := _operand_at_risk(node)) and node.at >= constant_until and _is_constant(node):
            yield operand


def _operand_at_risk(node: Node) -> Node | None:
    if node.raw.get("castKind") == "FloatingToIntegral":
        return node.children[0]
    operator = node.raw.get("opcode")
    if operator not in (*_SHIFTS, *_DIVISIONS):
        return None
    right = node.children[1]
    if right.bare.kind == "IntegerLiteral":
        number = int(right.bare.raw["value"])
        return None if (number < _NARROWEST_SHIFT if operator in _SHIFTS else number > 0) else right
    type = node.type.element if isinstance(node.type, c.Vector) else node.type
    return None if isinstance(type, c.Scalar) and type.name in ("half", "float", "double") else right


def _is_constant(expression: Node) -> bool:
    """Whether it names no variable but constants. Erring towards yes does no harm."""
    for node in expression.walk("DeclRefExpr", *_NEVER_FOLDED):
        if node.kind in _NEVER_FOLDED:
            return False
        declaration = node.raw["referencedDecl"]
        is_constant = declaration["kind"] == "VarDecl" and node.type.const
        if not is_constant and declaration["kind"] != "EnumConstantDecl":
            return False
    return True
