"""Packages that are named together are judged as one app."""

import pytest

from tests.support.checked_libraries import (
    ABIS,
    ARM,
    ARM64,
    X64,
    Report,
    archive,
    calling,
    defining,
    folder,
    library,
    manifest,
)


def user(abi=ARM64, root="jni"):
    return {f"{root}/{abi}/libx.so": library(abi, calling("helper"), needs=("libhelper.so",))}


def helper(abi=ARM64, root="jni"):
    return {f"{root}/{abi}/libhelper.so": library(abi, defining("helper"))}


def apk(settings, members):
    return archive({"AndroidManifest.xml": manifest(settings), **members})


def report(path, packages, *options):
    return Report(*(folder(path, packages) / name for name in packages), *options)


def test_aars_satisfy_one_another(tmp_path):
    assert report(tmp_path, {"user.aar": archive(user()), "helper.aar": archive(helper())}).clean


def test_an_aar_and_a_folder_satisfy_one_another(tmp_path):
    for name, in_aar, in_folder in (("one", user(), helper()), ("two", helper(), user())):
        folder(tmp_path / name, {"a.aar": archive(in_aar), **in_folder})
        assert Report(tmp_path / name / "a.aar", tmp_path / name / "jni").clean


def test_imports_are_held_to_the_aar_that_brings_the_library(tmp_path):
    other = archive({"jni/arm64-v8a/libhelper.so": library()})
    found = report(tmp_path, {"user.aar": archive(user()), "other.aar": other})
    assert (found.status, found.symbols) == (1, {("import-missing", "helper")})


def test_what_an_aar_lacks_may_come_with_its_dependencies(tmp_path):
    assert report(tmp_path, {"user.aar": archive(user())}).severities == {"needed-missing": "warning"}


def test_an_absent_library_may_define_what_the_platform_got_later(tmp_path):
    members = {
        "jni/arm64-v8a/libx.so": library(ARM64, calling("_Unwind_Resume"), needs=("libc++_shared.so", "libc.so"))
    }
    assert report(tmp_path, {"a.aar": archive(members)}).severities == {"needed-missing": "warning"}


def test_the_highest_minimum_of_the_parts_is_the_app_s(tmp_path):
    for_android_6 = archive({"jni/arm64-v8a/libx.so": library(ld="--hash-style=gnu")})
    assert report(tmp_path, {"a.aar": for_android_6}).rules == {"gnu-hash-only"}
    assert report(tmp_path, {"a.aar": for_android_6, "b.aar": apk("in_place.xml", {})}).clean


def test_parts_that_differ_in_their_abis(tmp_path):
    aars = report(tmp_path, {"a.aar": archive(user()), "b.aar": archive(helper() | helper(X64))})
    assert (aars.status, aars.members) == (0, {("abi-folders", "jni/x86_64")})
    modules = user(root="camera/lib") | helper(root="base/lib") | helper(X64, "base/lib")
    bundle = report(tmp_path, {"a.aab": archive(modules)})
    assert (bundle.status, bundle.members) == (1, {("abi-folders", "camera/lib/x86_64")})


def test_a_feature_module_sees_the_base(tmp_path):
    assert report(tmp_path, {"a.aab": archive(helper(root="base/lib") | user(root="camera/lib"))}).clean


@pytest.mark.parametrize("in_one_file", [False, True])
def test_a_feature_split_sees_the_base_s_split(in_one_file, tmp_path):
    apks = {
        "base.apk": apk("extracted.axml", {}),
        "base-arm64.apk": apk("split.axml", helper(root="lib")),
        "camera-arm64.apk": apk("split.axml", user(root="lib")),
    }
    assert report(tmp_path, {"all.apks": archive(apks)} if in_one_file else apks).clean


def test_a_split_is_judged_by_its_base(tmp_path):
    split = {"camera.apk": apk("split.axml", user(root="lib"))}
    assert report(tmp_path, split).severities == {"needed-missing": "warning"}
    with_base = report(tmp_path, split | {"base.apk": apk("in_place.axml", {})})
    assert with_base.severities == {"needed-missing": "error", "zip-alignment": "error"}
    assert with_base.json["libraries"][0]["min_sdk"] == 23


def test_splits_for_old_devices_and_for_new_ones(tmp_path):
    in_place = {"AndroidManifest.xml": manifest("split.axml"), **helper(root="lib")}
    variants = {
        "base-master.apk": apk("extracted.axml", {}),
        "base-arm64.apk": apk("split.axml", helper(root="lib")),
        "base-master_2.apk": apk("in_place.axml", {}),
        "base-arm64_2.apk": archive(in_place, align=16384, shift=4096),
    }
    found = report(tmp_path, {"a.apks": archive(variants)})
    assert found.members == {("zip-alignment-16k", "base-arm64_2.apk!/lib/arm64-v8a/libhelper.so")}


def test_whole_apks_do_not_satisfy_one_another(tmp_path):
    apks = {"release.apk": user(root="lib"), "debug.apk": helper(root="lib")}
    found = report(tmp_path, {name: apk("extracted.axml", members) for name, members in apks.items()})
    assert found.severities == {"needed-missing": "error"}


def test_a_package_among_the_assets_is_no_part_of_the_app(tmp_path):
    outer = archive(user() | {"assets/plugin.aar": archive(helper())})
    assert report(tmp_path, {"a.aar": outer}).rules == {"needed-missing"}


def test_one_apk_for_each_abi(tmp_path):
    apks = {f"app-{abi}.apk": apk("extracted.axml", helper(abi, "lib")) for abi in ABIS}
    assert Report(folder(tmp_path, apks)).clean
    another_app = archive(helper(root="lib"))
    found = report(tmp_path, {f"app-{ARM}.apk": apks[f"app-{ARM}.apk"], "other.apk": another_app})
    assert found.severities == {"missing-64-bit": "error"}


def test_a_vendor_s_library_must_be_declared(tmp_path):
    members = {"lib/arm64-v8a/libx.so": library(needs=("libOpenCL.so",))}
    assert report(tmp_path, {"a.apk": apk("vendor.axml", members)}).clean
    assert report(tmp_path, {"a.apk": apk("extracted.axml", members)}).severities == {"needed-missing": "error"}


def java_flavor(*exports):
    script = defining(*exports) + calling("_Z3powff").replace("void use", "__attribute__((used)) static void use")
    return {
        "jni/arm64-v8a/librsbuild.so": library(ARM64, defining("_Z3powff")),
        "jni/arm64-v8a/librsbuild.blur.so": library(ARM64, script, needs=("librsbuild.so",)),
    }


def test_a_script_for_java_exports_its_entry_alone(tmp_path):
    assert report(tmp_path, {"a.aar": archive(java_flavor("JNI_OnLoad"))}).clean
    found = report(tmp_path, {"a.aar": archive(java_flavor("root.expand"))})
    assert found.symbols == {("export-missing", "JNI_OnLoad"), ("export-leaked", "root.expand")}


def test_our_aar_beside_the_sdk_s_support_library(tmp_path):
    support = archive({f"jni/arm64-v8a/{name}": library() for name in ("librsjni_androidx.so", "libRSSupport.so")})
    found = report(tmp_path, {"ours.aar": archive(java_flavor("JNI_OnLoad")), "support.aar": support})
    assert found.members == {("two-runtimes", "jni/arm64-v8a/librsbuild.so")}
