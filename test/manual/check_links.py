#!/usr/bin/env python3
"""Checks that the manual's links and paths lead somewhere, and that the README lists every page."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from pages import ROOT, all_pages, prose_of

LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
# A path with a capital letter, as in test/fuzz/NAME_fuzz.cpp, is a pattern.
SOURCE_PATH = re.compile(r"`((?:lib|test|ptxi|python|samples|schemas|grammar)/[a-z0-9_./-]*)`")


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in HEADING.findall(prose_of(page))}


def faults_of(page: Path) -> Iterator[str]:
    prose = prose_of(page)
    for path, anchor in LINK.findall(prose):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"there is no {path}"
        elif anchor and anchor not in anchors_of(target):
            yield f"{target.name} has no heading #{anchor}"
    if page.parent.name != "guides":  # Those also name installed files.
        yield from (f"there is no {path}" for path in SOURCE_PATH.findall(prose) if not (ROOT / path).exists())


def main() -> int:
    readme, *others = all_pages()
    listed = {ROOT / path for path, _ in LINK.findall(prose_of(readme))}
    faults = [f"{page}: {fault}" for page in all_pages() for fault in faults_of(page)]
    faults += [f"{page}: the README does not link to it" for page in others if page not in listed]
    sys.stdout.writelines(f"{fault}\n" for fault in faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
