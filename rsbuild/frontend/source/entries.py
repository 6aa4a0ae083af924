"""Writes, in C, the functions through which the runtime enters a script, so that clang deals with their conventions.

An invokable's arguments arrive in one packet:

    void scale(int n, float by)    ->    void .helper_scale(struct { int n; float by; } *p) { scale(p->n, p->by); }

clang passes a small struct in whole registers, which hides the size of its cells. So a kernel or an accumulator with
such cells gets an entry that takes them by address, as large ones are anyway:

    Rgb swap(Rgb in)               ->    void swap(Rgb *out, const Rgb *in) { *out = swap.body(*in); }

C cannot spell these names. The functions are numbered instead, and `symbols` says what the module should call them.
"""

from __future__ import annotations

from rsbuild.frontend.source import ctypes as c
from rsbuild.frontend.source.exports import SPECIAL_PARAMETERS, Exports, cell_parameters
from rsbuild.frontend.source.syntax import Param, SourceFunction, Tree
from rsbuild.frontend.source.tokens import restore_name

KEPT = "__rs_kept"  # an array that makes clang emit the reductions' functions, which are static
_STRUCT_LIKE = c.Record | c.Handle | c.Matrix
_WIDE_SCALARS = dict.fromkeys(("int", "uint", "float", "long", "ulong", "double"), 4)  # a size_t may be a long
_MOST_IN_REGISTERS = 64  # bytes: four vectors. A larger result is written through a hidden first parameter.


def type_code(type: c.CType) -> str:
    return f"__typeof__({type.code})"


def packet_type(slot: int) -> str:
    """The struct with the arguments of an invokable, which are named a0, a1 and so on."""
    return f"struct __rs_packet_{slot}"


def reduction_functions(tree: Tree, exports: Exports) -> dict[str, SourceFunction]:
    names = {name for reduction in exports.reductions for name in reduction.roles.values()}
    return {function.name: function for function in tree.functions if function.body and function.name in names}


def invokable_symbols(exports: Exports) -> list[str]:
    """By slot. Overloads after the first get a number, as they share a name."""
    symbols: list[str] = []
    for slot, function in enumerate(exports.invokables):
        symbol = f".helper_{function.name}" if function.parameters else function.name
        symbols.append(f"{symbol}.{slot}" if symbol in symbols else symbol)
    return symbols


def _least_size(type: c.CType) -> int:
    """In bytes, on any machine. Only clang knows the true size, and it has not been asked yet."""
    if isinstance(type, c.Array):
        return (type.length or 0) * _least_size(type.element)
    if isinstance(type, c.Record) and not type.is_union:
        return sum(_least_size(field.type) for field in type.fields if not field.is_bit_field)
    if isinstance(type, c.Vector):
        return type.lanes * _least_size(type.element)
    return _WIDE_SCALARS.get(type.name, 1) if isinstance(type, c.Scalar) else 0


class Entries:
    def __init__(self, tree: Tree, exports: Exports) -> None:
        self.symbols: dict[str, str] = {}  # from what clang calls a function or variable to what it is to be called
        self._lines: list[str] = []
        for variable in exports.variables:
            self.symbols[variable.code] = variable.name
            may_lack_length = isinstance(variable.type, c.Array) and variable.type.length in (None, 1)
            if may_lack_length and not variable.initializer:  # C gives `int a[];` one element, but only at the end
                self._lines.append(f"__typeof__({variable.code}[0]) {variable.code}[1];")
            elif variable.is_extern and not variable.initializer:  # it has a slot, so it must exist
                self._lines.append(f"__typeof__({variable.code}) {variable.code};")
        for slot, symbol in enumerate(invokable_symbols(exports)):
            self._add_invokable(slot, exports.invokables[slot], symbol)
        for kernel in filter(None, exports.kernels):
            self._add_cell_function(kernel, first_cell=0)
        functions = reduction_functions(tree, exports)
        accumulators = {reduction.roles["accumulator"] for reduction in exports.reductions}
        for name, function in functions.items():
            self.symbols[function.symbol] = name
            if name in accumulators:
                self._add_cell_function(function, first_cell=1)
        if functions:
            self._lines.append(f"void *{KEPT}[] = {{{', '.join(f'(void *){f.code}' for f in functions.values())}}};")

    @property
    def code(self) -> str:
        return "\n".join(self._lines) + "\n"

    def _define(self, symbol: str, parameters: list[str], statement: str, result: str = "void") -> None:
        name = f"__rs_entry_{len(self._lines)}"
        self.symbols[name] = symbol
        self._lines.append(f"__attribute__((nodebug)) {result} {name}({', '.join(parameters)}) {{ {statement}; }}")

    def _add_invokable(self, slot: int, function: SourceFunction, symbol: str) -> None:
        if not function.parameters:
            self.symbols[function.symbol] = symbol
            return
        self.symbols[function.symbol] = restore_name(function.symbol)
        fields = " ".join(f"{type_code(p.type)} a{n};" for n, p in enumerate(function.parameters))
        arguments = ", ".join(f"__rs_packet->a{n}" for n in range(len(function.parameters)))
        self._lines.append(f"{packet_type(slot)} {{ {fields} }};")
        self._define(symbol, [f"const {packet_type(slot)} *__rs_packet"], f"{function.code}({arguments})")

    def _add_cell_function(self, function: SourceFunction, first_cell: int) -> None:
        """A kernel, or an accumulator, whose first parameter is no cell."""
        cells = cell_parameters(function.parameters[first_cell:])
        if not any(isinstance(type, _STRUCT_LIKE) for type in (function.result, *(cell.type for cell in cells))):
            self.symbols[function.symbol] = function.name
            return
        self.symbols[function.symbol] = f"{function.name}.body"

        def star(position: int, parameter: Param) -> str:
            return "*" if position >= first_cell and parameter.name not in SPECIAL_PARAMETERS else ""

        numbered = list(enumerate(function.parameters))
        parameters = [f"{type_code(p.type)} {star(n, p)}__rs_{n}" for n, p in numbered]
        call = f"{function.code}({', '.join(f'{star(n, p)}__rs_{n}' for n, p in numbered)})"
        if isinstance(function.result, c.Void):
            self._define(function.name, parameters, call)
        elif _least_size(function.result) > _MOST_IN_REGISTERS:  # it is built in its cell, and never copied
            self._define(function.name, parameters, f"return {call}", result=type_code(function.result))
        else:
            out = f"__typeof_unqual__({function.result.code}) *__rs_out"
            self._define(function.name, [out, *parameters], f"*__rs_out = {call}")
