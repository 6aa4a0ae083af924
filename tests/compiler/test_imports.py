"""A build that widens nothing does not pay for importing the vectoriser."""

import subprocess
import sys


def test_the_planner_and_work_groups_are_imported_only_when_needed():
    program = "import sys, rsbuild.compiler.lower; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout.split()
    assert "rsbuild.compiler.lower" in loaded
    assert [name for name in loaded if "vectorize.analysis" in name or "compiler.workgroup" in name] == []
