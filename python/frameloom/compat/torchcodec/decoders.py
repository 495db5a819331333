"""TorchCodec's decoder on a `Video`."""

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from frameloom.arguments import frame_numbers, frame_times
from frameloom.arrays import Delivery
from frameloom.compat.container import Clock, open_video
from frameloom.compat.torchcodec.frames import Frame, FrameBatch
from frameloom.compat.torchcodec.metadata import VideoStreamMetadata
from frameloom.compat.torchcodec.transforms import steps_for
from frameloom.errors import Error, MediaError
from frameloom.record import Record
from frameloom.sources import Source
from frameloom.transforms import build_transform

_Result = TypeVar("_Result")

_NO_SUCH_TRACK = ("is not a video track", "has no video track")


class _Unsaid(int):
    """Tells a default from the same number given."""


_UNSAID = _Unsaid(1)


class DecodeError(Error, RuntimeError):
    """A failure of input, I/O or device, for code that catches TorchCodec's RuntimeError."""


def _guarded(call: Callable[..., _Result], *arguments: Any) -> _Result:
    try:
        return call(*arguments)
    except Error as error:
        lacks_track = isinstance(error, MediaError) and str(error).endswith(_NO_SUCH_TRACK)
        raise (ValueError if lacks_track else DecodeError)(str(error)) from error


@dataclass(frozen=True)
class CpuFallbackStatus:
    """True if frames for a GPU are decoded in software."""

    reason: str | None = None
    status_known: bool = True

    def __bool__(self) -> bool:
        return self.reason is not None

    def __str__(self) -> str:
        return f"Fallback status: {self.reason or 'No fallback required'}"


