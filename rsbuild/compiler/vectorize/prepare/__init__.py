"""Rewrites a cell into the plain form that the analyses read. `widen.py` runs the passes in order.

docs/architecture.md says what each file is for.

The result still does the work of one cell. Only the vector loop is built from it: the scalar row keeps LLVM's code.
"""
