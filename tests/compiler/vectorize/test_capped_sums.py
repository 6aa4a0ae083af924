"""Atomic sums that stop growing at a cap end where a plain loop would leave them."""

import numpy as np
import pytest

from tests.support.scripts import load

CAP = 2_000_000_000
COPIES = 10  # of each sum, which make the loop too long for LLVM to write out
REPEATED = " ".join(
    f"if (sums[i + {n}] < {CAP}) rsAtomicAdd(&sums[i + {n}], byte * byte);" for n in range(0, 3 * COPIES, 3)
)
SOURCE = f"""
int *sums;
int first;
void RS_KERNEL add(uchar4 in, uint x) {{
    if (x < first) return;
    for (int i = 0; i < 3; i++) {{
        int byte = i == 0 ? in.r : i == 1 ? in.g : in.b;
        {REPEATED}
    }}
}}
"""
LARGEST = 255 * 255


def pixels(*shape):
    return np.random.default_rng(1).integers(0, 256, (*shape, 4), "u1")


@pytest.mark.parametrize("target", ["x86_64", "armv7-neon"])
def test_capped_sums_are_exact_on_one_thread(target, tmp_path):
    script, cells = load(tmp_path, SOURCE, target, threads=1), pixels(400)
    assert "cells at a time" in script.library.with_name("script.vectorization.txt").read_text()
    for starts in ([0, -5, 7], [CAP - 4_000_000, CAP, 0], [CAP - 1, 2**31 - 1, CAP - 6_000_000]):
        wanted = list(starts)
        for cell in cells[5:].astype(int):
            wanted = [total + int(cell[i]) ** 2 * (total < CAP) for i, total in enumerate(wanted)]
        script.vars.update(sums=(sums := np.array(starts * COPIES, "i4")), first=5)
        script.foreach("add", cells)
        assert sums.tolist() == wanted * COPIES


def test_threads_pass_the_cap_by_one_amount_each_at_most(tmp_path):
    script, cells = load(tmp_path, SOURCE, "host", threads=4), pixels(300, 500)
    cells[..., 2] >>= 4  # so that this sum stays under the cap
    for _ in range(5):
        script.vars["sums"] = sums = np.zeros(3 * COPIES, "i4")
        script.foreach("add", cells)
        assert all(CAP <= total < CAP + 4 * LARGEST for total in sums[:2])
        assert sums[2] == (cells[..., 2].astype(int) ** 2).sum()
