"""Importing MOT and YOLO, which have a line of numbers for each object."""

import pytest

import frameloom as fl
from labelled import XYXY, blank_images, box, name, rows, written


def test_mot_counts_from_one_in_both_layouts(project, tmp_path):
    truth = written(tmp_path / "gt.txt", "1,5,11,21,30,40,1,1,0.5\n50,5,1,1,2,2,0,3,1\n")
    project.import_annotations("d", truth, format="mot", media="clips/a.mp4")
    assert rows(
        project, "boxes", "frame", "track_id", *XYXY, "label", "ignore", "visibility", "score"
    ) == [
        (0, 5, 10, 20, 40, 60, "pedestrian", False, 0.5, None),
        (49, 5, 0, 0, 2, 2, "car", True, 1, None),
    ]
    project.import_annotations("d", written(tmp_path / "b.txt", "2,-1,11,21,30,40,0.25,-1,-1,-1\n"))
    assert rows(project, "boxes", "media_id", "frame", "track_id", "label", "score")[2] == (
        1,
        1,
        None,
        None,
        0.25,
    )


def test_a_folder_of_mot_sequences(empty, tmp_path):
    for number in (2, 4):
        folder = tmp_path / "train" / f"MOT-0{number}"
        blank_images(folder / "img1", {f"{i:06}.jpg": (20, 40) for i in (1, 2, 3)})
        info = f"[Sequence]\nname={folder.name}\nimDir=img1\nframeRate={number}\n"
        info += "seqLength=3\nimWidth=40\nimHeight=20\n"
        written(folder / "seqinfo.ini", info)
        written(folder / "gt" / "gt.txt", f"2,{number},1,1,5,5,1,1,1\n")
    empty.add_media("d", tmp_path / "train", sequence=True)
    empty.import_annotations("d", tmp_path / "train")
    assert rows(empty, "boxes", "media_id", "track_id", "time") == [(0, 2, 0.5), (1, 4, 0.25)]
    assert empty.visual.where("frames.objects == 0").count() == 4


def test_yolo_boxes_polygons_poses_and_splits(empty, tmp_path):
    blank_images(
        tmp_path / "images",
        dict.fromkeys(["train/0.png", "val/0.png", "val/1.png", "val/2.png"], (20, 40)),
    )
    empty.add_media("d", tmp_path / "images")
    empty.add_media("train only", tmp_path / "images" / "train")
    data = written(tmp_path / "data.yaml", "names:\n  0: bus\n  1: car\n")
    written(tmp_path / "labels/train/0.txt", "1 0.5 0.5 0.25 0.5 0.9\n")
    written(tmp_path / "labels/val/0.txt", "0 0 0 0.5 0 0.5 1\n")
    written(tmp_path / "labels/val/1.txt", "")
    empty.import_annotations("d", data)
    assert rows(empty, "boxes", "media_id", "label", *XYXY, "score") == [
        (0, "car", 15, 5, 25, 15, 0.9),
        (1, "bus", 0, 0, 20, 20, None),
    ]
    assert rows(empty, "masks", "polygons") == [[[0, 0, 20, 0, 20, 20]]]
    assert rows(empty, "frames", "objects") == [1, 1, 0]
    empty.import_annotations("train only", data, on_missing="skip")
    assert rows(empty, "boxes", "label", dataset="train only") == ["car"]
    written(tmp_path / "pose/data.yaml", "names: [dog]\nkpt_shape: [2, 3]\n")
    written(tmp_path / "pose/2.txt", "0 0.5 0.5 1 1 0.25 0.5 2 0 0 0\n")
    empty.import_annotations("d", tmp_path / "pose")
    assert rows(empty, "keypoints", "media_id", "xy", "visible") == [(3, [10, 10, 0, 0], [2, 0])]


def test_yolo_files_go_to_their_own_pictures_only(empty, tmp_path):
    blank_images(
        tmp_path / "images",
        dict.fromkeys(["train/1.png", "train/license.png", "val/1.png"], (20, 40)),
    )
    empty.add_media("d", tmp_path / "images" / "train")
    for file in ("train/license.txt", "val/1.txt"):
        written(tmp_path / "labels" / file, "0 0.5 0.5 0.25 0.5\n")
    written(tmp_path / "labels" / "train2017.txt", "./images/train/1.png\n")
    left_out = empty.import_annotations("d", tmp_path / "labels", on_missing="skip").left_out
    assert (list(map(name, rows(empty, "boxes", "media"))), left_out[0].rows) == (
        ["license.png"],
        1,
    )
    with pytest.raises(fl.DataError, match="kpt_shape"):
        empty.import_annotations(
            "d", written(tmp_path / "1.txt", "0 .5 .5 .2 .2 .4 .4 2 .5 .5 2"), "yolo"
        )


def test_mot_files_in_one_folder_keep_their_classes(project, clips, tmp_path):
    project.append("d", "boxes", [box("a", label="car"), box("b", label="dog")])
    project.add_media("again", clips)
    files = [project.export_annotations("d", tmp_path / f"{one}.txt", media=one)[0] for one in "ab"]
    for file in files:
        project.import_annotations("again", file)
    assert rows(project, "boxes", "label", dataset="again") == ["car", "dog"]


@pytest.mark.parametrize(
    ("endings", "expected"),
    [
        ([" 0.9 1", " 0.8 7", " 0.7"], [(0.9, 1), (0.8, 7), (0.7, None)]),
        ([" 0", " 2", ""], [(None, 0), (None, 2), (None, None)]),
        ([" 0.9 1", " 0.8 1", " 0.7 1"], [(0.9, 1), (0.8, 1), (0.7, 1)]),
        ([" 1", " 0.5", " 1"], [(1, None), (0.5, None), (1, None)]),
    ],
)
def test_yolo_lines_of_a_video_with_and_without_tracks(project, tmp_path, endings, expected):
    for number, ending in enumerate(endings, 1):
        written(tmp_path / f"labels/b_{number}.txt", f"0 0.5 0.5 0.25 0.5{ending}\n")
    with pytest.raises(fl.DataError, match=r"b_1\.txt' may count frames from 1"):
        project.import_annotations("d", tmp_path / "labels")
    project.import_annotations("d", tmp_path / "labels", first_frame=1)
    assert rows(project, "boxes", "score", "track_id") == expected
    assert rows(project, "boxes", "media_id", "frame", "x1") == [(1, n, 72) for n in range(3)]


def test_one_yolo_file_with_tracks(project, tmp_path):
    path = written(tmp_path / "a_0.txt", "3 .5 .5 .2 .2 .9 17\n3 0 0 .5 0 .5 1 0 1 4\n")
    project.import_annotations("d", path)
    assert rows(project, "boxes", "frame", "track_id") == [(0, 17), (0, 4)]
    assert rows(project, "masks", "polygons") == [[[0, 0, 96, 0, 96, 160, 0, 160]]]
    with pytest.raises(fl.DataError, match="line 2: its last value is 87"):
        project.import_annotations("d", written(path, "0 .5 .5 .2 .2 87\n" * 2))
