"""Marks for the tests that cannot apply on every system. `conftest.py` skips those that ask for the target `host`."""

import sys

import pytest

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links, pipes, modes, signals or a shell")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc, limits or capabilities")
