"""The rules of RenderScript that C does not have. Each guards against code that would build, and then go wrong.

The runtime calls kernels and reductions blindly, and Java lays out exported data for itself, so both need the script
to keep to forms that they know. Rules of `llvm-rs-cc` that guard against nothing, such as its limits by API level and
Filterscript's ban on pointers, are left out.
"""

from __future__ import annotations

from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.exports import Exports
from rsbuild.frontend.source.pragmas import Pragmas
from rsbuild.frontend.source.rules.bodies import check_bodies
from rsbuild.frontend.source.rules.declarations import check_functions, check_named_types, check_variables
from rsbuild.frontend.source.rules.kernels import check_kernel
from rsbuild.frontend.source.rules.reductions import check_reduction
from rsbuild.frontend.source.syntax import Tree


def check(tree: Tree, exports: Exports, pragmas: Pragmas, report: Report) -> None:
    check_variables(exports, report)
    check_functions(tree, exports, report)
    check_named_types(tree, pragmas, report)
    for kernel in filter(None, exports.kernels):
        check_kernel(kernel, report)
    for reduction in exports.reductions:
        check_reduction(reduction, tree, report)
    check_bodies(tree, exports, report)
