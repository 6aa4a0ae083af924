"""What the link step needs for `flavor=java`: librsbuild.so's code, and the glue of each script's library."""

from __future__ import annotations

import hashlib
import tempfile
from pathlib import Path

from rsbuild.bindings.c import standalone
from rsbuild.bindings.c.tables import Table, script_table
from rsbuild.bindings.java.natives import c_prototypes, native_symbols
from rsbuild.model.abi import tables
from rsbuild.model.abi.symbols import HAS_CELL, IS_SET, RUNTIME_FOR_INTRINSICS, SPARE_CELL
from rsbuild.model.script import DataType, ScriptInfo, spelling
from rsbuild.model.target import Target
from rsbuild.toolchain import zig

SOURCE = Path(__file__).parents[2] / "runtime" / "jni" / "library.c"
_ON_LOAD, _REGISTER = "JNI_OnLoad", "rsbuild_register"
# The library has no variables but the script's, so these end where the linker says that .data and .bss do.
_LINKERS_ENDS = {"data_end": "_edata", "bss_end": "_end"}
_CHECKED = "checked:"  # begins the symbols of the checked copy, whose variables follow the others
_CHECKED_STARTS_AS_ENDS = {f"{section}_end": f"{_CHECKED}rsbuild_{section}" for section in ("data", "bss")}


def write_includes(folder: Path, target: Target) -> None:
    standalone.write_includes(folder, target)
    (folder / "natives.h").write_text(c_prototypes(), encoding="utf-8")


def compile_runtime(target: Target, out: Path) -> None:
    with tempfile.TemporaryDirectory() as includes:
        write_includes(Path(includes), target)
        zig.compile_c(SOURCE, out, target, [f"-I{includes}", "-fvisibility=default", "-fno-strict-aliasing"])


def runtime_exports(_: Target) -> list[str]:
    """For Java, for scripts' code, and for their glue."""
    return [*native_symbols(), "_Z*", IS_SET, HAS_CELL, SPARE_CELL, *RUNTIME_FOR_INTRINSICS, _REGISTER]


def exports(_: ScriptInfo) -> list[str]:
    return [_ON_LOAD]


def glue_object(info: ScriptInfo, target: Target, checked: Table | int = 0) -> bytes:
    """Goes before the script's object. When Java loads the library, it registers its tables."""
    from rsbuild.bindings.c import glue

    identities = [text.encode() for text in (signature(info), *info.bitcode_sha1s)]
    ends = _CHECKED_STARTS_AS_ENDS if checked else _LINKERS_ENDS
    described = tables.SCRIPT_LIBRARY.row(
        version=tables.SCRIPT_LIBRARY_VERSION,
        name=info.name.encode(),
        identities=[*identities, 0],
        script=script_table(info, glue.BOUNDS | ends),
        checked=checked,
    )
    return glue.forwarding_object(_ON_LOAD, _REGISTER, described, target)


def with_checked_copy(code: bytes, checked_code: bytes, info: ScriptInfo, target: Target) -> list[bytes]:
    """The objects of a library with both, in the order of the link. To the runtime they are two scripts."""
    from rsbuild.bindings.c import glue
    from rsbuild.toolchain.symbols import set_apart

    table = _for_checked_copy(script_table(info, glue.BOUNDS | _LINKERS_ENDS))
    copy = set_apart([glue.marking_object(target), checked_code], _CHECKED, keep=())
    return [glue_object(info, target, table), code, *copy]


def _for_checked_copy(table: Table) -> Table:
    def renamed(word: int | str | bytes | Table) -> int | str | bytes | Table:
        if isinstance(word, str):
            return word if word in _LINKERS_ENDS.values() else _CHECKED + word
        return word if isinstance(word, int | bytes) else _for_checked_copy(word)

    return list(map(renamed, table))


def signature(info: ScriptInfo) -> str:
    """Changes with every slot, name and type that a generated class relies on, and is the same for both word sizes."""
    lines = [f"variable {v.name} {_spelled(v.type)}" for v in info.variables]
    lines += [f"invokable {f.name} {[_spelled(p.type) for p in f.parameters]}" for f in info.invokables]
    for k in info.kernels:
        lines.append(
            f"kernel {k.name} {k.signature:d} {[t and _spelled(t) for t in (*k.inputs, k.output, k.user_data)]}"
        )
    lines += [f"reduction {r.name} {[_spelled(type) for type in (*r.inputs, r.result)]}" for r in info.reductions]
    return hashlib.sha1("\n".join(lines).encode(), usedforsecurity=False).hexdigest()


def _spelled(type: DataType) -> str:
    fields = "".join(f" {field.name}: {_spelled(field.type)};" for field in type.fields)
    return f"{spelling(type)} {{{fields}{_spelled(type.pointee) if type.pointee else ''}}}"
