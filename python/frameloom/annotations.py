"""The annotations of a batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import frameloom._core as _core
from frameloom.expressions import Expression, col
from frameloom.tables import to_pyarrow

KINDS = ("boxes", "masks", "keypoints", "captions")


def annotation_options(wanted: Any, interpolate: bool | None) -> "_core.AnnotationOptions":
    """From False, or any of: names of collections, "own", and conditions."""
    options = _core.AnnotationOptions()
    if interpolate is not None:
        options.interpolate = bool(interpolate)
    if wanted is None or wanted is True:
        return options
    parts = [wanted] if isinstance(wanted, str | Expression) else list(wanted or ())
    words = [part for part in parts if isinstance(part, str) and part.isidentifier()]
    options.own = "own" in words
    if (kinds := [word for word in words if word != "own"]) or not parts:
        options.kinds = kinds
    if conditions := [col(part).native for part in parts if not any(part is w for w in words)]:
        options.where = _core.Expression.call("and", conditions)
    return options


def kinds_asked(wanted: Any) -> Sequence[str]:
    """Those that a dataset's samples carry: none unless `annotations=` is given."""
    kinds = () if wanted is None else annotation_options(wanted, None).kinds
    return KINDS if kinds is None else kinds


class Annotations:
    """Flat arrays, with one row for each object in each frame, or for each caption.

    `sample` and `frame` are positions in the batch and the clip. `id` and `track_id` are -1 where
    there is none. Boxes have `xyxy`, `visibility` and `interpolated`; masks `data`; keypoints `xy`
    and `visible`; captions `last_frame`, `start` and `end`. Any stored column, such as `label`,
    `score` or `text`, is an attribute or an item too.
    """

    def __init__(self, fields: dict[str, Any], convert: Callable[[Any], Any]) -> None:
        self._read = fields.pop("columns")
        self._convert = convert
        self._count = count = len(fields["sample"])
        points = fields.pop("points", 0)
        shapes = {
            "xyxy": (4,),
            "data": fields.pop("size", ()),
            "xy": (points, 2),
            "visible": (points,),
        }
        for name, values in fields.items():
            flags = name in ("data", "interpolated")
            shaped = (values.view(np.bool_) if flags else values).reshape(
                count, *shapes.get(name, ())
            )
            self.__dict__[name] = convert(shaped)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, name: str) -> Any:
        if name not in self.__dict__:
            table = self._read([name])
            values = to_pyarrow(table).column(0).to_numpy().copy() if table else np.empty(0, object)
            numeric = values.dtype.kind in "bif"
            self.__dict__[name] = self._convert(values) if numeric else values
        return self.__dict__[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "_read" not in self.__dict__:
            raise AttributeError(name)
        try:
            return self[name]
        except ValueError as error:
            raise AttributeError(str(error)) from None

    def fields(self) -> dict[str, Any]:
        """Its arrays by name, with `label` and `score` or `text`, and other columns once read."""
        for name in ("text",) if "start" in self.__dict__ else ("label", "score"):
            getattr(self, name)
        own = ("_read", "_convert", "_count")
        return {name: values for name, values in self.__dict__.items() if name not in own}

    def __getstate__(self) -> dict[str, Any]:
        return self.fields() | {"_count": self._count}

    def __repr__(self) -> str:
        return f"Annotations({self._count} rows)"
