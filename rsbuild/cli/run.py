"""`rsbuild run`: one kernel, on a picture or an array."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from rsbuild.cli.job_options import add_job_arguments, request_of
from rsbuild.cli.source_options import script_input
from rsbuild.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, help="the .png, .jpg or .npy file to write")
    parser.add_argument(
        "--get", metavar="NAME", help="write or print this variable or buffer, in place of the kernel's output"
    )
    parser.add_argument("-t", "--target", help="any but `host` is emulated (default: host on Linux, else arm64)")
    parser.add_argument("--threads", type=int, default=0, metavar="N", help="default: one for each core")
    parser.add_argument("--scalar", action="store_true", help="build as with vectorize=no")
    parser.add_argument("--library", type=Path, help="run this library, built from the script, instead of a new one")


def run(args: argparse.Namespace) -> int:
    from rsbuild.api.errors import Fault, UnsetError
    from rsbuild.api.jobs.buffers import check_destination
    from rsbuild.api.jobs.choose import JobMaker
    from rsbuild.api.jobs.isolation import in_child
    from rsbuild.api.jobs.job import is_blank
    from rsbuild.api.jobs.progress import progress_bar
    from rsbuild.api.loading import load

    request = request_of(args)
    if args.output:
        check_destination(args.output, [args.script, *request.files(), *filter(None, [args.library])])
    choices = {"flavor": args.flavor, "vectorize": not args.scalar, "library": args.library, "threads": args.threads}
    source = script_input(args.script, args)
    script = load(source, args.target, **choices)
    jobs, native = JobMaker(source, script.target), not script.target.is_android
    job = jobs.make(jobs.find(args.kernel), replace(request, fence=native))
    job.check(args.get, bool(args.output))
    advice = job.advice(script)

    def work() -> None:
        with progress_bar(1, job.name) as progress:
            out = job.run(script, None if native else progress)
        if not args.get and is_blank(out):
            print(f"{script.info.name}: warning: all cells of the output are alike\n  note: {advice}", file=sys.stderr)
        for id, data in script.messages:
            print(f"message {id} {data.hex()}".rstrip(), file=sys.stderr)
        if not (result := job.get(script, args.get) if args.get else out):
            raise InputError(f"there is nothing to show: {args.get} is unset", f"try --set {args.get}=zeros")
        if args.output:
            result.write(args.output, like=job.picture)
        else:
            print(result.text(), flush=True)

    try:
        in_child(work, job.name) if native else work()
    except (Fault, UnsetError) as fault:
        fault.place = fault.place or script.info.name
        fault.note = f"{advice}; {fault.note}" if fault.note and isinstance(fault, Fault) else advice
        raise
    return 0
