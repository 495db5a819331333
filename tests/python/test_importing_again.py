"""Importing into a dataset that already has labels."""

import numpy as np
import pytest

import frameloom as fl
from labelled import SIZE, blank_images, box, copies, rows, written

NOTHING = [
    ("a.txt", "", "yolo"),
    ("a.txt", "", "mot"),
    ("a.json", {"images": [{"id": 1, "file_name": "a.png"}], "annotations": []}, None),
    ("a.xml", '<annotations><image name="a.png"/></annotations>', None),
]


@pytest.fixture
def pictures(empty, tmp_path):
    empty.add_media("d", blank_images(tmp_path / "media", {"a.png": SIZE, "b.png": SIZE}))
    for model in (None, "one", "two"):
        empty.append("d", "boxes", [box("a.png", label="a"), box("b.png", label="b")], model=model)
    empty.append("d", "masks", [{"media": "a.png", "polygons": [[1, 1, 9, 1, 9, 9]]}])
    return empty


@pytest.mark.parametrize(("name", "content", "format"), NOTHING)
def test_labels_that_were_emptied_replace_the_objects(pictures, tmp_path, name, content, format):
    file = written(tmp_path / name, content)
    pictures.import_annotations("d", file, format=format, replace=True, model="one")
    left = [("one", "b"), ("two", "a"), ("two", "b")]
    assert sorted(rows(pictures, "outputs", "model", "label")) == left
    assert rows(pictures, "boxes", "label") == ["a", "b"]
    pictures.import_annotations("d", file, format=format, replace=True)
    assert rows(pictures, "boxes", "label") == ["b"]
    assert len(rows(pictures, "masks", "id")) == (format == "mot")
    assert len(rows(pictures, "outputs", "id")) == 3


def test_a_model_that_now_finds_nothing_in_one_picture(pictures, tmp_path):
    written(tmp_path / "run" / "a.txt", "")
    written(tmp_path / "run" / "b.txt", "7 .5 .5 .2 .2 .9\n")
    pictures.import_annotations("d", tmp_path / "run", replace=True, model="one")
    assert rows(pictures, "outputs", "label", where="model == 'one'") == ["7"]
    assert not any(rows(pictures, "frames", "labelled"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", {"images": [{"id": 1, "file_name": "a.png"}]}),
        ("a.xml", '<annotations><image name="a.png"><tag label="day"/></image></annotations>'),
    ],
)
def test_lists_of_pictures_and_tags_replace_no_objects(pictures, tmp_path, name, content):
    pictures.import_annotations("d", written(tmp_path / name, content), replace=True)
    assert rows(pictures, "boxes", "label") == ["a", "b"]


def test_emptied_subtitles_replace_the_captions(project, tmp_path):
    project.append("d", "captions", [{"media": f"{own}.mp4", "text": own} for own in "ab"])
    project.import_annotations("d", written(tmp_path / "a.srt", ""), replace=True)
    assert rows(project, "captions", "text") == ["b"]


def test_the_tracks_of_two_files_do_not_merge(project, tmp_path):
    def add(text, **options):
        project.import_annotations("d", written(tmp_path / "a.txt", text), **options)

    add(first := "1,1,2,2,9,9,1,1,1\n1,-1,2,2,9,9,1,1,1\n")
    add(first + "2,1,3,2,9,9,1,1,1\n1,-1,5,5,9,9,1,1,1\n")
    assert len(rows(project, "boxes", "id")) == 4
    with pytest.raises(fl.DataError, match="line 1: the dataset has another box of its track"):
        add(other := "1,1,40,20,9,9,1,3,1\n")
    add(other, replace=True)
    assert rows(project, "boxes", "label") == ["car"]


def test_classes_without_labels_tell_boxes_apart(project, tmp_path):
    for number in (1, 2):
        text = f"media,frame,x1,y1,x2,y2,label,category_id\na.mp4,0,1,2,20,30,,{number}\n"
        project.import_annotations("d", written(tmp_path / "t.csv", text))
    assert rows(project, "boxes", "category_id") == [1, 2]


def test_imported_tracks_follow_their_boxes_as_the_exported_ones_do(project, clips, tmp_path):
    project.append("d", "boxes", [box(track_id=track, label="car") for track in (1, 2)])
    stated = {"media": "a.mp4", "track_id": 2, "label": "van", "speed": 3}
    project.append("d", "tracks", [stated])
    project.export_annotations("d", tmp_path / "out")
    project.add_media("again", clips)
    project.import_annotations("again", tmp_path / "out")
    for dataset in ("d", "again"):
        project.update(dataset, "boxes", {"label": "bus"}, where="track_id == 1")
        found = rows(project, "tracks", "label", "speed", dataset=dataset)
        assert found == [("bus", None), ("van", 3)]


def test_a_folder_of_tables_names_a_source_that_differs(project, encode, tmp_path):
    project.export_annotations("d", tmp_path / "out")
    project.add_media("again", copies(encode(frames=8), tmp_path / "cut", ["a.mp4", "b.mp4"]))
    with pytest.raises(fl.DataError, match=r"50 as its frames, and .*cut/a.mp4 has 8"):
        project.import_annotations("again", tmp_path / "out", media=tmp_path / "cut")


def test_versions_of_a_model_cannot_share_its_embeddings(project, tmp_path):
    np.save(tmp_path / "e.npy", np.eye(2, 4, dtype="f4"))
    with pytest.raises(ValueError, match="a part of model="):
        project.import_annotations("d", tmp_path / "e.npy", model="m", version="2")
