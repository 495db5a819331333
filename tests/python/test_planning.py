"""What is read and decoded, as `stats` and `explain()` report it."""

import json
import time

import numpy as np
import pytest

import frameloom as fl
from footage import AV1, VP9, largest_gap, packets, x264, x265

# Decode order is I0, then P4 B2 b1 b3, P8 B6 b5 b7 and so on; only b is no reference.
LONG_GOP = x264(gop=100)


def test_only_the_references_of_a_frame_are_decoded(encode, device):
    path = encode(LONG_GOP, frames=200)
    stats = fl.Video(path).read([141], device=device).stats
    assert (stats.frames_decoded, stats.frames_dropped, stats.runs) == (1 + 11 * 2 + 1, 20, 1)
    assert stats.bytes_read == sum(size for _, size in packets(path)[100:144])
    assert stats.requests == 1
    assert stats.decoder == ("nvdec" if device == "cuda" else "libavcodec")
    assert stats.fallback is None


@pytest.mark.parametrize(
    ("options", "drops"),
    [(x265(gop=50), True), (x265("temporal-layers=1", gop=50), True), (AV1, True), (VP9, False)],
)
def test_dropping_follows_the_codec(options, drops, encode, device):
    stats = fl.Video(encode(options)).read([23], device=device).stats
    assert (stats.frames_dropped > 0, stats.runs) == (drops, 1)


def test_frame_after_frame_does_not_restart_the_gop(encode, device):
    for first in (0, 30, 75):
        video = fl.Video(encode(LONG_GOP, frames=200))
        reads = [video.read([i], device=device).stats for i in range(first, 200)]
        assert sum(stats.runs for stats in reads) <= 2
        assert sum(stats.frames_decoded for stats in reads) <= 202


