"""Compressed video and images to model-ready tensors."""

import frameloom._arrow_first  # noqa: F401
import frameloom._core as _core
from frameloom.arrays import DLPackTensor
from frameloom.editing import Revision
from frameloom.errors import DataError, DeviceError, Error, IoError, MediaError, ShapeError
from frameloom.expressions import (
    Expression,
    boxes,
    captions,
    col,
    embeddings,
    frames,
    keypoints,
    labels,
    masks,
    media,
    outputs,
    tracks,
)
from frameloom.annotations import Annotations
from frameloom.batch import Batch, Skipped, replay
from frameloom.loader import Loader
from frameloom.manifest import Manifest
from frameloom.pictures import Explanation, Preview
from frameloom.models import Model
from frameloom.progress import show_progress
from frameloom.project import Project, Snapshot, Transaction
from frameloom.query import Query, scan
from frameloom.record import Record
from frameloom.tables import mask_pixels
from frameloom.steps import (
    Affine,
    BoxCrop,
    ColorJitter,
    Greyscale,
    Letterbox,
    Pad,
    RandomCrop,
    Resample,
    Reverse,
    Rotate90,
    Speed,
    TrackCrop,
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
    "DataError",
    "DeviceError",
    "Error",
    "Explanation",
    "Expression",
    "Flip",
    "Frames",
    "IoError",
    "Loader",
    "MediaError",
    "Model",
    "Normalize",
    "Planes",
    "Project",
    "Query",
    "RandomResizedCrop",
    "Record",
    "Resize",
    "Revision",
    "ShapeError",
    "Skipped",
    "Snapshot",
    "Transaction",
    "Video",
    "boxes",
    "captions",
    "col",
    "embeddings",
    "frames",
    "keypoints",
    "labels",
    "mask_pixels",
    "masks",
    "media",
    "outputs",
    "scan",
    "Affine",
    "BoxCrop",
    "ColorJitter",
    "Greyscale",
    "Letterbox",
    "Pad",
    "RandomCrop",
    "Resample",
    "Reverse",
    "Rotate90",
    "Speed",
    "TrackCrop",
    "Annotations",
    "Manifest",
    "Preview",
    "replay",
    "show_progress",
    "tracks",
]
