"""Ends the passes that are under way at exit. No worker may be in a GPU driver as it unloads."""

import atexit
import os
import threading
import weakref

import frameloom._core as _core

_LONGEST_WAIT_SECONDS = 5


class GuardedEpoch:
    """An epoch that the exiting thread can end while another one reads it."""

    def __init__(self, epoch: "_core.Epoch", device: str) -> None:
        self.native = epoch
        self._lock = threading.Lock()
        self._cut_off = False
        # A later exit handler may wait for a daemon thread, so that goes on where it safely can.
        if device != "cpu" or not threading.current_thread().daemon:
            _under_way.add(self)

    def next(self) -> "_core.Batch | None":
        # An error, since a pass that merely ended would be taken for complete.
        with self._lock:
            if not self._cut_off:
                return self.native.next()
        if threading.current_thread().daemon:
            raise SystemExit
        raise RuntimeError("this pass was ended because Python is exiting; start a new one")

    def close(self) -> None:
        with self._lock:
            self.native.close()

    def cut_off(self) -> None:
        self._cut_off = True
        if self._lock.acquire(timeout=_LONGEST_WAIT_SECONDS):
            try:
                self.native.close()
            finally:
                self._lock.release()


_under_way: weakref.WeakSet[GuardedEpoch] = weakref.WeakSet()
os.register_at_fork(after_in_child=_under_way.clear)


@atexit.register
def _cut_off_all() -> None:
    for epoch in list(_under_way):
        epoch.cut_off()
