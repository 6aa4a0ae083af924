"""Every fixture script gives its known answers on every target, in both flavours."""

from functools import partial

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.commands import Session
from tests.support.places import CONFORMANCE, KERNELS, TARGETS

CHANNELS = 4
LARGEST_BIAS = 0.1  # the mean signed error of a channel, as a share of the error that one value may have
CASES = [
    (path.stem, target)
    for path in sorted(CONFORMANCE.glob("*.cmd"))
    for target in TARGETS
    if (CONFORMANCE / f"bc{64 if target == 'host' else find_target(target).bits}" / f"{path.stem}.bc").exists()
]


def run_commands(folder, name, target, flavor, **definitions):
    load = partial(rsbuild.load, folder / "bc32" / f"{name}.bc", target, flavor=flavor)
    return Session(load, **definitions).run((folder / f"{name}.cmd").read_text())


def assert_agrees(name, dump):
    dtype, *limits = (KERNELS / f"{name}.cmd").read_text().split()[2:6]
    absolute, relative, fraction = map(float, limits)
    actual = np.frombuffer(dump, dtype).astype(float)
    expected = np.fromfile(KERNELS / "reference" / f"{name}.bin", dtype).astype(float)
    assert actual.shape == expected.shape
    assert np.mean(~np.isclose(actual, expected, relative, absolute)) <= fraction, "too far apart"
    error, allowed = actual - expected, absolute + relative * np.abs(expected)
    for channel in (slice(start, None, CHANNELS) for start in range(CHANNELS)):
        assert abs(error[channel].mean()) <= LARGEST_BIAS * allowed[channel].mean(), "biased"


@pytest.mark.parametrize("name", sorted(path.stem for path in KERNELS.glob("*.cmd")))
def test_kernel_agrees_with_its_reference(name, target, flavor):
    (dump,) = run_commands(KERNELS, name, target, flavor, W=67, H=5).dumps
    assert_agrees(name, dump)


def test_a_bias_within_the_tolerance_is_noticed():
    """As if one channel were truncated instead of rounded, which lowers every other value by a level."""
    pixels = np.fromfile(KERNELS / "reference" / "sepia_fade.bin", np.uint8).reshape(-1, CHANNELS)
    pixels[::2, 1] -= pixels[::2, 1] > 0
    with pytest.raises(AssertionError, match="biased"):
        assert_agrees("sepia_fade", pixels.tobytes())


@pytest.mark.parametrize(("name", "target"), CASES)
def test_conformance(name, target, flavor, capfd):
    session = run_commands(CONFORMANCE, name, target, flavor)
    log = CONFORMANCE / "expected" / f"{name}.log"
    assert capfd.readouterr().err == (log.read_text().replace("log D/RenderScript: ", "") if log.exists() else "")
    if flavor == "support":
        assert_exports(session.script.library, CONFORMANCE / "expected" / name)


def assert_exports(library, expected):
    with library.open("rb") as file:
        elf = ELFFile(file)
        symbols = {s.name: s for s in elf.get_section_by_name(".dynsym").iter_symbols() if s["st_shndx"] != "SHN_UNDEF"}
        file.seek(next(elf.address_offsets(symbols[".rs.info"]["st_value"])))
        text = file.read(symbols[".rs.info"]["st_size"]).decode()
    assert sorted(symbols) == expected.with_suffix(".symbols").read_text().split()
    assert text.partition("isThreadable")[0] == expected.with_suffix(".info").read_text()
