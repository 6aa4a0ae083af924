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


def glue_object(info: ScriptInfo, target: Target) -> bytes:
    glue = _Glue(target)
    # This object precedes the script's in the link, so these mark the start of the script's variables.
    for name, first_byte in (("rsbuild_data", 1), ("rsbuild_bss", 0)):
        glue.module.globals[name] = Global(name, I8, Int(I8, first_byte), "internal", align=64)
    bounds = {name: f"rsbuild_{name}" for name in ("data", "data_end", "bss", "bss_end")}
    glue.table(script_table(info, **bounds), SCRIPT_TABLE)
    for function in interface.functions(info):
        glue.wrapper(function)
    glue.declare_symbols()
    with Unit.generated(to_text(glue.module), target) as unit:
        return unit.object_code()


class _Glue:
    def __init__(self, target: Target) -> None:
        self.module = Module(target.triple, data_layout(target))
        self.word = types.integer(target.bits)
        self.named: list[str] = []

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

    def declare_symbols(self) -> None:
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
