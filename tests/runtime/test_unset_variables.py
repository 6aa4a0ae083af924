"""A variable is needed only if leaving it unset is sure to crash, since the runtime refuses the call."""

import numpy as np
import pytest

import rsbuild
from rsbuild.api.needs import Needs

SOURCE = """
#pragma version(1)
#pragma rs java_package_name(example.needs)
rs_allocation a, made;
int *p, flag, result;
static int read(int x) { return rsGetElementAt_int(a, x); }
static void make(rs_allocation *where) { *where = rsCreateAllocation_int(1); rsSetElementAt_int(*where, 9, 0); }

void in_a_helper() { result = read(0); }
void after_a_branch() { if (flag) result++; else result--; result = p[0]; }
void in_a_do_loop() { do result += p[0]; while (flag); }
void behind_a_branch() { if (flag) result = read(0); }
void after_a_return() { if (!flag) return; result = p[0]; }
void in_a_loop() { for (int i = 0; i < flag; i++) result += p[i]; }
void after_a_jump() { if (!flag) goto end; result = p[0]; end: result++; }
void asked_first() { result = rsIsObject(a) ? read(0) : p ? *p : 0; }
void made_through_a_pointer() { make(&made); result = rsGetElementAt_int(made, 0); }
#pragma rs reduce(total) accumulator(add)
static void add(int *sum, int v) { *sum += v + p[0]; }
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setattr(Needs, "check", lambda *_: None)  # so that it is the runtime that refuses, as for C and Java
    (tmp_path / "needs.rs").write_text(SOURCE)
    return rsbuild.load(tmp_path / "needs.rs")


def test_only_certain_uses_are_refused(script):
    needed = {"in_a_helper": "a", "after_a_branch": "p", "in_a_do_loop": "p"}
    for name in (invokable.name for invokable in script.info.invokables):
        if name in needed:
            with pytest.raises(rsbuild.ArgumentError, match=f"{name} uses {needed[name]}, which nothing has set"):
                script.invoke(name)
        else:
            script.invoke(name)
    assert script.vars["result"] == 9
    with pytest.raises(rsbuild.ArgumentError, match="total uses p"):
        script.reduce("total", np.int32([1]))
    script.vars["p"] = np.int32([4])
    assert script.reduce("total", np.int32([1])) == 5
