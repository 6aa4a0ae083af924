"""`rsbuild info`: what a script exports, or what a library was built from and whether it is stale."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from rsbuild.cli.script_tables import sections, summary, yes_or_no
from rsbuild.cli.source_options import add_source_arguments, script_input
from rsbuild.errors import InputError
from rsbuild.frontend.kinds import SourceContext, is_source
from rsbuild.wording import in_columns, placed_warning, printable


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
        if number:
            print()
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
    _print_table("", list(summary(info)))
    for title, rows in sections(info).items():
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
        "options": " ".join(f"{name}={yes_or_no(value)}" for name, value in manifest.options.items()),
        "rsbuild": manifest.rsbuild,
        "status": {True: "stale", False: "up to date", None: "unknown"}[stale],
    }
    _print_table("", list(summary.items()))
    _print_table("because", [(reason,) for reason in reasons])
    _print_table("dependencies", [(sha1, name) for name, sha1 in manifest.dependencies.items()])


def _print_table(title: str, rows: Sequence[Sequence[object]]) -> None:
    """Text from the file stays text: control characters are shown as escapes."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    if title and rows:
        print(f"\n{title}")
    for line in in_columns(cells, indent="  " if title else ""):
        print(line)
