"""Scripts that were written for a GPU, under `python -m ptxi` and `pytest --ptxi`."""

import importlib.util
import json
import re
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "scripts"
LIBRARIES = {"cuda": "cuda.core", "cupy": "cupy", "numba": "numba_cuda", "torch": "torch", "triton": "triton",
             "warp": "warp"}


def require(library):
    if not (importlib.util.find_spec(library.partition(".")[0]) and importlib.util.find_spec(library)):
        pytest.skip(f"needs {library}")


@pytest.mark.parametrize("script", sorted(SCRIPTS.glob("*.py")), ids=lambda script: script.stem)
def test_script(python, script):
    """A script that begins with `# expect: KIND at line N` is defective."""
    require(LIBRARIES[script.stem.partition("_")[0]])
    done = python("-m", "ptxi", script)
    defect = re.match(r"# expect: (\S+) at line (\d+)", script.read_text())
    assert (done.returncode, done.stdout) == (1 if defect else 0, "done\n"), done.stderr
    if defect:
        assert re.search(rf"{script.name}:{defect[2]}:\d+: error: .*\[{defect[1]}\]", done.stderr)


def test_options_end_at_the_script(python, tmp_path):
    (tmp_path / "show.py").write_text("import sys; print(sys.argv); sys.exit(7)")
    done = python("-m", "ptxi", "--arch", "sm_80", "--strict", "show.py", "--arch", "-m", "--help")
    assert (done.returncode, done.stdout) == (7, "['show.py', '--arch', '-m', '--help']\n")
    assert python("-m", "ptxi", "--checks=none", "-m", "show").returncode == 7
    assert python("-m", "ptxi", "--nonsense", "show.py").returncode == 2


SUITE = """
import pytest, torch, triton, triton.language as tl

@triton.jit
def copy(x, y, skip):
    i = tl.arange(0, 128)
    tl.store(y + i, tl.load(x + i + skip))

@pytest.mark.parametrize("skip", [0, 2, 3, 1 << 30, -128], ids=["right", "over", "again", "wild", "after"])
def test_copy(skip):
    assert torch.cuda.get_device_capability() == (8, 0)
    copy[(1,)](torch.ones(256, device="cuda")[128:], torch.empty(128, device="cuda"), skip)
"""


@pytest.mark.parametrize("words", [
    ["-m", "pytest", "--ptxi=sm_80"],
    ["-m", "ptxi", "--arch", "sm_80", "--report", "report.json", "-m", "pytest", "-n", "2"],
], ids=["plain", "xdist"])
def test_a_finding_fails_its_own_test(python, tmp_path, words):
    require("triton")
    require("xdist")
    (tmp_path / "test_suite.py").write_text(SUITE)
    # With this, pytest's importer takes PyTorch's and Triton's modules too.
    (tmp_path / "pytest.ini").write_text("[pytest]\npython_files = test_*.py driver.py compiler.py")
    done = python(*words, "test_suite.py")
    assert sorted(re.findall(r"^FAILED \S+\[(\w+)\]", done.stdout, re.MULTILINE)) == ["again", "over", "wild"]
    assert "3 failed, 2 passed" in done.stdout and "test_suite.py:7:" in done.stdout
    if "--report" in words:
        report = json.loads((tmp_path / "report.json").read_text())
        assert {finding["kind"] for finding in report["findings"]} == {"out-of-bounds"}


def test_torch_compile_says_that_it_makes_no_kernels(python, tmp_path):
    require("torch")
    (tmp_path / "compiled.py").write_text(
        "import torch; print(torch.compile(lambda x: 2 * x)(torch.ones(1, device='cuda')).item())")
    done = python("-m", "ptxi", "compiled.py")
    assert (done.returncode, done.stdout) == (0, "2.0\n") and "torch.compile makes no kernels" in done.stderr
