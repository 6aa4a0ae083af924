"""The pool, the lock and the stack of a standalone library. Each scenario is a function of threads.c."""

import multiprocessing
import os
import shutil
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import rsbuild
from rsbuild.api.machines import native
from rsbuild.api.machines.emulation.emulator import Emulator
from rsbuild.api.machines.emulation.system import find_service
from rsbuild.api.machines.image import read_image
from rsbuild.toolchain.target_files import find_target
from tests.support.c_programs import STRICT, cc, execute, link_flags, sanitized_libraries, standalone_library
from tests.support.hosts import needs_linux
from tests.support.scripts import write_script

PROGRAM = Path(__file__).with_name("threads.c")
SOURCE = """
rs_script other;
rs_allocation cells;
int bias;
int echoes;
void root(const int *in, int *out, const int *usrData) {
    if (echoes) rsForEach(other, cells, cells, &bias, sizeof bias);
    *out = *in + bias + *usrData;
}
void call() {
    rsSendToClient(0);
    rsForEach(other, cells, cells, &bias, sizeof bias);
}
int RS_KERNEL relay(uint y) {
    if (!y) rsSendToClient(0);
    rsForEach(other, cells, cells, &bias, sizeof bias);
    return 0;
}
int RS_KERNEL chatty(int v, uint y) {
    rsSendToClient(0);
    return v + y;
}
"""
CIRCLES = ("circle_of_invokables", "circle_of_kernels", "there_and_back")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    return [write_script(folder / f"{name}.rs", SOURCE) for name in ("left", "right")]


@pytest.fixture(scope="module")
def run(sources, tmp_path_factory):
    folder, libraries = tmp_path_factory.mktemp("threads"), list(map(standalone_library, sources))
    cc(*STRICT, "-pthread", PROGRAM, *link_flags(*libraries), "-ldl", "-o", folder / "threads")
    spare = shutil.copy(libraries[0], folder / "spare.so")
    return lambda scenario: execute(folder / "threads", scenario, spare)


def test_idle_threads_end_and_come_back(run):
    run("idle")


def test_no_thread_outlasts_an_unloaded_library(run):
    run("unload")


@needs_linux
@pytest.mark.skipif(sys.platform == "linux" and len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("scenario", ["more_cores", "threads_move"])
def test_pool_follows_the_cores(run, scenario):
    run(scenario)


@pytest.mark.parametrize("scenario", CIRCLES)
def test_libraries_that_launch_each_other_finish(run, scenario):
    run(scenario)


def test_child_forked_during_a_launch_can_launch(run):
    run("forks")


def test_backtrace_from_a_kernel_reaches_the_caller(run):
    run("backtrace_reaches_caller")


def test_circles_have_no_data_race(sources, tmp_path):
    flags = sanitized_libraries(sources, "thread", tmp_path)
    cc(PROGRAM, *flags, "-ldl", "-o", tmp_path / "threads")
    for scenario in CIRCLES:
        execute(tmp_path / "threads", scenario)


def test_emulation_serves_every_import(sources):
    imports = {relocation.symbol.name for relocation in read_image(standalone_library(sources[0], "arm64")).relocations}
    emulator = Emulator(find_target("arm64"))
    assert "pthread_create" in imports
    assert [name for name in imports if name and not find_service(emulator, name)] == []


WAITER = """
int *flags;
void wait_for_flag() {
    volatile int *shared = flags;
    for (shared[0] = 1; !shared[1];) continue;
}
int RS_KERNEL twice(int v) {
    return 2 * v;
}
"""


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_python_child_forked_during_a_call_can_launch(tmp_path):
    script, flags = rsbuild.load(write_script(tmp_path / "waiter.rs", WAITER)), np.zeros(2, np.int32)
    script.vars["flags"] = flags

    def launch():
        assert script.foreach("twice", np.int32([1, 2]), out=np.zeros(2, np.int32)).tolist() == [2, 4]

    caller = threading.Thread(target=script.invoke, args=["wait_for_flag"])
    child = multiprocessing.get_context("fork").Process(target=launch)
    caller.start()
    while caller.is_alive() and not flags[0]:
        time.sleep(0.001)
    child.start()
    flags[1] = 1
    caller.join()
    child.join(20)
    child.kill()
    assert (flags[0], child.exitcode) == (1, 0)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_child_forked_while_a_library_loads_finds_the_lock_free():
    lock = native._runtime_lock
    child = multiprocessing.get_context("fork").Process(target=lock.__enter__)
    with lock:
        child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == 0
