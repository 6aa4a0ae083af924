"""What flavor=java hands to an app: its folders, its AAR, and libraries that run on every ABI."""

import io
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from rsbuild.build.aar import KEEP_RULES
from rsbuild.build.staleness import stale_reasons
from tests.docs.pages import blocks
from tests.support.jvm import build_java, compile_java, require, require_jdk, run_classes, run_java
from tests.support.places import EXAMPLES, KERNELS
from tests.support.projects import ENVIRONMENT, Project

ABIS = ("arm64-v8a", "armeabi-v7a", "x86", "x86_64")
OWN_LIBRARIES = ("librsbuild.rsbuild_intrinsics.so", "librsbuild.so")
SCRIPT = """#pragma version(1)
#pragma rs java_package_name(demo)
typedef struct Step { char small; long wide; } Step;
Step stride;
rs_allocation table;
static float4 bias;
void prepare(char unused, float4 value) { bias = value; }
int RS_KERNEL apply(int v) { return v * stride.small + (stride.wide >> 32) + rsGetElementAt_int(table, 1) + bias.w; }
#pragma rs reduce(total) accumulator(add)
static void add(int *sum, int v) { *sum += v; }
"""
PROGRAM = """
package demo;

import androidx.renderscript.*;

public class Main {
    public static void main(String[] args) {
        RenderScript rs = RenderScript.create(null);
        ScriptC_Tint script = new ScriptC_Tint(rs);
        int[] cells = new int[100000];
        for (int i = 0; i < cells.length; i++) cells[i] = i % 10;
        Allocation in = Allocation.createSized(rs, Element.I32(rs), cells.length);
        Allocation out = Allocation.createTyped(rs, in.getType());
        in.copyFrom(cells);
        ScriptField_Step.Item step = new ScriptField_Step.Item();
        step.small = 3;
        step.wide = 20L << 32;
        script.set_stride(step);
        script.set_table(in);
        script.invoke_prepare((byte) 0, new Float4(0, 0, 0, 100));
        script.forEach_apply(in, out);
        out.copyTo(cells);
        System.out.print(cells[7] + " " + script.reduce_total(out).get());
        try {
            script.forEach_apply(in, Allocation.createSized(rs, Element.I32(rs), 5));
        } catch (RSRuntimeException expected) {
            System.out.print(" refused");
        }
    }
}
"""
# Each cell is 3 v + 20 + 1 + 100, and v averages 4.5.
PRINTED = "142 13450000 refused"
APP_MANIFEST = """<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="demo.app">
    <uses-sdk android:minSdkVersion="23" android:targetSdkVersion="36" />
    <application android:extractNativeLibs="false" android:hasCode="false" />
</manifest>"""


@pytest.fixture(scope="module")
def shipped():
    return build_java({"Tint.rs": SCRIPT}, "all,host", ("jniLibs", "aar"))


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.java = lambda *more, **keywords: project.build(
        "flavor=java", "target=x86", f"cache={os.environ['RSBUILD_CACHE']}", *more, **keywords
    )
    return project


@pytest.mark.parametrize("abi", ABIS)
def test_the_shipped_libraries_run_on_their_own_jvm(shipped, abi):
    assert run_java(shipped, PROGRAM, abi) == PRINTED


def test_the_aar_has_every_class_and_library_and_nothing_of_android(shipped, tmp_path):
    with zipfile.ZipFile(shipped / "rsbuild.aar") as aar:
        libraries = {f"jni/{abi}/{name}" for abi in ABIS for name in (*OWN_LIBRARIES, "librsbuild.tint.so")}
        assert set(aar.namelist()) == libraries | {"AndroidManifest.xml", "R.txt", "classes.jar", "proguard.txt"}
        assert all(aar.read(name) == (shipped / name.replace("jni", "jniLibs")).read_bytes() for name in libraries)
        jar = zipfile.ZipFile(io.BytesIO(aar.read("classes.jar")))
        (tmp_path / "classes.jar").write_bytes(aar.read("classes.jar"))
    assert {name.partition("/")[0] for name in jar.namelist()} == {"androidx", "demo"}
    assert jar.read("demo/ScriptC_Tint.class")[6:8] == (52).to_bytes(2, "big")  # Java 8
    class_path = os.pathsep.join([str(tmp_path / "classes.jar"), compile_java(shipped, PROGRAM)])
    assert run_classes(class_path, "demo.Main", shipped / "host") == PRINTED
    Project(tmp_path).run("rsbuild", "check", str(shipped / "rsbuild.aar"), "--strict")


