"""Makes Triton link its launcher against the stand-in, even where the system has a driver."""

import os
from types import ModuleType


def adapt(module: ModuleType) -> None:
    folder, library = os.path.split(os.environ["PTXI_LOADER_STAND_IN"])
    os.environ["TRITON_LIBCUDA_PATH"] = folder
    # In a wheel, libcuda.so.1 defines nothing itself, so a linker with --as-needed would drop it.
    setattr(module, "libraries", [library])
