"""Mixed loading for many minutes. Fails if memory, descriptors or threads keep growing."""

import argparse
import contextlib
import ctypes
import gc
import itertools
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch

import frameloom as fl
from footprint import MB, gpu_bytes_outside_torch, host_bytes
from frameloom.compat.torchcodec import VideoDecoder
from wide_cases import FPS, X264, X265, Encoding, made

FRAMES = 90
ENCODINGS = [
    Encoding("a", (240, 426), FRAMES, f"{X264} -g 30"),
    Encoding("b", (360, 640), FRAMES, f"{X264} -bf 0", "mkv"),
    Encoding("c", (720, 1280), FRAMES, f"{X264} -g 30", "ts"),
    Encoding("d", (288, 352), FRAMES, f"{X265} -pix_fmt yuv420p10le -g 45"),
    Encoding("e", (320, 240), FRAMES, "-c:v libvpx-vp9 -deadline realtime", "webm"),
    Encoding("f", (240, 320), FRAMES, "-c:v libsvtav1 -preset 12"),
]
PARTS = 5
# The last part may exceed the second by so much. Pools fill during the first, and the idle
# decoders in them come and go with their threads.
ALLOWED = {"Host MB": 20, "Heap MB": 10, "GPU MB": 20, "Descriptors": 0, "Threads": 8}


def kinds_of_work(footage: Path, folder: Path, device: str) -> list[Callable[[int], object]]:
    """Each takes a seed."""
    videos = [encoding.encode(footage, folder) for encoding in ENCODINGS]
    stills = [
        made(folder / f"{i}.{suffix}", ["-ss", i, "-i", footage, "-frames:v", 1])
        for i, suffix in enumerate(["jpg", "jpg", "png", "jpg"])
    ]
    damaged, content = folder / "damaged.mp4", bytearray(videos[0].read_bytes())
    content[20_000:30_000] = bytes(10_000)
    damaged.write_bytes(content)
    project = fl.Project.create(folder / "project")
    project.add_media("d", videos)
    boxes = [
        {"media": video.name, "frame": i, "track_id": track, "x1": 10.0 + i, "y1": 20.0 * track}
        | {"x2": 100.0 + i, "y2": 20.0 * track + 90}
        for video, track, i in itertools.product(videos, range(3), range(FRAMES))
    ]
    project.append("d", "boxes", pa.Table.from_pylist(boxes))
    small = {"resize": (128, 128)}

    def load(query: fl.Query, seed: int, most: int = 100, **options: Any) -> list[Any]:
        loader = query.to_tensor(batch=4, device=device, seed=seed, **options)
        return [(batch.boxes, batch.manifest) for batch in itertools.islice(loader, most)]

    def scattered(seed: int) -> object:
        draw = random.Random(seed)
        size = (draw.randrange(16, 400), draw.randrange(16, 400))
        wanted = draw.sample(range(FRAMES), 4)
        return fl.Video(draw.choice(videos)).read(wanted, resize=size, device=device)

    def drop_in(seed: int) -> object:
        decoder = VideoDecoder(random.Random(seed).choice(videos), device=device)
        return [decoder[i].shape for i in range(seed % 40)]

    def tracks(seed: int) -> object:
        query = fl.Project.open(folder / "project").visual.where(f"tracks.track_id == {seed % 3}")
        query = query.sample(clip="1s", fps=4).transform(crop="track", **small)
        return fl.replay(load(query, seed)[0][1])

    def refused(seed: int) -> None:
        with contextlib.suppress(fl.MediaError):
            fl.Video(damaged).read(device=device)
            raise RuntimeError("the damaged file was read")

    def live(seed: int) -> object:
        with fl.live(videos[:2], device=device, **small) as channels:
            return len(list(itertools.islice(channels, FPS // 6)))

    every = fl.scan([*videos, damaged]).transform(**small)
    clips = every.sample(clip="1s", fps=8)
    photos = fl.scan(stills).transform([fl.RandomResizedCrop((128, 128))])
    return [
        scattered,
        drop_in,
        tracks,
        refused,
        live,
        lambda seed: load(clips, seed, shuffle=True, on_error="skip"),
        # Left part of the way through.
        lambda seed: load(every, seed, most=1 + seed % 30),
        lambda seed: load(photos, seed),
    ]


def heap_bytes() -> int:
    """What malloc has handed out. Resident memory also counts what glibc keeps for reuse."""

    class Counts(ctypes.Structure):
        _fields_ = (("values", ctypes.c_size_t * 10),)

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Counts
    _, _, _, _, mapped, _, _, in_arenas, _, _ = mallinfo().values
    return mapped + in_arenas


def usage(device: str) -> dict[str, float]:
    gc.collect()
    used = {
        "Host MB": host_bytes("VmRSS") / MB,
        "Heap MB": heap_bytes() / MB,
        "Descriptors": len(os.listdir("/proc/self/fd")),
        "Threads": len(os.listdir("/proc/self/task")),
    }
    if device != "cpu":
        used["GPU MB"] = (gpu_bytes_outside_torch(device) + torch.cuda.memory_reserved(device)) / MB
    return used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a video from which the inputs are encoded")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    medians, seeds = [], itertools.count()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FRAMELOOM_CACHE_DIR"] = f"{folder}/cache"
        kinds = kinds_of_work(options.footage, Path(folder), options.device)
        for part in range(1, PARTS + 1):
            samples, end = [], time.monotonic() + 60 * options.minutes / PARTS
            while time.monotonic() < end:
                seed = next(seeds)
                for work in kinds:
                    work(seed)
                samples.append(usage(options.device))
            medians.append({k: statistics.median(s[k] for s in samples) for k in samples[0]})
            figures = ", ".join(f"{name} {value:.0f}" for name, value in medians[-1].items())
            print(f"Part {part}, {len(samples)} rounds: {figures}", flush=True)
    if grown := [k for k in medians[0] if medians[-1][k] > medians[1][k] + ALLOWED[k]]:
        sys.exit(f"Still growing: {', '.join(grown)}")


if __name__ == "__main__":
    main()
