"""The files and the names that the examples of the docs take for granted."""

import itertools
import json
import tarfile
from collections import OrderedDict
from functools import cached_property
from pathlib import Path

import torch

import frameloom as fl
from footage import ffmpeg, pattern
from labelled import copies, written
from pictures import photo
from recordings import write_recording

FRAMES = 125
BUS = [100, 120, 200, 90]


def film(path, frames, size, rate):
    quick = ["-c:v", "libx264", "-preset", "ultrafast", "-g", 25]
    ffmpeg(*pattern(size, rate), "-frames:v", frames, *quick, path)


def write_media(folder):
    film(folder / "street.mp4", FRAMES, (480, 640), 25)
    copies(folder / "street.mp4", folder, ["cam2.mp4", *(f"clips/{name}.mp4" for name in "abcd")])
    for number, name in enumerate(["photo.jpg", "logo.png", "train/1.jpg", "frames/1.jpg"]):
        (folder / name).parent.mkdir(exist_ok=True)
        photo(number).save(folder / name)
    (folder / "shards").mkdir()
    with tarfile.open(folder / "shards" / "0.tar", "w") as shard:
        shard.add(folder / "photo.jpg", "photo.jpg")
    cameras = {"observation.images.top": 3, "observation.images.wrist": 3}
    write_recording(
        folder / "datasets" / "pick_cube",
        [20, 20, 30],
        cameras,
        lambda path, camera, steps: film(path, len(steps), (48, 64), 30),
    )


def write_labels(folder):
    bus = {"category_id": 1, "bbox": BUS}
    categories = {"categories": [{"id": 1, "name": "bus"}]}
    videos = [{"id": i, "name": f"{name}.mp4"} for i, name in enumerate("abcd")]
    places = list(enumerate(itertools.product(range(len(videos)), range(0, FRAMES, 4))))
    tracks = {
        "videos": videos,
        "images": [{"id": i, "video_id": video, "frame_index": at} for i, (video, at) in places],
        "annotations": [{"id": i, "image_id": i, "track_id": 1} | bus for i, _ in places],
    }
    written(folder / "labels.json", tracks | categories)
    photos = {
        "images": [{"id": 1, "file_name": "1.jpg"}, {"id": 2, "file_name": "absent.jpg"}],
        "annotations": [{"id": i, "image_id": i} | bus for i in (1, 2)],
    }
    written(folder / "instances_val2017.json", photos | categories)
    written(folder / "gt.txt", "1,7,11,21,30,40,1,3,1\n2,7,12,21,30,40,1,3,1\n")
    corners = (f"{r} {g} {b}\n" for b, g, r in itertools.product((0, 1), repeat=3))
    written(folder / "look.cube", "LUT_3D_SIZE 2\n" + "".join(corners))


def mean_colours(name, revision, device):
    """Stands for a model from Hugging Face, which test_search.py runs."""
    return fl.Model(
        name,
        images=lambda pixels: torch.as_tensor(pixels).float().mean((2, 3)),
        texts=lambda texts: torch.ones(len(texts), 3),
        device=device,
        recipe=json.dumps({"hugging_face": name, "revision": revision}),
    )


def make_project(location):
    project = fl.Project.create(location)
    with project.commit("a street"):
        project.add_media("street", "clips/*.mp4", camera=2)
        project.add_media("photos", "train/")
        project.import_annotations("street", "labels.json")
        good = [{"media": f"{name}.mp4", "frame": 60, "quality": 0.9} for name in "abcd"]
        project.append("street", "frames", good)
    project.tag("v1")
    return project


class Names(dict):
    """An example's variables. One that it reads before it sets it is the attribute of that name."""

    fl, json, torch, Path = fl, json, torch, Path
    DataLoader = torch.utils.data.DataLoader
    cameras = ("street.mp4", "cam2.mp4")
    sample, frame, xyxy, label, score = [0], [1], [[1, 2, 30, 40]], ["bus"], [0.5]

    def __init__(self, page, device):
        self._page, self._device = page, device

    def __missing__(self, name):
        if name.startswith("_") or name not in vars(Names):
            raise KeyError(name)
        return getattr(self, name)

    @cached_property
    def project(self):
        project = make_project("vision-lab")
        if self._page == "layouts.md":  # Advice goes by past requests.
            list(project.visual["street"].sample(indices=[20]).transform(resize=32).to_numpy())
        return project

    @cached_property
    def query(self):
        tracks = self.project.visual["street"].select("tracks.label")
        return tracks.limit(1 if self._page == "first-layer.md" else 4).sample(clip="1s", fps=2)

    @cached_property
    def loader(self):
        if self._page == "first-layer.md":
            return self.query.to_tensor(batch=2, device=self._device, format="yuv")
        return self.query.to_tensor(batch=16, shuffle=True)

    @cached_property
    def first(self):
        return next(iter(self.loader))

    @cached_property
    def batch(self):
        if self._page == "datasets.md":
            return next(iter(self.dataset))
        return self.first

    @cached_property
    def model(self):
        """Only a first layer."""
        conv = torch.nn.Conv2d(3, 64, 7, 2, 3, device=self._device).requires_grad_(False)
        return torch.nn.Sequential(OrderedDict(conv1=conv))

    @cached_property
    def stem(self):
        self.model.conv1 = fl.torch.fuse(self.model.conv1, resize=(224, 224))
        return self.model.conv1

    @cached_property
    def graph(self):
        return torch.cuda.CUDAGraph()

    @cached_property
    def dataset(self):
        return fl.torch.IterableDataset(self.query, batch=2)

    @cached_property
    def steps(self):
        self.project.add_lerobot("cubes", "datasets/pick_cube")
        return self.project.timesteps("cubes", {"action": [0, 1 / 30]})

    @cached_property
    def checkpoint(self):
        return {}

    @cached_property
    def processor(self):
        import transformers

        return transformers.Qwen3VLVideoProcessor()

    def train(self, batch):
        assert len(batch) > 0

    def detect(self, pixels):
        """Cameras never end by themselves."""
        self["channels"].close()
        return pixels

    show = detect
