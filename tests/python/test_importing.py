"""COCO, its kin and CVAT, and what all imports share."""

import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import frameloom as fl
from labelled import XYXY, annotations_in, blank_images, copies, name, rows, written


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


def test_cvat_skeletons_go_by_the_names_of_their_points(picture, tmp_path):
    names = ["nose", "left_hand", "right_hand"]
    parts = "".join(f"<label><name>{own}</name><parent>person</parent></label>" for own in names)
    content = f"""<annotations><meta><task><labels><label><name>person</name></label>{parts}
        </labels></task></meta><image name="p.png" width="40" height="20"><skeleton label="person">
        <points label="right_hand" points="5,6"/><points label="nose" points="1,2"/>
        </skeleton></image></annotations>"""
    picture.import_annotations("d", written(tmp_path / "a.xml", content))
    assert rows(picture, "keypoints", "xy", "visible") == [([1, 2, 0, 0, 5, 6], [2, 0, 2])]
    assert rows(picture, "labels", "label", "keypoints") == [("person", names)]


def test_cvat_masks_turned_boxes_and_tags(picture, tmp_path):
    shapes = """<mask label="m" rle="1, 2, 3" left="5" top="7" width="3" height="2"/>
        <tag label="night"/>
        <tag label="sky"><attribute name="kind">rain</attribute></tag>
        <tag label="sky"><attribute name="kind">fog</attribute></tag>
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
    assert rows(picture, "frames", "tags", "sky_kind", "sky_2_kind") == [
        (["night", "sky", "sky"], "rain", "fog")
    ]


def test_cvat_tags_of_a_video(project, tmp_path):
    task = "<meta><task><start_frame>0</start_frame><stop_frame>1</stop_frame></task></meta>"
    tag = '<tag label="sky" frame="1"><attribute name="clear">true</attribute></tag>'
    path = written(tmp_path / "a.xml", f"<annotations>{task}{tag}</annotations>")
    project.import_annotations("d", path, media="a.mp4")
    assert rows(project, "frames", "tags", "sky_clear") == [([], None), (["sky"], True)]


@pytest.mark.parametrize("spell", [float, str])
def test_coco_category_ids_are_whole_however_they_are_written(picture, tmp_path, spell):
    picture.import_annotations("d", written(tmp_path / "a.json", small_coco(category_id=spell(1))))
    assert repr(rows(picture, "boxes", "category_id", "label")) == "[(1, 'bus')]"


def test_a_corrected_label_changes_its_object(picture, tmp_path):
    for category in (1, 2):
        picture.import_annotations(
            "d", written(tmp_path / "a.json", small_coco(category_id=category))
        )
    assert rows(picture, "boxes", "id", "label") == [(1, "2")]
