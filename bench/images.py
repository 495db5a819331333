"""JPEG files to normalized 224x224 random-resized crops: Frameloom against torchvision."""

import argparse
import functools
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from torchvision.io import ImageReadMode, decode_jpeg, read_file
from torchvision.transforms import v2

import frameloom as fl
from contenders import BATCH, MEAN, STD
from timing import rates, seconds

CROP = v2.RandomResizedCrop(224)


def normalized(crops: list[torch.Tensor]) -> torch.Tensor:
    batch = torch.stack(crops).float()
    return v2.functional.normalize(
        batch, [255 * m for m in MEAN], [255 * s for s in STD], inplace=True
    ).half()


def with_frameloom(paths: list[str], device: str, threads: int | None = None) -> None:
    query = fl.scan(paths).transform(crop="random_resized", resize=(224, 224), normalize="imagenet")
    for _ in query.to_tensor(BATCH, device=device, dtype="float16", threads=threads):
        pass


class Photos(torch.utils.data.Dataset[torch.Tensor]):
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        return CROP(decode_jpeg(read_file(self.paths[index]), ImageReadMode.RGB))


def in_threads(paths: list[str], threads: int) -> None:
    """Each image is normalized while it is in cache, straight into its batch."""
    photos = Photos(paths)

    def fill(row: torch.Tensor, index: int) -> None:
        row.copy_(normalized([photos[index]])[0])

    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(paths), BATCH):
            batch = torch.empty(BATCH, 3, 224, 224, dtype=torch.float16)
            list(pool.map(fill, batch, range(first, min(first + BATCH, len(paths)))))


def in_workers(paths: list[str], device: str, workers: int) -> Callable[[], None]:
    """Workers stay alive between passes. For a GPU they send bytes, which are normalized there."""
    on_cpu = device == "cpu"
    loader = torch.utils.data.DataLoader(
        Photos(paths),
        BATCH,
        num_workers=workers,
        persistent_workers=True,
        pin_memory=not on_cpu,
        collate_fn=normalized if on_cpu else None,
    )

    def one_pass() -> None:
        for batch in loader:
            if not on_cpu:
                normalized(list(batch.to(device, non_blocking=True)))

    return one_pass


def on_gpu(paths: list[str], device: str, threads: int) -> None:
    def load(first: int) -> None:
        files = [read_file(path) for path in paths[first : first + BATCH]]
        normalized([CROP(image) for image in decode_jpeg(files, ImageReadMode.RGB, device=device)])

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(load, range(0, len(paths), BATCH)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG files, which are repeated")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--count", type=int, default=2048)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)
    device, cores = options.device, len(os.sched_getaffinity(0))
    photos = sorted(options.photos.glob("*.jp*g"))

    with tempfile.TemporaryDirectory() as folder:
        # Each sample has a link of its own, so that no two share any decoding.
        paths = [f"{folder}/{i}.jpg" for i in range(options.count)]
        for i, path in enumerate(paths):
            os.symlink(photos[i % len(photos)].resolve(), path)
        work = {
            "frameloom": functools.partial(with_frameloom, paths, device),
            f"torchvision, {cores} workers": in_workers(paths, device, cores),
        }
        if device == "cpu":
            work[f"torchvision, {cores} threads"] = functools.partial(in_threads, paths, cores)
        else:
            for threads in (1, 2):
                work[f"torchvision nvJPEG, {threads} threads"] = functools.partial(
                    on_gpu, paths, device, threads
                )

        def timed(one: Callable[[], None]) -> float:
            return seconds(lambda: (one(), device == "cpu" or torch.cuda.synchronize()))

        timers = {name: functools.partial(timed, one) for name, one in work.items()}
        rates(timers, len(paths), 1)
        measured = rates(timers, len(paths), options.rounds)
    where = "CPU" if device == "cpu" else torch.cuda.get_device_name()
    print(f"Images a second: {where}, {cores} cores")
    for name, rate in measured.items():
        print(f"{name:32}{rate:8.0f}  {measured['frameloom'] / rate:.2f}x")


if __name__ == "__main__":
    main()
