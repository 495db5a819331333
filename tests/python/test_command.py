"""The `frameloom` command."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import frameloom as fl
from footage import host, largest_gap, x264

COMMANDS = "demo probe explain preview replay doctor embed "
COMMANDS += "init add import export log diff tag query verify relink gc push materialize"


def frameloom(*arguments, status=0):
    command = [sys.executable, "-m", "frameloom", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout if status == 0 else done.stderr


@pytest.mark.parametrize("command", COMMANDS.split())
def test_help(command):
    assert f"Usage: frameloom {command}" in frameloom(command, "--help")


def test_demo_runs_the_whole_query(tmp_path, device):
    for _ in range(2):
        said = frameloom("demo", "--output", tmp_path, "--device", device)
        assert all(
            part in said for part in ("32, 3, 224, 224] float16", "example vector", "bit for bit")
        )
    batch = fl.replay(tmp_path / "manifest.json")
    assert set(
        batch.boxes.label[host(batch.boxes.track_id) == batch.track_ids[host(batch.boxes.sample)]]
    ) == {"bus"}
    on_cpu = fl.replay(tmp_path / "manifest.json", device="cpu").data
    assert largest_gap(batch.data, on_cpu) < 0.01 < host(on_cpu).astype(np.float32).std()
    assert Image.open(tmp_path / "batch.png").height == 6 + 246 * min(8, len(batch))
    frameloom("replay", tmp_path / "manifest.json", "-o", tmp_path / "batch.npy")
    assert np.array_equal(np.load(tmp_path / "batch.npy"), host(batch.data))
    query = (
        tmp_path / "project",
        "--where",
        "tracks.label == 'car'",
        "--crop",
        "track",
        "--resize",
        "64x64",
    )
    frameloom(
        "preview",
        *query,
        "--frames",
        3,
        "--step",
        '{"op": "flip", "x": 1}',
        "-o",
        tmp_path / "cars.png",
    )
    assert "track crop > resize(64, 64)" in frameloom(
        "explain", *query, "-o", tmp_path / "cars.html"
    )


def test_demo_pictures_the_users_footage(encode, tmp_path, device):
    path = encode(x264())
    frameloom("demo", path, "--output", tmp_path, "--device", device)
    picture = np.asarray(Image.open(tmp_path / "batch.png"))
    first = fl.Video(path).read([0], resize=(224, 224), layout="channels_last").data[0]
    left = picture.shape[1] - 5 * (224 + 6)
    assert largest_gap(picture[6 : 6 + 224, left : left + 224], first) <= 1


def test_probe(encode):
    path = encode(x264())
    assert json.loads(frameloom("probe", path, "--json")) == fl.Video(path).info
    assert "frames              50\n" in frameloom("probe", path)
    assert "nothing.mp4: cannot open" in frameloom("probe", path, "nothing.mp4", status=1)


def test_explain_matches_python(encode):
    path = encode(x264())
    options = ["--clip", "1s", "--fps", 5, "--batch", 2, "--seed", 4, "--resize", "32x48"]
    query = fl.scan([path, path]).sample(clip="1s", fps=5).transform(resize=(32, 48))
    expected = query.explain(batch=2, seed=4)
    assert frameloom("explain", *options, path, path) == str(expected)
    assert json.loads(frameloom("explain", path, path, *options, "--json")) == expected.to_dict()
    assert "not a duration" in frameloom("explain", path, "--clip", "long", status=2)


def test_doctor(device):
    report = json.loads(frameloom("doctor", "--json"))
    assert report["frameloom"] == fl.__version__
    assert report["software_decoders"]["h264"] == "h264"
    if device == "cuda":
        assert report["cuda:0"]["nvdec"]["h264"] == "yes"


def test_numbered_images(tmp_path):
    for i in range(6):
        Image.new("RGB", (8, 8)).save(tmp_path / f"{i}.png")
    assert json.loads(frameloom("probe", tmp_path, "--image-fps", 2, "--json"))["duration"] == 3
    options = ["--sequence", "--image-fps", 2, "--clip", "2s", "--json"]
    assert json.loads(frameloom("explain", tmp_path, *options))["shape"] == [1, 4, 3, 8, 8]


def test_a_project_from_start_to_end(clips, tmp_path):
    home, copy = tmp_path / "lab", tmp_path / "copy"

    def report(*arguments):
        return json.loads(frameloom(*arguments, "--json"))

    frameloom("init", home)
    added = report("add", home, "street", clips[0].parent, "--camera", 2, "--set", "city=Oslo")
    (labels := tmp_path / "gt.txt").write_text(
        "1,1,5,5,9,9,1,3,1\n9,1,5,5,9,9,1,3,1\n99,2,5,5,9,9,1,1,1\n"
    )
    arguments = "import", home, "street", labels, "--media", "b.mp4"
    assert "gt.txt: 1 row of boxes" in frameloom(*arguments, status=1)
    assert "left out 1 of boxes" in frameloom(*arguments, "--on-missing", "skip", "-m", "cars")
    frameloom("tag", home, "v1")
    assert [(r["message"], r["tags"]) for r in report("log", home, "-n", 1)] == [("cars", ["v1"])]
    assert "street.boxes: 2 added" in frameloom("diff", home, added["revision"])

    (track,) = report("query", home, "tracks.label == 'car' and camera == 2", "--select", "city")
    assert (track["media"], track["last_frame"], track["city"]) == (str(clips[1]), 8, "Oslo")
    assert (
        frameloom("query", home, "--each", "boxes", "--asof", added["revision"], "--count") == "0\n"
    )
    assert "20 of 100 items" in frameloom("query", home, "--each", "frames")
    assert "did you mean 'label'" in frameloom("query", home, "tracks.lable == 1", status=2)
    np.save(tmp_path / "vectors.npy", np.eye(2))
    frameloom("import", home, "street", tmp_path / "vectors.npy")
    assert [row["media"] for row in report("query", home, "--vector", "0,1", "-k", 1)] == [
        str(clips[1])
    ]

    frameloom("export", home, "street", tmp_path / "out" / "b.txt")
    assert (tmp_path / "out" / "b.txt").read_text() == labels.read_text().rsplit("99", 1)[0]
    assert report("push", home, copy)["revision"] == fl.Project.open(copy).revision
    assert report("gc", home, "--keep", 1, "--grace", 0)["expired_revisions"] == 2
    assert report("verify", home)["problems"] == []
    clips[0].parent.rename(tmp_path / "moved")
    frameloom("verify", home, status=1)
    frameloom("relink", home, clips[0].parent, tmp_path / "moved")
    assert "0 problems" in frameloom("verify", home)
