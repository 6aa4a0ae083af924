"""Where an import is looked for, and what it binds to."""

import pytest

from rsbuild.check.android.platform import NDK_LIBRARIES, symbol_levels
from tests.support.checked_libraries import ARM, ARM64, Report, calling, defining, folder, library, put

V1, V2 = (f"{name} {{ global: *; }};" for name in ("V1", "V2"))


def user(*needs):
    return library(ARM64, calling("helper"), needs=needs)


def helper(name="libhelper.so", versions=""):
    return library(ARM64, defining("helper"), name=name, versions=versions)


@pytest.mark.parametrize("architecture", ["arm", "arm64", "x86", "x86_64", "riscv64"])
def test_every_library_of_the_ndk_has_its_symbols(architecture):
    assert NDK_LIBRARIES.keys() <= symbol_levels(architecture).keys()


@pytest.mark.parametrize(
    ("needed", "name", "level"),
    [
        ("libandroid.so", "ASharedMemory_create", 26),
        ("libandroid.so", "ATrace_beginSection", 23),
        ("libjnigraphics.so", "AImageDecoder_delete", 30),
        ("libmediandk.so", "AImageReader_new", 24),
        ("libaaudio.so", "AAudioStreamBuilder_setUsage", 28),
        ("libvulkan.so", "vkEnumerateInstanceVersion", 28),
        ("libGLESv3.so", "glBlendBarrier", 24),
        ("libz.so", "crc32_z", 28),
    ],
)
def test_a_symbol_has_its_level(needed, name, level, tmp_path):
    path = put(tmp_path / "libx.so", library(ARM64, calling(name), needs=(needed,)))
    assert Report(path, "--min-sdk", level).clean
    report = Report(path, "--min-sdk", level - 1)
    assert (report.status, report.symbols) == (1, {("import-missing", name)})


def test_a_library_that_is_too_new_is_one_finding(tmp_path):
    path = put(tmp_path / "libx.so", library(ARM64, calling("vkCreateInstance"), needs=("libvulkan.so",)))
    assert Report(path, "--min-sdk", 23).severities == {"needed-missing": "error"}


def test_a_system_library_hides_no_undefined_import(tmp_path):
    data = library(ARM64, calling("AAsset_read", "nowhere"), needs=("libandroid.so",))
    report = Report(put(tmp_path / "libx.so", data))
    assert (report.status, report.symbols) == (1, {("import-missing", "nowhere")})


def test_android_5_searches_direct_dependencies_only(tmp_path):
    middle = library(needs=("libhelper.so",))
    folder(tmp_path, {"libx.so": user("libmiddle.so"), "libmiddle.so": middle, "libhelper.so": helper()})
    put(tmp_path / "liby.so", library(ARM64, calling("dlopen"), needs=("libc.so",)))
    assert Report(tmp_path, "--min-sdk", 23).clean and Report(tmp_path / "libx.so", "--min-sdk", 23).clean
    report = Report(tmp_path, "--min-sdk", 22)
    assert report.status == 1 and report.symbols == {("import-missing", "helper"), ("import-missing", "dlopen")}
    assert all("dependency's dependency" in message for message in report.messages)


def test_a_library_that_merely_lies_beside_it_is_no_help(tmp_path):
    report = Report(folder(tmp_path, {"libx.so": user(), "libhelper.so": helper()}), "--min-sdk", 23)
    assert (report.status, report.symbols) == (1, {("import-missing", "helper")})


def test_from_android_6_a_library_may_import_from_the_one_that_needs_it(tmp_path):
    folder(tmp_path, {"libx.so": user(), "libmain.so": library(ARM64, defining("helper"), needs=("libx.so",))})
    assert Report(tmp_path, "--min-sdk", 23).severities == {"import-missing": "warning"}
    assert Report(tmp_path, "--min-sdk", 22).severities == {"import-missing": "error"}


@pytest.mark.parametrize(
    ("shipped", "errors"),
    [
        ({"versions": V1}, set()),
        ({}, set()),
        ({"versions": V2}, {"import-missing"}),
        ({"versions": V1, "name": "libother.so"}, {"needed-version"}),
        ({"versions": V1, "name": ""}, {"needed-version"}),
    ],
)
def test_an_import_with_a_version(shipped, errors, tmp_path):
    report = Report(folder(tmp_path, {"libx.so": user(helper(versions=V1)), "libhelper.so": helper(**shipped)}))
    assert {rule for rule, severity in report.severities.items() if severity == "error"} == errors


def test_only_an_import_that_asks_for_it_finds_an_old_version(tmp_path):
    old = library(ARM64, 'void old(void) {} __asm__(".symver old, helper@V1");', versions="V1 {};")
    files = {"libhelper.so": old, "libasks.so": user(helper(versions=V1)), "libx.so": user("libhelper.so")}
    [finding] = Report(folder(tmp_path, files), "--min-sdk", 23).findings
    assert (finding["rule"], finding["path"]) == ("import-missing", str(tmp_path / "libx.so"))


@pytest.mark.parametrize(
    ("needed", "name", "version", "status"),
    [
        ("libstdc++.so", "__cxa_guard_acquire", "LIBC_O", 0),
        ("libc.so", "getpid", "LIBC", 0),
        ("libc.so", "getpid", "LIBC_N", 1),
        ("libc.so", "getpid", "GLIBC_2.4", 1),
    ],
)
def test_versions_of_the_system_s_symbols(needed, name, version, status, tmp_path):
    stub = library(ARM, defining(name), name=needed, versions=f"{version} {{ global: *; }};")
    report = Report(put(tmp_path / "libx.so", library(ARM, calling(name), needs=(stub,))), "--min-sdk", 24)
    assert report.status == len(report.findings) == status


def test_a_soname_is_named_as_the_cause_of_a_missing_library(tmp_path):
    report = Report(folder(tmp_path, {"libx.so": user("libhelper.so.1"), "libhelper.so": helper("libhelper.so.1")}))
    assert report.severities == {"needed-missing": "error", "soname-mismatch": "warning"}
    assert "the SONAME of libhelper.so" in report.messages[0]


def test_two_libraries_with_one_soname(tmp_path):
    report = Report(folder(tmp_path, {"libhelper.so": helper(), "libcopy.so": helper()}))
    assert (report.status, report.messages) == (0, ["has the SONAME libhelper.so, which is another library's name"])
