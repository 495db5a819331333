"""The ways to serve a list of requests. Each returns the seconds that it took."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torchvision.transforms.v2 import functional

import frameloom as fl
from workloads import CLIP_FPS, CLIP_FRAMES, FPS, SIZE, Request

BATCH = 128
MEAN = [0.485, 0.456, 0.406]
STD = [0.229, 0.224, 0.225]


def _wait_for(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize(device)


def frameloom_loader(requests: list[Request], device: str, threads: int | None) -> fl.Loader:
    query = fl.scan([request.path for request in requests])
    if len(requests[0].frames) > 1:
        starts = [request.frames[0] / FPS for request in requests]
        query = query.sample(clip=CLIP_FRAMES / CLIP_FPS, fps=CLIP_FPS, start=starts)
    else:
        query = query.sample(indices=[request.frames for request in requests])
    query = query.transform(resize=SIZE, normalize="imagenet")
    return query.to_tensor(batch=BATCH, device=device, dtype="float16", threads=threads)


def time_frameloom(requests: list[Request], device: str, threads: int | None) -> float:
    """From the paths to the last batch, so every file is opened and indexed in the time."""
    start = time.perf_counter()
    served = []
    for batch in frameloom_loader(requests, device, threads):
        served += batch.indices.tolist()
        if batch.stats.fallback:
            raise RuntimeError(f"NVDEC was not used: {batch.stats.fallback}")
    _wait_for(device)
    seconds = time.perf_counter() - start
    if served != [request.frames for request in requests]:
        raise RuntimeError("the loader served other frames than the peer is asked for")
    return seconds


def time_limit(program: Path, requests: list[Request], device: str, threads: int) -> float:
    lines = "".join(" ".join(map(str, request.frames)) + "\n" for request in requests)
    command = [str(program), requests[0].path, device, str(threads)]
    done = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return float(done.stdout)


@dataclass(frozen=True)
class TorchCodec:
    """One way to set TorchCodec up."""

    threads: int
    ffmpeg_threads: int = 1
    seek_mode: str = "approximate"
    # "decoder" is its own Resize transform; the others are torchvision's on that dtype.
    resize: str = "uint8"

    def load(self, request: Request, device: str) -> Any:
        from torchcodec.decoders import VideoDecoder
        from torchcodec.transforms import Resize

        decoder = VideoDecoder(
            request.path,
            device=device,
            seek_mode=self.seek_mode,  # type: ignore[arg-type, unused-ignore]
            num_ffmpeg_threads=self.ffmpeg_threads,
            transforms=[Resize(SIZE)] if self.resize == "decoder" else None,
        )
        frames = decoder.get_frames_at(request.frames).data
        if self.resize != "decoder":
            frames = functional.resize(frames.to(getattr(torch, self.resize)), SIZE, antialias=True)
        scaled_mean, scaled_std = [255 * m for m in MEAN], [255 * s for s in STD]
        frames = frames.to(torch.float32, memory_format=torch.contiguous_format)
        return functional.normalize(frames, scaled_mean, scaled_std, inplace=True).half()

    def time(self, requests: list[Request], device: str, streams: list[Any]) -> float:
        """On a GPU each thread takes one of `streams`, which keep torch's caches warm."""
        free = streams[: self.threads]

        def take_stream() -> None:
            if free:
                torch.cuda.set_stream(free.pop())

        start = time.perf_counter()
        with ThreadPoolExecutor(self.threads, initializer=take_stream) as pool:
            for _ in pool.map(lambda request: self.load(request, device), requests):
                pass
        _wait_for(device)
        return time.perf_counter() - start
