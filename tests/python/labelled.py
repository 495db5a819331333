"""Small projects with known labels."""

import json
import random
import shutil

from PIL import Image

import frameloom as fl

XYXY = "x1", "y1", "x2", "y2"
FRAMES, RATE, SIZE = 50, 25, (160, 192)
LABELS = ["bus", "car", "person"]


def copies(video, folder, names):
    paths = [folder / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(video, path)
    return paths


def variants(video, folder, names):
    """Copies of an MP4 file that differ in a box which players ignore."""
    paths = copies(video, folder, names)
    for number, path in enumerate(paths):
        with path.open("ab") as file:
            file.write(b"\0\0\0\x0cfree" + number.to_bytes(4))
    return paths


def box(media="a.mp4", frame=0, **more):
    return {"media": media, "frame": frame, "x1": 1.0, "y1": 2.0, "x2": 30.0, "y2": 40.0} | more


def rows(project, collection, *columns, dataset="d", **options):
    """As tuples, or as plain values for one column."""
    table = project.table(dataset, collection, columns=columns, **options)
    values = [table[name].to_pylist() for name in columns]
    return values[0] if len(columns) == 1 else list(zip(*values, strict=True))


def name(uri):
    return uri.rsplit("/", 1)[-1]


class Street:
    """Random tracks, frame qualities and captions, kept as plain lists for the oracles."""

    def __init__(self, folder, video, seed, sources=5):
        draw = random.Random(seed)
        self.names = [f"{i}.mp4" for i in range(sources)]
        self.cameras = {name: draw.randrange(3) for name in self.names}
        self.boxes, self.quality, self.captions, self.tracks = [], {}, [], {}
        for media in self.names:
            for track in range(draw.randrange(5)):
                label = self.tracks[media, track] = draw.choice(LABELS)
                start = draw.randrange(FRAMES - 1)
                for frame in range(
                    start, draw.randrange(start + 1, FRAMES), draw.choice([1, 1, 3])
                ):
                    score = draw.choice([None, *[draw.random()] * 9])
                    self.boxes.append(box(media, frame, label=label, track_id=track, score=score))
            for frame in draw.sample(range(FRAMES), 4):
                label, score = draw.choice(LABELS), draw.random()
                self.boxes.append(box(media, frame, label=label, track_id=None, score=score))
            self.quality |= {(media, f): draw.random() for f in draw.sample(range(FRAMES), 35)}
            for text in draw.sample(["rain", "sun", "fog"], 2):
                first = draw.randrange(40)
                self.captions.append((media, first, first + draw.randrange(10), text))
        draw.shuffle(self.boxes)
        for number, row in enumerate(self.boxes):
            row["id"] = number

        self.project = project = fl.Project.create(folder / "project")
        for path in copies(video, folder / "clips", self.names):
            project.add_media("d", path, camera=self.cameras[path.name])
        for first in range(0, len(self.boxes), 40):
            project.append("d", "boxes", self.boxes[first : first + 40])
        frames = [{"media": m, "frame": f, "quality": q} for (m, f), q in self.quality.items()]
        project.append("d", "frames", frames)
        spans = [
            {"media": media, "start": first / RATE, "end": (last + 1) / RATE, "text": text}
            for media, first, last, text in self.captions
        ]
        project.append("d", "captions", spans)


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


def annotations_in(path):
    return {
        annotation["id"]: annotation for annotation in json.loads(path.read_text())["annotations"]
    }


def blank_images(folder, sizes):
    for file, (height, width) in sizes.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (width, height)).save(folder / file)
    return folder
