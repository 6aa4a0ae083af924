"""Messages point into the author's own text, and use the author's own words."""

import codecs
import pickle

import pytest

from rsbuild.errors import InputError
from rsbuild.frontend.source.compile import compile_source
from rsbuild.frontend.source.diagnostics import SourceError
from rsbuild.model.source_options import SourceOptions
from tests.support.places import FIXTURES


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def compiled(tmp_path):
    def run(content, name="s.rs", **options):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return compile_source(path, (64,), SourceOptions(**options))[64]

    return run


@pytest.fixture
def refusal(compiled):
    def run(content, **options):
        with pytest.raises(SourceError) as raised:
            compiled(content, **options)
        return str(pickle.loads(pickle.dumps(raised.value)))  # as it comes back from a worker

    return run


def test_an_error_shows_its_place_and_its_line(refusal):
    assert refusal("int gain;\nvoid f() {\n\tlong  id = 1L; /* é */ id += radius;\n}\n").splitlines() == [
        "s.rs:3:31: error: use of undeclared identifier 'radius'",
        "    3 |     long  id = 1L; /* é */ id += radius;",
        "      |                                  ^",
    ]


def test_an_error_in_a_macro_is_at_its_use(refusal):
    assert refusal("#define SCALED(v) ((v) * scale)\nvoid f() { int a =  SCALED(3); }\n").startswith("s.rs:2:21: ")


def test_an_error_in_a_header_is_in_that_header(refusal, tmp_path):
    (tmp_path / "shared.rsh").write_text("\nstatic int one() { return uno; }\n")
    assert refusal('#include "shared.rsh"\n').startswith("shared.rsh:2:27: error: ")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("void f() { long n; n.x; }", "type 'long' is not"),
        ("void f() { id = 1; }", "undeclared identifier 'id'"),
        ("void f() { int4 i; float4 v = i; }", "'float4' with an expression of incompatible type 'int4'"),
        ("void f() { int4 i; float4 u; i += u; }", "'int4' and 'float4' are vectors of different types"),
        ("void f() { int4 i; long2 u; i += u; }", "a cast from 'long2' to 'int4' would keep the bits"),
        ("rs_allocation a; void f() { const int *p = a.p; }", "the `p` of an object can be tested"),
        ("void f(rs_allocation a) { goto end; rs_allocation b = a; end:; }", "put braces around"),
        ("void f() { int a = @3; }", "unexpected '@'"),
        ("int @x;", "unexpected '@'"),
        ("void f() { @try {} }", "unexpected '@'"),
        ("void f(int a) { for (int i in a) {} }", "expected ';' in a for statement"),
        ("void f() { int a = ^{ }; }", "expected an expression"),
        ("void f() { if (1) {", "this '{' is never closed"),
        ("void f() { blur(1); }", "function 'blur' is not declared"),
        ("void f() { rsgClearDepth(1); }", "graphics"),
        ("void f() { mix(1, 2); }", "float4 mix(float4, float4, float4); "),
        ("void f(rs_allocation a) { rsForEachWithOptions(a); }", "takes a kernel, any options"),
        ("float M_PI;", "RenderScript already has this name"),
        ("int __attribute__((kernel(1))) k(int v) { return v; }", "'kernel' attribute takes no arguments"),
        ('#include "lost.rsh"', "s.rs:1:10: error: cannot find the header 'lost.rsh'"),
        ('#include "s.rs"', "headers include one another without end"),
    ],
)
def test_nothing_of_how_a_script_is_compiled_shows(source, words, refusal):
    text = refusal(source + "\n", api=24)
    assert words in text
    for ours in (
        "Objective",
        "ARC",
        "long long",
        "__rs_",
        "__strong",
        "<stdin>",
        "<rsbuild>",
        "_Bool",
        "__attribute__(",
    ):
        assert ours not in text.replace(source, "")


def test_a_function_with_a_builtins_name_is_one_error(refusal):
    text = refusal("void step() {}\n")
    assert text.count("error:") == 1 and "redefinition of 'step'" in text and "already has this name" in text


