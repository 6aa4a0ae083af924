"""A curve's stored table is used only by rows that would have made the same, whichever thread or instance made it."""

import numpy as np

import rsbuild
from rsbuild.api.machines.emulation import system
from tests.support.scripts import write_script

SOURCE = """
float levels[256];
float gamma = 11;
long address;
void init() { address = (long)levels; }
float RS_KERNEL k(uchar in) { return pow(levels[in] / 255.0f, gamma); }
"""
LEVELS = np.arange(256, dtype="f4")
CELLS = np.tile(np.arange(256, dtype="u1"), (2, 1))


def test_an_array_that_changes_while_its_table_is_made(tmp_path, monkeypatch):
    """A relaxed power of 11 calls libm for the darkest bytes. That call does what another thread's cell might do."""
    script = rsbuild.load(write_script(tmp_path / "k.rs", SOURCE), "arm64")
    script.vars["levels"], address, call_libm = LEVELS, int(script.vars["address"]), system._call_libm

    def interfere(*arguments):
        script._machine.write(address, np.float32(255).tobytes())
        return call_libm(*arguments)

    monkeypatch.setattr(system, "_call_libm", interfere)
    script.foreach("k", CELLS[:1, 128:])
    assert script.vars["levels"][0] == 255
    np.testing.assert_allclose(script.foreach("k", CELLS)[:, 0], 1, rtol=1e-3)


def test_threads_and_instances_take_turns_with_different_keys(tmp_path):
    path, cells = write_script(tmp_path / "k.rs", SOURCE), np.tile(CELLS, (200, 1))
    scripts, random = [rsbuild.load(path, threads=4) for _ in range(2)], np.random.default_rng(1)
    for _ in range(10):
        for script in scripts:
            levels, gamma = random.uniform(50, 255, 256).astype("f4"), random.choice([0.5, 2.2])
            script.vars.update(levels=levels, gamma=gamma)
            np.testing.assert_allclose(script.foreach("k", cells), ((levels / 255) ** gamma)[cells], rtol=1e-3)
