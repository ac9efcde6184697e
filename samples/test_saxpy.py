"""Tests a kernel on NumPy arrays with no GPU. Run it with `pytest samples/test_saxpy.py`."""

from pathlib import Path

import numpy as np

import ptxi


def test_saxpy() -> None:
    saxpy = ptxi.Module.from_file(Path(__file__).with_name("saxpy.ptx"))["saxpy"]
    x = np.arange(1000, dtype=np.float32)
    y = np.ones(1000, np.float32)

    # The grid, the block and the arguments. check() raises if there is an error finding.
    saxpy(4, 256, (1000, 2.0, x, y)).check()

    assert (y == 2 * x + 1).all()
