"""Ends the passes that are under way at exit. No worker may be in a GPU driver as it unloads."""

import atexit
import threading
import time
import weakref
from collections.abc import Generator
from typing import Any

_LONGEST_WAIT_SECONDS = 5

under_way: weakref.WeakSet[Generator[Any, None, None]] = weakref.WeakSet()
_exiting = threading.Event()


def end_daemon_at_exit() -> None:
    """Call before each batch. `SystemExit` ends a thread in silence."""
    if _exiting.is_set() and threading.current_thread().daemon:
        raise SystemExit


@atexit.register
def _end_all() -> None:
    _exiting.set()
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    for iteration in list(under_way):
        while True:
            try:
                iteration.close()
                break
            except ValueError:  # A daemon thread is waiting for its batch.
                if time.monotonic() > deadline:
                    break
                time.sleep(0.001)
