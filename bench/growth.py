"""CPU time and peak memory at ten times the sources, boxes, revisions, frames and channels.

python bench/growth.py [AXIS...] [--scale 1]

Each figure is from a new process, and leaves out its start. Prints a Markdown table.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

import frameloom as fl
from projects import linked

Work = Callable[[int], object]
FRAMES, TRACKS = 20, 5
BOXES = FRAMES * TRACKS
"""In each clip."""
BOX = {"x1": 1, "y1": 1, "x2": 9, "y2": 9}


class Axis(NamedTuple):
    """`prepare` and then each of `steps` runs in the working folder, and is given the size."""

    usual: int
    prepare: Work
    steps: dict[str, Work]


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def tiny(name: str, frames: int) -> Path:
    ffmpeg("-f", "lavfi", "-i", "testsrc2=size=64x64:rate=30", "-frames:v", frames, "-g", 30, name)
    return Path(name)


def project() -> fl.Project:
    return fl.Project.create("project", exist_ok=True)


def first_batch(query: fl.Query) -> fl.Batch:
    return next(iter(query.to_numpy(16, shuffle=True)))


def drain(batches: Iterable[object]) -> None:
    for _ in batches:
        pass


def prepare_sources(count: int) -> None:
    linked(tiny("clip.mp4", FRAMES), Path("clips"), count)


SOURCES: dict[str, Work] = {
    "scan, first batch": lambda _: first_batch(fl.scan("clips").sample(frames=2)),
    "scan, an epoch": lambda _: drain(fl.scan("clips").sample(indices=[0]).to_numpy(64)),
    "`add_media`": lambda _: project().add_media("d", "clips"),
    "`add_media` of one more": lambda _: project().add_media("d", "clip.mp4"),
    "project, first batch": lambda _: first_batch(
        project().visual.where("media.frames > 1").sample(frames=2)
    ),
}


def prepare_boxes(count: int) -> None:
    """The same boxes in each format, and a dataset for each."""
    clips = linked(tiny("clip.mp4", FRAMES), Path("clips"), count // BOXES)
    photos = linked(tiny("photo.jpg", 1), Path("photos"), count // BOXES)
    for name in ("csv", "coco", "mot"):
        project().add_media(name, clips)
    for name in ("yolo", "cvat"):
        project().add_media(name, photos)
    rows, draw = np.arange(count), np.random.default_rng(0)
    columns = {"media": np.char.zfill((rows // BOXES).astype(str), 7), "track_id": rows % TRACKS}
    columns |= {"frame": rows % BOXES // TRACKS, "score": draw.random(count).round(3)}
    columns |= {"label": np.array(["bus", "car", "van"])[rows % TRACKS % 3]}
    for axis in "xy":
        columns[f"{axis}1"] = draw.uniform(0, 30, count).round(2)
        columns[f"{axis}2"] = (columns[f"{axis}1"] + 20).round(2)
    pyarrow.csv.write_csv(pa.table(columns), "boxes.csv")

    lines = "".join(f"0 {x:.4f} {y:.4f} 0.2 0.2\n" for x, y in draw.uniform(0.1, 0.9, (BOXES, 2)))
    shapes = '<box label="bus" xtl="1.5" ytl="2.5" xbr="20" ybr="30" occluded="0"/>\n' * BOXES
    Path("labels").mkdir()
    names = sorted(os.listdir(photos))
    for name in names:
        Path("labels", name).with_suffix(".txt").write_text(lines)
    images = "".join(f'<image name="{name}">\n{shapes}</image>\n' for name in names)
    Path("cvat.xml").write_text(f"<annotations>\n{images}</annotations>")


def buses() -> fl.Query:
    return project().visual["csv"].where("tracks.label == 'bus' and boxes.score > 0.5")


BOXES_STEPS: dict[str, Work] = {
    "import CSV": lambda _: project().import_annotations("csv", "boxes.csv"),
    "import it again": lambda _: project().import_annotations("csv", "boxes.csv"),
    "export COCO": lambda _: project().export_annotations("csv", "coco.json"),
    "export MOT": lambda _: project().export_annotations("csv", "mot", "mot"),
    "export Parquet": lambda _: project().export_annotations("csv", "tables"),
    "import COCO": lambda _: project().import_annotations("coco", "coco.json"),
    "import MOT": lambda _: project().import_annotations("mot", "mot"),
    "import YOLO": lambda _: project().import_annotations("yolo", "labels"),
    "import CVAT": lambda _: project().import_annotations("cvat", "cvat.xml"),
    "`where`": lambda _: buses().to_arrow(),
    "first batch, with boxes": lambda _: first_batch(buses().sample(frames=2)).boxes,
    "an epoch, with boxes": lambda _: drain(
        batch.boxes for batch in project().visual["csv"].sample(indices=[0]).to_numpy(64)
    ),
}


def commit(count: int) -> None:
    opened = project()
    for number in range(count):
        opened.append("d", "boxes", [BOX | {"frame": number % FRAMES}], media="clip.mp4")


def prepare_revisions(_: int) -> None:
    project().add_media("d", tiny("clip.mp4", FRAMES))
    project().tag("start")


REVISIONS: dict[str, Work] = {
    "all commits": commit,
    "one more commit": lambda _: commit(1),
    "open": lambda _: project().visual,
    "`log`": lambda _: project().log(),
    "`asof` a prefix": lambda _: project().asof(project().revision[:8]),
    "`asof` a tag": lambda _: project().asof("start").table("d", "media"),
    "`diff`": lambda _: project().diff("start"),
    "`verify`": lambda _: project().verify(),
    "`gc(keep=10)`": lambda _: project().gc(keep=10, grace=0),
}


def prepare_frames(count: int) -> None:
    minute = tiny("minute.mp4", 1800)
    ffmpeg("-stream_loop", count // 1800 - 1, "-i", minute, "-c", "copy", "long.mp4")
    ffmpeg("-i", "long.mp4", "-c", "copy", "long.mkv")
    # Tracks of 20 frames, with a box at each end.
    starts = np.arange(count // 10) // 2 * 20
    corners = {name: 0 * starts + value for name, value in BOX.items()}
    places = {"frame": starts + np.arange(len(starts)) % 2 * 19, "track_id": starts}
    tracked = fl.Project.create("tracked")
    tracked.add_media("d", "long.mp4")
    tracked.append("d", "boxes", corners | places, media="long.mp4")


FRAMES_STEPS: dict[str, Work] = {
    "index an MP4": lambda _: fl.Video("long.mp4"),
    "index an MKV": lambda _: fl.Video("long.mkv"),
    "read 100 frames": lambda count: fl.Video("long.mp4").read(range(0, count, count // 100)),
    "a clip a second, first batch": lambda _: first_batch(
        fl.scan("long.mp4").sample(clip="1s", fps=2, every="1s")
    ),
    "a frame in 10 s, an epoch": lambda _: drain(
        fl.scan("long.mp4").sample(every="10s").to_numpy(64)
    ),
    "a track in 20 frames, an epoch": lambda _: drain(
        batch.boxes
        for batch in fl.Project.open("tracked").visual.each("tracks").sample(frames=1).to_numpy(64)
    ),
    "`add_media`": lambda _: project().add_media("d", "long.mp4"),
    "`where` on frames": lambda _: project().visual.where("frames.frame % 30 == 0").to_arrow(),
}


def play(count: int) -> None:
    with fl.live(["clip.mp4"] * count, loop=True, seconds=3) as channels:
        drain(channels)


AXES = {
    "sources": Axis(2_000, prepare_sources, SOURCES),
    "boxes": Axis(100_000, prepare_boxes, BOXES_STEPS),
    "revisions": Axis(300, prepare_revisions, REVISIONS),
    "frames": Axis(54_000, prepare_frames, FRAMES_STEPS),
    "channels": Axis(8, lambda _: tiny("clip.mp4", 90), {"3 s at 30 fps": play}),
}


def megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1e3


def measure(axis: str, step: str, size: str) -> None:
    """Prints the CPU's milliseconds, and how many megabytes the process grew by at most."""
    pa.array([0])  # The first call imports pandas, if that is installed.
    Path("/proc/self/clear_refs").write_text("5")  # Starts the peak again.
    memory, start = megabytes("VmRSS"), time.process_time()
    AXES[axis].steps.get(step, AXES[axis].prepare)(int(size))
    print(json.dumps([1e3 * (time.process_time() - start), megabytes("VmHWM") - memory]))


