"""Turns each OpenCL kernel, which is written for one work-item, into a function that runs whole work-groups.

The kernel is cut at its barriers into *regions*. Each region becomes a row, which runs it for one work-item after
another, and `NAME.group` goes from region to region as the work-items would.
"""

from __future__ import annotations

from rsbuild.ir.module import Module
from rsbuild.passes.workgroup.address_spaces import erase_address_spaces, local_variables
from rsbuild.passes.workgroup.barriers import isolate_barriers, mark_barriers
from rsbuild.passes.workgroup.copies import define_group_copies
from rsbuild.passes.workgroup.crossing import find_crossings
from rsbuild.passes.workgroup.divergence import Divergence
from rsbuild.passes.workgroup.group import add_group_function
from rsbuild.passes.workgroup.induction import share_counters
from rsbuild.passes.workgroup.inline import inline_calls, wrap_kernels
from rsbuild.passes.workgroup.item import Item, answer_queries
from rsbuild.passes.workgroup.offsets import bound_offsets
from rsbuild.passes.workgroup.printing import pack_printf_arguments
from rsbuild.passes.workgroup.regions import form_regions
from rsbuild.passes.workgroup.scratch import Scratch, place_local_variables, place_private_arrays
from rsbuild.passes.workgroup.screen import screen
from rsbuild.script import ScriptInfo


def expand_groups(module: Module, info: ScriptInfo) -> None:
    screen(module, info)
    define_group_copies(module)
    mark_barriers(module)
    wrap_kernels(module, info)
    inline_calls(module)  # barriers, work-item functions and local variables are now all in the kernels themselves
    variables = local_variables(module)
    erase_address_spaces(module)
    for kernel in info.group_kernels:
        item = Item(module, kernel)
        scratch = Scratch(item)
        pack_printf_arguments(item)
        answer_queries(item)
        place_local_variables(item, scratch, variables)
        bound_offsets(item)
        isolate_barriers(item.function)
        share_counters(item)
        divergence = Divergence(item)  # while private arrays can still be told from other memory
        place_private_arrays(item, scratch)
        regions = form_regions(item, scratch, divergence, find_crossings(item, divergence))
        add_group_function(item, scratch, regions)
    for variable in variables:
        del module.globals[variable.name]
    inline_calls(module)  # each cell keeps only its own region of the kernel
