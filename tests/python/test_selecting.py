"""Conditions against a plain enumeration, and selections through the loader."""

import pickle
import random
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import frameloom as fl
from footage import host
from labelled import FRAMES, LABELS, RATE, Street, box, copies, name, variants


@pytest.fixture(scope="module")
def street(encode, tmp_path_factory):
    return Street(tmp_path_factory.mktemp("street"), encode(), seed=1)


def listed(query, *columns):
    table = query.to_arrow()
    return [(name(row["media"]), *(row[column] for column in columns)) for row in table.to_pylist()]


class RandomClause:
    """A conjunction over some of the collections, as text and as a test of one box or frame."""

    def __init__(self, street, draw):
        self.street = street
        kinds = ["camera", "quality", "score", "track", "caption", "present", "absent", "time"]
        self.kinds = draw.sample(kinds, draw.randint(1, 3))
        self.camera, self.bar = draw.randrange(3), round(draw.random(), 2)
        self.label, self.other = draw.choice(LABELS), draw.choice(LABELS)
        texts = {
            "camera": f"media.camera != {self.camera}",
            "quality": f"frames.quality > {self.bar}",
            "score": f"not boxes.score < {self.bar}",
            "track": f"tracks.label == '{self.label}'",
            "caption": "captions.text in ('rain', 'fog')",
            "present": f"any(boxes.label == '{self.other}')",
            "absent": f"none(boxes.label == '{self.label}' and boxes.score > 0.5)",
            "time": f"frames.time < {2 * self.bar}",
        }
        self.text = " and ".join(texts[kind] for kind in self.kinds)

    def boxes_in(self, media, frame):
        return [b for b in self.street.boxes if (b["media"], b["frame"]) == (media, frame)]

    def holds_in_frame(self, media, frame):
        street, here = self.street, self.boxes_in(media, frame)
        tests = {
            "camera": street.cameras[media] != self.camera,
            "quality": street.quality.get((media, frame), -1) > self.bar,
            "caption": any(
                m == media and a <= frame <= b and t != "sun" for m, a, b, t in street.captions
            ),
            "present": any(b["label"] == self.other for b in here),
            "absent": here
            and not any(b["label"] == self.label and (b["score"] or 0) > 0.5 for b in here),
            "time": frame / RATE < 2 * self.bar,
        }
        return all(tests.get(kind, True) for kind in self.kinds)

    def holds_for_box(self, row):
        tests = {
            "score": row["score"] is not None and row["score"] >= self.bar,
            "track": self.street.tracks.get((row["media"], row["track_id"])) == self.label,
        }
        return all(tests.get(kind, True) for kind in self.kinds) and self.holds_in_frame(
            row["media"], row["frame"]
        )

    def holds(self, media, frame):
        if {"score", "track"} & set(self.kinds):
            return any(map(self.holds_for_box, self.boxes_in(media, frame)))
        return self.holds_in_frame(media, frame)


@pytest.mark.parametrize("seed", range(4))
def test_conditions_across_collections_agree_with_enumeration(encode, tmp_path, seed):
    street, draw, found = Street(tmp_path, encode(), seed), random.Random(seed), 0
    for _ in range(25):
        clauses = [RandomClause(street, draw) for _ in range(draw.choice([1, 1, 2]))]
        text = " or ".join(f"({clause.text})" for clause in clauses)
        query = street.project.visual.where(text)
        frames = [
            (m, f)
            for m in street.names
            for f in range(FRAMES)
            if any(c.holds(m, f) for c in clauses)
        ]
        assert listed(query.each("frames"), "frame") == frames, text
        boxes = [b for b in street.boxes if any(clause.holds_for_box(b) for clause in clauses)]
        assert sorted(listed(query.each("boxes"), "id")) == sorted(
            (b["media"], b["id"]) for b in boxes
        ), text
        assert street.project.table("d", "boxes", where=text)["id"].to_pylist() == [
            b["id"] for b in boxes
        ], text
        tracks = {(b["media"], b["track_id"]) for b in boxes if b["track_id"] is not None}
        assert listed(query.each("tracks"), "track_id") == sorted(tracks), text
        if "any(" not in text and "none(" not in text:
            assert listed(query.each("media")) == sorted({(media,) for media, _ in frames}), text
        found += len(tracks)
    assert found > 20


