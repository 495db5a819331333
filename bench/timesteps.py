"""A shuffled read of a LeRobot dataset, against the same samples through TorchCodec."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader
from torchcodec.decoders import VideoDecoder

import frameloom as fl
from robot import FRAMES, encode
from timing import rates, seconds
from workloads import BUILD

sys.path.append(str(BUILD.parent / "tests" / "python"))
from recordings import VIDEO_PATH, write_recording

CAMERAS = ["observation.images.top", "observation.images.wrist"]
EPISODES, EPISODES_PER_FILE = 64, 4
LENGTH = FRAMES // EPISODES_PER_FILE
ACTIONS = range(16)


class ThroughTorchCodec(torch.utils.data.Dataset):
    """What LeRobot does for a step, with its decoders kept open and its columns in memory."""

    def __init__(self, root: Path, steps: dict[str, Any], around: list[int]) -> None:
        self.root, self.steps, self.around = root, steps, around
        self.decoder = cache(self.open)

    def open(self, camera: str, file: int) -> VideoDecoder:
        name = VIDEO_PATH.format(video_key=camera, chunk_index=file // 2, file_index=file % 2)
        return VideoDecoder(self.root / name, seek_mode="approximate")

    def __len__(self) -> int:
        return len(self.steps["index"])

    def __getitem__(self, index: int) -> dict[str, Any]:
        first = index - index % LENGTH
        item = {name: column[index] for name, column in self.steps.items()}
        for name, around in [*((camera, self.around) for camera in CAMERAS), ("action", ACTIONS)]:
            wanted = index + np.array(around)
            reached = wanted.clip(first, first + LENGTH - 1)
            item[f"{name}_is_pad"] = reached != wanted
            if name not in CAMERAS:
                item[name] = self.steps[name][reached]
                continue
            decoder = self.decoder(name, index // FRAMES)
            item[name] = decoder.get_frames_at((reached % FRAMES).tolist()).data
        return item


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--offsets", type=int, nargs="+", default=[-1, 0], help="in steps")
    parser.add_argument("--dtype", default="float32", choices=["float32", "uint8"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--every", type=int, default=5, help="an epoch has one step in so many")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder), encode(options.footage), options)


def compare(folder: Path, video: Path, options: Any) -> None:
    root, fps = folder / "recording", fl.Video(video).info.fps
    files = dict.fromkeys(CAMERAS, EPISODES_PER_FILE)
    steps = write_recording(
        root, [LENGTH] * EPISODES, files, lambda path, *_: shutil.copy(video, path), fps
    )
    project = fl.Project.create(folder / "project")
    project.add_lerobot("robot", root)
    offsets = dict.fromkeys(CAMERAS, options.offsets) | {"action": ACTIONS}
    timesteps = project.timesteps(
        "robot",
        {name: np.array(own) / fps for name, own in offsets.items()},
        where=f"index % {options.every} == 0",
    )

    def consume(batches: Iterable[Any]) -> None:
        for batch in batches:
            for camera in CAMERAS:
                pixels = batch[camera].to(options.device)
                # Bytes are cheaper to collate and to send, so TorchCodec's become floats last.
                if pixels.dtype == torch.uint8 and options.dtype == "float32":
                    pixels.float().div_(255)
        if options.device != "cpu":
            torch.cuda.synchronize()

    cores = len(os.sched_getaffinity(0))
    torch.set_num_threads(1)
    chosen = np.random.default_rng(0).permutation(np.arange(0, len(steps["index"]), options.every))
    batches = [
        chosen[at : at + options.batch].tolist() for at in range(0, len(chosen), options.batch)
    ]
    datasets = [ThroughTorchCodec(root, steps, options.offsets) for _ in range(cores + 1)]
    workers = DataLoader(
        datasets[-1], batch_sampler=batches, num_workers=cores, persistent_workers=True
    )
    threads = [DataLoader(datasets[i], batch_sampler=batches[i::cores]) for i in range(cores)]
    ours = timesteps.to_tensor(
        options.batch, shuffle=True, dtype=options.dtype, device=options.device
    )

    with ThreadPoolExecutor(cores) as pool:
        works = {
            "TorchCodec in a DataLoader": lambda: consume(workers),
            "TorchCodec in threads": lambda: list(pool.map(consume, threads)),
            "Frameloom": lambda: consume(ours),
        }
        timers = {name: partial(seconds, work) for name, work in works.items()}
        rates(timers, len(chosen), 1)  # Starts the workers and opens the files.
        rate = rates(timers, len(chosen), options.rounds)
    print(f"Steps a second, {cores} cores, frames at {options.offsets}, {options.dtype}")
    for name, own in rate.items():
        print(f"{name:28}{own:8.1f}{rate['Frameloom'] / own:7.2f}x")


if __name__ == "__main__":
    main()
