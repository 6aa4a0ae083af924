"""A small stand-in for llvm-rs-cc, so that tests can write their scripts in C.

It finds exports by their spelling: one declaration to a line, starting in the first column.
"""

import re
import subprocess
from itertools import product
from pathlib import Path

import ziglang

ZIG = Path(ziglang.__file__).with_name("zig")
TRIPLES = {32: ("armv7-none-linux-androideabi", "armv7"), 64: ("aarch64-none-linux-android", "aarch64")}
CODES = {
    "float": 1, "double": 2, "char": 3, "short": 4, "int": 5, "int64_t": 6,
    "uchar": 7, "ushort": 8, "uint": 9, "uint64_t": 10, "rs_allocation": 20,
}  # fmt: skip
LANED = ("char", "uchar", "short", "ushort", "int", "uint", "float", "double")
SPECIAL = {"x": 0x08, "y": 0x10, "z": 0x40, "usrData": 0x04}


def _prelude():
    lines = [
        "#define RS_KERNEL __attribute__((noinline))\n#define API extern __attribute__((overloadable))",
        "#define PURE API __attribute__((const))",
        "typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned uint, uint32_t;",
        "typedef long long int64_t; typedef unsigned long long uint64_t; typedef _Float16 half;",
        "typedef struct rs_allocation { const int *p[sizeof(void *) == 8 ? 4 : 1]; } rs_allocation;",
    ]
    lines += [f"typedef {t} {t}{n} __attribute__((ext_vector_type({n})));" for t, n in product(LANED, (2, 3, 4))]
    for t, n in product(LANED, ("", 2, 3, 4)):
        for at in ("uint", "uint, uint"):
            lines.append(f"API {t}{n} rsGetElementAt_{t}{n}(rs_allocation, {at});")
            lines.append(f"API void rsSetElementAt_{t}{n}(rs_allocation, {t}{n}, {at});")
        lines += [f"PURE {t}{n} convert_{t}{n}({source}{n});" for source in LANED if n]
        if t != "double":
            lines += [f"PURE {t}{n} {name}({t}{n}, {t}{n});" for name in ("min", "max")]
            lines.append(f"PURE {t}{n} clamp({t}{n}, {t}, {t});")
    for t in ("float", "float2", "float3", "float4"):
        unary = ("fabs", "floor", "sqrt", "sin", "cos", "exp", "log", "round", "sinh")
        lines += [f"PURE {t} {name}({t});" for name in unary]
        lines += [f"PURE {t} {name}({t}, {t});" for name in ("fmin", "fmax", "pow", "fmod")]
        lines += [f"PURE {t} mix({t}, {t}, float);", f"PURE float dot({t}, {t});", f"PURE float length({t});"]
    lines += [
        "PURE uint abs(int); PURE uchar4 rsPackColorTo8888(float4);",
        "extern __attribute__((const)) float4 rsUnpackColor8888(uchar4);",
        "API const void *rsGetElementAt(rs_allocation, uint, uint); API void rsDebug(const char *, int);",
        "API void rsSetObject(rs_allocation *, rs_allocation); API void rsClearObject(rs_allocation *);",
        "API _Bool rsIsObject(rs_allocation);",
        "API uint rsAllocationGetDimX(rs_allocation); API uint rsAllocationGetDimY(rs_allocation);",
        "API int rsAtomicInc(volatile int *); API int rsAtomicAdd(volatile int *, int);",
        "API int rsAtomicMax(volatile int *, int); API float rsRand(float);",
    ]
    return "\n".join(lines) + "\n"


PRELUDE = _prelude()


def _signature(parameters):
    """The special parameters' bits, and the other parameters."""
    declared = [p.strip() for p in parameters.split(",") if p.strip()]
    names = [re.findall(r"\w+", p)[-1] for p in declared]
    return sum(SPECIAL.get(name, 0) for name in names), [
        p for p, n in zip(declared, names, strict=True) if n not in SPECIAL
    ]


def _metadata(source, relaxed):
    nodes = {"pragma": [("version", "1")] + [("rs_fp_relaxed", "")] * relaxed}
    variables = re.findall(r"^(?!static|typedef)(\w+) (\*?)(\w+)(\[\d+\])?(?: = .*)?;", source, re.M)
    nodes["rs_export_var"] = [
        (name, "<ConstantArray>" if array else f"*{type}" if star else str(CODES.get(type, type)))
        for type, star, name, array in variables
    ]
    nodes["rs_object_slots"] = [(str(n),) for n, v in enumerate(variables) if v[0] == "rs_allocation"]
    nodes["rs_export_func"] = [(name,) for name in re.findall(r"^void (\w+)\(\) {", source, re.M)]
    kernels = {"root": 0}
    for result, style, name, parameters in re.findall(r"^(\w+) (RS_KERNEL )?(\w+)\((.+)\) {", source, re.M):
        bits, cells = _signature(parameters)
        if style:
            kernels[name] = 0x20 | bits | bool(cells) | 2 * (result != "void")
        else:
            kernels[name] = bits | sum(1 if cell.startswith("const") else 2 for cell in cells)
    nodes["rs_export_foreach_name"] = [(name,) for name in kernels]
    nodes["rs_export_foreach"] = [(str(signature),) for signature in kernels.values()]
    nodes["rs_export_reduce"] = []
    for name, size, parameters in re.findall(r"^ACCUMULATOR\((\w+), (\d+)\)\((.+)\) {", source, re.M):
        entry = (name, size, (f"{name}_add", str(_signature(parameters)[0] | 1)), None, f"{name}_combine")
        nodes["rs_export_reduce"].append(entry)

    def spell(node):
        return (
            "null" if node is None else f'!"{node}"' if isinstance(node, str) else f"!{{{', '.join(map(spell, node))}}}"
        )

    lines, number = [], 900000
    for name, entries in nodes.items():
        lines.append(f"!\\23{name} = !{{{', '.join(f'!{number + n}' for n in range(len(entries)))}}}")
        lines += [f"!{number + n} = {spell(entry)}" for n, entry in enumerate(entries)]
        number += len(entries)
    return "\n".join(lines) + "\n"


def compile_script(path, source, bits, *, relaxed=True, options="-O2"):
    """Writes textual IR to `path`. `ACCUMULATOR(name, size)(...) {` starts a reduction, merged by `name_combine`."""
    triple, architecture = TRIPLES[bits]
    flags = f"{options} -fwrapv -fsigned-char -ffp-contract=off -fno-vectorize -fno-slp-vectorize -fno-builtin"
    flags += " -fno-pic -w -Xclang -ffloat16-excess-precision=none"
    command = [ZIG, "clang", "-target", triple, *flags.split(), "-nostdinc", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    text = PRELUDE + "#define ACCUMULATOR(name, size) void name##_add\n" + source
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    ir = re.sub(r'target triple = ".*"', f'target triple = "{architecture}-none-linux-gnueabi"', done.stdout)
    path.write_text(ir + _metadata(source, relaxed))
    return path
