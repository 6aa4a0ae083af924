"""Says what a script exports, with the exact types that its source gives."""

from __future__ import annotations

from dataclasses import replace

from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.frontend.bitcode.code_facts import imports_of, with_code_facts
from rsbuild.frontend.source import ctypes as c
from rsbuild.frontend.source.entries import invokable_symbols, packet_type, reduction_functions
from rsbuild.frontend.source.exports import SPECIAL_PARAMETERS, Exports, cell_parameters, old_parameters
from rsbuild.frontend.source.handles import DESTRUCTOR
from rsbuild.frontend.source.initial_values import initial_values
from rsbuild.frontend.source.layouts import Layouts, place_of_type
from rsbuild.frontend.source.pragmas import Pragmas, ReducePragma
from rsbuild.frontend.source.syntax import Param, SourceFunction, Tree
from rsbuild.model.script import DataType, Invokable, Kernel, Parameter, Reduction, ScriptInfo, Signature, Variable

_DUMMY_ROOT = Kernel("root", Signature(0), expanded=False)


def describe_exports(info: ScriptInfo, tree: Tree, exports: Exports, pragmas: Pragmas, layouts: Layouts) -> ScriptInfo:
    """Adds to `info` all that the declarations tell."""
    functions = reduction_functions(tree, exports)
    symbols = invokable_symbols(exports)
    info = replace(
        info,
        pragmas=tuple(pragmas.recorded),
        relaxed=pragmas.relaxed,
        has_init=exports.init is not None,
        graphics_root=exports.graphics_root is not None,
        variables=tuple(Variable(v.name, layouts.describe(v.type, v.code), v.type.const) for v in exports.variables),
        object_slots=tuple(slot for slot, v in enumerate(exports.variables) if isinstance(v.type, c.Handle)),
        invokables=tuple(_invokable(layouts, n, f, symbols[n]) for n, f in enumerate(exports.invokables)),
        kernels=tuple(_kernel(layouts, kernel) if kernel else _DUMMY_ROOT for kernel in exports.kernels),
        reductions=tuple(_reduction(layouts, pragma, functions) for pragma in exports.reductions),
    )
    for name, _ in pragmas.export_types:
        if type := tree.type_named(name):
            _cell(layouts, type)
    return replace(info, structs=tuple(layouts.structs.values()))


def describe_code(info: ScriptInfo, exports: Exports, module: Module) -> ScriptInfo:
    """Adds to `info` all that only the finished module tells."""
    layout, variables = Layout(module), []
    for variable, declared in zip(info.variables, exports.variables, strict=True):
        constant = module.globals[variable.name].initializer
        initial = initial_values(constant, variable.type, layout) if declared.initializer and constant else None
        variables.append(replace(variable, initial=initial or None))
    has_dtor = DESTRUCTOR in module.functions
    info = replace(info, variables=tuple(variables), imports=imports_of(module), has_dtor=has_dtor)
    return with_code_facts(info, module)


def _cell(layouts: Layouts, type: c.CType) -> DataType:
    return layouts.describe(type, place_of_type(type))


def _pointee(layouts: Layouts, parameter: Param) -> DataType:
    assert isinstance(parameter.type, c.PointerTo)
    return layouts.describe(parameter.type.target, f"(*{place_of_type(parameter.type)})")


def _special_bits(parameters: list[Param]) -> Signature:
    return Signature(sum(SPECIAL_PARAMETERS.get(parameter.name, 0) for parameter in parameters))


def _invokable(layouts: Layouts, slot: int, function: SourceFunction, symbol: str) -> Invokable:
    if not function.parameters:
        return Invokable(function.name, symbol)
    packet = f"(*({packet_type(slot)} *)0)"
    parameters = tuple(
        Parameter(p.name or f"arg{n}", layouts.describe(p.type, f"{packet}.a{n}"), layouts.offset_of(packet, f"a{n}"))
        for n, p in enumerate(function.parameters)
    )
    return Invokable(function.name, symbol, parameters, layouts.size_of(packet))


def _kernel(layouts: Layouts, function: SourceFunction) -> Kernel:
    signature = _special_bits(function.parameters)
    if function.is_kernel:
        signature |= Signature.KERNEL
        cells = cell_parameters(function.parameters)
        inputs = tuple(_cell(layouts, cell.type) for cell in cells)
        output = None if isinstance(function.result, c.Void) else _cell(layouts, function.result)
        user_data = None
    else:
        old = old_parameters(function)
        cells = [old.input] if old.input else []
        inputs = tuple(_pointee(layouts, cell) for cell in cells)
        output = _pointee(layouts, old.output) if old.output else None
        user_data = _pointee(layouts, old.user_data) if old.user_data else None
    for bit, is_there in ((Signature.IN, inputs), (Signature.OUT, output), (Signature.USER_DATA, user_data)):
        if is_there:
            signature |= bit
    names = tuple(cell.name for cell in cells)
    return Kernel(function.name, signature, True, inputs, output, user_data, input_names=names)


def _reduction(layouts: Layouts, pragma: ReducePragma, functions: dict[str, SourceFunction]) -> Reduction:
    """The result is what the outconverter writes, or else the accumulator itself."""
    roles = pragma.roles
    state, *others = functions[roles["accumulator"]].parameters
    cells = cell_parameters(others)
    return Reduction(
        name=pragma.name,
        accumulator_size=layouts.size_of(f"*{place_of_type(state.type)}"),
        accumulator=roles["accumulator"],
        signature=Signature.IN | _special_bits(others),
        inputs=tuple(_cell(layouts, cell.type) for cell in cells),
        result=_pointee(layouts, functions[roles.get("outconverter", roles["accumulator"])].parameters[0]),
        initializer=roles.get("initializer"),
        combiner=roles.get("combiner"),
        outconverter=roles.get("outconverter"),
        input_names=tuple(cell.name for cell in cells),
    )
