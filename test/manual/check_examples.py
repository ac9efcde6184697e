#!/usr/bin/env python3
"""Follows the pages of the manual as a reader would, in one shell for each page and with a copy of the samples.

    ```console         Runs each line after `$ `, and compares its standard output and error with the lines below it.
                       A line of `...` stands for any lines, and `...` within a line for any text.
    ```text            If it begins with `ptxi> `, it is a transcript of the REPL, and is compared in the same way.
    ```sh              In the README and the tutorial, each command must succeed. Elsewhere it is only a pattern.

In the README and the tutorial, every block must be one of those or have one of the first two marks below.

    <!-- from: PATH -->       The next block is an excerpt of that file of the project, apart from white space.
    <!-- edit: PATH -->       The next block is a diff, which the reader makes to that file.
    <!-- needs: TOOL -->      The next block runs only under --with. TOOL is compiler (clang or nvcc), nvcc or python.
    <!-- all need: TOOL -->   So do all the blocks that follow.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from pages import ROOT, Block, all_pages, blocks_of

SKIPPED = 77
WHOLLY_CHECKED = (ROOT / "README.md", ROOT / "docs" / "guides" / "tutorial.md")
COMMAND = r"((?:.*\\\n)*.*\n)"
PROMPT = re.compile(r"^(?:ptxi| \.\.\.)> (.*\n)", re.MULTILINE)
ELLIPSIS = re.compile(r"(?<!\.)\.\.\.(?!\.)")
# These change the machine, or are what built ptxi and started this test.
SET_UP = re.compile(r"sudo apt install |\./dev (build|test)\b|python3 -m venv ")
END_OF_STEP = "\x1e"


@dataclass
class Tool:
    probe: str
    meets: set[str]
    environment: dict[str, str] = field(default_factory=dict)


TOOLS = {
    "clang": Tool("command -v clang++", {"compiler"}, {"CUDACXX": "clang++"}),
    "nvcc": Tool("command -v nvcc", {"compiler", "nvcc"}, {"CUDACXX": "nvcc"}),
    "python": Tool("python3 -c 'import pytest; from ptxi import Module'", {"python"}),
}


def pattern_of(line: str) -> str:
    if line == "...":
        return r"(?:.*\n)*?"
    # The widths of columns depend on the terminal.
    parts = (" {2,}".join(map(re.escape, re.split(" {2,}", part))) for part in ELLIPSIS.split(line))
    return ".*".join(parts) + r"\n"


@dataclass
class Step:
    place: str
    command: str
    expected: Optional[str] = None  # Without it, the command only has to succeed.

    def fault(self, output: str, status: int) -> Optional[str]:
        if self.expected is None:
            return f"{self.command}exited with {status}:\n{output}" if status != 0 else None
        if re.fullmatch("".join(map(pattern_of, self.expected.splitlines())), output.lstrip("\n")):
            return None
        return f"{self.command}-- the page shows:\n{self.expected}-- but it printed:\n{output}"


def command_to_edit(path: str, diff: str) -> str:
    old, new = (shlex.quote("".join(line[1:] for line in diff.splitlines(True) if line[0] != other)) for other in "+-")
    return (f'old={old} new={new} text=$(< {path}) && [[ $text == *"$old"* ]] && '
            f'echo "${{text/"$old"/"$new"}}" > {path}\n')


def steps_of(block: Block, wholly_checked: bool) -> Iterator[Step]:
    if "from" in block.marks:
        if " ".join(block.text.split()) not in " ".join((ROOT / block.marks["from"]).read_text("utf-8").split()):
            sys.exit(f"{block.place}: {block.marks['from']} does not have this text")
    elif "edit" in block.marks:
        yield Step(block.place, command_to_edit(block.marks["edit"], block.text))
    elif block.language == "console":
        _, *parts = re.split(r"^\$ " + COMMAND, block.text, flags=re.MULTILINE)
        if not parts:
            sys.exit(f"{block.place}: this transcript has no command")
        yield from (Step(block.place, command, shown) for command, shown in zip(parts[::2], parts[1::2]))
    elif PROMPT.match(block.text):
        typed = "".join(PROMPT.findall(block.text))
        yield Step(block.place, f"ptxi repl <<'END'\n{typed}END\n", PROMPT.sub("", block.text))
    elif wholly_checked and block.language == "sh":
        for command in re.findall(COMMAND, block.text):
            if SET_UP.match(command):
                print(f"{block.place}: not run, since it sets up the machine: {command}", end="")
            else:
                yield Step(block.place, command.replace("./dev run ", "build/bin/ptxi run "))
    elif wholly_checked:
        sys.exit(f"{block.place}: nothing checks this block; see --help")


def run(steps: list[Step], ptxi: Path, environment: dict[str, str]) -> list[str]:
    """Returns the faults. Each step sees the exit status of the one before."""
    script = "".join(f"{step.command}code=$?; printf '{END_OF_STEP}%s{END_OF_STEP}' $code; (exit $code)\n"
                     for step in steps)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "samples", folder / "samples")
        (folder / "build").mkdir()
        (folder / "build" / "bin").symlink_to(ptxi.parent)
        done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", check=False)
    *results, rest = done.stdout.split(END_OF_STEP)
    if len(results) != 2 * len(steps):
        return [f"{steps[len(results) // 2].place}: the shell ended here:\n{rest}"]
    faults = (step.fault(output, int(status)) for step, output, status in zip(steps, results[::2], results[1::2]))
    return [f"{step.place}: {fault}" for step, fault in zip(steps, faults) if fault]


def check(page: Path, ptxi: Path, tool: Optional[Tool]) -> list[str]:
    met = tool.meets if tool else set()
    blocks = [block for block in blocks_of(page) if "needs" not in block.marks or block.marks["needs"] in met]
    if tool and not any("needs" in block.marks for block in blocks):
        return []
    environment = {**os.environ, **(tool.environment if tool else {})}
    if page not in WHOLLY_CHECKED:  # Those pages must tell the reader to do this.
        environment["PATH"] = f"{ptxi.parent}{os.pathsep}{environment['PATH']}"
    steps = [step for block in blocks for step in steps_of(block, page in WHOLLY_CHECKED)]
    return run(steps, ptxi, environment) if steps else []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ptxi", type=Path, help="the binary to test")
    parser.add_argument("pages", type=Path, nargs="*", help="by default, all")
    parser.add_argument("--with", dest="tool", choices=TOOLS, help="run the pages that need this tool, or skip")
    options = parser.parse_args()
    tool = TOOLS.get(options.tool)
    if tool and subprocess.run(tool.probe, shell=True, capture_output=True, check=False).returncode != 0:
        print(f"skipped, since this failed: {tool.probe}")
        return SKIPPED
    pages = [page.resolve() for page in options.pages] or all_pages()
    faults = [fault for page in pages for fault in check(page, options.ptxi.resolve(), tool)]
    sys.stdout.writelines(f"{fault}\n" for fault in faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
