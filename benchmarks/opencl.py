"""Races OpenCL kernels against pocl: on this machine, on one thread, taking turns, and keeping each side's best time.

    python -m benchmarks.opencl [--rounds N] [NAME...]

It needs pyopencl and pocl. pocl's time is that of its own profiling events, which leave out queueing and copies.
rsbuild's is that of the library's `rsbuild_launch`, less the least time that Python takes to call it with no instance,
which it refuses at once. Where the process's CPU time is less, as on a busy machine, that counts for either side.
To race other kernels, give `main` a list of your own.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import rsbuild

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures" / "opencl"
TOLERANCE = 1e-5  # of a buffer's largest number: the two compilers fuse and approximate differently
EMPTY_CALLS = 5


@dataclass(frozen=True)
class Case:
    source: Path
    kernel: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    arguments: Sequence[Any]  # arrays, NumPy scalars, and for a local pointer its size as an int
    defines: Sequence[str] = ()
    include: Sequence[Path] = ()
    label: str = ""  # if the kernel's name does not tell it from the other cases
    refill: bool = False  # the buffers before each run, for a kernel that would otherwise find its work done

    @property
    def name(self) -> str:
        return self.label or self.kernel


def classics() -> Iterator[Case]:
    random, count, side, square = np.random.default_rng(1), 1 << 22, 2048, 256

    def floats(size: int) -> Any:
        return random.random(size, np.float32)

    def case(kernel: str, global_size: tuple[int, ...], local_size: tuple[int, ...], *arguments: Any) -> Case:
        return Case(FIXTURES / "classics.cl", kernel, global_size, local_size, arguments)

    yield case("add", (count,), (256,), floats(count), floats(count), floats(count))
    yield case("group_sum", (count,), (256,), floats(count), floats(count // 256))
    yield case("scan", (count,), (256,), random.integers(0, 99, count, np.int32), np.zeros(count, np.int32))
    yield case("matmul", (square, square), (16, 16), *(floats(square**2) for _ in range(3)), np.int32(square))
    yield case("transpose", (side, side), (16, 16), floats(side**2), floats(side**2), np.int32(side))
    yield case("smooth", (count,), (256,), floats(count), floats(count), np.int32(8))


def aligned_copy(array: Any) -> Any:
    """On a 128-byte boundary, as OpenCL's buffers are."""
    room = np.empty(array.nbytes + 128, np.uint8)
    copy = room[-room.ctypes.data % 128 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


class Ours:
    def __init__(self, case: Case, arguments: Sequence[Any]) -> None:
        self.case, self.arguments = case, arguments
        self.script = rsbuild.load(case.source, "host", threads=1, defines=case.defines, include=case.include)

        self.seconds = 0.0
        machine = self.script._machine
        call = machine.call

        def clocked(function: int, words: Sequence[int]) -> tuple[float, int]:
            start = time.perf_counter()
            status = call(function, words)
            return time.perf_counter() - start, status

        def timed_call(function: int, words: Sequence[int]) -> int:
            overhead, _ = min(clocked(function, [0, *words[1:]]) for _ in range(EMPTY_CALLS))
            seconds, status = clocked(function, words)
            self.seconds = seconds - overhead
            return status

        machine.call = timed_call  # type: ignore[method-assign,assignment]

    def run(self) -> float:
        self.script.launch(self.case.kernel, self.case.global_size, self.case.local_size, *self.arguments)
        return self.seconds


class Pocl:
    """Works in the very same memory, since where pages lie can change a kernel's time by half."""

    def __init__(self, case: Case, arguments: Sequence[Any], cl: Any, queue: Any) -> None:
        def passed(argument: Any) -> Any:
            if isinstance(argument, np.ndarray):
                return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR, hostbuf=argument)
            return cl.LocalMemory(argument) if isinstance(argument, int) else argument

        self.case, self.queue = case, queue
        options = [*(f"-D{define}" for define in case.defines), *(f"-I{folder}" for folder in case.include)]
        program = cl.Program(queue.context, case.source.read_bytes().decode(errors="replace")).build(options)
        self.kernel, self.arguments = cl.Kernel(program, case.kernel), [*map(passed, arguments)]

    def run(self) -> float:
        event = self.kernel(self.queue, self.case.global_size, self.case.local_size, *self.arguments)
        event.wait()
        return float(event.profile.end - event.profile.start) / 1e9


def refill(case: Case, arguments: Sequence[Any]) -> None:
    for argument, original in zip(arguments, case.arguments, strict=True):
        if isinstance(argument, np.ndarray):
            argument[...] = original


def results(side: Ours | Pocl, arguments: Sequence[Any]) -> list[Any]:
    """The buffers after one run from the case's own data."""
    refill(side.case, arguments)
    side.run()
    return [argument.copy() for argument in arguments if isinstance(argument, np.ndarray)]


def timed(side: Ours | Pocl, arguments: Sequence[Any]) -> float:
    """The better of two runs, since the first finds the other side's data in the caches."""
    times = []
    for _ in range(2):
        if side.case.refill:
            refill(side.case, arguments)
        start = time.process_time()
        times += [side.run(), time.process_time() - start]
    return min(times)


def agree(ours: Any, theirs: Any) -> bool:
    tolerance = TOLERANCE * np.abs(theirs).max() if theirs.dtype.kind == "f" else 0
    return bool(np.allclose(ours, theirs, rtol=0, atol=tolerance))


def main(cases: Sequence[Case]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the kernels to race; all by default")
    parser.add_argument("--rounds", type=int, default=25)
    options = parser.parse_args()
    if unknown := set(options.names) - {case.name for case in cases}:
        parser.error(f"no such kernel: {', '.join(sorted(unknown))}")
    os.environ["POCL_CPU_MAX_CU_COUNT"] = "1"
    import pyopencl as cl  # type: ignore[import-not-found,unused-ignore]

    (platform,) = (p for p in cl.get_platforms() if p.name == "Portable Computing Language")
    device = platform.get_devices(cl.device_type.CPU)[0]
    queue = cl.CommandQueue(cl.Context([device]), properties=cl.command_queue_properties.PROFILING_ENABLE)
    print(f"{platform.version}\n{device.name}, {device.max_compute_units} thread\n")
    print(f"{'kernel':26}{'rsbuild ms':>12}{'pocl ms':>10}{'ratio':>8}")
    ratios, all_agree = [], True
    for case in (case for case in cases if case.name in options.names or not options.names):
        arguments = [aligned_copy(a) if isinstance(a, np.ndarray) else a for a in case.arguments]
        ours, pocl = Ours(case, arguments), Pocl(case, arguments, cl, queue)
        same = all(map(agree, results(ours, arguments), results(pocl, arguments)))
        times = [(timed(ours, arguments), timed(pocl, arguments)) for _ in range(options.rounds)]
        mine, theirs = map(min, zip(*times, strict=True))
        print(f"{case.name:26}{mine * 1e3:12.4f}{theirs * 1e3:10.4f}{mine / theirs:8.2f}{'' if same else '  DIFFERS'}")
        ratios.append(mine / theirs)
        all_agree &= same
    print(f"\ngeometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main([*classics()]))
