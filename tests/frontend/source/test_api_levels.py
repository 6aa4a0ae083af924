"""Scripts of old and new API levels, run on both word sizes."""

import numpy as np
import pytest

import rsbuild
from rsbuild.errors import InputError
from rsbuild.frontend.source.compile import compile_source
from rsbuild.model.source_options import SourceOptions
from tests.support.places import FLAVORS

HEAD = "#pragma version(1)\n#pragma rs java_package_name(a.b)\n"
LAUNCHER = """
rs_script self;
rs_allocation from, to;
typedef struct Data { int scale; long offset; } Data;

void root(const int *in, int *out, const Data *data) { *out = *in * data->scale + (data->offset >> 32); }

void go() {
    Data data = {3, 5L << 32};
    rs_script_call_t part = {RS_FOR_EACH_STRATEGY_DONT_CARE, 2, 6};
    rsForEach(self, from, to, &data%s);
}
"""
# The rest of the call, the highest level that has that form, and the cells that it covers.
FORMS = {
    "plain": ("", 13, slice(None)),
    "part": (", &part", 13, slice(2, 6)),
    "length": (", sizeof data", 20, slice(None)),
    "length-and-part": (", sizeof data, &part", 20, slice(2, 6)),
}


def write(folder, text):
    (path := folder / "script.rs").write_text(HEAD + text)
    return path


def level_of(folder, text, api=None):
    return compile_source(write(folder, text), [64], SourceOptions(api=api))[64].info.target_api


@pytest.mark.parametrize(
    ("form", "target", "flavor"),
    [
        *((form, "host", "standalone") for form in FORMS),
        *(("length-and-part", target, flavor) for target in ("armv7", "arm64") for flavor in FLAVORS),
    ],
)
def test_old_launches_of_a_script(tmp_path, form, target, flavor):
    rest, level, covered = FORMS[form]
    script = rsbuild.load(write(tmp_path, LAUNCHER % rest), target, flavor=flavor)
    source, goal, wanted = np.arange(9, dtype=np.int32), np.zeros(9, np.int32), np.zeros(9, np.int32)
    script.vars.update({"self": script, "from": source, "to": goal})
    script.invoke("go")
    wanted[covered] = 3 * source[covered] + 5
    assert (script.info.target_api, goal.tolist()) == (level, wanted.tolist())


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("float f; void go() { f = sin(f); }", 24),
        ("rs_script s; rs_allocation a; void go() { rsForEach(s, a, a); }", 23),
        ("float half; void go() { half /= 2; }", 22),  # a type from API 23
        ("static float native_sin(float x) { return x; }\nfloat f; void go() { f = native_sin(f); }", 20),
    ],
)
def test_the_default_level_is_the_highest_that_suits(tmp_path, text, level):
    assert level_of(tmp_path, text) == level
    if level < 24:
        with pytest.raises(InputError):
            level_of(tmp_path, text, level + 1)


def test_a_function_of_a_later_level_is_explained(tmp_path):
    with pytest.raises(InputError, match=r"(?s)script.rs:3:26: error: .*native_sin needs API 21 or later"):
        level_of(tmp_path, "float f; void go() { f = native_sin(f); }", 19)


@pytest.mark.parametrize("target", ["x86", "host"])
def test_typed_allocations_are_created(tmp_path, target):
    text = """
        int seen[6];
        void go() {
            rs_allocation a = rsCreateAllocation_ushort3(5, 7), b = rsCreateAllocation_double(4, 3, 2);
            rsSetElementAt_ushort3(a, (ushort3){1, 2, 60000}, 4, 6);
            seen[0] = rsAllocationGetDimY(a);
            seen[1] = rsGetElementAt_ushort3(a, 4, 6).z;
            seen[2] = rsElementGetDataType(rsAllocationGetElement(a));
            seen[3] = rsElementGetVectorSize(rsAllocationGetElement(a));
            seen[4] = rsElementGetBytesSize(rsAllocationGetElement(b));
            seen[5] = rsAllocationGetDimZ(b);
        }
    """
    script = rsbuild.load(write(tmp_path, text), target)
    script.invoke("go")
    assert script.vars["seen"].tolist() == [7, 60000, 9, 3, 8, 2]


@pytest.mark.parametrize(("target", "word"), [("armv7", 4), ("host", 8)])
def test_headers_and_long_arithmetic(tmp_path, target, word):
    text = """
        #include <float.h>
        #include <limits.h>
        #include <stddef.h>
        #include <stdint.h>
        #include <rs_matrix.rsh>
        #include "rs_core.rsh"
        #include "stdbool.h"
        struct P { char c; long n; };
        long seen[8];
        void go() {
            long2 a = {LONG_MIN, 1}, b = {0, 0};
            long2 less = a < b, most = max(a, b);
            long values[] = {LONG_MAX, UINT32_MAX, sizeof(intptr_t), offsetof(struct P, n), FLT_MANT_DIG, less.x,
                             most.y, M_PI * 1000};
            for (int n = 0; n < 8; n++) seen[n] = values[n];
        }
    """
    script = rsbuild.load(write(tmp_path, text), target)
    script.invoke("go")
    assert script.vars["seen"].tolist() == [2**63 - 1, 2**32 - 1, word, 8, 24, -1, 1, 3141]
