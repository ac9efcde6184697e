import ctypes
import os
import re
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

import ptxi

SAMPLES = Path(__file__).parents[2] / "samples"
HEADER = ".version 7.0\n.target sm_75\n.address_size 64\n"


@pytest.fixture(scope="module")
def saxpy():
    return ptxi.Module.from_file(SAMPLES / "saxpy.ptx")["saxpy"]


def floats(count):
    return np.arange(count, dtype=np.float32)


def test_a_kernel_works_on_arrays_in_place(saxpy):
    x, y = floats(1000), np.ones(1000, np.float32)
    result = saxpy(4, 256, (1000, 2, x, y))
    assert (y == 2 * x + 1).all()
    assert result.ok and repr(result) == "no findings"


def test_a_view_has_the_bounds_of_its_storage(saxpy):
    x, y = floats(64), np.zeros(64, np.float32)
    saxpy(1, 32, (32, 1.0, x[32:40], y)).check()
    assert (y[:32] == x[32:]).all()

    result = saxpy(1, 64, (34, 1.0, x[32:], y))
    (finding,) = result.findings
    assert (finding.kind, finding.severity, finding.warp, finding.lanes) == ("out-of-bounds", "error", 1, (0, 1))
    assert finding.kernel == "saxpy" and finding.message in str(finding)
    with pytest.raises(ptxi.FindingsError, match="out-of-bounds"):
        result.check()


def test_views_of_one_storage_race(saxpy):
    data = floats(65)
    result = saxpy(1, 64, (64, 1.0, data[1:], data))
    assert {finding.kind for finding in result.findings} == {"data-race"}
    assert any(note.line for note in result.findings[0].notes)


def test_dlpack_and_torch(saxpy):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    y = np.zeros(32, np.float32)
    saxpy(1, 32, (32, 3.0, Foreign(floats(32)), Foreign(y))).check()
    assert (y == 3 * floats(32)).all()

    torch = pytest.importorskip("torch")
    tensor = torch.zeros(40)
    saxpy(1, 32, (32, 1.0, floats(32), tensor[8:])).check()
    assert tensor[8:].tolist() == list(range(32))


@pytest.mark.parametrize("arguments, problem", [
    ((1, 2.0, floats(1)), "takes 4 arguments, not 3"),
    ((1.5, 2.0, floats(1), floats(1)), "argument 1.* is of type float"),
    ((2**32, 2.0, floats(1), floats(1)), "argument 1.* does not fit"),
    ((1, np.float64(2), floats(1), floats(1)), "argument 2.* is a float64 of 8 bytes"),
    ((floats(1), 2.0, floats(1), floats(1)), "argument 1.* is an array"),
    ((1, 2.0, [1.0], floats(1)), "argument 3.* is of type list"),
    ((1, 2.0, floats(1), np.frombuffer(b"1234", np.float32)), "argument 4.* read-only"),
])
def test_a_wrong_argument_shows_the_signature(saxpy, arguments, problem):
    with pytest.raises(TypeError, match=problem) as raised:
        saxpy(1, 1, arguments)
    assert "saxpy(.u32 " in str(raised.value)


def test_a_bool_is_a_number_for_a_float(saxpy):
    x, y = np.full(1, 3, np.float32), np.zeros(1, np.float32)
    saxpy(1, 1, (1, True, x, y)).check()
    assert y[0] == 3


def test_structs_and_variables():
    class Pair(ctypes.Structure):
        _fields_ = [("a", ctypes.c_uint32), ("b", ctypes.c_uint32)]

    module = ptxi.Module(HEADER + """
        .global .u32 total;
        .entry add(.param .align 4 .b8 pair[8]) {
            .reg .u32 b; ld.param.u32 b, [pair+4]; red.global.add.u32 [total], b;
        }
    """)
    module.device().write(module, "total", np.uint32(100))
    module["add"](1, 3, (Pair(1, 2),)).check()
    assert module.device().read(module, "total", np.uint32).tolist() == [106]
    assert module.device("sm_80").read(module, "total", np.uint32).tolist() == [0]


def test_errors_are_exceptions(saxpy):
    with pytest.raises(ptxi.Error, match="k.ptx:4:"):
        ptxi.Module(HEADER + ".entry k() { add.u32 ; }", "k.ptx")
    with pytest.raises(ptxi.Error, match="no kernel 'axpy'"):
        saxpy.module["axpy"]
    with pytest.raises(ptxi.Error, match="sm_1"):
        saxpy(1, 1, (1, 1.0, floats(1), floats(1)), arch="sm_1")


