"""Lazy queries over files or a project."""

import copy
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypedDict, Unpack

import numpy as np

import frameloom._core as _core
from frameloom.annotations import annotation_options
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
from frameloom.budgets import FrameBudget
from frameloom.expressions import Expression, col
from frameloom.in_loader import InLoader, defaults_of
from frameloom.loader import Loader
from frameloom.models import Model, as_model, to_floats
from frameloom.pictures import Explanation, Preview
from frameloom.ranks import given_ranks
from frameloom.sources import Entry, Held, Source, anchored, entry_for, is_source, native
from frameloom.steps import Step
from frameloom.tables import to_pyarrow
from frameloom.transforms import TransformOptions, build_transform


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
    shuffle_window: int | None
    annotations: Any
    interpolate: bool | None
    format: str
    stem: Any
    lossy: bool | float | None
    drop_last: bool
    rank: int | None
    world_size: int | None


_LOADER_KEYWORDS = LoaderOptions.__optional_keys__


def _least_psnr(lossy: bool | float | None) -> float | None:
    if lossy is None or isinstance(lossy, bool | np.bool_):
        return 0.0 if lossy else None
    return real(lossy, "lossy") or None


def _lists(values: Any) -> list[Any]:
    """One list for all items, or one for each, as a list of lists."""
    if values is None:
        return []
    rows = [values] if is_scalar(values) else list(values)
    return [rows] if not rows or is_scalar(rows[0]) else rows


class _Origin(Protocol):
    """Where a query starts. It pickles."""

    def embedder(self, given: Model | None, name: str, recipe: str) -> Model:
        """The model of the embeddings with this name and recipe, which `given` must be."""

    def run(self) -> "_core.Query": ...

    def settled(self, query: "_core.Query") -> "_Origin":
        """One that gives the items that `query` has, whatever changes later."""


class _Scan(NamedTuple):
    entries: list[Entry]
    sequence: bool
    fps: float | None
    folder: bytes

    def run(self) -> "_core.Query":
        entries = [native(anchored(entry, self.folder)) for entry in self.entries]
        return _core.scan(entries, self.sequence, self.fps)

    def embedder(self, given: Model | None, name: str, recipe: str) -> Model:
        raise ValueError("search() is for queries over a project")

    def settled(self, query: "_core.Query") -> "_Scan":
        if self.sequence:
            return self
        held = (entry for entry in self.entries if isinstance(entry, Held))
        return self._replace(entries=[os.fsencode(at) or next(held) for at in query.locations()])


class _Call(NamedTuple):
    """A call of one of the query's methods, with arguments that pickle."""

    method: str
    arguments: tuple[Any, ...]

    def apply(self, query: "_core.Query") -> "_core.Query":
        if self.method == "sample":
            return query.sample(_build_sampling(*self.arguments))
        if self.method == "transform":
            return query.transform(build_transform(*self.arguments))
        if self.method == "split":
            return query.split(*self.arguments[1:])[self.arguments[0]]
        return getattr(query, self.method)(*map(_native, self.arguments))


def _native(argument: Any) -> Any:
    if isinstance(argument, list):
        return [_native(item) for item in argument]
    return argument.native if isinstance(argument, Expression) else argument


def _columns(given: tuple[Any, ...]) -> list[Expression]:
    listed = given[0] if len(given) == 1 and isinstance(given[0], list | tuple) else given
    return [col(column) for column in listed]


def _build_sampling(options: dict[str, Any]) -> "_core.Sampling":
    sampling = _core.Sampling()
    sampling.set_short(text(options["short"], "short"))
    if isinstance(options["frames"], FrameBudget):
        sampling.budget = options["frames"].native()
        options = options | {"frames": None}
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


def _restore_query(origin: _Origin, calls: tuple[_Call, ...]) -> "Query":
    query = Query(origin.run(), origin, ())
    for call in calls:
        query = query._then(call)
    return query


