"""What the link step needs for `flavor=java`: librsbuild.so's code, and the glue of each script's library."""

from __future__ import annotations

import hashlib
import tempfile
from pathlib import Path

from rsbuild.bindings.c import standalone
from rsbuild.bindings.c.tables import script_table
from rsbuild.bindings.java.natives import c_prototypes, native_symbols
from rsbuild.model.abi import tables
from rsbuild.model.abi.symbols import RUNTIME_FOR_INTRINSICS
from rsbuild.model.script import DataType, ScriptInfo, spelling
from rsbuild.model.target import Target
from rsbuild.toolchain import zig

SOURCE = Path(__file__).parents[2] / "runtime" / "jni" / "library.c"
_ON_LOAD, _REGISTER = "JNI_OnLoad", "rsbuild_register"
# The library has no variables but the script's, so these end where the linker says that .data and .bss do.
_LINKERS_ENDS = {"data_end": "_edata", "bss_end": "_end"}


def write_includes(folder: Path, target: Target) -> None:
    standalone.write_includes(folder, target)
    (folder / "natives.h").write_text(c_prototypes(), encoding="utf-8")


def compile_runtime(target: Target, out: Path) -> None:
    with tempfile.TemporaryDirectory() as includes:
        write_includes(Path(includes), target)
        zig.compile_c(SOURCE, out, target, [f"-I{includes}", "-fvisibility=default", "-fno-strict-aliasing"])


def runtime_exports(_: Target) -> list[str]:
    """For Java, for scripts' code, and for their glue."""
    return [*native_symbols(), "_Z*", *RUNTIME_FOR_INTRINSICS, _REGISTER]


def exports(_: ScriptInfo) -> list[str]:
    return [_ON_LOAD]


def glue_object(info: ScriptInfo, target: Target) -> bytes:
    """Goes before the script's object. When Java loads the library, it registers its tables."""
    from rsbuild.bindings.c import glue

    identities = [text.encode() for text in (signature(info), *info.bitcode_sha1s)]
    described = tables.SCRIPT_LIBRARY.row(
        version=tables.SCRIPT_LIBRARY_VERSION,
        name=info.name.encode(),
        identities=[*identities, 0],
        script=script_table(info, **(glue.BOUNDS | _LINKERS_ENDS)),
    )
    return glue.forwarding_object(_ON_LOAD, _REGISTER, described, target)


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
