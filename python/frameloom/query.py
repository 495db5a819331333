"""Lazy queries over many videos."""

import copy
import functools
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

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
from frameloom.sources import Entry, Held, Source, anchored, entry_for, is_source, native
from frameloom.transforms import Step, TransformOptions, build_transform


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
    if values is None:
        return []
    rows = [values] if is_scalar(values) else list(values)
    return [rows] if not rows or is_scalar(rows[0]) else rows


class _Scan(NamedTuple):
    entries: list[Entry]
    sequence: bool
    fps: float | None
    folder: bytes

    def run(self) -> "_core.Query":
        entries = [native(anchored(entry, self.folder)) for entry in self.entries]
        return _core.scan(entries, self.sequence, self.fps)


class _Call(NamedTuple):
    """A call of `sample` or `transform`, with arguments that pickle."""

    method: str
    arguments: tuple[Any, ...]

    def apply(self, query: "_core.Query") -> "_core.Query":
        build = _build_sampling if self.method == "sample" else build_transform
        return getattr(query, self.method)(build(*self.arguments))


def _build_sampling(options: dict[str, Any]) -> "_core.Sampling":
    sampling = _core.Sampling()
    sampling.set_short(text(options["short"], "short"))
    for name, convert in [("clip", seconds), ("fps", real), ("every", seconds), ("frames", whole)]:
        if options[name] is not None:
            setattr(sampling, name, convert(options[name], name))
    if isinstance(start := options["start"], str):
        sampling.start_as(start)
    elif is_scalar(start):
        sampling.start_at(seconds(start, "start"))
    elif start is not None:
        sampling.start_each_at(start.tolist())
    for row in options["times"]:
        sampling.add_times(row)
    for row in options["indices"]:
        sampling.add_indices(row)
    return sampling


def _restore_query(scan: _Scan, calls: tuple[_Call, ...]) -> "Query":
    query = Query(scan.run(), scan, ())
    for call in calls:
        query = query._then(call)
    return query


class Query:
    """An immutable, lazy description of samples, which pickles. `frameloom.scan` starts one."""

    def __init__(self, query: "_core.Query", scan: _Scan, calls: tuple[_Call, ...]) -> None:
        self._query = query
        self._scan = scan
        self._calls = calls

    def _then(self, call: _Call) -> "Query":
        return Query(call.apply(self._query), self._scan, (*self._calls, call))

    def __reduce__(self) -> tuple[Any, ...]:
        scan = self._scan
        if not scan.sequence:
            # The items as they were found, whatever their folders hold by now.
            held = (entry for entry in scan.entries if isinstance(entry, Held))
            found = [os.fsencode(location) or next(held) for location in self._query.locations()]
            scan = scan._replace(entries=found)
        return _restore_query, (scan, self._calls)

    @property
    def media(self) -> list[str]:
        """The names of the items, in order."""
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
        options = {
            "clip": clip,
            "fps": fps,
            "start": start if start is None or is_scalar(start) else frame_times(start).copy(),
            "every": every,
            "short": short,
            "frames": frames,
            "times": [frame_times(row).copy() for row in _lists(times)],
            "indices": [frame_numbers(row).copy() for row in _lists(indices)],
        }
        return self._then(_Call("sample", (options,)))

    def transform(
        self, steps: Sequence[Step] | Step = (), **options: Unpack[TransformOptions]
    ) -> "Query":
        """Adds steps, as a list or as keywords, which apply in the order crop, resize, flip.

        `crop` is `(x1, y1, x2, y2)`, "random_resized", or "center" for the largest centred box
        with the shape of `resize`.
        `resize` is `(height, width)` or the short side's length, and `interpolation`
        "bilinear" or "bicubic". `normalize` is "imagenet", "clip" or `(mean, std)`. `augment` has
        the probabilities `flip_x` and `flip_y`, and a `seed`. `matrix` and `range` override the
        file's colour tags, and `hdr="keep"` leaves PQ and HLG as coded.
        """
        listed = [steps] if isinstance(steps, Step) else list(steps)
        return self._then(_Call("transform", copy.deepcopy((listed, options))))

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
        options = {
            "device": device,
            "dtype": dtype,
            "layout": layout,
            "shuffle": shuffle,
            "seed": seed,
        }
        options |= {
            "threads": threads,
            "prefetch": prefetch,
            "on_error": on_error,
            "decoder": decoder,
        }
        return Loader(loader, delivery, functools.partial(self._loader, array, batch, **options))


def scan(
    sources: Source | Iterable[Source], *, sequence: bool = False, fps: float | None = None
) -> Query:
    """A query over videos or images: a source, a tar file, a folder, a glob, or a list of those.

    Folders and URL prefixes are searched at any depth. Matches are sorted; a list keeps its order
    and may repeat a source. With `sequence`, each folder of numbered images is one video at `fps`.
    """
    listed: Any = [sources] if is_source(sources) else list(sources)  # type: ignore[arg-type]
    # What is listed twice is one source, whose samples can share their decoding.
    unique = {id(source): source for source in listed}
    entries = {key: entry_for(source) for key, source in unique.items()}
    rate = None if fps is None else real(fps, "fps")
    found = _Scan([entries[id(source)] for source in listed], bool(sequence), rate, os.getcwdb())
    return _restore_query(found, ())
