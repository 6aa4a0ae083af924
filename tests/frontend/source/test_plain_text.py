"""A script that is preprocessed without clang comes out as clang would have it."""

import random

import pytest

from rsbuild.frontend.source import library
from rsbuild.frontend.source.plain_text import preprocess_if_plain
from rsbuild.frontend.source.preprocess import preprocess
from rsbuild.frontend.source.tokens import split_tokens
from rsbuild.frontend.source.unit import MARKER
from tests.support.places import KERNELS

PLAIN = [
    "RS_KERNEL", "NULL", "bool", "true", "RS_VERSION", "trueish", "a_true", "1true", "1e+false", "-", ".", "(", " ",
    " ", "\t", "\n", "\n", "\r\n", '"// true"', '"\\"/*"', "'\"'", "'\\''", "// it's\n", "/* é\n' */", "/**/",
    "/*/ x */", "\n#pragma version(1)\n", "\n # pragma rs java_package_name(a.true) // b\n", "__attribute__",
    " N ", " M ", "\n#define N -1\n", "\n#define N\n", "\n#define M (true -NULL) // a\n",
]  # fmt: skip
ODD = [
    "\n#define a(b) b\n", "\n#define a a\n", "\n#define a b\n#define b c\n", "\n#define a b ## c\n",
    "\n#pragma once\n", "\n%:define a b\n", "__LINE__", " linux ", "// a \\\n b\n", "// a \\ \n b\n",
    "// a\r b\n", 'R"(")"', "'", "/*", "é", "a$true", "\n#pragma rs /*\n*/ b\n", "a /*\n*/ #pragma rs b\n",
]  # fmt: skip


def tokens(text):
    return [token[0] for token in split_tokens(MARKER.sub("", text))]


def agrees_with_clang(path):
    ours, clangs = (preprocess(path, (), defines, 24, 32) for defines in ((), ("UNUSED",)))
    return tokens(ours.text) == tokens(clangs.text) and ours.files == clangs.files


@pytest.mark.parametrize("seed", range(8))
def test_random_text(tmp_path, seed):
    rng, macros = random.Random(seed), library.macros(24, 32)
    texts = ("".join(rng.choices(PLAIN * 3 + ODD, k=12)) + "\n;\n" for _ in range(150))
    plain = [text for text in texts if preprocess_if_plain(text, macros)]
    assert len(plain) > 5 and preprocess_if_plain("".join(plain), macros)
    (path := tmp_path / "script.rs").write_bytes("".join(plain).encode())
    assert agrees_with_clang(path)


def test_the_prefix_of_a_literal_is_no_macro(tmp_path):
    text = "".join(f"#define {prefix} 3\n{prefix}'a' {prefix}\"a\" {prefix}\n" for prefix in ("L", "u", "U", "u8"))
    assert preprocess_if_plain(text, {})
    (path := tmp_path / "script.rs").write_text(text)
    assert agrees_with_clang(path)


def test_real_scripts():
    macros = library.macros(24, 32)
    plain = [path for path in KERNELS.glob("*.rs") if preprocess_if_plain(path.read_text(), macros)]
    assert len(plain) > 5
    assert all(map(agrees_with_clang, plain))


@pytest.mark.parametrize("text", ODD)
def test_anything_odd_is_left_to_clang(text):
    assert preprocess_if_plain(f"int a; {text} int b;", {}) is None
