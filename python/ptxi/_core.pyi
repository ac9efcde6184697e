"""The types of python/core.cpp."""

import enum
from collections.abc import Sequence

class Error(Exception): ...
class UnsupportedError(Error): ...

class Parameter:
    name: str
    type: str
    size: int

class Kernel:
    symbol: str
    name: str
    parameters: list[Parameter]

class Module:
    @staticmethod
    def from_text(ptx: str, name: str, /) -> Module: ...
    @staticmethod
    def from_file(path: str, /) -> Module: ...
    @staticmethod
    def from_cuda_file(path: str, arch: str, flags: Sequence[str], /) -> Module: ...
    def arch(self) -> str: ...
    def kernels(self) -> list[Kernel]: ...
    def kernel(self, name: str, /) -> Kernel: ...

class Remark:
    message: str
    file: str
    line: int

class Finding:
    kind: str
    rule: str
    is_error: bool
    message: str
    line: int
    source_file: str
    source_line: int
    kernel: str
    block: list[int]
    warp: int
    lanes: int
    count: int
    notes: list[Remark]
    text: str

class Result:
    completed: bool
    findings: list[Finding]
    printed: str
    diagnostics: str
    decides_every_schedule: bool
    results_differ: bool
    schedules: str

class Buffer:
    def size(self) -> int: ...
    def read(self) -> bytes: ...
    def write(self, data: bytes, /) -> None: ...

class Argument:
    @staticmethod
    def pointer(buffer: Buffer, offset: int, /) -> Argument: ...
    @staticmethod
    def value(data: bytes, /) -> Argument: ...

class Launch:
    kernel: str
    shared_bytes: int
    checks: str
    schedule: str
    seed: int | None
    max_steps: int | None
    explore: int
    explore_all: bool
    max_executions: int | None
    replay: str
    trace: str
    def set_grid(self, size: Sequence[int], /) -> None: ...
    def set_block(self, size: Sequence[int], /) -> None: ...
    def set_cluster(self, size: Sequence[int], /) -> None: ...

class Device:
    def __init__(self, arch: str, /) -> None: ...
    def borrow(self, name: str, address: int, size: int, /) -> Buffer: ...
    def symbol(self, module: Module, name: str, /) -> Buffer: ...
    def launch(self, module: Module, launch: Launch, arguments: Sequence[Argument], interruptible: bool, /) -> Result: ...
    def set_check_options(self, suppress: Sequence[str], keep_going: bool, strict: bool, /) -> None: ...
    def summary(self) -> str: ...
    def write_report(self, path: str, /) -> None: ...
    def write_sarif(self, path: str, /) -> None: ...
    def write_suppressions(self, path: str, /) -> None: ...

class Variable:
    name: str
    type: str
    size: int
    bits: list[int | None]
    def __init__(self, name: str, type: str, size: int, bits: Sequence[int | None], /) -> None: ...

class PasteResult(Result):
    variables: list[Variable]

def run_paste(text: str, inputs: Sequence[Variable], threads: int, arch: str, /) -> PasteResult: ...

class CompareBy(enum.Enum):
    step = ...
    thread = ...
    result = ...

def compare_traces(a: str, b: str, by: CompareBy, /) -> str | None: ...
def draw_trace(path: str, /) -> str: ...
