"""`rsbuild build`: the checkout's SCons build, from any folder."""

from __future__ import annotations

import argparse
import gc
import sys
from pathlib import Path

from rsbuild.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("arguments", nargs="*", help="variables, aliases and options, as for scons")


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(200_000)  # or the imports alone would start dozens of searches for garbage
    import SCons.Script

    from rsbuild.scons.command_line import VARIABLES

    for word in args.arguments:
        name, _, value = word.removeprefix("--").partition("=")
        if word.startswith("--") and name in VARIABLES:
            raise InputError(f"unknown option --{name}", f"a build takes variables: write {name}={value or 'VALUE'}")
    sconstruct = Path(__file__).parents[1] / "scons" / "SConstruct"
    sys.argv = ["scons", "--no-site-dir", "-Q", "-f", str(sconstruct), *args.arguments]
    try:
        SCons.Script.main()
    except SystemExit as end:
        return int(end.code or 0)
    return 0
