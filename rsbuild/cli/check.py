"""`rsbuild check`: symbol visibility, and all that Android or Google Play would refuse."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from rsbuild.check.reports import SCHEMA
from rsbuild.check.rules.catalog import DEFAULT_MIN_SDK, DEFAULT_TARGET_SDK, RULES
from rsbuild.errors import InputError
from rsbuild.files import check_output, same_file, typed_path, write_output

if TYPE_CHECKING:
    from rsbuild.check.result import Result

_FORMATS = ("text", "json", "junit", "sarif")
_BINARY_INPUTS = (b"\x7fELF", b"PK\3\4", b"BC\xc0\xde", b"\xde\xc0\x17\x0b")  # ELF, zip, bare and wrapped bitcode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", type=Path, nargs="*", metavar="PATH", help="a library, a folder, or an APK, AAB or AAR")
    add(
        "--min-sdk", type=_level, metavar="N", help=f"the oldest device (default: the manifest's, or {DEFAULT_MIN_SDK})"
    )
    add("--target-sdk", type=_level, metavar="N", default=DEFAULT_TARGET_SDK, help="(default: %(default)s)")
    add("--bitcode", type=Path, metavar="SRC", help="hold script libraries to the bitcode in this file or folder")
    add("--baseline", type=Path, metavar="FILE", help="hold exports and slots to this file")
    add("--update-baseline", action="store_true", help="write the baseline instead")
    add("--waive", type=_waiver, action="append", default=[], metavar="RULE[:GLOB]", help="let a rule pass, there")
    add("--strict", action="store_true", help="fail on warnings too")
    add("--format", choices=_FORMATS, default="text", help="what to print (default: text)")
    add("--json", action="store_const", const="json", dest="format", help="the same as --format json")
    add("--report", type=_report, action="append", default=[], metavar="FORMAT:FILE", help="also write this report")
    add("--rules", action="store_true", help="list the rules, and check nothing")
    add("--schema", action="store_true", help="print the JSON report's schema, and check nothing")
    parser.epilog = "Exit status: 0 no errors, 1 errors, 2 unusable input."


def run(args: argparse.Namespace) -> int:
    if args.rules or args.schema:
        rules = "".join(f"{rule.id:<20}{rule.severity:<9}{rule.demand}\n" for rule in RULES.values())
        print(rules if args.rules else SCHEMA.read_text("utf-8"), end="")
        return 0
    if not args.paths:
        raise InputError("there is nothing to check", "name a shared library, a folder, or an APK, AAB or AAR")
    if args.update_baseline and not args.baseline:
        raise InputError("--update-baseline needs a file", "add --baseline FILE")

    from rsbuild.check.result import Waiver
    from rsbuild.check.survey import Criteria, survey

    _check_destinations(args)
    waivers = [Waiver(*waiver) for waiver in args.waive]
    request = Criteria(
        args.min_sdk, args.target_sdk, args.bitcode, args.baseline, args.update_baseline, waivers, args.strict
    )
    result = survey(args.paths, request)
    for format, path in args.report:
        write_output(path, _render(result, format))
    if args.format == "text":
        _print_text(result)
    else:
        print(_render(result, args.format), end="")
    return result.exit_status


def _check_destinations(args: argparse.Namespace) -> None:
    """Refuses them all before any is written."""
    reports = [path for _, path in args.report]
    destinations = [args.baseline, *reports] if args.update_baseline else reports
    inputs = [*args.paths, *filter(None, [args.bitcode, None if args.update_baseline else args.baseline])]
    for number, path in enumerate(destinations):
        check_output(path, inputs)
        is_stream = path.exists() and not path.is_file()
        if not is_stream and any(same_file(path, earlier) for earlier in destinations[:number]):
            raise InputError("two outputs would go to this file", "give each a file of its own", path)
    for path in reports:
        if path.is_file() and (kind := _kind_of_input(path.resolve())):
            raise InputError(f"this file is {kind}, and a report would replace it", "name another file to write", path)


def _kind_of_input(path: Path) -> str:
    """A check also reads files that were not named: those in a folder, and those beside a library."""
    from rsbuild.frontend.bitcode.container import suffix_of
    from rsbuild.model.manifest import read_manifest

    with path.open("rb") as stream:
        if stream.read(4) in _BINARY_INPUTS:
            return "a library, a package or bitcode"
    if suffix_of(path.name) or path.suffix == ".h":
        return "a script or its header"
    with contextlib.suppress(InputError):
        if path.suffix == ".json" and read_manifest(path):
            return "a library's manifest"
    return ""


def _render(result: Result, format: str) -> str:
    return str(importlib.import_module(f"rsbuild.check.reports.{format}").render(result))


def _print_text(result: Result) -> None:
    from rsbuild.check.reports import text
    from rsbuild.wording import printable

    for error in result.unusable:
        print(InputError(*map(printable, (error.message, error.note, error.place))), file=sys.stderr)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = shutil.get_terminal_size((text.DEFAULT_WIDTH, 0)).columns
    print(text.render(result, colour, width), end="")


def _level(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an API level, such as 21")
    return int(text)


def _waiver(text: str) -> tuple[str, str]:
    from rsbuild.wording import suggestion

    rule, _, pattern = text.partition(":")
    if rule not in RULES:
        raise argparse.ArgumentTypeError(f"there is no rule {rule!r}; {suggestion(rule, list(RULES))}")
    return rule, pattern or "*"


def _report(text: str) -> tuple[str, Path]:
    format, _, path = text.partition(":")
    if format not in _FORMATS or not Path(path).name:
        raise argparse.ArgumentTypeError(f"write FORMAT:FILE, where FORMAT is one of {', '.join(_FORMATS)}")
    return format, typed_path(path)
