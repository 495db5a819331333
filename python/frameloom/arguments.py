"""Python's many spellings of a value, reduced to the one that the engine takes."""

import numbers
import operator
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import frameloom._core as _core

Duration = float | str
Location = str | os.PathLike[str]


def whole(value: Any, name: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    if abs(number) >= 2**31:
        raise ValueError(f"{name} is too large: {number}")
    return number


def real(value: Any, name: str) -> float:
    if isinstance(value, bool | str) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def seed_bits(value: Any) -> int:
    return operator.index(value) % 2**64


def seconds(value: Any, name: str) -> float:
    return float(_core.parse_duration(value)) if isinstance(value, str) else real(value, name)


def text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value


def is_scalar(value: Any) -> bool:
    return isinstance(value, str | numbers.Number) or getattr(value, "ndim", None) == 0


def _flat(values: Any, name: str) -> NDArray[Any]:
    if hasattr(values, "cpu"):
        values = values.cpu()
    ready = type(values) is list or hasattr(values, "shape")
    if not ready and isinstance(values, Iterable) and not is_scalar(values):
        values = list(values)
    array = np.atleast_1d(values)
    if array.ndim != 1:
        raise ValueError(f"{name} must be a flat list, not one of shape {array.shape}")
    return array


def frame_numbers(values: Any) -> NDArray[np.int64]:
    array = _flat(values, "indices")
    huge = array.dtype.kind in "uO" and all(isinstance(n, numbers.Integral) for n in array)
    if huge and any(abs(int(number)) >= 2**63 for number in array):
        raise IndexError("a frame number is outside the video")
    if array.size and array.dtype.kind not in "iu" and not huge:
        raise TypeError(f"indices must be integers, not {array.dtype}; times= takes seconds")
    return np.ascontiguousarray(array, dtype=np.int64)


def frame_times(values: Any) -> NDArray[np.float64]:
    array = _flat(values, "times")
    if array.dtype.kind not in "iuf":
        array = np.array([seconds(value, "a time") for value in array.tolist()])
    return np.ascontiguousarray(array, dtype=np.float64)
