"""Barriers in every position, at every level of optimisation, and launches of every shape."""

from pathlib import Path

import numpy as np
import pytest

from rsbuild.errors import InputError
from tests.support.places import TARGETS
from tests.support.scripts import load_opencl

SOURCE = Path(__file__).with_name("kernels.cl").read_text()
# Each has a target, the level at which its SPIR was optimised or None for source, and whether to vectorise.
BUILDS = [(target, None, True) for target in TARGETS] + [
    ("host", 0, True),
    ("host", 2, True),
    ("armv7-neon", 2, True),
    ("armv7", 0, False),
    ("host", None, False),
]
GROUPS = 4


@pytest.fixture(scope="module", params=BUILDS, ids=lambda build: " ".join(map(str, build)))
def script(request, tmp_path_factory):
    target, level, vectorize = request.param
    return load_opencl(tmp_path_factory.mktemp("kernels"), SOURCE, target, level, vectorize=vectorize)


# The right answers for one group, from its values `v`, their numbers `ids`, and the group's number.


def neighbour(v, times=1):
    return np.roll(v, -times)


def several_back_edges(v, ids, group):
    for i in range(1, 7):
        v = neighbour(v) if i & 1 else np.where(ids & 1, neighbour(v) + i, neighbour(v) * 2)
    return v


def nested_loops(v, ids, group):
    steps = [j for i in range(group + 1) for j in range(i)]
    return neighbour(v, len(steps)) + sum(steps)


def own_counters(v, ids, group):
    moved = sum(1 - i % 2 * 2 for i in range(1, GROUPS))
    return sum(neighbour(ids + i * len(ids)) for i in range(GROUPS - 1)) + group * len(ids) + ids + moved


def kept_values(v, ids, group):
    other, odd = neighbour(v), v & 1
    chosen = -1 * (v > 10 + 20 * (other & 3))
    return v + other % 3 + 2 * v + v + odd + chosen + np.where(odd, v[0], v[-1]) + v * (v % 5) + v * (other % 5)


def group_copies(v, ids, group):
    return np.where(ids & 1, v, v[::-1][ids // 2])


def misuse_two_barriers(v, ids, group):
    for i in range(4):
        v = np.where((ids + i) % 3, v + i, v * 2)
    return v


ANSWERS = {
    "in_callees": lambda v, ids, group: neighbour(v, 2),
    "calls_a_kernel": lambda v, ids, group: neighbour(v, 4),
    "several_back_edges": several_back_edges,
    "in_a_switch": lambda v, ids, group: (neighbour(v, 2) + 1, neighbour(v) + 1, -v)[group % 3],
    "nested_loops": nested_loops,
    "hidden_agreement": lambda v, ids, group: neighbour(v, 3) + 6,
    "own_counters": own_counters,
    "kept_values": kept_values,
    "through_global_memory": lambda v, ids, group: v[::-1] + 1,
    "group_copies": group_copies,
    "misuse_uneven_loop": lambda v, ids, group: v + ids % 5 * (ids % 5 - 1) // 2,
    "misuse_two_barriers": misuse_two_barriers,
    "misuse_waiting_for_a_flag": lambda v, ids, group: np.full_like(v, 7),
    "misuse_leaving_a_loop": lambda v, ids, group: v + ids % 4 * (ids % 4 + 1) // 2,
}


@pytest.mark.parametrize("name", ANSWERS)
def test_barriers(script, name):
    for size in (1, 5, 8, 43, 64):
        data = np.random.default_rng(size).integers(0, 100, (GROUPS, size), np.int32)
        expected = [ANSWERS[name](v.copy(), np.arange(size), group) for group, v in enumerate(data)]
        script.launch(name, data.size, size, data, 4 * size)
        np.testing.assert_array_equal(data, expected, f"in groups of {size}")


@pytest.mark.parametrize(
    ("size", "local", "offset"), [((38,), (19,), (5,)), ((6, 4), (3, 2), None), ((4, 6, 4), (2, 3, 2), (7, 0, 2))]
)
def test_work_item_functions(script, size, local, offset):
    sizes, locals_, offsets = (*size, 1, 1, 1), (*local, 1, 1, 1), (*(offset or ()), 0, 0, 0, 0)
    for axis in range(4):
        out = np.zeros((*sizes[2::-1], 8), np.uint32)
        script.launch("geometry", size, local, out, axis, offset=offset)
        position = np.indices(sizes[3::-1])[3 - axis][0]
        group, item = divmod(position, locals_[axis])
        facts = sizes[axis], locals_[axis], sizes[axis] // locals_[axis], offsets[axis], len(size) + 10
        np.testing.assert_array_equal(
            out, np.stack(np.broadcast_arrays(position + offsets[axis], item, group, *facts), -1)
        )


def reversed_blocks(data, x, y, z):
    blocks = data.reshape(-1, z, data.shape[1] // y, y, data.shape[2] // x, x)
    return 1000 * data + blocks[:, ::-1, :, ::-1, :, ::-1].reshape(data.shape)


@pytest.mark.parametrize("local", [(48, 3, 4), (16, 2, 2), (8, 6, 1), (1, 3, 1), (12, 3, 2)])
def test_groups_of_three_dimensions(script, local):
    data = np.arange(4 * 6 * 48, dtype=np.int32).reshape(4, 6, 48)
    expected = reversed_blocks(data, *local)
    script.launch("reverse_block", data.shape[::-1], local, data, data.nbytes)
    np.testing.assert_array_equal(data, expected)


def test_required_size(script):
    for local in ((12, 3, 2), None):
        data = np.arange(4 * 6 * 48, dtype=np.int32).reshape(4, 6, 48)
        expected = reversed_blocks(data, 12, 3, 2)
        script.launch("reverse_fixed_block", data.shape[::-1], local, data)
        np.testing.assert_array_equal(data, expected)
    for size, local in (((24, 6, 4), (6, 3, 2)), ((24, 6), (12, 3))):
        with pytest.raises(InputError, match="reqd_work_group_size"):
            script.launch("reverse_fixed_block", size, local, data)


def test_arguments_of_every_kind(script):
    record = np.array((3, 0.5, (10, 20)), np.dtype([("tag", "i1"), ("weight", "f8"), ("pair", "i2", 2)], align=True))
    out, table, ids = np.zeros(4), np.arange(4, dtype=np.int32), np.arange(4)
    script.launch("arguments", 4, 4, out, -5, 60000, 1 << 20, (2, 3, 4), record, 0.25, table, None, 5, 128)
    expected = (
        -5 + 60000 + (1 << 20) + (3 - ids) + 8 + 1.5 + record["pair"][ids & 1] + ids + 0.25 + ids * [2, 3, 5, 7] + 1
    )
    np.testing.assert_array_equal(out, expected)
