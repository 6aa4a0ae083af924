"""Joins one script to the runtime: its tables, and a thin wrapper for each function in its header."""

from __future__ import annotations

from rsbuild.bindings.c import interface
from rsbuild.bindings.c.interface import SCRIPT_TABLE, CFunction, CParameter, OnStack
from rsbuild.bindings.c.tables import Table, script_table
from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.text import to_text
from rsbuild.compiler.ir.types import DOUBLE, FLOAT, I8, I32, PTR, Type
from rsbuild.compiler.ir.values import Aggregate, Argument, Constant, Int, Symbol, Value, i32, string, zero
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.toolchain.llvm import Unit, data_layout

# The script's object lies between two of ours in the link, so these symbols bracket its variables.
BOUNDS = {name: f"rsbuild_{name}" for name in ("data", "data_end", "bss", "bss_end")}


def glue_object(info: ScriptInfo, target: Target) -> bytes:
    glue = _Glue(target)
    glue.mark_start_of_variables()
    glue.table(script_table(info, BOUNDS), SCRIPT_TABLE)
    for function in interface.functions(info):
        glue.wrapper(function)
    return glue.object_code()


def forwarding_object(name: str, callee: str, table: Table, target: Target) -> bytes:
    """Goes before a script's object, like `glue_object`. Its one function returns what `callee` makes of a table."""
    glue = _Glue(target)
    glue.mark_start_of_variables()
    function = glue.module.add(Function(name, I32, []))
    function.attributes = function.attributes.plus("nounwind", "uwtable")
    builder = Builder(glue.module, function)
    builder.ret(builder.call(glue.module.declare(callee, I32, [PTR]), [glue.table(table)]))
    return glue.object_code()


def marking_object(target: Target) -> bytes:
    """Marks where the variables of the next object start, for glue that is elsewhere."""
    glue = _Glue(target)
    glue.mark_start_of_variables(linkage="")
    return glue.object_code()


class _Glue:
    def __init__(self, target: Target) -> None:
        self.module = Module(target.triple, data_layout(target))
        self.word = types.integer(target.bits)
        self.named: list[str] = []
        self._target = target

    def mark_start_of_variables(self, linkage: str = "internal") -> None:
        """A byte that starts as 0 goes in .bss, and any other in .data."""
        for name, first_byte in ((BOUNDS["data"], 1), (BOUNDS["bss"], 0)):
            self.module.globals[name] = Global(name, I8, Int(I8, first_byte), linkage, align=64)

    def object_code(self) -> bytes:
        self._declare_symbols()
        with Unit.generated(to_text(self.module), self._target) as unit:
            return unit.object_code()

    def table(self, words: Table, name: str = "") -> Symbol:
        entries = [self._entry(word) for word in words]
        return self._constant(Aggregate(types.struct(entry.type for entry in entries), entries), name)

    def _constant(self, value: Constant, name: str = "") -> Symbol:
        name = name or f"rsbuild_table.{len(self.module.globals)}"
        self.module.globals[name] = Global(name, value.type, value, "private", True, self.word.bits // 8)
        return Symbol(name)

    def _entry(self, word: int | str | bytes | Table) -> Constant:
        if isinstance(word, int):
            return Int(self.word, word)
        if isinstance(word, str):
            self.named.append(word)
            return Symbol(word)
        return self._constant(string(word + b"\0")) if isinstance(word, bytes) else self.table(word)

    def _declare_symbols(self) -> None:
        """Only their addresses matter here, so any type will do."""
        for name in self.named:
            if name not in self.module.globals and name not in self.module.functions:
                self.module.globals[name] = Global(name, I8, None, "external")

    def wrapper(self, described: CFunction) -> None:
        values: dict[CParameter, Argument] = {p: Argument(self._type(p)) for p in described.parameters}
        result = PTR if described.result.endswith("*") else I32
        function = self.module.add(Function(described.name, result, list(values.values())))
        function.attributes = function.attributes.plus("nounwind", "uwtable")
        builder = Builder(self.module, function)
        if described.table:
            builder.ret(self.table(described.table))
            return

        def evaluate(argument: interface.Argument) -> Value:
            if isinstance(argument, CParameter):
                return values[argument]
            if not isinstance(argument, OnStack):
                return zero(PTR) if argument is None else self._entry(argument)
            items = [evaluate(item) for item in argument.items]
            room = builder.local(types.array(types.I64, len(items)), 8)
            for position, item in enumerate(items):
                builder.store(item, builder.offset(room, position * self.word.bits // 8))
            return room

        arguments = [evaluate(argument) for argument in described.arguments]
        if described.slot is not None:
            arguments.insert(1, i32(described.slot))
        entry = self.module.declare(f"rsbuild_{described.entry}", result, [value.type for value in arguments])
        builder.ret(builder.call(entry, arguments))

    def _type(self, parameter: CParameter) -> Type:
        named = {"pointer": PTR, "word": self.word, "f32": FLOAT, "f64": DOUBLE}
        return named.get(parameter.passed_as) or types.integer(int(parameter.passed_as[1:]))
