"""Bad input, dying processes and full disks each give one error, and leave nothing that a later build trusts."""

import contextlib
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from rsbuild.build import archives, sysroot
from rsbuild.errors import Error, InputError, InternalError
from rsbuild.files import write_whole
from rsbuild.toolchain import pool
from tests.support.hosts import needs_linux
from tests.support.places import FIXTURES
from tests.support.projects import Project


@pytest.fixture
def fresh_pool():
    pool._stop_idle_workers()
    yield
    pool._stop_idle_workers()


def test_workers_persist_and_survive_errors():
    worker = pool.run("compile", "a.bc", os.getpid)
    assert worker != os.getpid()
    with pytest.raises(InternalError, match=r"a\.bc: internal error: the compile step failed: ValueError"):
        pool.run("compile", "a.bc", int, "x")
    with pytest.raises(InputError, match="/no/file: error: the link step failed: "):
        pool.run("link", "a.bc", os.stat, "/no/file")
    pool.run("compile", "a.bc", os.write, 1, b"noise")
    assert pool.run("compile", "a.bc", os.getpid) == worker


@pytest.mark.parametrize(
    ("cause", "message"), [("KeyboardInterrupt", "was interrupted"), ("SystemExit(1)", "could not start")]
)
def test_a_worker_that_dies_as_it_starts_does_not_blame_the_input(fresh_pool, monkeypatch, tmp_path, cause, message):
    (tmp_path / "sitecustomize.py").write_text(f"raise {cause}")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(Error, match=message):
        pool.run("info", "a.bc", os.getpid)


def test_workers_retire(fresh_pool, monkeypatch):
    monkeypatch.setattr(pool, "_CALLS_PER_WORKER", 2)
    first, second, third = (pool.run("compile", "a.bc", os.getpid) for _ in range(3))
    assert first == second != third


@pytest.mark.parametrize(
    ("job", "limits", "message"),
    [
        ((os.abort,), {}, r"stopped abruptly \((Abort|exit status (3|0xc0000409))"),
        ((sum, range(1 << 60)), {"RSBUILD_STEP_SECONDS": "1"}, "did not finish in 1 s of CPU time"),
        pytest.param(
            (bytearray, 1 << 30), {"RSBUILD_STEP_MEGABYTES": "300"}, "needs more than 300 MB", marks=needs_linux
        ),
    ],
)
def test_a_crash_a_hang_and_runaway_memory_name_the_file_and_the_step(fresh_pool, monkeypatch, job, limits, message):
    with monkeypatch.context() as patch, pytest.raises(Error, match=rf"a\.bc: .*error: the compile step {message}"):
        for name, value in limits.items():
            patch.setenv(name, value)
        pool.run("compile", "a.bc", *job)
    assert pool.run("compile", "b.bc", abs, -1) == 1


def test_an_idle_worker_lets_go_of_its_callers_folder(tmp_path, monkeypatch):
    """Windows cannot delete a folder that a process is in."""
    (folder := tmp_path / "project").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        worker = pool.run("compile", "a.bc", os.getpid)
        assert pool.run("compile", "a.bc", Path.cwd) == Path.cwd()
    folder.rmdir()
    assert sys.platform != "linux" or "project" not in str(Path(f"/proc/{worker}/cwd").readlink())


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has such a status")
def test_control_c_on_windows_does_not_blame_the_input():
    suspicion = pool.Suspicion("the bitcode is damaged", "", 60)
    with pytest.raises(pool.Interrupted):
        pool.run("info", "a.bc", os._exit, 0xC000013A - 2**32, suspicion=suspicion)


def test_a_file_is_replaced_once_its_reader_has_closed_it(tmp_path):
    (path := tmp_path / "entry").write_bytes(b"old")
    closing = threading.Timer(0.05, path.open("rb").close)
    closing.start()
    write_whole(path, b"new")
    closing.join()
    assert path.read_bytes() == b"new"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no timer for CPU time")
def test_time_spent_waiting_does_not_count_against_a_step(fresh_pool, monkeypatch):
    monkeypatch.setenv("RSBUILD_STEP_SECONDS", "1")
    assert pool.run("compile", "a.bc", time.sleep, 1.5) is None


def test_bad_scripts_get_one_error_each_and_the_others_build(tmp_path):
    project = Project(tmp_path).add("good").add("narrow", sizes=[32]).add("spoilt")
    project.build("target=x86", "jniLibs")
    words = dict(line.split("\t") for line in (FIXTURES / "bad" / "expected.tsv").read_text().splitlines())
    words = {name: word for name, word in words.items() if name.endswith(".ll")}
    for name in words:
        project.write(f"src/{name}", (FIXTURES / "bad" / name).read_bytes())
    project.write("src/empty.bc", b"")
    project.write("src/bc32/spoilt.ll", b"nonsense")
    errors = project.build("target=armv7,x86", "-k", "jniLibs", ok=False).err.splitlines()
    for name, word in {**words, "empty.bc": "is empty", "bc32/spoilt.ll": ""}.items():
        [line] = [line for line in errors if line.startswith(f"src/{name}: error: ")]
        assert word in line.partition("error: ")[2]
    assert {Path(name).name for name in project.files("*.so")} == {"librs.good.so", "librs.narrow.so"}

    error = project.build("target=arm64", "src=src/bc32/narrow.ll", ok=False).err
    assert "needs 64-bit bitcode" in error and "API 21" in error


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("taget=x86", "unknown variable 'taget'\n  note: did you mean target?"),
        ("target=armv7neon", "unknown target 'armv7neon'\n  note: did you mean armv7-neon?"),
        ("flavor=standalon", "did you mean standalone?"),
        ("vectorize=maybe", "vectorize must be yes or no"),
        ("runtime=absent", "there is no such folder"),
        ("runtime=src", "has none of arm, arm64"),
        ("src", "to build the scripts there, write src=src"),
        ("jnilibs", "did you mean jniLibs?"),
        ("src=absent", "absent: error: there is no such file or folder"),
        ("out=src/bc32/a.ll", "out= must name a folder"),
    ],
)
def test_mistyped_arguments(tmp_path, argument, message):
    assert message in Project(tmp_path).add("a").build(argument, ok=False).err


