"""Compiles OpenCL C 1.2 to SPIR. It shares the RenderScript pipeline's stages, but needs no rewriting and no rules."""
