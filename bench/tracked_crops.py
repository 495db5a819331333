"""Chips a second from eight tracks a frame, against a script that also decodes each frame once."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchcodec.decoders import VideoDecoder
from torchvision.transforms.v2 import functional

import frameloom as fl
from contenders import MEAN, STD
from timing import rates, seconds
from workloads import CLIP_FPS, CLIP_FRAMES, SIZE, WORKLOADS, Request, Workload

OBJECTS = 8


def moving_boxes(workload: Workload, requests: list[Request]) -> np.ndarray:
    """Corners by request, object and frame. Boxes drift and grow, from 10% to 45% of the height."""
    draw = np.random.default_rng(0)
    shape = (len(requests), OBJECTS, 2, 2)
    sides = draw.uniform(0.1, 0.45, shape) * workload.height
    corners = draw.uniform(0, 1, shape) * ([workload.width, workload.height] - sides)
    ends = np.concatenate([corners, corners + sides], axis=-1)
    return np.linspace(ends[:, :, 0], ends[:, :, 1], CLIP_FRAMES, axis=2).round()


def labelled(folder: Path, requests: list[Request], boxes: np.ndarray) -> fl.Project:
    project = fl.Project.create(folder / "project")
    project.add_media("d", [request.path for request in requests])
    request, track, step = np.indices(boxes.shape[:3]).reshape(3, -1)
    names = np.array([Path(one.path).name for one in requests])
    frames = np.array([one.frames for one in requests])
    rows = {"media": names[request], "frame": frames[request, step], "track_id": track}
    rows |= dict(zip(("x1", "y1", "x2", "y2"), boxes.reshape(-1, 4).T.copy(), strict=True))
    project.append("d", "boxes", rows)
    return project


def our_batches(project: fl.Project, options: argparse.Namespace, **more: Any) -> fl.Loader:
    query = project.visual.each("tracks")
    query = query.sample(clip=CLIP_FRAMES / CLIP_FPS, fps=CLIP_FPS, short="pad")
    query = query.transform(crop="track", resize=SIZE, normalize="imagenet")
    return query.to_tensor(options.batch, device=options.device, dtype="float16", **more)


@dataclass(frozen=True)
class Script:
    """TorchCodec and torchvision, with a decoder to a thread."""

    device: str
    threads: int
    # "crops" resizes each box, with antialiasing; "grid" samples all of a frame's boxes in one
    # call, which is quicker on a GPU and does not antialias.
    method: str

    def chips(self, request: Request, boxes: np.ndarray) -> torch.Tensor:
        decoder = VideoDecoder(request.path, device=self.device, seek_mode="approximate")
        frames = decoder.get_frames_at(request.frames).data
        if self.method == "crops":
            chips = torch.stack(
                [
                    functional.resize(frame[:, y1:y2, x1:x2], SIZE)
                    for track in boxes.astype(int).tolist()
                    for frame, (x1, y1, x2, y2) in zip(frames, track, strict=True)
                ]
            ).unflatten(0, boxes.shape[:2])
        else:
            chips = self.sample_grids(frames, boxes)
        chips = chips.to(torch.float32, memory_format=torch.contiguous_format)
        mean, std = [255 * m for m in MEAN], [255 * s for s in STD]
        return functional.normalize(chips, mean, std, inplace=True).half()

    def sample_grids(self, frames: torch.Tensor, boxes: np.ndarray) -> torch.Tensor:
        corners = 2 * boxes.swapaxes(0, 1).reshape(-1, 2, 2) / frames.shape[:1:-1] - 1
        maps = np.zeros((len(corners), 2, 3), np.float32)
        maps[:, [0, 1], [0, 1]] = (corners[:, 1] - corners[:, 0]) / 2
        maps[:, :, 2] = corners.mean(1)
        on_device = torch.from_numpy(maps).to(frames.device)
        grid = torch.nn.functional.affine_grid(on_device, [len(maps), 3, *SIZE], False)
        grid = grid.view(len(frames), -1, SIZE[1], 2)
        tall = torch.nn.functional.grid_sample(frames.float(), grid, align_corners=False)
        return tall.unflatten(2, (OBJECTS, -1)).permute(2, 0, 1, 3, 4)

    def time(self, requests: list[Request], boxes: np.ndarray, streams: list[Any]) -> float:
        free = streams[: self.threads]

        def take_stream() -> None:
            if free:
                torch.cuda.set_stream(free.pop())

        def batches() -> Iterator[torch.Tensor]:
            with ThreadPoolExecutor(self.threads, initializer=take_stream) as pool:
                yield from pool.map(self.chips, requests, boxes)

        return drain(batches(), self.device)


def drain(batches: Iterator[Any], device: str) -> float:
    start = time.perf_counter()
    for _ in batches:
        pass
    if device != "cpu":
        torch.cuda.synchronize(device)
    return time.perf_counter() - start


def measure(workload: Workload, options: argparse.Namespace, folder: Path) -> None:
    device, cores = options.device, len(os.sched_getaffinity(0))
    on_cpu = device == "cpu"
    count = round(options.seconds * (workload.per_core * cores if on_cpu else workload.per_gpu))
    requests = workload.requests(workload.encode(options.footage, options.cache), count, folder)
    requests.sort(key=lambda request: request.path)
    boxes = moving_boxes(workload, requests)
    project = labelled(folder, requests, boxes)

    first = next(iter(our_batches(project, options)))
    theirs = Script(device, 1, "crops").chips(requests[0], boxes[0])
    if first.indices[0].tolist() != requests[0].frames:
        raise RuntimeError(f"served {first.indices[0]} in place of {requests[0].frames}")
    if (gap := (first.data[:OBJECTS] - theirs).float().abs().mean()) > 0.03:
        raise RuntimeError(f"the two results differ by {gap:.3f} on average")
    del first

    def ours(decoder: str = "auto") -> float:
        """From the query to the last batch, each with its boxes and manifest."""

        def batches() -> Iterator[Any]:
            for batch in our_batches(project, options, decoder=decoder):
                yield batch.boxes.xyxy, batch.manifest

        return drain(batches(), device)

    def describe() -> float:
        """The time spent on boxes and manifests, for batches that are already there."""
        return sum(
            seconds(lambda batch=batch: (batch.boxes.xyxy, batch.manifest))
            for batch in our_batches(project, options)
        )

    streams = [] if on_cpu else [torch.cuda.Stream(device) for _ in range(14)]
    scripts = [Script(device, cores, "crops")]
    if not on_cpu:
        scripts = [Script(device, n, method) for n in (7, 14) for method in ("crops", "grid")]
    timers = {"frameloom": ours, "describing": describe}
    if not on_cpu:
        timers["hybrid"] = lambda: ours("hybrid")
    for script in scripts:
        script.time(requests[: script.threads], boxes, streams)
        name = f"{script.method}/{script.threads}"
        timers[name] = lambda script=script: script.time(requests, boxes, streams)
    result = rates(timers, count * OBJECTS * CLIP_FRAMES, options.rounds)
    share = result["frameloom"] / result.pop("describing")
    figures = "  ".join(f"{name} {rate:.0f}" for name, rate in result.items())
    print(f"{workload.name:20} {figures}  boxes and manifest {share:.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a video from which the workloads are encoded")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="", help="run the workloads with this in their name")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--seconds", type=float, default=2, help="rough length of the decoding")
    parser.add_argument("--rounds", type=int, default=3, help="the median of these is reported")
    parser.add_argument("--cache", type=Path, default=Path("build/workloads"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for workload in WORKLOADS:
        if workload.clips and options.only in workload.name:
            with tempfile.TemporaryDirectory() as folder:
                measure(workload, options, Path(folder))


if __name__ == "__main__":
    main()
