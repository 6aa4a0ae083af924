"""Turns RenderScript and OpenCL bitcode into checked, vectorised libraries for every Android ABI."""

__version__ = "0.1.0"
