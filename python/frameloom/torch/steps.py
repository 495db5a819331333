"""A robot's steps as a torch dataset."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch.utils.data

from frameloom.batch import Batch
from frameloom.torch.datasets import Dataset


class StepDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """Steps by position, as dicts, from `Timesteps.to_dataset`. A batch is one plan a camera."""

    def __init__(
        self,
        cameras: Mapping[str, Dataset],
        join: Callable[[dict[str, Batch]], Mapping[str, Any]],
    ) -> None:
        self._cameras, self._join = cameras, join

    def __len__(self) -> int:
        return len(next(iter(self._cameras.values())))

    def set_epoch(self, epoch: int) -> None:
        """Makes random transforms the loader's in this epoch, in workers too."""
        for camera in self._cameras.values():
            camera.set_epoch(epoch)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        batch = self._join({name: own._take(indices) for name, own in self._cameras.items()})
        return [{name: own[row] for name, own in batch.items()} for row in range(len(indices))]
