#!/usr/bin/env python3
"""Runs every case on an sm_90 GPU and prints cases.jsonl. It needs the CUDA driver and nothing else."""

from __future__ import annotations

import ctypes
import json
import sys
import zlib
from pathlib import Path
from typing import Any

import async_cases
import im2col_cases
import matrix_cases
import sparse_cases
from case import DATA, Case

HARNESS = (Path(__file__).parent / "harness.ptx").read_text()
DATA_BYTES, RESULT_BYTES = 16384, 32768


class Gpu:
    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, self.memory = ctypes.c_void_p(), ctypes.c_uint64()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuMemAlloc_v2", ctypes.byref(self.memory), ctypes.c_size_t(2 * (DATA_BYTES + RESULT_BYTES)))

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.driver, function)(*arguments):
            raise RuntimeError(f"{function} returned {status}")

    def encode(self, tensor: dict[str, Any]) -> bytes:
        def array(kind: Any, values: list[int]) -> Any:
            return (kind * 5)(*values)

        room = ctypes.create_string_buffer(256)
        start = -ctypes.addressof(room) % 128
        rank = len(tensor["dims"])
        if column := tensor.get("im2col"):
            box = [array(ctypes.c_int32, column["lower"]), array(ctypes.c_int32, column["upper"]), column["channels"],
                   column["pixels"]]
        else:
            box = [array(ctypes.c_uint32, tensor["box"])]
        self.call("cuTensorMapEncodeIm2col" if column else "cuTensorMapEncodeTiled", ctypes.byref(room, start),
                  list(async_cases.SIZES).index(tensor["element"]), rank, self.memory,
                  array(ctypes.c_uint64, tensor["dims"]), array(ctypes.c_uint64, tensor.get("strides", [])), *box,
                  array(ctypes.c_uint32, tensor.get("element_strides", [1] * rank)), tensor.get("interleave", 0) // 16,
                  (0, 32, 64, 128).index(tensor.get("swizzle", 0)), 0, int(tensor.get("fill") == "nan"))
        return room.raw[start:start + 128]

    def run(self, case: Case) -> bytes:
        """The global data, then the results."""
        module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        cluster = f".reqnctapercluster {case.blocks}\n" * (case.blocks > 1)
        text = HARNESS.replace("// CASE", case.code).replace("sumForce)\n", "sumForce)\n" + cluster)
        self.call("cuModuleLoadData", ctypes.byref(module), text.encode())
        self.call("cuModuleGetFunction", ctypes.byref(kernel), module, b"harness")
        data = self.memory.value
        words = [data, data + case.blocks * DATA_BYTES, *DATA[case.operands], *DATA[case.sums]]
        values: list[Any] = [ctypes.create_string_buffer(self.encode(case.tensor)), *map(ctypes.c_uint64, words)]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("cuLaunchKernel", kernel, case.blocks, 1, 1, 128, 1, 1, 0, None, pointers, None)
        output = ctypes.create_string_buffer(case.blocks * (DATA_BYTES + RESULT_BYTES))
        self.call("cuMemcpyDtoH_v2", output, self.memory, ctypes.c_size_t(len(output)))
        return output.raw


def record(family: str, case: Case, output: bytes) -> str:
    masks = [f"{mask:x}" for mask in (*DATA[case.operands], *DATA[case.sums])]
    fields: dict[str, Any] = {
        "family": family, "name": case.name, "crc32": zlib.crc32(output), "masks": masks, "code": case.code}
    if case.blocks > 1:
        fields["blocks"] = case.blocks
    if "strides" in case.tensor:
        fields["tensor"] = case.tensor
    return json.dumps(fields, separators=(",", ":"))


def main() -> int:
    gpu = Gpu()
    for family in (*matrix_cases.FAMILIES, *async_cases.FAMILIES, *sparse_cases.FAMILIES, *im2col_cases.FAMILIES):
        for case in family():
            print(record(family.__name__, case, gpu.run(case)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
