"""Rewrites a cell into the plain form that the analyses read. `widen.py` runs the passes in this order:

    long_cells   fixes the size of arrays, and later takes an input that numbers the columns for x
    call_outs    cuts off the paths that only the scalar row can take
    scalarize    copies the cell, and splits the short vectors that `packing` does not keep whole
    pointer_choices  splits a load through a choice of pointers
    modes        fixes a flag, where each of its settings is to have its own loop
    promote      keeps bytes and shorts in 32-bit lanes
    idle_limits  drops the clamps and masks that `ranges` shows to do nothing
    invariants   computes once what LLVM had to load again
    reductions   gives each lane its own `total`, also of what is only `overwritten`
    histograms   counts atomic additions in a private table
    private      gives each lane its own local arrays

The result still does the work of one cell. Only the vector loop is built from it: the scalar row keeps LLVM's code.
"""
