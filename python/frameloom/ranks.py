"""Which rank this process is, and whether the others share its passes. torch is never imported."""

import collections
import contextlib
import os
import sys
import time
import warnings
import weakref
from typing import Any

import frameloom._core as _core
from frameloom.arguments import whole
from frameloom.errors import Error

Ranks = tuple[int, int]
"""A rank and the size of its world."""

_POLL_SECONDS = 0.05

_group_is_inherited = False
# For each process group: the roll calls that this rank has answered, and the passes it has ended.
_history: weakref.WeakKeyDictionary[Any, tuple[set[str], collections.Counter[str]]]
_history = weakref.WeakKeyDictionary()


def _group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    ready = distributed and distributed.is_available() and distributed.is_initialized()
    return distributed.group.WORLD if distributed and ready else None


def _note_fork() -> None:
    global _group_is_inherited
    _group_is_inherited = _group() is not None


os.register_at_fork(after_in_child=_note_fork)


def given_ranks(rank: int | None, world_size: int | None) -> Ranks | None:
    if rank is None and world_size is None:
        return None
    if world_size is None or (rank is None and world_size != 1):
        raise ValueError("give both rank= and world_size=, or world_size=1 alone for all samples")
    return whole(rank or 0, "rank"), whole(world_size, "world_size")


def found_ranks() -> Ranks:
    """Those of torch's default process group, or else of torchrun's variables."""
    data = sys.modules.get("torch.utils.data")
    worker = data and data.get_worker_info()
    if data and worker and not isinstance(worker.dataset, data.IterableDataset):
        return 0, 1  # A sampler has chosen this rank's work already.
    if (group := _group()) is not None:
        return group.rank(), group.size()
    ranks: Ranks = _core.ranks_in_environment()
    return ranks


class RollCall:
    """Makes sure that every rank takes part in a pass, since a missing one's samples are lost.

    Ranks count themselves in the process group's store, which, unlike a collective, cannot disturb
    the program's own. No rank waits until its pass is over.
    """

    def __init__(self, group: Any, key: str) -> None:
        self._store, self._ranks, self._key = group.get_group_store(), group.size(), key
        self._answered, self._ended = _history.setdefault(group, (set(), collections.Counter()))
        self._counter = f"frameloom/{key}/{self._ended[key]}"
        self._patience = float(os.environ.get("FRAMELOOM_RANK_TIMEOUT") or 300)
        self._begun = time.monotonic()
        self._warned = False
        self._present = 0
        # A pass that was abandoned, as for a look at one batch, has answered for this one.
        self._count(self._counter not in self._answered)
        self._answered.add(self._counter)

    @classmethod
    def begin(cls, key: str) -> "RollCall | None":
        """`key` is equal where ranks share the same order. None without a group to ask."""
        group = _group()
        return None if group is None or _group_is_inherited else cls(group, key)

    def _count(self, more: int = 0) -> None:
        self._present = self._ranks
        # The store's host may have finished and gone, and then cannot be asked.
        with contextlib.suppress(RuntimeError):
            self._present = self._store.add(self._counter, int(more))

    def check(self, *, wait: bool) -> None:
        """After each batch, and with `wait` after the last."""
        self._check_if_due()
        while wait and self._present < self._ranks:
            self._count()
            if self._present < self._ranks:
                self._check_if_due()
                time.sleep(_POLL_SECONDS)
        if wait:
            self._answered.discard(self._counter)
            self._ended[self._key] += 1

    def _check_if_due(self) -> None:
        waited = time.monotonic() - self._begun
        if self._present < self._ranks and waited >= self._patience / (1 if self._warned else 10):
            self._count()
            if self._present < self._ranks:
                self._complain(waited)

    def _complain(self, waited: float) -> None:
        message = (
            f"after {waited:.0f} s only {self._present} of {self._ranks} ranks have begun this "
            "pass, and each reads just its own share. All need the same query, seed, batch and "
            "epoch. Give world_size=1 to a loader that one rank uses alone, or that each rank "
            "makes from its own files; FRAMELOOM_RANK_TIMEOUT allows slow ranks more seconds"
        )
        if self._warned:
            raise Error(message)
        self._warned = True
        warnings.warn(message, RuntimeWarning, stacklevel=6)
