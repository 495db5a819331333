"""Compressed video and images to model-ready tensors."""

import frameloom._core as _core
from frameloom.arrays import DLPackTensor
from frameloom.errors import DeviceError, Error, IoError, MediaError, ShapeError
from frameloom.loader import Batch, Explanation, Loader, Skipped
from frameloom.query import Query, scan
from frameloom.record import Record
from frameloom.transforms import (
    AspectCrop,
    CenterCrop,
    Crop,
    Flip,
    Normalize,
    RandomResizedCrop,
    Resize,
)
from frameloom.video import Frames, Planes, Video

__version__: str = _core.version()

__all__ = [
    "AspectCrop",
    "Batch",
    "CenterCrop",
    "Crop",
    "DLPackTensor",
    "DeviceError",
    "Error",
    "Explanation",
    "Flip",
    "Frames",
    "IoError",
    "Loader",
    "MediaError",
    "Normalize",
    "Planes",
    "Query",
    "RandomResizedCrop",
    "Record",
    "Resize",
    "ShapeError",
    "Skipped",
    "Video",
    "scan",
]
