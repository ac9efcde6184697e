"""Calls ptxi's stand-in for the CUDA driver, which `ptxi exec` has put in the place of NVIDIA's."""

import ctypes
import enum
import functools
import os
import threading

_thread = threading.local()


class Attribute(enum.IntEnum):
    """Some values of CUdevice_attribute, named as PyTorch names the properties."""

    max_threads_per_block = 1
    shared_memory_per_block = 8
    warp_size = 10
    multi_processor_count = 16
    L2_cache_size = 38
    max_threads_per_multi_processor = 39
    major = 75
    minor = 76
    shared_memory_per_multiprocessor = 81
    regs_per_multiprocessor = 82
    shared_memory_per_block_optin = 97


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL("libcuda.so.1")
    library.cuInit(0)
    return library


def _check(code: int) -> None:
    if code != 0:
        text = ctypes.c_char_p()
        _library().cuGetErrorString(code, ctypes.byref(text))
        raise RuntimeError(f"CUDA error: {(text.value or b'unknown').decode()}")


def _in_context() -> ctypes.CDLL:
    """The library, with the primary context current in the calling thread, as under PyTorch."""
    library = _library()
    if not hasattr(_thread, "context"):
        _thread.context = ctypes.c_void_p()
        _check(library.cuDevicePrimaryCtxRetain(ctypes.byref(_thread.context), 0))
        _check(library.cuCtxSetCurrent(_thread.context))
    return library


def current_device() -> int:
    """As under PyTorch, asking starts CUDA, on which other libraries rely."""
    _in_context()
    return 0


def attribute(which: Attribute) -> int:
    value = ctypes.c_int()
    _check(_library().cuDeviceGetAttribute(ctypes.byref(value), int(which), 0))
    return value.value


def device_name() -> str:
    name = ctypes.create_string_buffer(256)
    _check(_library().cuDeviceGetName(name, len(name), 0))
    return name.value.decode()


def free_and_total_bytes() -> tuple[int, int]:
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    _check(_in_context().cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)))
    return free.value, total.value


def synchronise() -> None:
    _check(_in_context().cuCtxSynchronize())


def lend(host_address: int, size: int, name: str, defined: bool) -> int:
    """Gives host memory an address on the device, where it stays until `withdraw`."""
    address = ctypes.c_uint64()
    _check(_in_context().ptxiMemBorrow(
        ctypes.byref(address), ctypes.c_void_p(host_address), ctypes.c_size_t(size), name.encode(), int(defined)))
    return address.value


def withdraw(address: int) -> None:
    # This runs as a finaliser, where nobody could catch a failure; a fault stays for the next call to raise.
    _in_context().ptxiMemReturn(ctypes.c_uint64(address))


def definedness(address: int, size: int) -> "ctypes.Array[ctypes.c_uint8] | None":
    """The defined bits of each byte of lent memory, for the host to update; or None if all are defined."""
    bits = ctypes.c_void_p()
    _check(_in_context().ptxiMemGetDefinedness(ctypes.byref(bits), ctypes.c_uint64(address)))
    return None if bits.value is None else (ctypes.c_uint8 * size).from_address(bits.value)


def take_errors() -> str:
    """The errors that kernels have made since the last call, as text. A fault no longer fails later calls."""
    text = ctypes.c_char_p()
    _check(_library().ptxiTakeErrors(ctypes.byref(text)))
    return (text.value or b"").decode(errors="replace")


def load_module(path: str) -> int:
    """Gives the CUmodule."""
    module = ctypes.c_uint64()
    _check(_in_context().cuModuleLoad(ctypes.byref(module), os.fsencode(path)))
    return module.value
