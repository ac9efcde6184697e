"""What a launch gives back."""

import html
from dataclasses import dataclass
from typing import Literal

from ptxi import _core
from ptxi._trace import Trace


@dataclass(frozen=True)
class Note:
    """A part of a finding's explanation: the other side of a race, say. `line` is 0 if it has no place."""

    message: str
    file: str
    line: int


@dataclass(frozen=True)
class Finding:
    """A broken rule. `str` gives the text that the command line would print."""

    kind: str
    """Such as "data-race" or "out-of-bounds"."""
    rule: str
    """The id that `ptxi explain` takes."""
    severity: Literal["error", "warning"]
    message: str
    line: int
    """In the PTX."""
    source: tuple[str, int] | None
    """The file and the line that the PTX was compiled from, if it has line information."""
    kernel: str
    block: tuple[int, ...]
    """With `warp` and `lanes`, the threads that broke the rule first."""
    warp: int
    lanes: tuple[int, ...]
    count: int
    notes: tuple[Note, ...]
    text: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<{self.severity} {self.rule} at line {self.line}: {self.message}>"


def _convert(finding: _core.Finding) -> Finding:
    return Finding(
        kind=finding.kind, rule=finding.rule, severity="error" if finding.is_error else "warning",
        message=finding.message, line=finding.line,
        source=(finding.source_file, finding.source_line) if finding.source_line else None,
        kernel=finding.kernel, block=tuple(finding.block), warp=finding.warp,
        lanes=tuple(lane for lane in range(32) if finding.lanes >> lane & 1), count=finding.count,
        notes=tuple(Note(note.message, note.file, note.line) for note in finding.notes), text=finding.text)


class Result:
    """How a launch ended, and what was found in it."""

    completed: bool
    """False if a fault or a limit ended the launch."""
    findings: list[Finding]
    printed: str
    """The text of the kernel's printf calls."""
    diagnostics: str
    """The findings in full and the cause of an early end, as the command line would print them."""
    decides_every_schedule: bool
    """Whether every schedule would have given this result."""
    results_differ: bool
    """Whether an exploration met another result."""
    schedules: str
    """What the exploration found, or else why the run does not decide every schedule."""
    trace: Trace | None

    def __init__(self, *parts: _core.Result, trace: Trace | None = None) -> None:
        self.completed, self.findings, self.printed, self.diagnostics, self.trace = True, [], "", "", trace
        self.decides_every_schedule, self.results_differ, self.schedules = True, False, ""
        for part in parts:
            self.completed &= part.completed
            self.decides_every_schedule &= part.decides_every_schedule
            self.results_differ |= part.results_differ
            self.schedules += part.schedules
            self.findings += map(_convert, part.findings)
            self.printed += part.printed
            self.diagnostics += part.diagnostics

    @property
    def ok(self) -> bool:
        """Whether the launch ran to its end with no error finding."""
        return self.completed and all(finding.severity != "error" for finding in self.findings)

    def check(self) -> None:
        """Raises FindingsError unless the result is `ok`."""
        if not self.ok:
            raise FindingsError(self)

    def __repr__(self) -> str:
        verdict = self.diagnostics.rstrip() if self.findings or not self.completed else "no findings"
        return self.printed + (self.schedules if self.results_differ else "") + verdict

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>{self.trace._repr_html_() if self.trace else ''}"


class FindingsError(AssertionError):
    """A kernel broke a rule, or did not run to its end."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.diagnostics.rstrip())
        self.result = result
