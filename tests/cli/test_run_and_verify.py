"""`rsbuild run` and `rsbuild verify`."""

import io
import os
import shutil
import signal
import threading

import numpy as np
import pytest
from PIL import Image

import rsbuild
from rsbuild.api.jobs.precision import compare
from rsbuild.cli import main
from tests.support.places import CONFORMANCE, EXAMPLES, KERNELS
from tests.support.scripts import write_script

SCRIPTS = EXAMPLES / "scripts"
PICTURE = np.random.default_rng(4).integers(0, 256, (11, 35, 4), np.uint8)


@pytest.fixture(autouse=True)
def picture(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "in.png")


@pytest.mark.parametrize("name", ["host", "armv7-neon"])
def test_run_writes_a_picture(command, name):
    assert command("run", CONFORMANCE / "launch_ranges.rs", f"in.png -k pixels -o out.png -t {name}") == (0, "", "")
    np.testing.assert_array_equal(Image.open("out.png"), np.roll(PICTURE, -1, -1) + np.uint8([1, 2, 3, 4]))


def test_run_sets_up_in_order(command):
    steps = "--set picture=in --invoke prepare=3 --pass blurRows=halfway"
    assert command("run", SCRIPTS / "soft_blur.rs", "in.png -k blurColumns -o out.npy", steps)[0] == 0
    weights = np.exp(-(np.arange(-3, 4) ** 2) / (2 * 1.2**2))
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(PICTURE, ((3, 3), (3, 3), (0, 0)), "edge"), (7, 7), (0, 1)
    )
    assert np.abs(np.load("out.npy") - windows @ weights @ weights / weights.sum() ** 2).max() < 0.501


def test_run_reads_and_writes_jpeg_upright(command):
    exif = Image.Exif()
    exif[0x0112] = 6  # turned a quarter
    Image.new("RGB", (16, 8), (200, 100, 50)).save("in.jpg", exif=exif)
    assert command("run", SCRIPTS / "sepia_fade.rs", "in.jpg -o out.jpg --set gAmount=0")[0] == 0
    assert np.asarray(Image.open("out.jpg")).shape == (16, 8, 3)
    assert np.abs(np.asarray(Image.open("out.jpg")) - [200, 100, 50]).max() <= 3


def test_run_prints_a_reduction_or_a_variable(command):
    np.save("in.npy", np.float32([[1, 3], [5, 7]]))
    assert command("run", SCRIPTS / "depth_stats.rs", "in.npy") == (0, "[1.0, 7.0, 4.0, 5.0]\n", "")
    assert (
        command("run", KERNELS / "luma_histogram.rs", "in.png --set bins=zeros:int:256 --get bins -o bins.npy")[0] == 0
    )
    assert np.load("bins.npy").sum() == np.count_nonzero(PICTURE[..., 3])


@pytest.mark.parametrize(
    ("script", "words", "message"),
    [
        ("sepia_fade", "no.png -o o.png", "no.png: error: cannot read"),
        ("sepia_fade", "cut.png -o o.png", "cut.png: error: cannot read"),
        ("sepia_fade", "text.png -o o.png", "not a PNG or JPEG"),
        ("sepia_fade", "text.npy -o o.png", "text.npy: error: cannot read"),
        ("sepia_fade", "in.png", "name a file with -o"),
        ("sepia_fade", "in.png -o o.gif", "end it with .npy, .png"),
        ("sepia_fade", "in.png -o no/o.png", "no such folder"),
        ("sepia_fade", "in.png in.png -o o.png", "takes 1 input"),
        ("sepia_fade", "in.png -o o.png --set gAmont=1", "did you mean gAmount"),
        ("sepia_fade", "in.png -o o.png --set gAmount=much", "takes numbers"),
        ("sepia_fade", "in.png -o o.png --threads -1", "whole numbers from 0"),
        ("julia_set", "-o o.png", "--size"),
        ("julia_set", "-o o.png --size 0x3", "not a size"),
        ("julia_set", "-o o.png --size 99999x99999", "more than"),
        ("soft_blur", "in.png -o o.png", "name one with -k"),
        ("soft_blur", "in.png -o o.png -k blurRows", "try --set picture=in"),
        ("soft_blur", "in.png -o o.png -k blurRows -t x86", "try --set picture=in"),
        ("soft_blur", "in.png -o o.png -k blurRows --invoke prepare=1,2", "got 2 arguments"),
    ],
)
def test_run_explains_and_writes_nothing(command, tmp_path, script, words, message):
    (tmp_path / "cut.png").write_bytes((tmp_path / "in.png").read_bytes()[:200])
    for name in ("text.png", "text.npy"):
        (tmp_path / name).write_text("hello")
    status, _, errors = command("run", SCRIPTS / f"{script}.rs", words)
    assert (status, "Traceback" in errors, list(tmp_path.glob("o.*"))) == (2, False, [])
    assert message in errors


