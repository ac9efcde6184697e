import os
import subprocess
import sys
from pathlib import Path

CHECKER = Path(__file__).parents[1] / "manual" / "check_examples.py"


def test_the_examples_of_the_manual_hold(environment):
    programs = Path(sys.executable).parent
    done = subprocess.run([sys.executable, CHECKER, programs / "ptxi", "--with", "python"], capture_output=True,
                          text=True, env={**environment, "PATH": f"{programs}{os.pathsep}{environment['PATH']}"})
    assert done.returncode == 0, done.stdout + done.stderr
