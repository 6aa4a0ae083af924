"""A random kernel, and the variables and helpers that its script gives it."""

import re
from dataclasses import dataclass
from functools import cached_property

from tests.support.c_model.datatypes import STRUCTS
from tests.support.random_kernels.registry import DECLARATIONS, import_patterns

import_patterns()

WIDTH, HEIGHT = 275, 2  # the least of every allocation that a kernel can reach

_HEADER = f"""
rs_allocation pixels;
rs_allocation bytes;
rs_allocation reals;
rs_allocation extra;
rs_allocation output;
rs_allocation frame;
int *bound;
int *counts;
int table[64];
int knob;
int width;
int height;
float scale;
float unit;
float gain;
float lift;
int counter;
int peak;
int edge;
int nothing;
static const int taps[4] = {{1, 3, 3, 1}};
static const uchar steps[16] = {{3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3}};
static float tame(float v) {{ return v > -1e4f ? (v < 1e4f ? v : 1e4f) : -1e4f; }}
static int bits_of(float v) {{ union {{ float real; int bits; }} both = {{v}}; return both.bits; }}
static int divide(int a, int b) {{ return b == 0 || b == -1 ? a : a / b; }}
{"".join(DECLARATIONS)}"""
_TYPEDEFS = "".join(
    f"typedef struct {name} {{ {' '.join(f'{type} {field};' for field, type in fields.items())} }} {name};\n"
    for name, fields in STRUCTS.items()
)
_WORDS_OF_HELPERS = set(re.findall(r"\w+", "".join(DECLARATIONS)))
_COMBINER = """static void %s_combine(Totals *t, const Totals *u) {
    t->sum += u->sum; t->least = min(t->least, u->least); t->bits ^= u->bits; t->last += u->last;
    t->weight += u->weight; t->lowest = min(t->lowest, u->lowest); t->count += u->count;
    t->right = max(t->right, u->right); t->bottom = max(t->bottom, u->bottom);
}
"""


def script_header(width):
    """Every allocation is W wide. It has `height` rows, and at least H. The variable `width` is at most W."""
    return f"enum {{ W = {width}, H = {HEIGHT} }};\n{_TYPEDEFS}{_HEADER}"


@dataclass(frozen=True)
class Kernel:
    seed: int
    style: str  # "kernel", "pointers", "reduction", or "effects" for a kernel with no output
    inputs: dict[str, str]  # their types, by name
    output: str
    body: str
    coordinates: tuple[str, ...] = ("x", "y")
    allows_threads: bool = False  # whether its answer is the same for cells in any order
    can_be_split: bool = False  # whether a reduction's answer is the same for any number of accumulators
    is_approximate: bool = False  # whether the last bits of a builtin's result may show

    @cached_property
    def words(self):
        """Among them is every variable that it may use."""
        return set(re.findall(r"\w+", self.body)) | _WORDS_OF_HELPERS

    @property
    def parameters(self):
        place = "".join(f", uint {name}" for name in self.coordinates)
        if self.style == "pointers":
            return f"const {self.inputs['(*in)']} *in, {self.output} *out{place}"
        cells = ", ".join(f"{type} {name}" for name, type in self.inputs.items())
        return "Totals *t, " * (self.style == "reduction") + cells + place

    def function(self, name):
        """As plain C."""
        return f"{self.output if self.style == 'kernel' else 'void'} {name}({self.parameters}) {self.body}"

    def source(self, name):
        """As a part of a script."""
        if self.style == "reduction":
            pragma = f"#pragma rs reduce({name}) accumulator({name}_add) combiner({name}_combine)"
            return f"\n{pragma}\nstatic {self.function(f'{name}_add')}{_COMBINER % name}"
        return self.function(f"RS_KERNEL {name}" if self.style in ("kernel", "effects") else name)
