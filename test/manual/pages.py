"""Reads the pages of the manual."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^(?P=indent)```$", re.MULTILINE | re.DOTALL)
MARK = re.compile(r"<!-- (needs|all need|from|edit): (\S+) -->")


@dataclass
class Block:
    """A fenced block of code, and the marks that stand between it and the block before."""

    place: str
    language: str
    text: str
    marks: dict[str, str]


def all_pages() -> list[Path]:
    return [ROOT / "README.md", ROOT / "samples" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    blocks = []
    lasting: dict[str, str] = {}
    end = 0
    for fence in FENCE.finditer(text):
        marks = dict(MARK.findall(text, end, fence.start()))
        if "all need" in marks:
            lasting["needs"] = marks["all need"]
        line = text.count("\n", 0, fence.start()) + 1
        blocks.append(Block(f"{page}:{line}", fence["language"], textwrap.dedent(fence["text"]), lasting | marks))
        end = fence.end()
    return blocks


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text(encoding="utf-8"))
