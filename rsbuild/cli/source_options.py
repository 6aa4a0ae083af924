"""The options by which `info`, `run` and `verify` say how to read a script."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from rsbuild.frontend.kinds import INPUT_KINDS
from rsbuild.model.source_options import KERNEL_ORDERS, SourceOptions

if TYPE_CHECKING:
    from rsbuild.frontend.locate import ScriptInput


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a script's source")
    group.add_argument("--api", type=int, metavar="N", help="11 to 24 (default: the highest that suits the script)")
    group.add_argument("--kernel-order", choices=KERNEL_ORDERS, help="`definition` for Java from before May 2016")
    group.add_argument("-I", "--include", type=Path, action="append", default=[], metavar="DIR", help="has headers")
    group.add_argument("-D", "--define", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro")
    group.add_argument("--relaxed", action="store_true", help="let OpenCL C use fast, relaxed maths")
    group.add_argument("--input", dest="input_kind", choices=INPUT_KINDS, default="any", help="which files count")


def script_input(path: Path, args: argparse.Namespace) -> ScriptInput:
    from rsbuild.frontend.locate import ScriptInput

    options = SourceOptions(args.api, args.kernel_order, tuple(args.define), args.relaxed)
    return ScriptInput(path, args.input_kind, options, tuple(args.include))
