#!/usr/bin/env python3
"""Builds a CUDA program, runs it under `ptxi exec`, and compares its output with NAME.out, which a real GPU gave.

Comments in the program say what else to do:

    // nvcc: FLAGS          for the compiler
    // ptxi finds: KIND     the error finding that it must have; without this line it must have none
    // ptxi warns: KIND     the same for a warning
    // ptxi excuses: RULE   the same for the rule of a finding that the built-in suppressions accept

With --record in the place of PTXI, the program runs on this machine's GPU and NAME.out is written.
Where CUDA 12 gives other output than CUDA 13, that is in NAME.cuda12.out.
"""

import difflib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
OLDEST_NVCC = (12, 8)


def directive(source: Path, name: str) -> list[str]:
    match = re.search(f"^// {name}: (.*)$", source.read_text(), re.MULTILINE)
    return match[1].split() if match else []


def nvcc_version() -> tuple[int, ...]:
    """Empty if there is no nvcc."""
    text = subprocess.check_output(["nvcc", "--version"], text=True) if shutil.which("nvcc") else ""
    match = re.search(r"release (\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else ()


def recording_of(source: Path) -> Path:
    for_version = source.with_suffix(f".cuda{nvcc_version()[0]}.out")
    return for_version if for_version.exists() else source.with_suffix(".out")


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return f"{done.stdout}[exit {done.returncode}]\n"


def faults_under_ptxi(ptxi: str, source: Path, program: Path) -> list[str]:
    report = program.with_suffix(".json")
    got = output_of([ptxi, "exec", "--report", str(report), "--", str(program)])
    wanted = recording_of(source).read_text()
    if directive(source, "ptxi finds"):
        wanted = wanted.replace("[exit 0]", "[exit 1]")
    faults = list(difflib.unified_diff(wanted.splitlines(), got.splitlines(), "the GPU", "ptxi", lineterm=""))
    document = json.loads(report.read_text())
    findings = document["findings"]
    for severity, name in (("error", "ptxi finds"), ("warning", "ptxi warns")):
        kinds = sorted({finding["kind"] for finding in findings if finding["severity"] == severity})
        if kinds != directive(source, name):
            faults.append(f"the {severity}s are {kinds}, not {directive(source, name)}")
    excused = sorted({finding["rule"] for finding in document["suppressed"]})
    if excused != directive(source, "ptxi excuses"):
        faults.append(f"the suppressed findings are {excused}, not {directive(source, 'ptxi excuses')}")
    return faults


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(f"usage: {sys.argv[0]} PTXI|--record PROGRAM.cu\n\n{__doc__}")
    ptxi, source = sys.argv[1], Path(sys.argv[2])
    if nvcc_version() < OLDEST_NVCC:
        print("skipped: there is no nvcc of release {}.{} or later".format(*OLDEST_NVCC))
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, source.stem)
        flags = ["-std=c++17", "-cudart", "shared", "-lineinfo", *directive(source, "nvcc")]
        if not any(flag.startswith("-arch") for flag in flags):
            flags.append("-arch=sm_75")  # The default of CUDA 13. That of 12 is a GPU whose warps run in lockstep.
        subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
        if ptxi == "--record":
            recording_of(source).write_text(output_of([str(program)]))
            return 0
        faults = faults_under_ptxi(ptxi, source, program)
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