def test_run_survives_a_native_crash(command, tmp_path):
    source = write_script(tmp_path / "wild.rs", "int RS_KERNEL wild(uint x) { return *(int *)(x + 8L); }")
    status, _, errors = command("run", source, "--size 4 -o o.npy")
    assert (status, "wild crashed (Segmentation fault)" in errors) == (1, True)


MIRROR = """
int across;
rs_allocation picture;
int RS_KERNEL mirror(int v, uint x, uint y) { return rsGetElementAt_int(picture, across - 1 - x, y); }
"""


@pytest.mark.parametrize("name", ["host", "arm64"])
def test_run_refuses_a_result_read_from_beyond_an_array(command, tmp_path, name):
    words = ("run", write_script(tmp_path / "k.rs", MIRROR), f"-o o.npy in.png -t {name} --set picture=in")
    status, _, errors = command(*words, "--set across=36")
    assert (status, "variables that give sizes" in errors, (tmp_path / "o.npy").exists()) == (1, True, False)
    assert command(*words, "--set across=width") == (0, "", "")
    np.testing.assert_array_equal(np.load("o.npy"), PICTURE.view(np.int32)[:, ::-1, 0])


def test_run_names_forgotten_variables_when_the_output_is_blank(command, tmp_path):
    source = write_script(
        tmp_path / "k.rs", "int gain;\nint one = 1;\nint RS_KERNEL k(int v) { return v * gain * one; }"
    )
    status, _, errors = command("run", source, "in.png -o o.npy")
    assert (status, errors.endswith("no --set names them: gain\n")) == (0, True)


def test_on_request_a_source_stands_for_its_bitcode_in_a_gradle_module_and_warns_if_newer(command, tmp_path):
    shutil.copytree(KERNELS / "bc64", tmp_path / "app/build/generated/bc64", copy_function=shutil.copy)
    (source := tmp_path / "app/src/main/rs/sepia_fade.rs").parent.mkdir(parents=True)
    source.touch()
    assert command("run", source, "in.png -o o.png --input bitcode") == (0, "", "")
    os.utime(source, (0, source.stat().st_mtime + 60))
    status, output, errors = command("info", source, "--input bitcode")
    assert (status, "gAmount" in output, errors.count("newer than its bitcode")) == (0, True, 1)
    assert command("info app --input bitcode")[1].count("target API") == 16


def test_verify_goes_on_after_a_script_that_crashes(command, tmp_path):
    (folder := tmp_path / "scripts").mkdir()
    write_script(folder / "a.rs", "int parts;\nint RS_KERNEL k(int v) { return *(int *)(parts + 8L); }")
    write_script(folder / "b.rs", "int RS_KERNEL k(int v) { return v + 1; }")
    status, output, errors = command("verify", folder, "-t x86_64")
    assert (status, output.startswith("b: k") and output.endswith("could not be compared: 1\n")) == (1, True)
    assert "read from 0x8" in errors and "names them: parts" in errors


