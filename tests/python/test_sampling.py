"""Which frames each form of `sample` picks."""

import numpy as np
import pytest

import frameloom as fl
from footage import x264


@pytest.fixture
def long(encode):
    """8 s at 25 fps."""
    return encode(x264(gop=100), frames=200)


@pytest.fixture
def short(encode):
    """2 s at 25 fps."""
    return encode(x264())


def picked(sources, seed=0, **sampling):
    query = fl.scan(sources).sample(**sampling).transform(resize=(8, 8))
    samples = [row for batch in query.to_numpy(seed=seed) for row in batch.indices.tolist()]
    assert query.count() == len(samples)
    return samples


def test_clips(long, short):
    assert picked(long, clip="1s", fps=4, start=0.5) == [[12, 18, 25, 31]]
    assert picked(long, clip="500ms", fps=4, start="center") == [[93, 100]]
    assert picked([long, short], clip=0.2, fps=10, start=["7s", 0]) == [[175, 177], [0, 2]]
    assert picked(long, clip="1s", frames=2, start="1s") == [[25, 37]]
    assert picked(long, clip=0.12, start=1) == [[25, 26, 27]]
    assert picked(short, clip=0.08, fps=50, start=0) == [[0, 0, 1, 1]]
    assert picked(short, fps=2) == [[0, 12, 25, 37]]


def test_clips_follow_time_and_not_frame_numbers(encode):
    uneven = encode(x264() + " -vf select=not(between(n\\,10\\,24)) -fps_mode vfr")
    assert picked(uneven, clip=1.2, fps=5, start=0.2) == [[5, 9, 9, 9, 10, 15]]


def test_random_starts_cover_the_item_and_follow_the_seed(long):
    clips = picked([long] * 200, clip="4s", fps=1)
    starts = np.array(clips)[:, 0]
    assert np.array_equal(clips, starts[:, None] + [0, 25, 50, 75])
    assert np.histogram(starts, bins=4, range=(0, 100))[0].min() > 30
    assert starts.max() <= 100
    assert clips[:9] == picked([long] * 9, clip="4s", fps=1)
    assert clips[:9] != picked([long] * 9, clip="4s", fps=1, seed=1)


def test_every_tiles_the_item(long, short):
    assert picked(long, clip="4s", fps=0.5, every="2s") == [[0, 50], [50, 100], [100, 150]]
    assert picked(long, clip="3s", fps=1 / 3, every="3s", start=1) == [[25], [100]]
    assert picked([short, long], every="2s") == [0, 0, 50, 100, 150]


def test_items_shorter_than_the_clip(long, short):
    clip = {"clip": "4s", "fps": 1, "start": 0}
    with pytest.raises(fl.Error, match=f"{short.name}.*too short"):
        picked(short, **clip)
    assert picked(short, short="pad", **clip) == [[0, 25, 49, 49]]
    assert picked(short, short="loop", **clip) == [[0, 25, 0, 25]]
    assert picked([short, long], short="skip", **clip) == [[0, 25, 50, 75]]
    assert picked(short, clip="2s", fps=1) == [[0, 25]]


def test_evenly_spaced_frames(long, short):
    assert picked([long, short], frames=4) == [[0, 66, 133, 199], [0, 16, 33, 49]]
    assert picked(short, frames=1) == [[24]]


def test_given_frames(long, short):
    assert picked([long, short], indices=[7, 3]) == [[7, 3], [7, 3]]
    assert picked([long, short], indices=np.array([[150], [-1]])) == [[150], [49]]
    assert picked([long, short], times=[[6, "100ms"], [1]]) == [[150, 2], [25]]
    with pytest.raises(IndexError, match=short.name):
        picked([long, short], indices=[60])


def test_without_sample_every_frame_is_one(short):
    batches = list(fl.scan([short, short]).to_numpy(batch=64))
    assert [batch.data.shape for batch in batches] == [(64, 3, 160, 192), (36, 3, 160, 192)]
    assert np.concatenate([batch.indices for batch in batches]).tolist() == [*range(50)] * 2


@pytest.mark.parametrize(
    "sampling",
    [
        {"clip": 0, "fps": 8},
        {"clip": "4 weeks"},
        {"clip": 4, "fps": float("nan")},
        {"clip": 1e9, "fps": 1e9},
        {"clip": 1, "start": -1},
        {"clip": 1, "start": [0, 1, 2]},
        {"clip": 1, "start": "middle"},
        {"clip": 1, "every": 1, "start": "random"},
        {"clip": 1, "short": "stretch"},
        {"frames": 0},
        {"frames": 4, "indices": [1]},
        {"indices": []},
        {"indices": [[1], [2], [3]]},
        {"start": 1},
    ],
)
def test_contradictions_are_refused_at_once(sampling):
    with pytest.raises(ValueError, match=r"\w"):
        fl.scan(["a.mp4", "b.mp4"]).sample(**sampling)


def test_the_items_own_rate_takes_each_frame_once(encode):
    # Matroska rounds its times to milliseconds.
    assert picked(encode(x264(), "mkv", rate=30), clip=0.5, start=0) == [list(range(15))]
