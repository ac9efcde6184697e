"""Keeps track of the storages that a script believes to be on the GPU. Their bytes are in host memory."""

import os
import sys
import weakref
from dataclasses import dataclass

import torch

from ptxi._hosted import driver

_LIBRARY_FOLDERS = (os.path.dirname(torch.__file__) + os.sep, os.path.dirname(__file__) + os.sep)
_ATTRIBUTE = "_ptxi_placement"
_any_lent = False


@dataclass
class _Placement:
    name: str
    defined: bool
    # The host address and the size that were lent, which `resize_` changes.
    lent: tuple[int, int] | None = None
    address: int = 0
    withdraw: "weakref.finalize[[int], torch.UntypedStorage] | None" = None


def _script_line() -> str:
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_LIBRARY_FOLDERS):
        frame = frame.f_back
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def _storage_of(tensor: torch.Tensor) -> torch.UntypedStorage | None:
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage() if torch._C._has_storage(tensor) and tensor.is_cpu else None


def _placement_of(tensor: torch.Tensor) -> _Placement | None:
    return getattr(_storage_of(tensor), _ATTRIBUTE, None)


def is_on_device(value: object) -> bool:
    return isinstance(value, torch.Tensor) and _placement_of(value) is not None


def place_on_device(tensor: torch.Tensor, defined: bool = True) -> None:
    storage = _storage_of(tensor)
    if storage is not None and not hasattr(storage, _ATTRIBUTE):
        setattr(storage, _ATTRIBUTE, _Placement(f"tensor of {_script_line()}", defined))


def place_on_host(tensor: torch.Tensor) -> None:
    """For a copy that has just been made."""
    if is_on_device(tensor):
        delattr(tensor.untyped_storage(), _ATTRIBUTE)


def device_address(tensor: torch.Tensor) -> int:
    """The address that kernels know the tensor by. Its storage is lent to the device when this is first asked."""
    global _any_lent
    storage = tensor.untyped_storage()
    placement: _Placement = getattr(storage, _ATTRIBUTE)
    extent = (storage.data_ptr(), storage.nbytes())
    if placement.lent != extent:
        if placement.withdraw is not None:
            placement.withdraw()
            placement.defined = True
        placement.address = driver.lend(*extent, placement.name, placement.defined)
        placement.lent = extent
        placement.withdraw = weakref.finalize(storage, driver.withdraw, placement.address)
        _any_lent = True
    return placement.address + int(tensor.storage_offset()) * tensor.element_size()


def await_kernels() -> None:
    """An operator works on the host, so the kernels before it must have ended."""
    if _any_lent:
        driver.synchronise()


def note_written(tensor: torch.Tensor) -> None:
    """Makes the elements of a view defined."""
    placement = _placement_of(tensor)
    if placement is None or tensor.numel() == 0 or (placement.defined and placement.lent is None):
        return
    size, width = tensor.untyped_storage().nbytes(), tensor.element_size()
    if placement.lent is None and tensor.is_contiguous() and tensor.numel() * width == size:
        placement.defined = True
        return
    offset = int(tensor.storage_offset()) * width
    bits = driver.definedness(device_address(tensor) - offset, size)
    if bits is not None:
        strides = [stride * width for stride in tensor.stride()]
        shape = [length if stride != 0 else 1 for length, stride in zip(tensor.shape, strides)]
        torch.frombuffer(bits, dtype=torch.uint8).as_strided([*shape, width], [*strides, 1], offset).fill_(0xFF)
