"""The info step. Corrupt bitcode can make LLVM abort or hang, so commands call this in a worker."""

from __future__ import annotations

from pathlib import Path

from rsbuild.compiler.ir.handover import hand_over
from rsbuild.compiler.ir.parse import parse
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.bitstream import damaged
from rsbuild.frontend.bitcode.container import Payload, payloads_in, read_file, script_name
from rsbuild.frontend.bitcode.exports import describe_script
from rsbuild.frontend.bitcode.legacy import upgrade
from rsbuild.model import limits
from rsbuild.model.script import ScriptInfo
from rsbuild.model.source_options import FIRST_64_BIT_API
from rsbuild.toolchain.llvm import Unit
from rsbuild.wording import printable


def read_script(path: Path, bits: int | None = None, content: bytes | None = None) -> tuple[ScriptInfo, str]:
    """What the script exports, and LLVM's print of its verified module.

    `bits` is the word size that the target needs. With None any will do, and a file that holds both gives 64.
    `content` is the file's, if it has been read.
    """
    try:
        payload = _select(payloads_in(path, read_file(path) if content is None else content), bits)
        source = upgrade(payload.content) if isinstance(payload.content, bytes) else payload.content
        text = _print(source)
        module = parse(text)
        if not {"e", "E"} & set(module.data_layout.split("-")) and isinstance(source, str):
            text = _print(f'target datalayout = "{payload.dialect.data_layout}" {source}')
            module = parse(text)
        info = describe_script(script_name(path), payload, module, source if isinstance(source, bytes) else None)
        hand_over(module, text)
        return info, text
    except RecursionError:
        raise InputError("the module nests types or constants too deeply", place=path) from None
    except InputError as error:
        raise InputError(error.message, error.note, error.place or path) from None


def _select(payloads: dict[int, Payload], bits: int | None) -> Payload:
    widest = payloads[max(payloads)]
    if bits is None or bits in payloads:
        return payloads[bits] if bits else widest
    if widest.dialect.language == "opencl":
        note = f"compile the source again with `-target {'spir64' if bits == 64 else 'spir'}`"
    elif bits == 64 and (widest.target_api or 0) < FIRST_64_BIT_API:
        note = f"compile the script for API {FIRST_64_BIT_API} or later, which writes 64-bit bitcode to bc64/"
    else:
        note = f"llvm-rs-cc writes the {bits}-bit bitcode to bc{bits}/; point src= at the folder that holds both"
    api = f" (target API {widest.target_api})" if widest.target_api else ""
    raise InputError(f"the target needs {bits}-bit bitcode, but this file is {widest.dialect.bits}-bit{api}", note)


def _print(source: bytes | str) -> str:
    try:
        with Unit(source) as unit:
            text = unit.text()
    except (RuntimeError, UnicodeDecodeError) as error:
        reason = _reason(error)
        raise damaged(reason) if isinstance(source, bytes) else InputError(f"the IR is not valid: {reason}") from None
    limits.check_size("the module, as text,", len(text), limits.TEXT_BYTES)
    return text


def _reason(error: Exception) -> str:
    """The first line of LLVM's complaint that says something."""
    message = error.object.decode(errors="replace") if isinstance(error, UnicodeDecodeError) else str(error)
    line = next((line for line in message.split("\n") if line and not line.endswith("parsing error")), "unknown fault")
    line = line.replace("<string>:", "line ", 1).replace(" error:", "", 1)
    return printable(line[:300])
