"""Makes Triton's benchmarks, and so its autotuner, run each function once."""

import functools
import sys
from collections.abc import Callable, Sequence
from types import ModuleType

from ptxi._hosted import driver

_BENCHMARKS = ("do_bench", "do_bench_cudagraph", "do_bench_proton", "do_bench_cudagraph_proton")


@functools.cache
def _explain() -> None:
    print("note: ptxi runs each benchmark once, and the times mean nothing", file=sys.stderr)


def _run_once(
    fn: Callable[[], object], *arguments: object, quantiles: Sequence[float] | None = None, return_mode: str = "mean",
    **options: object,
) -> float | list[float]:
    _explain()
    fn()
    driver.synchronise()
    # With equal times the autotuner takes its first configuration, so that runs repeat.
    if quantiles is not None and len(quantiles) > 1:
        return [1.0] * len(quantiles)
    return [1.0] if return_mode == "all" else 1.0


def adapt(module: ModuleType) -> None:
    for name in _BENCHMARKS:
        setattr(module, name, _run_once)
