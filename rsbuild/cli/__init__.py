"""The `rsbuild` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from rsbuild import __version__
from rsbuild.errors import Error, InputError, from_system

_COMMANDS = {
    "build": "build libraries from source or bitcode; takes the arguments of scons",
    "info": "show what a script exports, or whether a library is stale",
    "check": "validate libraries, folders, APKs, AABs and AARs",
    "run": "run a kernel on a picture or an array",
    "verify": "compare a kernel's results across ABIs",
    "targets": "list the targets, or print them as a CI matrix",
}
_INTERRUPTED, _READER_GONE = 130, 141  # the statuses that a shell gives for SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or NumPy starts a busy thread on each core, for nothing
    if sys.stdout is None:  # closed, as by `>&-`
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115 - lives as long as the process
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may lack a letter of a name
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"rsbuild: warning: {message}", file=sys.stderr)
            try:
                return _dispatch(arguments)
            finally:
                _flush_output()
    except Error as error:
        print(error, file=sys.stderr)
        return error.exit_status
    except MemoryError:
        print(Error("there is not enough memory"), file=sys.stderr)
        return Error.exit_status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as in `rsbuild info FILE | head`
        return _READER_GONE
    except OSError as error:
        print(from_system(error), file=sys.stderr)
        return Error.exit_status


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try to write it once more on the way out, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    parser = argparse.ArgumentParser(
        prog="rsbuild", description="Turns RenderScript and OpenCL C into checked, vectorised Android libraries."
    )
    parser.add_argument("--version", action="version", version=f"rsbuild {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if arguments[:1] == [name]:  # only the command that runs is imported
            command = importlib.import_module(f"rsbuild.cli.{name}")
            command.add_arguments(subparser)
            if name == "build":  # its options, -h too, are SCons' own
                return int(command.run(subparser.parse_args(["--", *arguments[1:]])))
            return int(command.run(subparser.parse_intermixed_args(arguments[1:])))
    if arguments and not arguments[0].startswith("-"):
        from rsbuild.wording import suggestion

        raise InputError(f"unknown command {arguments[0]!r}", suggestion(arguments[0], _COMMANDS))
    parser.parse_args(arguments or ["--help"])
    parser.error("name the command first")
