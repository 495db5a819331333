"""The `frameloom` command."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import frameloom as fl
from footage import largest_gap, x264


def frameloom(*arguments, status=0):
    command = [sys.executable, "-m", "frameloom", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout if status == 0 else done.stderr


@pytest.mark.parametrize("command", ["demo", "probe", "explain", "doctor"])
def test_help(command):
    assert f"Usage: frameloom {command}" in frameloom(command, "--help")


def test_demo_makes_its_own_footage(tmp_path, device):
    assert "[4, 32, 3, 224, 224] float16" in frameloom(
        "demo", "--output", tmp_path, "--device", device
    )
    picture = np.asarray(Image.open(tmp_path / "batch.png"))
    assert picture.shape == (4 * 224, 8 * 224, 3)
    assert len(fl.Video(tmp_path / "street-0.mp4")) == 180


def test_demo_pictures_the_users_footage(encode, tmp_path, device):
    path = encode(x264())
    frameloom("demo", path, "--output", tmp_path, "--device", device)
    picture = np.asarray(Image.open(tmp_path / "batch.png"))
    second = fl.Video(path).read(times=[0.5], resize=(224, 224), layout="channels_last").data[0]
    assert largest_gap(picture[8:, 232:448], second[8:, 8:]) <= 1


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
