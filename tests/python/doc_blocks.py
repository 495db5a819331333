"""The code blocks of the README and the docs."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    code: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks(*languages):
    return [
        Block(page, found.string.count("\n", 0, found.start(2)) + 1, *found.groups())
        for page in PAGES
        for found in FENCED.finditer(page.read_text())
        if not languages or found[1] in languages
    ]


def prose(page):
    return FENCED.sub("", page.read_text())
