"""Scripts that a test writes for itself: as source, or as the bitcode that an optimising front end would make of it."""

import rsbuild
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.compiler.ir.types import VOID
from rsbuild.frontend.source.compile import compile_source
from rsbuild.model.script import Signature, spelling
from rsbuild.toolchain.llvm import Unit
from rsbuild.toolchain.target_files import find_target
from tests.support.script_text import metadata_text
from tests.support.sloppy_operations import hide, reveal

FIRST_NODE = 900_000  # beyond the numbers of the module's own metadata


def write_script(path, text, *, relaxed=True):
    """Writes an .rs file, in which `text` keeps its line numbers, and returns its path."""
    pragmas = ["version(1)", "rs java_package_name(example.tests)", *["rs_fp_relaxed"] * relaxed]
    path.write_text("".join([text, "\n", *(f"#pragma {pragma}\n" for pragma in pragmas)]), "utf-8")
    return path


def load(folder, text, target="host", *, relaxed=False, **options):
    return rsbuild.load(write_script(folder / "script.rs", text, relaxed=relaxed), target, **options)


def write_bitcode(path, text, bits, *, relaxed=True, level=2, unroll=150, sloppy=False):
    """Writes an .ll file with only what llvm-rs-cc gives: code optimised at `level`, and export metadata.

    With `sloppy`, the optimiser leaves undefined operations as they are.
    """
    info, module = _optimised(write_script(path.with_suffix(".rs"), text, relaxed=relaxed), bits, level, sloppy, unroll)
    module = _changed(module, lambda parsed: _mark_results(parsed, info))
    path.write_text(module + metadata_text(_exports(info), FIRST_NODE))
    return path


def _mark_results(module, info):
    """Only `sret` tells the size of a result that is returned through a pointer. As a struct, it suits any array."""
    for kernel in info.kernels:
        if Signature.KERNEL in kernel.signature and kernel.output and module.functions[kernel.name].result is VOID:
            result = module.functions[kernel.name].arguments[0]
            result.attributes = result.attributes.plus(f"sret({{ [{kernel.output.size} x i8] }})")


def _exports(info):
    return {
        "pragma": info.pragmas,
        "rs_export_var": [(variable.name, _type_name(variable.type)) for variable in info.variables],
        "rs_object_slots": list(map(str, info.object_slots)),
        "rs_export_func": [invokable.symbol for invokable in info.invokables],
        "rs_export_foreach_name": [kernel.name for kernel in info.kernels],
        "rs_export_foreach": [str(int(kernel.signature)) for kernel in info.kernels],
        "rs_export_reduce": [
            (
                r.name,
                str(r.accumulator_size),
                (r.accumulator, str(int(r.signature))),
                r.initializer,
                r.combiner,
                r.outconverter,
            )
            for r in info.reductions
        ],
    }


def _type_name(type):
    return "<ConstantArray>" if type.count else f"*{type.name}" if type.scalar == "pointer" else spelling(type)


# OpenCL


def write_opencl(path, text):
    """Writes a .cl file, whose kernels may use halves, and SYNC() for a full barrier."""
    sync = "#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"
    path.write_text(f"#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{sync}\n#line 1\n{text}\n")
    return path


def write_spir(path, text, bits=64, *, level=2, sloppy=False):
    """Writes an .ll file, as clang would at `level`."""
    path.write_text(_optimised(write_opencl(path.with_suffix(".cl"), text), bits, level, sloppy)[1])
    return path


def load_opencl(folder, text, target="host", level=None, **options):
    """From source, or with a `level` from SPIR."""
    if level is None:
        return rsbuild.load(write_opencl(folder / "module.cl", text), target, **options)
    return rsbuild.load(
        write_spir(folder / "module.ll", text, find_target(target).bits, level=level), target, **options
    )


def _optimised(source, bits, level, sloppy, unroll=150):
    info, module = compile_source(source, [bits])[bits]
    source.unlink()  # or it would be built in the bitcode's place
    with Unit(_changed(module, hide) if sloppy else module) as unit:
        unit.optimize(level=level, unroll=unroll)
        return info, _changed(unit.text(), reveal) if sloppy else unit.text()


def _changed(text, change):
    change(module := parse(text))
    return to_text(module)
