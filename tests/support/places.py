"""Where the fixtures are, and what tests run them on."""

from pathlib import Path

from rsbuild.model import flavor

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
CONFORMANCE = FIXTURES / "conformance"
KERNELS = FIXTURES / "kernels"
EXAMPLES = ROOT / "examples"

ANDROID_TARGETS = ("armv7", "armv7-neon", "arm64", "x86", "x86_64")
TARGETS = (*ANDROID_TARGETS, "host")
VECTOR_TARGETS = ("armv7-neon", "arm64", "x86", "x86_64", "host")
FLAVORS = flavor.PYTHON_FLAVORS
