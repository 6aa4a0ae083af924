"""Each reason for which a kernel stays scalar, in the report's own words."""

import ast
import re
from pathlib import Path

import pytest
from frontend import compile_script

import rsbuild
from rsbuild import lower
from rsbuild.bitcode.read import read_script
from rsbuild.ir.parse import parse
from rsbuild.options import Options
from rsbuild.target_files import find_target

PRELUDE = """
rs_allocation picture;
int *numbers;
int *others;
int width;
int total;
typedef struct { int a[100]; } Large;
int __attribute__((overloadable))
    lookup(int);
"""
IN_C = {
    "it calls rsDebug(const char*, int)": 'rsDebug("cell", in);',
    "it uses a volatile variable": "in += *(volatile int *)&width;",
    "it uses a memory fence": "__atomic_thread_fence(5);",
    "it calls a function through a pointer": "in = ((int (*)(int))numbers)(in);",
    "it has an array of variable length": "for (int i = 0; i < width; i++) { int a[in]; a[i] = in; in = a[total]; }",
    "what it does is undefined": "__builtin_unreachable();",
    "the size of one of its local variables is not known in advance": (
        "int *a = __builtin_alloca(in); a[width] = in; in = a[total];"
    ),
    "its local arrays are too large to keep a copy for each lane": "int a[9000]; a[width] = in; in = a[total];",
    "a goto jumps into one of its loops": (
        "if (in & 1) goto inside; while (in < width) { in = in * in + numbers[in]; inside: in += others[in]; }"
    ),
    "its branches nest too deeply": "".join(f"if (numbers[in + {n}] > in) {{ in += others[in] + {n}; " for n in range(110))
    + "} in *= in;" * 110,
    "it is more than 5000 instructions long": "in = in * in ^ in >> 3;" * 1700,
    "that should be faster: 3 reads are made lane by lane, as their places vary": (
        "in = numbers[numbers[numbers[in]]];"
    ),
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
    "it uses a pointer that may reach its own output": "in = numbers[total = total * 3 + in];",
    "it keeps the address of a local variable or of its accumulator": "in += (int)(long)&in;",
    "one of its pointers is sometimes to a local variable and sometimes not": (
        "int a[9]; a[width] = in; in = (in & 1 ? a : numbers)[total];"
    ),
    "it copies a large block of memory": "((Large *)numbers)[x] = ((Large *)others)[x];",
}


def verdict(path, target="arm64"):
    info, text = read_script(path)
    lower.expand(module := parse(text), info)
    lower.internalize(module, info)
    return lower.lower(module, info, find_target(target), Options(), None).report


def kernel(folder, body, bits=64, **options):
    source = f"{PRELUDE}int RS_KERNEL k(int in, uint x) {{\n    {body}\n    return in;\n}}\n"
    return compile_script(folder / "k.ll", source, bits, **options)


@pytest.mark.parametrize("reason", IN_C)
def test_the_report_gives_the_reason(reason, tmp_path):
    assert verdict(kernel(tmp_path, IN_C[reason])) == f"k: scalar, because {reason}\n"
