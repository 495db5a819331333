"""The inputs of wide.py, at their encoders' usual settings, and what is asked of each."""

import math
import os
import random
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from workloads import Request

FPS = 30
THUMBNAIL = (128, 224)
MODEL_SIZE = (224, 224)
# Every frame comes in batches of about this size, as the peers give single frames.
BATCH_PIXELS = 1 << 20


@dataclass(frozen=True)
class Case:
    """Frames as uint8 RGB, with every file opened in the time.

    The `way` is "read" for one call on one video, "stream" for all frames in batches, "load" for a
    sample of each file, and "first" for only the first batch of those.
    """

    source: str
    task: str
    way: str
    requests: list[Request]
    size: tuple[int, int] | None = None
    batch: int = 16
    # Whether Frameloom finds the index of an earlier scan in its cache.
    cached: bool = False
    # Whether the results of a GOP fit in the host memory that Frameloom's loader works ahead in.
    fits_ahead: bool = True

    @property
    def name(self) -> str:
        return f"{self.source}: {self.task}"

    @property
    def served(self) -> list[Request]:
        return self.requests[: self.batch] if self.way == "first" else self.requests


@dataclass(frozen=True)
class Encoding:
    name: str
    size: tuple[int, int]
    frames: int
    options: str
    suffix: str = "mp4"

    def encode(self, footage: Path, folder: Path) -> Path:
        filters = f"setpts=N/{FPS}/TB,scale={self.size[1]}:{self.size[0]}"
        arguments = ["-stream_loop", -1, "-i", footage, "-an", "-vf", filters, "-r", FPS]
        arguments += ["-frames:v", self.frames, *self.options.split()]
        return made(folder / f"{self.name.replace(' ', '-')}.{self.suffix}", arguments)


X264 = "-c:v libx264 -preset veryfast"
X265 = "-c:v libx265 -preset superfast -x265-params log-level=error"
ENCODINGS = [
    Encoding("H.264 240p", (240, 426), 1800, "-c:v libx264"),
    Encoding("H.264 480p no B", (480, 854), 600, f"{X264} -profile:v baseline -g 60"),
    Encoding("H.264 1080p", (1080, 1920), 280, X264),
    Encoding("H.264 4K no B", (2160, 3840), 60, f"{X264} -bf 0 -g 30"),
    Encoding("HEVC 720p", (720, 1280), 280, X265),
    Encoding("HEVC 4K 10-bit", (2160, 3840), 48, f"{X265} -pix_fmt yuv420p10le -g 30"),
    Encoding("VP9 720p", (720, 1280), 280, "-c:v libvpx-vp9 -deadline realtime -b:v 2M", "webm"),
    Encoding("AV1 1080p", (1080, 1920), 200, "-c:v libsvtav1 -preset 10"),
]
SHORT_FRAMES = 30


def made(path: Path, arguments: list[object]) -> Path:
    if not path.exists():
        part = path.with_name(f".{path.name}")
        command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments), str(part)]
        subprocess.run(command, check=True, env=os.environ | {"SVT_LOG": "1"})
        part.rename(path)
    return path


def spread(count: int, frames: int) -> list[int]:
    return [(2 * k + 1) * frames // (2 * count) for k in range(count)]


def short_files(footage: Path, folder: Path) -> list[Path]:
    """Ten copies of each of 100 sizes, shuffled."""
    draw = random.Random(0)
    sizes = [(120 + 4 * k, 160 + 2 * draw.randrange(240)) for k in range(100)]
    encodings = [Encoding(f"short {h}x{w}", (h, w), SHORT_FRAMES, X264) for h, w in sizes]
    paths = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for original in pool.map(lambda encoding: encoding.encode(footage, folder), encodings):
            for copy in range(10):
                paths.append(original.with_stem(f"{original.stem}-{copy}"))
                if not paths[-1].exists():
                    shutil.copy(original, paths[-1])
    draw.shuffle(paths)
    return paths


def of_one_file(source: str, path: Path, frames: int, batch: int = 0) -> Iterator[Case]:
    """With a `batch`, there are also the cases of every frame."""

    def wanted(indices: list[int]) -> list[Request]:
        return [Request(str(path), indices)]

    yield Case(source, "one frame", "read", wanted([frames * 3 // 7]))
    yield Case(source, "thumbnails", "read", wanted(spread(16, frames)), THUMBNAIL)
    if batch:
        everything = wanted(list(range(frames)))
        yield Case(source, "every frame", "stream", everything, batch=batch, fits_ahead=batch > 1)
        yield Case(source, "every frame, 224x224", "stream", everything, MODEL_SIZE)


def cases(footage: Path, folder: Path) -> Iterator[Case]:
    """Encodes into `folder` whatever is not there yet."""
    folder.mkdir(parents=True, exist_ok=True)
    for encoding in ENCODINGS:
        path = encoding.encode(footage, folder)
        batch = max(1, BATCH_PIXELS // math.prod(encoding.size))
        yield from of_one_file(encoding.name, path, encoding.frames, batch)

    minute, frames = ENCODINGS[0].encode(footage, folder), 120 * ENCODINGS[0].frames
    for source, suffix in [("Two hours, MP4", "mp4"), ("Two hours, Matroska", "mkv")]:
        path = made(folder / f"long.{suffix}", ["-stream_loop", 119, "-i", minute, "-c", "copy"])
        yield from of_one_file(source, path, frames)
    for case in of_one_file("Two hours, Matroska again", path, frames):
        yield replace(case, cached=True)

    paths = short_files(footage, folder)
    for task, way, count in [
        ("one frame", "load", 1),
        ("four frames", "load", 4),
        ("first batch", "first", 4),
    ]:
        requests = [Request(str(path), spread(count, SHORT_FRAMES)) for path in paths]
        yield Case("1,000 short files", task, way, requests, MODEL_SIZE)
