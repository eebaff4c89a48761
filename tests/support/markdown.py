"""The manual's pages: their code blocks, links and headings."""

import re
from dataclasses import dataclass

from support.cli import ROOT

FOLDERS = ["bindings", "docs", "examples", "tests"]
PAGES = [
    str(path.relative_to(ROOT))
    for path in sorted(
        [*ROOT.glob("*.md"), *(path for name in FOLDERS for path in (ROOT / name).rglob("*.md"))]
    )
    if "node_modules" not in path.parts
]
BLOCK = re.compile(
    r"^(?: *<!-- (?P<note>[^\n]*) -->\n)?(?P<indent> *)```(?P<language>\S*)\n(?P<code>.*?)^ *```$",
    re.M | re.S,
)


@dataclass
class Block:
    language: str
    code: str
    # The comment on the line before it.
    note: str | None
    place: str


def blocks(page):
    text = (ROOT / page).read_text()
    return [
        Block(
            match["language"],
            re.sub(rf"(?m)^{match['indent']}", "", match["code"]),
            match["note"],
            f"{page}:{text.count(chr(10), 0, match.start('code'))}",
        )
        for match in BLOCK.finditer(text)
    ]


def prose(path):
    return BLOCK.sub("", path.read_text())


def links(path):
    return re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(path)))


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
