#!/usr/bin/env python3
"""Holds ptxi to the files that a release wrote, and to the commands that it offered.

A release's folder has `inputs`, the `runs.txt` and `dialogue.txt` that use them, and `written.tar.xz` with all that
the release made of those. With --record, PTXI must be that release, and the archive is written.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# Later releases may reword these keys of a report, and count repeats otherwise.
FREE_KEYS = {"message", "notes", "count"}
LAST_VALUES = ":print y\n:print v\n:print low\n"


class Tester:
    def __init__(self, ptxi: Path, release: Path, folder: Path) -> None:
        self.binary, self.release, self.folder = ptxi, release, folder
        self.old = folder / "written"
        shutil.copytree(release / "inputs", folder, dirs_exist_ok=True)

    def ptxi(self, *words: str, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        return subprocess.run([self.binary, *words], cwd=self.folder, input=stdin, capture_output=True, text=True,
                              timeout=120, check=False)

    def runs(self) -> Iterator[tuple[str, list[str]]]:
        for line in (self.release / "runs.txt").read_text().splitlines():
            if not line.startswith("#"):
                name, *options = line.split()
                yield name, options

    def run(self, options: list[str], stem: Path) -> str:
        done = self.ptxi("run", *options, "--trace", f"{stem}.jsonl", "--report", f"{stem}.json")
        return f"{done.stdout}[exit {done.returncode}]\n"

    def offered(self) -> set[str]:
        """Each command with each of its options, and the REPL's commands."""
        names = set(re.findall(r"^:\w+", self.ptxi("repl", stdin=":help\n").stdout, re.MULTILINE))
        for command in re.findall(r"^  ([a-z]+)  ", self.ptxi("--help").stdout, re.MULTILINE):
            options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", self.ptxi(command, "--help").stdout, re.MULTILINE)
            names |= {command, *(f"{command} {option}" for option in options)}
        return names

    def replayed(self, script: Path) -> list[Any]:
        events = self.ptxi("repl", "--json", stdin=f":load {script}\n{LAST_VALUES}").stdout.splitlines()
        return [event["lanes"] for event in map(json.loads, events) if event.get("event") == "value"]

    def record(self) -> None:
        self.old.mkdir()
        for name, options in self.runs():
            (self.old / f"{name}.out").write_text(self.run(options, self.old / name))
        for preset in re.findall(r"^sm_\w+", self.ptxi("arch").stdout, re.MULTILINE):
            (self.old / f"{preset}.json").write_text(self.ptxi("arch", preset).stdout)
        self.ptxi("repl", stdin=(self.release / "dialogue.txt").read_text() + ":save written/script.txt\n")
        (self.old / "values.json").write_text(json.dumps(self.replayed(self.old / "script.txt")))
        (self.old / "offered.txt").write_text("\n".join(sorted(self.offered())))
        with tarfile.open(self.release / "written.tar.xz", "w:xz") as archive:
            archive.add(self.old, "written")

    def broken_promises(self) -> Iterator[str]:
        shutil.unpack_archive(self.release / "written.tar.xz", self.folder)
        for name, options in self.runs():
            old, new = self.old / name, self.folder / f"new-{name}"
            if (printed := self.run(options, new)) != Path(f"{old}.out").read_text():
                yield f"{name}: the output is now\n{printed}"
                continue
            for command in (["diff", f"{old}.jsonl", f"{new}.jsonl"], ["view", f"{old}.jsonl", "-o", "page.html"]):
                if (done := self.ptxi(*command)).returncode != 0:
                    yield f"{name}: {command[0]} says\n{done.stdout}{done.stderr}"
            before, now = (json.loads(Path(f"{stem}.json").read_text()) for stem in (old, new))
            yield from losses(before, now, name)
        for rules in self.old.glob("sm_*.json"):
            yield from losses(json.loads(rules.read_text()), json.loads(self.ptxi("arch", str(rules)).stdout or "{}"),
                              rules.name)
        if self.replayed(self.old / "script.txt") != json.loads((self.old / "values.json").read_text()):
            yield "the REPL's script gives other values"
        for name in sorted(set((self.old / "offered.txt").read_text().splitlines()) - self.offered()):
            yield f"'{name}' is no longer offered"


def losses(old: Any, new: Any, path: str) -> Iterator[str]:
    """Where `new` lacks something of `old`. It may have more keys."""
    if not isinstance(new, type(old)) or (isinstance(old, list) and len(old) != len(new)):
        yield f"{path} was {old}, and is {new}"
    elif isinstance(old, dict):
        for key, value in old.items():
            if key not in FREE_KEYS or not isinstance(new.get(key), type(value)):
                yield from losses(value, new.get(key), f"{path}.{key}")
    elif isinstance(old, list):
        for index, pair in enumerate(zip(old, new)):
            yield from losses(*pair, f"{path}[{index}]")
    elif old != new:
        yield f"{path} was {old!r}, and is {new!r}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxi", type=Path)
    parser.add_argument("release", type=Path, help="the release's folder")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tester = Tester(options.ptxi.resolve(), options.release.resolve(), Path(folder))
        if options.record:
            tester.record()
            return 0
        broken = list(tester.broken_promises())
    print(*broken, sep="\n")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
