"""`rsbuild.load`, and what a script takes and gives."""

import gc
import platform
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rsbuild
from rsbuild.errors import InputError
from tests.support.hosts import needs_linux
from tests.support.places import ANDROID_TARGETS, CONFORMANCE, KERNELS
from tests.support.scripts import write_script


def conformance(name, target="host", **options):
    return rsbuild.load(CONFORMANCE / "bc32" / f"{name}.bc", target, **options)


@pytest.fixture(scope="module", params=["host", "armv7-neon"])
def ranges(request):
    return conformance("launch_ranges", request.param)


@pytest.fixture
def scripted(tmp_path):
    def load(source, target="host", **options):
        return rsbuild.load(write_script(tmp_path / "own.rs", source), target, **options)

    return load


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, rsbuild; assert not {'numpy', 'llvmlite', 'unicorn'} & set(sys.modules); rsbuild.load"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=CONFORMANCE.parents[2])


@st.composite
def views(draw, shape):
    """A uint32 array at any offset, with any steps."""
    steps = [draw(st.sampled_from([1, 1, 1, 2, -1])) for _ in shape]
    whole = tuple(size * abs(step) + draw(st.integers(0, 2)) for size, step in zip(shape, steps, strict=True))
    offset, count = draw(st.sampled_from([0, 0, 4, 8, 1, 2])), int(np.prod(whole))
    octets = np.random.default_rng(count).integers(0, 256, offset + 4 * count, np.uint8)
    array = np.ndarray(whole, np.uint32, octets, offset, order=draw(st.sampled_from("CCCF")))
    return array[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, shape))], octets


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_any_layout_gives_the_right_cells_and_touches_no_others(ranges, data):
    shape = (*data.draw(st.lists(st.integers(2, 4), max_size=2)), data.draw(st.integers(2, 150)))
    (source, _), (out, storage) = data.draw(views(shape)), data.draw(views(shape))
    begin = data.draw(st.integers(0, shape[-1] - 1))
    before, old = storage.copy(), out.copy()
    assert ranges.foreach("words", source, out=out, x=(begin, shape[-1])) is out
    x = np.arange(shape[-1], dtype=np.uint32)
    np.testing.assert_array_equal(out, np.where(x >= begin, source * 5 + x + 1, old))
    out[...] = old
    np.testing.assert_array_equal(storage, before)


def test_overlapping_views_run_in_order(ranges):
    cells, expected = np.zeros((1, 100), np.uint32), [0]
    ranges.foreach("words", cells[:, :-1], out=cells[:, 1:])
    for x in range(99):
        expected.append((expected[-1] * 5 + x + 1) % 2**32)
    assert cells[0].tolist() == expected


@pytest.mark.parametrize("shape", [(7, 4), (3, 7, 4), (2, 3, 7, 4)])
def test_output_is_made_to_match(ranges, shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    np.testing.assert_array_equal(
        ranges.foreach("pixels", pixels), np.roll(pixels, -1, -1) + np.uint8([1, 2, 3, 4]), strict=True
    )


PIXELS = np.zeros((4, 5, 4), np.uint8)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("pixel", PIXELS), {}, "did you mean pixels"),
        (("root", PIXELS), {}, "no kernel 'root'"),
        (("pixels",), {}, "takes 1 input, but got 0"),
        (("pixels", [1, 2]), {}, "must be a NumPy array, not list"),
        (("pixels", PIXELS[..., :3]), {}, r"(?s)cells of 4 bytes.*\(4, 5, 3\).*\(height, width, 4\)"),
        (("pixels", np.zeros((4, 5))), {}, "float64 is too wide"),
        (("pixels", PIXELS[:0]), {}, "non-empty"),
        (("words", np.zeros(3, ">u4")), {}, "big-endian"),
        (("words", np.broadcast_to(np.uint32(0), (2**15, 2**15))), {}, "the limit is"),
        (("pixels", PIXELS), {"out": PIXELS[1:]}, r"must have \(4, 5\) cells like the first input, but has \(3, 5\)"),
        (("pixels", PIXELS), {"out": np.broadcast_to(PIXELS, PIXELS.shape)}, "read-only"),
        (("pixels", PIXELS), {"x": (0, 6)}, "end <= 5"),
        (("pixels", PIXELS), {"y": (2, 2)}, "begin < end"),
        (("pixels", PIXELS), {"y": 2}, "begin < end"),
        (("pixels", PIXELS), {"user_data": b"1"}, "takes no user_data"),
    ],
)
def test_wrong_launch_says_what_was_expected(ranges, arguments, options, message):
    with pytest.raises(rsbuild.ArgumentError, match=message):
        ranges.foreach(*arguments, **options)


