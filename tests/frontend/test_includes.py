"""The scan for headers finds what the preprocessor would, however the file is saved."""

import pytest

from rsbuild.frontend.discovery import find_scripts
from rsbuild.frontend.includes import find_headers


def found(tmp_path, text, files, **keywords):
    for name, content in {"src/a.rs": text, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    headers = find_headers(tmp_path / "src/a.rs", [tmp_path / "more"], **keywords)
    return {path.resolve().relative_to(tmp_path).as_posix() for path in headers.values()}


@pytest.mark.parametrize(
    "text",
    [
        b'\xef\xbb\xbf#include "h.rsh"',
        b"// caf\xe9\r\n  #  include<h.rsh>\r\n",
        b'int a;\r#include "h.rsh"\r',
        b'/* why */ #inc\\\nlude /* that */ "h.rsh"',
        b'const char *s = "/*";\n#include "h.rsh"\n/* */',
        b'#if __has_include("h.rsh")\n#endif',
        b'#define NAME "h.rsh"\n#include NAME',
    ],
)
def test_spellings(tmp_path, text):
    assert found(tmp_path, text, {"src/h.rsh": b""}) == {"src/h.rsh"}


def test_comments_include_nothing(tmp_path):
    assert found(tmp_path, b'/*\n#include "h.rsh"\n*/\n// #include "h.rsh"', {"src/h.rsh": b""}) == set()


def test_the_nearest_header_wins_and_cycles_end(tmp_path):
    files = {"more/sub/one.rsh": b'#include "two.rsh"', "more/sub/two.rsh": b'#include "../sub/one.rsh"'}
    assert found(tmp_path, b'#include "sub/one.rsh"', files | {"src/two.rsh": b""}) == set(files)


def test_a_folders_rust_files_and_shaders_are_no_scripts(tmp_path):
    (tmp_path / "main.rs").write_text("fn main() {}\n")
    (tmp_path / "tint.fs").write_text("precision mediump float;\nvoid main() { gl_FragColor = vec4(1.0); }\n")
    (tmp_path / "Blur.rs").write_text("#pragma version(1)\n")
    assert find_scripts(tmp_path) == {"blur": {32: tmp_path / "Blur.rs", 64: tmp_path / "Blur.rs"}}
