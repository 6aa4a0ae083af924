"""Finds the bitcode that a user means by a file, a folder or a script's source."""

from __future__ import annotations

import warnings
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.frontend.discovery import find_script, find_scripts
from rsbuild.wording import suggestion

_CHECKOUT_SECONDS = 10  # files that one checkout or installation wrote are this close in age


def find_bitcode(source: Path, bits: int) -> Path:
    """The file for this word size; failing that, one whose reading will say what is wrong."""
    if source.suffix == ".rs" and source.is_file():
        files = _compiled_from(source)
    elif source.is_dir():
        scripts = find_scripts(source)
        files, *others = scripts.values()
        if others:
            raise InputError("this folder holds several scripts", f"name the file of one: {', '.join(scripts)}", source)
    elif not source.exists():
        near = [path.name for path in source.parent.glob("*.*")]
        raise InputError("there is no such file", suggestion(source.name, near) if 0 < len(near) < 12 else "", source)
    else:
        folder = source.absolute().parent
        twin = folder.parent / f"bc{bits}" / source.name
        return twin if folder.name in ("bc32", "bc64") and folder.name != f"bc{bits}" and twin.is_file() else source
    return files.get(bits) or next(iter(files.values()))


def each_script(source: Path) -> list[Path]:
    """A file for each script of a folder that holds several, or else `source` itself."""
    if source.is_dir() and len(scripts := find_scripts(source)) > 1:
        return [files[max(files)] for files in scripts.values()]
    return [source]


def _compiled_from(source: Path) -> dict[int, Path]:
    """Looks below the source's folder, and then where Gradle puts what it makes from a module's `src`."""
    gradle = [folder.with_name("build") for folder in source.absolute().parents if folder.name == "src"][:1]
    for folder in (source.parent, *filter(Path.is_dir, gradle)):
        if files := find_script(folder, source.stem.lower()):
            if source.stat().st_mtime > min(path.stat().st_mtime for path in files.values()) + _CHECKOUT_SECONDS:
                warnings.warn(f"{source} is newer than its bitcode, and rsbuild reads only the bitcode", stacklevel=1)
            return files
    note = "rsbuild does not compile .rs files: run llvm-rs-cc, or name the .bc or *BitCode.java file that it made"
    raise InputError("there is no bitcode for this script below its folder, nor in Gradle's build folder", note, source)
