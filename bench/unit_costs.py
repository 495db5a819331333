"""What each clip of a large dataset costs in memory, storage and CPU time, apart from decoding.

The sources are links to one file. Each cost is the slope between a smaller and a larger project.
"""

import argparse
import itertools
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import frameloom as fl
from workloads import BUILD, CLIP_FPS, CLIP_FRAMES, SIZE, WORKLOADS

CLIP = {"clip": CLIP_FRAMES / CLIP_FPS, "fps": CLIP_FPS}
SPANS = 5
RANKS = 64
QUERIES = {
    "a clip that is a source": lambda visual: visual.sample(**CLIP),
    "a clip that is a caption's span": lambda visual: visual.each("captions").sample(**CLIP),
    "a source that is tiled": lambda visual: visual.sample(**CLIP, every=CLIP["clip"]),
    "a frame": lambda visual: visual,
}


def used() -> np.ndarray:
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return np.array([time.process_time(), int(peak) << 10])


def add(folder: Path) -> tuple[int, np.ndarray]:
    project = fl.Project.create(folder / "project")
    count = project.add_media("d", folder / "links").changes[0].rows
    spent = used()
    starts = np.tile(np.arange(SPANS) * CLIP["clip"], count)
    media = project.table("d", "media")["uri"].take(np.arange(count).repeat(SPANS))
    spans = {"media": media, "start": starts, "end": starts + CLIP["clip"]}
    project.append("d", "captions", spans | {"text": ["a clip"] * len(starts)})
    return count, spent


def begin(folder: Path, name: str) -> tuple[int, np.ndarray]:
    """One rank, from opening the project to its first batch."""
    query = QUERIES[name](fl.Project.open(folder / "project").visual).transform(resize=(8, 8))
    loader = query.to_numpy(shuffle=True, rank=0, world_size=RANKS, prefetch=1, threads=1)
    loader.state_dict()
    next(iter(loader))
    return len(query.media) if "tiled" in name else RANKS * len(loader), used()


def open_cold(folder: Path) -> float:
    """The seconds to plan a sample of a source whose index is in no cache."""
    query = fl.Project.open(folder / "project").visual.transform(resize=(8, 8))
    loader = query.sample(indices=[0]).to_numpy(shuffle=True, rank=0, world_size=1024)
    len(loader)
    start = time.process_time()
    samples = loader.explain().to_dict()["samples"]
    return (time.process_time() - start) / samples


def alone(work: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply(work, arguments)


def report(name: str, work: Callable[..., Any], folders: list[Path], *arguments: Any) -> None:
    (few, little), (many, much) = (alone(work, folder, *arguments) for folder in folders)
    seconds, memory = (much - little) / (many - few)
    print(f"{name}: {seconds * 1e6:.3g} us and {memory:.0f} bytes, up to {many}", flush=True)


def describe_videos(videos: list[Path], folder: Path) -> None:
    sizes = []
    for count, video in enumerate(videos, 1):
        loader = fl.scan([video] * 64).sample(**CLIP).transform(resize=SIZE).to_numpy()
        read = loader.explain().to_dict()["bytes"] / 64
        print(f"{video.name}: {video.stat().st_size} bytes, and at most {read:.0f} for a clip")
        fl.Project.create(own := folder / f"of-{count}").add_media("d", videos[:count])
        sizes.append(sum(file.stat().st_size for file in own.glob("data/*")))
    print("stored for each further source:", *(b - a for a, b in itertools.pairwise(sizes)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--sources", type=int, nargs=2, default=[20_000, 100_000])
    parser.add_argument("--cache", type=Path, default=BUILD / "workloads")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    videos = [workload.encode(options.footage, options.cache) for workload in WORKLOADS[:3]]
    with tempfile.TemporaryDirectory() as name:
        describe_videos(videos, Path(name))
        folders = [Path(name, str(count)) for count in options.sources]
        for folder, count in zip(folders, options.sources, strict=True):
            (folder / "links").mkdir(parents=True)
            for i in range(count):
                (folder / "links" / f"{i:011}.mp4").symlink_to(videos[2].resolve())
        report("add_media", add, folders)
        for query in QUERIES:
            report(query, begin, folders, query)
        print(f"opening a source from a cold index: {alone(open_cold, folders[1]) * 1e6:.3g} us")


if __name__ == "__main__":
    main()
