"""The passes that the step `expand` runs on OpenCL kernels, in order."""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.passes.trace import Trace
from rsbuild.compiler.workgroup.address_spaces import erase_address_spaces, local_variables
from rsbuild.compiler.workgroup.axes import runs_better_along_y
from rsbuild.compiler.workgroup.barriers import drop_last_barriers, isolate_barriers, mark_barriers
from rsbuild.compiler.workgroup.copies import define_group_copies
from rsbuild.compiler.workgroup.crossing import find_crossings
from rsbuild.compiler.workgroup.divergence import Divergence
from rsbuild.compiler.workgroup.global_ids import recognise_global_ids
from rsbuild.compiler.workgroup.group import add_group_function
from rsbuild.compiler.workgroup.idle_items import skip_idle_items
from rsbuild.compiler.workgroup.induction import share_counters
from rsbuild.compiler.workgroup.inline import inline_calls, wrap_kernels
from rsbuild.compiler.workgroup.item import Item, answer_queries
from rsbuild.compiler.workgroup.offsets import bound_offsets
from rsbuild.compiler.workgroup.printing import pack_printf_arguments
from rsbuild.compiler.workgroup.regions import form_regions
from rsbuild.compiler.workgroup.scratch import Scratch, place_local_variables, place_private_arrays
from rsbuild.compiler.workgroup.screen import screen
from rsbuild.compiler.workgroup.twins import merge_twins
from rsbuild.model.script import ScriptInfo


def expand_groups(run: Trace, module: Module, info: ScriptInfo) -> None:
    """Turns each OpenCL kernel, which is written for one work-item, into a function that runs whole work-groups."""
    run(screen, module, info)
    run(define_group_copies, module)
    run(mark_barriers, module)
    run(wrap_kernels, module, info)
    run(inline_calls, module)  # barriers, work-item functions and local variables are now all in the kernels
    variables = local_variables(module)
    run(erase_address_spaces, module)
    for kernel in info.group_kernels:
        item = Item(module, kernel, transposed=runs_better_along_y(module, kernel))
        scratch = Scratch(item)
        run.subject = item.function
        run(pack_printf_arguments, item)
        run(recognise_global_ids, item)
        run(answer_queries, item)
        run(merge_twins, item)
        run(place_local_variables, item, scratch, variables)
        run(bound_offsets, item)
        run(drop_last_barriers, item.function)
        run(isolate_barriers, item.function)
        run(share_counters, item)
        divergence = run(Divergence, item)  # while private arrays can still be told from other memory
        run(place_private_arrays, item, scratch)
        crossings = run(find_crossings, item, divergence)
        regions = run(form_regions, item, scratch, divergence, crossings)
        run.subject = module
        run(add_group_function, item, scratch, regions)
    for variable in variables:
        del module.globals[variable.name]
    run(inline_calls, module)  # each cell keeps only its own region of the kernel
    run(skip_idle_items, module)
