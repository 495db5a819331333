"""What a trace costs a loader of small frames, which has the most spans for its time."""

import argparse
import tempfile
from pathlib import Path

import frameloom as fl
from timing import rates, seconds
from workloads import CLIP_FPS, CLIP_FRAMES, SIZE, WORKLOADS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a video from which the workload is encoded")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=15, help="the median of these is reported")
    parser.add_argument("--cache", type=Path, default=Path("build/workloads"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    workload = WORKLOADS[2]
    video = workload.encode(options.footage, options.cache)
    with tempfile.TemporaryDirectory() as folder:
        requests = workload.requests(video, 16 if options.device == "cpu" else 96, Path(folder))
        query = fl.scan([request.path for request in requests]).transform(resize=SIZE)
        query = query.sample(clip=CLIP_FRAMES / CLIP_FPS, fps=CLIP_FPS)
        loader = query.to_dlpack(8, device=options.device, dtype="float16")

        def plain() -> None:
            loader.set_epoch(0)
            for _ in loader:
                pass

        def traced() -> fl.Trace:
            with fl.trace() as trace:
                plain()
            return trace

        plain()
        print(traced())
        timers = {"plain": lambda: seconds(plain), "traced": lambda: seconds(traced)}
        result = rates(timers, len(requests), options.rounds)
        print(result, f"tracing costs {result['plain'] / result['traced'] - 1:.1%}")


if __name__ == "__main__":
    main()
