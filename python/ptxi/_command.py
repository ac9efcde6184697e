"""Starts the `ptxi` command that is installed inside this package."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

_PACKAGE = Path(__file__).absolute().parent
BINARY = _PACKAGE / "_prefix" / "bin" / "ptxi"
# It is set in every Python process that runs with ptxi in the place of its GPU.
HOSTED_VARIABLE = "PTXI_HOSTS_PYTHON"


def replace_process(arguments: Sequence[str]) -> NoReturn:
    # Python ignores these two, and the command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(BINARY, ["ptxi", *arguments])


def host_python(arguments: Sequence[str]) -> NoReturn:
    """Becomes `ptxi exec` of this interpreter. The arguments are the options of `exec`, and then Python's."""
    os.environ[HOSTED_VARIABLE] = "1"
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_PACKAGE / "_site"), os.environ.get("PYTHONPATH")]))
    # Left to itself, exec would choose the architecture by the PTX that the libraries happen to bring along.
    replace_process(["exec", "--arch", "sm_90a", "--interpreter", sys.executable, *arguments])


def main() -> NoReturn:
    replace_process(sys.argv[1:])
