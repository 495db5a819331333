"""Other libraries' readers, each used as its documentation advises."""

import bisect
import functools
import importlib
import itertools
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import torch
from torchvision.transforms.v2 import functional

from wide_cases import FPS, Case
from workloads import Request

CHUNK = 16


@dataclass(frozen=True)
class Job:
    path: str
    frames: list[int]
    size: tuple[int, int] | None
    threads: int
    device: str

    def chunks(self) -> list[list[int]]:
        return [self.frames[i : i + CHUNK] for i in range(0, len(self.frames), CHUNK)]


# A reader gives [H, W, 3] frames, or stacks of them.
Reader = Callable[[Job], Iterator[Any]]


@functools.cache
def keyframes(path: str) -> list[int]:
    """Known beforehand and for free, so that peers seek and cut only where it pays."""
    shown = ["-select_streams", "v", "-show_entries", "packet=pts_time,flags", "-of", "csv=p=0"]
    packets = subprocess.check_output(["ffprobe", "-v", "error", *shown, path], text=True).split()
    return [round(float(one.split(",")[0]) * FPS) for one in packets if ",K" in one]


def worth_seeking(path: str, position: int, frame: int) -> bool:
    keys = keyframes(path)
    return keys[bisect.bisect_right(keys, frame) - 1] > position


def resized(frames: torch.Tensor, size: tuple[int, int] | None) -> torch.Tensor:
    if size is None:
        return frames
    return functional.resize(frames.movedim(-1, -3), list(size), antialias=True).movedim(-3, -1)


def torchcodec(job: Job) -> Iterator[Any]:
    from torchcodec.decoders import VideoDecoder
    from torchcodec.transforms import Resize

    resizes = job.size is not None and job.device == "cpu"
    decoder = VideoDecoder(
        job.path,
        dimension_order="NHWC",
        device=job.device,
        # It would estimate too few frames of a WebM file to read them all.
        seek_mode="exact" if job.path.endswith("webm") else "approximate",
        num_ffmpeg_threads=job.threads,
        transforms=[Resize(job.size)] if resizes else None,
        output_dtype=torch.uint8,
    )
    if job.size is None and len(job.frames) > 1:
        # Single frames stay in the cache, and are quicker than batches.
        yield from (decoder[frame] for frame in job.frames)
        return
    for chunk in job.chunks():
        frames = decoder.get_frames_at(chunk).data
        yield frames if resizes else resized(frames, job.size)


def decord(job: Job) -> Iterator[Any]:
    from decord import VideoReader

    height, width = job.size or (-1, -1)
    reader = VideoReader(job.path, width=width, height=height, num_threads=job.threads)
    for chunk in job.chunks():
        yield torch.from_dlpack(reader.get_batch(chunk).to_dlpack())


def pyav(job: Job) -> Iterator[Any]:
    import av

    scale = {"height": job.size[0], "width": job.size[1]} if job.size else {}
    converter = av.video.reformatter.VideoReformatter()
    with av.open(job.path) as container:
        stream = container.streams.video[0]
        stream.thread_type, stream.thread_count = "AUTO", job.threads
        pictures, position = container.decode(stream), 0
        for frame in job.frames:
            if worth_seeking(job.path, position, frame):
                container.seek(round(frame / FPS / stream.time_base), stream=stream)
                pictures = container.decode(stream)
            picture = next(one for one in pictures if round(one.time * FPS) >= frame)
            position = frame + 1
            yield converter.reformat(picture, format="rgb24", **scale).to_ndarray()


def opencv(job: Job) -> Iterator[Any]:
    import cv2

    capture = cv2.VideoCapture(job.path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, job.threads])
    position = 0
    for frame in job.frames:
        if worth_seeking(job.path, position, frame):
            capture.set(cv2.CAP_PROP_POS_FRAMES, position := frame)
        for _ in range(frame - position):
            capture.grab()
        picture, position = capture.read()[1], frame + 1
        if job.size:
            picture = cv2.resize(picture, job.size[::-1], interpolation=cv2.INTER_AREA)
        yield cv2.cvtColor(picture, cv2.COLOR_BGR2RGB, picture)