def test_many_row_groups_agree_with_duckdb(encode, tmp_path):
    project, draw, count = fl.Project.create(tmp_path / "p"), np.random.default_rng(0), 600_000
    project.add_media("d", copies(encode(), tmp_path, [f"{i:02}.mp4" for i in range(40)]))
    tracks = np.sort(draw.integers(0, 20_000, count))
    ones = np.ones(count)
    columns = {
        "media_id": tracks // 500,
        "frame": draw.integers(0, FRAMES, count),
        "track_id": tracks,
    }
    columns |= {"label": np.array(LABELS)[tracks % 3], "score": draw.random(count, np.float32)}
    project.append(
        "d", "boxes", pa.table(columns | {"x1": ones, "y1": ones, "x2": ones, "y2": ones})
    )
    boxes = duckdb.read_parquet(project.files("d", "boxes"))
    for condition in (
        "label = 'bus' and score > 0.97",
        "track_id between 9000 and 9100",
        "score < 0.001 or track_id = 7",
    ):
        expected = (
            boxes.filter(condition).select("track_id").distinct().order("track_id").fetchnumpy()
        )
        query = project.visual.each("boxes").where(condition)
        assert query.count() == boxes.filter(condition).count("*").fetchall()[0][0]
        text = condition.replace("label", "tracks.label").replace("track_id", "boxes.track_id")
        assert np.array_equal(
            project.visual.each("tracks").where(text).to_arrow()["track_id"], expected["track_id"]
        )


def test_python_expressions_equal_their_text(street):
    visual = street.project.visual
    for expression, text in [
        (
            (fl.tracks.label == "bus") & (fl.boxes.score > np.float64(0.5)),
            "tracks.label == 'bus' and score > 0.5",
        ),
        (
            ~fl.boxes.label.isin(["bus", "car"]) | fl.boxes.score.is_null(),
            "label = 'person' OR score is null",
        ),
        (0.3 < abs(1 - fl.frames.quality), "abs(1 - Quality) > 0.3"),  # noqa: SIM300
        (fl.captions.text.contains("ai"), "contains(captions.text, 'ai')"),
    ]:
        assert visual.where(expression).count() > 0
        assert visual.where(expression).to_arrow() == visual.where(text).to_arrow()
        assert repr(pickle.loads(pickle.dumps(expression))) == repr(expression)


def test_text_in_a_value_stays_text(project):
    odd = "x' or '1' == '1"
    project.append("d", "boxes", [box(label=odd), box(frame=1, label="x")])
    query = pickle.loads(pickle.dumps(project.visual.where(fl.boxes.label == odd)))
    assert listed(query, "frame") == [("a.mp4", 0)]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda q: q.where("boxes.scor > 1"), ValueError, "no column 'scor'; did you mean 'score'"),
        (lambda q: q.where(fl.col("qualty") > 1), ValueError, "did you mean 'quality'"),
        (lambda q: q.where("box.score > 1"), ValueError, "did you mean 'boxes'"),
        (lambda q: q.where("boxes.score >"), ValueError, "boxes.score >"),
        (lambda q: q.where("boxes.label > 3").count(), ValueError, "'>' fails on string and int64"),
        (lambda q: q.where("boxes.score + 1").count(), ValueError, "is no condition"),
        (lambda q: q.where("boxes.score > frames.quality"), ValueError, "spans collections"),
        (lambda q: q.where(fl.boxes.score > 0 and fl.boxes.score < 1), TypeError, "&"),
        (lambda q: q.each("tracks").select("boxes.score"), ValueError, r"each\('boxes'\)"),
        (lambda q: q.limit(1).where("camera == 1"), ValueError, "before limit"),
        (lambda q: q.search([1.0]), ValueError, "no embeddings"),
        (lambda q: fl.scan([]).where("camera == 1"), ValueError, "over a project"),
    ],
)
def test_mistakes_are_explained(street, call, error, message):
    with pytest.raises(error, match=message):
        call(street.project.visual)


def test_order_and_limit(street):
    ranked = sorted(street.boxes, key=lambda b: (b["score"] is None, -(b["score"] or 0)))
    query = street.project.visual.order_by("boxes.score", descending=True)
    assert query.to_arrow()["score"].to_pylist() == [b["score"] for b in ranked]
    assert listed(query.limit(3), "id") == [(b["media"], b["id"]) for b in ranked[:3]]
    assert list(query.limit(0).to_numpy()) == []


def test_splits_are_seeded_disjoint_and_stable(encode, tmp_path):
    project = fl.Project.create(tmp_path / "p")
    paths = variants(encode(frames=2), tmp_path, [f"{i:03}.mp4" for i in range(400)])
    project.add_media("d", paths[:300])
    project.add_column("d", "media", "camera", fl.media.media_id % 20)
    train, rest = project.visual.split(0.8, 0.2, seed=3)
    assert sorted(train.media + rest.media) == project.visual.media
    assert 220 < train.count() < 260
    assert train.media != project.visual.split(0.8, 0.2, seed=4)[0].media
    assert min(part.count() for part in rest.split([0.5, 0.5], seed=3)) > 15
    assert set(project.visual.each("frames").split(0.8, 0.2, seed=3)[0].media) == set(train.media)
    a, b = (
        set(part.to_arrow()["camera"].to_pylist())
        for part in project.visual.select("camera").split(1, 1, by="camera")
    )
    assert (len(a & b), len(a | b)) == (0, 20)
    project.add_media("d", paths)
    assert project.visual.split(0.8, 0.2, seed=3)[0].media[: train.count()] == train.media
    assert pickle.loads(pickle.dumps(rest)).media == rest.media


