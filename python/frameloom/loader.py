"""Iterating over a query's batches."""

import atexit
import contextlib
import os
import weakref
from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import frameloom._core as _core
from frameloom.arguments import seed_bits
from frameloom.arrays import Delivery
from frameloom.record import Record
from frameloom.tables import Columns


class Skipped(NamedTuple):
    """A sample that was left out."""

    media: str
    reason: str


class Batch:
    """`data` is `[B, T, 3, H, W]`, or `[B, 3, H, W]` for single frames.

    `media` names each sample's source. `indices` and `times` are `[B, T]` or `[B]`, in the sources'
    own frame numbers and seconds. `skipped` is what was left out since the batch before.
    `columns` has what the query selected, and a search's `score`. `track_ids` is None unless the
    items are tracks or objects.
    """

    def __init__(self, batch: "_core.Batch", delivery: Delivery) -> None:
        self.data: Any = delivery.wrap(batch.data)
        samples = batch.data.shape[:-3]
        self.media: list[str] = batch.media()
        self.indices: NDArray[np.int64] = batch.indices().reshape(samples)
        self.times: NDArray[np.float64] = batch.times().reshape(samples)
        tracks = batch.track_ids()
        self.track_ids: NDArray[np.int64] | None = tracks if len(tracks) else None
        self.columns = Columns.of(batch.columns())
        self.skipped = [Skipped(*entry) for entry in batch.skipped()]
        self._stats: str = batch.stats.json()

    @cached_property
    def stats(self) -> Record:
        """What the batch really took."""
        return Record.from_json(self._stats)

    def __len__(self) -> int:
        return len(self.media)

    def __repr__(self) -> str:
        return f"Batch({list(self.data.shape)}, {self.data.dtype})"


class Explanation:
    """The physical plan of an epoch. Print it, or read its figures from `to_dict()`."""

    def __init__(self, plan: "_core.Explanation") -> None:
        self._plan = plan

    def __repr__(self) -> str:
        return str(self._plan.text())

    def to_dict(self) -> Record:
        return Record.from_json(self._plan.json())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON if the name ends in ".json", and otherwise the printed text."""
        self._plan.save(os.fsencode(path))


_iterations: weakref.WeakSet[Generator[Batch, None, None]] = weakref.WeakSet()


@atexit.register
def _stop_iterations() -> None:
    """No worker may be inside a GPU driver while that unloads."""
    for iteration in list(_iterations):
        with contextlib.suppress(ValueError):  # A daemon thread is running it.
            iteration.close()


class Loader:
    """An iterable of batches. Each pass is the next epoch, with its own order and random choices.

    `skipped` and `stats` cover the latest pass so far.
    """

    def __init__(
        self, loader: "_core.Loader", delivery: Delivery, remake: Callable[[], "Loader"]
    ) -> None:
        self._remake = remake
        self._loader = loader
        self._delivery = delivery
        self._next_epoch = 0
        self.skipped: list[Skipped] = []
        self._stats: _core.Stats | None = None

    @property
    def stats(self) -> Record:
        return Record.from_json(self._stats.json()) if self._stats else Record()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._remake, (), {"_next_epoch": self._next_epoch}

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch."""
        self._next_epoch = seed_bits(epoch)

    def __len__(self) -> int:
        """The number of batches, if nothing is skipped on the way."""
        return int(self._loader.size())

    def __iter__(self) -> Iterator[Batch]:
        iteration = self._batches(self._next_epoch)
        self.set_epoch(self._next_epoch + 1)
        _iterations.add(iteration)
        return iteration

    def explain(self) -> Explanation:
        """The plan of the next pass. It opens the sources but decodes nothing."""
        return Explanation(self._loader.explain(self._next_epoch))

    def _batches(self, number: int) -> Generator[Batch, None, None]:
        epoch = self._loader.epoch(number)
        skipped = self.skipped = []
        try:
            # No name holds a batch across the yield, so its memory goes when the caller drops it.
            yield from iter(lambda: self._next_batch(epoch, skipped), None)
        finally:
            epoch.close()
            skipped[:] = [Skipped(*entry) for entry in epoch.skipped()]

    def _next_batch(self, epoch: "_core.Epoch", skipped: list[Skipped]) -> Batch | None:
        native = epoch.next()
        self._stats = epoch.stats()
        if native is None:
            return None
        batch = Batch(native, self._delivery)
        skipped += batch.skipped
        return batch
