"""Paths that users name: outputs are written through or refused, and any failure is one clear error."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rsbuild.api.cache import built_library
from rsbuild.cli import main
from rsbuild.model.configuration import Configuration
from rsbuild.toolchain.target_files import find_target
from tests.support.places import CONFORMANCE, KERNELS

resource = pytest.importorskip("resource", reason="links, pipes and modes are those of POSIX")

SCRIPT = CONFORMANCE / "bc64" / "launch_ranges.bc"
LIBRARY = "libs/librs.launch_ranges.so"
RUN = f"run {SCRIPT.name} in.npy -k words -o"
WRITERS = {
    "report": (f"check {LIBRARY} --report json:out.npy", b"{"),
    "baseline": (f"check {LIBRARY} --update-baseline --baseline out.npy", b"rsbuild-baseline 1"),
    "run": (f"{RUN} out.npy", b"\x93NUMPY"),
}
OUT, OLD = Path("out.npy"), b"rsbuild-baseline 1\n"
every_writer = pytest.mark.parametrize(("words", "start"), WRITERS.values(), ids=WRITERS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    library, _ = built_library(SCRIPT, Configuration(find_target("arm64")))
    monkeypatch.chdir(tmp_path)
    Path("libs").mkdir()
    shutil.copyfile(library, LIBRARY)
    shutil.copyfile(SCRIPT, SCRIPT.name)
    np.save("in.npy", np.arange(40, dtype=np.int32))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(words, message, capfd):
    before = contents()
    assert main(words.split()) == 2
    assert message in capfd.readouterr().err
    assert contents() == before


def in_process(words, **options):
    done = subprocess.run([sys.executable, "-m", "rsbuild", *words.split()], stderr=subprocess.PIPE, **options)
    assert b"Traceback" not in done.stderr and b"Exception" not in done.stderr, done.stderr.decode()
    return done.returncode, done.stderr.decode()


@every_writer
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_link_is_written_through_and_the_mode_stays(words, start, link):
    real = Path("real")
    real.write_bytes(OLD + b"\n" * 9000)
    real.chmod(0o660)
    link(OUT, real)
    assert main(words.split()) == 0
    assert OUT.samefile(real) and stat.S_IMODE(real.stat().st_mode) == 0o660
    assert real.read_bytes().startswith(start) and len(OLD) < real.stat().st_size < 9000


@every_writer
def test_a_link_to_nothing_makes_its_file(words, start):
    OUT.symlink_to("libs/new")
    assert main(words.split()) == 0
    assert Path("libs/new").read_bytes().startswith(start)


@every_writer
def test_a_pipe_is_written_through(words, start):
    os.mkfifo(OUT)
    with os.fdopen(os.open(OUT, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert in_process(words, stdout=subprocess.DEVNULL, timeout=60)[0] == 0
        assert reader.read().startswith(start)
    assert OUT.is_fifo()


@every_writer
def test_a_read_only_file_is_refused(words, start, capfd):
    OUT.write_bytes(OLD)
    OUT.chmod(0o444)
    assert_refused(words, "out.npy: error: this file is read-only", capfd)


@pytest.mark.skipif(os.geteuid() != 0, reason="only the superuser can give a file away")
def test_a_file_keeps_its_owner():
    OUT.write_bytes(OLD)
    os.chown(OUT, 1234, 5678)
    assert main(WRITERS["report"][0].split()) == 0
    assert (OUT.stat().st_uid, OUT.stat().st_gid) == (1234, 5678)
    assert json.loads(OUT.read_bytes())


def test_a_report_to_standard_output_adds_to_what_is_there():
    Path("stdout").symlink_to("/dev/stdout")  # a faulty writer would replace this link, and not the machine's
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        assert in_process(f"check {LIBRARY} --report json:stdout", stdout=log)[0] == 0
    text = Path("log").read_text()
    assert text.startswith("earlier\n{") and "passed: 1 library" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"check {LIBRARY} --report json:{LIBRARY}", "is also an input"),
        (f"check libs --report json:{LIBRARY}", "is a library"),
        ("check libs --report json:alias", "is a library"),
        (f"check libs --bitcode . --report json:{SCRIPT.name}", "or bitcode"),
        ("check libs --baseline out.npy --report text:out.npy", "is also an input"),
        ("check libs --baseline out.npy --update-baseline --report text:./out.npy", "two outputs"),
        ("check libs --report json:new --report text:libs/../new", "two outputs"),
        ("check libs --baseline out.npy --update-baseline --report json:absent/new", "no such folder"),
        ("check libs --report json:libs", "is a folder"),
        (f"{RUN} in.npy", "is also an input"),
    ],
)
def test_no_output_replaces_an_input_or_another_output(words, message, capfd):
    OUT.write_bytes(OLD)
    os.link(LIBRARY, "alias")
    assert_refused(words, message, capfd)


@pytest.mark.parametrize("writer", ["report", "baseline"])
@pytest.mark.parametrize("linked", [False, True])
def test_a_full_disk_leaves_the_old_file(writer, linked):
    OUT.write_bytes(OLD)
    if linked:
        os.link(OUT, "other")
    before = contents()
    status, errors = in_process(
        WRITERS[writer][0],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
        # The limit would also cut short pytest's file of captured output, and Python's cached bytecode.
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (status, errors) == (2, "out.npy: error: cannot write this file: File too large\n")
    assert contents() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("words", ["check libs", "run depth_stats.bc depths.npy -k measure"])
def test_a_failure_to_print_is_one_error(words):
    shutil.copy(KERNELS / "bc64" / "depth_stats.bc", ".")
    np.save("depths.npy", np.ones((4, 4), np.float32))
    with Path("/dev/full").open("w") as full:
        status, errors = in_process(words, stdout=full)
    assert status == 2 and errors.endswith("No space left on device\n") and errors.count("\n") == 1


def test_standard_output_may_be_closed():
    assert in_process("check libs --report json:out.npy", preexec_fn=lambda: os.close(1)) == (0, "")
    assert json.loads(OUT.read_bytes())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("src=~no-such-user/app", "no home folder for ~no-such-user"),
        ("out=in.npy/build", "in.npy, which is not a folder"),
        ("runtime=in.npy", "runtime= must name a folder"),
        ("baseline=libs", "baseline= must name a file"),
        (f"out={'x' * 300}", "File name too long"),
    ],
    ids=lambda text: text[:20],
)
def test_a_build_explains_a_bad_path(words, message):
    status, errors = in_process(f"build {words}")
    assert status == 2 and message in errors


@pytest.mark.parametrize("words", ["info {}", "check libs --bitcode {}", "run {} in.npy", "targets {}.toml"])
def test_a_name_too_long_is_one_error(words, capfd):
    assert_refused(words.format("x" * 300), "File name too long", capfd)


@pytest.mark.parametrize(
    ("text", "message"),
    [('extends = "a\\u0000.toml"', "NUL"), ("a = " + "[" * 5000, "not valid TOML"), ("#" * 200_000, "too long")],
    ids=["nul", "deep", "long"],
)
def test_a_strange_target_file_is_one_error(text, message, capfd):
    Path("odd.toml").write_text(text)
    assert_refused("targets odd.toml", message, capfd)


def test_a_target_file_may_be_in_capitals_and_under_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("PHONE.TOML").write_text('extends = "arm64"')
    assert find_target("PHONE.TOML") == find_target("~/PHONE.TOML")
