"""Turns Python values into the arguments of a kernel."""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ptxi import _core

_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
_POINTER_BYTES = 8


# Where an array's storage begins and ends, where its first element is, and what keeps it alive. A class would make
# each launch several microseconds slower.
_Memory = tuple[int, int, int, object]


def _memory_of_array(array: "np.ndarray[Any, Any]") -> _Memory:
    flags, dtype = array.flags, array.dtype
    if not flags.writeable:
        raise ValueError("is a read-only array, which a kernel could write to; pass a copy")
    if not dtype.isnative or dtype.hasobject:
        raise ValueError(f"has elements of type {dtype}, which a GPU cannot read")
    root = array
    while isinstance(root.base, np.ndarray):
        root = root.base
    first = array.ctypes.data
    if root is array and flags.c_contiguous:
        return first, first + array.nbytes, first, array
    return *byte_bounds(root), first, array


def _memory_of(value: Any) -> _Memory | None:
    if isinstance(value, np.ndarray):
        return _memory_of_array(value)
    # DLPack knows neither a tensor's storage nor, in NumPy, its narrow types.
    if hasattr(value, "untyped_storage"):
        storage = value.untyped_storage()
        if storage.device.type != "cpu":
            raise ValueError(f"is a tensor on {storage.device}, not in host memory")
        begin = storage.data_ptr()
        return begin, begin + storage.nbytes(), begin + value.storage_offset() * value.element_size(), value
    if hasattr(value, "__dlpack__"):
        return _memory_of_array(np.from_dlpack(value))
    return None


def _bytes_of(value: object, parameter: _core.Parameter) -> bytes:
    """Compilers declare floats as .f32 or as .b32, so only for a .b type does the value decide what it is."""
    kind, size = parameter.type[0], parameter.size
    is_float = isinstance(value, (float, np.floating))
    if kind in "su" and is_float or kind == "f" and isinstance(value, np.integer):
        raise ValueError(f"is of type {type(value).__name__}")
    is_plain_number = isinstance(value, (float, int)) and not isinstance(value, np.generic)
    if is_plain_number and (is_float or kind == "f") and size in _FLOAT_FORMATS:
        return struct.pack(_FLOAT_FORMATS[size], value)
    if isinstance(value, int) and size <= _POINTER_BYTES:
        return value.to_bytes(size, "little", signed=value < 0)
    if value is None and size == _POINTER_BYTES:
        return bytes(size)
    if not isinstance(value, (np.generic, bytes, ctypes.Structure)):
        raise ValueError(f"is of type {type(value).__name__}")
    data = value.tobytes() if isinstance(value, np.generic) else bytes(value)
    if len(data) != size:
        raise ValueError(f"is a {type(value).__name__} of {len(data)} bytes")
    return data


def signature_of(kernel: _core.Kernel) -> str:
    parameters = ", ".join(f".{parameter.type} {parameter.name}" for parameter in kernel.parameters)
    return f"{kernel.symbol}({parameters})"


def bind(
    device: _core.Device, kernel: _core.Kernel, parameters: Sequence[_core.Parameter], values: Sequence[object]
) -> tuple[list[_core.Argument], object]:
    """The arguments, and what must stay alive while the kernel runs."""
    if len(values) != len(parameters):
        raise TypeError(f"the kernel takes {len(parameters)} arguments, not {len(values)}: {signature_of(kernel)}")
    arguments: list[Any] = [None] * len(values)
    arrays: list[tuple[int, int, int, int, object]] = []
    for position, value in enumerate(values):
        parameter = parameters[position]
        try:
            if isinstance(value, (int, float)) or (memory := _memory_of(value)) is None:
                arguments[position] = _core.Argument.value(_bytes_of(value, parameter))
            elif parameter.size != _POINTER_BYTES or parameter.type[0] == "f":
                raise ValueError("is an array")
            else:
                begin, end, first, owner = memory
                arrays.append((begin, end, position, first, owner))
        except (ValueError, OverflowError) as error:
            problem = error if isinstance(error, ValueError) else f"is {value}, which does not fit"
            raise TypeError(f"argument {position + 1}, for .{parameter.type} {parameter.name}, {problem}\n"
                            f"the kernel is {signature_of(kernel)}") from None
    for begin, end, firsts in _overlapping(arrays):
        buffer = device.borrow(parameters[min(firsts)].name, begin, end - begin)
        for position, first in firsts.items():
            arguments[position] = _core.Argument.pointer(buffer, first - begin)
    return arguments, arrays


def _overlapping(arrays: list[tuple[int, int, int, int, object]]) -> list[tuple[int, int, dict[int, int]]]:
    """Views of one storage must be one buffer, or a race between them would go unseen.

    Each buffer comes with the first element of each of its arguments, by their positions.
    """
    groups: list[tuple[int, int, dict[int, int]]] = []
    for begin, end, position, first, _owner in sorted(arrays):
        if groups and begin < groups[-1][1]:
            groups[-1] = (groups[-1][0], max(end, groups[-1][1]), {**groups[-1][2], position: first})
        else:
            groups.append((begin, end, {position: first}))
    return groups
