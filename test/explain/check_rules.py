#!/usr/bin/env python3
"""Each rule's wrong example must break that rule, its right example must be clean, and the manual must be current."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "reference" / "findings.md"
SKIPPED = 77


def explain(ptxi: Path, *words: str) -> str:
    return subprocess.run([str(ptxi), "explain", *words], stdout=subprocess.PIPE, text=True, check=False).stdout


def fault_in_example(ptxi: Path, rule: str, side: str, suffix: str) -> str:
    """What is amiss, or nothing."""
    with tempfile.TemporaryDirectory() as folder:
        source, report = Path(folder, side + suffix), Path(folder, "report.json")
        source.write_text(explain(ptxi, rule, "--example", side))
        done = subprocess.run([ptxi, "run", source, "--report", report], capture_output=True, text=True, check=False)
        found = {finding["rule"] for finding in json.loads(report.read_text())["findings"]} if report.exists() else None
    holds = found == {rule} if side == "wrong" else found == set() and done.returncode == 0
    fault = f"the {side} example of {rule} gives {found}, and exit code {done.returncode}:\n{done.stderr}"
    return "" if holds else fault


def check_examples(ptxi: Path, cuda: bool, chosen: list[str]) -> list[str]:
    faults = []
    for rule in chosen or [line.split()[0] for line in explain(ptxi).splitlines()[1:]]:
        text = explain(ptxi, rule)
        if "\nWrong:\n" not in text:
            faults.append(f"{rule} has no example in ptxi/explain/examples")
        elif ("wrong.cu" in text) == cuda:
            faults += [fault_in_example(ptxi, rule, side, ".cu" if cuda else ".ptx") for side in ("wrong", "right")]
    return [fault for fault in faults if fault]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxi", type=Path)
    parser.add_argument("part", choices=["page", "ptx", "cuda"])
    parser.add_argument("rules", nargs="*", help="the default is all")
    options = parser.parse_args()
    if options.part == "cuda" and not shutil.which("nvcc"):
        print("skipped, since nvcc is not installed")
        return SKIPPED
    if options.part == "page":
        current = PAGE.read_text() == explain(options.ptxi, "--markdown")
        faults = [] if current else ["out of date; run: ptxi explain --markdown > docs/reference/findings.md"]
    else:
        faults = check_examples(options.ptxi, options.part == "cuda", options.rules)
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
