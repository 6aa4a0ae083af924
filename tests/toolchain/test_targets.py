import json
import re
from pathlib import Path

import llvmlite.binding
import pytest

from rsbuild.cli import main
from rsbuild.errors import InputError
from rsbuild.model.target import Target
from rsbuild.toolchain.target_files import find_target, find_targets
from tests.support.places import ROOT


def test_names_aliases_and_lists():
    assert {t.abi: t.name for t in find_targets("all")} == {
        "armeabi-v7a": "armv7-neon",
        "arm64-v8a": "arm64",
        "x86": "x86",
        "x86_64": "x86_64",
    }
    assert [t.name for t in find_targets(" arm64-v8a, armeabi-v7a,arm64,")] == ["arm64", "armv7-neon"]


def test_host_is_this_processor():
    host, features = find_target("host"), llvmlite.binding.get_host_cpu_features()
    assert host.cpu == llvmlite.binding.get_host_cpu_name()
    assert (host.name, host.abi, host.is_android) == ("host", "", False)
    assert host.vector_bits == (512 if features.get("avx512vbmi2") else 256 if features.get("avx2") else 128)
    assert ("+avx2" in host.features) == bool(features.get("avx2"))


def test_a_file_as_people_save_it(tmp_path):
    path = tmp_path / "my, phone.toml"
    path.write_bytes(
        b'\xef\xbb\xbf# mine\r\n\r\n  format = 1 \r\nextends = "arm64-v8a"\r\n'
        b'cpu = " cortex-a76"\r\nfeatures = "+neon, +dotprod,+reserve-x18,"  # caf\xc3\xa9\r\n'
    )
    [target] = find_targets(str(path))
    assert (target.name, target.aliases, target.in_all) == ("my, phone", (), False)
    changes = {"cpu": "cortex-a76", "features": "+neon,+dotprod,+reserve-x18"}
    assert target.settings() == find_target("arm64").settings() | changes

    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "child.toml").write_text('extends = "../my, phone.toml"\nvector_bits = 64')
    assert find_target(tmp_path / "sub" / "child.toml").settings() == target.settings() | {"vector_bits": 64}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "arm46"', "did you mean arm64?"),
        ('extends = "bad.toml"', "extends itself"),
        ("extends = 1", "must be a string"),
        ('extends = "x86"\nformat = 2', "has format 2"),
        ('extends = "x86"\nfeature = ""', "did you mean features?"),
        ('extends = "x86"\nbits = "32"', "must be a whole number"),
        ('extends = "x86"\nbits = 64', "not the word size"),
        ('extends = "x86"\nvector_bits = 100', "must be one of"),
        ('extends = "x86"\nfma = 1', "must be true or false"),
        ('extends = "x86"\nabi = "../x86"', "did you mean x86?"),
        ('extends = "arm64"\ncpu = "cortex-a766"', "did you mean cortex-a76?"),
        ('extends = "x86_64"\nfeatures = "+avx3"', "has no feature '+avx3'"),
        ('extends = "x86_64"\nfeatures = "avx2"', "write +avx2 or -avx2"),
        ('extends = "armv7-neon"\nfull_precision_features = "-noen"', "has no feature '-noen'"),
        ('extends = "x86"\ntriple = "nonsense-android"', "LLVM refuses this target"),
        ('extends = "x86"\ntriple = "i686-pc-windows-msvc"', "use an Android triple"),
        ('cpu = "generic"', "lacks abi, bits"),
        ("cpu = generic", "line 1"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError) as caught:
        find_target(tmp_path / "bad.toml")
    assert str(caught.value).startswith(f"{tmp_path / 'bad.toml'}: error: ") and message in str(caught.value)


def test_two_targets_cannot_share_a_name(tmp_path):
    (tmp_path / "x86.toml").write_text('extends = "x86_64"')
    with pytest.raises(InputError, match="two different targets are named x86"):
        find_targets(f"x86,{tmp_path / 'x86.toml'}")


def test_matrix(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text('extends = "x86"')
    assert main(["targets", "arm64-v8a,mine.toml", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "include": [
            {"target": "arm64", "name": "arm64", "abi": "arm64-v8a", "bits": 64},
            {"target": "mine.toml", "name": "mine", "abi": "x86", "bits": 32},
        ]
    }


def test_the_documented_target_file_and_keys(tmp_path):
    page = (ROOT / "docs" / "targets.md").read_text()
    (tmp_path / "avx2.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    target: Target = find_target(tmp_path / "avx2.toml")
    assert target.vector_bits == 256
    assert [key for key in target.settings() if f"`{key}`" not in page] == []
