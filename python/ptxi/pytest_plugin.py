"""`pytest --ptxi[=ARCH]` runs a test suite with ptxi in the place of the GPU. An error finding fails its test."""

import os
from collections.abc import Generator

import pytest

from ptxi._command import HOSTED_VARIABLE, host_python

_DEFAULT_ARCH = "default"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("ptxi").addoption(
        "--ptxi", nargs="?", const=_DEFAULT_ARCH, metavar="ARCH",
        help="Run kernels on ptxi and check them; write --ptxi=ARCH to choose the architecture. For the other options "
             "of 'ptxi exec', run 'python -m ptxi OPTION... -m pytest'.")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None, None, None]:
    """Starts pytest again under ptxi, before a conftest.py can import a library that looks for the GPU."""
    # Otherwise `pytest --ptxi tests` would take the folder for the architecture.
    args[:] = [f"--ptxi={_DEFAULT_ARCH}" if word == "--ptxi" else word for word in args]
    archs = [word.removeprefix("--ptxi=") for word in args if word.startswith("--ptxi=")]
    if archs and HOSTED_VARIABLE not in os.environ:
        options = [] if archs[-1] == _DEFAULT_ARCH else ["--arch", archs[-1]]
        given = [word for word in early_config.invocation_params.args if word != "--ptxi"]
        host_python([*options, "-m", "pytest", *given])
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Runs after a test's set-up, after its call and after its tear-down."""
    report = yield
    if HOSTED_VARIABLE in os.environ:
        from ptxi._hosted import driver

        if errors := driver.take_errors():
            if report.failed:
                report.sections.append(("ptxi", errors))
            else:
                report.outcome, report.longrepr = "failed", errors
    return report
