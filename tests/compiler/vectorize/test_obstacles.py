"""Each reason for which a kernel stays scalar, in the report's own words."""

import re

import pytest

import rsbuild
from rsbuild.compiler import lower
from rsbuild.compiler.ir.parse import parse
from rsbuild.frontend.bitcode.read import read_script
from rsbuild.model.options import Options
from rsbuild.toolchain.target_files import find_target
from tests.support.scripts import write_bitcode, write_script

PRELUDE = """
rs_allocation picture;
int *numbers;
int *others;
int width;
int total;
typedef struct Large { int a[100]; } Large;
"""
IN_C = {
    "it calls rsDebug(const char*, int)": 'rsDebug("cell", in);',
    "it uses a volatile variable": "in += *(volatile int *)&width;",
    "it uses a memory fence": "__atomic_thread_fence(5);",
    "it calls a function through a pointer": "in = ((int (*)(int))numbers)(in);",
    "it has an array of variable length": "for (int i = 0; i < 99; i++) { int a[in]; a[i] = in; in = a[total]; }",
    "what it does is undefined": "__builtin_unreachable();",
    "the size of one of its local variables is not known in advance": (
        "for (int i = 0; i < width; i++) { int *a = __builtin_alloca(in); a[i] = in; in = a[total]; }"
    ),
    "its local arrays are too large to keep a copy for each lane": "int a[9000]; a[width] = in; in = a[total];",
    "a goto jumps into one of its loops": (
        "if (in & 1) goto inside; while (in < width) { in = in * in + numbers[in]; inside: in += others[in]; }"
    ),
    "its branches nest too deeply": "".join(
        f"if (numbers[in + {n}] > in) {{ in += others[in] + {n}; " for n in range(110)
    )
    + "} in *= in;" * 110,
    "it is more than 5000 instructions long": "in = in * in ^ in >> 3;" * 1700,
    "vectors would gain too little: 3 reads of `numbers` are made lane by lane, as their places vary": (
        "in = numbers[numbers[numbers[in]]];"
    ),
    "it copies a handle, in a kernel that also stores or creates one": "rsSetObject(&picture, picture);",
    "it may call out of the script after it has written to memory": (
        'total = total * 3 + in; if (total == 7) rsDebug("seven", in);'
    ),
    "a loop in it writes to memory that other cells may use": (
        "for (int i = 0; i < width; i++) numbers[in + i] += numbers[i];"
    ),
    "what it does depends on memory that earlier cells may have changed": (
        "total = total * 3 + in; if (total > 9) in = numbers[in] / in;"
    ),
    "it writes through one pointer and reads through another, neither with known bounds": (
        "numbers[in] = others[in * in];"
    ),
    "it uses a pointer that may reach its own output": "rsAtomicInc(&numbers[(in + total++) & 255]);",
    "it keeps the address of a local variable or of its accumulator": "in += (int)(long)&in;",
    "one of its pointers is sometimes to a local variable and sometimes not": (
        "int a[9]; a[width] = in; in = (in & 1 ? a : numbers)[total];"
    ),
    "it writes to too many places that may overlap": "".join(
        f"numbers[x * {n}] = others[x * {n}];" for n in range(1, 30)
    ),
    "it copies a large block of memory": "((Large *)numbers)[x] = ((Large *)others)[x];",
}


def verdict(path, target="arm64"):
    info, text = read_script(path)
    lower.expand(module := parse(text), info)
    lower.internalize(module, info)
    report = lower.lower(module, info, find_target(target), Options(), None).report
    return re.sub(r" \(k\.rs:[\d, ]+\)", "", report)


def kernel(folder, body, bits=64, **options):
    source = f"{PRELUDE}int RS_KERNEL k(int in, uint x) {{\n    {body}\n    return in;\n}}\n"
    return write_bitcode(folder / "k.ll", source, bits, **options)


@pytest.mark.parametrize("reason", list(IN_C))
def test_the_report_gives_the_reason(reason, tmp_path):
    assert verdict(kernel(tmp_path, IN_C[reason])).splitlines()[0] == f"k: scalar, because {reason}"


