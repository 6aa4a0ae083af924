"""Compiles OpenCL C to SPIR with the clang in the ziglang wheel, which has the builtins but not their header."""

import subprocess
from itertools import product
from pathlib import Path

import ziglang

import rsbuild
from rsbuild.toolchain.target_files import find_target

ZIG = Path(ziglang.__file__).with_name("zig")
NUMBERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double")
PRELUDE = "\n".join(
    [
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable",
        "#define __opencl_c_named_address_space_builtins 1",
        *(f"typedef unsigned {name} u{name};" for name in ("char", "short", "int", "long")),
        *(f"typedef {t} {t}{n} __attribute__((ext_vector_type({n})));" for t, n in product(NUMBERS, (2, 3, 4, 8, 16))),
        "typedef __SIZE_TYPE__ size_t; typedef __PTRDIFF_TYPE__ ptrdiff_t; typedef uint cl_mem_fence_flags;",
        "enum { CLK_LOCAL_MEM_FENCE = 1, CLK_GLOBAL_MEM_FENCE };",
        "int printf(constant const char *, ...);",
        "#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
        "#line 1\n",
    ]
)


def compile_opencl(path, source, bits=64, flags="-O2"):
    triple = "spir64" if bits == 64 else "spir"
    options = f"-x cl -cl-std=CL1.2 -cl-no-stdinc -Xclang -fdeclare-opencl-builtins -target {triple} -w {flags}"
    command = [ZIG, "clang", *options.split(), "-emit-llvm", "-c", "-", "-o", path]
    done = subprocess.run(command, input=PRELUDE + source, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return path


def load_opencl(folder, source, target="host", flags="-O2", **options):
    return rsbuild.load(
        compile_opencl(folder / "module.bc", source, find_target(target).bits, flags), target, **options
    )