@pytest.mark.parametrize("options", [LONG_GOP, x264("bframes=0", gop=100), x265(gop=100), VP9])
def test_reading_each_frame_twice_does_not_either(options, encode, device):
    video = fl.Video(encode(options, frames=200))
    reads = [video.read([i // 2], device=device) for i in range(399)]
    assert sum(frames.stats.frames_decoded for frames in reads) <= 210
    expected = video.read(device=device).data
    assert all((frames.data[0] == expected[i // 2]).all() for i, frames in enumerate(reads))


@pytest.mark.parametrize("batch", [1, 7, 32])
@pytest.mark.parametrize("options", [x264(gop=200), x264("open-gop=1", gop=200), x265(gop=200)])
def test_gops_in_order_are_decoded_side_by_side_and_once(options, batch, encode, device):
    path = encode(options, frames=600)
    query = fl.scan([path, path]).transform(resize=(16, 16))
    loader = query.to_tensor(batch=batch, device=device, threads=4)
    frames = np.concatenate([one.data.cpu() for one in loader])
    expected = fl.Video(path).read(resize=(16, 16)).data
    assert largest_gap(frames, np.concatenate([expected, expected])) <= 1
    assert loader.stats.runs == 6
    assert loader.stats.frames_decoded <= 1200 + 6 * 8


def test_short_open_gops_are_decoded_side_by_side_too(encode, device):
    path = encode(x265(gop=20), frames=600)
    loader = fl.scan(path).transform(resize=(16, 16)).to_tensor(batch=3, device=device, threads=4)
    frames = np.concatenate([one.data.cpu() for one in loader])
    assert largest_gap(frames, fl.Video(path).read(resize=(16, 16)).data) <= 1
    assert loader.stats.runs >= 3
    assert loader.stats.frames_decoded <= 630


@pytest.mark.gpu
def test_a_short_pass_spreads_open_gops_over_the_engines(encode):
    path = encode(x265(gop=30), frames=120)
    loader = fl.scan(path).transform(resize=(16, 16)).to_tensor(batch=4, device="cuda")
    frames = np.concatenate([one.data.cpu() for one in loader])
    assert largest_gap(frames, fl.Video(path).read(resize=(16, 16)).data) <= 1
    assert loader.stats.runs == 4
    assert loader.stats.frames_decoded <= 120 + 3 * 8


def test_abandoned_epochs_give_their_decoders_back(encode, device):
    query = fl.scan(encode(LONG_GOP, frames=200)).transform(resize=(16, 16))
    loader = query.to_tensor(batch=2, device=device, threads=1, prefetch=2)
    created = []
    for _ in range(12):
        batches = iter(loader)
        created.append(next(batches).stats.decoders_created)
        time.sleep(0.05)  # A decoder that is stopped within a picture is thrown away.
        del batches
    assert 0 in created[6:]


def test_without_b_frames_a_later_frame_of_the_gop_goes_on_from_the_last(encode):
    video = fl.Video(encode(x264("bframes=0", gop=30), frames=120))
    wanted = [70, 35, 50, 58, 100, 40]
    reads = [video.read([i], threads=1) for i in wanted]
    assert [frames.stats.frames_decoded for frames in reads] == [11, 6, 15, 8, 11, 11]
    assert sum(frames.stats.decoders_created for frames in reads[1:]) == 0
    assert np.array_equal([frames.data[0] for frames in reads], video.read(wanted).data)


def test_chunk_after_chunk_does_not_either(encode, device):
    video = fl.Video(encode(LONG_GOP, frames=200))
    reads = [video.read(range(i, i + 8), device=device).stats for i in range(0, 200, 8)]
    assert sum(stats.frames_decoded for stats in reads) <= 210


def test_batch_after_batch_does_not_either(encode, device):
    path = encode(LONG_GOP, frames=200)
    loader = fl.scan(path).to_tensor(batch=7, device=device)
    frames = np.concatenate([batch.data.cpu() for batch in loader])
    assert largest_gap(frames, fl.Video(path).read().data) <= 1
    assert loader.stats.frames_decoded <= 210
    assert loader.explain().to_dict().runs == loader.stats.runs == 2


@pytest.mark.parametrize("options", [x264(gop=80), x264("open-gop=1", gop=80), x265(gop=80)])
def test_a_long_request_is_split_by_gop(options, encode, device):
    stats = fl.Video(encode(options, frames=240)).read(resize=(8, 8), device=device).stats
    assert stats.runs == 3
    assert stats.frames_decoded <= 240 + 2 * 2


def test_samples_of_a_batch_share_their_closures(encode, device):
    path = encode(LONG_GOP, frames=200)
    query = fl.scan([path] * 3).sample(indices=[[20], [60], [40]])
    (batch,) = query.to_tensor(batch=3, device=device)
    alone = fl.Video(path).read([60], device=device).stats
    assert (batch.stats.frames_decoded, batch.stats.runs) == (alone.frames_decoded, 1)
    plan = query.explain(batch=3).to_dict()
    assert (plan.packets, plan.packets_unmerged) == (58, 18 + 58 + 38)


def test_explain_foretells_the_stats(encode, tmp_path):
    query = fl.scan([encode(x264()), encode(LONG_GOP, frames=200)]).sample(clip="1s", fps=5)
    loader = query.transform(resize=(32, 32)).to_numpy(batch=2, seed=3)
    explanation = loader.explain()
    plan = explanation.to_dict()
    (batch,) = loader
    stats = batch.stats
    assert plan.shape == list(batch.data.shape)
    assert plan.packets == stats.frames_decoded + stats.frames_dropped
    assert (plan.bytes, plan.requests, plan.runs) == (stats.bytes_read, stats.requests, stats.runs)
    assert f"at most {plan.packets} packets" in str(explanation)
    explanation.save(tmp_path / "plan.json")
    explanation.save(tmp_path / "plan.txt")
    assert json.loads((tmp_path / "plan.json").read_text()) == plan
    assert (tmp_path / "plan.txt").read_text() == str(explanation)
    with pytest.raises(fl.Error, match="cannot write"):
        explanation.save(tmp_path / "missing" / "plan.txt")


def test_an_mp4_index_needs_none_of_the_packets(encode):
    path = encode(x264())
    blanked = bytearray(path.read_bytes())
    for offset, size in packets(path):
        blanked[offset : offset + size] = bytes(size)
    assert np.array_equal(fl.Video(blanked).times, fl.Video(path).times)
    assert fl.Video(blanked).info | {"source": str(path)} == fl.Video(path).info
