"""The bets that a frame's chroma has half the width, and samples 1 or 2 bytes apart, never change a result."""

import numpy as np
import pytest

from rsbuild import Frame
from tests.support.scripts import load

SOURCE = """
rs_allocation frame;
uint last;
static ushort chroma(uint x, uint y) {
    return rsGetElementAtYuv_uchar_U(frame, x, y) | rsGetElementAtYuv_uchar_V(frame, x, y) << 8;
}
ushort RS_KERNEL plain(uint x, uint y) { return chroma(x, y); }
ushort RS_KERNEL mirrored(uint x, uint y) { return chroma(last - x, y); }
"""


def give_frame(script, width, step):
    """Returns each pixel's chroma. A plane ends with its last sample, so under emulation one byte more is a fault."""
    random, samples = np.random.default_rng(width), (width + 1) // 2
    u, v = (random.integers(0, 256, (1, (samples - 1) * step + 1), "u1")[:, ::step] for _ in range(2))
    script.vars.update(frame=Frame(np.zeros((2, width), "u1"), u, v), last=width - 1)
    return np.tile((u | v.astype("u2") << 8).repeat(2, 1)[:, :width], (2, 1))


@pytest.mark.parametrize("target", ["x86", "x86_64", "arm64"])
def test_every_step_start_and_direction(target, tmp_path):
    script = load(tmp_path, SOURCE, target)
    for width, step, start in [(w, step, start) for w in (64, 75) for step in (1, 2, 3) for start in (0, 1)]:
        wanted = give_frame(script, width, step)
        for kernel, direction in (("plain", 1), ("mirrored", -1)):
            got = script.foreach(kernel, out=np.zeros_like(wanted), x=(start, width))
            np.testing.assert_array_equal(got[:, start:], wanted[:, ::direction][:, start:])


def test_chroma_bets_save_instructions(tmp_path):
    script = load(tmp_path, SOURCE, "arm64")
    out = np.zeros_like(give_frame(script, 2048, 2))
    with script.counting() as count:
        script.foreach("plain", out=out)
    assert count.instructions / out.size < 4  # 9.1 without the bet on the width
