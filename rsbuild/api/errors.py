"""The ways in which running a script fails."""

from rsbuild.errors import Error, InputError


class ArgumentError(InputError, ValueError):
    """A value, shape or cell size that the script cannot take."""


class UnknownNameError(ArgumentError, KeyError):
    """The script exports nothing of that name."""


class UnsetError(ArgumentError):
    """A call needs an allocation that no variable holds."""


class ScriptError(Error, RuntimeError):
    """The script made a call that RenderScript forbids, or memory ran out."""

    exit_status = 1


class Fault(Error, RuntimeError):
    """The script's code crashed. `address` is the one that it could not use, or else that of the instruction."""

    exit_status = 1
    address = 0
