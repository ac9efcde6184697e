"""Runs one texture or surface instruction over many inputs through the CUDA driver, be it NVIDIA's or ptxi's."""

from __future__ import annotations

import ctypes
import struct
from dataclasses import dataclass
from typing import Any

# CUarray_format, and the bytes of a channel.
FORMATS = {"u8": (1, 1), "u16": (2, 2), "u32": (3, 4), "s8": (8, 1), "s16": (9, 2), "s32": (10, 4), "f16": (16, 2),
           "f32": (32, 4)}
AS_INTEGER, NORMALISED, SRGB, SEAMLESS = 1, 2, 16, 64
WRAP, CLAMP, MIRROR, BORDER = range(4)
THREADS, INPUTS = 256, 8

# Each thread has the inputs i0 to i7 and the handle t, and leaves its results in o0 to o3.
KERNEL = """.version 8.7
.target sm_90
.address_size 64
.entry k(.param .u64 handle, .param .u64 rows) {
  .reg .b32 i<8>, o<4>, n; .reg .b16 h<4>; .reg .b64 t, row; .reg .pred p;
  ld.param.u64 t, [handle]; ld.param.u64 row, [rows]; mov.u32 n, %tid.x; mad.wide.u32 row, n, 32, row;
  ld.global.v4.b32 {i0, i1, i2, i3}, [row]; ld.global.v4.b32 {i4, i5, i6, i7}, [row+16];
  mov.b32 o0, 0; mov.b32 o1, 0; mov.b32 o2, 0; mov.b32 o3, 0;
  CODE
  st.global.v4.b32 [row], {o0, o1, o2, o3};
}"""


@dataclass
class Image:
    """`geometry` is one of PTX's, or "linear" or "pitch". `size` is the width, the height and the slices."""

    geometry: str
    element: str
    channels: int
    size: tuple[int, int, int]
    levels: int = 1

    def size_of(self, level: int) -> tuple[int, int, int]:
        """With the width in bytes."""
        width, height, depth = (max(extent >> level, 1) for extent in self.size)
        return (width * self.channels * FORMATS[self.element][1], height,
                depth if self.geometry == "3d" else self.size[2])


@dataclass
class Sampler:
    modes: tuple[int, int, int] = (CLAMP, CLAMP, CLAMP)
    linear: int = 0
    flags: int = 0
    linear_levels: int = 0
    levels: tuple[float, float, float] = (0, 0, 20)  # The bias, the lowest and the highest.
    border: tuple[float, ...] = (0.3001, -0.7123, 300.7, 0.5)

    def packed(self) -> bytes:
        return struct.pack("7I7f48x", *self.modes, self.linear, self.flags, 0, self.linear_levels, *self.levels,
                           *self.border)


class Gpu:
    PITCH = 512

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", 0))
        self.rows, self.memory = (self.make("cuMemAlloc_v2", ctypes.c_size_t(1 << 16)) for _ in range(2))

    def call(self, function: str, *arguments: Any) -> None:
        if status := getattr(self.driver, function)(*arguments):
            raise RuntimeError(f"{function} returned {status}")

    def make(self, function: str, *arguments: Any) -> ctypes.c_uint64:
        result = ctypes.c_uint64()
        self.call(function, ctypes.byref(result), *arguments)
        return result

    def copy(self, array: ctypes.c_uint64, size: tuple[int, int, int], texels: bytes | None = None) -> bytes:
        """Copies the texels into the array, or without any, out of it."""
        buffer = ctypes.create_string_buffer(texels or b"", size[0] * size[1] * size[2])
        host = struct.pack("32xI4xQ24x2Q", 1, ctypes.addressof(buffer), size[0], size[1])
        device = struct.pack("32xI20xQ24x", 3, array.value)
        self.call("cuMemcpy3D_v2", (host + device if texels else device + host) + struct.pack("3Q", *size))
        return buffer.raw

    def resource(self, image: Image, texels: list[bytes], surface: bool) -> tuple[bytes, ctypes.c_uint64]:
        """A CUDA_RESOURCE_DESC, and the array of its first level."""
        kind, (width, height, depth) = FORMATS[image.element][0], image.size
        if image.geometry in ("linear", "pitch"):
            row = image.size_of(0)[0]
            padded = b"".join(texels[0][at:at + row].ljust(self.PITCH, b"\0") for at in range(0, len(texels[0]), row))
            self.call("cuMemcpyHtoD_v2", self.memory, padded, ctypes.c_size_t(len(padded)))
            fields = (2, row, 0, 0) if image.geometry == "linear" else (3, width, height, self.PITCH)
            return struct.pack("I4xQ2I3Q96x", fields[0], self.memory.value, kind, image.channels,
                               *fields[1:]), self.memory
        flags = {"a1d": 1, "a2d": 1, "cube": 4, "acube": 5}.get(image.geometry, 0) | 2 * surface
        shape = struct.pack("3Q3I4x", width, 0 if image.geometry.endswith("1d") else height,
                            0 if image.geometry in ("1d", "2d") else depth, kind, image.channels, flags)
        if image.levels == 1:
            arrays = [whole := self.make("cuArray3DCreate_v2", shape)]
        else:
            whole = self.make("cuMipmappedArrayCreate", shape, image.levels)
            arrays = [self.make("cuMipmappedArrayGetLevel", whole, level) for level in range(image.levels)]
        for level, array in enumerate(arrays):
            self.copy(array, image.size_of(level), texels[level])
        return struct.pack("I4xQ128x", image.levels > 1, whole.value), arrays[0]

    def run(self, image: Image, texels: list[bytes], sampler: Sampler | None, code: str, inputs: bytes) -> bytes:
        """Without a sampler the object is a surface, and its texels follow the results."""
        resource, array = self.resource(image, texels, sampler is None)
        handle = (self.make("cuTexObjectCreate", resource, sampler.packed(), None) if sampler
                  else self.make("cuSurfObjectCreate", resource))
        module = self.make("cuModuleLoadData", KERNEL.replace("CODE", code).encode())
        self.call("cuMemcpyHtoD_v2", self.rows, inputs, ctypes.c_size_t(len(inputs)))
        arguments = (ctypes.c_void_p * 2)(ctypes.addressof(handle), ctypes.addressof(self.rows))
        self.call("cuLaunchKernel", self.make("cuModuleGetFunction", module, b"k"), 1, 1, 1, THREADS, 1, 1, 0, None,
                  arguments, None)
        results = ctypes.create_string_buffer(len(inputs))
        self.call("cuMemcpyDtoH_v2", results, self.rows, ctypes.c_size_t(len(inputs)))
        return results.raw + (b"" if sampler else self.copy(array, image.size_of(0)))
