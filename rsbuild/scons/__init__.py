"""rsbuild's SCons tool, named `renderscript`, and the complete build that `scons` and `rsbuild build` run."""
