"""tools/switch_off.py is too slow to run every time, so this notices when a rename has left a switch behind."""

import ast
import builtins
import tomllib

import pytest

from tests.support.places import ROOT
from tools.switch_off import SWITCHES, switched_off

ALL = tomllib.loads(SWITCHES.read_text(encoding="utf-8"))


def names_in(text, *contexts):
    nodes = list(ast.walk(ast.parse(text)))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, contexts)}
    return names | {node.arg for node in nodes if isinstance(node, ast.arg)}


@pytest.mark.parametrize("name", ALL)
def test_a_switch_finds_its_code_and_the_names_that_it_uses(name):
    switch = ALL[name]
    code = switch.get("code", "return None")
    path, changed = switched_off(ROOT / "rsbuild" / "compiler" / switch.get("folder", ""), switch["in"], code)
    original = path.read_text(encoding="utf-8")
    assert changed != ast.unparse(ast.parse(original))
    known = names_in(original, ast.Load, ast.Store) | names_in(code, ast.Store) | set(dir(builtins))
    assert names_in(code, ast.Load) <= known
