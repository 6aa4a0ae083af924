"""Each rule of RenderScript has a script that breaks it, on the line that is marked `// here`."""

import pytest

from rsbuild.frontend.source.compile import compile_source
from rsbuild.frontend.source.diagnostics import SourceError
from rsbuild.model.source_options import SourceOptions

ADD = "static void add(int *sum, int v) {}\n"
SUM = "#pragma rs reduce(sum) accumulator(add)"
COMBINED = f"{SUM} combiner(both)\nstatic void both(int *a, const int *b) {{}}\n"
HALVE = "int RS_KERNEL halve(int v) { return v / 2; }\n"

# Part of the message, and the script.
REFUSED = [
    # Exported types
    ("holds a union", "union Bits { int i; float f; }; // here\nunion Bits bits;"),
    ("has no tag", "typedef struct { int a; } Pair; // here\nPair pair;"),
    ("never defined", "struct Later; // here\nstruct Later *later;"),
    ("'Flags.on' is a bit-field", "struct Flags {\nint on : 1; // here\n};\nvoid set(struct Flags flags) {}"),
    ("'List' holds a pointer", "struct List { int *next; }; // here\nstruct List list;"),
    ("'List' holds a pointer", "struct List { int *next; };\nint RS_KERNEL k(struct List in) { return 0; } // here"),
    ("points to a pointer", "int **rows; // here"),
    ("points to void", "void *anything; // here"),
    ("points to an array", "int (*rows)[4]; // here"),
    ("points to a function", "int (*choice)(int); // here"),
    ("it holds pointers", "int *rows[4]; // here"),
    ("array of arrays", "float grid[3][3]; // here"),
    ("array of 3-vectors", "struct Face { float3 corners[3]; }; // here\nstruct Face face;"),
    ("array with no length", "struct Tail { int n; int rest[]; }; // here\nstruct Tail *tail;"),
    ("Java has no type for", "typedef int int8 __attribute__((ext_vector_type(8)));\nint8 wide; // here"),
    (
        "union cannot hold an object",
        "union Either { // here\n rs_allocation a; int i; };\nvoid f() { union Either e; }",
    ),
    ("over the limit of 256 MiB", "int small[4];\nchar large[1 << 29]; // here"),
    ("union cannot hold an object", "static union { rs_allocation a; int i; } either; // here"),
    ("no type of the script", "#pragma rs export_type(Nothing) // here"),
    ("holds a union", "typedef union U { int i; } U; // here\n#pragma rs export_type(U)"),
    # Variables and functions
    ("has no value", "extern const int limit; // here"),
    ("declared twice", "int gain;\nint gain; // here"),
    ("must be `void init()`", "void init(int n) {} // here"),
    ("must be `void init()`", "int init() { return 0; } // here"),
    ("must return int", "void root() {} // here"),
    ("returns 'float'", "float helper(float v) { return v; } // here"),
    ("is a pointer, which the app cannot pass", "void fill(int n, int *cells) {} // here"),
    ("is an array, which the app cannot pass", "void fill(int n, int cells[4]) {} // here"),
    ("is an array, which the app cannot pass", "void fill(int cells[4]) {} // here"),
    ("varying number", "void note(int n, ...) {} // here"),
    # Kernels
    ("is static", "static int RS_KERNEL k(int v) { return v; } // here"),
    ("returns a pointer", "int *RS_KERNEL k(int v) { return 0; } // here"),
    ("input 'v' of kernel 'k' is a pointer", "int RS_KERNEL k(\nconst int *v) { return 0; } // here"),
    ("at most 8", f"void RS_KERNEL k({''.join(f'int v{n}, ' for n in range(8))}\nint last) {{}} // here"),
    ("follows the special parameter 'x'", "void RS_KERNEL k(uint x,\nint v) {} // here"),
    ("must come before 'y'", "void RS_KERNEL k(int v, uint y,\nuint x) {} // here"),
    ("must be int or uint32_t, not 'float'", "void RS_KERNEL k(float x) {} // here"),
    ("is 'int', but 'x' is 'uint'", "void RS_KERNEL k(uint x,\nint y) {} // here"),
    ("must be named 'context'", "void RS_KERNEL k(int v, rs_kernel_context c) {} // here"),
    ("must be an rs_kernel_context", "void RS_KERNEL k(int v, int context) {} // here"),
    ("must return void", "int old(const int *in) { return 0; } // here"),
    ("must be a pointer", "void old(const int *in,\nint n) {} // here"),
    ("would be its output, but 'a' is that", "void old(int *a,\nint *b) {} // here"),
    ("would be its user data", "void old(int *out, const int *a,\nconst int *b) {} // here"),
    ("neither an input nor an output", "void root(uint x) {} // here"),
    ("static variable", "int RS_KERNEL k(int v) {\nstatic int seen; // here\nreturn seen += v; }"),
    # Casts and launches
    ("use convert_int4()", "int4 RS_KERNEL k(float4 v) {\nreturn (int4)v; } // here"),
    ("launches a kernel", HALVE + "rs_allocation a;\nvoid RS_KERNEL k(int v) { rsForEach(halve, a, a); } // here"),
    ("must name one of", HALVE + "void go(rs_allocation a) { rsForEach(&halve, a, a); } // here"),
    ("no kernel attribute", "void old(int *out) {}\nvoid go(rs_allocation a) { rsForEach(old, a); } // here"),
    ("needs 2 allocations", HALVE + "void go(rs_allocation a) { rsForEach(halve, a); } // here"),
    ("needs 2 allocations", HALVE + "void go(rs_allocation a) { rsForEachWithOptions(halve, 0, a, a, a); } // here"),
    # Pragmas
    ("only version 1", "#pragma version(2) // here"),
    ("already asked for rs_fp_relaxed", "#pragma rs_fp_imprecise\n#pragma rs_fp_full // here"),
    ("expected `reduce(...)`", "#pragma rs reduce(sum // here"),
    ("expected one name", "#pragma rs reduce(sum) accumulator() // here"),
    ("has no accumulator", "#pragma rs reduce(sum) // here"),
    ("more than one `accumulator`", f"{SUM} accumulator(add) // here\n{ADD}"),
    ("did you mean combiner?", f"{SUM} combine(add) // here\n{ADD}"),
    ("already a reduction", f"{SUM}\n{SUM} // here\n{ADD}"),
    # Reductions
    ("is never defined", f"{SUM} // here"),
    ("must be static", f"{SUM}\nvoid add(int *sum, int v) {{}} // here"),
    ("must return void", f"{SUM}\nstatic int add(int *sum, int v) {{ return 0; }} // here"),
    ("at least one input", f"{COMBINED}static void add(int *sum, int x) {{}} // here"),
    ("must be a pointer", f"{SUM}\nstatic void add(int sum, int v) {{}} // here"),
    ("must not point to const", f"{SUM}\nstatic void add(const int *sum, int v) {{}} // here"),
    ("has no size", f"{SUM}\nstatic void add(void *sum, int v) {{}} // here"),
    ("points to an object", f"{SUM}\nstatic void add(rs_allocation *sum, int v) {{}} // here"),
    ("no pointer or object", f"{COMBINED}static void add(int *sum, int *v) {{}} // here"),
    ("cannot serve as the combiner", f"{SUM}\nstatic void add(int *sum, char v) {{}} // here"),
    ("must have 1 parameter", f"{SUM} initializer(start)\n{ADD}static void start() {{}} // here"),
    ("special parameter", f"{SUM} initializer(start)\n{ADD}static void start(int *x) {{}} // here"),
    ("adds to 'int'", f"{SUM} initializer(start)\n{ADD}static void start(long *sum) {{}} // here"),
    ("must point to const", f"{SUM} combiner(both)\n{ADD}static void both(int *a, int *b) {{}} // here"),
    (
        "cannot be a result",
        f"{SUM} outconverter(end)\n{ADD}static void end(rs_matrix2x2 *out, const int *sum) {{}} // here",
    ),
    # Both word sizes
    ("`uint count` on 32-bit targets, but `ulong count` on 64-bit", "size_t count; // here"),
    ("missing on 64-bit", "#ifndef __LP64__\nvoid narrow() {} // here\n#endif"),
    ("missing on 32-bit", "#ifdef __LP64__\nvoid wide() {} // here\n#endif"),
    ("one slot on 32-bit", "#ifdef __LP64__\nint b; // here\nint a;\n#else\nint a, b;\n#endif"),
    ("word = 8` on 64-bit", "int word = sizeof(void *); // here"),
]
ACCEPTED = {
    "static things of any type": "static union { int i; } u;\nstatic int *rows[2][2];\nstatic void f(int a[2]) {}",
    "the same vector type": "int4 RS_KERNEL k(int4 v) { return (int4)v + (int4)1; }",
    "a constant table in a kernel": "int RS_KERNEL k(int v) { static const int t[2] = {1, 2}; return t[v & 1]; }",
    "untyped cells": "void old(const void *in, void *out, const void *data, uint32_t x, uint32_t y) {}",
    "a packed struct": "struct __attribute__((packed)) P { char c; int i; };\nstruct P *p;",
    "one 3-vector": "float3 single[1];",
    "an empty struct": "struct Nothing {};\nstruct Nothing nothing;",
    "a precision twice": "#pragma rs_fp_relaxed\n#pragma rs_fp_imprecise",
    "a pointer in an accumulator": (
        f"{SUM} combiner(both) outconverter(end)\ntypedef struct {{ int *p; }} T;\nstatic void add(T *t, int v) {{}}\n"
        "static void both(T *t, const T *u) {}\nstatic void end(int *out, const T *t) {}"
    ),
}