class KeptDecoders(threading.local):
    decoder: Any = None


def pynvvideocodec(job: Job, kept: KeptDecoders = KeptDecoders()) -> Iterator[Any]:  # noqa: B008
    """Each thread keeps its decoder and gives it the next file, as creating one is slow."""
    import PyNvVideoCodec as nvc

    decoder, kept.decoder = kept.decoder, None
    if decoder is None:
        # Its cache reuses a session only for pictures up to this size.
        room = {"max_width": 640, "max_height": 640} if "short" in job.path else {}
        decoder = nvc.SimpleDecoder(job.path, output_color_type=nvc.OutputColorType.RGB, **room)
    else:
        decoder.reconfigure_decoder(job.path)
    for chunk in job.chunks():
        frames = [torch.from_dlpack(one) for one in decoder.get_batch_frames_by_index(chunk)]
        yield resized(torch.stack(frames), job.size)
    kept.decoder = decoder


PEERS: dict[str, tuple[str, Reader, tuple[str, ...]]] = {
    "TorchCodec": ("torchcodec", torchcodec, ("cpu", "cuda")),
    "decord": ("decord", decord, ("cpu",)),
    "PyAV": ("av", pyav, ("cpu",)),
    "OpenCV": ("cv2", opencv, ("cpu",)),
    "PyNvVideoCodec": ("PyNvVideoCodec", pynvvideocodec, ("cuda",)),
}


def installed(device: str) -> dict[str, str]:
    """The version of each peer that can be imported and serves this device."""
    versions = {}
    for name, (module, _, devices) in PEERS.items():
        if device in devices and importlib.util.find_spec(module):
            versions[name] = importlib.import_module(module).__version__
    return versions


def take_stream(device: str) -> None:
    if device != "cpu":
        torch.cuda.set_stream(torch.cuda.Stream(device))


@dataclass
class Setting:
    """A peer on `workers` threads, each with a decoder of `threads`. One file is cut among them."""

    peer: str
    workers: int
    threads: int
    device: str
    pool: ThreadPoolExecutor = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.pool = ThreadPoolExecutor(self.workers, None, take_stream, (self.device,))

    def close(self) -> None:
        """Its threads' decoders take a while to go, which must not fall into another's time."""
        self.pool.shutdown()

    def read(self, case: Case) -> Any:
        """Returns the last frame."""
        requests = case.served
        # Frames in order are cut by GOP, and each must be kept until its turn.
        keeps = case.way == "stream" and self.workers > 1
        if len(requests) == 1:
            path, frames = requests[0].path, requests[0].frames
            step = -(-len(frames) // self.workers)
            cuts = keyframes(path) if keeps and case.size is None else range(0, len(frames), step)
            spans = itertools.pairwise([*cuts, len(frames)])
            requests = [Request(path, frames[first:end]) for first, end in spans]

        def part(request: Request) -> deque[Any]:
            job = Job(request.path, request.frames, case.size, self.threads, self.device)
            return deque(PEERS[self.peer][1](job), None if keeps else 1)

        last = torch.as_tensor(deque(self.pool.map(part, requests), 1)[0][-1])
        return last[-1] if last.dim() == 4 else last


def settings(peer: str, case: Case, device: str, cores: int) -> list[Setting]:
    pieces = len(case.served) if len(case.served) > 1 else len(case.served[0].frames)
    if case.way == "stream" and device == "cpu" and not case.fits_ahead:
        # The frames of later workers would be too large to keep until their turn.
        ways = {(1, 1), (1, cores)}
    elif device == "cpu":
        ways = {(min(cores, pieces), 1), (1, cores)}
    else:
        # What NVDEC cannot take is decoded by FFmpeg's threads.
        ways = {(min(count, pieces), max(1, cores // min(count, pieces))) for count in (1, 7, 14)}
    return [Setting(peer, workers, threads, device) for workers, threads in sorted(ways)[::-1]]
