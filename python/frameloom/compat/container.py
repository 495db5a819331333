"""Sources and times as libraries on libavformat have them."""

from fractions import Fraction

from frameloom.sources import Source
from frameloom.video import Video


class _HeldVideo(Video):
    """Can be read after its file is deleted, as programs expect of a temporary one."""

    _holds_file = True


def open_video(source: Source, stream: int | None = None) -> Video:
    """A path may follow "file:"."""
    if isinstance(source, str) and source.startswith("file:"):
        source = source.removeprefix("file:").removeprefix("//")
    return _HeldVideo(source, stream)


class Clock:
    """Each frame's seconds on the container's clock, rounded as TorchCodec rounds them."""

    def __init__(self, video: Video) -> None:
        (num, den), starts, durations = video._video.timestamps()
        self.time_base = Fraction(num, den)
        self.starts, self.durations = starts * float(num) / den, durations * float(num) / den
        self.ends = (starts + durations) * float(num) / den
        self.begin, self.end = float(self.starts[0]), float(self.ends[-1])
        self.rate = len(starts) / (self.end - self.begin)
