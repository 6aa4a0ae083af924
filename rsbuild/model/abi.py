"""Where the RenderScript runtime keeps what compiled code reads: launch information and allocations."""

from __future__ import annotations

from rsbuild.model.alignment import round_up
from rsbuild.model.target import Target

MAX_INPUTS = 8
MAX_ALLOCATION_BYTES = 2**31 - 2**16  # so that a cell's offset, and its neighbours', fit a signed 32-bit integer


class LaunchLayout:
    """Byte offsets in the structure that `NAME.expand` receives, which is also a kernel's context."""

    def __init__(self, bits: int) -> None:
        word = self.word = bits // 8
        self.in_pointers = 0
        self.in_strides = MAX_INPUTS * word
        self.out_pointers = round_up(self.in_strides + MAX_INPUTS * 4 + 4, word)
        self.out_strides = self.out_pointers + MAX_INPUTS * word
        self.dimensions = self.out_strides + MAX_INPUTS * 4 + 4  # nine u32: x, y, z, lod, face, array[4]
        self.current = self.dimensions + 9 * 4  # likewise
        self.user_data = round_up(self.current + 9 * 4, word)


class AllocationLayout:
    """Byte offsets in an Allocation. `data` to `dim_z` are those of level 0; levels are `level_size` apart."""

    def __init__(self, target: Target) -> None:
        word = target.bits // 8
        self.type = target.allocation_state_offset
        self.cell_size = self.type + word + 12
        self.has_mipmaps, self.has_faces = self.cell_size + 4, self.cell_size + 5
        self.data = target.allocation_lod_offset
        self.stride = self.data + word
        self.dim_x, self.dim_y, self.dim_z = (self.stride + word + 4 * n for n in range(3))
        self.level_size = round_up(2 * word + 12, word)
        self.yuv_shift = self.data + 16 * self.level_size + 8 + word
        self.yuv_step = self.yuv_shift + 4
        self.size = self.yuv_step + 4  # of the part that compiled code reads


# OpenCL

MAX_GROUP_ITEMS = 1024
SCRATCH_MARGIN = 512  # unused bytes at each end of the scratch memory of a work-group, which idle lanes may touch
PRINT_FUNCTION = "rsbuild_print"
# The 32-bit words that describe a launch to `NAME.group`.
GROUP_LAUNCH_FIELDS = (
    "dimensions",
    *(f"{field}_{axis}" for field in ("global_size", "local_size", "offset", "groups") for axis in "xyz"),
)