def test_a_signed_apk_passes_the_strict_check(shipped, tmp_path):
    framework = Path("/usr/share/android-framework-res/framework-res.apk")
    require(all(map(shutil.which, ("aapt2", "zipalign", "apksigner"))) and framework.exists(), "Debian's Android tools")

    def run(line):
        subprocess.run(line.split(), cwd=tmp_path, check=True, capture_output=True)

    (tmp_path / "AndroidManifest.xml").write_text(APP_MANIFEST)
    run(f"aapt2 link -I {framework} --manifest AndroidManifest.xml -o linked.apk")
    with zipfile.ZipFile(shipped / "rsbuild.aar") as aar, zipfile.ZipFile(tmp_path / "linked.apk", "a") as apk:
        for name in (name for name in aar.namelist() if name.startswith("jni/")):
            apk.writestr(name.replace("jni/", "lib/"), aar.read(name))
    run("zipalign 16384 linked.apk app.apk")
    run("keytool -genkeypair -keystore test.jks -storepass testing -keyalg EC -dname CN=Test")
    run("apksigner sign --ks test.jks --ks-pass pass:testing app.apk")
    run("apksigner verify app.apk")
    Project(tmp_path).run("rsbuild", "check", "app.apk", "--strict")


def test_the_aar_is_the_same_from_another_folder_time_and_locale(shipped, tmp_path):
    project = Project(tmp_path / "else where")
    project.env.update(TZ="Asia/Tokyo", LC_ALL="C")
    project.write("src/Tint.rs", SCRIPT)
    project.build("flavor=java", f"cache={os.environ['RSBUILD_CACHE']}", "--cache-readonly")
    project.build("flavor=java", "aar")  # with no cache, so javac runs again
    assert (project.out / "rsbuild.aar").read_bytes() == (shipped / "rsbuild.aar").read_bytes()


def test_only_the_aar_needs_a_jdk(project):
    project.env.update(PATH="", JAVA_HOME="")
    project.java("jniLibs")
    assert set(project.files("*.so", project.out / "jniLibs")) == {f"x86/{name}" for name in OWN_LIBRARIES}
    assert {
        "java/androidx/renderscript/Allocation.java",
        "desktop/android/graphics/Bitmap.java",
    } < project.files().keys()
    assert stale_reasons(project.out / "x86" / "librsbuild.so") == []
    errors = project.java("aar", ok=False).err
    assert errors.count("error:") == 1 and "an AAR needs a JDK" in errors and not project.files("*.aar")
    assert "add flavor=java" in project.add("a").build("aar", ok=False).err


def test_the_java_folder_follows_the_scripts_and_spares_the_users_files(project):
    classes = lambda: set(project.files("Script[CF]*_*.java", project.out / "java"))  # noqa: E731
    source = project.write("src/Tint.rs", SCRIPT)
    mine = project.write("build/java/demo/Mine.java", "class Mine {}")
    project.java()
    assert classes() == {"demo/ScriptC_Tint.java", "demo/ScriptField_Step.java"}
    api = project.out / "java/androidx/renderscript/Type.java"
    written = api.stat().st_mtime_ns

    (project.out / "java/demo/ScriptC_Tint.java").unlink()
    project.java()
    assert len(classes()) == 2
    source.write_text(SCRIPT.replace("(demo)", "(other)"))
    project.java()
    assert classes() == {"other/ScriptC_Tint.java", "other/ScriptField_Step.java"}
    assert api.stat().st_mtime_ns == written and "up to date" in project.java().out
    project.java("-c")
    assert list(project.out.rglob("*.java")) == [mine]


def test_no_class_is_generated_that_the_app_has_already(project):
    shutil.copy(KERNELS / "bc32" / "julia_set.bc", project.src)
    project.write("src/Tint.rs", SCRIPT)
    project.write("src/demo/ScriptC_Tint.java", "")
    project.java()
    assert not project.files("ScriptC_*") and len(project.files("*.so")) == 2 + len(OWN_LIBRARIES)


def test_the_manuals_unit_test_and_keep_rules():
    out = build_java({"sepia_fade.rs": EXAMPLES / "scripts" / "sepia_fade.rs"})
    assert run_java(out, blocks("docs/java.md", "java")[0]) == ""
    assert KEEP_RULES in blocks("docs/java.md", "text")


def test_the_tool_writes_both_folders_and_a_named_aar(project):
    require_jdk()
    calls = f"""
env.CacheDir({os.environ["RSBUILD_CACHE"]!r})
env.Replace(RS_TARGET="x86", RS_FLAVOR="java", RS_OUT="build")
libraries = env.RsLibrary("src")
env.RsJava(libraries)
env.RsAar("libs/tint.aar", libraries)
"""
    project.write("src/Tint.rs", SCRIPT)
    project.write("SConstruct", ENVIRONMENT + calls)
    project.scons()
    assert project.files("ScriptC_Tint.java") and zipfile.is_zipfile(project.folder / "libs/tint.aar")
