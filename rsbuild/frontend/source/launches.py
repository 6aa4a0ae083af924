"""Lets a script launch its own kernels, as it may from API 24.

    rsForEach(blur, in, out)    ->    ({ rsForEachInternal(1, 0, 1, 1, (rs_allocation[]){in, out}); })

The numbers are the kernel's slot, whether it has an output, and how many inputs it has. Slots are only known once the
syntax tree has been read, so until then the two launching functions are merely declared.
"""

from __future__ import annotations

from collections.abc import Set

from rsbuild.frontend.source import ctypes as c
from rsbuild.frontend.source.exports import Exports
from rsbuild.frontend.source.syntax import Node, Tree
from rsbuild.frontend.source.tokens import KERNEL_TYPE
from rsbuild.frontend.source.unit import Edit
from rsbuild.model.abi import MAX_INPUTS

FIRST_API = 24
_OPTIONS = {"rsForEach": "", "rsForEachWithOptions": ", rs_script_call_t *"}  # what each takes after the kernel
_NEEDED = frozenset({"rsForEachInternal", "rs_script_call_t", "rs_allocation"})


def _launchers(names: Set[str], api: int) -> list[str]:
    return [name for name in _OPTIONS if name in names and api >= FIRST_API]


def with_needs(names: Set[str], api: int) -> Set[str]:
    """The names that the library must declare for a script that has these."""
    launchers = _launchers(names, api)
    return (names | _NEEDED) - set(launchers) if launchers else names


def declare_launches(names: Set[str], api: int) -> str:
    """One overload for each number of allocations. The kernel is a `_Bool`, to which any function converts."""
    return f"typedef _Bool {KERNEL_TYPE};\n" + "".join(
        f"void __attribute__((overloadable)) {name}({KERNEL_TYPE}{_OPTIONS[name]}{', rs_allocation' * count});\n"
        for name in _launchers(names, api)
        for count in range(MAX_INPUTS + 2)
    )


def launch_edits(tree: Tree, exports: Exports, api: int) -> list[Edit]:
    if api < FIRST_API or "rsForEach" not in tree.unit.script:
        return []
    calls = (call for function in tree.functions if function.body for call in function.body.walk("CallExpr"))
    launches = (call for call in calls if call.children[0].bare.referenced in _OPTIONS)
    return [Edit(*edit) for call in launches for edit in _edits(call, exports)]


def _edits(call: Node, exports: Exports) -> list[tuple[int, int, str]]:
    """Each has the start and the end of what it replaces. The options and the allocations stay where they are."""
    callee, named, *rest = call.children
    slot, kernel = next((n, k) for n, k in enumerate(exports.kernels) if k and k.name == named.bare.referenced)
    options = rest.pop(0) if _OPTIONS[callee.bare.referenced] else None
    outputs = int(not isinstance(kernel.result, c.Void))
    opening, counts = f"({{ rsForEachInternal({slot}, ", f", {outputs}, {len(rest) - outputs}, "
    before, after = ("(rs_allocation[]){", "}); })") if rest else ("0", "); })")
    allocations_start, allocations_end = (rest[0].at, rest[-1].end) if rest else (call.end - 1, call.end - 1)
    closing = (allocations_end, call.end, after)
    if options:
        return [(call.at, options.at, opening), (options.end, allocations_start, counts + before), closing]
    return [(call.at, allocations_start, f"{opening}0{counts}{before}"), closing]
