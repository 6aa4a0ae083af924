"""`rsbuild run`: one kernel, on a picture or an array."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from rsbuild.cli.job_options import add_job_arguments
from rsbuild.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, help="the .png, .jpg or .npy file to write")
    parser.add_argument("--get", metavar="NAME", help="write or print this variable, in place of the kernel's output")
    parser.add_argument("-t", "--target", default="host", help="any but `host` is emulated (default: host)")
    parser.add_argument("--threads", type=int, default=0, metavar="N", help="default: one for each core")
    parser.add_argument("--scalar", action="store_true", help="build as with vectorize=no")
    parser.add_argument("--library", type=Path, help="run this library, built from the script, instead of a new one")


def run(args: argparse.Namespace) -> int:
    from rsbuild.run import pictures
    from rsbuild.run.errors import Fault, UnsetError
    from rsbuild.run.isolation import in_child
    from rsbuild.run.job import Job, find_kernel, parse_size
    from rsbuild.run.loading import load
    from rsbuild.run.progress import progress_bar
    from rsbuild.script import Kernel

    if args.output:
        pictures.check_destination(args.output)
    choices = {"flavor": args.flavor, "vectorize": not args.scalar, "library": args.library, "threads": args.threads}
    script = load(args.script, args.target, **choices)
    kernel = find_kernel(script.info, args.kernel)
    if args.get:
        script.vars[args.get]  # a mistyped name fails now, not after the work
    elif isinstance(kernel, Kernel) and not (kernel.output and args.output):
        fact = "has an output" if kernel.output else "has no output"
        raise InputError(
            f"{kernel.name} {fact}", "name a file with -o" if kernel.output else "name a variable with --get"
        )
    if len(args.inputs) > max(len(kernel.inputs), 1):
        raise InputError(f"{kernel.name} takes {len(kernel.inputs)} input(s)", "give other files with --set NAME=FILE")
    size, native = parse_size(args.size) if args.size else None, not script.target.is_android
    job = Job(script.info, kernel, args.inputs, args.steps, size, fence=native)
    advice = job.advice(script)

    def work() -> None:
        with progress_bar(1, kernel.name) as progress:
            out = job.run(script, None if native else progress)
        if not args.get and job.is_blank(out):
            print(f"{script.info.name}: warning: all cells of the output are alike\n  note: {advice}", file=sys.stderr)
        for id, data in script.messages:
            print(f"message {id} {data.hex()}".rstrip(), file=sys.stderr)
        result: Any = script.vars[args.get] if args.get else out
        if args.output:
            pictures.write_cells(args.output, result)
        else:
            print(result.tolist() if hasattr(result, "tolist") else result, flush=True)

    try:
        in_child(work, kernel.name) if native else work()
    except (Fault, UnsetError) as fault:
        fault.place = fault.place or script.info.name
        fault.note = f"{advice}; {fault.note}" if fault.note and isinstance(fault, Fault) else advice
        raise
    return 0
