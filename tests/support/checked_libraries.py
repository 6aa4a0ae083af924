"""Makes real libraries and packages for the tests of `rsbuild check`, and runs the command on them."""

import contextlib
import io
import json
import os
import struct
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import jsonschema
from elftools.elf.elffile import ELFFile

from rsbuild import cli
from rsbuild.api.cache import built_library
from rsbuild.check.reports import SCHEMA
from rsbuild.model.configuration import Configuration
from rsbuild.toolchain import zig
from rsbuild.toolchain.target_files import find_target
from tests.support.places import FIXTURES

TRIPLES = {
    "armeabi-v7a": "armv7a-linux-androideabi21",
    "arm64-v8a": "aarch64-linux-android21",
    "x86": "i686-linux-android21",
    "x86_64": "x86_64-linux-android21",
}
ABIS = tuple(TRIPLES)
ARM, ARM64, X86, X64 = ABIS
SOURCE = "int counter = 1; int *where = &counter; int next(void) { return ++*where; }"
PAGES_4K = "-z max-page-size=4096 -z common-page-size=4096"
_LINK = "-shared --hash-style=both -z max-page-size=16384 -z common-page-size=16384 -z noexecstack -z now"
_FILE_NAME = "?" * 64  # a SONAME that `put` and `archive` replace with the name of the file
_VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))


@cache
def _compile(abi, source, flags):
    arguments = [f"--target={TRIPLES[abi]}", "-fPIC", "-O1", "-w", "-fno-builtin", "-nostdinc", *flags.split()]
    return zig.run("clang", [*arguments, "-c", "-xc", "-", "-o", "-"], source).require_success().output


@cache
def library(abi=ARM64, source=SOURCE, *, name=_FILE_NAME, cc="", ld="", needs=(), versions=""):
    """The bytes of a library that is clean, unless the arguments spoil it. `needs` holds names or libraries."""
    with tempfile.TemporaryDirectory() as scratch:
        inputs = [_compile(abi, source, cc), *(library(abi, "", name=n) if isinstance(n, str) else n for n in needs)]
        arguments = [put(Path(scratch, f"input{number}"), data) for number, data in enumerate(inputs)]
        arguments += [f"--soname={name}"] * bool(name)
        arguments += [f"--version-script={put(Path(scratch, 'versions'), versions)}"] * bool(versions)
        out = Path(scratch, "out")
        zig.run("ld.lld", [*_LINK.split(), *ld.split(), *arguments, "-o", out]).require_success()
        return out.read_bytes()


def calling(*names):
    """Source that imports these functions."""
    declarations = "".join(f'void f{n}(void) __asm__("{name}");' for n, name in enumerate(names))
    return declarations + f"void use(void) {{ {''.join(f'f{n}();' for n in range(len(names)))} }}"


def defining(*names):
    functions = {f"d{name.encode().hex()}": name for name in names}
    return "".join(f'void {f}(void) __asm__("{name}"); void {f}(void) {{}}' for f, name in functions.items())


def script_source(variables=("a", "b"), *, reduce="exportReduceCount: 0\n", tail="", extra="", text=None):
    """C for a script library with one kernel, as an SDK of any age might have built it."""
    names = "".join(f"{name}\n" for name in variables)
    text = text or (
        f"exportVarCount: {len(variables)}\n{names}exportFuncCount: 0\n"
        f"exportForEachCount: 2\n0 - root\n35 - blur\n{reduce}objectSlotCount: 0\n{tail}"
    )
    data = "".join(f"int {name} = 1;" for name in variables)
    return f'{data} const char info[] __asm__(".rs.info") = {json.dumps(text)}; {defining("blur.expand")} {extra}'


def bitcode(name, bits):
    return FIXTURES / "conformance" / f"bc{bits}" / f"{name}.bc"


@cache
def built(abi=ARM64, name="object_lifetime"):
    """The bytes of a script library that rsbuild has built."""
    target = find_target(abi)
    return built_library(bitcode(name, target.bits), Configuration(target))[0].read_bytes()


