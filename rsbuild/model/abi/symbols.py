"""The runtime's functions that several parts of rsbuild know by name."""

RUNTIME_RANDOM = "_Z9SC_randf2ff"  # gives a float from its first argument up to its second
# With these the intrinsics' script fails a call, and finds an allocation's memory. libRSSupport.so lacks them.
RUNTIME_FOR_INTRINSICS = ("rsbuild_refuse", "rsbuild_locate")