class Query:
    """An immutable, lazy description of samples, which pickles.

    `frameloom.scan` or a project's `visual` starts one. The methods from `where` to `split` need a
    project.
    """

    def __init__(self, query: "_core.Query", origin: _Origin, calls: tuple[_Call, ...]) -> None:
        self._query = query
        self._origin = origin
        self._calls = calls

    def _then(self, call: _Call) -> "Query":
        return Query(call.apply(self._query), self._origin, (*self._calls, call))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_query, (self._origin.settled(self._query), self._calls)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self._query.to_arrow().__arrow_c_stream__()

    @property
    def media(self) -> list[str]:
        """The names of the items' sources, in order."""
        return list(self._query.media())

    def where(self, condition: Expression | str) -> "Query":
        """Keeps what meets the condition. It applies before a search, wherever it is written."""
        return self._then(_Call("where", (col(condition),)))

    def search(
        self, like: Any, k: int = 1000, *, model: Any = None, approximate: bool = False
    ) -> "Query":
        """Keeps the `k` items most like a text, a picture or a vector, the best first.

        A picture is a `pathlib.Path`, a file's bytes, a PIL image or a uint8 array. `model` names
        the embeddings where there are several kinds, or is the callable or `Model` that made them.
        `approximate` uses the index of `Project.build_index`, and may miss some of the best.
        """
        is_text = isinstance(like, str)
        wording = like if is_text else ""
        given = None if isinstance(model, str | None) else as_model(model, of_text=is_text)
        record = self._query.model(given.name if given else model or "")
        is_picture = isinstance(like, os.PathLike | bytes) or hasattr(like, "convert")
        if is_text or is_picture or (len(np.shape(like)) == 3):
            own = self._origin.embedder(given, record.name, record.recipe)
            like = own.embed_text(like) if is_text else own.embed_picture(like)
        vector = to_floats(like)
        if vector.size not in vector.shape:
            raise ValueError(f"a search takes one vector, not shape {vector.shape}")
        arguments = vector.flatten(), whole(k, "k"), record.name, bool(approximate), wording
        return self._then(_Call("search", arguments))

    def each(self, collection: str) -> "Query":
        """Makes each item a row of this collection, instead of what the other calls imply."""
        return self._then(_Call("each", (text(collection, "collection"),)))

    def select(self, *columns: Expression | str) -> "Query":
        """Adds columns to `to_arrow()`, and to each batch's `columns`."""
        return self._then(_Call("select", (_columns(columns),)))

    def order_by(self, *columns: Expression | str, descending: bool = False) -> "Query":
        """Sorts the items. Equal ones keep their order, and nulls come last."""
        return self._then(_Call("order_by", (_columns(columns), bool(descending))))

    def limit(self, count: int) -> "Query":
        """Keeps the first `count` items."""
        return self._then(_Call("limit", (whole(count, "count"),)))

    def split(self, *shares: Any, seed: int = 0, by: str = "fingerprint") -> tuple["Query", ...]:
        """Disjoint parts with about these shares, such as `split(0.8, 0.2)`.

        Items stay together that agree in `by`: a column of the media, "media" for their source, or
        "item" for none. By default copies of a file stay together too.
        Adding data moves nothing from one part to another.
        """
        listed = shares[0] if len(shares) == 1 and not is_scalar(shares[0]) else shares
        arguments = [real(share, "a share") for share in listed], seed_bits(seed), text(by, "by")
        parts = range(len(self._query.split(*arguments)))
        return tuple(self._then(_Call("split", (part, *arguments))) for part in parts)

    def sample(
        self,
        *,
        clip: Duration | None = None,
        fps: float | None = None,
        start: Duration | Iterable[Duration] | None = None,
        every: Duration | None = None,
        short: str = "error",
        frames: int | FrameBudget | None = None,
        times: Iterable[Any] | None = None,
        indices: Iterable[Any] | None = None,
    ) -> "Query":
        """Chooses the frames of each item. Without it, every frame is a sample.

        Frame `k` of a `clip` is the one on screen at `start + k / fps`. `start` is "random" (the
        default), "grid" for a random multiple of `1 / fps`, "center", a time, or one time for each
        item. `every` tiles an item with clips, or without `clip` with single frames. `short` is
        "error", "skip", "pad" or "loop", for a clip that would run past its item's end. `frames`
        takes that many evenly spaced ones, or those of a `FrameBudget`. `times` and `indices` are
        one list for all items, or one list for each.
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
        """Adds steps, as a list or as keywords, which apply in the order crop, resize, augment.

        `crop` is `(x1, y1, x2, y2)`; "track" or "box", with a `margin` and a time to `smooth` over;
        "random", "random_resized", or "center" for the largest centred box with the shape of
        `resize`. `resize` is `(height, width)` or the short side's length, `letterbox` a size to
        fit and `fill`, and `interpolation` "bilinear" or "bicubic". `normalize` is "imagenet",
        "clip" or `(mean, std)`. `augment` has `flip_x`, `flip_y`, `rotate90`, `affine`,
        `color_jitter`, `greyscale`, `speed`, `reverse` and a `seed`. Boxes and masks with less than
        `min_visibility` left are dropped. `matrix` and `range` override the file's colour tags, and
        `hdr="keep"` leaves PQ and HLG as coded.
        """
        listed = [steps] if isinstance(steps, Step) else list(steps)
        return self._then(_Call("transform", copy.deepcopy((listed, options))))

    def count(self) -> int:
        """The number of samples, or over a project and before `sample`, that of items."""
        return int(self._query.count())

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with a row for each of what `count` counts. Nothing is decoded."""
        return to_pyarrow(self._query.to_arrow())

    def explain(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> Explanation:
        """The plan that `to_tensor` would follow with these arguments."""
        return self.to_dlpack(batch, **options).explain()

    def preview(
        self,
        samples: int = 4,
        frames: int = 4,
        *,
        shuffle: bool = False,
        seed: int = 0,
        annotations: Any = None,
    ) -> Preview:
        """A picture of the first samples beside their sources, with their annotations."""
        counts = whole(samples, "samples"), whole(frames, "frames")
        wanted = annotation_options(annotations, None)
        return Preview(self._query.preview(*counts, bool(shuffle), seed_bits(seed), wanted))

    def to_tensor(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> Loader:
        """An iterable of batches of torch tensors, which are safe to use on the current stream.

        `device` is "cpu", "pinned", "cuda" or "cuda:N". `dtype` is "uint8", "float16", "bfloat16"
        or "float32", and `layout` "channels_first" or "channels_last". `seed` decides the
        `shuffle` and every random choice; `threads` changes no result. `prefetch` bounds the
        batches in the making. `on_error="skip"` leaves out the samples that cannot be read, and
        lists them in `skipped`. On a GPU, `decoder="hybrid"` adds the CPU cores to NVDEC, and
        "software" uses them alone. `shuffle_window` shuffles groups of so many neighbouring
        samples, which share their decoding. `annotations` narrows those of each batch to some
        collections, to a condition, or to the item's "own". `interpolate` gives tracks boxes
        between their labelled ones. `format="yuv"` gives a `PlaneBatch`, and a `stem` from
        `frameloom.torch.fuse`, whose weights stay fixed, makes `data` its activations. `lossy`
        allows layouts that change pixels: any if it is True, or else those with so many dB.
        `drop_last` leaves out a short last batch. Under torchrun each rank gets its share of each
        epoch; `rank` and `world_size` choose that instead, and `world_size=1` takes everything.
        """
        return self._loader("torch", batch, **options)

    def to_numpy(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> Loader:
        """As `to_tensor`, with NumPy arrays and no need for torch."""
        return self._loader("numpy", batch, **options)

    def to_dlpack(self, batch: int = 1, **options: Unpack[LoaderOptions]) -> Loader:
        """As `to_tensor`, with a `DLPackTensor` for any other library."""
        return self._loader("dlpack", batch, **options)

    def to_ray(
        self,
        *,
        tasks: int | None = None,
        epoch: int = 0,
        ray: bool | Mapping[str, Any] = True,
        **options: Unpack[LoaderOptions],
    ) -> Any:
        """A `ray.data.Dataset` with a row for each sample. It needs the extra `frameloom[ray]`.

        Each of the `tasks` reads whole sources. `ray` has their options, such as `num_cpus`. Rows
        have `data`, `media`, `item`, `indices`, `times`, the selected columns, and the annotations
        that `annotations` asks for. Random choices are those of the loader's `epoch`.
        """
        from frameloom.on_ray.rows import to_ray

        return to_ray(self, tasks, epoch, ray, dict(options))

    def _loader(
        self,
        array: str,
        batch: int,
        *,
        device: Any = "cpu",
        dtype: Any = None,
        layout: str | None = None,
        shuffle: bool = False,
        seed: int = 0,
        threads: int | None = None,
        prefetch: int | None = None,
        on_error: str = "raise",
        decoder: str = "auto",
        shuffle_window: int | None = None,
        annotations: Any = None,
        interpolate: bool | None = None,
        format: str = "rgb",
        stem: Any = None,
        lossy: bool | float | None = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> Loader:
        options = {name: value for name, value in locals().items() if name in _LOADER_KEYWORDS}
        if stem is not None:
            dtype, layout = defaults_of(stem, dtype, layout)
        delivery = Delivery(array, device, dtype, layout or "channels_first", decoder, threads)
        layer = None if stem is None else InLoader(stem, delivery, layout)
        loader = self._query.to_tensor(
            whole(batch, "batch"),
            delivery.output,
            bool(shuffle),
            seed_bits(seed),
            0 if prefetch is None else whole(prefetch, "prefetch"),
            text(on_error, "on_error"),
            whole(shuffle_window or 0, "shuffle_window"),
            annotation_options(annotations, interpolate),
            text(format, "format"),
            layer and layer.native,
            _least_psnr(lossy),
            bool(drop_last),
        )
        remake = functools.partial(self._loader, array, batch, **options)
        return Loader(loader, delivery, remake, layer, given_ranks(rank, world_size))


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
