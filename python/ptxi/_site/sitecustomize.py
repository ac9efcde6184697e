"""`python -m ptxi` puts this folder first on PYTHONPATH, so that a script's child processes are hosted as well."""

import importlib.machinery
import importlib.util
import os
import sys


def _run_hidden_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_run_hidden_sitecustomize()
# A child process may be another interpreter, which lacks the package.
if importlib.util.find_spec("ptxi") is not None:
    from ptxi._hosted import install

    install()
