import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """Kernels that an earlier run has compiled must not decide a test."""
    caches = tmp_path_factory.mktemp("caches")
    return {**os.environ, **{name: str(caches / name) for name in ("TRITON_CACHE_DIR", "CUPY_CACHE_DIR")}}


@pytest.fixture
def python(tmp_path, environment):
    """Runs this interpreter in an empty folder."""

    def run(*arguments):
        return subprocess.run([sys.executable, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True,
                              env=environment, timeout=600, check=False)

    return run
