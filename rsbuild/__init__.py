"""Turns RenderScript and OpenCL bitcode into checked, vectorised libraries for every Android ABI."""

import importlib

__version__ = "0.1.0"

# The Python API needs NumPy, so each of its names is imported on first use.
_HOMES = {
    "load": "loading", "Script": "script", "Allocation": "arrays", "Element": "objects", "Sampler": "objects",
    "ArgumentError": "errors", "Fault": "errors", "ScriptError": "errors", "Frame": "frames",
}  # fmt: skip

TYPE_CHECKING = False  # importing `typing` would cost more than all the rest
if TYPE_CHECKING:
    from rsbuild import intrinsics as intrinsics
    from rsbuild.api.arrays import Allocation as Allocation
    from rsbuild.api.errors import ArgumentError as ArgumentError
    from rsbuild.api.errors import Fault as Fault
    from rsbuild.api.errors import ScriptError as ScriptError
    from rsbuild.api.frames import Frame as Frame
    from rsbuild.api.loading import load as load
    from rsbuild.api.objects import Element as Element
    from rsbuild.api.objects import Sampler as Sampler
    from rsbuild.api.script import Script as Script


def __getattr__(name: str) -> object:
    if name == "intrinsics":
        return importlib.import_module("rsbuild.intrinsics")
    if name not in _HOMES:
        raise AttributeError(f"module 'rsbuild' has no attribute {name!r}")
    return getattr(importlib.import_module(f"rsbuild.api.{_HOMES[name]}"), name)
