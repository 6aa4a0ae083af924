"""Writes outputs so that nobody ever sees half of one, and nothing of the user's is lost.

`write_whole` is for files that rsbuild names and owns, and `write_output` for a path that the user gave.
Text is UTF-8 with \\n on every host.
"""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from rsbuild.errors import InputError

_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_STDOUT, _STDERR = 1, 2
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1, 2)  # seconds between attempts to replace a file that is in use


def write_whole(path: Path, content: bytes | str) -> None:
    """Afterwards `path` is a new file with all of `content`, or is what it was before."""
    with _writing(path):
        _replace(path, _encoded(content))


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuses, before any work is done, a path that is one of `inputs` or that `write_output` would refuse."""
    with _writing(path):
        status = _status(path)
        if status is None:
            if not (folder := path.resolve().parent).is_dir():
                raise InputError(f"there is no such folder as {folder}", "create it, or name another file", path)
        elif stat.S_ISDIR(status.st_mode):
            raise InputError("this is a folder", "name a file to write", path)
        elif stat.S_ISREG(status.st_mode):
            if any(same_file(path, source) for source in inputs):
                raise InputError("this file is also an input, and would be lost", "name another file to write", path)
            # The system lets the superuser write to any file, but its mode still says what its owner wants.
            if not (status.st_mode & _ANYONE_WRITES and os.access(path, os.W_OK)):
                raise InputError("this file is read-only", "make it writable, or name another file", path)


def write_output(path: Path, content: bytes | str) -> None:
    """Writes through links, pipes and devices. A file keeps its mode and its owner, and a read-only one is refused."""
    check_output(path)
    data = _encoded(content)
    with _writing(path):
        status = _status(path)
        if status is None:
            _replace(path.resolve(), data)
        elif (descriptor := _inherited_descriptor(path, status)) is not None:
            sys.stdout.flush()  # what was printed before comes first
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(data)
        elif not stat.S_ISREG(status.st_mode):
            path.write_bytes(data)
        elif _is_replaceable(path.resolve(), status):
            _replace(path.resolve(), data, stat.S_IMODE(status.st_mode))
        else:
            _overwrite(path, data, status.st_size)


def typed_path(text: str) -> Path:
    """A path from inside an argument, as in `src=~/app`, where the shell may have left the `~` alone."""
    try:
        return Path(text).expanduser()
    except RuntimeError:
        if os.path.lexists(Path(text).parts[0]):
            return Path(text)
        note = "write the path in full, or start it with ./ if the ~ is part of a name"
        raise InputError(f"there is no home folder for {Path(text).parts[0]}", note, text) from None


def same_file(first: Path, second: Path) -> bool:
    """Whether two paths lead to one file, or will once it is written."""
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write this file: {error.strerror}", place=path) from None


def _encoded(content: bytes | str) -> bytes:
    return content.encode(errors="surrogateescape") if isinstance(content, str) else content


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _inherited_descriptor(path: Path, status: os.stat_result) -> int | None:
    """The open stream that `path` stands for. Opening it again would empty a file that the shell appends to."""
    if path.parent in (Path("/dev/fd"), Path("/proc/self/fd")):
        return int(path.name)
    if not status.st_ino:  # on Windows, NUL and all pipes have the number 0
        return None
    return next((n for n in (_STDOUT, _STDERR) if os.path.samestat(status, os.fstat(n))), None)


def _is_replaceable(path: Path, status: os.stat_result) -> bool:
    """Whether a new file can take this one's place with no difference but its content."""
    ours = sys.platform == "win32" or (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())
    mounted = status.st_dev != path.parent.stat().st_dev  # as a single file is, into a container
    return ours and not mounted and status.st_nlink == 1 and os.access(path.parent, os.W_OK)


def _replace(path: Path, data: bytes, mode: int | None = None) -> None:
    partial = path.parent / f".{os.urandom(8).hex()}.partial"
    try:
        if mode is not None:
            partial.touch(mode)  # a private file's new content is private from the start
            partial.chmod(mode)  # touch() obeys the umask
        partial.write_bytes(data)
        _rename(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise


def _rename(partial: Path, path: Path) -> None:
    """Windows refuses while anyone has either file open, as another build or a virus scanner may for a moment."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(pause)
    partial.replace(path)


def _overwrite(path: Path, data: bytes, old_size: int) -> None:
    """Writes what goes past the old end first, so that a full disk leaves the old content whole."""
    try:
        with path.open("ab") as stream:
            stream.write(data[old_size:])
    except BaseException:
        os.truncate(path, old_size)
        raise
    with path.open("r+b") as stream:
        stream.write(data[:old_size])
        stream.truncate(len(data))
