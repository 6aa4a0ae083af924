"""`rsbuild info`: what a script exports, or what a library was built from and whether it is stale."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rsbuild.cli.source_options import add_source_arguments, script_input
from rsbuild.errors import InputError
from rsbuild.frontend.kinds import SourceContext, is_source
from rsbuild.model.script import DataType, Kernel, Parameter, ScriptInfo, Signature
from rsbuild.wording import placed_warning, printable

_SPECIAL = (Signature.CONTEXT, Signature.X, Signature.Y, Signature.Z)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="source, bitcode or a folder; or a library")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--bits", type=int, choices=(32, 64), help="the word size, if there are both (default: 64)")
    add_source_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.file.suffix in (".so", ".json"):
        _show_library(args.file, args.json)
        return 0
    given = script_input(args.file, args)
    exact = args.file.is_file() and not is_source(args.file)  # and not its twin of the other word size
    for number, script in enumerate([given] if args.json else given.each_script()):
        print(end="\n" * bool(number))
        _show_script(args.file if exact else script.file(args.bits or 64), script.context, args.bits, args.json)
    return 0


def _show_script(path: Path, context: SourceContext, bits: int | None, as_json: bool) -> None:
    from rsbuild.frontend.isolated import read_info
    from rsbuild.model.record import dump_info

    info = read_info(path, bits, context)
    if as_json:
        print(dump_info(info), end="")
        return
    for warning in info.warnings:
        print(placed_warning(path, warning), file=sys.stderr)
    _print_table("", list(_summary(info)))
    for title, rows in _sections(info).items():
        _print_table(title, rows)


def _show_library(path: Path, as_json: bool) -> None:
    from rsbuild.build.staleness import stale_reasons
    from rsbuild.model.manifest import FORMAT, read_manifest

    manifest = read_manifest(path)
    stale: bool | None
    try:
        reasons = stale_reasons(path)
        stale = bool(reasons)
    except InputError as error:
        reasons, stale = [error.message], None
    if as_json:
        print(json.dumps({"format": FORMAT, **vars(manifest), "stale": stale, "reasons": reasons}, indent=2))
        return
    summary = {
        "library": manifest.library,
        "target": manifest.target,
        "flavor": manifest.flavor,
        "options": " ".join(f"{name}={_yes(value)}" for name, value in manifest.options.items()),
        "rsbuild": manifest.rsbuild,
        "status": {True: "stale", False: "up to date", None: "unknown"}[stale],
    }
    _print_table("", list(summary.items()))
    _print_table("because", [(reason,) for reason in reasons])
    _print_table("dependencies", [(sha1, name) for name, sha1 in manifest.dependencies.items()])


def _summary(info: ScriptInfo) -> Iterator[tuple[str, str]]:
    yield "script", info.name
    yield "language", {"renderscript": "RenderScript", "opencl": "OpenCL"}[info.language]
    yield "triple", f"{info.triple} ({info.bits}-bit)"
    if info.language == "renderscript":
        yield "target API", str(info.target_api or "not recorded")
        yield "compiler", f"{info.compiler_version or 'version not recorded'}, level {info.optimization_level}"
        yield "precision", "relaxed" if info.relaxed else "full"
        yield "threadable", _yes(info.threadable)
        hooks = {"init": info.has_init, ".rs.dtor": info.has_dtor, "graphics root": info.graphics_root}
        yield "hooks", ", ".join(name for name, present in hooks.items() if present) or "none"
    yield "debug info", _yes(info.debug_info)


def _sections(info: ScriptInfo) -> dict[str, list[tuple[str, ...]]]:
    """Rows begin with the slot number that generated Java uses."""
    slots = set(info.object_slots)
    return {
        "pragmas": list(info.pragmas),
        "variables": [
            (str(n), v.name, "const " * v.constant + _spell(v.type), "object slot" * (n in slots))
            for n, v in enumerate(info.variables)
        ],
        "invokables": [(str(n), f"{f.name}({_parameters(f.parameters)})") for n, f in enumerate(info.invokables)],
        "kernels": [(str(n), f"{k.signature:#04x}", _prototype(k)) for n, k in enumerate(info.kernels)],
        "reductions": [
            (str(n), f"{r.signature:#04x}", f"{r.name}({_cells(r.inputs, r.signature)}) -> {_spell(r.result)}")
            for n, r in enumerate(info.reductions)
        ],
        "work-group kernels": [
            (f"{k.name}({_parameters(k.parameters)})", f"group size {k.required_size}" if k.required_size else "")
            for k in info.group_kernels
        ],
    }


def _prototype(kernel: Kernel) -> str:
    if not kernel.expanded:
        return f"{kernel.name} (holds the slot; cannot be launched)"
    data = [f"user data {_spell(kernel.user_data)}"] if kernel.user_data else []
    result = f" -> {_spell(kernel.output)}" if kernel.output else ""
    style = "" if Signature.KERNEL in kernel.signature else " (old style)"
    return f"{kernel.name}({_cells(kernel.inputs, kernel.signature, data)}){result}{style}"


def _cells(inputs: Sequence[DataType], signature: Signature, others: Sequence[str] = ()) -> str:
    return ", ".join([*map(_spell, inputs), *others, *(bit.words for bit in _SPECIAL if bit in signature)])


def _parameters(parameters: Sequence[Parameter]) -> str:
    return ", ".join(f"{p.name}: {f'{p.space} {_spell(p.type)}'.lstrip()}" for p in parameters)


def _spell(type: DataType) -> str:
    if not type.size:
        return "untyped"
    if type.scalar == "pointer":
        text = f"{type.name or 'void'} *"
    elif type.scalar == "struct":
        text = f"struct {type.name or f'of {type.size // (type.count or 1)} bytes'}"
    else:
        text = type.scalar + (f"x{type.lanes}" if type.lanes > 1 else "")
    return f"{text}[{type.count}]" if type.count else text


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


def _print_table(title: str, rows: Sequence[Sequence[object]]) -> None:
    """Text from the file stays text: control characters are shown as escapes."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if title and rows:
        print(f"\n{title}")
    for row in cells:
        print("  " * bool(title) + "  ".join(map(str.ljust, row, widths)).rstrip())
