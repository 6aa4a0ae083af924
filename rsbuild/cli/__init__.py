"""The `rsbuild` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from rsbuild import __version__
from rsbuild.errors import Error

_COMMANDS = {
    "build": "build libraries from bitcode; takes the arguments of scons",
    "info": "show what a script exports, or whether a library is stale",
    "check": "validate libraries, folders, APKs, AABs and AARs",
    "run": "run a kernel on a picture or an array",
    "verify": "compare a kernel's results across ABIs",
    "targets": "list the targets, or print them as a CI matrix",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
        return status
    except Error as error:
        print(error, file=sys.stderr)
        return 2 if arguments[0] == "check" else 1  # from `check`, 1 means that it found errors
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `rsbuild info FILE | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _dispatch(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="rsbuild", description="Turns RenderScript and OpenCL bitcode into checked, vectorised Android libraries."
    )
    parser.add_argument("--version", action="version", version=f"rsbuild {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if arguments[:1] == [name]:  # only the command that runs is imported
            command = importlib.import_module(f"rsbuild.cli.{name}")
            command.add_arguments(subparser)
    if arguments[:1] == ["build"]:
        arguments.insert(1, "--")  # its options, -h too, are SCons' own
    parsed = parser.parse_args(arguments)
    return int(command.run(parsed))