def test_numbers_vectors_and_arrays(target):
    script = conformance("invoke_args", target)
    script.invoke("scalars", -5, -6000000000, 250, -30000, 1.25, 60000, -2.5e100, True, -7, 4000000000, 2**64 - 1)
    assert script.vars["whole"].tolist() == [-5, -6000000000, 250, -30000, 60000, 1, -7, 4000000000, -1]
    script.invoke("vectors", (0, 8, -1, 0.5), [1, 2, 3, -400], np.int32([7, 70000]), 3, (0.125, 9))
    assert script.vars["got_float4"].tolist() == [0.5, 7, 7, 0.5]
    assert script.vars["got_long4"].tolist() == [4] * 4
    script.vars.update(calls=41)
    script.invoke("plain")
    assert script.vars["calls"] == 42


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("cals", 1, "did you mean calls"),
        ("calls", 2**31, "from -2147483648 to 2147483647"),
        ("calls", 1.5, "whole numbers"),
        ("calls", "1", "got '1'"),
        ("calls", b"abc", "4 bytes, but got 3"),
        ("got_float4", (1, 2, 3), "takes 4 numbers, but got 3"),
    ],
)
def test_wrong_value_is_refused(name, value, message):
    with pytest.raises(rsbuild.ArgumentError, match=message):
        conformance("invoke_args").vars[name] = value


def test_structs_by_field():
    script = conformance("struct_long")
    script.vars["kept"] = {"small": 3, "big": -(2**40)}
    cells = np.zeros(5, script.vars["kept"].dtype)
    cells["big"] = range(5)
    assert script.foreach("advance", cells, out=cells).tolist() == [(3, 2**40 + n) for n in range(5)]


def test_reduction_result_is_returned_or_stored():
    script, values = conformance("reduce_full"), np.random.default_rng(2).integers(0, 256, (90, 333), np.uint8)
    expected = np.bincount(values.ravel() >> 5)
    np.testing.assert_array_equal(script.reduce("histogram", values), expected)
    np.testing.assert_array_equal(script.reduce("histogram", values, out=np.empty((2, 4), np.uint32)).ravel(), expected)
    with pytest.raises(rsbuild.ArgumentError, match="32 bytes"):
        script.reduce("histogram", values, out=np.empty(8))


def test_threads_never_change_a_reduction():
    depths = np.random.default_rng(3).uniform(1, 8000, 700_001).astype(np.float32)
    results = [
        rsbuild.load(KERNELS / "bc32" / "depth_stats.bc", threads=n).reduce("measure", depths) for n in (1, 2, 7)
    ]
    assert len({result.tobytes() for result in results}) == 1
    np.testing.assert_allclose(results[0], [f(depths.astype(float)) for f in (np.min, np.max, np.mean, np.var)], 1e-9)


@pytest.mark.parametrize("name", ["host", "x86"])
def test_array_lives_as_long_as_the_script_holds_it(name):
    script, array = conformance("object_lifetime", name), np.full(7, 5, np.int32)
    script.vars["current"] = array
    assert script.vars["current"] is array
    script.invoke("store", 0)  # moves it to other variables
    array[6], alive = 8, weakref.ref(array)
    del array
    script.invoke("add_up")
    assert (script.vars["total"], script.vars["current"]) == (8008, None)
    script.invoke("store", 0)
    assert alive() is None


@pytest.mark.parametrize("name", ["host", "arm64"])
def test_awkward_array_in_a_variable_stays_in_step(name):
    script, values = conformance("kernel_inputs", name), np.arange(12, dtype=np.int16).reshape(3, 4)
    script.vars["flipped"] = (result := np.zeros((3, 4), np.int32)).T
    script.foreach("no_output", values)
    np.testing.assert_array_equal(result, values * 3)


