"""The changes that a project commits."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

import frameloom._core as _core
from frameloom.arguments import Duration, Location, real, seconds, text, whole
from frameloom.expressions import Expression, col, literal
from frameloom.layouts import Embeddings, Layout, LayoutName, id_of
from frameloom.models import Model, as_model, loaded_elsewhere, used_models
from frameloom.record import Record
from frameloom.tables import to_native
from frameloom.transforms import TransformOptions

Condition = Expression | str
OnRay = bool | Mapping[str, Any]
"""Whether the work runs on Ray, or the options of its tasks there."""


class Revision(str):
    """A revision's hash, with what is known of it as attributes.

    An edit gives `changes` and `left_out`; within `Project.commit` the hash is still empty. The log
    gives `message`, `time`, `number`, `parent`, `tags`, `changes` and `expired`.
    """

    @classmethod
    def from_json(cls, report: str) -> "Revision":
        """The revision that this JSON describes."""
        record = Record.from_json(report)
        revision = cls(record.revision)
        revision.__dict__ |= record
        return revision

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"no field {name!r}; there are {', '.join(self.__dict__)}")


class RowOptions(TypedDict, total=False):
    """The keywords that `append` and `import_annotations` share."""

    media: Location | None
    space: str | Sequence[int] | None
    model: str | None
    version: Any
    on_missing: str
    replace: bool


def _row_options(given: RowOptions) -> "_core.ImportOptions":
    if unknown := given.keys() - RowOptions.__optional_keys__:
        known = ", ".join(RowOptions.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; rows take {known}")
    options = _core.ImportOptions()
    options.media = os.fsencode(given.get("media") or "")
    space = given.get("space") or ""
    options.space = space if isinstance(space, str) else "x".join(map(str, space))
    options.model = text(given.get("model") or "", "model")
    options.version = "" if given.get("version") is None else str(given["version"])
    options.set_on_missing(text(given.get("on_missing", "raise"), "on_missing"))
    options.replace = bool(given.get("replace"))
    return options


def _workers(
    ray: OnRay, load_model: Callable[[], Model] | None = None, **defaults: Any
) -> "_core.Workers":
    if ray is False:
        return _core.Workers()
    from frameloom.on_ray import edits, task_options

    return edits.workers(defaults | task_options(ray), load_model)


class Editor:
    """Each call is all or nothing, and returns the revision that it made."""

    location: str

    @property
    def _editor(self) -> "_core.Editor":
        raise NotImplementedError

    def add_media(
        self,
        dataset: str,
        sources: Location | Iterable[Location],
        *,
        sequence: bool = False,
        fps: float | None = None,
        camera: Any = None,
        columns: Mapping[str, Any] | None = None,
        on_error: str = "raise",
        ray: OnRay = False,
    ) -> Revision:
        """Adds files, folders, globs or URLs, as `frameloom.scan` finds them, without copying.

        `camera` and `columns` are given to each of them. With `sequence`, each folder of numbered
        images is one video at `fps`. `on_error="skip"` leaves out the files that cannot be read.
        With `ray`, which may be a dict of Ray's task options, its workers index the files.
        """
        listed = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
        values = dict(columns or {}) | ({} if camera is None else {"camera": camera})
        if any(isinstance(value, Expression) for value in values.values()):
            raise TypeError("add_media() takes plain values; update() computes columns")
        report = self._editor.add_media(
            text(dataset, "dataset"),
            [os.fsencode(source) for source in listed],
            bool(sequence),
            None if fps is None else real(fps, "fps"),
            {name: literal(value) for name, value in values.items()},
            text(on_error, "on_error"),
            _workers(ray),
        )
        return Revision.from_json(report)

    def add_lerobot(
        self,
        dataset: str,
        root: Location,
        *,
        episodes: Iterable[int] | None = None,
        tolerance: Duration = 1e-4,
    ) -> Revision:
        """Adds the videos, steps and tasks of a LeRobot v3 dataset, for `timesteps` to read.

        Each step is tied to each camera's nearest frame, which must start within `tolerance`.
        """
        chosen = [] if episodes is None else [whole(number, "an episode") for number in episodes]
        if episodes is not None and not chosen:
            raise ValueError("episodes= needs at least one")
        arguments = os.fsencode(root), chosen, seconds(tolerance, "tolerance")
        return Revision.from_json(self._editor.add_lerobot(text(dataset, "dataset"), *arguments))

    def import_annotations(
        self,
        dataset: str,
        path: Location,
        format: str | None = None,
        *,
        collection: str | None = None,
        names: Iterable[str] | None = None,
        every: Duration | None = None,
        first_frame: int | None = None,
        **rows: Unpack[RowOptions],
    ) -> Revision:
        """Adds what a file or folder of labels holds, less the rows that are already there.

        `format` is "coco", "coco-vid", "tao", "youtube-vis", "mot", "yolo", "cvat", "srt", "vtt",
        "csv", "jsonl", "parquet" or "npy"; by default the file shows it. `collection` is where a
        table goes, `names` are the classes of MOT or YOLO, and `every` the time between the rows of
        a .npy file. `first_frame` is the number of a video's first frame, for COCO-VID or YOLO
        that does not show it. The other keywords are as for `append`.
        """
        options = _row_options(rows)
        options.format = text(format or "", "format")
        options.collection = text(collection or "", "collection")
        options.names = [text(name, "a class's name") for name in names or ()]
        if every is not None:
            options.every = seconds(every, "every")
        if first_frame is not None:
            options.first_frame = whole(first_frame, "first_frame")
        report = self._editor.import_annotations(
            text(dataset, "dataset"), os.fsencode(path), options
        )
        return Revision.from_json(report)

    def append(
        self, dataset: str, collection: str, table: Any, **rows: Unpack[RowOptions]
    ) -> Revision:
        """Adds the rows of an Arrow, pandas or Polars table, a dict of columns or a list of dicts.

        `media` is their source, or the folder of their sources. `space` is what their coordinates
        count: "pixels", "normalized", "stored", or the `(height, width)` of a copy. With `model`
        and `version` they are predictions. `on_missing="skip"` leaves out the rows of absent media
        or frames. `replace` first deletes what their sources have in the collection.
        """
        names = text(dataset, "dataset"), text(collection, "collection")
        return Revision.from_json(self._editor.append(*names, to_native(table), _row_options(rows)))

    def update(
        self, dataset: str, collection: str, values: Any, where: Condition | None = None
    ) -> Revision:
        """Sets columns, which may be new, where a condition holds.

        `values` maps columns to plain values or expressions. It may instead be a table, each of
        whose rows changes the stored row with the same key.
        """
        names = text(dataset, "dataset"), text(collection, "collection")
        if isinstance(values, Mapping):
            assigned = {name: literal(value) for name, value in values.items()}
            condition = None if where is None else col(where).native
            return Revision.from_json(self._editor.update(*names, assigned, condition))
        if where is not None:
            raise TypeError("where= goes with a dict of values; a table names its own rows")
        return Revision.from_json(self._editor.update_rows(*names, to_native(values)))

    def add_column(self, dataset: str, collection: str, name: str, values: Any) -> Revision:
        """From one value, an expression, or a value for each row of `table`, in that order."""
        if isinstance(values, str) or not hasattr(values, "__len__"):
            return self.update(dataset, collection, {name: values})
        names = text(dataset, "dataset"), text(collection, "collection")
        return Revision.from_json(self._editor.add_columns(*names, to_native({name: values})))

    def delete(self, dataset: str, collection: str, where: Condition) -> Revision:
        """A source takes all of its rows with it, and a track its objects. No file is touched."""
        names = text(dataset, "dataset"), text(collection, "collection")
        return Revision.from_json(self._editor.remove(*names, col(where).native))

    def relink(self, old: Location, new: Location) -> Revision:
        """Follows the sources at or under `old` to `new`, and checks that they are the same."""
        return Revision.from_json(self._editor.relink(os.fsencode(old), os.fsencode(new)))

    def compact(self) -> Revision:
        """Joins small files. No answer changes."""
        return Revision.from_json(self._editor.compact())

    def embed(
        self,
        dataset: str,
        model: Any = None,
        *,
        every: Duration | None = "1s",
        of: str = "frames",
        name: str | None = None,
        batch: int = 32,
        device: Any = None,
        on_error: str = "raise",
        ray: OnRay = False,
        **transform: Unpack[TransformOptions],
    ) -> Revision:
        """Embeds the frames, or with `of="captions"` the captions, that have no vector yet.

        `model` is a Hugging Face name or folder (by default SigLIP), a callable, or a `Model`.
        `name` is what its vectors are stored under. `every=None` takes all frames. Further keywords
        are as for `Query.transform`, and shape the pictures that a callable gets: 224 by 224 unless
        `resize` says otherwise. Work is committed as it goes, so a second call resumes it. With
        `ray`, as for `add_media`, the model runs on the workers' `device`, and there is one commit.
        """
        if of not in ("frames", "captions"):
            raise ValueError(f"of must be 'frames' or 'captions', not {of!r}")
        own = as_model(model, of_text=of == "captions", device=device if ray is False else None)
        if transform and own.recipe:
            raise TypeError(f"{own.name} has its own preprocessing, and takes no {min(transform)}=")
        own = dataclasses.replace(own, name=name or own.name, transform=own.transform | transform)
        on_gpus = {"num_gpus": 1} if str(device or own.device).startswith("cuda") else {}
        workers = _workers(ray, loaded_elsewhere(model, own, device), **on_gpus)
        report = self._editor.embed(
            text(dataset, "dataset"),
            (own if ray is False else dataclasses.replace(own, device="cpu")).native(),
            None if every is None else seconds(every, "every"),
            of == "captions",
            whole(batch, "batch"),
            text(on_error, "on_error"),
            workers,
        )
        revision = Revision.from_json(report)
        checked = revision.changes or ray is not False
        if not checked and used_models.get((self.location, own.name)) != own:
            self._editor.latest().check_model(own.native())
        used_models[self.location, own.name] = own
        return revision

    def build_index(self, dataset: str, model: str | None = None) -> Revision:
        """Builds what `search(approximate=True)` follows, for the embeddings that lack it."""
        names = text(dataset, "dataset"), text(model or "", "model")
        return Revision.from_json(self._editor.build_index(*names))

    def materialize(
        self,
        dataset: str,
        layout: Layout | Embeddings | None = None,
        *,
        where: Condition | None = None,
        on_error: str = "raise",
        threads: int | None = None,
        ray: OnRay = False,
    ) -> Revision:
        """Stores the sources that a layout lacks, or those of them that meet a condition.

        By default that is a transcode at full size. A call that is stopped commits nothing, and the
        next one takes up its work. `on_error="skip"` leaves out the sources that cannot be stored.
        With `ray`, as for `add_media`, its workers make the files.
        """
        if isinstance(layout, Embeddings):
            if where is not None or threads is not None:
                raise TypeError("embeddings take no where= or threads=")
            options: dict[str, Any] = {"on_error": on_error, "ray": ray} | layout.options
            return self.embed(dataset, layout.model, **options)
        if not isinstance(layout, Layout | None):
            raise TypeError(f"layout must be a frameloom.Layout, not {layout!r}")
        report = self._editor.materialize(
            text(dataset, "dataset"),
            (layout or Layout())._json,
            None if where is None else col(where).native,
            text(on_error, "on_error"),
            0 if threads is None else whole(threads, "threads"),
            _workers(ray),
        )
        return Revision.from_json(report)

    def rebuild_layout(self, dataset: str, layout: LayoutName) -> Revision:
        """Makes again the files that are damaged or missing, and crops whose boxes have changed."""
        report = self._editor.rebuild_layout(text(dataset, "dataset"), id_of(layout))
        return Revision.from_json(report)

    def drop_layout(self, dataset: str, layout: LayoutName) -> Revision:
        """Earlier revisions keep it, so its files go only once `gc(keep=)` has expired those."""
        return Revision.from_json(self._editor.drop_layout(text(dataset, "dataset"), id_of(layout)))
