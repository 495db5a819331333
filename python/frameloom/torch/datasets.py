"""Queries as torch datasets."""

import json
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import torch
import torch.utils.data

from frameloom.annotations import kinds_asked
from frameloom.batch import Batch, warn_of_skipped
from frameloom.errors import Error, ShapeError
from frameloom.query import LoaderOptions, Query
from frameloom.ranks import Ranks, found_ranks
from frameloom.record import Record
from frameloom.torch.epochs import SharedEpoch
from frameloom.torch.fields import batch_fields, sample_fields


class _OverLoader:
    def __init__(self, query: Query, batch: int, options: LoaderOptions) -> None:
        if options.get("format", "rgb") != "rgb":
            raise ValueError("a dataset gives RGB; to_tensor(format='yuv') gives planes")
        self._loader = query.to_tensor(batch, **options)
        self._kinds = kinds_asked(options.get("annotations"))
        self._epoch = SharedEpoch()
        # Counted here, so that forked workers need not open every video to do it.
        self._samples: int = self._loader._loader.samples()

    def set_epoch(self, epoch: int) -> None:
        """Makes it this epoch until the next call, in workers too. Call it between passes."""
        self._epoch.choose(epoch)


def _turn() -> tuple[int, int]:
    worker = torch.utils.data.get_worker_info()
    return (worker.id, worker.num_workers) if worker else (0, 1)


class IterableDataset(_OverLoader, torch.utils.data.IterableDataset[Record]):
    """The batches of `query.to_tensor(batch, ...)` as dicts, for `DataLoader(batch_size=None)`.

    They come in the same order with any number of workers, and under torchrun each rank gets its
    share. Until `set_epoch` is called, each pass is the next epoch. Each batch has the `state` to
    resume after it, its `manifest` as JSON, and the annotations that `annotations=` asks for.
    """

    def __init__(self, query: Query, batch: int = 1, **options: Unpack[LoaderOptions]) -> None:
        super().__init__(query, batch, options)
        # By process: a spawned worker has no process group to ask, so it gets its parent's ranks.
        self._given_ranks: dict[int, Ranks] = {}

    def __getstate__(self) -> tuple[dict[str, Any], Ranks]:
        return self.__dict__, found_ranks()

    def __setstate__(self, state: tuple[dict[str, Any], Ranks]) -> None:
        self.__dict__.update(state[0], _given_ranks={os.getpid(): state[1]})

    def __len__(self) -> int:
        return len(self._loader)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a batch's `state`, or from a loader's."""
        self._epoch.resume(*self._loader._place_in(state))

    def __iter__(self) -> Iterator[Record]:
        worker = torch.utils.data.get_worker_info()
        progress = list(self._epoch.begin_pass(worker))
        ranks = self._given_ranks.get(os.getpid()) if worker else None
        batches = self._loader._begin(progress, ranks, _turn())
        state = self._loader._state_at(*progress)

        def fields(batch: Batch) -> Record:
            own = batch_fields(batch, self._kinds)
            own["state"] = state | {"position": progress[1]}
            own |= {"manifest": json.dumps(batch.manifest), "skipped": batch.skipped}
            return own

        return map(fields, batches)


class Dataset(_OverLoader, torch.utils.data.Dataset[Record]):
    """A query's samples by number, as dicts. `DataLoader` fetches each batch as one plan.

    Its sampler decides the order, and under torchrun each rank's share. Until `set_epoch` is
    called, each fetch draws its random starts and steps from torch's generator.
    """

    def __init__(self, query: Query, **options: Unpack[LoaderOptions]) -> None:
        if given := options.keys() & {
            "shuffle",
            "shuffle_window",
            "drop_last",
            "rank",
            "world_size",
        }:
            raise TypeError(f"{min(given)}= is the sampler's choice, and not the dataset's")
        super().__init__(query, 1, options | LoaderOptions(world_size=1))
        if options.get("on_error") == "skip":
            # Sources that could not be counted have no number, so no fetch would report them.
            next(iter(self._loader), None)
            warn_of_skipped(self._loader.skipped)

    def __len__(self) -> int:
        return self._samples

    def _take(self, indices: Sequence[int]) -> Batch:
        epoch = self._epoch.chosen
        if epoch is None:
            epoch = int(torch.randint(2**62, (), device="cpu"))
        numbers = [
            i + len(self) if -len(self) <= i < 0 else i for i in map(operator.index, indices)
        ]
        return self._loader._take(numbers, epoch, _turn())

    def __getitem__(self, index: int) -> Record:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Record]:
        """With `on_error="skip"`, those that can be read, which must be at least one."""
        try:
            batches = [self._take(indices)]
        except ShapeError:  # A collate function may yet pad them.
            batches = [self._take([index]) for index in indices]
        if not (samples := [own for one in batches for own in sample_fields(one, self._kinds)]):
            raise Error(f"no sample of this batch can be read: {batches[0].skipped[0].reason}")
        for batch in batches:
            warn_of_skipped(batch.skipped)
        return samples
