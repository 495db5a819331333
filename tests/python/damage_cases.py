"""What is damaged, and what must hold of it.

Each kind's `prepare` fills a folder, and its `draw` gives a case's name and the call that tries it.
That returns "refused", "same" or, for damage that leaves a valid file, "other".
"""

import contextlib
import json
import shutil
import tarfile
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import damage
import frameloom as fl
from footage import VP8, VP9, packets, x264, x265, yuv_bytes
from label_files import IMAGE, LABELS, SIZE, VIDEO, save
from labelled import blank_images, box, copies
from pictures import photo

REFUSED = "refused"


def answer(ask, errors=fl.Error):
    try:
        return ask()
    except errors:
        return REFUSED


def compared(found, clean):
    return REFUSED if found == REFUSED else "same" if found == clean else "other"


class Videos:
    FRAMES, GOP = 18, 6
    CODED = (
        (x264(gop=GOP), "mp4 mov mkv ts avi flv h264"),
        (x264(gop=GOP) + " -movflags frag_keyframe+empty_moov", "mp4"),
        (x265("open-gop=0", gop=GOP), "mp4 mkv ts"),
        (f"{VP8} -g {GOP} -keyint_min {GOP}", "webm"),
        (f"{VP9} -g {GOP} -keyint_min {GOP}", "webm mp4"),
        (f"-c:v libaom-av1 -cpu-used 8 -g {GOP} -keyint_min {GOP}", "mp4 mkv"),
        (f"-c:v mpeg4 -g {GOP}", "avi"),
        (f"-c:v mpeg2video -g {GOP}", "ts"),
        ("-c:v mjpeg", "avi"),
    )

    @classmethod
    def prepare(cls, folder, encode):
        for number, (options, suffixes) in enumerate(cls.CODED):
            for suffix in suffixes.split():
                made = encode(options, suffix, cls.FRAMES, (64, 64))
                (path,) = copies(made, folder, [f"{number}-{options.split()[1]}.{suffix}"])
                # Only in these does a payload lie in one piece, just after its stated position.
                places = packets(path) if suffix in ("mp4", "mov", "mkv", "webm") else []
                path.with_name(path.name + ".json").write_text(json.dumps(places))

    def __init__(self, folder):
        self.files = {}
        for path in sorted(Path(folder).glob("*.json")):
            data = path.with_suffix("").read_bytes()
            self.files[path.stem] = data, self.frames(fl.Video(data)), json.loads(path.read_text())

    @staticmethod
    def frames(video, indices=None):
        return [frame.tobytes() for frame in yuv_bytes(video, indices, threads=1)]

    def draw(self, draw):
        name = draw.choice(list(self.files))
        data, clean, places = self.files[name]
        if places and draw.random() < 0.4:
            packet = draw.randrange(self.GOP, self.FRAMES)
            offset, size = places[packet]
            offset += 4 if name.endswith(("mkv", "webm")) else 0  # A block's own header.
            # A first byte of VP8 or VP9 says whether the packet is a frame at all.
            hurt = damage.overwritten(data, draw, offset + 1, offset + size)
            return f"{name} packet {packet}", partial(self.try_gops, hurt, clean, packet)
        how = draw.choice(damage.OF_BYTES)
        return f"{name} {how.__name__}", partial(self.try_whole, how(data, draw), clean, how)

    def try_gops(self, data, clean, packet):
        video = fl.Video(data)
        others = [i for i in range(self.FRAMES) if i // self.GOP != packet // self.GOP]
        assert self.frames(video, others) == [clean[i] for i in others], "other GOPs changed"
        return compared(answer(lambda: self.frames(video)), clean)

    def try_whole(self, data, clean, how):
        answer(lambda: list(fl.scan([data]).sample(frames=2).transform(resize=(8, 8)).to_numpy()))
        found = answer(lambda: self.frames(fl.Video(data)))
        if how is damage.cut and found != REFUSED:
            # A stream with no stated length may end in a picture that lost its last bytes.
            assert len(set(found) - set(clean)) <= 1, "a cut changed pictures"
        return compared(found, clean)


class Images:
    @staticmethod
    def prepare(folder, _):
        picture = photo(size=(40, 56))
        exif = picture.getexif()
        exif[274] = 6
        picture.save(folder / "plain.jpg", exif=exif)
        picture.save(folder / "progressive.jpg", progressive=True)
        picture.convert("CMYK").save(folder / "cmyk.jpg")
        picture.save(folder / "plain.png", exif=exif)
        picture.convert("P").save(folder / "palette.png")
        picture.save(folder / "lossy.webp", exif=exif)
        picture.save(folder / "lossless.webp", lossless=True)
        picture.save(folder / "moving.gif", save_all=True, append_images=[picture.rotate(9)])
        with tarfile.open(folder / "shard.tar", "w") as tar:
            for name in ("plain.jpg", "plain.png"):
                tar.add(folder / name, name)

    def __init__(self, folder):
        self.scratch = Path(tempfile.mkdtemp(dir=Path(folder).parent))
        self.files = {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}
        self.clean = {name: self.pixels(name, data) for name, data in self.files.items()}

    def pixels(self, name, data):
        (path := self.scratch / name).write_bytes(data)
        query = fl.scan(path).sample(indices=[0]).transform(resize=(40, 56))
        return [batch.data.tobytes() for batch in query.to_numpy(threads=1)]

    def draw(self, draw):
        name, how = draw.choice(list(self.files)), draw.choice(damage.OF_BYTES)
        return f"{name} {how.__name__}", partial(
            self.attempt, name, how(self.files[name], draw), how
        )

    def attempt(self, name, data, how):
        answer(lambda: fl.Video(data).read(resize=(8, 8), threads=1))
        outcome = compared(answer(lambda: self.pixels(name, data)), self.clean[name])
        shows = name.endswith(".png") or (how is damage.cut and not name.endswith(".tar"))
        assert not (shows and outcome == "other"), "damage that shows changed the pixels"
        return outcome


class Labels:
    COLLECTIONS = "boxes", "masks", "keypoints", "captions", "embeddings", "frames", "labels"

    @staticmethod
    def prepare(folder, encode):
        media = blank_images(folder / "media", {IMAGE: SIZE})
        copies(encode(frames=8, size=SIZE), media, [VIDEO])
        fl.Project.create(folder / "project").add_media("d", media)

    def __init__(self, folder):
        scratch = Path(tempfile.mkdtemp(dir=Path(folder).parent))
        self.video = Path(folder, "media", VIDEO)
        self.project = fl.Project.open(shutil.copytree(Path(folder, "project"), scratch / "p"))
        self.revision = self.project.revision
        self.paths = {
            name: save(scratch / name / "in", labels.files, labels.about)
            for name, labels in LABELS.items()
        }
        for name, file in [("parquet", "a.parquet"), ("npy", "a.npy"), ("cube", "a.cube")]:
            (scratch / name / "in").mkdir(parents=True)
            self.paths[name] = scratch / name / "in" / file
        table = pa.Table.from_pylist([box(VIDEO, i, label="bus", track_id=1) for i in range(8)])
        pq.write_table(table, self.paths["parquet"])
        np.save(self.paths["npy"], np.arange(8.0).reshape(2, 4))
        self.paths["cube"].write_text("LUT_3D_SIZE 2\nDOMAIN_MAX 1 1 1\n" + "0.5 0 1\n" * 8)
        self.files = {
            path: (name, path.read_bytes())
            for name in self.paths
            for path in sorted((scratch / name).rglob("*"))
            if path.is_file()
        }
        self.clean = {name: self.imported(self.paths[name]) for name in self.paths}
        assert REFUSED not in self.clean.values()

    def imported(self, path):
        if path.suffix == ".cube":
            return answer(lambda: self.looked_up(path))
        with contextlib.suppress(InterruptedError), self.project.commit():
            found = answer(lambda: self.project.import_annotations("d", path))
            if found == REFUSED:
                assert self.project.revision == self.revision, "a failed import changed something"
            else:
                found = [self.project.table("d", one).to_pylist() for one in self.COLLECTIONS]
                for batch in self.project.visual.sample(frames=2).to_numpy(threads=1):
                    assert np.isfinite(batch.boxes.xyxy).all()
                    assert batch.masks.data.shape[1:] == SIZE
            raise InterruptedError
        return found

    def looked_up(self, path):
        with fl.live(self.video, effects=fl.Lut(path)) as channels:
            return next(iter(channels)).data[..., 0, 0].tolist()

    def draw(self, draw):
        path = draw.choice(list(self.files))
        name, data = self.files[path]
        ways = damage.OF_BYTES if name in ("parquet", "npy") else damage.OF_TEXT
        how = draw.choice(damage.OF_JSON if ".json" in path.name else ways)
        hurt = how(data, draw)
        return f"{name} {path.name} {how.__name__} {hurt[:80]}", partial(
            self.attempt, path, hurt, how
        )

    def attempt(self, path, hurt, how):
        name, data = self.files[path]
        path.write_bytes(hurt)
        try:
            outcome = compared(self.imported(self.paths[name]), self.clean[name])
        finally:
            path.write_bytes(data)
        has_an_end = path.suffix in (".json", ".xml", ".parquet", ".npy")
        assert not (has_an_end and how is damage.cut and outcome != REFUSED), "a cut went unnoticed"
        return outcome


def tracked_project(folder, encode):
    clips = copies(
        encode(x264(gop=6), frames=12, size=(64, 64)), folder / "clips", ["a.mp4", "b.mp4"]
    )
    project = fl.Project.create(folder / "project")
    project.add_media("d", clips)
    rows = [box(clip.name, i, label="bus", track_id=1) for clip in clips for i in range(12)]
    project.append("d", "boxes", rows)
    return project


class Manifests:
    """A manifest has no checksum, so a batch need only be what the damaged one describes."""

    @staticmethod
    def prepare(folder, encode):
        project = tracked_project(folder, encode)
        project.append("d", "embeddings", {"media": ["a", "b"], "vector": np.eye(2)})
        project.materialize("d", fl.Layout.shards(resize=(8, 8)))
        augment = {"flip_x": 0.5, "seed": 1}
        tracks = project.visual.where("tracks.label == 'bus'").sample(clip=0.2, fps=10)
        scan = fl.scan(folder / "clips").sample(frames=2)
        queries = {
            "tracks": tracks.transform(crop="track", resize=(8, 8), augment=augment),
            "scan": scan.transform(crop="random_resized", resize=(8, 8), normalize="imagenet"),
            "search": project.visual.search([1, 2]).limit(2).sample(frames=1),
            "layout": project.visual.sample(indices=[7]).transform(resize=(8, 8)),
        }
        for name, query in queries.items():
            (folder / f"{name}.json").write_text(json.dumps(next(iter(query.to_numpy(2))).manifest))

    def __init__(self, folder):
        self.path = Path(tempfile.mkdtemp(dir=Path(folder).parent), "batch.json")
        self.files = {path.name: path.read_bytes() for path in sorted(Path(folder).glob("*.json"))}
        self.clean = {name: self.replayed(data) for name, data in self.files.items()}

    def replayed(self, data):
        self.path.write_bytes(data)
        batch = fl.replay(self.path)
        given, own = json.loads(data), batch.manifest
        assert list(batch.data.shape[1:]) == given["output"]["shape"][1:], "another shape"
        for asked, made in zip(given["samples"], own["samples"], strict=True):
            assert asked["frames"] == made["frames"], "other frames"
            for step, values in made["drawn"].items():
                assert np.allclose(asked["drawn"][step], values, atol=1e-5), "other draws"
        assert str(own)
        return batch.data.tobytes(), batch.boxes.xyxy.tobytes()

    def draw(self, draw):
        name, how = draw.choice(list(self.files)), draw.choice(damage.OF_JSON)
        data = self.files[name]
        hurt = how(data, draw)
        at = next((i for i, (a, b) in enumerate(zip(data, hurt, strict=False)) if a != b), 0)
        return f"{name} {how.__name__} {hurt[max(0, at - 30) : at + 30]}", lambda: compared(
            answer(lambda: self.replayed(hurt), (fl.Error, ValueError)), self.clean[name]
        )


class LoaderStates:
    prepare = staticmethod(tracked_project)

    def __init__(self, folder):
        self.query = fl.scan(Path(folder, "clips")).sample(indices=[0]).transform(resize=(8, 8))
        loader = self.query.to_numpy(shuffle=True)
        next(iter(loader))
        self.data = json.dumps(loader.state_dict()).encode()
        self.clean = self.resumed(self.data)

    def resumed(self, data):
        try:
            state = json.loads(data)
        except (ValueError, RecursionError):
            return REFUSED
        loader = self.query.to_numpy(shuffle=True, threads=1)
        loader.load_state_dict(state)
        media = [batch.media for batch in loader]
        assert len(media) == 2 - state["position"], "it went on from another place"
        return media

    def draw(self, draw):
        hurt = draw.choice([damage.with_another_value, damage.overwritten])(self.data, draw)
        return str(hurt[:120]), lambda: compared(
            answer(lambda: self.resumed(hurt), ValueError), self.clean
        )


class Projects:
    LAYOUTS = (
        fl.Layout(lossless=True, gop=1),
        fl.Layout.shards(resize=(8, 8)),
        fl.Layout.crops("tracks"),
        fl.Layout.index(),
    )
    VECTORS = np.random.default_rng(0).standard_normal((24, 16), np.float32)

    @classmethod
    def prepare(cls, folder, encode):
        project = tracked_project(folder, encode)
        project.tag("v1")
        many = np.arange(5000)
        corners = {"x1": 0 * many, "y1": 0 * many, "x2": 0 * many + 9, "y2": 0 * many + 9}
        project.add_media("many", folder / "clips")
        project.append(
            "many", "boxes", corners | {"frame": many % 12, "track_id": many // 12}, media="a"
        )
        project.append("d", "captions", [{"media": "a", "start": 0, "end": 0.2, "text": "rain"}])
        places = {"media_id": many[:24] // 12, "frame": many[:24] % 12}
        project.append("d", "embeddings", places | {"vector": cls.VECTORS})
        project.append("many", "embeddings", {"media_id": many[:128] % 2, "vector": np.eye(128)})
        with contextlib.suppress(fl.Error):  # A build may lack FAISS.
            project.build_index("many")
        for layout in cls.LAYOUTS:
            project.materialize("d", layout)
        project.update("d", "boxes", {"label": "van"}, where="media_id == 1")
        project.gc()

    def __init__(self, folder):
        self.root = Path(tempfile.mkdtemp(dir=Path(folder).parent), "p")
        shutil.copytree(Path(folder, "project"), self.root)
        self.files = self.listed()
        self.kinds = {}
        for path in self.files:
            self.kinds.setdefault(f"{path.parent.name} {path.suffix}", []).append(path)
        self.clean = self.answers()
        assert REFUSED not in self.clean.values()

    def listed(self):
        return sorted(path for path in self.root.rglob("*.*"))

    def answers(self):
        def pixels(query, **options):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                (batch,) = query.to_numpy(2, threads=1, **options)
            # The source stood in for a lossy layout, and said so.
            return (
                REFUSED if caught and options else (batch.data.tobytes(), list(batch.boxes.label))
            )

        if (project := answer(lambda: fl.Project.open(self.root))) == REFUSED:
            return {"open": REFUSED}

        def own():
            return project.visual["d"]

        def tracks():
            return own().each("tracks").sample(indices=[5])

        questions = {
            "log": lambda: [(one, one.tags) for one in project.log()],
            "diff": lambda: project.diff("v1"),
            "boxes": lambda: project.table("d", "boxes"),
            "captions": lambda: project.table("d", "captions"),
            "tracks": lambda: project.table("many", "tracks"),
            "search": lambda: own().search(self.VECTORS[3], 24).to_arrow(),
            "best": lambda: own().search(self.VECTORS[3], 2).to_arrow(),
            "graph": lambda: (
                project.visual["many"].search(np.eye(128)[5], 1, approximate=True).to_arrow()
            ),
            "video": lambda: pixels(own().sample(indices=[5])),
            "shards": lambda: pixels(own().sample(indices=[5]).transform(resize=(8, 8))),
            "crops": lambda: pixels(tracks().transform(crop="track", resize=(16, 16)), lossy=True),
        }
        return {name: answer(ask) for name, ask in questions.items()}

    def draw(self, draw):
        kind = draw.choice(list(self.kinds))
        path = draw.choice(self.kinds[kind])
        how = draw.choice([*(damage.OF_JSON if path.suffix == ".json" else damage.OF_BYTES), None])
        # Without the last entry, a project is as a crash before that commit leaves it.
        if how is None and path == self.kinds["log .json"][-1]:
            how = damage.cut
        hurt = how and how(path.read_bytes(), draw)
        return f"{kind} {path.name} {how.__name__ if how else 'lost'}", partial(
            self.attempt, path, hurt
        )

    def attempt(self, path, hurt):
        data = path.read_bytes()
        path.unlink() if hurt is None else path.write_bytes(hurt)
        try:
            found = self.answers()
            problems = answer(lambda: fl.Project.open(self.root).verify(sources=False).problems)
            answer(lambda: fl.Project.open(self.root).gc())
        finally:
            path.write_bytes(data)
        assert self.listed() == self.files, "gc removed what the project needs"
        wrong = [
            name for name, one in found.items() if one is not REFUSED and one != self.clean[name]
        ]
        assert not wrong, f"wrong answers: {wrong}"
        assert problems or len(path.stem) != 32 or hurt == data, "verify found nothing"
        return REFUSED if any(one is REFUSED for one in found.values()) else "same"


KINDS = {
    "videos": Videos,
    "images": Images,
    "labels": Labels,
    "manifests": Manifests,
    "loader states": LoaderStates,
    "projects": Projects,
}