@pytest.mark.parametrize(
    ("obstacle", "place", "found"),
    [
        ("build/x86/librs.a.so/mine", "build/x86/librs.a.so", "folder"),
        ("build/jniLibs", "build/jniLibs", "file"),
        ("build/x86", "build/x86", "file"),
    ],
)
def test_a_folder_in_the_place_of_a_file_and_the_reverse(tmp_path, obstacle, place, found):
    project = Project(tmp_path).add("a")
    mine = project.write(obstacle, "mine")
    error = project.build("target=x86", "jniLibs", ok=False).err
    assert error.startswith(f"{Path(place)}: error: this is a {found}, where") and mine.read_text() == "mine"


def test_a_warning_shows_once(tmp_path):
    project = Project(tmp_path).add("a")
    for path in project.src.rglob("*.ll"):
        path.write_text(path.read_text().replace("rs_fp_full", "rs_fp_inprecise"))
    assert project.build("target=x86,x86_64").err.count("warning: unknown pragma") == 1


def group_members(group):
    members = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, process_group = path.read_text().rpartition(") ")[2].split()[:3]
        except OSError:
            continue
        if int(process_group) == group and state != "Z":
            members.append(int(path.parent.name))
    return members


def kill_workers(group):
    for pid in group_members(group):
        with contextlib.suppress(OSError):
            if b"rsbuild.toolchain.worker" in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("undisturbed")).add("a").add("b").add("c")
    project.build("target=x86")
    return project.files(folder=project.out / "x86", pattern="lib*")


@needs_linux
@pytest.mark.parametrize("victim", ["everyone", "scons", "worker"])
def test_signals_leave_no_process_and_no_trusted_output(tmp_path, undisturbed, victim):
    project = Project(tmp_path).add("a").add("b").add("c")
    with project.start("rsbuild", "build", "-j1", "src=src", "target=x86", start_new_session=True) as build:
        assert any(line.startswith("Info") for line in build.stdout)
        while len(group_members(build.pid)) < 2:
            time.sleep(0.001)
        if victim == "everyone":
            os.killpg(build.pid, signal.SIGINT)
        elif victim == "scons":
            build.kill()
        while victim == "worker" and build.poll() is None:  # one that dies between two steps is just replaced
            kill_workers(build.pid)
            time.sleep(0.01)
        errors = build.communicate()[1]
    assert build.returncode and "Traceback" not in errors
    if victim == "everyone":
        assert ".ll: error" not in errors
    if victim == "worker":
        assert ".ll: error: the " in errors and "step stopped abruptly (Killed)" in errors
    deadline = time.monotonic() + 30
    while group_members(build.pid):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    project.build("target=x86")
    assert project.files(folder=project.out / "x86", pattern="lib*") == undisturbed


def test_writes_that_fail_leave_no_partial_file(tmp_path, undisturbed):
    project = Project(tmp_path).add("a").add("b").add("c")

    resource = pytest.importorskip("resource", reason="needs POSIX limits")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    assert "error: cannot write this file" in project.build("target=x86", ok=False, preexec_fn=limit_file_size).err
    assert not project.files("*.so") and not project.files("*.partial")
    project.build("target=x86")
    assert project.files(folder=project.out / "x86", pattern="lib*") == undisturbed


def crash_with_a_temporary_file(note):
    note.write_text(tempfile.mkdtemp())
    os.abort()


def test_a_worker_that_crashes_leaves_no_temporary_files(fresh_pool, tmp_path):
    with pytest.raises(InternalError):
        pool.run("compile", "a.bc", crash_with_a_temporary_file, tmp_path / "note")
    assert not Path((tmp_path / "note").read_text()).parent.exists()


@pytest.mark.parametrize("pipe", ["stdin", "stdout"])
def test_a_worker_whose_parent_is_killed_leaves_no_temporary_files(fresh_pool, pipe):
    folder = Path(pool.run("compile", "a.bc", tempfile.mkdtemp)).parent
    [worker] = pool._idle
    pickle.dump(pickle.dumps((os.curdir, "compile", 60, time.sleep, (0.1,))), worker.process.stdin)
    worker.process.stdin.flush()
    getattr(worker.process, pipe).close()  # it may notice either first
    worker.process.wait()
    assert not folder.exists()


def test_an_idle_worker_keeps_no_temporary_files_and_can_go_on(fresh_pool):
    archive = archives.pack({"libc.so": b"stub"})
    folder = pool.run("link", "a.bc", sysroot.unpacked, archive)
    [worker] = pool._idle
    deadline = time.monotonic() + 10
    while list(worker.prefix.parent.glob(f"{worker.prefix.name}*")):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert not folder.exists()
    assert pool.run("link", "a.bc", read_from_sysroot, archive) == b"stub" and pool._idle == [worker]


def read_from_sysroot(archive):
    return (sysroot.unpacked(archive) / "libc.so").read_bytes()


def test_a_worker_outlives_the_clearing_of_temporary_files(fresh_pool):
    archive = archives.pack({"libc.so": b"stub"})
    pool.run("link", "a.bc", read_from_sysroot, archive)
    shutil.rmtree(pool.run("link", "a.bc", tempfile.gettempdir), ignore_errors=True)
    assert pool.run("link", "a.bc", read_from_sysroot, archive) == b"stub"
