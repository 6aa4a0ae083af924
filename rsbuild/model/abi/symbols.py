"""The runtime's functions that both the builtins and the passes call by name."""

RUNTIME_RANDOM = "_Z9SC_randf2ff"  # gives a float from its first argument up to its second
