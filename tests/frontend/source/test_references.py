"""Objects live exactly as long as a script refers to them. The emulated heap shows leaks, and spoils freed memory."""

import numpy as np
import pytest

import rsbuild
from rsbuild.frontend.source.compile import compile_source

HEAD = """
#pragma version(1)
#pragma rs java_package_name(test)
typedef struct Pair { int tag; rs_allocation parts[2]; } Pair;
typedef struct Many { rs_allocation parts[20]; } Many;
typedef struct One { rs_allocation only[1]; } One;
rs_allocation kept, other;
static Pair pair;
int seen;
static rs_allocation make(int n) { return rsCreateAllocation_int(n); }
static int size(rs_allocation a) { return rsAllocationGetDimX(a); }
static rs_allocation get_kept() { return kept; }
static rs_allocation same(rs_allocation a) { return a; }
static Pair make_pair(int n) { Pair p = {1, {make(n), make(2)}}; return p; }
static Pair same_pair(Pair p) { return p; }
static One wrap(rs_allocation a) { return (One){{a}}; }
static int first_of(Pair p) { return size(p.parts[0]); }
static int last_of(Many m) { return size(m.parts[19]); }
static int drop_kept() { kept = (rs_allocation){0}; return 0; }
static int size_after_drop(rs_allocation a) { drop_kept(); return size(a); }
static int size_of_second(rs_allocation a, rs_allocation b) { a = b; return size(a); }
static int plus(rs_allocation a, int n) { return size(a) + n; }
static void fill(rs_allocation *place) { *place = make(7); }
void forget() { kept = other = (rs_allocation){0}; pair = (Pair){0}; }
int RS_KERNEL count(int x) { return x + 1; }
"""
CASES = {  # each leaves 7 in `seen`
    "local": "rs_allocation a = make(7); seen = size(a);",
    "temporary": "seen = size(make(7));",
    "temporary_for_a_builtin": "seen = rsAllocationGetDimX(rsCreateAllocation_int(7));",
    "nested_builtins": "seen = size(rsCreateAllocation(rsCreateType(rsCreateElement(RS_TYPE_SIGNED_32), 7)));",
    "discarded": "make(3); rsCreateAllocation_int(3); seen = 7;",
    "overwritten": "kept = make(3); kept = make(7); seen = size(kept);",
    "assigned_to_itself": "kept = make(7); kept = kept; seen = size(kept);",
    "chained": "rs_allocation a; a = other = kept = make(7); forget(); seen = size(a);",
    "returned_global": "kept = make(7); { rs_allocation a = get_kept(); } seen = size(kept);",
    "result_outlives_global": "kept = make(7); rs_allocation a = get_kept(); forget(); seen = size(a);",
    "returned_argument": "rs_allocation a = same(make(7)); seen = size(a);",
    "chosen": "kept = make(7); seen = size(seen < 0 ? make(3) : kept) + size(seen < 0 ? kept : make(1)) - 1;",
    "loop": "for (rs_allocation a = make(7); seen < 7; seen++) { rs_allocation b = a; if (size(b) == 7) continue; }",
    "jumped_out": "{ rs_allocation a = make(7); seen = size(a); if (seen) goto out; seen = 0; } out:;",
    "early_return": "for (;;) { rs_allocation a = make(7); if ((seen = size(a))) return; }",
    "array": "rs_allocation a[3] = {make(1), make(7)}; a[0] = a[1]; a[1] = a[2]; seen = size(a[0]);",
    "struct_result": "pair = make_pair(7); Pair p = pair; forget(); seen = size(p.parts[0]);",
    "struct_argument": "seen = first_of(make_pair(7));",
    "struct_lent_back": "Pair p = same_pair(make_pair(7)); seen = first_of(p);",
    "large_struct": "Many m; m.parts[19] = make(7); seen = last_of(m);",
    "one_word_struct": "One o = wrap(make(7)); seen = size(o.only[0]);",
    "member_of_result": "seen = size(make_pair(7).parts[0]);",
    "dropped_by_callee": "kept = make(7); seen = size_after_drop(kept);",
    "dropped_by_argument": "kept = make(7); seen = plus(kept, drop_kept());",
    "parameter_assigned": "seen = size_of_second(make(3), make(7));",
    "through_pointer": "rs_allocation a = make(3); fill(&a); seen = size(a);",
    "by_function_pointer": "static int (*volatile f)(rs_allocation, int) = plus; seen = f(make(7), 0);",
    "by_hand": "rs_allocation a; rsSetObject(&a, make(7)); seen = size(a); rsClearObject(&a);",
    "by_field": "rs_allocation a = make(7), b = {a.p}; a.p = 0; seen = size(b);",
    "element": "seen = rsElementGetBytesSize(rsAllocationGetElement(make(1))) + 3;",
    "launched": "rs_allocation a = make(9); rsForEach(count, a); seen = rsGetElementAt_int(a, 6);",
}


@pytest.fixture(scope="module", params=["arm64", "armv7"])
def script(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("references") / "references.rs"
    path.write_text(HEAD + "".join(f"void {name}() {{ {body} }}\n" for name, body in CASES.items()))
    script = rsbuild.load(path, request.param, threads=1)
    script.invoke("launched")  # whatever the runtime keeps for good is there by now
    return script


@pytest.mark.parametrize("case", CASES)
def test_nothing_leaks_or_dies_early(script, case):
    heap = script._machine.memory.blocks
    script.vars["seen"] = 0
    before = len(heap)
    script.invoke(case)
    script.invoke("forget")
    assert (script.vars["seen"], len(heap)) == (7, before)


def test_the_destructor_releases_statics_and_arrays(tmp_path):
    path = tmp_path / "holder.rs"
    path.write_text(
        "static rs_allocation table[3];\n"
        "void fill() { static rs_allocation own; table[2] = own = rsCreateAllocation_int(1); }"
    )
    left = []
    for fills in (False, True):
        script = rsbuild.load(path, "arm64", threads=1)
        heap = script._machine.memory.blocks
        if fills:
            script.invoke("fill")
        script.close()
        left.append(len(heap))
    assert left[0] == left[1]


def test_a_kernel_that_only_borrows_does_not_count(tmp_path):
    path = tmp_path / "borrower.rs"
    path.write_text("""
        typedef struct Sources { rs_allocation both[2]; } Sources;
        rs_allocation a, b;
        static rs_allocation pick(Sources s, int n) { rs_allocation chosen = s.both[n & 1]; return chosen; }
        int RS_KERNEL mix2(int x) { Sources s = {{a, b}}, t = s; return rsGetElementAt_int(pick(t, x), x); }
    """)
    for compiled in compile_source(path, (32, 64)).values():
        assert not any("rsSetObject" in name for name in compiled.info.imports)
    script = rsbuild.load(path)
    script.vars.update(a=np.full(50, 3, "i4"), b=np.full(50, 4, "i4"))
    assert script.foreach("mix2", out=np.zeros(50, "i4")).tolist() == [3, 4] * 25
