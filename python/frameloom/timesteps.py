"""Reading a robot's recordings step by step, from all of its cameras at once."""

import contextlib
import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

import frameloom._core as _core
from frameloom.arguments import Duration, frame_times, seconds, text, whole
from frameloom.batch import Batch
from frameloom.expressions import Expression, col
from frameloom.loader import Loader
from frameloom.models import Model
from frameloom.query import LoaderOptions, Query
from frameloom.steps import Step
from frameloom.tables import to_arrays
from frameloom.transforms import TransformOptions

if TYPE_CHECKING:
    from frameloom.project import Snapshot
    from frameloom.torch.steps import StepDataset


class StepBatch(dict[str, Any]):
    """The cameras, the columns and each NAME_is_pad, by LeRobot's names.

    `cameras` has each camera's whole `Batch`, with its frame numbers, annotations and manifest.
    """

    cameras: dict[str, Batch]


_TENSOR_TYPES = {"f": np.float32, "i": np.int64, "u": np.int64, "b": np.bool_}
"""By kind of number. LeRobot's tensors have these, whatever the files store."""


class _Selection:
    """The engine's steps, which pickle as the arguments that chose them."""

    def __init__(self, snapshot: "Snapshot", *arguments: Any) -> None:
        self._arguments = (snapshot, *arguments)
        *plain, where = arguments
        self.native = _core.Timesteps.open(
            snapshot._snapshot, *plain, None if where is None else where.native
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _Selection, self._arguments

    def join(self, cameras: dict[str, Batch]) -> StepBatch:
        first, *others = cameras.values()
        indices = first.columns["index"]
        if not all(np.array_equal(batch.columns["index"], indices) for batch in others):
            raise ValueError("the cameras are at different steps; set_epoch() puts them together")
        joined = StepBatch({name: batch.data for name, batch in cameras.items()})
        joined.cameras = cameras
        # A batch of no steps still has columns, with the shapes of some step's.
        table = self.native.columns(indices if len(indices) else np.array([self.native.index(0)]))
        for name, whole_column in to_arrays(table).items():
            values = whole_column[: len(indices)]
            if isinstance(values, np.ndarray) and first._array == "torch":
                values = first._beside(values.astype(_TENSOR_TYPES[values.dtype.kind], copy=False))
            joined[name] = values
        return joined


class _Camera(NamedTuple):
    """Where the query of one camera starts."""

    selection: _Selection
    name: str

    def run(self) -> "_core.Query":
        return self.selection.native.query(self.name)

    def embedder(self, given: Model | None, name: str, recipe: str) -> Model:
        raise ValueError("search() is not for the camera of timesteps")

    def settled(self, query: "_core.Query") -> "_Camera":
        return self


class StepLoader:
    """An iterable of `StepBatch`. Each pass is the next epoch. `cameras` has their loaders."""

    def __init__(self, selection: _Selection, cameras: dict[str, Loader]) -> None:
        self._selection = selection
        self.cameras = cameras

    def __len__(self) -> int:
        return len(next(iter(self.cameras.values())))

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch."""
        for loader in self.cameras.values():
            loader.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Where it is, after the last batch that it gave, as a dict that can be saved as JSON."""
        return {name: loader.state_dict() for name, loader in self.cameras.items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from there."""
        if state.keys() != self.cameras.keys():
            raise ValueError("this state is not of a loader with these cameras")
        for name, loader in self.cameras.items():
            loader.load_state_dict(state[name])

    def __iter__(self) -> Iterator[StepBatch]:
        return self._batches([iter(loader) for loader in self.cameras.values()])

    def _batches(self, passes: list[Any]) -> Iterator[StepBatch]:
        with contextlib.ExitStack() as stack:
            for one in passes:
                stack.callback(one.close)
            # Strict, so that every pass comes to its end.
            yield from map(self._join, zip(*passes, strict=True))

    def _join(self, batches: Sequence[Batch]) -> StepBatch:
        return self._selection.join(dict(zip(self.cameras, batches, strict=True)))


def _require_together(options: LoaderOptions) -> None:
    if options.get("shuffle_window") or options.get("on_error") == "skip":
        raise ValueError("shuffle_window= and on_error='skip' would part a step's cameras")


class Timesteps:
    """The steps of a LeRobot dataset, from `Project.timesteps`. It is immutable, and pickles.

    `cameras` has a `Query` for each camera, with an item for each step.
    """

    def __init__(
        self,
        snapshot: "Snapshot",
        dataset: str,
        offsets: Mapping[str, Iterable[Duration]],
        tolerance: Duration,
        cameras: Iterable[str] | str,
        where: Expression | str | None,
    ) -> None:
        self._selection = _Selection(
            snapshot,
            text(dataset, "dataset"),
            {
                text(name, "a key of offsets"): frame_times(own).tolist()
                for name, own in offsets.items()
            },
            seconds(tolerance, "tolerance"),
            [cameras] if isinstance(cameras, str) else [text(one, "a camera") for one in cameras],
            None if where is None else col(where),
        )
        starts = [_Camera(self._selection, name) for name in self._selection.native.cameras()]
        self.cameras = {start.name: Query(start.run(), start, ()) for start in starts}

    def __len__(self) -> int:
        return len(self._selection.native)

    def __repr__(self) -> str:
        return f"Timesteps({len(self)} steps of {', '.join(self.cameras)})"

    def transform(
        self,
        steps: Sequence[Step] | Step = (),
        *,
        camera: str | None = None,
        **options: Unpack[TransformOptions],
    ) -> "Timesteps":
        """As `Query.transform`, for one camera or for all."""
        if camera is not None and camera not in self.cameras:
            raise ValueError(f"there is no camera {camera!r}; there are {', '.join(self.cameras)}")
        changed = copy.copy(self)
        changed.cameras = {
            name: query.transform(steps, **options) if camera in (None, name) else query
            for name, query in self.cameras.items()
        }
        return changed

    def to_tensor(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> StepLoader:
        """As `Query.to_tensor`. Columns of numbers are float32 or int64 on the same device."""
        return self._loader(Query.to_tensor, batch, options)

    def to_numpy(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> StepLoader:
        """As `to_tensor`, with NumPy arrays and no need for torch."""
        return self._loader(Query.to_numpy, batch, options)

    def to_dlpack(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> StepLoader:
        """As `to_numpy`, with a `DLPackTensor` for each camera."""
        return self._loader(Query.to_dlpack, batch, options)

    def to_dataset(self, **options: Unpack[LoaderOptions]) -> "StepDataset":
        """A map-style dataset for a `DataLoader`, with `frameloom.torch.Dataset`'s keywords."""
        from frameloom.torch.datasets import Dataset
        from frameloom.torch.steps import StepDataset

        _require_together(options)
        cameras = {name: Dataset(query, **options) for name, query in self.cameras.items()}
        return StepDataset(cameras, self._selection.join)

    def _loader(
        self, make: Callable[..., Loader], batch: int, options: LoaderOptions
    ) -> StepLoader:
        _require_together(options)
        if threads := options.get("threads"):
            options["threads"] = math.ceil(whole(threads, "threads") / len(self.cameras))
        loaders = {name: make(query, batch, **options) for name, query in self.cameras.items()}
        return StepLoader(self._selection, loaders)
