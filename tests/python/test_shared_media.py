"""Real files and known loader-breaking cases, where they lie beside the checkout."""

import random

import pytest
import torch
from torchvision.transforms.v2 import InterpolationMode, functional

import frameloom as fl
from footage import (
    SHARED,
    assert_every_order_is_exact,
    ffprobe,
    largest_gap,
    sequential_yuv,
)

FILES = [
    path
    for folder in ("cases", "media/phones", "media/footage")
    for path in sorted((SHARED / folder).glob("*"))
    if path.suffix != ".md"
]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_frames_match_a_sequential_decode(path, device):
    video = fl.Video(path)
    count = min(len(video), 50 if video.height < 500 else 20)
    if len(video) < 200:
        assert len(video) == len(ffprobe(path, "frame=pts")["frames"])
    assert_every_order_is_exact(video, sequential_yuv(path, count), device, random.Random(0), 6)


@pytest.mark.gpu
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_devices_agree(path):
    video = fl.Video(path)
    for options in ({}, {"resize": (224, 224)}):
        frames = [video.read([1, 2], device=device, **options).data for device in ("cpu", "cuda")]
        assert largest_gap(*frames) <= 1


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
def test_resize_matches_torchvision_on_real_footage(interpolation, real_footage, device):
    for path in real_footage:
        video = fl.Video(path)
        full = torch.from_numpy(video.read([0, 100]).data)
        expected = functional.resize(full, (224, 224), InterpolationMode(interpolation))
        ours = video.read([0, 100], resize=(224, 224), interpolation=interpolation, device=device)
        assert (torch.as_tensor(ours.data).cpu().float() - expected).abs().mean() < 0.5


def test_the_main_job(real_footage, device):
    count = 128 if device == "cuda" else 10
    query = fl.scan((real_footage * 26)[:count]).sample(clip="4s", fps=8)
    query = query.transform(resize=(224, 224), normalize="imagenet")
    (batch,) = query.to_tensor(batch=128, device=device, dtype="float16")
    assert batch.data.shape == (count, 32, 3, 224, 224)
    assert (batch.data.dtype, batch.data.device.type) == (torch.float16, device)
    assert batch.stats.decoder == ("nvdec" if device == "cuda" else "libavcodec")
    for sample in (0, 3, count - 1):
        alone = fl.Video(batch.media[sample]).read(
            batch.indices[sample], resize=(224, 224), normalize="imagenet"
        )
        assert largest_gap(batch.data[sample], alone.data) < 0.005
