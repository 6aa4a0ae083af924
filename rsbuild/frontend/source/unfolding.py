"""Gives sloppy C its meaning where the operands are constants, which clang would otherwise decide for itself.

Even without optimising, clang folds such an operation, and it has two ways of doing so. Its evaluator, which serves
initial values, `case` labels and enumerators, has its own ideas of long shifts and narrow conversions. So these are
spelt out in C that has one meaning:

    1 << 33          ->    1 << ((33) & 31)
    (uchar)-20.f     ->    (uchar)(int)(-20.f)

Its code generator gives a division by zero, or a float out of range, no value at all. A statement expression passes
its value through a variable, so the operation reaches the module, gets its meaning, and is folded after that:

    7 / 0            ->    7 / ({ 0; })
    (int)3e9f        ->    (int)({ 3e9f; })

The evaluator agrees with us on those two, except that it refuses a division by zero.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rsbuild.frontend.source import ctypes as c
from rsbuild.frontend.source.syntax import Node, Tree
from rsbuild.frontend.source.unit import MARKER, Edit

_SHIFTS, _DIVISIONS = ("<<", ">>"), ("/", "%")
_BITS = {"char": 8, "uchar": 8, "short": 16, "ushort": 16, "int": 32, "uint": 32, "long": 64, "ulong": 64}
_FLOATS = ("half", "float", "double")
_CASTS = ("ImplicitCastExpr", "CStyleCastExpr")
_NEED_CONSTANTS = ("ConstantExpr", "StaticAssertDecl", "LoopHintAttr")  # the first is a case label, or the like
_UNEVALUATED = ("UnaryExprOrTypeTraitExpr", "StmtExpr")  # the variables in these need not decide their values


class _Wrapping(NamedTuple):
    operand: Node
    before: str
    after: str


def unfolding_edits(tree: Tree, *, masks_shifts: bool = False) -> list[Edit]:
    """`masks_shifts` is for a language that takes every count modulo the width already."""
    fixed = [*tree.definitions, *(variable.initializer for variable in tree.variables if variable.initializer)]
    bodies = [function.body for function in tree.functions if function.body]
    wrappings: list[_Wrapping] = []
    for root in (*fixed, *bodies):
        for node, needs_constant in _operations(root):
            if node.kind == "VarDecl":
                wrappings += _keep_constant(node)
            elif node.raw.get("opcode") in _SHIFTS:
                wrappings += [] if masks_shifts else _mask_count(node, tree.unit.text)
            else:
                wrappings += _define(node, may_hide=root.kind == "CompoundStmt" and not needs_constant)
    # Where wrappings begin or end together, the outer one came first.
    return [
        *(Edit(each.operand.at, each.operand.at, each.before) for each in wrappings),
        *(Edit(each.operand.end, each.operand.end, each.after) for each in reversed(wrappings)),
    ]


def _operations(root: Node) -> Iterator[tuple[Node, bool]]:
    """Each local constant and each risky operation that clang may fold, and whether C demands a constant there."""
    constant_until, seen = 0, set()
    for node in root.walk("BinaryOperator", "VarDecl", *_CASTS, *_NEED_CONSTANTS):
        raw = node.raw
        if raw.get("castKind") == "FloatingToIntegral" or raw.get("opcode") in (*_SHIFTS, *_DIVISIONS):
            if raw["id"] not in seen and not _varies(node):
                seen.add(raw["id"])  # `[0 ... 3] = value` shows its value four times
                yield node, node.at < constant_until
        elif raw["kind"] in _NEED_CONSTANTS or (raw["kind"] == "VarDecl" and _is_static(node)):
            constant_until = max(constant_until, node.end)
        elif raw["kind"] == "VarDecl" and "init" in raw and "const" in str(raw["type"]):
            yield node, False


def _keep_constant(variable: Node) -> Iterator[_Wrapping]:
    """In OpenCL C a local constant can be an array's length. This idiom lets it be one despite a hidden operand."""
    value = next(child for child in variable.children if "valueCategory" in child.raw)
    is_integer = isinstance(value.type, c.Scalar) and value.type.name in _BITS
    if is_integer and value.kind != "InitListExpr" and any(_operations(value)):
        yield _Wrapping(value, "__builtin_constant_p(0) ? (", ") : 0")


def _is_static(variable: Node) -> bool:
    return variable.raw.get("storageClass") == "static" or "__constant" in variable.raw["type"]["qualType"]


def _mask_count(shift: Node, text: str) -> Iterator[_Wrapping]:
    value, count = shift.children
    width = _BITS.get(_lane_name(shift.type), _BITS["int"])
    mask = str(width - 1)
    if not isinstance(shift.type, c.Vector):  # the word size may decide its width, and one tree serves both
        spelt = " ".join(MARKER.sub("", text[value.at : value.end]).splitlines())
        width, mask = _BITS["int"], f"(int)(8 * sizeof(+({spelt})) - 1)"
    if (number := _literal(count)) is None or number >= width:
        yield _Wrapping(count, "((", f") & {mask})")


def _define(operation: Node, *, may_hide: bool) -> Iterator[_Wrapping]:
    """A division, or the conversion of a float."""
    operand, result = operation.children[-1], _lane_name(operation.type)
    if operation.kind in _CASTS and _BITS.get(result, _BITS["int"]) < _BITS["int"]:
        yield _Wrapping(operand, "(int)(", ")")
    if may_hide and result not in _FLOATS and not _literal(operand):
        yield _Wrapping(operand, "({ ", "; })")


def _lane_name(type: c.CType) -> str:
    lane = type.element if isinstance(type, c.Vector) else type
    return lane.name if isinstance(lane, c.Scalar) else ""


def _literal(expression: Node) -> int | None:
    return int(expression.bare.raw["value"]) if expression.bare.kind == "IntegerLiteral" else None


def _varies(expression: Node) -> bool:
    """Whether its value is sure to come from a variable or a call. Erring towards no does no harm."""
    pending = [expression]
    while pending:
        node = pending.pop()
        kind, operator, children = node.kind, node.raw.get("opcode"), node.children
        if kind == "DeclRefExpr":
            declared_as = node.raw["referencedDecl"]["kind"]
            if declared_as == "ParmVarDecl" or (declared_as == "VarDecl" and "const" not in str(node.raw["type"])):
                return True
        elif kind == "CallExpr" and not children[0].bare.referenced.startswith("__builtin_"):
            return True
        elif operator in ("=", ","):
            pending.append(children[1])
        elif operator in ("&&", "||") or kind.endswith("ConditionalOperator"):
            pending.append(children[0])
        elif kind not in _UNEVALUATED:
            pending += children
    return False
