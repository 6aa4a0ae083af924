"""bundle= puts every script into one library, where they share a runtime and keep their own variables."""

import numpy as np
import pytest

import rsbuild
from rsbuild.build.staleness import stale_reasons
from rsbuild.model.manifest import read_manifest
from tests.support.c_programs import STRICT, cc, execute, link_flags
from tests.support.projects import Project

ARGUMENTS = ("flavor=standalone", "bundle=effects")
PROGRAM = r"""
#include <dirent.h>
#include <stdio.h>
#include "one.h"
#include "two.h"

static int threads(void) {
    int count = -2;
    DIR *tasks = opendir("/proc/self/task");
    while (readdir(tasks)) count++;
    closedir(tasks);
    return count;
}

int main(void) {
    static int32_t in[1 << 20], out[1 << 20];
    rsbuild_buffer from = rsbuild_image(in, 1024, 1024, 4, 0), to = from;
    one_script *first, *again;
    two_script *second;
    to.data = out;
    if (one_create(&first) || two_create(&second) || one_create(&again)) return 1;
    if (one_use_threads(first, 3) || two_use_threads(second, 3)) return 1;
    if (one_set_gain(first, 10) || two_set_gain(second, 20)) return 1;
    one_foreach_root(first, &from, &to, NULL), printf("%d ", out[5]);
    two_foreach_root(second, &from, &to, NULL), printf("%d ", out[5]);
    printf("%d ", threads() <= 3);
    one_foreach_root(again, &from, &to, NULL), printf("%d ", out[5]);
    two_foreach_root(second, &from, &to, NULL), printf("%d", out[5]);
    return 0;
}
"""


def script(offset):
    """Every script exports the same names."""
    return f"""#pragma version(1)
#pragma rs java_package_name(demo)
int gain = 1;
int initial = {offset}, offset;
void init(void) {{ offset = initial; }}
int RS_KERNEL root(int v) {{ return v + gain + offset; }}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("bundle"))
    project.write("src/one.rs", script(100))
    project.write("src/two.rs", script(200))
    project.write("src/fill.cl", "kernel void fill(global int *a) { a[get_global_id(0)] = 7; }")
    project.build(*ARGUMENTS, "target=host,armv7-neon", "jniLibs")
    return project


def test_there_is_one_library_for_each_target_and_a_header_for_each_script(project):
    names = {"host/libeffects.so", "armv7-neon/libeffects.so", "jniLibs/armeabi-v7a/libeffects.so"}
    assert project.files("*.so").keys() == names
    assert project.files("*.h").keys() == {f"include/{name}.h" for name in ("one", "two", "fill")}
    assert {"one_create", "two_create", "fill_launch_fill"} < set(
        read_manifest(project.out / "host/libeffects.so").exports
    )
    project.run("rsbuild", "check", "build/jniLibs/armeabi-v7a/libeffects.so", "--strict")


def test_scripts_keep_their_own_variables_and_share_one_pool(project, tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = link_flags(project.out / "host" / "libeffects.so")
    cc(*STRICT, tmp_path / "main.c", f"-I{project.out / 'include'}", *flags, "-o", tmp_path / "main")
    assert execute(tmp_path / "main") == b"110 220 1 101 220"


@pytest.mark.parametrize(("name", "expected"), [("one", 101), ("two", 201)])
def test_each_script_runs_on_arm(project, name, expected):
    loaded = rsbuild.load(project.src / f"{name}.rs", "armv7-neon", library=project.out / "armv7-neon/libeffects.so")
    assert loaded.foreach("root", np.zeros(9, np.int32)).tolist() == [expected] * 9


def test_any_script_makes_it_stale(project):
    library = project.out / "host" / "libeffects.so"
    assert stale_reasons(library) == []
    project.write("src/two.rs", script(300))
    reasons = stale_reasons(library)
    project.write("src/two.rs", script(200))
    assert reasons == ["two.rs (64-bit) changed"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["bundle=all"], "goes with flavor=standalone"), (["flavor=standalone", "bundle=log"], "would hide the system's")],
)
def test_mistakes(tmp_path, arguments, message):
    assert message in Project(tmp_path).add("a").build(*arguments, ok=False).err
