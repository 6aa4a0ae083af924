"""Makes this checkout's rsbuild the one that SCons imports, and its tool one that SCons finds by name."""

import sys

import SCons.Tool
from SCons.Node.FS import get_default_fs

top = get_default_fs().Top  # the global Dir() would make SCons look for every compiler that it knows
sys.path.insert(0, top.abspath)
SCons.Tool.DefaultToolpath.append(top.Dir("rsbuild/scons").abspath)
