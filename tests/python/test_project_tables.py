"""What a project stores, and how its rows are changed."""

import datetime
import os
import pickle
import shutil

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import frameloom as fl
from footage import ffmpeg, remux, x264
from labelled import box, copies, name, rows
from pictures import photo

COLLECTIONS = [
    "frames",
    "boxes",
    "masks",
    "keypoints",
    "tracks",
    "captions",
    "embeddings",
    "outputs",
    "labels",
]


def test_media_are_described(project, clips):
    first = project.table("d", "media").to_pylist()[0]
    assert first.items() >= {"uri": str(clips[0]), "name": "a.mp4", "kind": "video"}.items()
    assert [first[key] for key in ("frames", "height", "width", "fps")] == [50, 160, 192, 25]
    assert (first["bytes"], first["revision"]) == (clips[0].stat().st_size, project.revision)
    assert project.datasets == ["d"]


@pytest.mark.parametrize("collection", COLLECTIONS)
def test_a_table_to_which_nothing_was_added_is_empty(project, collection):
    table = project.table("d", collection)
    assert table.num_rows == 0
    assert "revision" in table.column_names
    assert not any(pa.types.is_null(field.type) for field in table.schema)


def in_polars(data):
    if "TSAN_OPTIONS" in os.environ:
        pytest.skip("importing Polars crashes under ThreadSanitizer")
    import polars

    return polars.DataFrame(data)


@pytest.mark.parametrize(
    "convert",
    [list, pa.Table.from_pylist, pd.DataFrame, in_polars, lambda r: pd.DataFrame(r)[::-1][::-1]],
)
def test_rows_know_their_source_space_and_revision(project, clips, convert):
    given = [
        box(label="bus", track_id=7, tags=["x"]),
        box(str(clips[1]), 49, label=None, track_id=None, tags=[]),
    ]
    revision = project.append("d", "boxes", convert(given))
    assert revision.changes == [
        {"action": "append", "dataset": "d", "collection": "boxes", "rows": 2}
    ]
    later = project.append("d", "boxes", [box(frame=3, score=0.5)])
    assert rows(
        project, "boxes", "media", "time", "space", "revision", "track_id", "tags", "score"
    ) == [
        (str(clips[0]), 0, "160x192", revision, 7, ["x"], None),
        (str(clips[1]), 1.96, "160x192", revision, None, [], None),
        (str(clips[0]), 0.12, "160x192", later, None, None, 0.5),
    ]
    assert len(set(rows(project, "boxes", "id"))) == 3
    assert not [column for column in project.table("d", "boxes").column_names if "__" in column]


def test_tables_and_files_pass_to_other_engines(project):
    project.append(
        "d", "boxes", [box(frame=i, label=["bus", "car"][i % 2], track_id=i % 2) for i in range(9)]
    )
    table, selection = project.table("d", "boxes"), project.visual.where("tracks.label == 'bus'")
    assert duckdb.sql("select count(*) from selection").fetchall() == [(1,)]
    assert table.to_pandas().label.value_counts().to_dict() == {"bus": 5, "car": 4}
    files = project.files("d", "boxes")
    assert duckdb.read_parquet(files).filter("label = 'car'").count("*").fetchall() == [(4,)]
    for collection in ("boxes", "media", "tracks"):
        project.append("d", collection, project.table("d", collection))
    assert rows(project, "tracks", "boxes") == [10, 8]
    assert len(set(rows(project, "boxes", "id"))) == 18
    assert in_polars(selection)["last_frame"].to_list() == [8]


def test_boxes_that_share_an_id_in_one_source_form_a_track(project):
    given = [box(frame=f, track_id=1, label="bus") for f in (9, 4, 20)]
    given += [box(frame=5, track_id=1, label="car"), box("b.mp4", 2, track_id=1, label="car")]
    project.append("d", "boxes", given)
    columns = "media_id", "label", "first_frame", "last_frame", "start", "end", "boxes"
    assert rows(project, "tracks", *columns) == [
        (0, "bus", 4, 20, 0.16, 0.84, 4),
        (1, "car", 2, 2, 0.08, 0.12, 1),
    ]
    project.update(
        "d", "tracks", {"label": "coach", "checked": True}, where="tracks.label == 'bus'"
    )
    assert rows(project, "boxes", "label") == ["coach"] * 4 + ["car"]
    assert rows(project, "tracks", "label", "checked") == [("coach", True), ("car", None)]
    project.delete("d", "tracks", fl.tracks.checked)
    assert rows(project, "boxes", "media_id") == rows(project, "tracks", "media_id") == [1]


