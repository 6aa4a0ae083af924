"""Builds give the same bytes anywhere, and share them through a cache."""

import random

from tests.support.hosts import needs_linux
from tests.support.projects import ENVIRONMENT, Project, make_read_only, obey_permissions


def products(project):
    return {name: content for name, content in project.files("lib*").items() if not name.startswith("steps/")}


def test_the_same_bytes_from_any_folder_time_locale_and_job_count(tmp_path):
    results = []
    for folder, jobs, variables in [
        ("one", "-j1", {"PYTHONHASHSEED": "1", "LC_ALL": "C", "TZ": "UTC"}),
        ("""t w/o's "#2" $HOME ${x} é中""", "-j3", {"PYTHONHASHSEED": "2", "LC_ALL": "C.UTF-8", "TZ": "Asia/Tokyo"}),
    ]:
        project = Project(tmp_path / folder).add_fixture("kernels", "soft_blur")
        project.add_fixture("conformance", "debug_info").env.update(variables)
        paths = [f"src={project.src}", f"out={project.out}", f"cache={project.folder / 'cache'}"]
        project.build("target=armv7-neon,x86_64", jobs, *paths)
        project.build("target=x86_64", "flavor=standalone", jobs, *paths)
        assert (project.folder / "cache" / "config").exists()
        results.append(products(project) | project.files("*.h"))
    assert len(results[0]) == 2 * (3 * 3 + 1)
    assert results[0] == results[1]


def test_special_letters_in_relative_paths_and_script_names(tmp_path):
    project = Project(tmp_path).add("#a $b 'é'")
    project.src.rename(tmp_path / "#s $rc")
    arguments = ("target=x86", "src=#s $rc", "out=#o $ut", "jniLibs")
    assert "warning: Android's installer will not extract" in project.build(*arguments).err
    assert (tmp_path / "#o $ut" / "jniLibs" / "x86" / "librs.#a $b 'é'.so").exists()
    assert project.build(*arguments).steps == set()


def test_a_cache_serves_other_checkouts_and_survives_damage(tmp_path):
    cache = tmp_path / "shared" / "cache"
    first, rival, second, third, fourth = (Project(tmp_path / ("x" * n)).add("a") for n in range(1, 6))
    arguments = ("target=x86,arm64", f"cache={cache}")
    writers = [project.start("rsbuild", "build", "src=src", *arguments) for project in (first, rival)]
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [("", 0)] * 2

    second.src.rename(tmp_path / "elsewhere")
    assert second.build(*arguments, f"src={tmp_path / 'elsewhere'}").steps == set()
    assert products(second) == products(first) == products(rival)

    chance = random.Random(6)
    for entry in sorted(path for path in cache.rglob("*") if path.is_file()):
        data = entry.read_bytes()
        entry.write_bytes(chance.choice([b"", data[:-1], data[:-1] + bytes([data[-1] ^ 1])]))
    assert {"info bc32 a", "compile x86 a", "link arm64 a"} <= third.build(*arguments).steps
    assert products(third) == products(first)
    assert fourth.build(*arguments).steps == set()  # the damaged entries were replaced

    assert "compile x86 a" in fourth.build(*arguments, "vectorize=no").steps


@needs_linux
def test_a_read_only_cache_with_a_leftover_lock_is_read(tmp_path):
    cache = tmp_path / "cache"
    first, second, third = (Project(tmp_path / name).add("a") for name in "123")
    first.build("target=x86", f"cache={cache}")
    (cache / "config.lock").touch()
    make_read_only(cache)
    before = first.files(folder=cache)
    assert second.build("target=x86", f"cache={cache}", "--cache-readonly", preexec_fn=obey_permissions).steps == set()
    calls = f'env.CacheDir({str(cache)!r})\nenv.RsLibrary("src", RS_TARGET="x86")'
    third.add("b").write("SConstruct", ENVIRONMENT + calls)
    assert {step[-1] for step in third.scons(preexec_fn=obey_permissions).steps} == {"b"}
    assert first.files(folder=cache) == before


@needs_linux
def test_the_python_api_reads_a_read_only_cache_and_builds_what_it_lacks(tmp_path):
    project = Project(tmp_path).add("a").add("b", factor=3)
    project.env["RSBUILD_CACHE"] = str(tmp_path / "cache")
    project.write(
        "where.py",
        """
import pathlib, sys
from rsbuild.api.cache import script_info
from rsbuild.toolchain.target_files import find_target
for name in sys.argv[1:]:
    info, module = script_info(pathlib.Path(f"src/bc32/{name}.ll"), find_target("x86"))
    print(info.name, module.is_relative_to(pathlib.Path("cache").absolute()))
""",
    )
    project.run("where", "a")
    make_read_only(tmp_path / "cache")
    assert project.run("where", "a", "b", preexec_fn=obey_permissions).out == "a True\nb False\n"
