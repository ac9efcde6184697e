import subprocess
import sys

import pytest


@pytest.fixture
def python(tmp_path):
    """Runs this interpreter in an empty folder."""

    def run(*arguments):
        return subprocess.run([sys.executable, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True,
                              timeout=600, check=False)

    return run