def test_ctrl_c_stops_emulated_code_that_never_returns(tmp_path):
    source = write_script(tmp_path / "k.rs", "int go = 1;\nvoid spin() { while (*(volatile int *)&go); }")
    script = rsbuild.load(source, "arm64")
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        with pytest.raises(KeyboardInterrupt):
            script.invoke("spin")
    finally:
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(rsbuild.ScriptError, match="interrupted"):
        script.invoke("spin")


@pytest.mark.parametrize(
    ("words", "message"),
    [("biuld", "did you mean build?"), ("build --target=x86", "write target=x86"), ("verify nothing", "no such file")],
)
def test_a_command_that_cannot_start_exits_with_2(command, words, message):
    status, _, errors = command(words)
    assert (status, message in errors) == (2, True)


def test_a_letter_that_the_terminal_lacks_is_escaped(command, tmp_path, monkeypatch):
    (tmp_path / "mine.toml").write_text('extends = "x86"\ndescription = "Zo\u00eb"', "utf-8")
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert (main(["targets", "mine.toml"]), terminal.buffer.getvalue().split()[-1]) == (0, rb"Zo\xeb")


def test_verify_passes_on_the_examples(command):
    status, output, _ = command("verify", SCRIPTS, "--size 35x3")
    assert (status, output.splitlines()[-1]) == (0, "45 of 45 comparisons agree")


def test_verify_fails_on_a_miscompiled_library_and_draws_where(command, tmp_path):
    library = tmp_path / "libsepia_fade.so"
    shutil.copy(rsbuild.load(SCRIPTS / "sepia_fade.rs", "x86").library, library)
    words = ("verify", SCRIPTS / "sepia_fade.rs", "in.png -t arm64 --diff where.png --library", library)
    assert command(*words)[0] == 0
    right, wrong = np.float32(0.587).tobytes(), np.float32(0.6).tobytes()
    assert right in library.read_bytes()
    library.write_bytes(library.read_bytes().replace(right, wrong))
    status, output, _ = command(*words)
    assert (status, output.count("FAILED"), output.splitlines()[-1]) == (1, 1, "1 of 2 comparisons agree")
    red = (np.asarray(Image.open("where.png")) == (255, 0, 0, 255)).all(axis=2)
    assert red.any()
    assert PICTURE[red][:, 1].min() > 50  # only much green can move a level by two
    assert command(*words, "--tolerance 5")[0] == 0


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ("total = 2; return v;", "variable total"),
        ("total = 1; return v ^ 1;", "output"),
        ("return *(int *)8;", "read from 0x8"),
    ],
)
def test_verify_holds_integers_exactly_and_sees_variables_and_faults(command, tmp_path, body, failure):
    def script(text):
        return write_script(tmp_path / "k.rs", f"int total;\nint RS_KERNEL k(int v) {{ {text} }}")

    library = rsbuild.load(script(body), "arm64", flavor="support").library
    status, output, _ = command("verify", script("total = 1; return v;"), "-t x86_64 --library", library)
    assert (status, failure in next(line for line in output.splitlines() if "FAILED" in line)) == (1, True)


@pytest.mark.parametrize(
    ("actual", "expected", "ulps", "exceeds"),
    [
        (np.float32([1 + 2**-19, 1 + 2**-18]), np.float32([1, 1]), 16, [False, True]),
        (
            np.float32([np.nan, np.nan, 1, np.inf, 3e38]),
            np.float32([np.nan, 1, np.nan, np.inf, np.inf]),
            16,
            [0, 1, 1, 0, 1],
        ),
        (np.float32([1e-45]), np.float32([0]), 0, [True]),
        (np.uint8([0, 0, 255]), np.uint8([1, 2, 0]), 16, [False, True, True]),
        (np.int64([2**62 + 1, -(2**63), -1]), np.int64([2**62, 2**63 - 1, -1]), 0, [True, True, False]),
    ],
)
def test_bounds(actual, expected, ulps, exceeds):
    assert compare(actual, expected, ulps).exceeds.tolist() == exceeds
