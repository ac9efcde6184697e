"""Runs inline asm on arrays of lanes."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from ptxi import _core
from ptxi._results import Result

_WARP = 32
_LARGEST_BLOCK = 1024
_DTYPES: dict[str, np.dtype[Any]] = {
    "pred": np.dtype(np.bool_),
    **{f"{ptx}{8 * size}": np.dtype(f"{numpy}{size}") for ptx, numpy in ("si", "uu") for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
}
_TYPES = {dtype: name for name, dtype in _DTYPES.items()}


class PasteResult(Result):
    """`result[name]` is a variable or a register afterwards. It is a masked array if some lanes are undefined."""

    values: dict[str, npt.NDArray[Any]]

    def __getitem__(self, name: str) -> npt.NDArray[Any]:
        if name not in self.values:
            raise KeyError(f"the paste has no {name!r}; it has {', '.join(self.values)}")
        return self.values[name]

    def __repr__(self) -> str:
        return "".join(f"{name} = {values}\n" for name, values in self.values.items()) + super().__repr__()


def _as_lanes(name: str, values: npt.ArrayLike) -> npt.NDArray[Any]:
    """Python's own numbers have no width, and get that of a register: 32 bits."""
    array = np.asarray(values)
    if not isinstance(values, (np.ndarray, np.generic)) and array.dtype.kind in "if":
        array = np.array(values, np.float32 if array.dtype.kind == "f" else np.int32 if array.min() < 0 else np.uint32)
    if array.dtype not in _TYPES or array.ndim > 1:
        raise TypeError(f"{name} must be a number or a one-dimensional array of integers, floats or bools")
    return array


def _to_array(type_name: str, size: int, bits: list[int | None]) -> npt.NDArray[Any]:
    """NumPy lacks some types, such as bf16 and f16x2; they come as unsigned integers of their width."""
    words = np.array([word or 0 for word in bits], np.uint64).astype(f"u{size}")
    array = words.view(_DTYPES.get(type_name, words.dtype))
    return np.ma.masked_array(array, [word is None for word in bits]) if None in bits else array


def run_paste(
    text: str, inputs: Mapping[str, npt.ArrayLike] | None = None, /, *, arch: str | os.PathLike[str] = "sm_90a",
    **more_inputs: npt.ArrayLike,
) -> PasteResult:
    """Runs whatever the REPL takes, such as an asm statement, with one thread for each element of the inputs.

        run_paste('asm("popc.b32 %0, %1;" : "=r"(n) : "r"(x));', x=np.arange(4096, dtype=np.uint32))["n"]

    A number is the same in all threads. Longer arrays are cut into blocks of 1,024 threads, which run independently.
    """
    arrays = {name: _as_lanes(name, values) for name, values in {**(inputs or {}), **more_inputs}.items()}
    (threads,) = np.broadcast_shapes(*(array.shape for array in arrays.values())) or (_WARP,)
    if threads == 0:
        raise ValueError("the inputs are empty")
    words = {name: np.broadcast_to(array.view(f"u{array.itemsize}"), threads) for name, array in arrays.items()}
    blocks = []
    for first in range(0, threads, _LARGEST_BLOCK):
        last = min(first + _LARGEST_BLOCK, threads)
        variables = [_core.Variable(name, _TYPES[array.dtype], array.itemsize, words[name][first:last].tolist())
                     for name, array in arrays.items()]
        blocks.append(_core.run_paste(text, variables, last - first, os.fspath(arch)))

    result = PasteResult(*blocks)
    columns = zip(*(block.variables for block in blocks)) if result.completed else iter(())
    result.values = {
        parts[0].name: _to_array(parts[0].type, parts[0].size, [word for part in parts for word in part.bits])
        for parts in columns
    }
    return result
