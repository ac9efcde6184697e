"""Makes Numba compile to PTX. With link-time optimisation, its default, it would hand the linker LLVM bitcode."""

import functools
from types import ModuleType


def adapt(module: ModuleType) -> None:
    stock_jit = module.jit

    @functools.wraps(stock_jit)
    def jit(*arguments: object, **options: object) -> object:
        return stock_jit(*arguments, **{**options, "lto": False})

    setattr(module, "jit", jit)
