"""The classifier and the detector under examples/, at small sizes."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import frameloom as fl
from footage import ffmpeg
from labelled import XYXY, rows, variants
from servers import torchrun

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def command(tmp_path):
    """Trains the classifier to tell two kinds of stripes apart."""
    for name, stripes in {"across": "Y", "upright": "X"}.items():
        scene = f"nullsrc=size=64x64:rate=8,geq=128+100*sin({stripes}/2+N):128:128"
        ffmpeg("-f", "lavfi", "-i", scene, "-frames:v", 12, video := tmp_path / f"{name}.mp4")
        variants(video, tmp_path / "videos" / name, [f"{i}.mp4" for i in range(20)])
    folders = tmp_path / "videos", tmp_path / "run"
    return [EXAMPLES / "train_classifier.py", *folders, "--size=32", "--batch=4"]


def test_the_classifier_learns_on_two_ranks_and_goes_on_alone(command, tmp_path):
    alone = {"check": True, "capture_output": True, "text": True}
    printed = torchrun(2, *command, "--epochs=3")
    printed += subprocess.run([sys.executable, *command, "--epochs=6"], **alone).stdout
    epochs, shares, counts = zip(*re.findall(r"epoch (\d): (\d+)% of (\d+)", printed), strict=True)
    _, held_out = fl.Project.open(tmp_path / "run" / "project").visual.split(0.8, 0.2)
    assert (epochs, set(counts)) == (tuple("012345"), {str(held_out.count())})
    assert shares[-1] == "100"


@pytest.mark.gpu
def test_the_classifier_learns_and_resumes_on_a_gpu_with_nccl(command, tmp_path):
    import torch

    printed = "".join(torchrun(1, *command, f"--epochs={count}", gpu=True) for count in (3, 6))
    epochs, shares = zip(*re.findall(r"epoch (\d): (\d+)%", printed), strict=True)
    assert (epochs, shares[-1]) == (tuple("012345"), "100")
    saved = torch.load(tmp_path / "run" / "checkpoint.pt")
    assert all(weights.is_cuda for weights in saved["model"].values())


def test_the_classifier_refuses_to_report_on_no_training(command, tmp_path):
    (tmp_path / "videos" / ".ipynb_checkpoints").mkdir()
    done = subprocess.run([sys.executable, *command, "--batch=64"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "too few videos" in done.stderr


@pytest.fixture
def detect(tmp_path, monkeypatch):
    from huggingface_hub import hf_hub_download

    monkeypatch.syspath_prepend(EXAMPLES)
    import detect_cars

    try:
        hf_hub_download(detect_cars.DETECTOR, "model.safetensors")
    except OSError as error:
        pytest.skip(f"{detect_cars.DETECTOR} cannot be downloaded: {error}")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["detect_cars.py", *map(str, arguments), str(tmp_path)])
        detect_cars.main()
        return fl.Project.open(tmp_path / "project"), sorted((tmp_path / "cars").iterdir())

    return run


def test_the_detector_stores_model_labelled_boxes_once(detect, encode, tmp_path):
    (tmp_path / "cars").mkdir()
    (tmp_path / "cars" / "earlier-0-1.png").touch()
    for _ in range(2):
        project, crops = detect(encode(), "--side=96", "--least-score=0")
        found = rows(project, "outputs", "frame", "model", dataset="footage")
        assert found == [
            (frame, "facebook/detr-resnet-50") for frame in (0, 25) for _ in range(100)
        ]
    assert len(crops) == rows(project, "outputs", "label", dataset="footage").count("car")
    assert project.table("footage", "boxes").num_rows == 0


def test_the_detector_finds_the_cars_of_a_highway(detect, real_footage):
    (highway,) = (path for path in real_footage if path.stem == "highway")
    project, crops = detect(highway, "--side=480", "--every=1min")
    cars = rows(project, "outputs", "id", *XYXY, dataset="footage", where="label == 'car'")
    assert len(crops) == len(cars) > 0
    frame = fl.Video(highway).read([0], layout="channels_last").data[0]
    number, x1, y1, x2, y2 = max(cars, key=lambda car: car[3] - car[1])
    (crop,) = (np.array(Image.open(path)) for path in crops if path.stem.endswith(f"-{number}"))
    x, y, reach = round((x1 + x2) / 2), round((y1 + y2) / 2), round(max(x2 - x1, y2 - y1) * 0.15)
    middle = frame[y - reach : y + reach, x - reach : x + reach]
    assert np.allclose(crop[48:80, 48:80].mean((0, 1)), middle.mean((0, 1)), atol=8)
