"""Modules, their kernels, and the devices that run them."""

import operator
import os
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, SupportsIndex

import numpy as np
import numpy.typing as npt

from ptxi import _core
from ptxi._arguments import bind, signature_of
from ptxi._results import Result
from ptxi._trace import Trace

Size = SupportsIndex | Sequence[SupportsIndex]
FilePath = str | os.PathLike[str]


class Device:
    """A simulated GPU. It keeps the variables of modules from one launch to the next, and a report of all launches.

    `arch` is a name such as "sm_75", or the path of a rules file. The other arguments mean what the options of
    `ptxi run` do.
    """

    def __init__(
        self, arch: FilePath = "sm_90a", *, suppress: Sequence[FilePath] = (), keep_going: bool = False,
        strict: bool = False,
    ) -> None:
        self._core = _core.Device(os.fspath(arch))
        self._core.set_check_options([os.fspath(path) for path in suppress], keep_going, strict)
        # A launch releases the GIL, and the device serves one thread at a time.
        self._lock = threading.Lock()

    def read(self, module: "Module", name: str, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
        """A copy of one of the module's .global or .const variables."""
        with self._lock:
            return np.frombuffer(self._core.symbol(module._core, name).read(), dtype).copy()

    def write(self, module: "Module", name: str, values: npt.NDArray[Any] | np.generic) -> None:
        """Sets such a variable, from its first byte on."""
        with self._lock:
            self._core.symbol(module._core, name).write(values.tobytes())

    def summary(self) -> str:
        """A line such as "2 errors, 1 warning", for all the launches so far."""
        return self._core.summary()

    def write_report(self, path: FilePath) -> None:
        """Writes what `--report` would."""
        self._core.write_report(os.fspath(path))

    def write_sarif(self, path: FilePath) -> None:
        """Writes what `--sarif` would."""
        self._core.write_sarif(os.fspath(path))

    def write_suppressions(self, path: FilePath) -> None:
        """Writes a file that accepts all the findings so far."""
        self._core.write_suppressions(os.fspath(path))


class Module:
    """Assembled and verified PTX. `module[name]` is one of its kernels. Invalid text raises ptxi.Error."""

    def __init__(self, ptx: str, name: str = "<string>") -> None:
        self._adopt(_core.Module.from_text(ptx, name))

    def _adopt(self, core: _core.Module) -> "Module":
        self._core = core
        self._devices: dict[str, Device] = {}
        self._arch = core.arch()
        return self

    @classmethod
    def from_file(cls, path: FilePath, *, arch: str = "sm_90a", options: Sequence[str] = ()) -> "Module":
        """Reads PTX. A .cu file is compiled for `arch` by nvcc or clang, which gets the `options`."""
        name = os.fspath(path)
        compiles = Path(name).suffix.lower() == ".cu"
        core = _core.Module.from_cuda_file(name, arch, list(options)) if compiles else _core.Module.from_file(name)
        return cls.__new__(cls)._adopt(core)

    @classmethod
    def from_cuda(cls, code: str, *, arch: str = "sm_90a", options: Sequence[str] = ()) -> "Module":
        """Compiles CUDA C++ that is given as text."""
        folder = tempfile.TemporaryDirectory(prefix="ptxi-")
        path = Path(folder.name, "kernel.cu")
        path.write_text(code, encoding="utf-8")
        module = cls.from_file(path, arch=arch, options=options)
        setattr(module, "_source", folder)  # Findings quote its lines.
        return module

    @property
    def kernels(self) -> list["Kernel"]:
        return [Kernel(self, kernel) for kernel in self._core.kernels()]

    def get_function(self, name: str) -> "Kernel":
        """The kernel with that name: mangled, demangled, or demangled without its parameters."""
        return Kernel(self, self._core.kernel(name))

    __getitem__ = get_function

    def device(self, arch: FilePath | None = None) -> Device:
        """The device that the module's kernels run on when a launch names that architecture, or none."""
        name = self._arch if arch is None else os.fspath(arch)
        if name not in self._devices:
            self._devices[name] = Device(name)
        return self._devices[name]


def _triple(size: Size) -> list[int]:
    if type(size) is int and 0 < size < 2**32:
        return [size, 1, 1]
    numbers = [operator.index(number) for number in (size if isinstance(size, Sequence) else [size])]
    if not 1 <= len(numbers) <= 3 or not all(0 < number < 2**32 for number in numbers):
        raise ValueError(f"a grid, a block or a cluster is one to three positive numbers, not {size!r}")
    return numbers + [1] * (3 - len(numbers))


class Kernel:
    """An entry of a module. Calling it launches it."""

    def __init__(self, module: Module, core: _core.Kernel) -> None:
        self.module, self.name = module, core.name
        self._core, self._parameters = core, core.parameters

    def __call__(
        self, grid: Size, block: Size, args: Sequence[object] = (), *, shared_mem: int = 0, cluster: Size | None = None,
        arch: FilePath | Device | None = None, checks: str = "all", schedule: str = "", seed: int | None = None,
        max_steps: int | None = None, explore: int | Literal["all"] = 0, max_executions: int | None = None,
        replay: str = "", trace: FilePath | bool = False,
    ) -> Result:
        """Runs the kernel to its end. What goes wrong inside it is in the result, whose `check` raises.

        A pointer takes a NumPy array, a torch tensor or anything with DLPack, which the kernel works on in place, or
        None. A Python number takes the parameter's type. A NumPy scalar, `bytes` or a ctypes structure is passed as it
        is. `trace` is a file to write, or True for a temporary one. The other keywords mean what the options of
        `ptxi run` do.
        """
        launch = _core.Launch()
        launch.kernel, launch.shared_bytes = self._core.symbol, shared_mem
        launch.checks, launch.schedule, launch.replay = checks, schedule, replay
        launch.set_grid(_triple(grid))
        launch.set_block(_triple(block))
        if cluster is not None:
            launch.set_cluster(_triple(cluster))
        if seed is not None:
            launch.seed = seed
        if max_steps is not None:
            launch.max_steps = max_steps
        if explore == "all":
            launch.explore_all = True
        elif isinstance(explore, int) and explore >= 0:
            launch.explore = explore
        else:
            raise ValueError(f"explore is a number of schedules or 'all', not {explore!r}")
        if max_executions is not None:
            launch.max_executions = max_executions
        recorded = None if trace is False else Trace._temporary() if trace is True else Trace(trace)
        if recorded is not None:
            launch.trace = str(recorded.path)

        device = arch if isinstance(arch, Device) else self.module.device(arch)
        with device._lock:
            arguments, _owners = bind(device._core, self._core, self._parameters, args)
            interruptible = threading.current_thread() is threading.main_thread()
            return Result(device._core.launch(self.module._core, launch, arguments, interruptible), trace=recorded)

    def __repr__(self) -> str:
        return f"<kernel {signature_of(self._core)}>"
