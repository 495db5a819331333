"""What a loader gives."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import frameloom._core as _core
from frameloom.annotations import KINDS, Annotations
from frameloom.arguments import Location
from frameloom.arrays import Delivery
from frameloom.in_loader import InLoader
from frameloom.manifest import Manifest
from frameloom.planes import KeptPlanes
from frameloom.record import Record
from frameloom.sources import Source, entry_for, native
from frameloom.tables import Columns, to_native, to_pyarrow

_LOCAL = ("_native", "_beside", "_prepared")
"""What a pickle leaves out."""


class Skipped(NamedTuple):
    """A sample that was left out."""

    media: str
    reason: str


def warn_of_skipped(skipped: Iterable[Skipped]) -> None:
    """For results that have no place to list them."""
    for reason in dict.fromkeys(entry.reason for entry in skipped):
        warnings.warn(f"skipped {reason}", RuntimeWarning, stacklevel=3)


def _flat(values: Any, dtype: Any) -> NDArray[Any]:
    if hasattr(values, "detach"):
        values = values.detach().cpu().double()
    return np.ascontiguousarray(() if values is None else values, dtype).ravel()


class Batch:
    """`data` is `[B, T, 3, H, W]`, or `[B, 3, H, W]` for single frames.

    `media` names each sample's source. `indices` and `times` are `[B, T]` or `[B]`, in the sources'
    own frame numbers and seconds. `skipped` is what was left out since the batch before.
    `columns` has what the query selected, and a search's `score`. `track_ids` is None unless the
    items are tracks or objects. Annotations and the manifest are worked out when first read.
    """

    def __init__(self, batch: "_core.Batch", delivery: Delivery) -> None:
        self.data: Any = delivery.wrap(batch.data)
        samples = batch.shape
        self.media: list[str] = batch.media()
        self.indices: NDArray[np.int64] = batch.indices().reshape(samples)
        self.times: NDArray[np.float64] = batch.times().reshape(samples)
        tracks = batch.track_ids()
        self.track_ids: NDArray[np.int64] | None = tracks if len(tracks) else None
        self.columns = Columns.of(batch.columns())
        self.skipped = [Skipped(*entry) for entry in batch.skipped()]
        batch.release_data()
        self._native = batch
        self._array = delivery.array
        self._beside = delivery.placer(self.data)

    @cached_property
    def _stats(self) -> str:
        return str(self._native.stats.json())

    @cached_property
    def stats(self) -> Record:
        """What the batch really took."""
        return Record.from_json(self._stats)

    @cached_property
    def boxes(self) -> Annotations:
        """The boxes of the batch's frames, moved with the pixels."""
        return Annotations(self._native.annotations("boxes"), self._beside)

    @cached_property
    def masks(self) -> Annotations:
        """The masks of the batch's frames, moved with the pixels."""
        return Annotations(self._native.annotations("masks"), self._beside)

    @cached_property
    def keypoints(self) -> Annotations:
        """The keypoints of the batch's frames, moved with the pixels."""
        return Annotations(self._native.annotations("keypoints"), self._beside)

    @cached_property
    def captions(self) -> Annotations:
        """The captions that overlap the batch's samples."""
        return Annotations(self._native.annotations("captions"), self._beside)

    @cached_property
    def manifest(self) -> Manifest:
        """What `replay` needs to make this batch again."""
        manifest = Manifest.parse(self._native.manifest())
        manifest["output"]["array"] = self._array
        return manifest

    def to_source(
        self,
        sample: Any,
        frame: Any = None,
        *,
        xyxy: Any = None,
        xy: Any = None,
        visible: Any = None,
        masks: Any = None,
        **columns: Any,
    ) -> Any:
        """Takes predictions in this batch's pixels back to their sources, as a `pyarrow.Table`.

        `sample` and `frame` are each row's positions in the batch and the clip. `xyxy` is `[N, 4]`,
        `xy` `[N, K, 2]`, `visible` `[N, K]` and `masks` `[N, H, W]` of bool. Other keywords become
        columns. The result is ready for `Project.append(..., model=)`.
        """
        samples = _flat(sample, np.int64)
        if frame is None and self.indices.ndim > 1 and self.indices.shape[1] > 1:
            raise ValueError("this batch has clips, so each prediction needs its frame")
        if masks is not None and "float" in str(getattr(masks, "dtype", "")):
            raise TypeError("masks must be bool; compare them with a threshold first")
        media, frames, boxes, points, flags, runs = self._native.to_source(
            samples,
            np.zeros_like(samples) if frame is None else _flat(frame, np.int64),
            _flat(xyxy, np.float64),
            _flat(xy, np.float64),
            _flat(visible, np.int8),
            _flat(masks.cpu().numpy() if hasattr(masks, "cpu") else masks, np.uint8),
        )
        table = {"media": media, "frame": frames}
        if xyxy is not None:
            table |= zip(("x1", "y1", "x2", "y2"), boxes.reshape(-1, 4).T, strict=True)
        if len(points):
            table |= {
                "xy": points.reshape(len(frames), -1),
                "visible": flags.reshape(len(frames), -1),
            }
        if masks is not None:
            table["rle"] = runs
        return to_pyarrow(to_native(table | columns))

    def __getstate__(self) -> dict[str, Any]:
        for name in (*KINDS, "manifest", "_stats") if "_native" in self.__dict__ else ():
            getattr(self, name)
        return {name: v for name, v in self.__dict__.items() if name not in _LOCAL}

    def __len__(self) -> int:
        return len(self.media)

    def __repr__(self) -> str:
        return f"Batch({list(self.data.shape)}, {self.data.dtype})"


