"""A class's name says which class it is."""

import re
from collections import Counter

from tests.support.places import ROOT


def test_no_two_classes_share_a_name():
    files = (ROOT / "rsbuild").rglob("*.py")
    names = Counter(name for path in files for name in re.findall(r"^class ([A-Z]\w*)", path.read_text("utf-8"), re.M))
    assert len(names) > 50
    assert [name for name, count in names.items() if count > 1] == []
