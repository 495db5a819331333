"""Iterating over a query's batches."""

import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from numbers import Integral
from typing import Any

import frameloom._core as _core
from frameloom.arguments import seed_bits
from frameloom.arrays import Delivery
from frameloom.batch import Batch, Skipped, wrap_batch
from frameloom.exiting import GuardedEpoch
from frameloom.in_loader import InLoader
from frameloom.pictures import Explanation
from frameloom.ranks import Ranks, RollCall, found_ranks
from frameloom.record import Record

_STATE_FORMAT = 1
_ALONE = (0, 1)


class Loader:
    """An iterable of batches. Each pass is the next epoch, with its own order and random choices.

    Under torchrun it gives this rank's share. `skipped` and `stats` cover the latest pass so far.
    """

    def __init__(
        self,
        loader: "_core.Loader",
        delivery: Delivery,
        remake: Callable[[], "Loader"],
        layer: InLoader | None,
        ranks: Ranks | None,
    ) -> None:
        self._ranks = ranks
        self._layer = layer
        self._remake = remake
        self._loader = loader
        self._delivery = delivery
        self._next_epoch = 0
        self._resume_from = 0
        # The epoch and position of the latest pass, unless that has come to its end.
        self._progress: list[int] = []
        self.skipped: list[Skipped] = []
        self._stats: _core.Stats | None = None
        self._share()  # Checks the ranks.

    @property
    def rank(self) -> int:
        """Whose share of each epoch it reads."""
        return (self._ranks or found_ranks())[0]

    @property
    def world_size(self) -> int:
        """How many ranks share each epoch."""
        return (self._ranks or found_ranks())[1]

    def _share(self, found: Ranks | None = None, turn: tuple[int, int] = _ALONE) -> "_core.Loader":
        """`turn` is this process's number among those that load for its rank, and their count."""
        ranks = self._ranks or found or found_ranks()
        return self._loader if ranks == turn == _ALONE else self._loader.share(*ranks, *turn)

    @property
    def stats(self) -> Record:
        """What the latest pass has taken so far."""
        return Record.from_json(self._stats.json()) if self._stats else Record()

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            self._remake,
            (),
            {"_next_epoch": self._next_epoch, "_resume_from": self._resume_from},
        )

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch."""
        if seed_bits(epoch) != self._next_epoch:
            self._next_epoch, self._resume_from = seed_bits(epoch), 0
        self._progress = []

    def state_dict(self) -> dict[str, Any]:
        """Where it is, after the last batch that it gave, as a dict that can be saved as JSON."""
        return self._state_at(*self._progress or (self._next_epoch, self._resume_from))

    def _state_at(self, epoch: int, position: int) -> dict[str, Any]:
        samples = self._loader.signature()
        return {"format": _STATE_FORMAT, "epoch": epoch, "position": position, "samples": samples}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from there. The batch, device and ranks may differ."""
        epoch, position = self._place_in(state)
        self.set_epoch(epoch)
        self._resume_from = position

    def _place_in(self, state: Mapping[str, Any]) -> tuple[int, int]:
        if not isinstance(state, Mapping) or state.get("format") != _STATE_FORMAT:
            raise ValueError(f"this is not a loader's state of format {_STATE_FORMAT}")
        if state.get("samples") != self._loader.signature():
            raise ValueError("this state is of a loader with other samples, seed or shuffle")
        epoch, position = state.get("epoch"), state.get("position")
        if not isinstance(epoch, Integral) or not isinstance(position, Integral):
            raise ValueError("this state is damaged: it needs a whole epoch and position")
        if not 0 <= int(position) < 2**63:
            raise ValueError(f"this state is damaged: its position is {position}")
        return seed_bits(epoch), int(position)

    def __len__(self) -> int:
        """The number of batches, if nothing is skipped on the way."""
        return int(self._share().size())

    def __iter__(self) -> Iterator[Batch]:
        progress = [self._next_epoch, self._resume_from]
        iteration = self._begin(progress)
        self.set_epoch(self._next_epoch + 1)
        self._progress = progress
        return iteration

    def explain(self) -> Explanation:
        """The plan of the next pass. It opens the sources but decodes nothing."""
        return Explanation(self._share().explain(self._next_epoch))

    def _take(self, samples: list[int], epoch: int, turn: tuple[int, int]) -> Batch:
        native = self._share(None, turn).take(samples, epoch)
        return wrap_batch(native, self._delivery, self._layer)

    def _part(self, first_source: int, end: int) -> "Loader":
        part = self._loader.part(first_source, end)
        return Loader(part, self._delivery, self._remake, self._layer, _ALONE)

    def _begin(
        self, progress: list[int], found: Ranks | None = None, turn: tuple[int, int] = _ALONE
    ) -> Iterator[Batch]:
        return self._batches(self._share(found, turn), progress)

    def _batches(self, share: "_core.Loader", progress: list[int]) -> Generator[Batch, None, None]:
        if self._layer is not None:
            self._layer.begin_pass()
        shares_itself = self._ranks is None and self.world_size > 1
        others = RollCall.begin(share.pass_signature(*progress)) if shares_itself else None
        epoch = GuardedEpoch(share.epoch(*progress), self._delivery.device)
        skipped = self.skipped = []
        try:
            # No name holds a batch across the yield, so its memory goes when the caller drops it.
            yield from iter(lambda: self._next_batch(epoch, skipped, progress, others), None)
            progress.clear()
        finally:
            epoch.close()
            skipped[:] = [Skipped(*entry) for entry in epoch.native.skipped()]

    def _next_batch(
        self,
        epoch: GuardedEpoch,
        skipped: list[Skipped],
        progress: list[int],
        others: RollCall | None,
    ) -> Batch | None:
        warned = epoch.native.stats().layout_fault
        native = epoch.next()
        self._stats = epoch.native.stats()
        if others is not None:
            others.check(wait=native is None)
        if native is None:
            return None
        if self._stats.layout_fault and not warned:
            warnings.warn(self._stats.layout_fault, RuntimeWarning, stacklevel=4)
        batch = wrap_batch(native, self._delivery, self._layer)
        skipped += batch.skipped
        progress[1] = native.position
        return batch
