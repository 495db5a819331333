"""A track's description under TorchCodec's names."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any

from frameloom.compat.container import Clock
from frameloom.record import Record


@dataclass(repr=False)
class VideoStreamMetadata:
    """The fields down to `pixel_format` are the header's claims. The rest are exact."""

    duration_seconds_from_header: float | None
    begin_stream_seconds_from_header: float | None
    num_frames_from_header: int | None
    average_fps_from_header: float | None
    bit_rate: float | None
    pixel_aspect_ratio: Fraction | None
    rotation: float | None
    color_primaries: str | None
    color_space: str | None
    color_transfer_characteristic: str | None
    pixel_format: str | None

    codec: str
    time_base: Fraction
    stream_index: int
    media_type: str
    width: int
    height: int
    begin_stream_seconds_from_content: float
    end_stream_seconds_from_content: float
    num_frames_from_content: int
    duration_seconds: float
    begin_stream_seconds: float
    end_stream_seconds: float
    num_frames: int
    average_fps: float

    @classmethod
    def of(cls, info: Record, clock: Clock, header: Callable[[], str]) -> "VideoStreamMetadata":
        """`header` costs more than opening the video, so it is called only for its own fields."""
        made = cls.__new__(cls)
        made.__dict__["_header"] = header
        made.codec, made.time_base = info.codec, clock.time_base
        made.stream_index, made.media_type = info.stream, "video"
        made.width, made.height = info.width, info.height
        made.begin_stream_seconds = made.begin_stream_seconds_from_content = clock.begin
        made.end_stream_seconds = made.end_stream_seconds_from_content = clock.end
        made.num_frames = made.num_frames_from_content = info.frames
        made.duration_seconds, made.average_fps = clock.end - clock.begin, clock.rate
        return made

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__ or "_header" not in self.__dict__:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        header = Record.from_json(self._header())
        claims = {
            "duration_seconds_from_header": header.duration,
            "begin_stream_seconds_from_header": header.start,
            "num_frames_from_header": header.frames,
            "average_fps_from_header": header.fps,
            "bit_rate": header.bit_rate,
            "pixel_aspect_ratio": Fraction(*header.pixel_aspect)
            if header.pixel_aspect[1]
            else None,
            "rotation": header.rotation,
            "color_primaries": header.primaries,
            "color_space": header.matrix,
            "color_transfer_characteristic": header.transfer,
            "pixel_format": header.pixel_format,
        }
        self.__dict__ = claims | self.__dict__  # What a caller has assigned stays.
        return self.__dict__[name]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        lines = (f"  {name}: {value}\n" for name, value in self.__getstate__().items())
        return f"{type(self).__name__}:\n{''.join(lines)}"
