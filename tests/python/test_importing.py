"""Label files, against pycocotools and against what was written into them."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import frameloom as fl
from labelled import XYXY, annotations_in, box, copies, name, rows, written


def blank_images(folder, sizes):
    for file, (height, width) in sizes.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (width, height)).save(folder / file)
    return folder


def test_real_coco_agrees_with_pycocotools(coco, empty):
    with pytest.raises(fl.DataError, match=r"instances_val2017\.json: 304 rows of boxes.*\.jpg"):
        empty.import_annotations("d", coco("instances"))
    revision = empty.import_annotations("d", coco("instances"), on_missing="skip")
    assert {some.collection: some.rows for some in revision.left_out} == {
        "boxes": 304,
        "masks": 304,
        "frames": 35,
    }
    truth = COCO(coco("instances"))
    boxes, masks = (empty.table("d", kind).to_pylist() for kind in ("boxes", "masks"))
    assert len(boxes) == len(masks) == 78
    for row, mask in zip(boxes, masks, strict=True):
        own = truth.anns[row["id"]]
        x, y, width, height = own["bbox"]
        assert [row[key] for key in XYXY] == [x, y, x + width, y + height]
        assert (row["label"], name(row["media"])) == (
            truth.cats[own["category_id"]]["name"],
            truth.imgs[own["image_id"]]["file_name"],
        )
        assert np.array_equal(fl.mask_pixels(mask), truth.annToMask(own))
    bare = {truth.imgs[i]["file_name"] for i in truth.imgs if not truth.imgToAnns[i]}
    assert set(map(name, empty.visual.where("frames.objects == 0").media)) == bare & set(
        rows(empty, "media", "name")
    )
    assert empty.import_annotations("d", coco("instances"), on_missing="skip") == revision


def test_real_coco_keypoints_and_captions_join_the_instances(coco, empty):
    for kind in ("instances", "person_keypoints", "captions"):
        empty.import_annotations("d", coco(kind), on_missing="skip")
    assert len(rows(empty, "boxes", "id")) == len(rows(empty, "masks", "id")) == 78
    people, texts = COCO(coco("person_keypoints")), annotations_in(coco("captions"))
    points = rows(empty, "keypoints", "id", "xy", "visible")
    assert len(points) == rows(empty, "boxes", "label").count("person")
    for key, xy, visible in points:
        assert (
            np.column_stack([np.reshape(xy, (-1, 2)), visible]).ravel().tolist()
            == people.anns[key]["keypoints"]
        )
    captions = rows(empty, "captions", "id", "text")
    assert len(captions) == 75
    assert all(text == texts[key]["caption"] for key, text in captions)
    assert rows(empty, "labels", "keypoints", where="label == 'person'") == [
        people.cats[1]["keypoints"]
    ]


@pytest.mark.parametrize("seed", range(4))
def test_random_masks_equal_pycocotools(seed):
    draw = np.random.default_rng(seed)
    for _ in range(150):
        height, width = draw.integers(1, 60, 2).tolist()
        outlines = [
            draw.uniform(-15, 75, 2 * draw.integers(3, 9)).round(draw.integers(3)).tolist()
            for _ in range(draw.integers(1, 3))
        ]
        outlines[0] += outlines[0][-2:] * draw.integers(2)
        merged = coco_mask.merge(coco_mask.frPyObjects(outlines, height, width))
        for form in ({"polygons": outlines}, {"rle": merged["counts"].decode()}):
            assert np.array_equal(
                fl.mask_pixels(form | {"space": f"{height}x{width}"}), coco_mask.decode(merged)
            )


def test_the_three_forms_of_one_set_agree(shared_media, empty, tmp_path):
    folder = shared_media / "labels" / "same_set"
    images = json.loads((folder / "coco.json").read_text())["images"]
    photos = blank_images(
        tmp_path / "photos", {i["file_name"]: (i["height"], i["width"]) for i in images}
    )
    found = []
    for form in ("coco.json", "cvat.xml", "yolo", "yolo/obj_train_data"):
        empty.add_media(form, photos)
        empty.import_annotations(form, folder / form)
        assert empty.visual[form].where("frames.labelled").count() == 100
        boxes = rows(empty, "boxes", "media", "label", *XYXY, dataset=form)
        found.append(sorted((*row[:2], *np.round(row[2:], 2)) for row in boxes))
    assert len(found[0]) == 273
    assert all(other == found[0] for other in found)


def test_real_coco_vid_on_a_video_a_sequence_and_images(shared_media, empty, encode, tmp_path):
    labels = shared_media / "labels" / "coco_vid.json"
    truth = json.loads(labels.read_text())
    folder = blank_images(
        tmp_path / "dummy_video", {i["file_name"]: (256, 512) for i in truth["images"]}
    )
    empty.add_media(
        "video", copies(encode(frames=8, size=(256, 512)), tmp_path, ["dummy_video.mp4"])
    )
    empty.add_media("sequence", folder, sequence=True)
    empty.add_media("images", folder)
    expected = [(a["image_id"] - 1, a["instance_id"], a["bbox"][0]) for a in truth["annotations"]]
    for dataset, place in [("video", "frame"), ("sequence", "frame"), ("images", "media_id")]:
        empty.import_annotations(dataset, labels)
        assert rows(empty, "boxes", place, "track_id", "x1", dataset=dataset) == expected


def test_coco_vid_that_may_count_from_one_needs_to_be_told(project, tmp_path):
    content = {
        "videos": [{"id": 1, "name": "a.mp4"}],
        "images": [{"id": n, "video_id": 1, "frame_id": n} for n in (1, 2, 3)],
        "annotations": [{"id": 1, "image_id": 2, "category_id": 1, "bbox": [1, 2, 3, 4]}],
        "categories": [{"id": 1, "name": "bus"}],
    }
    path = written(tmp_path / "vid.json", content)
    with pytest.raises(fl.DataError, match=r"vid\.json: its lowest frame_id is 1"):
        project.import_annotations("d", path)
    for first in (0, 1):
        project.import_annotations("d", path, first_frame=first, replace=True)
        assert rows(project, "boxes", "frame") == [2 - first]


def test_real_tao_counts_the_frames_of_the_whole_video(shared_media, empty, encode, tmp_path):
    labels = shared_media / "labels" / "tao.json"
    path = json.loads(labels.read_text())["videos"][0]["name"] + ".mp4"
    empty.add_media(
        "d", copies(encode("-preset ultrafast", frames=421, size=(480, 640)), tmp_path, [path])
    )
    empty.import_annotations("d", labels)
    assert rows(empty, "boxes", "frame", "track_id") == [(390, 1), (390, 3), (420, 1), (420, 3)]
    assert empty.visual.where("frames.labelled").count() == 2


def test_youtube_vis(empty, tmp_path):
    files = [f"abc/{number:05}.jpg" for number in (0, 5, 10)]
    empty.add_media(
        "d", blank_images(tmp_path, dict.fromkeys([*files, "abc/00007.jpg"], (4, 5))), sequence=True
    )
    mask = {"size": [4, 5], "counts": [5, 2, 13]}
    track = {
        "id": 9,
        "video_id": 1,
        "category_id": 2,
        "areas": [2, None, 2],
        "height": 4,
        "iscrowd": 0,
    }
    track |= {"segmentations": [mask, None, mask], "bboxes": [[1, 1, 1, 2], None, [1, 1, 1, 2]]}
    video = {"id": 1, "height": 4, "width": 5, "length": 3, "file_names": files}
    content = {"videos": [video], "annotations": [track], "categories": [{"id": 2, "name": "ape"}]}
    empty.import_annotations("d", written(tmp_path / "vis.json", content))
    assert rows(empty, "boxes", "frame", "track_id", "label", "y2") == [
        (0, 9, "ape", 3),
        (3, 9, "ape", 3),
    ]
    assert np.argwhere(fl.mask_pixels(empty.table("d", "masks").to_pylist()[0])).tolist() == [
        [1, 1],
        [2, 1],
    ]
    assert empty.visual.where("frames.labelled").to_arrow()["frame"].to_pylist() == [0, 1, 3]


def small_coco(**changes):
    image = {"id": 1, "file_name": "p.png", "height": 20, "width": 40}
    annotation = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [4, 2, 8, 6]} | changes
    return {
        "images": [image],
        "annotations": [annotation],
        "categories": [{"id": 1, "name": "bus"}],
    }


@pytest.fixture
def picture(empty, tmp_path):
    empty.add_media("d", blank_images(tmp_path / "pictures", {"p.png": (20, 40)}))
    return empty


def test_a_second_file_adds_to_the_first_unless_it_replaces_it(picture, tmp_path):
    picture.import_annotations("d", written(tmp_path / "a.json", small_coco(note=1)))
    second = written(tmp_path / "b.json", small_coco(bbox=[0, 0, 1, 1], note="text"))
    for _ in range(2):
        picture.import_annotations("d", second)
    assert rows(picture, "boxes", "id", "external_id", "x1") == [(1, None, 4), (2, "1", 0)]
    picture.import_annotations("d", second, replace=True)
    assert rows(picture, "boxes", "id", "x1") == [(1, 0)]


def test_coco_results_become_outputs(picture, tmp_path):
    picture.import_annotations("d", written(tmp_path / "a.json", small_coco()))
    results = [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 2, 2], "score": 0.75}]
    picture.import_annotations(
        "d", written(tmp_path / "r.json", results), model="detr", version="1"
    )
    assert rows(picture, "outputs", "label", "score", "x2", "kind") == [("bus", 0.75, 3, "boxes")]
    assert len(rows(picture, "boxes", "id")) == 1


def test_labels_of_another_size_are_refused_or_scaled(picture, tmp_path):
    content = small_coco()
    content["images"][0] |= {"height": 10, "width": 20}
    path = written(tmp_path / "a.json", content)
    with pytest.raises(
        fl.DataError, match=r"annotations\[0\]: it labels a picture of 10x20.*20x40"
    ):
        picture.import_annotations("d", path)
    picture.import_annotations("d", path, space="stated")
    assert rows(picture, "boxes", *XYXY) == [(8, 4, 24, 16)]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a.json", small_coco(bbox=[1, 2, 3]), r"annotations\[0\]: bbox has \[1,2,3\]"),
        ("a.json", small_coco(image_id=5), r"annotations\[0\]: image_id has 5"),
        ("a.json", small_coco(segmentation={"size": [20, 40], "counts": [3]}), "do not cover"),
        ("a.json", small_coco(segmentation=[[1, 2, 3]]), "an x and a y"),
        ("a.json", '{"images": [],\n "annotations": [}', "line 2, column 18"),
        ("a.json", {"rows": []}, "not COCO"),
        ("gt.txt", "1,1,2,2,3,3,1,1,1\n\n0,1,2,2,3,3,1,1,1", "line 3: its frame is 0"),
        ("gt.txt", "1,1,2,2,3,3,1,1,1\n1,1,2,x,3,3,1,1,1", "line 2: value 4 is 'x'"),
        ("p.txt", "0 0.5 0.5 0.1 0.1\n0 20 10 5 5", "line 2: its coordinates are not shares"),
        (
            "a.xml",
            "<annotations>\n<image name='p.png'>\n<box xtl='a'/></image></annotations>",
            "line 3: xtl",
        ),
        ("a.xml", "<annotation/>", "not from CVAT"),
        ("p.srt", "1\n00:00:00,000 --> soon\ntext", "line 2: .* needs two times"),
        ("a.csv", 'path,text\np.png,"a\nb"\n\np.png,c,d', "line 5: it has 3 values"),
        ("a.csv", "media,x1,y1,x2,y2\np.png,1,1,2,2\np.png,1,wide,2,2", "line 3: y1 is 'wide'"),
        ("a.csv", "p.png,3", "line of column names"),
        ("a.jsonl", '{"media": "p.png", "n": 1}\n\n{"media": "p.png", "n": "x"}', "line 3: .*/n"),
        ("a.parquet", "text", "cannot be read as Parquet"),
        ("a.npy", "text", "not a .npy"),
        ("a.xlsx", "text", "format="),
    ],
)
def test_an_error_names_the_file_the_row_and_the_cause(picture, tmp_path, file, content, message):
    before = picture.revision
    with pytest.raises(fl.DataError, match=f"{file}: .*{message}"):
        picture.import_annotations("d", written(tmp_path / file, content), media="p.png")
    assert picture.revision == before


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


def test_real_cvat_tracks(shared_media, empty, encode, tmp_path):
    empty.add_media(
        "d", copies(encode("-pix_fmt yuv444p", frames=20, size=(20, 25)), tmp_path, ["t.mp4"])
    )
    empty.import_annotations("d", shared_media / "labels" / "cvat_video.xml")
    assert rows(empty, "boxes", "frame", "label", "occluded", *XYXY) == [
        (10, "II", True, 3, 4, 10, 5)
    ]
    assert rows(empty, "keypoints", "frame", "shape", "hgl", "visible") == [
        (10, "points", "hgkf", [2] * 3),
        (13, "polyline", None, [2] * 4),
        (10, "skeleton", None, [2] * 4),
        (13, "skeleton", None, [2, 2, 0, 2]),
        (16, "skeleton", None, [2, 2, 0, 2]),
    ]
    assert rows(empty, "frames", "frame", "objects") == [(10, 2), (13, 2), (16, 1), (19, 0)]


def test_cvat_masks_turned_boxes_and_tags(picture, tmp_path):
    shapes = """<mask label="m" rle="1, 2, 3" left="5" top="7" width="3" height="2"/>
        <tag label="night"/>
        <box label="b" xtl="10" ytl="8" xbr="20" ybr="12" rotation="90">
        <attribute name="label">7</attribute></box>"""
    content = (
        f'<annotations><image name="p.png" width="40" height="20">{shapes}</image></annotations>'
    )
    picture.import_annotations("d", written(tmp_path / "a.xml", content))
    mask, turned = map(fl.mask_pixels, picture.table("d", "masks").to_pylist())
    assert (np.argwhere(mask).tolist(), turned[5:15, 13:17].sum(), turned.sum()) == (
        [[7, 6], [7, 7]],
        40,
        40,
    )
    np.testing.assert_allclose(
        rows(picture, "boxes", *XYXY, "attribute_label"), [(13, 5, 17, 15, 7)]
    )
    assert rows(picture, "frames", "tags") == [["night"]]


def test_real_subtitles(shared_media, empty, encode):
    def cues(file):
        empty.add_media(file, encode(frames=20, rate=1))
        empty.import_annotations(
            file,
            shared_media / "captions" / file,
            media=encode(frames=20, rate=1),
            on_missing="skip",
        )
        return rows(empty, "captions", "start", "end", "text", dataset=file)

    first = (0, 1.234, "This is the first subtitle.")
    second = (2.345, 3.456, "This is the second subtitle.\nSecond subtitle with second line.")
    assert cues("typical.srt") == cues("typical_with_byte_order_mark.srt") == [first, second]
    assert cues("typical_with_comments.vtt") == [
        first,
        (2.345, 3.456, "This is the second subtitle."),
    ]
    assert cues("with_positioning.vtt")[0] == first
    assert [cue[:2] for cue in cues("with_overlapping_timestamps.vtt")] == [
        (0, 3),
        (1, 2),
        (4, 6),
        (5, 7),
    ]
    assert cues("typical_with_tags.srt")[0][2] == "This is  the first subtitle."


def test_subtitles_find_their_video_and_lose_only_markup(project, tmp_path):
    project.import_annotations(
        "d", written(tmp_path / "a.en.srt", "1\n0:00:01,0 --> 0:00:09,0\n<i>1 < 2</i> > 0\n")
    )
    project.import_annotations(
        "d",
        written(
            tmp_path / "b.vtt", "WEBVTT\n\nintro\n00:00.040 --> 00:00.080\n<v Guide>a &amp; b\n"
        ),
    )
    assert rows(project, "captions", "media_id", "frame", "last_frame", "text") == [
        (0, 25, 49, "1 < 2 > 0"),
        (1, 1, 1, "a & b"),
    ]


CLIPS = [
    {"media": "a.mp4", "start": 0.5, "end": 1.25, "label": "run, jump"},
    {"media": "b.mp4", "start": 0.0, "end": 2.0, "label": "été"},
]


@pytest.mark.parametrize(
    "content",
    [
        'media,start,end,label\na.mp4,0.5,1.25,"run, jump"\nb.mp4,0,2,été\n',
        "\ufeffMy clips;;;\r\n\r\nPath;Start Time;END;Label\r\n"
        "clips\\a.mp4;0,5;1,25;run, jump\r\n;;;\r\nb.mp4;0;2;été",
        "youtube_id\ttime_start\ttime_end\tlabel\t\n"
        " a \t00:00.5\t0:00:01.250\t run, jump\t\n \nb\t0s\t2s\tété\t\n",
    ],
)
def test_a_csv_as_people_save_it(project, tmp_path, content):
    project.import_annotations("d", written(tmp_path / "clips.csv", content))
    assert rows(project, "captions", "media_id", "start", "end", "label") == [
        (0, 0.5, 1.25, "run, jump"),
        (1, 0, 2, "été"),
    ]


def test_other_tables(project, tmp_path):
    pd.DataFrame(CLIPS).to_parquet(tmp_path / "clips.parquet")
    first = project.import_annotations("d", tmp_path / "clips.parquet")
    assert (
        project.import_annotations(
            "d", written(tmp_path / "clips.jsonl", "\n".join(map(json.dumps, CLIPS)))
        )
        == first
    )
    project.import_annotations("d", written(tmp_path / "classes.csv", "file,label\nb.mp4,3\n"))
    assert rows(project, "captions", "frame", "last_frame") == [(12, 31), (0, 49)]
    assert rows(project, "media", "label") == [None, 3]
    (tmp_path / "old.csv").write_bytes("file\né".encode("latin1"))
    with pytest.raises(fl.DataError, match="UTF-8"):
        project.import_annotations("d", tmp_path / "old.csv")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_npy_rows_are_sources_frames_or_times(project, tmp_path, dtype):
    def imported(file, count, order="C", **options):
        vectors = np.arange(3 * count).reshape(count, 3).astype(dtype, order)
        np.save(tmp_path / file, vectors)
        project.import_annotations("d", tmp_path / file, model=file, **options)
        where = fl.embeddings.model == file
        assert rows(project, "embeddings", "vector", where=where) == vectors.tolist()
        return rows(project, "embeddings", "media_id", "frame", "last_frame", where=where)

    assert imported("all.npy", 2) == [(0, 0, 49), (1, 0, 49)]
    assert imported("b.npy", 50, "F") == [(1, frame, frame) for frame in range(50)]
    assert imported("some.npy", 2, media="a.mp4", every="1s") == [(0, 0, 0), (0, 25, 25)]
    with pytest.raises(fl.DataError, match="3 rows, and the dataset 2 sources"):
        imported("odd.npy", 3)


def test_a_csv_keeps_its_values(project, tmp_path):
    content = "video,start,duration,label,code,score\na,00:01,0.5,1.1,007,NA\nb,00:00,1,1.10,12,0.5"
    project.import_annotations("d", written(tmp_path / "a.csv", content))
    assert rows(project, "captions", "start", "end", "label", "code", "score") == [
        (1, 1.5, "1.1", "007", None),
        (0, 1, "1.10", "12", 0.5),
    ]
    for header in ("start_frame,end_frame,w,h", "x,y,w,h"):
        with pytest.raises(fl.DataError, match=r"start and end|corners"):
            project.import_annotations(
                "d", written(tmp_path / "b.csv", f"video,{header}\na,1,2,3,4")
            )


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


def test_a_corrected_label_changes_its_object(picture, tmp_path):
    for category in (1, 2):
        picture.import_annotations(
            "d", written(tmp_path / "a.json", small_coco(category_id=category))
        )
    assert rows(picture, "boxes", "id", "label") == [(1, "2")]


def test_automatic_captions_with_a_blank_first_line(project, tmp_path):
    content = (
        "WEBVTT\nKind: captions\n\n00:00.000 --> 00:01.000 align:start\n \nit&#8217;s<c> here</c>\n"
    )
    project.import_annotations("d", written(tmp_path / "a.vtt", content))
    assert rows(project, "captions", "text") == ["it\u2019s here"]
