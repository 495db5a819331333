"""The ways to serve a list of requests. Each returns the seconds that it took."""

import json
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import torch
from torchvision.transforms.v2 import functional

import frameloom as fl
from workloads import CLIP_FPS, CLIP_FRAMES, FPS, PROGRAMS, SIZE, Request

BATCH = 128
MEAN = [0.485, 0.456, 0.406]
STD = [0.229, 0.224, 0.225]


def _wait_for(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize(device)


def frameloom_loader(
    requests: list[Request], device: str, decoder: str = "auto", batch: int = BATCH
) -> fl.Loader:
    query = fl.scan([request.path for request in requests])
    if len(requests[0].frames) > 1:
        starts = [request.frames[0] / FPS for request in requests]
        query = query.sample(clip=CLIP_FRAMES / CLIP_FPS, fps=CLIP_FPS, start=starts)
    else:
        query = query.sample(indices=[request.frames for request in requests])
    query = query.transform(resize=SIZE, normalize="imagenet")
    return query.to_tensor(batch=batch, device=device, dtype="float16", decoder=decoder)


def time_frameloom(
    requests: list[Request], device: str, decoder: str = "auto", batch_size: int = BATCH
) -> float:
    """From the paths to the last batch, so every file is opened and indexed in the time."""
    start = time.perf_counter()
    served = []
    for batch in frameloom_loader(requests, device, decoder, batch_size):
        served += batch.indices.tolist()
        if batch.stats.fallback:
            raise RuntimeError(f"NVDEC was not used: {batch.stats.fallback}")
    _wait_for(device)
    seconds = time.perf_counter() - start
    if served != [request.frames for request in requests]:
        raise RuntimeError("the loader served other frames than the peer is asked for")
    return seconds


def time_program(command: list[Any], requests: list[Request]) -> float:
    """Runs one of the C++ benchmarks, which print their own seconds."""
    listed = json.dumps([[request.path, request.frames] for request in requests])
    words = [str(PROGRAMS / "bench" / command[0]), *map(str, command[1:])]
    done = subprocess.run(words, input=listed, stdout=subprocess.PIPE, text=True, check=True)
    return float(done.stdout)


def time_limit(requests: list[Request], device: str, threads: int) -> float:
    return time_program(["decode_limit", device, threads], requests)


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
            seek_mode=self.seek_mode,
            num_ffmpeg_threads=self.ffmpeg_threads,
            transforms=[Resize(SIZE)] if self.resize == "decoder" else None,
        )
        frames = decoder.get_frames_at(request.frames).data
        if self.resize != "decoder":
            frames = functional.resize(frames.to(getattr(torch, self.resize)), SIZE, antialias=True)
        scaled_mean, scaled_std = [255 * m for m in MEAN], [255 * s for s in STD]
        frames = frames.to(torch.float32, memory_format=torch.contiguous_format)
        return functional.normalize(frames, scaled_mean, scaled_std, inplace=True)

    def time(self, requests: list[Request], device: str, streams: list[Any]) -> float:
        """On a GPU each thread takes one of `streams`, which keep torch's caches warm."""
        free = streams[: self.threads]

        def take_stream() -> None:
            if free:
                torch.cuda.set_stream(free.pop())

        def fill(row: torch.Tensor, request: Request) -> None:
            row.copy_(self.load(request, device))

        start = time.perf_counter()
        with ThreadPoolExecutor(self.threads, initializer=take_stream) as pool:
            # Two batches are queued, as in Frameloom, so that no thread idles between them.
            queued: deque[tuple[torch.Tensor, Iterator[None]]] = deque()
            for first in range(0, len(requests), BATCH):
                part = requests[first : first + BATCH]
                shape = (len(part), len(part[0].frames), 3, *SIZE)
                batch = torch.empty(shape, dtype=torch.float16, device=device)
                queued.append((batch, pool.map(fill, batch, part)))
                if len(queued) > 2:
                    list(queued.popleft()[1])
            for _, filling in queued:
                list(filling)
        _wait_for(device)
        return time.perf_counter() - start
