"""Makes Warp hand over PTX, with its Python lines. Its compilers are linked in, where the stand-in cannot reach."""

import importlib
from types import ModuleType

from ptxi._hosted import driver


def _load_cuda(input_path: str, device: object) -> int:
    """Warp's own would first make a cubin, because its toolkit is newer than the driver that ptxi stands in for."""
    return driver.load_module(input_path)


def adapt(module: ModuleType) -> None:
    config = importlib.import_module("warp.config")
    setattr(config, "cuda_output", "ptx")
    setattr(config, "lineinfo", True)
    setattr(module, "load_cuda", _load_cuda)
