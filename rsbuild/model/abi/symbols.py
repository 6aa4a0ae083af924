"""The runtime's functions that several parts of rsbuild know by name."""

RUNTIME_RANDOM = "_Z9SC_randf2ff"  # gives a float from its first argument up to its second
RUNTIME_REFUSE = "rsbuild_refuse"  # the intrinsics' script fails a call with it; libRSSupport.so lacks it
