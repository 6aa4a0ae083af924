"""Folders and archives: what is found in them, what resolves where, and what damage does."""

import os
import random
import zipfile
from dataclasses import replace

import pytest

from rsbuild.check.packages import archives
from rsbuild.check.packages.app_manifest import read_settings
from rsbuild.check.subject import AppSettings
from tests.support.checked_libraries import (
    ARM,
    ARM64,
    PAGES_4K,
    X64,
    X86,
    Report,
    archive,
    bitcode,
    built,
    calling,
    defining,
    folder,
    library,
    manifest,
    put,
    run,
    script_source,
)
from tests.support.hosts import needs_posix

VENDOR = frozenset(("libOpenCL.so", "libcdsprpc.so"))
ROOTS = {"a.apk": "lib", "a.aab": "base/lib", "a.aar": "jni"}


@pytest.mark.parametrize("name", ROOTS)
def test_findings_name_the_archive_and_the_member(name, tmp_path):
    member = f"{ROOTS[name]}/arm64-v8a/libx.so"
    path = put(tmp_path / "deep" / name, archive({member: library(ld=PAGES_4K), "assets/libfake.so": "text"}))
    [finding] = Report(tmp_path).findings
    assert (finding["path"], finding["member"], finding["abi"]) == (str(path), member, ARM64)
    assert run(path)[1].startswith(f"{path}!/{member}: error: ")
    assert [entry for entry in tmp_path.rglob("*") if entry.is_file()] == [path]


@pytest.mark.parametrize("name", ROOTS)
def test_the_runtime_is_assumed_only_outside_an_app(name, tmp_path):
    script = library(ARM64, script_source(), needs=("libRSSupport.so",))
    report = Report(put(tmp_path / name, archive({f"{ROOTS[name]}/arm64-v8a/librs.x.so": script})))
    assert report.rules == (set() if name == "a.aar" else {"needed-missing"})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("in_place.axml", AppSettings(23, False)),
        ("in_place.xml", AppSettings(23, False)),
        ("in_place.pb", AppSettings(23, False)),
        ("extracted.axml", AppSettings(21, True)),
        ("split.axml", AppSettings(is_split=True)),
        *((f"vendor.{form}", AppSettings(21, True, vendor_libraries=VENDOR)) for form in ("axml", "xml", "pb")),
    ],
)
def test_manifests(name, expected):
    data, in_bundle = manifest(name), name.endswith(".pb")
    assert read_settings(data, in_bundle) == replace(expected, name="rsbuild.test")
    generator = random.Random(name)
    for _ in range(300):
        assert isinstance(read_settings(damaged(data, generator), in_bundle), AppSettings)


def test_the_manifest_sets_the_minimum_sdk(tmp_path):
    members = {
        "AndroidManifest.xml": manifest("in_place.axml"),
        "lib/arm64-v8a/libx.so": library(ld="--hash-style=gnu"),
    }
    path = put(tmp_path / "a.apk", archive(members, align=16384))
    assert Report(path).clean
    assert Report(path, "--min-sdk", 22).rules == {"gnu-hash-only"}


def test_alignment_matters_only_to_what_is_loaded_in_place(tmp_path):
    members = {"lib/arm64-v8a/librs.x.so": library(ARM64, script_source())}
    extracted = archive({"AndroidManifest.xml": manifest("extracted.axml"), **members}, align=4096, shift=4)
    assert Report(put(tmp_path / "a.apk", extracted)).clean
    unknown = Report(put(tmp_path / "a.apk", archive(members, align=4096, shift=4)))
    assert {f["rule"]: f["severity"] for f in unknown.findings} == {
        "zip-alignment": "error",
        "script-unextracted": "warning",
    }


@pytest.mark.parametrize(
    ("version", "optimizations", "rules"),
    [
        ("1.18.1", "1202 1200", set()),  # uncompress_native_libraries is there, and not enabled
        ("1.18.1", "1204 1202 0801", {"script-unextracted"}),  # enabled
        ("1.17.0", "1204 1202 0801", {"script-unextracted"}),
        ("1.16.0", "1204 1202 0801", {"script-unextracted", "zip-alignment-16k"}),
        ("1.16.0", "1206 1204 0801 1002", {"script-unextracted"}),  # enabled, at 16 KB
        ("1.18.1", "1206 1204 0801 1001", {"script-unextracted", "zip-alignment-16k"}),  # enabled, at 4 KB
        ("1.18.1", "", {"script-unextracted"}),
        ("1.15.6", "", {"script-unextracted", "zip-alignment-16k"}),
        ("1.9.0", "1200", {"script-unextracted", "zip-alignment-16k"}),
        ("0.5.0", "", set()),
    ],
)
def test_a_bundle_s_configuration(version, optimizations, rules, tmp_path):
    bundletool = bytes([0x0A, len(version) + 2, 0x12, len(version)]) + version.encode()
    members = {
        "BundleConfig.pb": bundletool + bytes.fromhex(optimizations),
        "base/manifest/AndroidManifest.xml": manifest("in_place.pb"),
        "base/lib/arm64-v8a/librs.x.so": library(ARM64, script_source()),
    }
    assert Report(put(tmp_path / "a.aab", archive(members))).rules == rules


def test_a_split_has_one_abi_and_a_folder_may_get_more(tmp_path):
    split = archive({"AndroidManifest.xml": manifest("split.axml"), "lib/x86/libx.so": library(X86)})
    assert Report(put(tmp_path / "a.apks", archive({"splits/x86.apk": split}))).clean
    jni_libs = folder(tmp_path / "jniLibs", {"armeabi-v7a/libx.so": library(ARM)})
    assert (Report(jni_libs).status, Report(jni_libs, "--strict").status) == (0, 1)