def measured(axis: str, size: int) -> list[list[float]]:
    with tempfile.TemporaryDirectory() as folder:

        def run(step: str) -> list[float]:
            command = [sys.executable, __file__, "--step", axis, step, str(size)]
            environment = os.environ | {"FRAMELOOM_CACHE_DIR": f"{folder}/cache"}
            return json.loads(subprocess.check_output(command, cwd=folder, env=environment))

        run("prepare")
        return [run(step) for step in AXES[axis].steps]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("axes", nargs="*", default=list(AXES), help=", ".join(AXES))
    parser.add_argument("--scale", type=int, default=1, help="multiplies both sizes")
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        return measure(*arguments.step)
    print("| Size | Step | CPU, ms | Ratio | Peak, MB | Ratio |\n|---|---|---|---|---|---|")
    for axis in arguments.axes:
        size = AXES[axis].usual * arguments.scale
        title = f"{size:,} and {10 * size:,} {axis}"
        both = measured(axis, size), measured(axis, 10 * size)
        for step, usual, large in zip(AXES[axis].steps, *both, strict=True):
            cells = [
                f"{a:,.0f} and {b:,.0f} | {b / a:.1f}" for a, b in zip(usual, large, strict=True)
            ]
            print(f"| {title} | {step} | {' | '.join(cells)} |", flush=True)
            title = ""


if __name__ == "__main__":
    main()
