"""The six workloads: their footage and their requests."""

import os
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
# The build whose programs are timed, which should have the FFmpeg of the package that is imported.
PROGRAMS = Path(os.environ.get("FRAMELOOM_BUILD", BUILD)).resolve()
FRAMES = 600
FPS = 30
CLIP_FRAMES = 32
CLIP_FPS = 8
SIZE = (224, 224)


@dataclass(frozen=True)
class Workload:
    clips: bool
    height: int
    width: int
    gop: int
    # Requests for about a second of work at the limit.
    per_core: float
    per_gpu: int

    @property
    def name(self) -> str:
        kind = "clips" if self.clips else "frames"
        return f"{kind}-{self.height}p-gop{self.gop}"

    def encode(self, footage: Path, folder: Path) -> Path:
        """Loops and scales the footage. x264 always uses three B-frames, and no scene cuts."""
        path = folder / f"{footage.stem}-{self.height}p-gop{self.gop}.mp4"
        if not path.exists():
            filters = f"setpts=N/{FPS}/TB,scale={self.width}:{self.height}"
            x264 = f"keyint={self.gop}:min-keyint={self.gop}:scenecut=0:bframes=3:b-adapt=0"
            command = ["ffmpeg", "-v", "error", "-y", "-stream_loop", "-1", "-i", str(footage)]
            command += ["-an", "-vf", filters, "-r", str(FPS), "-frames:v", str(FRAMES)]
            command += ["-c:v", "libx264", "-x264-params", x264]
            subprocess.run([*command, "-f", "mp4", f"{path}.part"], check=True)
            os.replace(f"{path}.part", path)
        return path

    def requests(self, video: Path, count: int, folder: Path) -> list["Request"]:
        """Each request has a link of its own to the video, so that no two share any decoding."""
        offsets = [k * FPS // CLIP_FPS for k in range(CLIP_FRAMES)] if self.clips else [0]
        room = FRAMES - (CLIP_FRAMES * FPS // CLIP_FPS if self.clips else 0)
        draw = random.Random(count)
        # One start from each stratum, so that few requests already cost what many do on average.
        starts = [int((i + draw.random()) * room / count) for i in range(count)]
        draw.shuffle(starts)
        requests = []
        for i, start in enumerate(starts):
            link = folder / f"{self.name}-{i}.mp4"
            if not link.exists():
                link.symlink_to(video.resolve())
            requests.append(Request(str(link), [start + offset for offset in offsets]))
        return requests


@dataclass(frozen=True)
class Request:
    path: str
    frames: list[int]


WORKLOADS = [
    Workload(True, 1080, 1920, 250, 1, 35),
    Workload(True, 1080, 1920, 30, 2, 56),
    Workload(True, 320, 568, 250, 10, 190),
    Workload(False, 1080, 1920, 250, 2, 75),
    Workload(False, 1080, 1920, 30, 15, 520),
    Workload(False, 320, 568, 250, 19, 420),
]
