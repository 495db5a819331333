"""Each method of the drop-in VideoDecoder against TorchCodec's, with only the import changed."""

import argparse
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torchcodec import decoders, samplers

from frameloom.compat.torchcodec import VideoDecoder
from timing import rates, seconds
from workloads import BUILD, Workload

CONTENDERS = {"Frameloom": VideoDecoder, "TorchCodec": decoders.VideoDecoder}
SIZES = {320: 568, 720: 1280, 1080: 1920}


def methods(decoder: Any, span: int) -> dict[str, Callable[[Any], object]]:
    """Consecutive reads cover `span` frames, and strided ones three times as many."""
    count, begin, fps = (
        len(decoder),
        decoder.metadata.begin_stream_seconds,
        decoder.metadata.average_fps,
    )
    span, wide = min(span, count), min(3 * span, count)
    draw = random.Random(0)
    scattered = [int((k + draw.random()) * count / 6) for k in draw.sample(range(6), 6)]
    times = [begin + (index + 0.5) / fps for index in scattered]

    def clips(decoder: Any) -> object:
        torch.manual_seed(0)
        return samplers.clips_at_random_indices(
            decoder, num_clips=2, num_frames_per_clip=8, num_indices_between_frames=4
        )

    return {
        "constructor and metadata": lambda d: (len(d), d.metadata.average_fps),
        "[0]": lambda d: d[0],
        "[i], in order": lambda d: [d[i].shape for i in range(span)],
        "[:n]": lambda d: d[:span],
        "get_frame_played_at, in order": lambda d: [
            d.get_frame_played_at(begin + (i + 0.5) / fps).pts_seconds for i in range(span)
        ],
        "get_frames_played_in_range": lambda d: d.get_frames_played_in_range(
            begin, begin + (span - 0.5) / fps
        ),
        "[i], every 8th": lambda d: [d[i].shape for i in range(0, wide, 8)],
        "get_frames_in_range, step 3": lambda d: d.get_frames_in_range(0, wide, 3),
        "get_frames_in_range, step 4": lambda d: d.get_frames_in_range(0, wide, 4),
        "get_frames_in_range, step 15": lambda d: d.get_frames_in_range(0, wide, 15),
        "get_frames_played_in_range, fps=2": lambda d: d.get_frames_played_in_range(
            begin, begin + (wide - 0.5) / fps, 2
        ),
        "get_frame_at, scattered": lambda d: [d.get_frame_at(i).pts_seconds for i in scattered],
        "get_frames_at, scattered": lambda d: d.get_frames_at(scattered),
        "get_frame_played_at, scattered": lambda d: [
            d.get_frame_played_at(t).pts_seconds for t in times
        ],
        "get_frames_played_at, scattered": lambda d: d.get_frames_played_at(times),
        "clips_at_random_indices": clips,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--height", type=int, choices=SIZES, help="encode it anew at this size")
    parser.add_argument("--gop", type=int, default=30)
    parser.add_argument("--span", type=int, default=40)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--threads", type=int, help="num_ffmpeg_threads of both; else their defaults"
    )
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    path = options.footage
    if options.height:
        (BUILD / "workloads").mkdir(parents=True, exist_ok=True)
        workload = Workload(False, options.height, SIZES[options.height], options.gop, 0, 0)
        path = workload.encode(path, BUILD / "workloads")

    threads = {"num_ffmpeg_threads": options.threads} if options.threads else {}

    def timed(kind: Any, method: Callable[[Any], object], with_opening: bool) -> float:
        """Each timing has a new decoder."""
        opened = partial(kind, path, device=options.device, **threads)
        decoder = None if with_opening else opened()

        def work() -> None:
            method(opened() if with_opening else decoder)
            if options.device != "cpu":
                torch.cuda.synchronize()

        return seconds(work)

    print(f"{path.name + ', ms':36}{'Frameloom':>10}{'TorchCodec':>11}")
    for name, method in methods(VideoDecoder(path), options.span).items():
        opens = name.startswith("constructor")
        timers = {who: partial(timed, kind, method, opens) for who, kind in CONTENDERS.items()}
        ours, theirs = rates(timers, 1, options.rounds).values()
        print(f"{name:36}{1000 / ours:10.2f}{1000 / theirs:11.2f}{ours / theirs:7.2f}x", flush=True)


if __name__ == "__main__":
    main()
