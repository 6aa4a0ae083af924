"""`rsbuild verify`: the same job on every ABI, vector and scalar."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rsbuild.cli.job_options import add_job_arguments, request_of
from rsbuild.cli.source_options import script_input
from rsbuild.errors import Error, InputError
from rsbuild.wording import in_columns

if TYPE_CHECKING:
    from rsbuild.api.jobs.job import KernelJob
    from rsbuild.api.jobs.verification import Build, Judgement
    from rsbuild.frontend.locate import ScriptInput

_HEADINGS = ("target", "build", "result", "differing", "largest", "allowed", "")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_arguments(parser)
    parser.add_argument("-t", "--target", help="a comma list (default: each Android target that the script serves)")
    parser.add_argument("--library", type=Path, action="append", default=[], help="also try this built library")
    parser.add_argument("--tolerance", type=float, metavar="N", help="allow this difference, whatever the precision")
    parser.add_argument("--outliers", type=float, default=0, metavar="FRACTION", help="let so many numbers exceed it")
    parser.add_argument("--diff", type=Path, metavar="PICTURE", help="draw where the results differ")


def run(args: argparse.Namespace) -> int:
    from rsbuild.api.jobs.buffers import check_destination

    if args.diff:
        check_destination(args.diff, [args.script, *request_of(args).files(), *args.library])
    if not 0 <= args.outliers < 1 or not (args.tolerance or 0) >= 0:
        raise InputError("--outliers must be at least 0 and less than 1, and --tolerance at least 0")
    sources = script_input(args.script, args).each_script()
    if len(sources) > 1 and (args.kernel or args.steps or args.types or args.library or args.diff):
        raise InputError("this folder holds several scripts", "name one, to use these options", args.script)
    passed: list[bool] = []
    failures: list[Error] = []
    for source in sources:
        for outcome in _outcomes(source, args):
            if isinstance(outcome, Error):
                print(outcome, end="\n\n", file=sys.stderr, flush=True)
                failures.append(outcome)
            else:
                passed.append(outcome)
    if not passed and not failures:
        raise InputError("there is no kernel to run", place=args.script)
    if passed:
        untried = f"; kernels or scripts that could not be compared: {len(failures)}" if failures else ""
        print(f"{sum(passed)} of {len(passed)} comparisons agree{untried}")
    return max([0 if all(passed) else 1, *(failure.exit_status for failure in failures)])


def _outcomes(source: ScriptInput, args: argparse.Namespace) -> Iterator[bool | Error]:
    """One script's trouble does not keep the others from being tried."""
    try:
        yield from _verify_script(source, args)
    except Error as error:
        yield error


def _verify_script(source: ScriptInput, args: argparse.Namespace) -> Iterator[bool | Error]:
    from rsbuild.api.errors import Fault, ScriptError
    from rsbuild.api.jobs.choose import JobMaker
    from rsbuild.api.jobs.verification import build_ahead
    from rsbuild.api.loading import load

    builds = _builds(source, args)
    jobs = JobMaker(source, min((build.target for build in builds), key=lambda target: target.bits))
    names = [jobs.find(args.kernel)] if args.kernel or args.diff else jobs.names
    if not names:
        return
    request = replace(request_of(args), invent=True, fence=any(not build.target.is_android for build in builds))
    build_ahead(source, builds, args.flavor)
    untouched = load(source, builds[0].target, flavor=args.flavor, vectorize=False)
    for name in names:
        try:
            job = jobs.make(name, request)
            yield from _verify_job(source, job, builds, job.advice(untouched), args)
        except (Fault, ScriptError) as error:
            error.place, error.note = jobs.info.name, job.advice(untouched)
            yield error
        except InputError as error:
            error.place = error.place or f"{jobs.info.name}: {name}"
            yield error


def _verify_job(
    source: ScriptInput, job: KernelJob, builds: list[Build], advice: str, args: argparse.Namespace
) -> list[bool]:
    from rsbuild.api.cell_types import Basis, CellType
    from rsbuild.api.jobs.buffers import PIXEL, Buffer
    from rsbuild.api.jobs.job import RESULT, is_blank
    from rsbuild.api.jobs.precision import allowed_ulps
    from rsbuild.api.jobs.progress import progress_bar
    from rsbuild.api.jobs.verification import Limits, verify

    ulps = allowed_ulps(job.info, job.evidence.instructions, job.summed)
    limits = Limits(ulps, args.tolerance, args.outliers, job.tallies())
    label = f"{job.info.name}: {job.name}"
    with progress_bar(len(builds), label) as progress:
        outcome = verify(source, job, builds, limits, args.flavor, progress)
    cells, precision = "x".join(map(str, reversed(job.shape))), "relaxed" if job.info.relaxed else "full"
    print(f"{label}, {cells} cells, {precision} precision, against {builds[0].target.name} scalar")
    print(*in_columns([_HEADINGS, *map(_row, outcome.verdicts)], indent="  "), sep="\n")
    if is_blank(outcome.reference.get(RESULT)):
        print(f"  note: all cells of the output are alike, so agreement shows little; {advice}")
    elif any(verdict.failure for verdict in outcome.verdicts):
        print(f"  note: {advice}")
    print(flush=True)
    if args.diff:
        if (picture := outcome.picture()) is None:
            raise InputError("--diff needs a launch with two dimensions")
        Buffer(picture, CellType("--diff", PIXEL, Basis.GIVEN), 2).write(args.diff)
    return [verdict.passed for verdict in outcome.verdicts]


def _builds(source: ScriptInput, args: argparse.Namespace) -> list[Build]:
    """The first is the reference."""
    from rsbuild.api.jobs.verification import Build
    from rsbuild.api.loading import target_of
    from rsbuild.toolchain.target_files import bundled_targets, find_targets

    sizes = [bits for bits in (32, 64) if source.has(bits)]
    targets = find_targets(args.target) if args.target else [t for t in bundled_targets() if t.bits in sizes]
    fresh = [Build(target, vectorize) for target in targets for vectorize in (False, True)]
    return [*fresh, *(Build(target_of(library), library=library) for library in args.library)]


def _row(verdict: Judgement) -> list[str]:
    start, difference = [verdict.build.target.name, verdict.build.label], verdict.difference
    if not difference:
        return [*start, "", "", "", "", "ok" if verdict.passed else f"FAILED: {verdict.failure}"]
    amounts = (f"{amount:.4g} {difference.unit}".rstrip() for amount in (difference.largest, difference.allowed))
    outcome = "ok" if verdict.passed else f"FAILED: {difference.exceeds.sum()} too far"
    return [*start, verdict.result, f"{difference.differs.sum()}/{difference.differs.size}", *amounts, outcome]