class PlaneBatch(Batch, KeptPlanes):
    """A batch of `format="yuv"`: `data` is bytes, and the query's transform is not yet applied.

    `y`, `uv` and the other fields of planes cover the whole batch where its samples agree, and
    `planes` has them for each sample. Annotations are where the transform puts them.
    """

    def __init__(self, batch: "_core.Batch", delivery: Delivery, kept: "_core.KeptFrames") -> None:
        Batch.__init__(self, batch, delivery)
        frames = np.arange(self.indices.size).reshape(self.indices.shape)
        KeptPlanes.__init__(self, self.data, kept, frames)

    @property
    def planes(self) -> list[KeptPlanes]:
        """The planes of each sample."""
        return [self._sample(position) for position in range(len(self))]

    def __repr__(self) -> str:
        return f"PlaneBatch({list(self.indices.shape)}, {self.data.shape[0]} bytes)"


def wrap_batch(native: "_core.Batch", delivery: Delivery, layer: InLoader | None) -> Batch:
    if (kept := native.planes()) is not None:
        return PlaneBatch(native, delivery, kept)
    batch = Batch(native, delivery)
    if layer is not None:
        batch.data = layer.finish(batch.data)
    return batch


def replay(
    manifest: Mapping[str, Any] | Location,
    *,
    device: Any = None,
    array: str | None = None,
    project: Location | None = None,
    sources: Mapping[str, Source] | None = None,
    stem: Any = None,
) -> Batch:
    """Makes a batch again from its manifest, or from a JSON file of that.

    The pixels are the same bit for bit on the same kind of device. `project` is where the project
    has moved to. `sources` gives, by name, those of a scan that have moved, came as bytes or need a
    signed URL. A source that has changed is an IoError. `stem` is that of a loader that had one.
    """
    manifest = Manifest.read(manifest)
    output = manifest["output"]
    recorded = output.get("array")
    delivery = Delivery(
        array or (None if device is not None and recorded == "numpy" else recorded),
        output["device"] if device is None else device,
        output["dtype"],
        "channels_first",
        "auto",
        None,
    )
    entries = {name: native(entry_for(source)) for name, source in (sources or {}).items()}
    layer = None if stem is None else InLoader(stem, delivery, output.get("layout"))
    made = _core.replay(
        json.dumps(manifest),
        delivery.output,
        os.fsencode(project or ""),
        entries,
        layer and layer.native,
    )
    return wrap_batch(made, delivery, layer)
