"""Translates C functions to Python functions. Jumps become exceptions."""

from contextlib import contextmanager

from pycparser import CParser
from pycparser import c_ast as c

from tests.support.c_model.datatypes import FORMATS, STRUCTS, VECTORS, size_of
from tests.support.c_model.expressions import Expressions, Place, pointee, type_of, variable
from tests.support.c_model.operators import Value

_TYPEDEFS = "".join(
    f"typedef int {name};"
    for name in (*FORMATS, *VECTORS, *STRUCTS, "rs_allocation")
    if name not in ("_Bool", "char", "short", "int", "float", "double")
)


def parse(source):
    """The definitions in C that needs no preprocessor."""
    return [node for node in CParser().parse(_TYPEDEFS + source).ext if not isinstance(node, c.Typedef)]


def translate(definitions):
    """Python source, in which whoever runs it must bind each variable that has no initialiser to its address."""
    writer = _Statements()
    for node in definitions:
        writer.define(node)
    return "\n".join(writer.lines)


class _Statements(Expressions):
    def __init__(self):
        super().__init__()
        self.lines, self.depth, self.result = [], 0, None

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def under(self, head):
        self.line(f"{head}:")
        self.depth += 1
        self.line("pass")
        yield
        self.depth -= 1

    @contextmanager
    def catching(self, jump):
        with self.under("try"):
            yield
        self.line(f"except {jump}: pass")

    @contextmanager
    def scope(self):
        self.places = self.places.new_child()
        yield
        self.places = self.places.parents

    def define(self, node):
        match node:
            case c.FuncDef():
                self.function(node.decl.name, node.decl.type, node.body)
            case c.Decl(type=c.Enum()):
                for entry in node.type.values.enumerators:
                    self.places[entry.name] = Place(self.value(entry.value))
            case c.Decl(init=None) if (type := type_of(node)) in FORMATS:
                self.places[node.name] = pointee(Value(node.name, f"{type}*"))
            case c.Decl(init=None):
                self.places[node.name] = Place(Value(node.name, type_of(node)))
            case _:
                self.declare(node)

    def function(self, name, signature, body):
        self.result = type_of(signature)
        parameters = {p.name: variable(self.fresh(p.name), type_of(p)) for p in signature.args.params}
        values = [place.value for place in parameters.values()]
        self.functions[name] = [self.result, *(value.type for value in values)]
        with self.scope(), self.under(f"def {name}({', '.join(value.code for value in values)})"):
            self.places.update(parameters)
            self.statement(body)

    def declare(self, node):
        name, type = self.fresh(node.name), type_of(node)
        if isinstance(node.type, c.ArrayDecl):
            element = type.removesuffix("*")
            self.line(f"{name} = reserve({name!r}, {len(node.init.exprs) * size_of(element)})")
            for n, initial in enumerate(node.init.exprs):
                self.line(pointee(Value(f"{name} + {n * size_of(element)}", type)).write(self.code(initial, element)))
        else:
            self.line(f"{name} = {self.code(node.init, type)}")
        self.places[node.name] = variable(name, type)

    def statement(self, node):
        match node:
            case None | c.EmptyStatement():
                pass
            case c.Compound():
                with self.scope():
                    self.sequence(node.block_items or [])
            case c.DeclList():
                self.sequence(node.decls)
            case c.Decl():
                self.declare(node)
            case c.If():
                with self.under(f"if {self.value(node.cond).code}"):
                    self.statement(node.iftrue)
                with self.under("else"):
                    self.statement(node.iffalse)
            case c.For() | c.While() | c.DoWhile():
                self.loop(node)
            case c.Switch():
                self.switch(node)
            case c.Break() | c.Continue() | c.Goto():
                self.line(f"raise {type(node).__name__}")
            case c.Return():
                self.line(f"return {self.code(node.expr, self.result) if node.expr else ''}")
            case _:
                self.line(self.value(node).code)

    def sequence(self, nodes):
        """A function may have one label, which `goto` reaches from above."""
        label = next((n for n, node in enumerate(nodes) if isinstance(node, c.Label)), None)
        if label is not None:
            with self.catching("Goto"):
                self.sequence(nodes[:label])
            nodes = [nodes[label].stmt, *nodes[label + 1 :]]
        for node in nodes:
            self.statement(node)

    def loop(self, node):
        with self.scope(), self.catching("Break"):
            self.statement(getattr(node, "init", None))
            leave = f"if not {self.value(node.cond).code}: break"
            with self.under("while True"):
                if not isinstance(node, c.DoWhile):
                    self.line(leave)
                with self.catching("Continue"):
                    self.statement(node.stmt)
                self.statement(getattr(node, "next", None))
                if isinstance(node, c.DoWhile):
                    self.line(leave)

    def switch(self, node):
        """`default` must come last."""
        chosen, falling = self.fresh("chosen"), self.fresh("falling")
        self.line(f"{chosen}, {falling} = {self.value(node.cond).code}, False")
        with self.catching("Break"):
            for case in node.stmt.block_items:
                matches = f"{chosen} == {self.value(case.expr).code}" if isinstance(case, c.Case) else "True"
                with self.under(f"if {falling} or {matches}"):
                    self.line(f"{falling} = True")
                    self.sequence(case.stmts or [])
