"""Makes PyTorch's CPU tensors pass for tensors on "cuda", through its two kinds of mode."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._python_dispatch import TorchDispatchMode

from ptxi._hosted import storages
from ptxi._hosted.torch_precision import WIDE_ON_GPU, in_single_precision

DEVICE = torch.device("cuda", 0)
_aten = torch.ops.aten
_UNINITIALISING = {_aten.empty, _aten.empty_like, _aten.empty_strided, _aten.empty_permuted, _aten.new_empty,
                   _aten.new_empty_strided}
_UNINITIALISING_FUNCTIONS = {torch.empty, torch.empty_like, torch.empty_strided, torch.empty_permuted,
                             torch.Tensor.new_empty, torch.Tensor.new_empty_strided}
# These return their argument, or memory that it shares, where no conversion is needed.
_CONVERSIONS = {torch.Tensor.to, torch.as_tensor, torch.asarray}
_READING_WITHOUT_OPERATOR = {torch.Tensor.tolist, torch.Tensor.__deepcopy__, torch.Tensor.__reduce_ex__}


def _tensors_in(values: Iterable[object]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from _tensors_in(value)


def _getter(name: str) -> object:
    return getattr(torch.Tensor, name).__get__


def _refuse_numpy(tensor: torch.Tensor) -> None:
    raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() to copy it to the host first.")


def _array_interface(tensor: torch.Tensor) -> dict[str, object]:
    return {**tensor.detach().numpy().__array_interface__, "data": (storages.device_address(tensor), False)}


# What a tensor on the device answers differently.
_ANSWERS: dict[object, Callable[[torch.Tensor], object]] = {
    _getter("device"): lambda tensor: DEVICE,
    _getter("is_cuda"): lambda tensor: True,
    _getter("is_cpu"): lambda tensor: False,
    _getter("__cuda_array_interface__"): _array_interface,
    torch.Tensor.get_device: lambda tensor: 0,
    torch.Tensor.data_ptr: storages.device_address,
    torch.Tensor.record_stream: lambda tensor: None,
    torch.Tensor.numpy: _refuse_numpy,
}


class OperatorMode(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Puts an operator's results where its operands are, and notes what it writes. It sees backward passes too."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise the first operator would import all of torch._dynamo.

    def __torch_dispatch__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        with torch._C.DisableTorchFunction():
            if func.is_view or not any(map(storages.is_on_device, _tensors_in([*args, *kwargs.values()]))):
                return func(*args, **kwargs)
            storages.await_kernels()
            result = in_single_precision(func, args, kwargs) if func in WIDE_ON_GPU else func(*args, **kwargs)
            given = {**{formal.name: value for formal, value in zip(func._schema.arguments, args)}, **kwargs}
            written = list(_tensors_in(given.get(formal.name) for formal in func._schema.arguments
                                       if formal.alias_info is not None and formal.alias_info.is_write))
            if torch.Tag.inplace_view not in func.tags:
                for tensor in written:
                    storages.note_written(tensor)
            for tensor in _tensors_in([result]):
                if not any(tensor is target for target in written):
                    storages.place_on_device(tensor, defined=func.overloadpacket not in _UNINITIALISING)
            return result


class DeviceMode(TorchFunctionMode):
    """Turns requests for "cuda" into requests for the CPU, and answers questions about a tensor's device."""

    def __torch_function__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if func in _ANSWERS and storages.is_on_device(args[0]):
            return _ANSWERS[func](args[0])
        if func in _READING_WITHOUT_OPERATOR and storages.is_on_device(args[0]):
            storages.await_kernels()
            result = func(*args, **kwargs)
            for copy in _tensors_in([result]):
                storages.place_on_device(copy)
            return result
        if func is torch.Tensor.cuda or func is torch.Tensor.cpu:
            target = kwargs.get("device", args[1] if func is torch.Tensor.cuda and len(args) > 1 else None)
            kwargs["device"] = func.__name__ if target is None else target
            func, args = torch.Tensor.to, args[:1]
        args, device = _take_device(func, list(args), kwargs)
        if device is None or device.type not in ("cuda", "cpu"):
            return func(*args, **kwargs)
        if device.index not in (None, 0):
            raise RuntimeError("CUDA error: invalid device ordinal")
        kwargs["device"] = "cpu"
        return _make_on(device, func, args, kwargs)


def _take_device(func: object, args: list[Any], kwargs: dict[str, Any]) -> tuple[list[Any], torch.device | None]:
    """The device that a call asks for, and its arguments with that device in `kwargs` alone."""
    if func is torch.Tensor.to and len(args) > 1 and not isinstance(args[1], torch.dtype):
        target, *rest = args[1:]
        if isinstance(target, torch.Tensor):
            rest = [target.dtype, *rest]
            target = DEVICE if storages.is_on_device(target) else target.device
        kwargs.update(zip(("device", "dtype", "non_blocking", "copy"), [target, *rest]))
        args = args[:1]
    if func is torch._C._nn._parse_to or func is torch.device:
        return args, None
    device = kwargs.get("device")
    if device is None and func in _device._device_constructors():
        device = _device.CURRENT_DEVICE
    if isinstance(device, int):
        return args, torch.device("cuda", device)
    return args, None if device is None else torch.device(device)


def _make_on(device: torch.device, func: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    wanted = device.type == "cuda"
    if func in _CONVERSIONS and args and storages.is_on_device(args[0]) != wanted:
        result = func(*args, **kwargs)
        result = result.clone() if result is args[0] or func is not torch.Tensor.to else result
    else:
        result = func(*args, **kwargs)
    for tensor in _tensors_in([result]):
        if wanted:
            storages.place_on_device(tensor, defined=func not in _UNINITIALISING_FUNCTIONS)
        else:
            storages.place_on_host(tensor)
    return result
