"""The manual's pages, and their code blocks."""

import re

from tests.support.places import ROOT

PAGES = sorted(str(path.relative_to(ROOT)) for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def read(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    return [code for name, code in FENCE.findall(read(page)) if name == language]
