"""A timeline of what the engine does."""

import os
from types import TracebackType
from typing import Self

import frameloom._core as _core
from frameloom.arguments import Location
from frameloom.record import Record


class Trace:
    """Records all threads of this process until its block ends. It prints as its summary."""

    def __init__(self, path: Location | None = None) -> None:
        self._path = path
        self._trace = _core.Trace()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._trace.stop()
        if self._path is not None:
            self.save(self._path)

    def save(self, path: Location) -> None:
        """Stops it, and writes JSON that Perfetto opens."""
        self._trace.save(os.fsencode(path))

    @property
    def summary(self) -> Record:
        """Stops it, and gives rates, percentiles, time by stage, memory and the `bottleneck`."""
        return Record.from_json(self._trace.summary_json())

    def __str__(self) -> str:
        return str(self._trace.summary_text()).rstrip()


def trace(path: Location | None = None) -> Trace:
    """Starts a trace, for a `with` block. At its end the trace is saved to `path`, if given."""
    return Trace(path)
