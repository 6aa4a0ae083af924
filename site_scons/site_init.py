"""Makes this checkout's rsbuild the one that SCons imports, and its tool one that SCons finds by name."""

import sys

import SCons.Tool
from SCons.Script import Dir

sys.path.insert(0, Dir("#").abspath)
SCons.Tool.DefaultToolpath.append(Dir("#rsbuild/scons").abspath)
