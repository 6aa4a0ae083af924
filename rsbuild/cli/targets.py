"""`rsbuild targets`: the targets, for people or as a GitHub Actions matrix."""

from __future__ import annotations

import argparse
import os
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="?", help="as for target=; default: every one, or `all` with --json")
    parser.add_argument("--json", action="store_true", help="print one line for a job's strategy.matrix")


def run(args: argparse.Namespace) -> int:
    import json

    from rsbuild.toolchain.target_files import describe_targets, find_targets, spelling

    if not args.json:
        print(describe_targets(find_targets(args.targets) if args.targets else None))
        return 0
    here = f"{Path.cwd()}{os.sep}"  # another job's checkout is elsewhere
    rows = [
        {"target": spelling(target).removeprefix(here), "name": target.name, "abi": target.abi, "bits": target.bits}
        for target in find_targets(args.targets or "all")
    ]
    print(json.dumps({"include": rows}))
    return 0
