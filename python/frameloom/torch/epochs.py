"""A dataset's epoch, where all of its copies in `DataLoader` workers can see it."""

import contextlib
import dataclasses
import fcntl
import multiprocessing.context
import multiprocessing.reduction
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import torch.utils.data

from frameloom.arguments import seed_bits

_MOST_STARTING = 64
"""A worker that was stopped early never joins its pass."""


@dataclasses.dataclass
class _Pass:
    place: tuple[int, int]
    base_seed: int
    """Its workers have this in common."""
    absent: set[int]


@dataclasses.dataclass
class _Schedule:
    """Where the next pass begins, and the passes that some of their workers have yet to join."""

    epoch: int = 0
    position: int = 0
    is_chosen: bool = False
    starting: list[_Pass] = dataclasses.field(default_factory=list)

    def advance(self) -> tuple[int, int]:
        place = self.epoch, self.position
        self.epoch, self.position = seed_bits(self.epoch + (not self.is_chosen)), 0
        return place

    def join(self, worker: Any) -> tuple[int, int]:
        """The first worker of a pass settles its place for the others."""
        seed = worker.seed - worker.id
        fitting = (
            one for one in self.starting if one.base_seed == seed and worker.id in one.absent
        )
        if (own := next(fitting, None)) is None:
            self.starting.append(own := _Pass(self.advance(), seed, set(range(worker.num_workers))))
        own.absent.remove(worker.id)
        self.starting = [one for one in self.starting if one.absent][-_MOST_STARTING:]
        return own.place


def _owner() -> int:
    """The process for which this one loads."""
    parent = torch.utils.data.get_worker_info() and multiprocessing.parent_process()
    return (parent and parent.pid) or os.getpid()


_threads = threading.Lock()
os.register_at_fork(
    before=_threads.acquire, after_in_parent=_threads.release, after_in_child=_threads.release
)


@contextlib.contextmanager
def _locked(descriptor: int) -> Iterator[None]:
    """A file's lock keeps out only other processes."""
    with _threads:
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.lockf(descriptor, fcntl.LOCK_UN)


class SharedEpoch:
    """It is kept in a file with no name, whose lock ends with a worker that dies.

    Ranks inherit that from their launcher as workers do, so it has a schedule for each owner.
    """

    def __init__(self) -> None:
        self._create(_Schedule())

    def _create(self, schedule: _Schedule) -> None:
        # torch's workers need this folder too, and TMPDIR may be on a file system with no locks.
        with tempfile.TemporaryFile(dir="/dev/shm") as file:
            pickle.dump({_owner(): schedule}, file)
            self._adopt(os.dup(file.fileno()), _owner())

    def _adopt(self, descriptor: int, owner: int) -> None:
        self._file, self._last_owner = descriptor, owner
        weakref.finalize(self, os.close, descriptor).atexit = False

    def __getstate__(self) -> Any:
        with self._schedule() as schedule:
            if multiprocessing.context.get_spawning_popen() is None:
                return schedule
        return multiprocessing.reduction.DupFd(self._file), self._last_owner

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, _Schedule):
            self._create(state)
        else:
            self._adopt(state[0].detach(), state[1])

    @contextlib.contextmanager
    def _schedule(self) -> Iterator[_Schedule]:
        with _locked(self._file):
            before = os.pread(self._file, os.fstat(self._file).st_size, 0)
            schedules = pickle.loads(before)
            if (owner := _owner()) not in schedules:
                schedules[owner] = dataclasses.replace(schedules[self._last_owner], starting=[])
            self._last_owner = owner
            yield schedules[owner]
            if (after := pickle.dumps(schedules)) != before:
                os.pwrite(self._file, after, 0)

    @property
    def chosen(self) -> int | None:
        with self._schedule() as schedule:
            return schedule.epoch if schedule.is_chosen else None

    def choose(self, epoch: int) -> None:
        """All passes from now on are this epoch. A place in it that is yet to be resumed stays."""
        epoch = seed_bits(epoch)
        with self._schedule() as schedule:
            if schedule.epoch != epoch:
                schedule.epoch, schedule.position = epoch, 0
            schedule.is_chosen = True
            # A worker that missed a pass, as within a ChainDataset, takes that for its next.
            for one in schedule.starting:
                if one.place[0] != epoch:
                    one.place = epoch, 0

    def resume(self, epoch: int, position: int) -> None:
        with self._schedule() as schedule:
            schedule.epoch, schedule.position, schedule.is_chosen = epoch, position, False

    def begin_pass(self, worker: Any) -> tuple[int, int]:
        """The epoch and position of the pass that this process begins."""
        with self._schedule() as schedule:
            return schedule.join(worker) if worker else schedule.advance()
