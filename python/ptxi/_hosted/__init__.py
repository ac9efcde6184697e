"""What runs inside a script's process, to adapt the libraries that a stand-in for CUDA is not enough for."""

import copy
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, SupportsIndex

# Each module of a library, and the module of this package whose `adapt` function is called once that has been imported.
_ADAPTERS = {
    "numba.cuda.decorators": "numba_decorators",
    "torch": "torch_cuda",
    "triton.backends.nvidia.compiler": "triton_compiler",
    "triton.backends.nvidia.driver": "triton_driver",
    "triton.testing": "triton_testing",
    "warp._src.build": "warp_build",
}


class _AdaptingFinder(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self._searching: set[str] = set()

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname not in _ADAPTERS or fullname in self._searching:
            return None
        self._searching.add(fullname)
        try:
            spec = importlib.util.find_spec(fullname)
        finally:
            self._searching.remove(fullname)
        if spec is None or spec.loader is None:
            return spec
        # The loader may serve other modules too, as pytest's does.
        spec.loader = copy.copy(spec.loader)
        execute = spec.loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            execute(module)
            importlib.import_module(f"{__name__}.{_ADAPTERS[fullname]}").adapt(module)

        setattr(spec.loader, "exec_module", execute_and_adapt)
        return spec


class _Finders(list[Any]):
    """Keeps its first finder first. pytest puts its own there, which takes any module that matches `python_files`."""

    def insert(self, index: SupportsIndex, finder: Any, /) -> None:
        super().insert(int(index) or 1, finder)


def install() -> None:
    """Arranges for each library to be adapted when the script imports it."""
    sys.meta_path = _Finders([_AdaptingFinder(), *sys.meta_path])
