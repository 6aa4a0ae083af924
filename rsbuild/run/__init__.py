"""Runs built libraries on NumPy arrays: natively for `host`, and under emulation for every other target."""

from importlib.util import find_spec

from rsbuild.errors import InputError

if _missing := [
    name for name in ("numpy", "PIL", "unicorn", "filelock", "platformdirs", "tqdm") if not find_spec(name)
]:
    raise InputError(f"running scripts needs {', '.join(_missing)}", "install them with: pip install 'rsbuild[run]'")
