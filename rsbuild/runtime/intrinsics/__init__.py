"""The script behind the image intrinsics, and what its callers in every language must know of it."""

from pathlib import Path

from rsbuild.model.options import Options

NAME = "rsbuild_intrinsics"
SOURCE = Path(__file__).with_name(f"{NAME}.rs")
OPTIONS = Options(vectorize=False, debug_checks=False)  # it is written in vectors, and checks all that it is given

# In the order of blend.rsh
BLEND_MODES = (
    *("clear", "src", "dst", "src_over", "dst_over", "src_in", "dst_in", "src_out", "dst_out", "src_atop", "dst_atop"),
    *("xor", "multiply", "add", "subtract"),
)