def test_copies_of_a_file_stay_on_one_side_of_a_split(encode, tmp_path):
    project = fl.Project.create(tmp_path / "p")
    paths = variants(encode(frames=2), tmp_path / "a", [f"{i}.mp4" for i in range(40)])
    project.add_media("d", paths)
    project.add_media("e", shutil.copytree(tmp_path / "a", tmp_path / "b"))

    def shared(**options):
        a, b = ({Path(m).name for m in p.media} for p in project.visual.split(1, 1, **options))
        assert a
        assert b
        return a & b

    assert not shared()
    assert shared(by="media")


def test_selected_frames_reach_the_loader_with_their_columns(street, encode, device):
    video = fl.Video(encode()).read(device=device).data
    query = street.project.visual.where("frames.quality > 0.8 and media.camera < 2").select(
        "quality", "media.camera"
    )
    expected = sorted(
        key for key, value in street.quality.items() if value > 0.8 and street.cameras[key[0]] < 2
    )
    seen = []
    for batch in query.to_tensor(7, device=device, shuffle=True):
        assert np.array_equal(host(batch.data), host(video)[batch.indices])
        keys = [
            (name(media), frame) for media, frame in zip(batch.media, batch.indices, strict=True)
        ]
        assert batch.columns["quality"].tolist() == [street.quality[key] for key in keys]
        assert batch.columns["media.camera"].tolist() == [
            street.cameras[media] for media, _ in keys
        ]
        assert batch.track_ids is None
        seen += keys
    assert sorted(seen) == expected != seen


def test_clips_stay_in_their_track_and_show_a_match(street):
    query = street.project.visual.where("tracks.duration >= 0.4 and boxes.score > 0.8").select(
        "label"
    )
    clips = query.sample(clip=0.4, fps=10).to_numpy(4)
    for batch in [*clips, *clips, *clips]:
        for media, track, label, frames in zip(
            batch.media, batch.track_ids, batch.columns.label, batch.indices, strict=True
        ):
            own = [b for b in street.boxes if (b["media"], b["track_id"]) == (name(media), track)]
            assert label == street.tracks[name(media), track]
            assert (
                min(b["frame"] for b in own)
                <= frames.min()
                <= frames.max()
                <= max(b["frame"] for b in own)
            )
            assert any(b["frame"] in frames and (b["score"] or 0) > 0.8 for b in own)
    assert query.sample(clip=0.4, fps=10).count() == query.count() > 2


def test_a_sample_does_not_depend_on_what_else_is_selected(street):
    def starts(query):
        batches = query.sample(clip=0.2, short="pad").to_numpy(1, seed=5)
        return {(batch.media[0], batch.track_ids[0]): batch.indices[0, 0] for batch in batches}

    buses = starts(street.project.visual.where("tracks.label == 'bus'"))
    assert buses
    assert buses.items() < starts(street.project.visual.each("tracks")).items()


def test_spans_and_gathered_frames(project):
    project.append("d", "captions", [{"media": "b", "start": 1.0, "end": 1.4, "label": "jump"}])
    project.append("d", "boxes", [box(frame=frame) for frame in (3, 4, 30, 45)])
    spans = project.visual.select("captions.label")
    batch = next(iter(spans.sample(frames=2).to_numpy()))
    assert (batch.indices.tolist(), batch.columns) == ([[25, 34]], {"label": ["jump"]})
    assert listed(spans.sample(clip=0.2, every=0.2), "sample") == [("b.mp4", 0), ("b.mp4", 1)]

    def indices(**sampling):
        return [
            b.indices[0].tolist()
            for b in project.visual.where("boxes.x1 > 0").sample(**sampling).to_numpy()
        ]

    assert indices(frames=2) == [[3, 45]]
    assert indices(every="1s") == [3, 30]
    assert indices(clip=0.4, fps=2.5, every=0.4) == [[0], [30], [40]]
    assert all(
        frame in clip
        for frame, clip in zip((3, 4, 30, 45), indices(clip=0.4, fps=12.5), strict=True)
    )


def test_datasets_with_other_columns_are_queried_together(project, clips):
    project.add_media("e", clips[0], columns={"weather": "rain"})
    assert project.visual.to_arrow()["dataset"].to_pylist() == ["d", "d", "e"]
    assert project.visual.where("weather == 'rain'").count() == 1
    assert project.visual.order_by("weather").select("weather").to_arrow()[
        "weather"
    ].to_pylist() == ["rain", None, None]
    with pytest.raises(ValueError, match="no collection has a column 'weather'"):
        project.visual["d"].where("weather == 'rain'")


def test_a_scan_is_a_table_too(clips):
    assert listed(fl.scan(clips).sample(clip=1, every=1), "sample") == [
        (n, i) for n in ("a.mp4", "b.mp4") for i in (0, 1)
    ]
