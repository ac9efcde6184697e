"""Makes Triton's stock compiler stop at PTX, which the stand-in for the driver loads in the place of machine code."""

import re
from types import ModuleType

_INLINE_ASM = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)
_LOCATION = re.compile(r"^\s*?\.loc\b.*$", re.MULTILINE)


def _as_binary(ptx: str) -> bytes:
    """LLVM numbers the lines of inline asm as if they stood in the source, but Triton makes them all from one line."""
    return _INLINE_ASM.sub(lambda asm: _LOCATION.sub("", asm[0]), ptx).encode()


def adapt(module: ModuleType) -> None:
    backend = module.CUDABackend
    stock_hash = backend.hash
    backend.make_cubin = lambda self, ptx, *options: _as_binary(ptx)
    # A run on a real GPU may share the cache of compiled kernels.
    backend.hash = lambda self: f"{stock_hash(self)}-ptxi"