def test_architectures_and_schedules_are_arguments():
    shuffle = ptxi.Module.from_file(SAMPLES / "questions/seven_threads.ptx")["all_shuffle"]
    assert shuffle(1, 7, arch="sm_75").ok
    assert shuffle(1, 7, arch="sm_61").findings[0].kind == "member-mask"

    (hello,) = ptxi.Module.from_file(SAMPLES / "hello.ptx").kernels
    assert hello(2, 1).printed == "block 0 thread 0\nblock 1 thread 0\n"
    assert hello(2, 1, schedule="reverse").printed == "block 1 thread 0\nblock 0 thread 0\n"


def test_traces_are_iterated_compared_and_drawn(saxpy, tmp_path):
    def record(factor, trace=True):
        return saxpy(1, 32, (32, factor, floats(32), floats(32)), trace=trace)

    golden = record(2.0, tmp_path / "golden.jsonl").trace
    assert next(iter(golden))["format"] == "ptxi-trace"
    assert record(2.0).trace.diff(golden) is None
    assert "differ" in record(3.0).trace.diff(golden, by="result")
    assert "<iframe" in record(2.0)._repr_html_() and "<script" in golden.html()


def count_until_ctrl_c(handler, max_steps):
    counter = ptxi.Module(HEADER + ".entry k() { .reg .u64 n; mov.u64 n, 0; again: add.u64 n, n, 1; bra again; }")["k"]
    before = signal.signal(signal.SIGINT, handler)
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        return counter(1, 32, max_steps=max_steps)
    finally:
        timer.join()
        signal.signal(signal.SIGINT, before)


def test_other_threads_run_and_ctrl_c_ends_a_launch():
    with pytest.raises(KeyboardInterrupt):
        count_until_ctrl_c(signal.default_int_handler, 10**13)


def test_a_process_that_ignores_ctrl_c_goes_on():
    assert "more than 100000000 steps" in count_until_ctrl_c(signal.SIG_IGN, 10**8).diagnostics


@pytest.mark.skipif(not (shutil.which("nvcc") or shutil.which("clang++")), reason="needs nvcc or clang")
def test_cuda_source():
    module = ptxi.Module.from_cuda("__global__ void fill(int* p, int v) {\n p[threadIdx.x] = v; }", arch="sm_80")
    out = np.zeros(4, np.int32)
    (finding,) = module["fill"](1, 5, (out, -7)).findings
    assert out.tolist() == [-7] * 4 and finding.source[1] == 2


def test_a_paste_is_swept():
    x = np.arange(3000, dtype=np.uint32) * 77777
    result = ptxi.run_paste('asm("popc.b32 %0, %1;" : "=r"(n) : "r"(x));', x=x)
    assert result.ok and (result["n"] == np.bitwise_count(x)).all()


def test_a_paste_takes_floats_and_masks_undefined_lanes():
    x = np.array([1.5, -0.0, np.inf, 1e-45], np.float32)
    result = ptxi.run_paste("add.f32 y, x, k; @p mov.u32 z, 7;", x=x, k=0.25, p=np.array([True, False, True, True]))
    assert result["y"].tolist() == (x + np.float32(0.25)).tolist()
    assert result["z"].tolist() == [7, None, 7, 7]
    with pytest.raises(ptxi.Error, match="nosuch"):
        ptxi.run_paste("nosuch.b32 a, b;")


@pytest.mark.parametrize("explore", [20, "all"])
def test_exploring_finds_the_stale_read_and_replays_it(explore):
    module = ptxi.Module.from_file(SAMPLES / "questions/fences.ptx")
    usual, replayed = ptxi.Device(), ptxi.Device()
    result = module["hand_over"](2, 1, arch=usual, explore=explore)
    assert result.results_differ and not result.decides_every_schedule
    module["hand_over"](2, 1, arch=replayed, replay=re.search(r"v1,\S*\d", result.schedules)[0])
    assert [device.read(module, "got", np.uint32)[0] for device in (usual, replayed)] == [42, 0]


def test_one_run_can_decide_every_schedule(saxpy):
    assert saxpy(1, 32, (32, 2, floats(32), floats(32))).decides_every_schedule
    with pytest.raises(ValueError, match="explore"):
        saxpy(1, 32, (32, 2, floats(32), floats(32)), explore="some")
