"""The worst error of each maths function over many arguments, in ULP, as a Markdown table. Needs the `run` extra.

python -m benchmarks.accuracy [--target all,armv7,host] [--count 20000] [FUNCTION ...]

Exits with 1 if any function exceeds its bound. Emulated targets get a tenth of the arguments.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

from rsbuild.toolchain.target_files import find_targets, spelling
from tests.compiler.builtins import precision
from tests.support.scripts import load

COLUMNS = ("full", "relaxed", "native")


def measure(cases, targets, count):
    """Yields the function, the column of the table, the error and its bound."""
    for target, relaxed in product(targets, (False, True)):
        mode = COLUMNS[relaxed]
        print(f"{target.name}, {mode} precision", file=sys.stderr)
        tried = [case for case in cases if relaxed or not case.native]
        with tempfile.TemporaryDirectory() as folder:
            script = load(Path(folder), precision.source(tried), spelling(target), relaxed=relaxed)
        for case in tried:
            arguments = precision.arguments(case, count // 10 if target.is_android else count, seed=1)
            (error, worst), bound = precision.worst_error(script, case, arguments), getattr(case, mode)
            if error > bound:
                print(f"  {case.label}{tuple(worst)} is {error:.1f} ULP off, over {bound}", file=sys.stderr)
            yield case.name.removeprefix("native_"), "native" if case.native else mode, error, bound


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION")
    parser.add_argument("--target", default="all,armv7,host")
    parser.add_argument("--count", type=int, default=20000, help="random arguments for each function")
    options = parser.parse_args()
    if unknown := set(options.functions) - {case.name for case in precision.CASES}:
        parser.error(f"no such function: {', '.join(sorted(unknown))}")
    cases = [case for case in precision.CASES if case.name in options.functions or not options.functions]

    table = defaultdict(dict)
    for name, column, error, bound in measure(cases, find_targets(options.target), options.count):
        table[name][column] = max(table[name].get(column, (0, 0)), (error, bound))
    alike = defaultdict(list)
    for name, row in sorted(table.items()):
        cells = (f"{row[c][0]:.{1 if row[c][0] < 100 else 0}f} ({row[c][1]})" if c in row else "" for c in COLUMNS)
        alike[" | ".join(cells)].append(f"`{name}`")
    print("| Function | Full | Relaxed | `native_` |\n|---|--:|--:|--:|")
    for cells, names in alike.items():
        print(f"| {', '.join(names)} | {cells} |")
    return any(error > bound for row in table.values() for error, bound in row.values())


if __name__ == "__main__":
    sys.exit(main())
