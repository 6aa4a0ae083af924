"""What the runtime passes to the code of a kernel."""

from __future__ import annotations

from rsbuild.model.abi.limits import MAX_INPUTS
from rsbuild.model.abi.structs import Members, Struct

EXTENT = Struct("extent", Members("uint32_t", "x y z level face"), Members("uint32_t", "arrays", count=4))
CONTEXT = Struct(
    "context",
    Members("char *", "inputs", count=MAX_INPUTS),
    Members("uint32_t", "input_sizes", count=MAX_INPUTS),
    Members("uint32_t", "input_count"),
    Members("char *", "outputs", count=MAX_INPUTS),
    Members("uint32_t", "output_sizes", count=MAX_INPUTS),
    Members("uint32_t", "output_count"),
    Members(EXTENT, "size current"),
    Members("const void *", "user_data"),
    Members("uint32_t", "user_data_size"),
    note="What NAME.expand receives, which is also a kernel's rs_kernel_context.",
)
GROUP_LAUNCH = Struct(
    "group_launch",
    Members("uint32_t", "dimensions"),
    Members("uint32_t", "global_size local_size offset groups", count=3),
    note="What NAME.group receives, to run some work-groups of an OpenCL kernel.",
)
# A name for each of its 32-bit words, such as `local_size_y`.
GROUP_LAUNCH_FIELDS = tuple(
    word
    for name, members in GROUP_LAUNCH.each_member()
    for word in ([f"{name}_{axis}" for axis in "xyz"] if members.count else [name])
)
PRINT_FUNCTION = "rsbuild_print"  # the runtime's half of OpenCL's printf


class LaunchLayout:
    """The byte offsets that compiled code reads in a `CONTEXT`."""

    def __init__(self, bits: int) -> None:
        offsets = CONTEXT.offsets(bits)
        self.word = bits // 8
        self.in_pointers, self.in_strides = offsets["inputs"], offsets["input_sizes"]
        self.out_pointers = offsets["outputs"]
        self.dimensions, self.current = offsets["size"], offsets["current"]  # each is an `EXTENT`
        self.user_data = offsets["user_data"]