def test_a_builtin_of_a_later_level_says_so(refusal):
    assert "needs API 24" in refusal("void f() { rsCreateAllocation_int(4); }\n", api=21)


def test_the_default_level_does_not_hide_a_broken_rule(refusal):
    source = "int RS_KERNEL k(int v) { return v; }\nvoid f(rs_allocation a) { rsForEach(k, a); rsForEach(k, a); }\n"
    assert refusal(source).count("needs 2 allocations") == 2


def test_a_long_line_is_cut_and_escapes_stay_text(refusal):
    text = refusal(f"void f() {{ {'1; ' * 200}oops; /* \x1b[31m */ {'2; ' * 200}}}\n")
    assert "oops" in text.splitlines()[1]
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) < 140


def test_a_misspelt_pragma_is_warned_of(compiled):
    (warning,) = compiled("#pragma rs_fp_relax\n").info.warnings
    assert warning.startswith("s.rs:1:1: warning: ")
    assert warning.endswith("did you mean rs_fp_relaxed?")


def test_a_loop_that_leaves_its_array_is_warned_of(compiled):
    warnings = compiled((FIXTURES / "faults" / "taps.rs").read_bytes()).info.warnings
    assert [warning.splitlines()[0] for warning in warnings] == [
        f"s.rs:{line}:41: warning: {kernel} reads element 9 of weights, whose elements are 0 to 8"
        for line, kernel in ((7, "blur"), (12, "plain"))
    ]


@pytest.mark.parametrize(
    ("loop", "warned"),
    [
        ("for (int i = 0; i < 8; i++) t[i] = t[7 - i];", False),
        ("for (int i = 0; i <= 8; i++) { t[i] = 0; i += n; }", False),
        ("for (int i = 0; i <= 8; i++) { if (i == n) break; t[i] = 0; }", False),
        ("int i = -1; while (i < 7) { i++; t[i] = 0; }", False),
        ("for (uint i = 0; i < 8; i++) t[i + 1] = 0;", True),
        ("for (int i = 7; i >= 0; i--) t[i - 1] = 0;", True),
    ],
)
def test_only_a_certain_overrun_is_warned_of(loop, warned, compiled):
    assert bool(compiled(f"int t[8];\nvoid f(int n) {{ {loop} }}\n").info.warnings) == warned


CLEAN = (
    "#pragma version(1)\n#define TWICE(v) \\\n  (2 * (v))\n// a comment\nint RS_KERNEL k(int v) { return TWICE(v); }\n"
)
SAVED = {
    "a byte order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "Latin-1": lambda text: text.replace("a comment", "größer, déjà").encode("latin-1"),
    "no last line break": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_how_a_file_was_saved_changes_nothing(way, compiled, refusal):
    assert compiled(SAVED[way](CLEAN)) == compiled(CLEAN)
    faulty = CLEAN.replace("(v); }", "(v) + w; }")
    assert refusal(SAVED[way](faulty)) == refusal(faulty)


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("main.rs", 'use std::io;\n\nfn main() {\n    println!("rs_allocation");\n}\n', "Rust"),
        ("lib.rs", "//! A crate.\npub mod blur;\n", "Rust"),
        ("tint.fs", "#version 300 es\nout vec4 colour;\nvoid main() { colour = vec4(1); }\n", "a GLSL shader"),
        ("old.fs", "precision mediump float;\nvoid main() { gl_FragColor = vec4(1); }\n", "a GLSL shader"),
        ("Program.fs", "module Program\n\nlet square x = x * x\n", "F#"),
    ],
)
def test_another_language_is_recognised(name, text, language, compiled):
    with pytest.raises(InputError, match=f"this is {language}, not RenderScript"):
        compiled(text, name)


def test_a_script_that_quotes_another_language_is_still_a_script(compiled):
    assert compiled("/*\nuniform float gain;\nfn main() {}\n*/\nfloat gain;\n").info.variables


def test_utf_16_is_named(compiled):
    with pytest.raises(InputError, match="saved as UTF-16"):
        compiled(CLEAN.encode("utf-16"))
