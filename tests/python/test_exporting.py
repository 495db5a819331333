"""What is exported reads back the same."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from pycocotools.coco import COCO

import frameloom as fl
from labelled import SIZE, XYXY, annotations_in, box, copies, rows, written


def test_exported_coco_is_the_same_to_pycocotools(coco, empty, tmp_path):
    for kind in ("instances", "person_keypoints", "captions"):
        empty.import_annotations("d", coco(kind), on_missing="skip")
    ours, truth, people = (
        COCO(*empty.export_annotations("d", tmp_path / "out.json")),
        COCO(coco("instances")),
        COCO(coco("person_keypoints")),
    )
    assert (len(ours.imgs), len(ours.anns), len(ours.cats)) == (15, 78, len(truth.cats))
    for key, own in ours.anns.items():
        assert np.array_equal(ours.annToMask(own), truth.annToMask(truth.anns[key]))
        expected = people.anns.get(key, truth.anns[key])
        assert own | {"segmentation": None} == expected | {"segmentation": None}
    assert all(image == truth.imgs[key] for key, image in ours.imgs.items())
    texts = COCO(*empty.export_annotations("d", tmp_path / "captions.json", collection="captions"))
    assert texts.anns.items() <= annotations_in(coco("captions")).items()
    assert len(texts.anns) == 75


@pytest.mark.parametrize(
    ("target", "format"), [("out.json", None), ("out", "mot"), ("out", "parquet")]
)
def test_tracks_survive_an_export_and_import(project, clips, tmp_path, target, format):
    draw = random.Random(0)
    given = [
        box(media, frame, x1=draw.randrange(300) / 10, track_id=track, label=["bus", "tram"][track])
        for media in ("a.mp4", "b.mp4")
        for frame in (0, 17, 49)
        for track in (0, 1)
    ]
    project.append("d", "boxes", given)
    project.export_annotations("d", tmp_path / target, format)
    project.add_media("again", clips)
    project.import_annotations("again", tmp_path / target)
    columns = "media", "frame", "track_id", "label"
    assert rows(project, "boxes", *columns, dataset="again") == rows(project, "boxes", *columns)
    np.testing.assert_allclose(
        rows(project, "boxes", *XYXY, dataset="again"), rows(project, "boxes", *XYXY), atol=1e-9
    )
    assert set(rows(project, "boxes", "space", dataset="again")) == {"{}x{}".format(*SIZE)}


def test_a_folder_exported_to_again_keeps_no_deleted_rows(project, clips, tmp_path):
    project.append("d", "boxes", [box()])
    project.append("d", "frames", [{"media": "a.mp4", "frame": 0, "quality": 0.5}])
    project.export_annotations("d", tmp_path / "out")
    project.delete("d", "boxes", "frame >= 0")
    project.export_annotations("d", tmp_path / "out")
    project.add_media("again", clips)
    project.import_annotations("again", tmp_path / "out")
    assert rows(project, "boxes", "frame", dataset="again") == []
    assert rows(project, "frames", "quality", dataset="again") == [0.5]


def test_no_result_replaces_a_source(project, clips, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    Image.new("RGB", (32, 32)).save(image := folder / "0.png")
    [odd] = copies(clips[0], tmp_path, ["camera.dav"])
    before = clips[0].read_bytes(), image.read_bytes()
    for attempt in (
        lambda: project.export_annotations("d", clips[0], "coco"),
        lambda: fl.scan(clips).explain().save(clips[0]),
        lambda: fl.scan(odd).explain().save(odd),
        lambda: fl.scan(clips).preview().save(image),
        lambda: fl.scan(image).preview().save(image),
        lambda: fl.scan(folder, sequence=True).preview().save(image),
    ):
        with pytest.raises(fl.IoError, match="would replace"):
            attempt()
    assert (clips[0].read_bytes(), image.read_bytes()) == before
    for _ in range(2):
        fl.scan(image).preview().save(folder / "preview.png")
    with Image.open(folder / "preview.png") as preview:
        preview.verify()


def test_mot_results_are_exported_as_they_came(project, tmp_path):
    text = "3,7,11.5,21,30,40.25,0.5,-1,-1,-1\n"
    project.import_annotations("d", written(tmp_path / "a.txt", text), model="tracker")
    project.export_annotations("d", tmp_path / "out.txt", collection="outputs")
    assert (tmp_path / "out.txt").read_text() == text


def test_a_mot_file_has_either_scores_or_flags(project, tmp_path):
    project.append("d", "boxes", [box(frame=0, label="bus", score=0.5), box(frame=1, label="bus")])

    def seventh():
        project.export_annotations("d", tmp_path / "out.txt")
        return [line.split(",")[6] for line in (tmp_path / "out.txt").read_text().split()]

    assert seventh() == ["0.5", "-1"]
    project.append("d", "boxes", [box(frame=2, label="bus", score=0.9, ignore=True)])
    assert seventh() == ["1", "1", "0"]


@pytest.mark.parametrize(("target", "format"), [("out.json", None), ("out", "mot")])
def test_an_export_labels_no_more_frames_than_were(project, clips, tmp_path, target, format):
    project.append("d", "boxes", [box("a.mp4", 1), box("b.mp4", 7)])
    every_frame = {"media": ["b.mp4"] * 50, "frame": list(range(50)), "labelled": [True] * 50}
    project.append("d", "frames", every_frame)
    project.export_annotations("d", tmp_path / target, format)
    project.add_media("again", clips)
    project.import_annotations("again", tmp_path / target)
    assert project.visual["again"].where("frames.labelled").count() == 51


@pytest.mark.parametrize(("target", "format"), [("a.json", None), ("a.txt", None), ("out", "mot")])
@pytest.mark.parametrize("digits", [2, 17])
def test_an_export_adds_nothing_to_its_own_dataset(project, tmp_path, target, format, digits):
    draw = random.Random(digits)
    given = []
    for frame in range(200):
        corners = sorted(round(draw.uniform(0, 160), digits) for _ in XYXY)
        given.append(box(frame=frame % 50, label="bus", **dict(zip(XYXY, corners, strict=True))))
    project.append("d", "boxes", given)
    project.export_annotations("d", tmp_path / target, format)
    project.import_annotations("d", tmp_path / target)
    assert len(rows(project, "boxes", "id")) == 200
    project.append("d", "boxes", [given[0] | {"x2": given[0]["x2"] + 0.01}])
    assert len(rows(project, "boxes", "id")) == 201


def test_an_export_leaves_alone_what_no_export_wrote(project, tmp_path):
    project.append("d", "boxes", [box()], model="tracker")
    truth = written(tmp_path / "mot" / "a" / "gt" / "gt.txt", text := "1,5,11,21,30,40,1,1,1\n")
    with pytest.raises(fl.IoError, match="no export wrote"):
        project.export_annotations("d", tmp_path / "mot", "mot", model="tracker")
    with pytest.raises(ValueError, match="no outputs of a model 'Tracker'"):
        project.export_annotations("d", truth, model="Tracker")
    assert truth.read_text() == text
    pq.write_table(table := pa.table({"text": ["mine"]}), own := tmp_path / "captions.parquet")
    project.export_annotations("d", tmp_path)
    assert pq.read_table(own) == table


def test_mot_folders_follow_deletions_and_keep_empty_sequences(empty, clips, tmp_path):
    sources = copies(clips[0], tmp_path, ["one/v.mp4", "two/v.mp4", "bare.mp4", "unseen.mp4"])
    for dataset in ("d", "again"):
        empty.add_media(dataset, sources)
    empty.append("d", "boxes", [box("one/v.mp4", label="bus"), box("two/v.mp4", label="car")])
    empty.update("d", "frames", {"labelled": True}, where="media.name == 'bare.mp4'")
    empty.export_annotations("d", tmp_path / "out", "mot")
    empty.delete("d", "boxes", "label == 'bus'")
    empty.export_annotations("d", tmp_path / "out", "mot")
    empty.import_annotations("again", tmp_path / "out")
    assert rows(empty, "boxes", "media", "label", dataset="again") == [(str(sources[1]), "car")]
    labelled = rows(empty, "frames", "media", dataset="again", where="labelled")
    assert labelled.count(str(sources[2])) == 50
    assert not (tmp_path / "out" / "unseen").exists()


def test_a_folder_of_tables_fits_copies_of_its_sources(project, clips, tmp_path):
    project.append("d", "boxes", [box("b.mp4")])
    project.append("d", "media", [{"media": "a.mp4", "camera": "north"}])
    project.export_annotations("d", tmp_path / "out")
    moved = copies(clips[0], tmp_path / "moved", ["b.mp4", "a.mp4"])
    project.add_media("again", moved)
    project.import_annotations("again", tmp_path / "out", media=tmp_path / "moved")
    assert rows(project, "boxes", "media", dataset="again") == [str(moved[0])]
    assert rows(project, "media", "name", dataset="again", where="camera == 'north'") == ["a.mp4"]
