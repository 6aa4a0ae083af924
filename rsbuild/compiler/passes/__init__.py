"""Transformations of the IR model, one to a file. `rsbuild.compiler.lower` lists them in order."""
