"""Runs the operations for which LLVM calls our helpers, on each target, against exact answers."""

import numpy as np
import pytest

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.projects import TRIPLES

LLVM_TYPES = {"f2": "half", "f4": "float", "f8": "double", "i4": "i32", "u4": "i32", "i8": "i64", "u8": "i64"}
DIVISIONS = [(f"{'s' if t[0] == 'i' else 'u'}{op}", t) for op in ("div", "rem") for t in ("i4", "u4", "i8", "u8")]
CONVERSIONS = [
    *((op, t, f) for op, t in (("sitofp", "i8"), ("uitofp", "u8")) for f in ("f4", "f8")),
    *((op, f, t) for op, t in (("fptosi", "i8"), ("fptoui", "u8")) for f in ("f4", "f8")),
    *(("fpext", "f2", f) for f in ("f4", "f8")),
    *(("fptrunc", f, "f2") for f in ("f4", "f8")),
]


def module(bits):
    """Cells are integers, so that only the operation under test sees a float."""
    kernels = {}
    for op, kind in DIVISIONS:
        t = LLVM_TYPES[kind]
        kernels[f"{op}_{kind}"] = (t, f"{t} %a, {t} %b", f"%r = {op} {t} %a, %b")
    for op, source, result in CONVERSIONS:
        s, r, s_bits, r_bits = (
            LLVM_TYPES[source],
            LLVM_TYPES[result],
            f"i{int(source[1]) * 8}",
            f"i{int(result[1]) * 8}",
        )
        body = f"%x = bitcast {s_bits} %a to {s}\n%y = {op} {s} %x to {r}\n%r = bitcast {r} %y to {r_bits}"
        kernels[f"{source}_to_{result}"] = (r_bits, f"{s_bits} %a", body)
    lines = [f'target triple = "{TRIPLES[bits]}"']
    lines += [f"define {t} @{name}({given}) {{\n{body}\nret {t} %r\n}}" for name, (t, given, body) in kernels.items()]
    lines += [f'!{n} = !{{!"{text}"}}' for n, text in enumerate(["0", "35", "root", *kernels])]
    lines.append(r"!\23rs_export_foreach_name = !{" + ", ".join(f"!{n + 2}" for n in range(len(kernels) + 1)) + "}")
    lines.append(r"!\23rs_export_foreach = !{!0" + ", !1" * len(kernels) + "}")
    return "\n".join(lines) + "\n"


@pytest.fixture(scope="module", params=["armv7", "armv7-neon", "x86", "x86_64"])
def run(request, tmp_path_factory):
    source = tmp_path_factory.mktemp("helpers") / "helpers.ll"
    source.write_text(module(find_target(request.param).bits))
    script = rsbuild.load(source, target=request.param)

    def run(kernel, result, *inputs):
        out = np.zeros(len(inputs[0]), result)
        script.foreach(kernel, *(x.view(f"i{x.itemsize}") for x in inputs), out=out.view(f"i{out.itemsize}"))
        return out

    return run


def integers(kind, seed):
    """Of every length, and those that lie next to powers of two and to a float's rounding ties."""
    chance, size = np.random.default_rng(seed), int(kind[1]) * 8
    values = [
        int(x) >> int(n)
        for x, n in zip(chance.integers(0, 2**size, 1500, "u8"), chance.integers(0, size, 1500), strict=True)
    ]
    values += [
        (1 << n) + (tie << max(n - 24, 0)) + step for n in range(size) for tie in (0, 1, 3) for step in (-1, 0, 1)
    ]
    values += [-x for x in values]
    return chance.permutation(np.array([x % 2**size for x in values], f"u{kind[1]}").view(kind))


@pytest.mark.parametrize(("op", "kind"), DIVISIONS)
def test_division(run, op, kind):
    a, b = integers(kind, 1), integers(kind, 2)
    b[(b == 0) | ((a == np.iinfo(kind).min) & (b + 1 == 0))] = 7
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    quotients = [abs(n) // abs(d) * (-1 if (n < 0) != (d < 0) else 1) for n, d in pairs]
    expected = quotients if "div" in op else [n - q * d for (n, d), q in zip(pairs, quotients, strict=True)]
    assert run(f"{op}_{kind}", kind, a, b).tolist() == expected


def samples(source, result):
    halves = np.arange(2**16, dtype="u2").view("f2")
    if source == "f2":
        return halves
    if result == "f2":  # every fifth tie between two halves, its neighbours, and the extremes
        finite = halves[:0x7C00].astype(source)
        ties = np.append((finite[:-1] + finite[1:])[::5] / 2, 65520).astype(source)
        extremes = np.array([0, 1e-40, 1, 65504, 65536, 1e30, np.inf, np.nan], source)
        values = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), extremes])
        return np.concatenate([values, -values])
    return integers(source, 3) if source[0] != "f" else (integers(result, 4) * 0.999).astype(source)


@pytest.mark.parametrize(("op", "source", "result"), CONVERSIONS)
def test_conversion(run, op, source, result):
    values = samples(source, result)
    with np.errstate(over="ignore", invalid="ignore"):
        expected = values.astype(result)
        got = run(f"{source}_to_{result}", result, values)
        np.testing.assert_array_equal(got, expected)
        numbers = ~np.isnan(expected)
        np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))
