"""Turns Python values into the arguments of a kernel."""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ptxi import _core

_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
_POINTER_BYTES = 8


class _Memory(NamedTuple):
    """Where an array's first element is, within the storage that it is a view of."""

    begin: int
    end: int
    first: int
    owner: object


def _memory_of_array(array: "np.ndarray[Any, Any]") -> _Memory:
    if not array.flags.writeable:
        raise ValueError("is a read-only array, which a kernel could write to; pass a copy")
    if not array.dtype.isnative or array.dtype.hasobject:
        raise ValueError(f"has elements of type {array.dtype}, which a GPU cannot read")
    root = array
    while isinstance(root.base, np.ndarray):
        root = root.base
    first = array.ctypes.data
    if root is array and array.flags.c_contiguous:
        return _Memory(first, first + array.nbytes, first, array)
    return _Memory(*byte_bounds(root), first, array)


def _memory_of(value: Any) -> _Memory | None:
    if isinstance(value, np.ndarray):
        return _memory_of_array(value)
    # DLPack knows neither a tensor's storage nor, in NumPy, its narrow types.
    if hasattr(value, "untyped_storage"):
        storage = value.untyped_storage()
        if storage.device.type != "cpu":
            raise ValueError(f"is a tensor on {storage.device}, not in host memory")
        begin = storage.data_ptr()
        return _Memory(begin, begin + storage.nbytes(), begin + value.storage_offset() * value.element_size(), value)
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
    arguments: dict[int, _core.Argument] = {}
    memories: dict[int, _Memory] = {}
    for position, (value, parameter) in enumerate(zip(values, parameters)):
        try:
            if (memory := _memory_of(value)) is None:
                arguments[position] = _core.Argument.value(_bytes_of(value, parameter))
            elif parameter.size != _POINTER_BYTES or parameter.type[0] == "f":
                raise ValueError("is an array")
            else:
                memories[position] = memory
        except (ValueError, OverflowError) as error:
            problem = error if isinstance(error, ValueError) else f"is {value}, which does not fit"
            raise TypeError(f"argument {position + 1}, for .{parameter.type} {parameter.name}, {problem}\n"
                            f"the kernel is {signature_of(kernel)}") from None
    for begin, end, positions in _overlapping(memories):
        buffer = device.borrow(parameters[min(positions)].name, begin, end - begin)
        for position in positions:
            arguments[position] = _core.Argument.pointer(buffer, memories[position].first - begin)
    return [arguments[position] for position in range(len(values))], memories


def _overlapping(memories: dict[int, _Memory]) -> list[tuple[int, int, list[int]]]:
    """Views of one storage must be one buffer, or a race between them would go unseen."""
    groups: list[tuple[int, int, list[int]]] = []
    for begin, end, position in sorted((memory.begin, memory.end, position) for position, memory in memories.items()):
        if groups and begin < groups[-1][1]:
            groups[-1] = (groups[-1][0], max(end, groups[-1][1]), [*groups[-1][2], position])
        else:
            groups.append((begin, end, [position]))
    return groups
