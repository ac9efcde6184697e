#!/usr/bin/env python3
"""Runs golden tests. One .test file holds the commands, what they must print, and their input files:

    # A comment.
    $ ptxi run k.ptx \\
    >     --block 4
    a line of standard output
    2> a line of standard error
    [exit 1]

    --- k.ptx
    the file's text

The commands run one by one in bash, in an empty folder with the files, a link to `samples` and ptxi on the PATH.
A comment `# requires: PROGRAM` skips the test where that program is missing. The note on whether a run decides
every schedule is left out, unless the test has the comment `# shows: certificate`.
"""

import argparse
import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
SKIPPED = 77
FILE_HEADER = re.compile(r"^--- (\S+)\n", re.MULTILINE)
COMMAND = re.compile(r"^\$ (?:.*\\\n> )*.*\n", re.MULTILINE)
# What stands between a command's output and the next command.
COMMENTS = re.compile(r"(?:^(?:#.*)?\n)*\Z", re.MULTILINE)
CERTIFICATE = re.compile(r"^2> note: this run (?:decides|does not decide) every schedule.*\n", re.MULTILINE)


def transcript(command: str, folder: Path, ptxi: Path) -> str:
    """What a command prints, as a test file spells it."""
    environment = {**os.environ, "PATH": f"{ptxi.parent}{os.pathsep}{os.environ['PATH']}", "LC_ALL": "C"}
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command.removeprefix("$ ").replace("\\\n> ", "\\\n")],
        cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=300, check=False,
    )
    out, err = (stream.decode(errors="backslashreplace").splitlines() for stream in (done.stdout, done.stderr))
    lines = out + [f"2> {line}" for line in err] + ([f"[exit {done.returncode}]"] if done.returncode else [])
    text = "".join(f"{line}\n" for line in lines)
    # Output that would read as a comment, a command or a file is marked as output.
    return re.sub(r"^(?=#|\$ |--- |\n+\Z)", "1> ", text, flags=re.MULTILINE)


def replay(text: str, ptxi: Path) -> str:
    """The test file, with each command followed by what it prints now."""
    script, *files = FILE_HEADER.split(text)
    commands = COMMAND.findall(script)
    if not commands:
        sys.exit("the test has no command")
    result, *gaps = COMMAND.split(script)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "samples").symlink_to(SAMPLES)
        for path, contents in zip(files[::2], files[1::2]):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(contents.rstrip("\n") + "\n", encoding="utf-8")
        for command, gap in zip(commands, gaps):
            result += command + transcript(command, folder, ptxi) + COMMENTS.findall(gap)[0]
    return (result if "# shows: certificate" in script else CERTIFICATE.sub("", result)) + text[len(script):]


def check(case: Path, ptxi: Path, update: bool) -> int:
    expected = case.read_text(encoding="utf-8")
    for program in re.findall(r"^# requires: (\S+)", expected, re.MULTILINE):
        if not shutil.which(program):
            print(f"{case}: skipped, since {program} is not installed")
            return SKIPPED
    actual = replay(expected, ptxi)
    if actual == expected:
        return 0
    sys.stdout.writelines(difflib.unified_diff(expected.splitlines(True), actual.splitlines(True), str(case), "now"))
    if update:
        case.write_text(actual, encoding="utf-8")
    return 0 if update else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ptxi", type=Path, help="the binary to test")
    parser.add_argument("cases", type=Path, nargs="+", help=".test files")
    parser.add_argument("--update", action="store_true", help="rewrite the expected output; read the diff it prints")
    options = parser.parse_args()
    results = {check(case, options.ptxi.resolve(), options.update) for case in options.cases}
    return 1 if 1 in results else max(results)


if __name__ == "__main__":
    sys.exit(main())