def test_not_labelled_differs_from_no_objects(project):
    project.append("d", "boxes", [box(frame=1, label="bus"), box(frame=2, label="car")])
    project.append("d", "frames", [{"media": "a.mp4", "frame": 3, "labelled": True}])

    def frames(condition):
        return project.visual.where(condition).to_arrow()["frame"].to_pylist()

    assert frames("frames.labelled") == [1, 2, 3]
    assert frames("frames.objects == 0") == [3]
    assert frames((fl.boxes.label == "bus").none()) == [2, 3]
    assert project.visual.where("not frames.labelled").count() == 97
    project.delete("d", "boxes", "label == 'car'")
    assert frames("frames.objects == 0") == [2, 3]


def test_outputs_are_kept_apart_from_labels(project):
    project.append("d", "boxes", [box(score=0.9)], model="detector", version=8)
    project.append("d", "outputs", [{"media": "b.mp4", "label": "night", "model": "scenes"}])
    assert rows(project, "outputs", "kind", "model", "version", "frame", "last_frame") == [
        ("boxes", "detector", "8", 0, 0),
        ("labels", "scenes", None, 0, 49),
    ]
    assert rows(project, "boxes", "id") == []
    assert project.visual.where("frames.labelled").count() == 0
    with pytest.raises(fl.DataError, match="needs a column 'model'"):
        project.append("d", "outputs", [box()])


