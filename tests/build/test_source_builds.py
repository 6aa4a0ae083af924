"""Source in a build: its headers, its options, the bitcode beside it, and what it must not leak."""

import json
import shutil

import pytest

from rsbuild.build.staleness import stale_reasons
from tests.support.places import CONFORMANCE, EXAMPLES
from tests.support.projects import ENVIRONMENT, Project, make_old, swap

PRAGMAS = "#pragma version(1)\n#pragma rs java_package_name(demo)\n"
RECORD = "build/steps/bc32/info/{}.json"


def script(expression="v * 2", before=""):
    return f"{PRAGMAS}{before}\nint RS_KERNEL scale(int v) {{ return {expression}; }}\n"


def record(project, name="a"):
    return json.loads((project.folder / RECORD.format(name)).read_text())


def names(project, kind, name="a"):
    return [entry["name"] for entry in record(project, name)[kind]]


def compiled(run):
    return {step.split()[-1] for step in run.steps if step.startswith("source")}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_an_edit_to_a_header_rebuilds_exactly_its_users(project):
    project.write("src/a.rs", script("v * K", '#include "parts/outer.rsh"'))
    project.write("src/b.rs", script(before='// #include "k.rsh"'))
    project.write("src/parts/outer.rsh", "#include <k.rsh>\n")
    header = project.write("shared/k.rsh", "#define K 3\n")
    make_old(project.folder / "shared")
    build = lambda *more: project.build("include=shared", "target=x86", *more)  # noqa: E731
    assert compiled(build("target=x86,arm64", "jniLibs")) == {"a", "b"}
    library = project.out / "x86" / "librs.a.so"
    before = library.read_bytes()
    assert stale_reasons(library) == [] and build().steps == set()

    swap(header, b"#define K 5\n")
    assert stale_reasons(library) == ["header 1/k.rsh changed"]
    assert compiled(build("jniLibs")) == {"a"} and library.read_bytes() != before
    assert not project.files("*.so", project.out / "jniLibs" / "arm64-v8a")  # which had the old header's code

    project.write("src/k.rsh", "#define K 3\n")  # found first from now on
    assert compiled(build()) == {"a"} and library.read_bytes() == before


def test_outputs_hold_no_paths_and_are_the_same_from_any_folder(tmp_path):
    results = []
    for folder, src, shared in [("one", "src", "shared"), ("t w'o é", "app/rs", "headers")]:
        project = Project(tmp_path / folder)
        project.write(f"{src}/a.rs", script("v * K + sizeof(__FILE__) + sizeof(where)", '#include "k.rsh"'))
        project.write(f"{shared}/k.rsh", "#define K 3\nstatic const char where[] = __FILE__;\n")
        paths = (f"src={project.folder / src}", f"include={project.folder / shared}")
        project.build("target=x86", *paths)
        results.append(project.files("*a.*"))
    assert results[0] == results[1] and "x86/librs.a.so.debug" in results[0]
    assert not [name for name, content in results[0].items() if str(tmp_path.parent).encode() in content]


def test_headers_above_the_script_and_behind_macros(project):
    project.write("common/once.rsh", "#pragma once\nint shared;\n")
    project.write("src/picked.rsh", "int picked;\n")
    includes = '#include "../common/once.rsh"\n#include <once.rsh>\n#include WHICH'
    project.write("src/a.rs", script(before=includes))
    project.build("target=x86", "include=common", 'defines=WHICH="picked.rsh",MAX(a,b)=a', RECORD.format("a"))
    assert names(project, "variables") == ["shared", "picked"]


def test_errors_name_the_users_own_files(project):
    project.write("src/a.rs", script(before='#include "bad.rsh"'))
    project.write("src/b.rs", script("v +"))
    project.write("shared/bad.rsh", "\nint wrong = nothing;\n")
    errors = project.build("target=x86,arm64", "include=shared", "-k", ok=False).err
    assert errors.count("shared/bad.rsh:2:13: error: ") == 1 and "\nsrc/b.rs:4:" in f"\n{errors}"
    assert "rsbuild-" not in errors


def test_the_api_level_is_an_option(project):
    project.write("src/a.rs", script(before="#if RS_VERSION < 21\nint early;\n#endif"))
    project.build("target=x86", RECORD.format("a"))
    assert (record(project)["target_api"], names(project, "variables")) == (24, [])
    project.build("target=x86", "api=19", RECORD.format("a"))
    assert (record(project)["target_api"], names(project, "variables")) == (19, ["early"])
    shown = json.loads(project.run("rsbuild", "info", "src/a.rs", "--api", "19", "--json").out)
    assert (shown["target_api"], shown["bits"]) == (19, 64)


def test_source_takes_the_level_of_its_bitcode_and_must_have_its_slots(project):
    shutil.copy(CONFORMANCE / "old_root.rs", project.src)
    shutil.copy(CONFORMANCE / "bc32" / "old_root.bc", project.src)
    project.build("target=arm64")  # although the bitcode is 32-bit
    assert json.loads((project.out / "steps/bc64/info/old_root.json").read_text())["target_api"] == 14

    source = project.src / "old_root.rs"
    source.write_text(source.read_text() + "\nint added;\n")
    goal = ("target=x86", RECORD.format("old_root"))
    error = project.build(*goal, ok=False).err
    assert "src/old_root.bc" in error and "only in the source: variable 0 added" in error
    project.build(*goal, "input=source")
    assert names(project, "variables", "old_root") == ["added"]
    assert compiled(project.build(*goal, "input=bitcode")) == set()
    assert names(project, "variables", "old_root") == []


