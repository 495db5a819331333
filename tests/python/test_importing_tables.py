"""Importing CSV, JSON lines, Parquet and .npy files."""

import json

import numpy as np
import pandas as pd
import pytest

import frameloom as fl
from labelled import rows, written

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


def test_times_with_zones_are_moments(project, tmp_path):
    content = "media,seen\na,2027-01-15T10:30:00+02:00\nb,2027-01-15 09:30:00Z\n"
    project.import_annotations("d", written(tmp_path / "a.csv", content))
    assert rows(project, "media", "name", where="seen < '2027-01-15T09:00Z'") == ["a.mp4"]
    paris = pd.Timestamp("2027-01-15 10:00", tz="Europe/Paris")
    project.append("d", "media", pd.DataFrame({"media": ["b"], "seen": [paris]}))
    assert rows(project, "media", "seen") == [pd.Timestamp("2027-01-15T08:30Z"), paris]
    with pytest.raises(ValueError, match="with its zone"):
        rows(project, "media", "name", where="seen < '2027-01-15'")
    nested = {"at": "2027-01-15T10:30:00+02:00", "days": ["2027-01-15"]}
    project.import_annotations("d", written(tmp_path / "a.jsonl", {"media": "a", "log": nested}))
    assert rows(project, "media", "log") == [nested, None]


@pytest.mark.parametrize(
    ("count", "score", "expected"),
    [("1,250", "0,5", 1.25), ("1.250", "0.5", 1.25), ("1.250", "0,5", None), ("1,000", "1", None)],
)
def test_thousands_are_not_taken_for_decimals(project, tmp_path, count, score, expected):
    path = written(tmp_path / "a.csv", f"media;count;score\na;3;1\nb;{count};{score}\n")
    if expected is None:
        with pytest.raises(fl.DataError, match=f"line 3: count is '{count}', which may have thou"):
            project.import_annotations("d", path)
    else:
        project.import_annotations("d", path)
        assert rows(project, "media", "count") == [3, expected]
