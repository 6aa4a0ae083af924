"""The runtime's functions that several parts of rsbuild know by name."""

RUNTIME_RANDOM = "_Z9SC_randf2ff"  # gives a float from its first argument up to its second
# With these the intrinsics' script fails a call, and finds an allocation's memory. libRSSupport.so lacks them.
RUNTIME_FOR_INTRINSICS = ("rsbuild_refuse", "rsbuild_locate")
# What a script's checked copy imports from librsbuild.so.
IS_SET, HAS_CELL, SPARE_CELL = "rsbuild_is_set", "rsbuild_has_cell", "rsbuild_spare_cell"