def test_a_variable_cannot_be_mistaken_for_an_attribute(scripted):
    script = scripted("int amount;")
    for owner in (script, script.vars):
        with pytest.raises(AttributeError, match=r"script.vars\['amount'\] = "):
            owner.amount = 1


def test_rows_are_vectors_if_the_script_reads_them_so(scripted):
    script = scripted(
        "rs_allocation points;\n"
        "float RS_KERNEL last(float v) { return rsGetElementAt_float4(points, rsAllocationGetDimX(points) - 1).z; }"
    )
    script.vars["points"] = np.arange(24, dtype=np.float32).reshape(6, 4)
    assert script.foreach("last", np.zeros(1, np.float32)) == [22]


@pytest.mark.parametrize(
    ("path", "kernel", "inputs", "variable"),
    [
        (KERNELS / "bc32" / "soft_blur.bc", "blurRows", [], "picture"),
        (CONFORMANCE / "bc32" / "kernel_inputs.bc", "no_output", [np.zeros(3, np.int16)], "flipped"),
    ],
)
def test_unset_allocation_is_an_error_and_no_crash(path, kernel, inputs, variable):
    with pytest.raises(rsbuild.ArgumentError, match=f"{kernel} uses {variable}, which nothing has set"):
        rsbuild.load(path).foreach(kernel, *inputs, out=None if inputs else np.zeros((2, 2, 4), np.float32))


def test_unbound_pointer_is_an_error_and_no_crash(scripted):
    script = scripted("int *table;\nint RS_KERNEL k(int v) { return table[v]; }")
    with pytest.raises(rsbuild.ArgumentError, match="k uses table"):
        script.foreach("k", np.zeros(1, np.int32))


def test_allocation_behind_a_condition_may_stay_unset(scripted):
    script = scripted("rs_allocation mask;\nint RS_KERNEL k(int v) { return v ? rsGetElementAt_int(mask, v) : 7; }")
    assert script.foreach("k", np.zeros(1, np.int32)) == [7]


@pytest.mark.parametrize("name", ANDROID_TARGETS)
@pytest.mark.parametrize(("guard", "index"), [("end", 9), ("start", -1)])
def test_fault_names_the_kernel_and_the_address(scripted, name, guard, index):
    script = scripted("uchar *table;\nint RS_KERNEL peek(int at) { return table[at]; }", name, guard=guard)
    script.vars["table"] = np.arange(9, dtype=np.uint8)
    assert script.foreach("peek", np.int32([0, 8])).tolist() == [0, 8]
    with pytest.raises(rsbuild.Fault, match=rf"kernel peek read from 0x\w+.* libown.so\+0x\w+ on {name}") as fault:
        script.foreach("peek", np.int32([index]))
    assert hex(fault.value.address) in str(fault.value)
    with pytest.raises(rsbuild.ScriptError, match="crashed or was interrupted in kernel peek"):
        script.vars["table"]


def test_instructions_are_counted_exactly():
    script, counts = conformance("launch_ranges", "arm64", flavor="support", vectorize=False), []
    for width in (256, 512, 768, 256):
        with script.counting() as count:
            script.foreach("words", np.zeros(width, np.uint32))
        counts.append(count.instructions)
    assert counts[0] == counts[3]
    assert 2 * 256 < counts[1] - counts[0] == counts[2] - counts[1] < 20 * 256


def test_a_script_may_be_collected_while_another_is_starting_a_call():
    """Raising the collector's threshold a step at a time moves the collection through the whole call."""
    script, cells, thresholds = conformance("launch_ranges", "arm64"), np.zeros(8, np.uint32), gc.get_threshold()
    try:
        for allocations in range(1, 90, 2):
            victim = conformance("launch_ranges", "arm64")
            gc.collect(0)
            cycle = [victim]
            cycle.append(cycle)
            del victim, cycle
            gc.set_threshold(allocations)
            assert script.foreach("words", cells).tolist() == list(range(1, 9))
            gc.set_threshold(*thresholds)
    finally:
        gc.set_threshold(*thresholds)


