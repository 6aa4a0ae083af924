import pytest

from tests.support.checked_libraries import ARM64, X64, Report, defining, folder, library, put, run, script_source

TEXT = """rsbuild-baseline 1

[librs.x.so] arm64-v8a x86_64
function blur.expand
object .rs.info
object a
object b
variable 0 a
variable 1 b
kernel 0 root
kernel 1 blur

[libx.so] arm64-v8a x86_64
function Java_A_f
function Java_A_g
function neon arm64-v8a
"""


@pytest.fixture
def app(tmp_path):
    files = {f"{abi}/librs.x.so": library(abi, script_source()) for abi in (ARM64, X64)}
    files["arm64-v8a/libx.so"] = library(ARM64, defining("Java_A_f", "Java_A_g", "neon"))
    files["x86_64/libx.so"] = library(X64, defining("Java_A_f", "Java_A_g"))
    return folder(tmp_path / "jniLibs", files)


@pytest.fixture
def baseline(tmp_path):
    return put(tmp_path / "exports.txt", TEXT)


def update(path, baseline):
    assert run(path, "--baseline", baseline, "--update-baseline")[0] == 0
    return baseline.read_text()


def test_what_is_written_passes(app, tmp_path):
    baseline = tmp_path / "new.txt"
    assert "cannot read the baseline" in Report(app, "--baseline", baseline).unusable
    assert update(app, baseline) == TEXT
    assert Report(app, "--baseline", baseline).clean


def test_changed_exports_are_a_diff(app, baseline):
    put(app / "x86_64/libx.so", library(X64, defining("Java_A_f", "Java_A_g", "neon")))
    put(app / "arm64-v8a/libx.so", library(ARM64, defining("Java_A_f", "Java_A_g") + "int neon;"))
    report = Report(app, "--baseline", baseline)
    assert (report.status, report.rules) == (1, {"baseline"})
    assert report.diff == ["- function neon", "+ object neon", "+ function neon"]
    assert baseline.read_text() == TEXT


def test_reordered_slots(app, baseline):
    path = put(app / "x86_64/librs.x.so", library(X64, script_source(("b", "a"))))
    assert Report(path).clean
    expected = ["+ variable 0 b", "- variable 0 a", "+ variable 1 a", "- variable 1 b"]
    assert sorted(Report(path, "--baseline", baseline).diff) == sorted(expected)


def test_new_and_vanished_libraries(app, baseline):
    for abi in (ARM64, X64):
        (app / abi / "libx.so").rename(app / abi / "liby.so")
    messages = {finding["message"] for finding in Report(app, "--baseline", baseline).findings}
    assert {"is not in the baseline", "lists libx.so for x86_64, which was not found"} <= messages
    assert update(app, baseline) == TEXT.replace("libx.so", "liby.so")


def test_an_update_keeps_patterns_comments_and_what_it_did_not_see(app, baseline):
    edited = "# Ours.\n" + TEXT.replace("function Java_A_f\nfunction Java_A_g\n", "# The API.\nfunction Java_*\n")
    put(baseline, edited)
    assert Report(app, "--baseline", baseline).clean
    path = put(app / "x86_64/libx.so", library(X64, defining("Java_B_h", "sse")))
    assert update(path, baseline) == edited + "function sse x86_64\n"


def test_a_pattern_that_matches_nothing_is_a_difference(app, baseline):
    put(baseline, TEXT + "function old_*\n")
    assert set(Report(app, "--baseline", baseline).diff) == {"- function old_*"}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n# café\n" + text.replace("\n", "  # why\n\n"),
        lambda text: text.replace(" ", " \t ").replace("\n", " \n  ").replace("[", "[ "),
        lambda text: text.rstrip(),
        lambda text: text.replace("] arm64-v8a x86_64", "]"),
    ],
)
def test_files_as_people_save_them(save, app, baseline):
    put(baseline, save(TEXT))
    assert Report(app, "--baseline", baseline).clean
    put(baseline, save(TEXT.replace("variable 1 b", "variable 1 c")))
    assert set(Report(app, "--baseline", baseline).diff) == {"- variable 1 c", "+ variable 1 b"}


@pytest.mark.parametrize(
    ("content", "line", "reason"),
    [
        ("rsbuild-baseline 2\n", ":1", "starts with"),
        ("rsbuild-baseline 1\nfunction f\n", ":2", "before any library"),
        (TEXT + "funtcion f\n", ":17", "cannot read the entry"),
        (TEXT + "kernel one f\n", ":17", "cannot read the entry"),
        (TEXT + "function f arm65\n", ":17", "not an ABI"),
        (TEXT.encode("utf-16"), "", "not UTF-8"),
    ],
)
def test_bad_files_are_refused_and_left_alone(content, line, reason, app, baseline):
    before = put(baseline, content).read_bytes()
    status, _, err = run(app, "--baseline", baseline, "--update-baseline")
    assert status == 2 and err.startswith(f"{baseline}{line}: error: ") and reason in err
    assert baseline.read_bytes() == before


def test_names_stay_names(tmp_path):
    def named(name):
        return put(tmp_path / "lib x#].so", library(ARM64, defining("12345678")).replace(b"12345678", name))

    baseline = tmp_path / "exports.txt"
    update(named(b"*\n[a] #\xff"), baseline)
    assert Report(named(b"*\n[a] #\xff"), "--baseline", baseline).clean
    assert Report(named(b"x\n[a] #\xff"), "--baseline", baseline).rules == {"baseline"}
