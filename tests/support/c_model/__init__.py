"""An independent answer to what C code computes, sloppy or not. It uses none of rsbuild's headers, passes or runtime.

`native` builds the code as plain C with no optimiser, and `library.h` spells out what builtins and sloppy operations
mean. `meaning` has those operations for tests that compute their answers in Python.
"""