class Editor:
    """Changes fields of a library. pyelftools' own reader finds them, not the one under test."""

    def __init__(self, data):
        self.data = bytearray(data)
        self.elf = ELFFile(io.BytesIO(data))

    def _change(self, layout, offset, fields):
        record = layout.parse(bytes(self.data[offset : offset + layout.sizeof()]))
        for name, value in fields.items():
            value = value(record[name]) if callable(value) else value
            record[name] = type(record[name])(**{**record[name], **value}) if isinstance(value, dict) else value
        self.data[offset : offset + layout.sizeof()] = layout.build(record)
        return bytes(self.data)

    def header(self, **fields):
        return self._change(self.elf.structs.Elf_Ehdr, 0, fields)

    def segment(self, kind, which=0, **fields):
        index = [n for n, segment in enumerate(self.elf.iter_segments()) if segment["p_type"] == kind][which]
        return self._change(self.elf.structs.Elf_Phdr, self.elf["e_phoff"] + index * self.elf["e_phentsize"], fields)

    def section(self, name, **fields):
        offset = self.elf["e_shoff"] + self.elf.get_section_index(name) * self.elf["e_shentsize"]
        return self._change(self.elf.structs.Elf_Shdr, offset, fields)

    def _entry(self, table, layout, index, fields):
        return self._change(layout, self.elf.get_section_by_name(table)["sh_offset"] + index * layout.sizeof(), fields)

    def symbol(self, name, **fields):
        names = [symbol.name for symbol in self.elf.get_section_by_name(".dynsym").iter_symbols()]
        return self._entry(".dynsym", self.elf.structs.Elf_Sym, names.index(name), fields)

    def tag(self, name, **fields):
        tags = [tag["d_tag"] for tag in self.elf.get_section_by_name(".dynamic").iter_tags()]
        return self._entry(".dynamic", self.elf.structs.Elf_Dyn, tags.index(name), fields)

    def relocation(self, **fields):
        return self._entry(".rela.dyn", self.elf.structs.Elf_Rela, 0, fields)


def _named(content, name):
    if isinstance(content, str):
        return content.encode()
    soname = os.fsencode(name).ljust(len(_FILE_NAME), b"\0")
    return content.replace(_FILE_NAME.encode(), soname) if content.startswith(b"\x7fELF") else content


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_named(content, path.name))
    return path


def folder(path, files):
    for name, content in files.items():
        put(path / name, content)
    return path


def archive(members, *, align=None, shift=0):
    """A zip file's bytes. With `align`, members are stored, `shift` bytes past such a boundary; else deflated."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as writer:
        for name, content in members.items() if isinstance(members, dict) else members:
            member = zipfile.ZipInfo(name)
            member.compress_type = zipfile.ZIP_STORED if align else zipfile.ZIP_DEFLATED
            if align:
                padding = (shift - (stream.tell() + 30 + len(name.encode()) + 4)) % align
                member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
            writer.writestr(member, _named(content, name.rpartition("/")[2]))
    return stream.getvalue()


def manifest(name):
    return (FIXTURES / "manifests" / name).read_bytes()


def run(*arguments):
    """The exit status, the output and the errors of `rsbuild check`."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = cli.main(["check", *map(str, arguments)])
        except SystemExit as stop:
            status = stop.code
    return status, out.getvalue(), err.getvalue()


class Report:
    """The JSON report, held to its schema."""

    def __init__(self, *arguments):
        self.status, out, err = run(*arguments, "--json")
        assert not err
        self.json = json.loads(out)
        _VALIDATOR.validate(self.json)
        assert self.json["passed"] == (self.status == 0)
        self.findings = self.json["findings"]
        self.rules = {finding["rule"] for finding in self.findings}
        self.severities = {finding["rule"]: finding["severity"] for finding in self.findings}
        self.messages = [finding["message"] for finding in self.findings]
        self.members = {(finding["rule"], finding["member"]) for finding in self.findings}
        self.symbols = {(f["rule"], symbol["name"]) for f in self.findings for symbol in f["symbols"]}
        self.diff = [line for finding in self.findings for line in finding["diff"]]
        self.unusable = " ".join(problem["message"] for problem in self.json["unusable"])

    @property
    def clean(self):
        return self.status == 0 and not self.findings
