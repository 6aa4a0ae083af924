"""Compiles RenderScript and OpenCL C source with clang."""
