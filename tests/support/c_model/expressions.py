"""Translates C expressions to Python expressions."""

import re
from collections import ChainMap
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from pycparser import c_ast as c

from tests.support.c_model.datatypes import REALS, VECTORS, common_type, members, scalar_of
from tests.support.c_model.meaning import LANEWISE
from tests.support.c_model.operators import Value, arithmetic, binary, convert, lanewise, rounded
from tests.support.sloppy_operations import OPERATORS


class Place(NamedTuple):
    """What an expression names. `write` makes, from the code of a new value, the code that stores it."""

    value: Value
    write: Callable[[str], str] | None = None
    address: str | None = None


def variable(name, type):
    return Place(Value(name, type), lambda code: f"({name} := {code})")


def pointee(pointer):
    address, type = pointer.code, pointer.type.removesuffix("*")
    several = bool(members(type))
    value = Value(f"load_{type}(memory, {address})" + "[0]" * (not several), type)
    return Place(value, lambda code: f"store_{type}(memory, {address}, {'*' * several}{code})", address)


def type_of(node):
    if isinstance(node, c.PtrDecl | c.ArrayDecl):
        return type_of(node.type) + "*"
    return " ".join(node.names) if isinstance(node, c.IdentifierType) else type_of(node.type)


class Expressions:
    def __init__(self):
        self.places = ChainMap()  # by name, innermost scope first
        self.functions = {}  # the types of the result and the parameters, by name
        self._numbers = count()

    def fresh(self, name):
        return f"{name}_{next(self._numbers)}"

    def code(self, node, type):
        return convert(self.value(node), type).code

    def value(self, node):
        match node:
            case c.Constant(type="int"):
                return Value(str(int(node.value, 0)), "int")
            case c.Constant(type="float" | "double"):
                return rounded(node.value.removesuffix("f"), node.type)
            case c.Cast():
                return convert(self.value(node.expr), type_of(node.to_type))
            case c.CompoundLiteral():
                type = type_of(node.type)
                parts = map(self.code, node.init.exprs, members(type).values() or [type])
                return Value(f"({', '.join(parts)})", type)
            case c.BinaryOp():
                return binary(node.op, self.value(node.left), self.value(node.right))
            case c.TernaryOp():
                yes, no = self.value(node.iftrue), self.value(node.iffalse)
                type, test = common_type(yes.type, no.type), self.value(node.cond)
                return Value(f"({convert(yes, type).code} if {test.code} else {convert(no, type).code})", type)
            case c.Assignment():
                place, new = self.place(node.lvalue), self.value(node.rvalue)
                return self.assign(place, new if node.op == "=" else binary(node.op[:-1], place.value, new))
            case c.UnaryOp() if node.op != "*":
                return self.unary(node.op, node.expr)
            case c.FuncCall():
                return self.call(node.name.name, *map(self.value, node.args.exprs))
        return self.place(node).value

    def assign(self, place, new):
        """The model has no use for the value of an assignment."""
        return Value(place.write(convert(new, place.value.type).code), "void")

    def update(self, place, change, *, give_old):
        old, new, type = self.fresh("old"), self.fresh("new"), place.value.type
        changed = convert(change(Value(old, type)), type).code
        steps = f"({old} := {place.value.code}), ({new} := {changed}), {place.write(new)}"
        return Value(f"({steps})[{0 if give_old else 1}]", type)

    def unary(self, operator, node):
        place = self.place(node)
        operand = place.value
        match operator:
            case "&":
                return Value(place.address, operand.type + "*")
            case "++" | "p++":
                return self.update(place, lambda old: binary("+", old, Value("1", "int")), give_old=operator == "p++")
            case "-" if operand.type in REALS:
                return Value(f"(-{operand.code})", operand.type)
            case "-":
                return binary("-", Value("0", "int"), operand)
            case "~":
                return binary("^", operand, Value("(-1)", "int"))
            case "!":
                return Value(f"(not {operand.code})", "int")
        raise NotImplementedError(operator)

    def place(self, node):
        """An address is computed anew for each read and write, so it must have no side effect."""
        match node:
            case c.ID():
                return self.places[node.name]
            case c.UnaryOp(op="*"):
                return pointee(self.value(node.expr))
            case c.ArrayRef():
                whole, index = self.place(node.name), self.value(node.subscript)
                if whole.value.type in VECTORS:
                    return self.part(whole, [index.code], scalar_of(whole.value.type))
                return pointee(binary("+", whole.value, index))
            case c.StructRef():
                whole = self.place(node.name) if node.type == "." else pointee(self.value(node.name))
                return self.member(whole, node.field.name)
            case (
                c.Constant()
                | c.Cast()
                | c.CompoundLiteral()
                | c.FuncCall()
                | c.BinaryOp()
                | c.TernaryOp()
                | c.UnaryOp()
            ):
                return Place(self.value(node))
        raise NotImplementedError(node)

    def member(self, whole, name):
        types = members(whole.value.type)
        if name in types:
            return self.part(whole, [str([*types].index(name))], types[name])
        return self.part(whole, [str([*types].index(lane)) for lane in name], f"{types['x']}{len(name)}")

    def part(self, whole, indices, type):
        code, places = whole.value.code, ", ".join(indices)

        def write(new):
            return whole.write(f"replace_lanes({code}, [{places}], {new if len(indices) > 1 else f'[{new}]'})")

        return Place(Value(f"itemgetter({places})({code})" if len(indices) > 1 else f"{code}[{places}]", type), write)

    def call(self, name, *arguments):
        first = arguments[0]
        if name in self.functions:
            result, *types = self.functions[name]
            codes = (convert(argument, type).code for argument, type in zip(arguments, types, strict=True))
            return Value(f"{name}({', '.join(codes)})", result)
        if name in LANEWISE:

            def apply(*lanes):
                return rounded(f"LANEWISE[{name!r}]({', '.join(lane.code for lane in lanes)})", lanes[0].type)

            type = "float" if first.type == "double" else first.type  # RenderScript has no overloads for doubles
            return lanewise(apply, *(convert(argument, type) for argument in arguments))
        if name == "dot":
            return rounded(f"sum({binary('*', *arguments).code}, -0.0)", "float")
        if name == "unbounded":
            return first
        if name.startswith("rsAtomic"):
            return self.atomic(name.removeprefix("rsAtomic"), *arguments)
        if found := re.fullmatch(r"rs[GS]etElementAt_?(\w*)", name):
            return self.element(found[1], *arguments)
        if found := re.fullmatch(r"(?:convert|to)_(\w+)", name):
            return convert(first, found[1])
        type, _, operation = name.rpartition("_")
        return arithmetic(OPERATORS[operation], *(convert(argument, type) for argument in arguments))

    def atomic(self, operation, pointer, operand=Value("1", "int")):  # noqa: B008
        address = self.fresh("address")
        changes = {"Max": lambda old: self.call("max", old, operand)}
        changes["Inc"] = changes["Add"] = lambda old: binary("+", old, operand)
        update = self.update(pointee(Value(address, pointer.type)), changes[operation], give_old=True)
        return Value(f"(({address} := {pointer.code}), {update.code})[1]", update.type)

    def element(self, type, allocation, *arguments):
        *new, x, y = arguments
        pointer = Value(f"{allocation.code}.cell({x.code}, {y.code})", f"{type or 'void'}*")
        if not type:
            return pointer
        return self.assign(pointee(pointer), *new) if new else pointee(pointer).value
