"""Carries out a launch, on a built script or on the model. The outcome is everything that it has left behind."""

from contextlib import contextmanager, nullcontext

import numpy as np

from rsbuild import Allocation
from tests.support.c_model.native import Program
from tests.support.random_kernels.kernel import script_header
from tests.support.random_kernels.launches import POINTERS

_TOTALS = 10  # words
_VISITS = """
rs_allocation launched_0, launched_1, launched_out; /* with the rows of all planes */
struct { uint begin, end; } along[3];
uint plane_height;
Totals totals;
#define CELL(type, from) ((type *)rsGetElementAt(launched_##from, x, z * plane_height + y))
#define EACH(name, axis) for (uint name = along[axis].begin; name < along[axis].end; name++)
"""
# On a busy machine the caller would finish a launch before any other thread got a core. A timer makes it sleep often,
# in the middle of whatever it is doing.
_STUTTER = """
enum { SIGALRM = 14, MICROSECONDS_AWAKE = 40 };
void *signal(int, void (*)(int));
int usleep(uint), ualarm(uint, uint);
static void doze(int number) { usleep(1); ualarm(MICROSECONDS_AWAKE, 0); }
void start_stuttering(void) { signal(SIGALRM, doze); ualarm(MICROSECONDS_AWAKE, 0); }
void stop_stuttering(void) { signal(SIGALRM, (void (*)(int))1 /* SIG_IGN */); }
"""


def model_text(kernels, width):
    """`kernels` are by name. Each gets a function that visits the cells in order, as one thread does."""
    parts = [script_header(width), _VISITS]
    for name, kernel in kernels.items():
        cells = [f"CELL({type}, {number})" for number, type in enumerate(kernel.inputs.values())]
        values, out = [f"*{cell}" for cell in cells], f"CELL({kernel.output}, out)"
        arguments = {"pointers": [*cells, out], "reduction": ["&totals", *values]}.get(kernel.style, values)
        call = f"*{out} = " * (kernel.style == "kernel") + f"{name}({', '.join([*arguments, *kernel.coordinates])});"
        parts += [kernel.function(name), f"void visit_{name}(void) {{ EACH(z, 0) EACH(y, 1) EACH(x, 2) {call} }}\n"]
    return "".join(parts)


class ModelRunner:
    def __init__(self, kernels, width, path):
        self.program = Program(model_text(kernels, width) + _STUTTER, path)
        self.met, self.met_subnormal = set(), False  # in the last launch

    def run(self, name, launch):
        program, missing = self.program, 3 - len(launch.shape)
        launch.reset()
        for key, value in launch.variables.items():
            program.set(key, value)
        for key, array in launch.arrays.items():
            (program.set_pointer if key in POINTERS else program.set_allocation)(key, array)
        for key, array in [*enumerate(launch.inputs), ("out", launch.out)]:
            program.set_allocation(f"launched_{key}", array.reshape(-1, *array.shape[len(launch.shape) - 1 :]))
        if "frame" in launch.arrays:
            program.set("chroma", np.array(launch.chroma, "u4"))
        program.set("along", np.array([(0, 1)] * missing + launch.ranges, "u4"))
        program.set("plane_height", np.uint32((1, *launch.shape)[-2]))
        program.set("totals", np.zeros(_TOTALS, "i4"))
        self.met, self.met_subnormal = program.call(f"visit_{name}")
        variables = {key: program.variable(key, old.dtype, old.shape).copy() for key, old in launch.changing.items()}
        return launch.contents() | variables | {"totals": program.variable("totals", "i4", _TOTALS).copy()}


class ScriptRunner:
    """Sets only the variables that have changed, as an app does."""

    def __init__(self, script, program):
        """`program` is the model's."""
        self.program = program
        self.script, self.held, self.threads = script, {}, None

    def run(self, name, launch):
        script, dimensions, totals = self.script, len(launch.shape), np.zeros(_TOTALS, "i4")
        launch.reset()
        for key, value in launch.variables.items():
            if key not in self.held or self.held[key].tobytes() != value.tobytes():
                script.vars[key] = self.held[key] = value
        for key, array in launch.arrays.items():
            if self.held.get(key) is not array:
                yuv = launch.yuv if key == "frame" else ""
                script.vars[key], self.held[key] = array if key in POINTERS else Allocation(array, 2, yuv=yuv), array
        if self.threads != launch.kind.threads:
            script.use_threads(launch.kind.threads)
            self.threads = launch.kind.threads
        inputs = [Allocation(source, dimensions) for source in launch.inputs]
        ranges = dict(zip("xyz", reversed(launch.ranges), strict=False))
        with self._stuttering() if self.threads > 1 else nullcontext():
            if launch.kernel.style == "reduction":
                script.reduce(name, *inputs, out=totals.view("u1"), **ranges)
            elif launch.kernel.style == "effects":
                script.foreach(name, *inputs, **ranges)
            else:
                script.foreach(name, *inputs, out=Allocation(launch.out, dimensions), **ranges)
        variables = {key: np.array(script.vars[key], old.dtype) for key, old in launch.changing.items()}
        self.held |= variables
        return launch.contents() | variables | {"totals": totals}

    @contextmanager
    def _stuttering(self):
        self.program.call("start_stuttering")
        try:
            yield
        finally:
            self.program.call("stop_stuttering")


def difference(want, got):
    """Describes the first difference between two outcomes, if there is one."""
    for name in want:
        if want[name].tobytes() != got[name].tobytes():
            wanted, found = (np.atleast_1d(outcome[name]) for outcome in (want, got))
            wrong = np.argwhere(wanted.view(f"u{wanted.itemsize}") != found.view(f"u{found.itemsize}"))
            at = tuple(wrong[0].tolist())
            return f"{name}{list(at)} is {found[at]}, not {wanted[at]} ({len(wrong)} of {wanted.size} differ)"
    return None