@pytest.mark.parametrize(
    ("body", "variables", "advice"),
    [
        ("numbers[in] = others[in * in];", "`numbers` and `others`", "use an rs_allocation for one of the two"),
        ("total = total * 3 + in; if (total > 9) in = numbers[in] / in;", "`total`", "keep working values in local"),
        ("for (int i = 0; i < width; i++) rsSetElementAt_int(picture, i, in + i, x);", "`picture`", "launch one cell"),
    ],
)
def test_the_report_names_the_variables_and_a_way_out(body, variables, advice, tmp_path, capfd):
    _, concerned, way_out = verdict(kernel(tmp_path, body)).splitlines()[:3]
    assert not capfd.readouterr().err  # where LLVM would say that it drops the lines
    assert concerned == f"  this concerns {variables}"
    assert way_out.startswith(f"  try this: {advice}")


# What no C says, but an optimiser may leave. Each makes %out from %in.
IN_IR = {
    "it keeps a value of type i20 in memory": """
        %p = getelementptr i8, ptr @total, i32 %in
        %odd = load i20, ptr %p
        %out = zext i20 %odd to i32""",
    "it keeps addresses in a vector": """
        %read = load <2 x i32>, ptr @numbers
        %lanes = mul <2 x i32> %read, bitcast (i64 ptrtoint (ptr @total to i64) to <2 x i32>)
        %out = extractelement <2 x i32> %lanes, i32 %in""",
    "it reinterprets a value as <3 x i32>": """
        %p = getelementptr i8, ptr @total, i32 %in
        %wide = load <2 x i64>, ptr %p
        %odd = trunc <2 x i64> %wide to <2 x i48>
        %lanes = bitcast <2 x i48> %odd to <3 x i32>
        %out = extractelement <3 x i32> %lanes, i32 %in""",
    "it uses `getelementptr` on a vector": """
        %p = getelementptr i8, ptr @total, i32 %in
        %offsets = load <3 x i32>, ptr %p
        %places = getelementptr i32, <3 x ptr> <ptr @total, ptr @width, ptr @total>, <3 x i32> %offsets
        %place = extractelement <3 x ptr> %places, i32 %in
        %out = load i32, ptr %place""",
    "it works on a structure as a whole": """
        %both = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %in, i32 %x)
        %flag = extractvalue { i32, i1 } %both, 1
        %v0 = zext i1 %flag to i32
        """
    + "\n".join(f"%w{n} = mul i32 %v{n}, %x\n%v{n + 1} = xor i32 %w{n}, %in" for n in range(30))
    + "\n%out = add i32 %v30, 1",
}


def with_body(folder, body):
    path = kernel(folder, "")
    definition = f"define i32 @k(i32 %in, i32 %x) {{\n{body}\nret i32 %out\n}}"
    path.write_text(re.sub(r"define [^\n]*@k\(.*?\n}", definition, path.read_text(), flags=re.S))
    return path


@pytest.mark.parametrize("reason", IN_IR)
def test_the_report_names_unusual_ir(reason, tmp_path):
    assert verdict(with_body(tmp_path, IN_IR[reason])) == f"k: scalar, because {reason}\n"


def test_full_precision_floats_stay_off_a_unit_that_flushes(tmp_path):
    report = verdict(kernel(tmp_path, "in *= 0.7f;", 32, relaxed=False), "armv7-neon")
    assert "because this vector unit flushes subnormal floats to zero, which only relaxed precision allows" in report


def test_a_target_without_vectors_says_so(tmp_path):
    assert verdict(kernel(tmp_path, "", 32), "armv7") == "k: scalar, because armv7 has no vector unit\n"


def test_cells_of_many_small_fields_are_not_worth_interleaving(tmp_path):
    """Their shuffles would be slower than the scalar loop, and take LLVM seconds."""
    source = """typedef struct Record { char bytes[29]; } Record;
        Record RS_KERNEL k(Record in) { for (int i = 0; i < 29; i++) in.bytes[i] += i; return in; }"""
    script = rsbuild.load(write_script(tmp_path / "k.rs", source), "x86_64")
    report = script.library.with_name("k.vectorization.txt").read_text()
    assert report.startswith("k: scalar, because vectors would gain too little")