@pytest.mark.parametrize(
    ("space", "expected"), [("normalized", (48, 80, 96, 160)), ((2, 4), (12, 40, 24, 80))]
)
def test_other_spaces_become_shown_pixels(project, space, expected):
    project.append("d", "boxes", [box(x1=0.25, y1=0.5, x2=0.5, y2=1.0)], space=space)
    assert rows(project, "boxes", "x1", "y1", "x2", "y2") == [expected]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_stored_coordinates_follow_the_pixels_of_a_turned_photo(tmp_path, orientation):
    from PIL import Image
    from pycocotools import mask as coco_mask

    pixels = np.zeros((30, 50), np.uint8)
    pixels[4:12, 10:40] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(tmp_path / "turned.jpg", exif=exif, quality=100)
    project = fl.Project.create(tmp_path / "project")
    project.add_media("d", tmp_path / "turned.jpg")
    place = {"media": "turned.jpg"}
    project.append("d", "boxes", [place | {"x1": 10, "y1": 4, "x2": 40, "y2": 12}], space="stored")
    rle = coco_mask.encode(np.asfortranarray(pixels // 255))
    outline = [[10, 4, 40, 4, 40, 12, 10, 12]]
    project.append(
        "d", "masks", [place | {"rle": rle}, place | {"polygons": outline}], space="stored"
    )
    bright = fl.Video(tmp_path / "turned.jpg").read().data[0, 0] > 128
    ys, xs = np.nonzero(bright)
    assert rows(project, "boxes", "x1", "y1", "x2", "y2") == [
        (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
    ]
    for row in project.table("d", "masks").to_pylist():
        assert np.array_equal(fl.mask_pixels(row), bright)


@pytest.mark.parametrize(
    ("collection", "bad", "message"),
    [
        ("boxes", box(x2=0.0), r"row 1 .*x1 <= x2"),
        ("boxes", box(x2=None), r"row 1 .*x2 is empty"),
        ("boxes", box(y1=float("inf")), r"row 1 .*finite"),
        ("boxes", box(frame=-1), r"row 1 .*before the first"),
        ("boxes", box(frame=1.5), r"row 1 .*frame is '1.5'.*whole number"),
        ("boxes", box(frame=None), r"row 1 .*50 frames"),
        ("boxes", box(frame=50), r"1 row of boxes.*past the end.*row 1"),
        ("boxes", box("c.mp4"), r"1 row of boxes.*not in the dataset.*c\.mp4"),
        ("boxes", box("elsewhere/a.mp4"), r"not in the dataset.*nearest is .*clips/a\.mp4"),
        ("boxes", box(time=1.5), r"row 1 .*time 1.5 is frame 37, not 0"),
        ("boxes", box(revision="mine"), r"revision is filled in by the engine"),
        ("masks", box(polygons=[[1.0, 2.0, 3.0]]), r"row 0 .*needs polygons or rle"),
        ("frames", box(x1=5.0), r"row 1 .*same media_id and frame as row 0"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_added(project, collection, bad, message):
    before = project.revision
    with pytest.raises(fl.DataError, match=message):
        project.append("d", collection, [box(), bad])
    assert project.revision == before


def test_rows_can_be_left_out_on_request(project):
    given = [box(), box("gone.mp4"), box("gone.mp4"), box(frame=50), box("b.mp4", 49)]
    revision = project.append("d", "boxes", given, on_missing="skip")
    assert [(some.rows, some.first[:5]) for some in revision.left_out] == [
        (2, "row 1"),
        (1, "row 3"),
    ]
    assert rows(project, "boxes", "media_id", "frame") == [(0, 0), (1, 49)]


def test_names_of_media(project, clips, tmp_path):
    project.add_media("d", copies(clips[0], tmp_path, ["x/v.mp4", "y/v.mp4", "y/Café.MP4"]))
    names = [
        "a",
        "A.MP4",
        "clips\\b.mp4",
        "./x/v.mp4",
        "D:\\old\\y\\v.mp4",
        "Café.mp4",
        clips[1].as_uri(),
    ]
    project.append("d", "boxes", [box(one) for one in names])
    assert rows(project, "boxes", "media_id") == [0, 0, 1, 2, 3, 4, 1]
    with pytest.raises(fl.DataError, match=r"'v.mp4' may mean 2 sources"):
        project.append("d", "boxes", [box("v.mp4")], on_missing="skip")
    project.append("d", "boxes", [box("v.mp4", label="here")], media=tmp_path / "y")
    assert rows(project, "boxes", "media_id", where="label == 'here'") == [3]


def test_a_column_keeps_its_kind_of_value(project):
    project.append("d", "boxes", [box(speed=3)])
    project.append("d", "boxes", [box(speed=2.5)])
    assert rows(project, "boxes", "speed") == [3.0, 2.5]
    with pytest.raises(fl.DataError, match="'speed' holds double, and cannot also hold string"):
        project.append("d", "boxes", [box(speed="fast")])


def test_updates_new_columns_and_deletes(project):
    added = project.append("d", "boxes", [box(frame=i, score=i / 10) for i in range(4)])
    project.update("d", "boxes", {"x2": fl.boxes.x2 + fl.media.width}, where=fl.boxes.score > 0.15)
    project.add_column("d", "boxes", "weight", np.array([4, 3, 2, 1]))
    project.add_column("d", "media", "split", "train")
    project.update("d", "frames", {"quality": fl.frames.time}, where="frames.frame in (5, 6)")
    edited = project.table("d", "boxes").to_pandas().query("frame == 0").assign(label="bus")
    project.update("d", "boxes", edited)
    last = project.delete("d", "boxes", "frame == 1")
    assert rows(project, "boxes", "x2", "weight", "label", "revision") == [
        (30, 4, "bus", added),
        (222, 2, None, added),
        (222, 1, None, added),
    ]
    assert rows(project, "media", "split") == ["train", "train"]
    assert rows(project, "frames", "quality", where="quality > 0") == [0.2, 0.24] * 2
    assert project.update("d", "media", {"split": "train"}) == last
    for values, error in [({"frame": 3}, "cannot be changed"), ({"x1": 999}, "x1 <= x2")]:
        with pytest.raises((ValueError, fl.DataError), match=error):
            project.update("d", "boxes", values)
    with pytest.raises(ValueError, match="has 3 rows, and the new column 2"):
        project.add_column("d", "boxes", "short", [1, 2])
    assert project.revision == last


def test_a_deleted_source_takes_its_rows_and_its_id(project, clips):
    project.append("d", "boxes", [box(track_id=1), box("b.mp4", track_id=1)])
    project.append("d", "embeddings", [{"media": m, "vector": [1.0, 2.0]} for m in ("a", "b")])
    project.delete("d", "media", fl.media.name == "a.mp4")
    project.add_media("d", clips)
    assert rows(project, "media", "media_id", "name") == [(1, "b.mp4"), (2, "a.mp4")]
    assert [rows(project, c, "media_id") for c in ("boxes", "tracks", "embeddings")] == [[1]] * 3
    assert clips[0].exists()


def test_dates_compare_with_dates_and_text(project):
    days = [datetime.date(2026, 5, 1), datetime.date(2026, 7, 1)]
    project.append("d", "media", {"media": ["a.mp4", "b.mp4"], "day": days})
    for condition in (fl.media.day > datetime.date(2026, 6, 1), "day > '2026-06-01'"):
        assert [name(uri) for uri in project.visual.where(condition).media] == ["b.mp4"]


def first_frames(query):
    return np.concatenate([batch.data for batch in query.sample(indices=[0, 7]).to_numpy()])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_stored_indexes_give_the_frames_of_the_file(encode, tmp_path, suffix):
    path = encode(x264(), suffix)
    project = fl.Project.create(tmp_path / "project")
    project.add_media("d", path)
    batch = next(iter(fl.Project.open(project.location).visual.to_numpy(50)))
    expected = fl.Video(path).read()
    assert np.array_equal(batch.data, expected.data)
    assert np.array_equal(batch.times, expected.times)


def test_a_moved_folder_is_relinked_for_every_revision(project, tmp_path):
    old, expected = project.revision, first_frames(project.visual)
    shutil.copytree(tmp_path / "clips", tmp_path / "moved", copy_function=shutil.copy)
    shutil.rmtree(tmp_path / "clips")
    with pytest.raises(fl.IoError, match=r"clips/a\.mp4.*No such file"):
        first_frames(project.visual)
    assert len(project.verify().problems) == 2
    project.relink(tmp_path / "clips", tmp_path / "moved")
    assert project.visual.media[0] == str(tmp_path / "moved" / "a.mp4")
    for query in (
        project.visual,
        project.asof(old).visual,
        pickle.loads(pickle.dumps(project.visual)),
    ):
        assert np.array_equal(first_frames(query), expected)
    assert project.verify().problems == []


def flip_a_byte(path, at):
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 1]))
    return status


def test_a_changed_source_is_an_error(project, clips):
    before = flip_a_byte(clips[0], clips[0].stat().st_size // 3)
    os.utime(clips[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    for attempt in (
        lambda: first_frames(project.visual),
        lambda: project.add_media("d", clips),
        lambda: project.relink(clips[0].parent, clips[0].parent),
    ):
        with pytest.raises(fl.IoError, match=r"a\.mp4: the source changed"):
            attempt()
    assert "changed" in project.verify().problems[0]


def test_a_large_source_that_was_written_again_needs_relinking(project, tmp_path):
    large = tmp_path / "large.mp4"
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "nullsrc=s=320x240,geq=random(1)*255:128:128",
        "-frames:v",
        60,
        "-qp",
        0,
        "-preset",
        "ultrafast",
        large,
    )
    assert large.stat().st_size > 4 << 20
    project.add_media("large", large)
    os.utime(large, (1, 1))
    with pytest.raises(fl.IoError, match="written again"):
        first_frames(project.visual["large"])
    project.relink(large, large)
    assert first_frames(project.visual["large"]).shape[-2:] == (240, 320)


def test_adding_media_is_all_or_nothing_and_repeatable(project, clips):
    before = project.revision
    assert project.add_media("d", clips[0].parent) == before
    copies(clips[0], clips[0].parent, ["c.mp4"])
    clips[0].with_name("broken.mp4").write_bytes(b"no video")
    with pytest.raises(fl.MediaError, match=r"broken\.mp4"):
        project.add_media("d", clips[0].parent)
    assert project.revision == before
    revision = project.add_media("d", clips[0].parent, on_error="skip", camera=2)
    assert [name(some.source) for some in revision.left_out] == ["broken.mp4"]
    assert rows(project, "media", "name", "camera") == [("a.mp4", 2), ("b.mp4", 2), ("c.mp4", 2)]


def test_numbered_images_archives_and_urls_are_sources(project, clips, server, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for number in (1, 2, 10):
        photo(number, (32, 48)).save(folder / f"{number}.png")
    archive = shutil.make_archive(tmp_path / "shard", "tar", folder)
    url = server.add("v.mkv", remux(clips[0], tmp_path / "v.mkv").read_bytes())
    project.add_media("sequence", folder, sequence=True, fps=2)
    project.add_media("members", archive)
    project.add_media("web", url)
    assert rows(project, "media", "kind", "frames", "duration", dataset="sequence") == [
        ("sequence", 3, 1.5)
    ]
    for dataset, direct in [
        ("sequence", fl.scan(folder, sequence=True)),
        ("members", fl.scan(archive)),
        ("web", fl.scan(url)),
    ]:
        ours, theirs = (
            next(iter(query.to_numpy(3))) for query in (project.visual[dataset], direct)
        )
        assert np.array_equal(ours.data, theirs.data)
    photo(5, (32, 48)).save(folder / "2.png")
    with pytest.raises(fl.IoError, match="changed"):
        list(project.visual["sequence"].to_numpy())


def test_credentials_are_never_stored(project, server, clips):
    url = server.add("v.mp4", clips[0].read_bytes())
    with pytest.raises(fl.IoError, match="credentials") as raised:
        project.add_media("d", url + "?signature=hush")
    assert "hush" not in str(raised.value)
    labels = server.add("l.csv", b"media,frame,quality\na.mp4,1,0.5\n")
    project.import_annotations("d", labels + "?signature=hush")
    assert rows(project, "frames", "quality") == [0.5]
    for folder, _, files in os.walk(project.location):
        assert not any(b"hush" in open(os.path.join(folder, f), "rb").read() for f in files)  # noqa: SIM115


def test_wrong_names_get_the_nearest(project, tmp_path):
    with pytest.raises(ValueError, match="no dataset 'dd'; did you mean 'd'"):
        project.table("dd", "boxes")
    with pytest.raises(ValueError, match="no collection 'box'; did you mean 'boxes'"):
        project.append("d", "box", [box()])
    with pytest.raises(fl.IoError, match="no project here"):
        fl.Project.open(tmp_path / "clips")
    with pytest.raises(fl.DataError, match="already"):
        fl.Project.create(project.location)
    assert fl.Project.create(project.location, exist_ok=True).revision == project.revision


def test_edits_reach_only_the_rows_that_they_name(project):
    place = {"media": "a.mp4", "frame": 0}
    project.append("d", "masks", [place | {"id": 1, "polygons": [[0, 0, 9, 0, 9, 9]]}])
    for version in (1, 2, 2):
        project.append("d", "boxes", [box()], model="m", version=version, replace=True)
    project.append("d", "boxes", [box(id=1)], replace=True)
    assert (rows(project, "outputs", "version"), rows(project, "masks", "id")) == (["1", "2"], [1])
    with pytest.raises(ValueError, match="boxes has no column 'model'"):
        project.delete("d", "boxes", "model == 'm'")
    project.update("d", "boxes", [place | {"id": 1, "x2": 20}])
    project.update("d", "masks", [place | {"id": 1, "rle": "0PPn0"}])
    assert rows(project, "boxes", "x1", "x2") == [(1, 20)]
    assert rows(project, "masks", "polygons") == [None]
    assert project.update("d", "boxes", project.table("d", "boxes")).changes == []
    project.append("d", "captions", [{"media": "a", "id": 5, "start": 0, "end": 1, "text": "x"}])
    project.update("d", "captions", [{"media": "a", "id": 5, "start": 1, "end": 1.2}])
    project.update("d", "captions", [{"media": "a", "id": 5, "text": "y"}])
    assert rows(project, "captions", "frame", "last_frame", "text") == [(25, 29, "y")]
    with pytest.raises(fl.DataError, match="rows are of several"):
        project.append("d", "boxes", [box("a.mp4"), box("b.mp4")], media="a.mp4")
    project.append("d", "boxes", [], media="a.mp4", replace=True)
    assert rows(project, "boxes", "id") == []


def test_single_precision_times_and_pandas_indexes(project, clips):
    frame = pd.DataFrame([box(frame=None)] * 50).assign(time=fl.Video(clips[0]).times.astype("f4"))
    project.append("d", "boxes", frame.rename_axis("track_id"))
    assert rows(project, "boxes", "frame", "track_id") == [(i, i) for i in range(50)]
