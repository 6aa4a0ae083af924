"""Builds random kernels, many to a script, and compares what they do with what the model says."""

import multiprocessing
import signal
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.c_model import meaning
from tests.support.c_model.machine import compile_model
from tests.support.c_model.statements import parse
from tests.support.random_kernels.app_patterns import MODEL_HELPERS, SCRIPT_HELPERS
from tests.support.random_kernels.generator import HEADER, TYPEDEFS
from tests.support.random_kernels.launches import Launch, difference
from tests.support.scripts import write_bitcode, write_script
from tests.support.sloppy_operations import MACROS, PLAIN

LAUNCHES = 3  # of each kernel; the last has buffers that overlap
CPU_SECONDS = 3  # after which a kernel's launches count as endless
_HEADER = parse(HEADER + MODEL_HELPERS)


@dataclass(frozen=True)
class Setting:
    """How a script is built and run."""

    level: int | None  # at which its bitcode was optimised, or None to build it from source
    relaxed: bool
    guard: str
    vectorize: bool = True


def model_of(kernel):
    return compile_model(_HEADER + parse(kernel.function("kernel")))


def _launch(kernel, number):
    return Launch(kernel, number, shifts=number == LAUNCHES - 1)


class Trial:
    """Some kernels with their right answers, which every target shares, as targets of one width share bitcode."""

    def __init__(self, kernels, setting, folder):
        self.kernels, self.setting, self.folder = kernels, setting, Path(folder)
        self.met = [set() for _ in kernels]  # the kinds of sloppiness that each has committed
        self.answers = [dict(self._answers(kernel, met)) for kernel, met in zip(kernels, self.met, strict=True)]
        self.vectorised = 0  # on all targets together
        self._bitcode = cache(self._compile)

    def _answers(self, kernel, met):
        code = model_of(kernel)
        for number in range(LAUNCHES):
            meaning.MET.clear()
            outcome = _launch(kernel, number).on_model(code)
            if not (self.setting.relaxed and meaning.SUBNORMAL in meaning.MET):  # which has no single answer
                met |= meaning.MET - {meaning.SUBNORMAL}
                yield number, outcome

    def _compile(self, bits, indices):
        text = TYPEDEFS + HEADER + SCRIPT_HELPERS + "".join(self.kernels[n].source(f"k{n}") for n in indices)
        path, setting = self.folder / f"random{bits}_{indices.start}_{indices.stop}", self.setting
        if setting.level is None:
            return write_script(path.with_suffix(".rs"), PLAIN + text, relaxed=setting.relaxed)
        path = path.with_suffix(".ll")
        return write_bitcode(path, MACROS + text, bits, relaxed=setting.relaxed, level=setting.level, sloppy=True)

    def failures(self, target, indices=None):
        """What is wrong, by the kernel's index."""
        indices = indices or range(len(self.kernels))
        path = self._bitcode(find_target(target).bits, indices)
        try:
            script = self._load(path, target)
        except Exception as error:
            if len(indices) == 1:
                return {indices[0]: f"does not build: {error}"}
            half = len(indices) // 2
            found = self.failures(target, indices[:half]) | self.failures(target, indices[half:])
            return found or {indices[0]: f"does not build along with the next {len(indices) - 1}: {error}"}
        self.vectorised += next(script.library.parent.glob("*.vectorization.txt")).read_text().count("cells at a time")
        fuses = self.setting.relaxed and find_target(target).fma
        failures, check = {}, partial(self._check, script, fuses and self._load(path, target, vectorize=False))
        while indices and (found := _first_failure(check, indices)):
            index, failures[index] = found
            indices = range(index + 1, indices.stop)
        return failures

    def _load(self, path, target, vectorize=True):
        native = target == "x86_64" and find_target("host").runtime_folder == find_target(target).runtime_folder
        vectorize &= self.setting.vectorize
        return rsbuild.load(path, target, vectorize=vectorize, threads=1, guard=self.setting.guard, native=native)

    def _check(self, script, fusing, index):
        """The model cannot know which products are fused, so the answer of `fusing`, a scalar build, counts too."""
        for number, want in self.answers[index].items():
            try:
                got = _launch(self.kernels[index], number).on_script(script, f"k{index}")
                wrong = difference(want, got)
                if wrong and fusing:
                    wrong = difference(_launch(self.kernels[index], number).on_script(fusing, f"k{index}"), got)
            except (rsbuild.Fault, rsbuild.ArgumentError) as error:
                wrong = str(error)
            if wrong:
                return f"launch {number}: {wrong}"
        return None


def _first_failure(check, indices):
    """An index and what is wrong there, or None. The checks run in a child process, as they may crash or hang."""
    context = multiprocessing.get_context("fork")
    reached, failures = context.RawValue("i"), context.SimpleQueue()

    def run():
        for index in indices:
            reached.value = index
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
            if failure := check(index):
                failures.put(failure)
                return

    child = context.Process(target=run)
    child.start()
    child.join()
    if child.exitcode:
        hung = child.exitcode == -signal.SIGVTALRM
        return reached.value, "never ends" if hung else f"ends with status {child.exitcode}"
    return None if failures.empty() else (reached.value, failures.get())
