"""A damaged file gives a library or an ordinary error: never a hang, a crash or an internal error."""

import contextlib
import random

import pytest

from rsbuild.api.cache import new_driver
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import unwrap
from rsbuild.frontend.bitcode.legacy import upgrade
from rsbuild.model.configuration import Configuration
from rsbuild.toolchain.target_files import find_target
from tests.support.places import FIXTURES

SAMPLES = {
    "encodings/api11/linked_list.bc": "x86",
    "conformance/bc32/invoke_args.bc": "armv7-neon",
    "conformance/bc64/reduce_full.bc": "arm64",
    "kernels/bc64/sepia_fade.bc": "x86_64",
}


def mutations(data, seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        mutant = bytearray(data)
        if rng.random() < 0.2:
            yield bytes(mutant[rng.choice((0, 44)) : rng.randrange(len(data))])  # with its wrapper or without
        else:
            mutant[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            yield bytes(mutant)


@pytest.mark.parametrize(("name", "target"), SAMPLES.items())
def test_builds(tmp_path, name, target):
    outcomes = set()
    for number, mutant in enumerate(mutations((FIXTURES / name).read_bytes(), name, 25)):
        (source := tmp_path / f"mutant{number}.bc").write_bytes(mutant)
        driver = new_driver()
        try:
            driver.build_library(source, Configuration(find_target(target)))
            refused = False
        except InputError as error:
            assert f"mutant{number}" in error.place
            refused = True
        assert (f"librs.mutant{number}.so" in driver.products) != refused
        outcomes.add(refused)
    assert outcomes == {True, False}


def test_the_readers_that_run_outside_workers_raise_only_input_errors():
    read = 0
    for mutant in mutations((FIXTURES / "encodings/api11/linked_list.bc").read_bytes(), 0, 150):
        with contextlib.suppress(InputError):
            read += bool(upgrade(unwrap(mutant).content))
    assert 0 < read < 150
