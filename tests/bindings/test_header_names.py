"""Whatever scripts and their parts are called, headers are valid C and C++ and hide nothing of the system's."""

import re
import subprocess
import sys

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import rsbuild
from rsbuild.bindings.c.header import header_text
from rsbuild.model.script import DataType, GroupKernel, Invokable, Kernel, Parameter, ScriptInfo, Signature, Variable
from rsbuild.toolchain import zig
from tests.support.c_programs import STRICT, cc, execute, link_flags
from tests.support.scripts import write_script

LIB = zig.executable().parent / "lib"
SEARCHED = (
    "include",
    *(f"libc/include/{name}" for name in ("x86-linux-gnu", "generic-glibc", "x86-linux-any", "any-linux-any")),
)
CLANG = [
    "--target=x86_64-linux-gnu",
    "-nostdinc",
    "-D_GNU_SOURCE",
    "-D__GLIBC_MINOR__=39",
    *(f"-isystem{LIB / name}" for name in SEARCHED),
]
STANDARD = """assert complex ctype dirent errno fcntl fenv float inttypes iso646 limits locale math netdb pthread sched
    semaphore setjmp signal stdalign stdarg stdbool stddef stdint stdio stdlib stdnoreturn string sys/epoll
    sys/mman sys/stat termios threads time unistd wchar wctype"""
INCLUDES = "".join(f"#include <{name}.h>\n" for name in STANDARD.split())
AWKWARD = """new new_ template class static_cast co_await thread_local wchar_t int32_t uint8_t size_t rsbuild_buffer
    rsbuild_range RSBUILD_OK script script_ range value s s_size a$b a_b a.b __attribute__ _Bool __cplusplus é 3d"""
TYPES = [DataType("i32", 4), DataType("u8", 4, lanes=4), DataType("struct", 8, name="*/"), DataType("rs_allocation", 4)]

names = st.sampled_from(AWKWARD.split()) | st.text("abAB_$.1{}*/?\\\né", max_size=4)
parameters = st.lists(st.builds(Parameter, names, st.sampled_from(TYPES)), max_size=6).map(tuple)


def script(name, **parts):
    return ScriptInfo(name, "renderscript", "", 32, **parts)


def taking(*parameter_names):
    """Each name comes before a use of each type, which it must not hide."""
    listed = [*(Parameter(name, TYPES[0]) for name in parameter_names), *(Parameter("last", type) for type in TYPES)]
    return script(
        "s", invokables=(Invokable("f", ".helper_f", tuple(listed)),), group_kernels=(GroupKernel("k", tuple(listed)),)
    )


scripts = st.builds(
    script,
    st.sampled_from(["timer", "thrd", "sem", "rsbuild", "int", "a-b"]) | names.map(str.lower).filter(bool),
    variables=st.lists(st.builds(Variable, names, st.sampled_from(TYPES)), max_size=4),
    invokables=st.lists(st.builds(Invokable, names, st.just(".helper"), parameters), max_size=4),
    kernels=st.lists(st.builds(Kernel, names, st.just(Signature.IN), st.just(True), st.just(TYPES[:1])), max_size=3),
    group_kernels=st.lists(st.builds(GroupKernel, names, parameters), max_size=3),
)


def compile_both_ways(text):
    for language in (["-xc", "-std=gnu99"], ["-xc++", "-std=gnu++20"]):
        flags = [*CLANG, *language, *STRICT, "-Wno-unused-function", "-pedantic", "-fsyntax-only", "-"]
        outcome = zig.run("clang", flags, INCLUDES + text)
        assert not outcome.status, outcome.messages[:3000]


@settings(max_examples=15, derandomize=True, deadline=None, database=None, phases=[Phase.explicit, Phase.generate])
@given(scripts)
@example(taking(*AWKWARD.split()))
@example(script("timer"))
def test_any_names_compile(info):
    compile_both_ways(header_text(info) * 2)


def test_a_parameter_may_be_named_after_any_standard_macro():
    listed = zig.run("clang", [*CLANG, "-xc", "-dM", "-E", "-"], INCLUDES).require_success().output.decode()
    macros = re.findall(r"#define (\w+)", listed)
    assert len(macros) > 2000
    compile_both_ways(header_text(taking(*macros)))


def test_ordinary_names_stay():
    ordinary = ["n", "x", "A", "N", "dt", "delta_t", "Width", "count", "count_size", "_n", "min"]
    text = header_text(taking(*ordinary))
    assert all(text.count(f"int32_t {name},") >= 2 for name in ordinary)
    assert " a_b_create(" in header_text(script("a-b")) and " rs_3d_create(" in header_text(script("3d"))


def test_headers_built_apart_do_not_pass_for_each_other():
    with pytest.raises(AssertionError, match="rename one script, or build both together"):
        compile_both_ways(header_text(script("a-b")) + header_text(script("a_b")))


def build(folder, *words):
    command = [sys.executable, "-m", "rsbuild", "build", "src=.", "target=host", "flavor=standalone", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_scripts_with_similar_names_work_in_one_program(tmp_path):
    write_script(tmp_path / "a-b.rs", "int n = 1;\n")
    write_script(tmp_path / "a_b.rs", "int n = 2;\n")
    assert build(tmp_path).returncode == 0
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "a-b.h"
        #include "a_b.h"
        #define SHOW(p) { p##_script *s; int32_t n; p##_create(&s); p##_get_n(s, &n); printf("%d", n); }
        int main(void) { SHOW(a_X2D_b) SHOW(a_b) }
    """)
    libraries = [tmp_path / "build" / "host" / f"lib{name}.so" for name in ("a-b", "a_b")]
    cc(tmp_path / "main.c", f"-I{tmp_path}/build/include", *link_flags(*libraries), "-o", tmp_path / "main")
    assert execute(tmp_path / "main") == b"12"
    assert rsbuild.load(tmp_path / "a-b.rs", library=libraries[0]).vars["n"] == 1


@pytest.mark.parametrize(
    ("name", "hidden"), [("log", "liblog.so"), ("M", "libm.so"), ("z", "libz.so"), ("math", "math.h")]
)
def test_a_name_of_the_systems_is_refused(tmp_path, name, hidden):
    write_script(tmp_path / f"{name}.rs", "int n;\n")
    done = build(tmp_path)
    assert done.returncode == 2 and f"{hidden} would hide the system's" in done.stderr
    assert f"to {name.lower()}_kernels.rs" in done.stderr
    assert not list(tmp_path.rglob(hidden))
    assert build(tmp_path, "flavor=support", "-n").returncode == 0
