"""Builds random kernels, many to a script, and compares what they do with what the model says."""

import multiprocessing
import signal
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.random_kernels.kernel import WIDTH, script_header
from tests.support.random_kernels.launches import Kind, Launch
from tests.support.random_kernels.runners import ModelRunner, ScriptRunner, difference
from tests.support.scripts import write_bitcode, write_script
from tests.support.sloppy_operations import MACROS, PLAIN

EMULATED_LAUNCHES = (Kind(repeats=1), Kind(shifts=True), Kind(rows=(4, 6)))
NATIVE_LAUNCHES = (
    Kind(repeats=3),
    Kind(shifts=True),
    Kind(rows=(4, 6)),
    Kind(),
    Kind(rows=(3, 20), repeats=1),
    Kind(rows=(3, 12), shifts=True),
)
THREADED_LAUNCH = Kind(rows=(60, 120), threads=3, repeats=1)  # the pool shares only work that takes long enough
CPU_SECONDS = 10  # after which a kernel's launches count as endless
FAULT_OF_MODEL = "the model"  # how a failure starts if the kernel is to blame, and not rsbuild


@dataclass(frozen=True)
class Setting:
    """How a script is built and run."""

    level: int | None  # at which its bitcode was optimised, or None to build it from source
    relaxed: bool
    guard: str
    vectorize: bool = True
    width: int = WIDTH  # of every allocation


@dataclass
class Verdict:
    failure: str | None = None
    may_be_rounding: bool = False  # so that a scalar build has the last word
    tally: Counter = field(default_factory=Counter)


class Trial:
    """Some kernels with their model, which every target shares, as targets of one width share bitcode."""

    def __init__(self, kernels, setting, folder):
        self.kernels, self.setting, self.folder = kernels, setting, Path(folder)
        self.tally = Counter()  # on all targets together
        by_name = {f"k{index}": kernel for index, kernel in enumerate(kernels)}
        self._model = ModelRunner(by_name, setting.width, self.folder / "model.so")
        self._bitcode = cache(self._compile)

    def _compile(self, bits, indices):
        setting, path = self.setting, self.folder / f"random{bits}_{indices[0]}_{indices[-1]}_{len(indices)}"
        text = script_header(setting.width) + "".join(self.kernels[n].source(f"k{n}") for n in indices)
        if setting.level is None:
            return write_script(path.with_suffix(".rs"), PLAIN + text, relaxed=setting.relaxed)
        path = path.with_suffix(".ll")
        return write_bitcode(path, MACROS + text, bits, relaxed=setting.relaxed, level=setting.level, sloppy=True)

    def failures(self, target, indices=None):
        """What is wrong, by the kernel's index."""
        indices = indices or tuple(range(len(self.kernels)))
        try:
            script = self._load(indices, target, vectorize=self.setting.vectorize)
        except Exception as error:
            if len(indices) == 1:
                return {indices[0]: f"does not build: {error}"}
            half = len(indices) // 2
            found = self.failures(target, indices[:half]) | self.failures(target, indices[half:])
            return found or {indices[0]: f"does not build along with the next {len(indices) - 1}: {error}"}
        report = next(script.library.parent.glob("*.vectorization.txt")).read_text()
        self.tally["vectorised"] += report.count("cells at a time")
        tested = ScriptRunner(script, self._model.program)
        verdicts = _in_children(partial(self._judge, tested, self._model), indices)
        if doubtful := tuple(index for index in indices if verdicts[index].may_be_rounding):
            scalar = ScriptRunner(self._load(doubtful, target, vectorize=False), self._model.program)
            verdicts |= _in_children(partial(self._judge, tested, scalar), doubtful)
            self.tally["judged by a scalar build"] += len(doubtful)
        for verdict in verdicts.values():
            self.tally += verdict.tally
        return {index: verdict.failure for index, verdict in verdicts.items() if verdict.failure}

    def _load(self, indices, target, *, vectorize):
        path = self._bitcode(find_target(target).bits, indices)
        native = target != "host" and runs_natively(target)
        return rsbuild.load(path, target, vectorize=vectorize, guard=self.setting.guard, native=native)

    def _launches(self, kernel, target):
        """Each with a description. One that is repeated changes after it has been used."""
        native = runs_natively(target)
        kinds = NATIVE_LAUNCHES + (THREADED_LAUNCH,) * kernel.allows_threads if native else EMULATED_LAUNCHES
        for number, kind in enumerate(kinds):
            launch = Launch(kernel, number, kind, self.setting.width, fenced=native)
            yield f"launch {number} ({launch})", launch
            for _ in range(kind.repeats):
                yield f"launch {number} ({launch}), again with other {launch.change_one_thing()}", launch

    def _judge(self, tested, judge, index, in_model):
        """The model cannot know which products are fused, nor how an approximate builtin rounds."""
        kernel, name, target = self.kernels[index], f"k{index}", tested.script.target
        tally, met = Counter(), set()
        for description, launch in self._launches(kernel, target.name):
            in_model.value = True
            want = self._model.run(name, launch)
            in_model.value = False
            met |= self._model.met
            try:
                sleeps = _sleeps_of_other_threads()
                got = tested.run(name, launch)
                if launch.kind.threads > 1:
                    tally["launches for threads"] += 1
                    tally["that woke some"] += _sleeps_of_other_threads() > sleeps
                wrong = difference(want, got)
                if wrong and judge is not self._model:
                    wrong = difference(judge.run(name, launch), got)
            except (rsbuild.Fault, rsbuild.ArgumentError) as error:
                return Verdict(f"{description}: {error}")
            if wrong and self.setting.relaxed and self._model.met_subnormal:  # which has no single answer
                tally["launches excused for subnormals"] += 1
            elif wrong:
                is_inexact = kernel.is_approximate or (self.setting.relaxed and target.fma)
                return Verdict(f"{description}: {wrong}", is_inexact and judge is self._model)
            tally["launches"] += 1
        return Verdict(tally=tally + Counter(f"with {kind}" for kind in met))


def runs_natively(target):
    return target == "host" or (
        target == "x86_64" and find_target("host").runtime_folder == find_target(target).runtime_folder
    )


def _sleeps_of_other_threads():
    import resource  # which Windows lacks

    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def _in_children(judge, indices):
    """A verdict for each index. They are reached in a child process, as a kernel may crash or hang."""
    context, verdicts = multiprocessing.get_context("fork"), {}
    in_model = context.RawValue("b")

    def run(pipe):
        for index in indices[len(verdicts) :]:
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
            pipe.send(verdict := judge(index, in_model))
            if verdict.failure and not verdict.may_be_rounding:  # it may have damaged the script
                return

    while len(verdicts) < len(indices):
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=run, args=(writer,))
        child.start()
        writer.close()
        with reader, suppress(EOFError):
            while verdict := reader.recv():
                verdicts[indices[len(verdicts)]] = verdict
        child.join()
        if child.exitcode:
            fate = "never ends" if child.exitcode == -signal.SIGVTALRM else f"ends with status {child.exitcode}"
            verdicts[indices[len(verdicts)]] = Verdict(f"{FAULT_OF_MODEL if in_model.value else 'it'} {fate}")
    return verdicts
