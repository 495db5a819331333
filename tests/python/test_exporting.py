"""What is exported reads back the same."""

import random

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import frameloom as fl
from labelled import SIZE, XYXY, annotations_in, box, rows, written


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
    before = clips[0].read_bytes(), image.read_bytes()
    for attempt in (
        lambda: project.export_annotations("d", clips[0], "coco"),
        lambda: fl.scan(clips).explain().save(clips[0]),
        lambda: fl.scan(image).preview().save(image),
        lambda: fl.scan(folder, sequence=True).preview().save(image),
    ):
        with pytest.raises(fl.IoError, match="would replace"):
            attempt()
    assert (clips[0].read_bytes(), image.read_bytes()) == before
    for _ in range(2):
        fl.scan(image).preview().save(folder / "preview.png")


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
