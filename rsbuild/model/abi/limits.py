"""How large the things that the runtime handles may be."""

MAX_INPUTS = 8  # of a kernel
MAX_LEVELS = 16  # of detail, in an allocation
MAX_ALLOCATION_BYTES = 2**31 - 2**16  # so that a cell's offset, and its neighbours', fit a signed 32-bit integer
MAX_GROUP_ITEMS = 1024  # in an OpenCL work-group
SCRATCH_MARGIN = 512  # unused bytes at each end of the scratch memory of a work-group, which idle lanes may touch
