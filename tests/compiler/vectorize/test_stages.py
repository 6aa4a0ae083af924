"""A long chain of floats is cut into stages, which changes the order of the work and none of its results."""

import capstone
import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from numpy.testing import assert_array_equal

from tests.support.scripts import load

SOURCE = """
float *from, *to;
int limit;
static float chain(float v) {
    float u = sqrt(v * v + 1);
    for (int n = 0; n < 12; n++) u = u * 0.75f + 0.5f;
    for (int n = 0; n < 12; n++) u = u * 1.25f - 0.5f;
    return v / u;
}
float RS_KERNEL cells(float in) { return chain(in); }
float RS_KERNEL guarded(float in, uint x) { return chain(in + from[min((int)x + 1, limit)]); }
void RS_KERNEL carried(float in, uint x) { to[x + 64] = chain(from[x] + in); }
float RS_KERNEL gated(float in) { return limit ? -in : chain(in); }
float RS_KERNEL skipping(float in) {
    float v = chain(in);
    if (in > -20) for (int n = 0; n < 18; n++) v = v * 0.5f + 1;
    return v;
}
float RS_KERNEL placed(float in, uint x) { return in + chain(length((float2){x, 0})); }
"""
NUMBERS = np.random.default_rng(400000).uniform(-9, 9, 1200).astype(np.float32)


def chain(v):
    u = np.sqrt(v * v + 1)
    for factor, term in [(0.75, 0.5)] * 12 + [(1.25, -0.5)] * 12:
        u = u * np.float32(factor) + np.float32(term)
    return v / u


@pytest.fixture(scope="module", params=["host", "x86_64"])
def script(request, tmp_path_factory):
    return load(tmp_path_factory.mktemp("stages"), SOURCE, request.param, threads=1)


@pytest.mark.parametrize("kernel", ["cells", "gated"])
@pytest.mark.parametrize("script", ["x86_64"], indirect=True)
def test_a_strip_takes_its_roots_before_it_divides(script, kernel):
    script.vars["limit"] = 0
    with script.counting(trace=True) as count:
        script.foreach(kernel, NUMBERS[:64])
    with script.library.open("rb") as file:
        text, decoder = (
            ELFFile(file).get_section_by_name(".text"),
            capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64),
        )
        names = {i.address: i.mnemonic for i in decoder.disasm(text.data(), text["sh_addr"])}
    slow = [names[at] for at in count.trace if names.get(at) in ("sqrtps", "divps")]
    assert slow == ["sqrtps"] * 16 + ["divps"] * 16


@pytest.mark.parametrize("length", [15, 16, 33, 255, 256, 257, 530, 1100])
def test_any_length_in_place_and_not(script, length):
    numbers = NUMBERS[:length]
    assert_array_equal(script.foreach("cells", numbers), chain(numbers))
    assert_array_equal(script.foreach("placed", numbers), numbers + chain(np.arange(length, dtype=np.float32)))
    script.foreach("cells", same := numbers.copy(), out=same)
    assert_array_equal(same, chain(numbers))


@pytest.mark.parametrize("limit", [0, 40, 256, 300, 599])
def test_a_guard_that_fails_ends_the_strip(script, limit):
    script.vars.update({"from": NUMBERS[: limit + 1].copy(), "limit": limit})
    expected = chain(NUMBERS[:600] + NUMBERS[np.minimum(np.arange(600) + 1, limit)])
    assert_array_equal(script.foreach("guarded", NUMBERS[:600]), expected)


def test_a_chunk_skips_a_region_in_every_stage(script):
    numbers = np.where(np.arange(len(NUMBERS)) % 170 < 100, NUMBERS, NUMBERS - 40)
    expected = chain(numbers)
    for limit in (0, 1):
        script.vars["limit"] = limit
        assert_array_equal(script.foreach("gated", numbers), -numbers if limit else expected)
    for _ in range(18):
        expected = np.where(numbers > -20, expected / 2 + 1, expected)
    assert_array_equal(script.foreach("skipping", numbers), expected)


def test_a_chunk_reads_what_an_earlier_one_wrote(script):
    shared, expected = NUMBERS[:704].copy(), NUMBERS[:704].copy()
    script.vars.update({"from": shared, "to": shared})
    script.foreach("carried", np.ones(640, np.float32))
    for start in range(0, 640, 64):
        expected[start + 64 : start + 128] = chain(expected[start : start + 64] + 1)
    assert_array_equal(shared, expected)
