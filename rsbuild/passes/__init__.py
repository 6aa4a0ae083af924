"""Transformations of the IR model, one to a file. `rsbuild.lower` lists them in order."""
