"""Reading frames from one video."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

import frameloom._core as _core
from frameloom.arguments import Duration, frame_numbers, frame_times, real, seconds, whole
from frameloom.arrays import Delivery
from frameloom.budgets import FrameBudget
from frameloom.errors import IoError
from frameloom.record import Record
from frameloom.sources import Entry, Source, anchored, entry_for, native
from frameloom.steps import Step
from frameloom.transforms import TransformOptions, build_transform


class Frames:
    """`data` is `[N, 3, H, W]`. `indices` and `times` are the source's own, one for each frame."""

    def __init__(self, frames: "_core.Frames", delivery: Delivery) -> None:
        self.data: Any = delivery.wrap(frames.data)
        self.indices: NDArray[np.int64] = frames.indices()
        self.times: NDArray[np.float64] = frames.times()
        self._stats: str = frames.stats.json()

    @cached_property
    def stats(self) -> Record:
        """What the read really took."""
        return Record.from_json(self._stats)

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.data.shape)}, {self.data.dtype})"


class Planes(Frames):
    """The decoder's own values, in stored orientation.

    `y`, `u` and `v` are `[N, height, width]` views of `data`, in which each row is one frame.
    """

    def __init__(self, planes: "_core.Planes", delivery: Delivery) -> None:
        super().__init__(planes, delivery)
        self.color = Record.from_json(planes.color_json)
        self.bit_depth: int = planes.bit_depth
        luma, chroma = planes.luma, planes.chroma
        u_start = luma[0] * luma[1]
        v_start = u_start + chroma[0] * chroma[1]
        self.y = self.data[:, :u_start].reshape(len(self), *luma)
        self.u = self.data[:, u_start:v_start].reshape(len(self), *chroma)
        self.v = self.data[:, v_start:].reshape(len(self), *chroma)
        self._description = planes.description()

    def kept_on(self, device: str) -> "_core.KeptFrames":
        """Room for these frames as a batch of planes."""
        return self._description.on(device)


class Video:
    """One video track or image with an exact index. It pickles, and any threads may read it."""

    _holds_file = False

    def __init__(
        self, source: Source, stream: int | None = None, *, fps: float | None = None
    ) -> None:
        """Opens a path, a URL, bytes, a file object, or a folder or glob of numbered images.

        `stream` is a track's position in its container, and `fps` the rate of numbered images.
        """
        track = None if stream is None else whole(stream, "stream")
        self._open(entry_for(source), track, None if fps is None else real(fps, "fps"))

    def _open(self, entry: Entry, stream: int | None, fps: float | None) -> None:
        self._video = _core.Video.open(native(entry), stream, fps, self._holds_file)
        self._arguments = (entry, os.getcwdb(), stream, fps)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments, self.info.bytes, len(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        (entry, folder, stream, fps), size, frames = state
        self._open(anchored(entry, folder), stream, fps)
        if (self.info.bytes, len(self)) != (size, frames):
            raise IoError(f"{self.info.source}: the source changed after it was pickled")

    def __len__(self) -> int:
        return len(self._video)

    @cached_property
    def info(self) -> Record:
        """The codec, size, duration, orientation, pixel aspect and colour tags."""
        return Record.from_json(self._video.info_json())

    @property
    def height(self) -> int:
        """In pixels, as shown."""
        return int(self.info.height)

    @property
    def width(self) -> int:
        """In pixels, as shown."""
        return int(self.info.width)

    @cached_property
    def times(self) -> NDArray[np.float64]:
        """When each frame appears, in seconds from the first."""
        times: NDArray[np.float64] = self._video.times()
        times.flags.writeable = False
        return times

    def __repr__(self) -> str:
        return f"Video({self.info.source!r}, {len(self)} frames of {self.height}x{self.width})"

    def read(
        self,
        indices: Iterable[int] | int | slice | FrameBudget | None = None,
        *,
        times: Iterable[Duration] | Duration | None = None,
        match: str = "shown",
        tolerance: Duration | None = None,
        transform: Sequence[Step] | Step = (),
        format: str = "rgb",
        device: Any = "cpu",
        dtype: Any = None,
        layout: str = "channels_first",
        array: str | None = None,
        decoder: str = "auto",
        threads: int | None = None,
        **options: Unpack[TransformOptions],
    ) -> Frames:
        """Reads frames by number, by a `FrameBudget` or by time; with none of them, every frame.

        A time means the frame on screen then, or with `match="nearest"` the one that starts
        closest to it. `tolerance` makes it an IndexError if that start is further away.
        `transform` and the remaining keywords are as for `Query.transform`, and `device`, `dtype`,
        `layout`, `decoder` and `threads` as for `Query.to_tensor`. `array` is "numpy", "torch" or
        "dlpack"; by default NumPy where it can hold the result. `format="yuv"` returns `Planes`.
        """
        wanted = self._frame_numbers(indices, times, match, tolerance)
        delivery = Delivery(array, device, dtype, layout, decoder, threads)
        if format == "rgb":
            steps = build_transform(transform, options)
            return Frames(self._video.read(wanted, steps, delivery.output), delivery)
        if format != "yuv":
            raise ValueError(f"format must be 'rgb' or 'yuv', not {format!r}")
        if transform or options or dtype is not None or array == "dlpack":
            raise ValueError("format='yuv' takes no transform or dtype, and gives NumPy or torch")
        return Planes(self._video.read_planes(wanted, delivery.output), delivery)

    def metadata_for(self, indices: Iterable[int]) -> dict[str, Any]:
        """The `video_metadata` of these frames, for a video processor of transformers."""
        return {
            "total_num_frames": len(self),
            "fps": self.info.fps,
            "duration": self.info.duration,
            "height": self.height,
            "width": self.width,
            "frames_indices": frame_numbers(indices).tolist(),
            "video_backend": "frameloom",
        }

    def _frame_numbers(
        self, indices: Any, times: Any, match: str, tolerance: Duration | None
    ) -> NDArray[np.int64]:
        if match not in ("shown", "nearest"):
            raise ValueError(f"match must be 'shown' or 'nearest', not {match!r}")
        if times is None:
            if match != "shown" or tolerance is not None:
                raise ValueError("match= and tolerance= go with times=")
            if isinstance(indices, FrameBudget):
                return frame_numbers(self._video.indices_for(indices.native()))
            if indices is None or isinstance(indices, slice):
                return np.arange(*(indices or slice(None)).indices(len(self)), dtype=np.int64)
            return frame_numbers(indices)
        if indices is not None:
            raise ValueError("give indices or times=, not both")
        limit = None if tolerance is None else seconds(tolerance, "tolerance")
        found: NDArray[np.int64] = self._video.indices_at(
            frame_times(times), match == "nearest", limit
        )
        return found