def test_one_script_from_several_threads():
    script = conformance("launch_ranges")
    inputs = [np.full(5000, n, np.uint32) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for cells, result in zip(inputs, pool.map(partial(script.foreach, "words"), inputs), strict=True):
            np.testing.assert_array_equal(result, cells * 5 + np.arange(5000) + 1)


def test_closed_or_collected_script_lets_go():
    with conformance("object_lifetime") as script:
        script.vars["current"] = array = np.zeros(7, np.int32)
    with pytest.raises(rsbuild.ScriptError, match="is closed"):
        script.invoke("add_up")
    conformance("object_lifetime").vars["current"] = array
    alive = weakref.ref(array)
    del array
    gc.collect()
    assert alive() is None


def test_cache_goes_by_content_and_distrusts_damage(tmp_path):
    copy = shutil.copy(CONFORMANCE / "bc64" / "instances.bc", tmp_path / "mine.bc")
    first = rsbuild.load(copy).library
    built = first.stat().st_mtime_ns
    assert rsbuild.load(copy).library.stat().st_mtime_ns == built
    first.write_bytes(first.read_bytes()[:999])
    assert rsbuild.load(copy).vars["base"] == 100
    shutil.copy(CONFORMANCE / "bc64" / "invoke_args.bc", copy)
    assert "calls" in rsbuild.load(copy).vars


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("missing.bc", {}, "no such file"),
        ("bc32", {}, "several scripts"),
        ("bc32/old_root.bc", {}, "needs 64-bit bitcode"),
        ("atomics.rs", {"flavor": "alone"}, "did you mean standalone"),
        ("atomics.rs", {"target": "x86", "native": True}, "cannot run target x86"),
        ("atomics.rs", {"target": "x86", "library": __file__}, "not a whole ELF library"),
    ],
)
def test_what_cannot_be_loaded(source, options, message):
    with pytest.raises(InputError, match=message):
        rsbuild.load(CONFORMANCE / source, **options)


@pytest.mark.parametrize("offset", [4, 8, 12])
@pytest.mark.parametrize("vectorize", [False, True])
def test_vectors_need_only_the_alignment_of_a_float(scripted, offset, vectorize):
    script = scripted(
        "rs_allocation table;\nfloat4 *bound;\n"
        "void root(const float4 *in, float4 *out, uint x) { *out = *in + bound[x] * rsGetElementAt_float4(table, x); }",
        vectorize=vectorize,
    )
    storage = np.arange(4 * 4 * 40 + 8, dtype=np.float32)
    start = (offset - storage.ctypes.data) % 16 // 4
    source, table, bound, out = storage[start:][: 4 * 4 * 40].reshape(4, 40, 4)
    script.vars.update(table=table, bound=bound)
    script.foreach("root", rsbuild.Allocation(source, dimensions=1), out=out)  # textual IR has no pointee types
    np.testing.assert_array_equal(out, source + bound * table)


@needs_linux
@pytest.mark.parametrize(
    ("name", "kernel", "cells", "helpers"),
    [("instances", "apply", 1 << 22, 2), ("instances", "apply", 64, 0), ("get_dt", "stamp", 1 << 22, 0)],
    ids=["large", "small", "not threadable"],
)
def test_only_large_threadable_launches_start_threads(name, kernel, cells, helpers):
    with conformance(name, threads=3) as script:
        before = set(Path("/proc/self/task").iterdir())
        script.foreach(kernel, np.zeros(cells, np.int32))
        started = set(Path("/proc/self/task").iterdir()) - before
        script.foreach(kernel, np.zeros(cells, np.int32))
        assert set(Path("/proc/self/task").iterdir()) - before == started
    assert len(started) == helpers


@pytest.mark.skipif(platform.machine() != "x86_64", reason="runs the x86_64 target in this process")
def test_android_library_logs_when_run_natively(scripted, flavor, capfd):
    script = scripted('void speak() { rsDebug("answer", 42); }', "x86_64", native=True, flavor=flavor)
    script.invoke("speak")
    assert capfd.readouterr().err.startswith("answer 42")
