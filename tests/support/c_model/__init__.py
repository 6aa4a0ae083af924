"""An independent answer to what C code computes, sloppy or not. It shares nothing with rsbuild, LLVM or clang.

pycparser reads the code, `expressions` and `statements` translate it to Python, and `meaning` does the arithmetic.
It knows as much C as the random kernels use, and raises an exception on anything else.
"""
