"""Batches: their order, their repeatability, and finding their files."""

import shutil

import numpy as np
import pytest
import torch

import frameloom as fl
from footage import VP9, largest_gap, x264, x265


@pytest.fixture
def paths(encode):
    return [encode(x264()), encode(x265(), size=(180, 320)), encode(VP9, "webm", frames=60)] * 4


@pytest.fixture
def query(paths):
    clips = fl.scan(paths).sample(clip="1s", fps=4)
    return clips.transform(resize=(48, 64), augment={"flip_x": 0.5})


def samples(loader):
    return [
        (media, indices.tolist(), data.cpu().numpy().tobytes())
        for batch in loader
        for media, indices, data in zip(batch.media, batch.indices, batch.data, strict=True)
    ]


def test_batches_hold_the_frames_that_they_name(paths, device):
    query = fl.scan(paths).sample(clip="1s", fps=4).transform(resize=(48, 64))
    loader = query.to_tensor(batch=5, device=device)
    batches = list(loader)
    assert [len(batch) for batch in batches] == [5, 5, 2]
    assert len(loader) == 3
    assert [media for batch in batches for media in batch.media] == list(map(str, paths))
    for batch in batches:
        assert batch.data.shape[1:] == (4, 3, 48, 64)
        for i, media in enumerate(batch.media):
            alone = fl.Video(media).read(batch.indices[i], resize=(48, 64))
            assert largest_gap(batch.data[i], alone.data) <= (device == "cuda")
            assert np.array_equal(batch.times[i], alone.times)


def test_threads_batch_size_and_prefetch_change_nothing(query, device):
    options = {"shuffle": True, "seed": 5, "device": device}
    expected = samples(query.to_tensor(batch=5, threads=1, **options))
    assert samples(query.to_tensor(batch=5, threads=7, **options)) == expected
    assert samples(query.to_tensor(batch=2, threads=3, prefetch=1, **options)) == expected


def test_a_shuffle_reorders_the_same_samples(query):
    plain = samples(query.to_tensor(batch=4))
    shuffled = samples(query.to_tensor(batch=4, shuffle=True))
    assert shuffled != plain
    assert sorted(shuffled) == sorted(plain)


def test_each_pass_is_a_new_epoch(query):
    loader = query.to_tensor(batch=4, shuffle=True)
    first, second = samples(loader), samples(loader)
    assert first != second
    loader.set_epoch(1)
    assert samples(loader) == second


def test_a_flip_is_drawn_once_for_each_clip(encode):
    path = encode(x264())
    upright = fl.Video(path).read([0, 9], resize=(16, 16)).data
    query = fl.scan([path] * 200).sample(indices=[0, 9])
    (batch,) = query.transform(resize=(16, 16), augment={"flip_x": 0.25, "seed": 1}).to_numpy(200)
    flipped = [largest_gap(clip, upright) > 1 for clip in batch.data]
    assert 30 < sum(flipped) < 70
    assert all(largest_gap(clip, upright[..., ::-1]) <= 1 for clip in batch.data[flipped])


def test_kept_batches_are_not_overwritten(query, device):
    copies = [batch.data.clone() for batch in query.to_tensor(device=device)]
    for make in (query.to_tensor, query.to_dlpack):
        kept = list(make(device=device))
        assert all(
            torch.equal(torch.from_dlpack(b.data), c) for b, c in zip(kept, copies, strict=True)
        )


def test_mixed_sizes_need_a_resize(paths):
    query = fl.scan(paths).sample(frames=2)
    with pytest.raises(fl.ShapeError, match=r"180x320 in a batch with 160x192.*resize="):
        list(query.to_numpy(batch=2))
    assert len(list(query.to_numpy(batch=1))) == 12


def test_queries_are_immutable_and_transforms_add_up(encode):
    path = encode(x264())
    base = fl.scan(path).sample(indices=[3])
    (batch,) = base.transform(resize=64).transform([fl.CenterCrop(32)]).to_numpy()
    expected = fl.Video(path).read([3], transform=[fl.Resize(64), fl.CenterCrop(32)]).data
    assert np.array_equal(batch.data[0], expected)
    assert next(iter(base.to_numpy())).data.shape == (1, 1, 3, 160, 192)


def test_scan_finds_files(encode, tmp_path):
    names = ["b.mp4", "a.MP4", "deep/er/c.mp4", ".hidden.mp4", "._b.mp4", "notes.txt"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(encode(x264()), tmp_path / name)

    def found(entry):
        return [path.removeprefix(f"{tmp_path}/") for path in fl.scan(entry).media]

    assert found(tmp_path) == ["a.MP4", "b.mp4", "deep/er/c.mp4"]
    assert found(f"{tmp_path}/*.mp4") == ["b.mp4"]
    assert found(f"{tmp_path}/**/*.mp4") == ["b.mp4", "deep/er/c.mp4"]
    assert found([tmp_path / "b.mp4", tmp_path / "deep"]) == ["b.mp4", "deep/er/c.mp4"]
    with pytest.raises(fl.Error, match=r"\*.mkv: no file matches"):
        fl.scan(f"{tmp_path}/*.mkv")
    assert list(fl.scan([]).to_numpy()) == []