def test_the_kernel_order_is_that_of_the_bitcode(project):
    project.write("src/a.rs", PRAGMAS + "void first(int *out) { *out = 1; }\nvoid second(int *out) { *out = 2; }\n")
    goal, orders = ("target=x86", RECORD.format("a")), {}
    for order in ("current", "definition"):
        project.build(*goal, f"kernel_order={order}")
        orders[order] = names(project, "kernels")
    assert orders["definition"] == ["root", "first", "second"] != orders["current"]
    kernels = "".join(f"define void @{name}(ptr %out) {{ ret void }}\n" for name in ("first", "second"))
    project.write(
        "src/a.ll",
        f'target triple = "armv7-none-linux-gnueabi"\n{kernels}'
        "!\\23rs_export_foreach_name = !{!0, !1, !2}\n!\\23rs_export_foreach = !{!3, !4, !4}\n"
        '!0 = !{!"root"}\n!1 = !{!"first"}\n!2 = !{!"second"}\n!3 = !{!"0"}\n!4 = !{!"2"}\n',
    )
    project.build(*goal)
    assert names(project, "kernels") == orders["definition"]
    assert "slots differ" in project.build(*goal, "kernel_order=current", ok=False).err


def test_an_unsettled_kernel_order_is_warned_of(project):
    project.write("src/a.rs", PRAGMAS + "void first(int *out) { *out = 1; }\nvoid second(int *out) { *out = 2; }\n")
    project.write("src/b.rs", script())
    warnings = project.build("target=x86,arm64").err
    assert warnings.count("warning") == 1 and "a.rs:3:6: warning: 'first' has slot 2, but Java" in warnings
    assert not project.build("target=x86", "kernel_order=current").err


def test_one_struct_name_must_have_one_definition(project):
    for name, field in (("a", "int"), ("b", "float")):
        project.write(f"src/{name}.rs", script(before=f"typedef struct Point {{ {field} x; }} Point;\nPoint p;"))
    error = project.build("target=x86", ok=False).err
    assert "src/b.rs:3:16: error: struct Point is defined differently at src/a.rs:3:16" in error
    assert not project.files("*.so")


def test_scripts_that_share_a_struct_are_up_to_date_after_one_build_in_a_variant_folder(project):
    for name in "ab":
        project.write(f"src/{name}.rs", script(before="typedef struct Point { int x; } Point;\nPoint p;"))
    project.write("SConstruct", 'SConscript("src/SConscript", variant_dir="build", duplicate=False)')
    project.write("src/SConscript", ENVIRONMENT + 'Default(env.RsLibrary(Glob("*.rs"), RS_TARGET="x86"))')
    assert "Structs" in project.scons().out
    project.scons("-q")


def test_two_builds_of_one_source_each_get_their_own_java(project):
    project.write("src/a.rs", script(before="int NAME;"))
    calls = """
envs = [env.Clone(RS_TARGET="x86", RS_FLAVOR="java", RS_OUT=name, RS_DEFINES={"NAME": name}) for name in ("one", "two")]
libraries = [each.RsLibrary("src") for each in envs]
Default([each.RsJava(own) for each, own in zip(envs, libraries)])
"""
    project.write("SConstruct", ENVIRONMENT + calls)
    project.scons()
    for name in ("one", "two"):
        assert f"set_{name}(" in (project.folder / name / "java/demo/ScriptC_a.java").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('#include "a.rs"', "without end"),
        (f'#define M0 "{"x" * 2000}"\n' + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "M40", "limit"),
    ],
    ids=["include", "macro"],
)
def test_runaway_preprocessing_is_refused(project, text, message):
    project.write("src/a.rs", script(before=text))
    error = project.build("target=x86", ok=False).err
    assert message in error and "src/a.rs" in error and len(error) < 2000


def test_the_source_builder_with_generated_source_and_headers(project):
    project.write("template.txt", script(before='#include "k.rsh"'))
    project.write("k.txt", "int NAME;\n")
    calls = """
env.Replace(RS_TARGET="x86", RS_OUT="build", RS_INCLUDE=["#made"], RS_DEFINES={"NAME": "gain"}, RS_API=21)
source = env.Command("gen/a.rs", "template.txt", Copy("$TARGET", "$SOURCE"))
env.Command("made/k.rsh", "k.txt", Copy("$TARGET", "$SOURCE"))
Default(env.RsInfo(env.RsSource(source)))
"""
    project.write("SConstruct", ENVIRONMENT + calls)
    project.scons()
    assert (record(project)["target_api"], names(project, "variables")) == (21, ["gain"])
    assert project.scons().steps == set()
    project.write("k.txt", "int NAME, more;\n")
    project.scons()
    assert names(project, "variables") == ["gain", "more"]


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("api=28", "api must be from 11 to 24, not 28"),
        ("input=sorce", "did you mean source?"),
        ("include=absent", "absent: error: there is no such folder"),
        ("defines=1=2", "is not a macro's definition"),
        ("input=bitcode", "this folder holds no bitcode"),
    ],
)
def test_mistyped_options(project, argument, message):
    shutil.copy(EXAMPLES / "scripts" / "sepia_fade.rs", project.src)
    assert message in project.build(argument, ok=False).err
