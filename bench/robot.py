"""Two nearby frames from each of several AV1 files with a GOP of 2, against dav1d alone."""

import argparse
import os
import random
import subprocess
from pathlib import Path

import frameloom as fl
from contenders import time_limit
from timing import rates, seconds
from workloads import BUILD, Request

FRAMES = 200
CAMERAS = 4


def encode(footage: Path) -> Path:
    """LeRobot's defaults: 640x480 by SVT-AV1 at CRF 30."""
    path = BUILD / "workloads" / f"{footage.stem}-av1-gop2.mp4"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", str(footage), "-an"]
    command += ["-s", "640x480", "-frames:v", str(FRAMES), "-c:v", "libsvtav1", "-preset", "10"]
    subprocess.run(
        [*command, "-g", "2", "-crf", "30", str(path)],
        check=True,
        env=os.environ | {"SVT_LOG": "1"},
    )
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    video = encode(options.footage)
    cameras = [video.with_suffix(f".{i}.mp4") for i in range(CAMERAS)]
    for camera in cameras:
        camera.write_bytes(video.read_bytes())

    draw = random.Random(0)
    firsts = [draw.randrange(FRAMES - 3) for _ in range(options.count)]
    requests = [
        Request(str(cameras[i % CAMERAS]), [first, first + 3]) for i, first in enumerate(firsts)
    ]
    query = fl.scan([request.path for request in requests]).sample(
        indices=[r.frames for r in requests]
    )
    videos = {str(camera): fl.Video(camera) for camera in cameras}
    cores = len(os.sched_getaffinity(0))

    # A batch has one sample from each file, so that none share any decoding.
    timers = {
        "loader": lambda: seconds(lambda: sum(map(len, query.to_numpy(CAMERAS)))),
        "dav1d": lambda: time_limit(requests, "cpu", cores),
        "read": lambda: seconds(
            lambda: sum(len(videos[r.path].read(r.frames, threads=1)) for r in requests)
        ),
        "dav1d on one": lambda: time_limit(requests, "cpu", 1),
    }
    rate = rates(timers, len(requests), options.rounds)
    print("Requests a second, each two full-size RGB frames")
    for name, ours, theirs in [
        (f"loader, {cores} cores", "loader", "dav1d"),
        ("Video.read, 1 core", "read", "dav1d on one"),
    ]:
        print(
            f"{name:20}{rate[ours]:7.1f}  dav1d alone {rate[theirs]:7.1f}",
            f"({rate[ours] / rate[theirs]:.0%})",
        )


if __name__ == "__main__":
    main()
