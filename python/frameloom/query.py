"""Lazy queries over many videos."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict, Unpack

import frameloom._core as _core
from frameloom.arguments import (
    Duration,
    frame_numbers,
    frame_times,
    is_scalar,
    real,
    seconds,
    seed_bits,
    text,
    whole,
)
from frameloom.arrays import Delivery
from frameloom.loader import Explanation, Loader
from frameloom.transforms import Step, TransformOptions, build_transform

Location = str | os.PathLike[str]


class LoaderOptions(TypedDict, total=False):
    """The keywords of `Query.to_tensor`."""

    device: Any
    dtype: Any
    layout: str
    shuffle: bool
    seed: int
    threads: int | None
    prefetch: int | None
    on_error: str
    decoder: str


def _lists(values: Any) -> list[Any]:
    """One list for all items, or one for each, as a list of lists."""
    rows = [values] if is_scalar(values) else list(values)
    return [rows] if not rows or is_scalar(rows[0]) else rows


class Query:
    """An immutable, lazy description of samples. `frameloom.scan` starts one."""

    def __init__(self, query: "_core.Query") -> None:
        self._query = query

    @property
    def media(self) -> list[str]:
        """The paths of the items, in order."""
        return list(self._query.media())

    def sample(
        self,
        *,
        clip: Duration | None = None,
        fps: float | None = None,
        start: Duration | Iterable[Duration] | None = None,
        every: Duration | None = None,
        short: str = "error",
        frames: int | None = None,
        times: Iterable[Any] | None = None,
        indices: Iterable[Any] | None = None,
    ) -> "Query":
        """Chooses the frames of each item. Without it, every frame is a sample.

        Frame `k` of a `clip` is the one on screen at `start + k / fps`. `start` is "random" (the
        default), "center", a time, or one time for each item. `every` tiles an item with clips, or
        without `clip` with single frames. `short` is "error", "skip", "pad" or "loop", for a clip
        that would run past its item's end. `frames` takes that many evenly spaced ones. `times`
        and `indices` are one list for all items, or one list for each.
        """
        sampling = _core.Sampling()
        sampling.set_short(text(short, "short"))
        if clip is not None:
            sampling.clip = seconds(clip, "clip")
        if fps is not None:
            sampling.fps = real(fps, "fps")
        if every is not None:
            sampling.every = seconds(every, "every")
        if frames is not None:
            sampling.frames = whole(frames, "frames")
        if isinstance(start, str):
            sampling.start_as(start)
        elif is_scalar(start):
            sampling.start_at(seconds(start, "start"))
        elif start is not None:
            sampling.start_each_at(frame_times(start).tolist())
        for row in [] if times is None else _lists(times):
            sampling.add_times(frame_times(row))
        for row in [] if indices is None else _lists(indices):
            sampling.add_indices(frame_numbers(row))
        return Query(self._query.sample(sampling))

    def transform(
        self, steps: Sequence[Step] | Step = (), **options: Unpack[TransformOptions]
    ) -> "Query":
        """Adds steps, as a list or as keywords, which apply in the order crop, resize, flip.

        `crop` is `(x1, y1, x2, y2)`, or "center" for the largest centred box with the shape of
        `resize`. `resize` is `(height, width)` or the short side's length, and `interpolation`
        "bilinear" or "bicubic". `normalize` is "imagenet", "clip" or `(mean, std)`. `augment` has
        the probabilities `flip_x` and `flip_y`, and a `seed`. `matrix` and `range` override the
        file's colour tags, and `hdr="keep"` leaves PQ and HLG as coded.
        """
        return Query(self._query.transform(build_transform(steps, options)))

    def count(self) -> int:
        """The number of samples, with no decoding."""
        return int(self._query.count())

    def explain(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> Explanation:
        """The plan that `to_tensor` would follow with these arguments."""
        return self.to_dlpack(batch, **options).explain()

    def to_tensor(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> Loader:
        """An iterable of batches of torch tensors, which are safe to use on the current stream.

        `device` is "cpu", "pinned", "cuda" or "cuda:N". `dtype` is "uint8", "float16", "bfloat16"
        or "float32", and `layout` "channels_first" or "channels_last". `seed` decides the
        `shuffle` and every random choice; `threads` changes no result. `prefetch` bounds the
        batches in the making. `on_error="skip"` leaves out the samples that cannot be read, and
        lists them in `skipped`. On a GPU, `decoder="hybrid"` adds the CPU cores to NVDEC, and
        "software" uses them alone.
        """
        return self._loader("torch", batch, **options)

    def to_numpy(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> Loader:
        """As `to_tensor`, with NumPy arrays and no need for torch."""
        return self._loader("numpy", batch, **options)

    def to_dlpack(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> Loader:
        """As `to_tensor`, with a `DLPackTensor` for any other library."""
        return self._loader("dlpack", batch, **options)

    def _loader(
        self,
        array: str,
        batch: int,
        *,
        device: Any = "cpu",
        dtype: Any = None,
        layout: str = "channels_first",
        shuffle: bool = False,
        seed: int = 0,
        threads: int | None = None,
        prefetch: int | None = None,
        on_error: str = "raise",
        decoder: str = "auto",
    ) -> Loader:
        delivery = Delivery(array, device, dtype, layout, decoder, threads)
        loader = self._query.to_tensor(
            whole(batch, "batch"),
            delivery.output,
            bool(shuffle),
            seed_bits(seed),
            0 if prefetch is None else whole(prefetch, "prefetch"),
            text(on_error, "on_error"),
        )
        return Loader(loader, delivery)


def scan(sources: Location | Iterable[Location]) -> Query:
    """A query over a file, a folder, a glob, or a list of those.

    Folders are searched at any depth for video extensions. Matches are sorted; a list keeps its
    order and may repeat a file.
    """
    entries = [sources] if isinstance(sources, str | os.PathLike) else sources
    return Query(_core.scan([os.fsencode(entry) for entry in entries]))
