"""Runs built libraries on NumPy arrays: natively for `host`, and under emulation for every other target."""

from importlib.util import find_spec

from rsbuild.errors import InputError

if not all(map(find_spec, ("numpy", "PIL", "unicorn", "platformdirs", "tqdm"))):
    raise InputError(
        "running scripts needs the `run` extra, with NumPy and the emulator",
        'install rsbuild again with [run] after its path or name, as in: pip install ".[run]"',
    )
