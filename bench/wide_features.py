"""A project's features through Python, C++ and the command, for wide.py."""

import contextlib
import itertools
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import frameloom as fl
from timing import seconds
from wide_cases import SHORT_FRAMES
from workloads import PROGRAMS

SIZES = (10, 1000)
TRACKS = 10
BUS = "tracks.label == 'bus'"
CROPS = f'project --where "{BUS}" --frames 4 --crop track --resize 224x224'


def crops(project: fl.Project) -> fl.Query:
    return project.visual.where(BUS).sample(frames=4).transform(crop="track", resize=(224, 224))


# use_project.cc has the same steps.
STEPS: dict[str, Callable[[fl.Project], object]] = {
    "add project d clips": lambda p: p.add_media("d", "clips"),
    "import project d boxes.csv": lambda p: p.import_annotations("d", "boxes.csv"),
    f'query project "{BUS}" --count': lambda p: p.visual.where(BUS).count(),
    f"explain {CROPS} --batch 16": lambda p: str(crops(p).explain(batch=16)),
    f"preview {CROPS}": lambda p: crops(p).preview().save("preview.png"),
    "export project d coco.json": lambda p: p.export_annotations("d", "coco.json"),
    "materialize project d --fps 2 --short-side 64": lambda p: p.materialize(
        "d", fl.Layout(fps=2, short_side=64)
    ),
    "verify project": lambda p: p.verify(),
}


def output(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def by_python() -> list[float]:
    def run(step: Callable[[fl.Project], object]) -> None:
        step(fl.Project.open("project"))

    return [seconds(partial(run, step)) for step in STEPS.values()]


def by_cpp() -> list[float]:
    return [float(line) for line in output(PROGRAMS / "bench" / "use_project").split()]


def by_command() -> list[float]:
    return [seconds(partial(output, PROGRAMS / "frameloom", *shlex.split(line))) for line in STEPS]


def prepare(videos: list[Path]) -> None:
    Path("clips").mkdir()
    rows = ["media,frame,track_id,label,x1,y1,x2,y2"]
    for video in videos:
        shutil.copy(video, "clips")
        for track, frame in itertools.product(range(TRACKS), range(SHORT_FRAMES)):
            label = "car" if track else "bus"
            rows.append(f"{video.name},{frame},{track},{label},{frame},{track},{frame + 60},90")
    Path("boxes.csv").write_text("\n".join(rows))


def table(videos: list[Path], scratch: Path) -> Iterator[str]:
    """Markdown lines, from one timing of each."""
    columns = {}
    for size in SIZES:
        (folder := scratch / f"features-{size}").mkdir()
        with contextlib.chdir(folder):
            prepare(videos[:size])
            for name, run in {"Python": by_python, "C++": by_cpp, "Command": by_command}.items():
                shutil.rmtree("project", ignore_errors=True)
                Path("coco.json").unlink(missing_ok=True)
                fl.Project.create("project")
                columns[f"{name}, {size:,} files"] = run()
    yield f"| Milliseconds | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|"
    for line, *times in zip(STEPS, *columns.values(), strict=True):
        yield f"| `{line.split()[0]}` | {' | '.join(f'{1000 * time:,.0f}' for time in times)} |"