class VideoDecoder:
    """One video track, with TorchCodec's arguments, methods, times and kinds of exception.

    Times are on the container's clock, so the first frame's need not be 0. Frames are always exact,
    so `seek_mode` and `custom_frame_mappings` change nothing. Any threads may share a decoder.
    Without `num_ffmpeg_threads` a batch that spans GOPs uses as many threads as torch does.
    """

    def __init__(
        self,
        source: Source | torch.Tensor,
        *,
        stream_index: int | None = None,
        dimension_order: str = "NCHW",
        num_ffmpeg_threads: int = _UNSAID,
        device: str | torch.device | None = None,
        seek_mode: str = "exact",
        transforms: Sequence[Any] | None = None,
        output_dtype: torch.dtype | str = torch.uint8,
        custom_frame_mappings: Any = None,
    ) -> None:
        for name, value, allowed in [
            ("seek_mode", seek_mode, ("exact", "approximate")),
            ("dimension_order", dimension_order, ("NCHW", "NHWC")),
            ("output_dtype", output_dtype, (torch.uint8, torch.float32, "auto")),
        ]:
            if value not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
        if custom_frame_mappings is not None and seek_mode == "approximate":
            raise ValueError("custom_frame_mappings does not go with seek_mode='approximate'")
        if num_ffmpeg_threads is None:
            raise ValueError("num_ffmpeg_threads must be an integer, not None")

        content = source.numpy().tobytes() if isinstance(source, torch.Tensor) else source
        video = _guarded(open_video, content, stream_index)
        self._video, info = video._video, video.info
        clock = Clock(video)
        self._starts, self._durations, self._ends = clock.starts, clock.durations, clock.ends
        self._begin, self._end = clock.begin, clock.end
        self.stream_index: int = info.stream
        header = partial(_guarded, self._video.header_json)
        self.metadata = VideoStreamMetadata.of(info, clock, header)

        steps = steps_for(transforms or (), info.height, info.width)
        self._transform = build_transform(steps, {"hdr": "keep"})
        if output_dtype == "auto":
            output_dtype = torch.float32 if info.bit_depth > 8 else torch.uint8
        place = torch.get_default_device() if device is None else torch.device(device)
        self._on_host = place.type == "cpu"
        # NumPy makes views in a fraction of torch's time, which shows on single small frames.
        array, name = ("numpy", "cpu") if self._on_host else ("torch", str(place))
        deliver = partial(_guarded, Delivery, array, name, output_dtype, "channels_last", "auto")
        self._delivery = self._side_by_side = deliver(num_ffmpeg_threads if self._on_host else 0)
        if self._on_host and num_ffmpeg_threads is _UNSAID:
            self._side_by_side = deliver(torch.get_num_threads())
        self._gop = info.frames / info.keyframes
        # As in TorchCodec, NCHW is a view of pixels whose channels are together.
        self._permutes = dimension_order == "NCHW"

    def __len__(self) -> int:
        return len(self._starts)

    @property
    def cpu_fallback(self) -> CpuFallbackStatus:
        """On a GPU, it decodes a frame to find out."""
        if self._on_host:
            return CpuFallbackStatus()
        stats = self._read(np.zeros(1, np.int64)).stats
        return CpuFallbackStatus(Record.from_json(stats.json()).fallback)

    def __getitem__(self, key: int | np.integer[Any] | slice) -> torch.Tensor:
        if isinstance(key, slice):
            return self._pixels(self._range(key))
        if not isinstance(key, numbers.Integral):
            raise TypeError(f"a decoder is indexed by an integer or a slice, not {type(key)}")
        return self._pixels(np.array([key], np.int64), 0)

    def get_frame_at(self, index: int) -> Frame:
        """Negative indices count from the end."""
        number = operator.index(index)
        data = self._pixels(np.array([number], np.int64), 0)
        return Frame(data, self._starts[number], self._durations[number])

    def get_frames_at(self, indices: torch.Tensor | Sequence[int]) -> FrameBatch:
        """In any order, with repeats."""
        return self._batch(
            frame_numbers(indices.long() if isinstance(indices, torch.Tensor) else indices)
        )

    def get_frames_in_range(self, start: int, stop: int, step: int = 1) -> FrameBatch:
        """The frames of the slice `start:stop:step`."""
        return self._batch(self._range(slice(start, stop, step)))

    def get_frame_played_at(self, seconds: float) -> Frame:
        """The first frame that ends after this time."""
        self._check_times(seconds, seconds, IndexError)
        ended = int(self._ends.searchsorted(float(seconds), "right"))
        return self.get_frame_at(ended)

    def get_frames_played_at(self, seconds: torch.Tensor | Sequence[float]) -> FrameBatch:
        """For each time, the last frame that starts at it or before."""
        times = frame_times(
            seconds.detach().double() if isinstance(seconds, torch.Tensor) else seconds
        )
        if len(times):
            self._check_times(times.min(), times.max(), RuntimeError)
        return self._batch(self._shown_at(times))

    def get_frames_played_in_range(
        self, start_seconds: float, stop_seconds: float, fps: float | None = None
    ) -> FrameBatch:
        """The frames shown from the start until before the stop.

        With `fps` they are repeated or dropped to give that rate, and have its times.
        """
        start, stop = float(start_seconds), float(stop_seconds)
        self._check_times(start, start, ValueError)
        if not start <= stop <= self._end:
            raise ValueError(f"stop_seconds must be from {start} to {self._end}, not {stop}")
        if fps is None or start == stop:
            first = self._shown_at(start)
            return self._batch(
                np.arange(first, first if start == stop else self._starts.searchsorted(stop))
            )
        fps = float(fps)
        if not 0 < fps < math.inf:
            raise RuntimeError(f"fps must be positive, not {fps}")
        times = start + np.arange(math.floor((stop - start) * fps + 0.5)) * (1 / fps)
        durations = torch.full(times.shape, 1 / fps, dtype=torch.float64, device="cpu")
        return FrameBatch(self._pixels(self._shown_at(times)), torch.from_numpy(times), durations)

    def get_all_frames(self, fps: float | None = None) -> FrameBatch:
        """The whole track, at its own rate or at `fps`."""
        return self.get_frames_played_in_range(self._begin, self._end, fps)

    def _check_times(self, least: float, most: float, error: type[Exception]) -> None:
        if not (self._begin <= least and most < self._end):
            outside = most if self._begin <= least else least
            raise error(f"{outside} s is not from {self._begin} s to before {self._end} s")

    def _shown_at(self, times: Any) -> Any:
        return self._starts.searchsorted(times, "right") - 1

    def _range(self, key: slice) -> NDArray[np.int64]:
        start, stop, step = key.indices(len(self))
        if step < 0:
            raise RuntimeError(f"a step must be positive, not {step}")
        return np.arange(start, stop, step, dtype=np.int64)

    def _read(self, indices: NDArray[np.int64]) -> Any:
        # Threads gain much on separate GOPs, and within one may cost more than they gain.
        spans_gops = len(indices) > 1 and np.ptp(indices) >= self._gop
        output = (self._side_by_side if spans_gops else self._delivery).output
        return _guarded(self._video.read, indices, self._transform, output)

    def _pixels(self, indices: NDArray[np.int64], part: Any = ...) -> torch.Tensor:
        data = self._delivery.wrap(self._read(indices).data)[part]
        if self._permutes:
            data = data.swapaxes(-1, -2).swapaxes(-2, -3)
        return torch.from_numpy(data) if self._on_host else data

    def _batch(self, indices: NDArray[np.int64]) -> FrameBatch:
        data = self._pixels(indices)
        starts, durations = self._starts[indices], self._durations[indices]
        return FrameBatch(data, torch.from_numpy(starts), torch.from_numpy(durations))
