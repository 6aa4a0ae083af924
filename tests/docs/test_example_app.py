"""examples/app, as far as it goes without Gradle and the Android SDK."""

import os
import subprocess
from pathlib import Path

from tests.docs.pages import blocks
from tests.support.jvm import JAVAC, LINT, build_java, compile_java, require, run_classes
from tests.support.places import EXAMPLES

APP = EXAMPLES / "app"
PACKAGE = "com.example.frosted"
JUNIT = [Path("/usr/share/java", name) for name in ("junit4.jar", "hamcrest.jar")]


def test_its_unit_tests_pass(tmp_path):
    require(all(jar.is_file() for jar in JUNIT), "Debian's junit4")
    out = build_java({path.name: path for path in APP.glob("app/src/main/rs/*")})
    [effects], [tests] = APP.glob("app/src/**/Effects.java"), APP.glob("tests/src/**/*.java")
    class_path = os.pathsep.join(map(str, [compile_java(out, effects), *JUNIT, tmp_path]))
    subprocess.run([*JAVAC, *LINT, "-Xlint:-path", "-cp", class_path, "-d", tmp_path, tests], check=True)
    printed = run_classes(class_path, "org.junit.runner.JUnitCore", out / "host", args=[f"{PACKAGE}.{tests.stem}"])
    assert "OK (2 tests)" in printed


def test_the_manual_shows_its_gradle_lines():
    kernels, dependency = blocks("docs/ci.md", "kotlin")[:2]
    assert kernels in (APP / "kernels" / "build.gradle.kts").read_text("utf-8")
    assert dependency in (APP / "app" / "build.gradle.kts").read_text("utf-8")
