"""Runs PTX and CUDA kernels on NumPy arrays with no GPU, and reports what is unsafe in them.

    saxpy = ptxi.Module.from_file("saxpy.ptx")["saxpy"]
    saxpy(4, 256, (1000, 2.0, x, y)).check()

To run a whole script that was written for a GPU, use `python -m ptxi SCRIPT`.

PYTEST_DONT_REWRITE: the package is imported before pytest loads its plugin, of which pytest would warn.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptxi._core import Error, UnsupportedError
    from ptxi._kernels import Device, Kernel, Module
    from ptxi._paste import PasteResult, run_paste
    from ptxi._results import Finding, FindingsError, Note, Result
    from ptxi._trace import Trace

__all__ = ["Device", "Error", "Finding", "FindingsError", "Kernel", "Module", "Note", "PasteResult", "Result", "Trace",
           "UnsupportedError", "run_paste"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Loads the library at its first use. A hosted script imports this package, and may yet configure NumPy."""
        if name in __all__:
            for part in ("_core", "_results", "_trace", "_kernels", "_paste"):
                module = importlib.import_module(f"ptxi.{part}")
                globals().update({key: value for key, value in vars(module).items() if key in __all__})
            return globals()[name]
        raise AttributeError(f"module 'ptxi' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
