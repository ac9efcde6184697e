"""Traces: the record of each step of a launch."""

import html
import json
import os
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from ptxi import _core


class Trace:
    """A trace file. Iterating over it gives its events as dictionaries, and a notebook draws it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    @classmethod
    def _temporary(cls) -> "Trace":
        descriptor, path = tempfile.mkstemp(prefix="ptxi-", suffix=".jsonl")
        os.close(descriptor)
        trace = cls(path)
        weakref.finalize(trace, os.remove, path)
        return trace

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with self.path.open(encoding="utf-8-sig") as lines:
            yield from map(json.loads, lines)

    def diff(self, other: str | os.PathLike[str], by: Literal["step", "thread", "result"] = "step") -> str | None:
        """Explains the first difference as `ptxi diff` does, or returns None if there is none."""
        if by not in _core.CompareBy.__members__:
            raise ValueError(f"traces are compared by 'step', 'thread' or 'result', not by {by!r}")
        return _core.compare_traces(str(self.path), os.fspath(other), _core.CompareBy[by])

    def html(self) -> str:
        """The page that `ptxi view` would write."""
        return _core.draw_trace(str(self.path))

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Trace({str(self.path)!r})"

    def _repr_html_(self) -> str:
        return (f'<iframe sandbox="allow-scripts" style="width: 100%; height: 600px; border: 0" '
                f'srcdoc="{html.escape(self.html())}"></iframe>')
