"""The RenderScript ABI and the runtime's own: every number and layout on which two languages must agree.

    limits        how large things may be
    numbers       enumerations: types, kinds, sampler values, YUV formats, statuses
    structs       how a struct is declared here, measured and packed
    objects       elements, types, allocations and samplers, which compiled code reads
    launches      what the code of a kernel receives
    tables        how a script is described to the runtime
    descriptions  what an application passes to the runtime

The compiler takes offsets from these, the Python API packs them, and `bindings.c.definitions` writes them as C.
"""

from rsbuild.model.abi.launches import GROUP_LAUNCH_FIELDS, PRINT_FUNCTION, LaunchLayout
from rsbuild.model.abi.limits import MAX_ALLOCATION_BYTES, MAX_GROUP_ITEMS, MAX_INPUTS, SCRATCH_MARGIN
from rsbuild.model.abi.objects import AllocationLayout, ObjectLayout

__all__ = [
    "GROUP_LAUNCH_FIELDS", "MAX_ALLOCATION_BYTES", "MAX_GROUP_ITEMS", "MAX_INPUTS", "PRINT_FUNCTION", "SCRATCH_MARGIN",
    "AllocationLayout", "LaunchLayout", "ObjectLayout",
]  # fmt: skip