def test_bitcode_in_a_folder_counts_where_it_would_be_packaged(tmp_path):
    narrow, wide = (bitcode("atomics", bits).read_bytes() for bits in (32, 64))
    folder(tmp_path, {"libx.so": library(), "src/a.bc": narrow, "assets/32/b.bc": narrow, "assets/64/b.bc": wide})
    assert Report(tmp_path).clean
    put(tmp_path / "res/raw/c.bc", narrow)
    assert Report(tmp_path).rules == {"bitcode-32-bit"}


def test_only_bundletool_minds_bitcode_with_an_odd_name(tmp_path):
    assert Report(put(tmp_path / "a.apk", archive({"assets/a b.bc": ""}))).clean
    assert Report(put(tmp_path / "a.aab", archive({"base/assets/a b.bc": ""}))).rules == {"bitcode-32-bit"}


def test_nested_archives(tmp_path):
    inner = archive({"jni/arm64-v8a/libx.so": library(ld=PAGES_4K)})
    outer = archive({"b.apk": archive({"assets/c.aar": inner, "assets/sealed.apk": "anything"})})
    assert Report(put(tmp_path / "a.zip", outer)).members == {
        ("page-size-16k", "b.apk!/assets/c.aar!/jni/arm64-v8a/libx.so")
    }
    report = Report(put(tmp_path / "a.zip", archive({"more.apk": outer})))
    assert report.status == 2 and "archives inside one another" in report.unusable


@pytest.mark.parametrize("limit", ["MAX_MEMBERS", "MAX_LIBRARIES", "MAX_MEMBER_BYTES", "MAX_TOTAL_BYTES"])
def test_limits(limit, tmp_path, monkeypatch):
    path = put(tmp_path / "a.apk", archive({f"lib/arm64-v8a/lib{name}.so": library() for name in "xy"}))
    monkeypatch.setattr(archives, limit, 1)
    report = Report(path)
    assert report.status == 2 and "the limit is 1" in report.unusable


def test_a_large_library_is_streamed_to_the_same_result(tmp_path, monkeypatch):
    path = put(tmp_path / "a.aar", archive({f"jni/{abi}/librs.x.so": built(abi) for abi in (ARM, X64)}))
    buffered = Report(path).json
    monkeypatch.setattr(archives, "_BUFFERED_BYTES", 0)
    assert Report(path).json == buffered and buffered["libraries"][0]["script"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_members_that_android_would_not_read(tmp_path):
    path = put(tmp_path / "a.apk", archive([("lib/arm64-v8a/libx.so", library())] * 2))
    with zipfile.ZipFile(path, "a") as writer:
        writer.writestr("lib/arm64-v8a/liby.so", library(), zipfile.ZIP_BZIP2)
    assert Report(path).members == {("archive", f"lib/arm64-v8a/lib{name}.so") for name in "xy"}


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.zip", archive({"notes.txt": ""}), "no library"),
        ("empty/notes.txt", "", "no library"),
        ("a.apk", "<html>", "cannot be read"),
        ("a.txt", "text", "neither a library nor an archive"),
    ],
)
def test_a_path_without_a_library_is_no_pass(name, content, reason, tmp_path):
    put(tmp_path / name, content)
    report = Report(put(tmp_path / "libx.so", library()), tmp_path / name.partition("/")[0])
    assert report.status == 2 and reason in report.unusable and len(report.json["libraries"]) == 1


@pytest.mark.parametrize("name", ROOTS)
def test_a_package_with_no_native_code_passes(name, tmp_path):
    path = put(tmp_path / name, archive({"classes.dex": ""}))
    assert run(path) == run(tmp_path) == (0, "passed: 0 libraries, 0 errors, 0 warnings\n", "")


@needs_posix
@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_odd_entries_in_a_folder(tmp_path):
    put(tmp_path / "libx.so", library())
    (tmp_path / "circle").symlink_to(tmp_path)
    assert len(Report(tmp_path).json["libraries"]) == 1
    os.mkfifo(tmp_path / "libpipe.so")
    (tmp_path / "libgone.so").symlink_to("nowhere")
    assert len(Report(tmp_path, tmp_path / "missing").json["unusable"]) == 3


def damaged(data, generator):
    if generator.random() < 0.1:
        return data[: generator.randrange(len(data))]
    changed = bytearray(data)
    for _ in range(generator.choice((1, 2, 8))):
        changed[generator.randrange(len(data))] = generator.choice((0, 1, 0x7F, 0xFF, generator.randrange(256)))
    return bytes(changed)


@pytest.mark.parametrize("name", ["libarm.so", "libarm64.so", "a.apk"])
def test_damage_gives_a_finding_or_a_refusal(name, tmp_path):
    abi = ARM if name == "libarm.so" else ARM64
    libc = library(abi, defining("puts"), name="libc.so", versions="LIBC { global: *; };")
    source = script_source(extra=calling("puts").replace("void use", "void init"))
    data = library(abi, source, needs=(libc,), ld="--hash-style=gnu")
    if name == "a.apk":
        data = archive({"AndroidManifest.xml": manifest("extracted.axml"), "lib/arm64-v8a/libx.so": data})
    generator = random.Random(name)
    statuses = {run(put(tmp_path / name, damaged(data, generator)), "--min-sdk", 23)[0] for _ in range(300)}
    assert {0, 1} <= statuses <= {0, 1, 2}
