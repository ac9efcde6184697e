"""Answers `torch.cuda` from the simulated device. PyTorch's own kernels hold no PTX, so its operators use the CPU."""

import contextlib
import functools
import sys
import time
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import torch

from ptxi._hosted import driver
from ptxi._hosted.torch_modes import DEVICE, DeviceMode, OperatorMode


class Event:
    """All of PyTorch's work is in one stream, so an event has only the time to record."""

    def __init__(self, *arguments: object, **options: object) -> None:
        self._seconds = 0.0

    def record(self, stream: object = None) -> None:
        driver.synchronise()
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        return 1000 * (end._seconds - self._seconds)

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        driver.synchronise()

    def wait(self, stream: object = None) -> None:
        pass


class Stream(contextlib.AbstractContextManager["Stream"]):
    """Every stream is the default stream."""

    cuda_stream = 0
    device = DEVICE

    def __init__(self, *arguments: object, **options: object) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        driver.synchronise()

    def wait_event(self, event: Event) -> None:
        pass

    def wait_stream(self, stream: "Stream") -> None:
        pass


class _StandsForItsBase(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.__mro__[1])


class _Generator(torch.Generator, metaclass=_StandsForItsBase):
    def __new__(cls, device: Any = "cpu") -> "_Generator":
        return super().__new__(cls, "cpu")  # type: ignore[call-arg]


def _require_first_device(device: object) -> None:
    index = torch.device(device).index if isinstance(device, (str, torch.device)) else device
    if isinstance(index, int) and index > 0:
        raise RuntimeError("CUDA error: invalid device ordinal")


def _set_device(device: object) -> None:
    _require_first_device(device)
    driver.synchronise()


class _DeviceContext(contextlib.nullcontext[None]):
    def __init__(self, device: object = None) -> None:
        super().__init__()
        _require_first_device(device)


@functools.cache
def _properties() -> SimpleNamespace:
    return SimpleNamespace(name=driver.device_name(), total_memory=driver.free_and_total_bytes()[1], is_integrated=0,
                           **{which.name: driver.attribute(which) for which in driver.Attribute})


def _bytes_in_use() -> int:
    free, total = driver.free_and_total_bytes()
    return total - free


def _refuse_graphs() -> NoReturn:
    raise NotImplementedError("ptxi runs PyTorch's operators on the CPU, so torch.cuda.CUDAGraph cannot capture them")


def _ignoring_arguments(function: Callable[[], object]) -> Callable[..., object]:
    return lambda *arguments, **options: function()


# The arguments of these functions can only name the one device, or tune what has no counterpart here.
_FUNCTIONS: dict[str, Callable[[], object]] = {
    "is_available": lambda: True,
    "device_count": lambda: 1,
    "current_device": driver.current_device,
    "get_device_properties": _properties,
    "get_device_name": lambda: _properties().name,
    "get_device_capability": lambda: (_properties().major, _properties().minor),
    "is_bf16_supported": lambda: _properties().major >= 8,
    "mem_get_info": driver.free_and_total_bytes,
    "memory_allocated": _bytes_in_use,
    "memory_reserved": _bytes_in_use,
    "synchronize": driver.synchronise,
    "current_stream": Stream,
    "default_stream": Stream,
    "is_current_stream_capturing": lambda: False,
    "get_rng_state": torch.get_rng_state,
    "CUDAGraph": _refuse_graphs,
    **dict.fromkeys(["device_of", "stream"], contextlib.nullcontext),
    "init": driver.synchronise,
    **dict.fromkeys(["set_stream", "empty_cache", "reset_peak_memory_stats"], lambda: None),
}


def _keep_device_mode_in_backward_passes() -> None:
    """A mode is off while it handles a call, and `backward` is such a call."""
    function = torch.autograd.function.BackwardCFunction
    for name in ("apply", "apply_boxed"):
        if hasattr(function, name):
            setattr(function, name, _in_device_mode(getattr(function, name)))


def _in_device_mode(method: Callable[..., object]) -> Callable[..., object]:
    def wrapper(*arguments: object) -> object:
        with DeviceMode():
            return method(*arguments)

    return wrapper


@functools.cache
def _explain_compile() -> None:
    print("note: ptxi runs PyTorch's operators on the CPU, so torch.compile makes no kernels for it to check",
          file=sys.stderr)


def _explaining(stock_compile: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(stock_compile)
    def wrapper(*arguments: object, **options: object) -> object:
        _explain_compile()
        return stock_compile(*arguments, **options)

    return wrapper


def adapt(module: ModuleType) -> None:
    for name, function in _FUNCTIONS.items():
        setattr(module.cuda, name, _ignoring_arguments(function))
    module.cuda.Event, module.cuda.Stream, module.cuda.ExternalStream = Event, Stream, Stream
    module.cuda.device, module.cuda.set_device = _DeviceContext, _set_device
    module.cuda.manual_seed = module.cuda.manual_seed_all = module.default_generator.manual_seed
    module.cuda.set_rng_state = lambda state, device=None: module.set_rng_state(state)
    module._C._cuda_getCurrentRawStream = lambda device: Stream.cuda_stream
    setattr(module, "Generator", _Generator)
    setattr(module, "compile", _explaining(module.compile))
    _keep_device_mode_in_backward_passes()
    DeviceMode().__enter__()  # type: ignore[no-untyped-call]
    OperatorMode().__enter__()  # type: ignore[no-untyped-call]
