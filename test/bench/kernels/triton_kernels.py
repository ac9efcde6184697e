#!/usr/bin/env python3
"""The benchmark's Triton kernels. `compile NAME` writes NAME.ptx; `interpret NAME` prints the CPU seconds that Triton's
own interpreter takes for the same launch, or nothing if Triton or PyTorch is not installed."""

import importlib.util
import os
import sys
import time
from pathlib import Path
from typing import Any

ACTION, NAME = sys.argv[1:]
if ACTION == "interpret" and not all(map(importlib.util.find_spec, ("triton", "torch"))):
    sys.exit()
os.environ["TRITON_INTERPRET"] = str(int(ACTION == "interpret"))  # Triton reads it when it is imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"

triton: Any = importlib.import_module("triton")
tl: Any = importlib.import_module("triton.language")

SIDE = tl.constexpr(512)
ROW = tl.constexpr(2048)


def tensor(a: "Any", b: "Any", c: "Any") -> None:
    rows = tl.program_id(1) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(0) * 64 + tl.arange(0, 64)[None, :]
    sums = tl.zeros((64, 64), tl.float32)
    for depth in range(0, SIDE, 32):
        inner = depth + tl.arange(0, 32)
        sums += tl.dot(tl.load(a + rows * SIDE + inner[None, :]), tl.load(b + inner[:, None] * SIDE + columns))
    tl.store(c + rows * SIDE + columns, sums)


def softmax(scores: "Any", shares: "Any") -> None:
    places = tl.program_id(0) * ROW + tl.arange(0, ROW)
    row = tl.load(scores + places).to(tl.float32)
    powers = tl.exp(row - tl.max(row))
    tl.store(shares + places, powers / tl.sum(powers))


def compile_kernel(kernel: Any) -> None:
    *inputs, output = kernel.arg_names
    signature = {**dict.fromkeys(inputs, "*fp16"), output: "*fp32"}
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(signature))}
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
    target = triton.backends.compiler.GPUTarget("cuda", 80, 32)
    compiled = triton.compile(triton.compiler.ASTSource(kernel, signature, attrs=aligned), target)
    Path(__file__).with_name(f"{NAME}.ptx").write_text(compiled.asm["ptx"])
    print(f"{compiled.metadata.num_warps * 32} threads, {compiled.metadata.shared} bytes of shared memory")


def interpret(kernel: Any, grid: tuple[int, ...], elements: int) -> None:
    torch: Any = importlib.import_module("torch")
    inputs = [torch.randn(elements).half() for _ in kernel.arg_names[1:]]
    seconds = []
    for _ in range(3):
        start = time.process_time()
        kernel[grid](*inputs, torch.empty(elements))
        seconds.append(time.process_time() - start)
    print(min(seconds))


LAUNCHES = {
    "tensor": (triton.jit(tensor), (8, 8), SIDE.value**2),
    "softmax": (triton.jit(softmax), (1024,), 1024 * ROW.value),
}

if ACTION == "compile":
    compile_kernel(LAUNCHES[NAME][0])
else:
    interpret(*LAUNCHES[NAME])
