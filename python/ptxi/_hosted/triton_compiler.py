"""Makes Triton's stock compiler stop at PTX, which the stand-in for the driver loads in the place of machine code."""

import os
from pathlib import Path
from types import ModuleType


def adapt(module: ModuleType) -> None:
    backend = module.CUDABackend
    stock_hash = backend.hash
    backend.make_cubin = lambda self, ptx, *options: ptx.encode()
    # A run on a real GPU may share the cache of compiled kernels.
    backend.hash = lambda self: f"{stock_hash(self)}-ptxi"
    # Triton links its launcher against the driver, and would prefer one that the system has installed.
    os.environ["TRITON_LIBCUDA_PATH"] = str(Path(os.environ["PTXI_LOADER_STAND_IN"]).parent)
