"""64-bit shifts and rotations, by counts of which the compiler knows some bits, against Python's integers."""

import numpy as np

from tests.support.scripts import load

# In C, and in Python. The value is `v`, and the count `n`.
SHIFTS = {
    "v << (n & 63)": lambda v, n: v << n % 64,
    "v >> (n & 48)": lambda v, n: v >> (n & 48),
    "(long)v >> (n & 63)": lambda v, n: (v - (v >> 63 << 64)) >> n % 64,
    "v << (n & 63) | v >> (-n & 63)": lambda v, n: v << n % 64 | v >> (64 - n % 64),
    "v >> (n & 63) | v << (-n & 63)": lambda v, n: v >> n % 64 | v << (64 - n % 64),
    "(0x40000000L << (n & 32)) % 1000": lambda v, n: (0x40000000 << (n & 32)) % 1000,
    "(0x100000000L >> (n & 32)) % 1000": lambda v, n: (0x100000000 >> (n & 32)) % 1000,
}


def test_a_count_of_zero_moves_nothing_between_the_halves(tmp_path, target):
    kernels = (
        f"ulong RS_KERNEL k{number}(ulong v) {{ int n = v >> 8; return {shift}; }}\n"
        for number, shift in enumerate(SHIFTS)
    )
    script = load(tmp_path, "".join(kernels), target, relaxed=True)
    values = np.random.default_rng(1).integers(0, 2**64, 303, dtype=np.uint64)
    for number, (shift, model) in enumerate(SHIFTS.items()):
        want = [model(v, v >> 8) % 2**64 for v in values.tolist()]
        assert script.foreach(f"k{number}", values).tolist() == want, shift