def compiled(folder, source, api=24):
    (path := folder / "rule.rs").write_text(source + "\n")
    return compile_source(path, (32, 64), SourceOptions(api=api))


@pytest.mark.parametrize(("words", "source"), REFUSED, ids=[words for words, _ in REFUSED])
def test_a_broken_rule_is_refused_at_its_line(words, source, tmp_path):
    with pytest.raises(SourceError) as refusal:
        compiled(tmp_path, source)
    found = [each for each in refusal.value.diagnostics if words in " ".join((each.message, *each.notes))]
    assert found, str(refusal.value)
    assert {each.place.text.endswith("// here") for each in refusal.value.diagnostics} == {True}, str(refusal.value)


@pytest.mark.parametrize("case", ACCEPTED)
def test_what_only_resembles_a_broken_rule_is_accepted(case, tmp_path):
    assert not compiled(tmp_path, ACCEPTED[case])[64].info.warnings


def test_an_old_root_may_give_its_coordinates_any_names(tmp_path):
    (root,) = compiled(tmp_path, "void root(int *out, uint32_t i, uint32_t j) { *out = i + j; }")[64].info.kernels
    assert root.signature.words == "out, x, y"


def test_a_script_from_before_64_bit_targets_may_export_a_size(tmp_path):
    assert [each.info.variables[0].type.size for each in compiled(tmp_path, "size_t n;", api=19).values()] == [4, 8]


def test_a_mismatch_of_vectors_hides_no_broken_rule(tmp_path):
    (path := tmp_path / "script.rs").write_text("void f(int2 i, float2 f) {\nf = (float2)i;\nf = f * i;\n}")
    with pytest.raises(SourceError) as refusal:
        compile_source(path, [64])
    assert [each.place.line for each in refusal.value.diagnostics] == [2, 3]
