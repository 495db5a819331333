"""Files as live channels: frames, pacing, drops, memory and arguments."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import frameloom as fl
from footage import AV1, SHARED, VP8, VP9, host, largest_gap, packets, remux, x264, x265
from streams import CALM, Frames, fresh, play_until

FAST = {"rate": 100, "frames": 40}


def check_whole_run(path, device, **transform):
    """Each frame is the file's own, comes in order, and is delivered or counted."""
    video = fl.Video(path)
    expected = host(video.read(device=device, **transform).data)
    seen = []
    with fl.live(path, device=device, **CALM, **transform) as channels:
        for batch in channels:
            (index,) = batch.indices
            assert np.array_equal(host(batch.data[0]), expected[index]), index
            assert batch.times[0] == video.times[index]
            seen.append(index)
    (stats,) = channels.stats.channels
    assert seen == sorted(set(seen))
    assert (seen[0], seen[-1]) == (0, len(video) - 1)
    assert (stats.frames, stats.frames + stats.dropped) == (len(seen), len(video))
    assert (stats.state, stats.damaged, stats.error) == ("ended", 0, None)
    return stats


@pytest.mark.parametrize(
    ("options", "suffix"),
    [
        (x264(), "mp4"),
        (x264(b_frames=0), "ts"),
        (x264("open-gop=1"), "mkv"),
        (x264() + " -pix_fmt yuv420p10le", "mp4"),
        (x265(), "mp4"),
        (VP8, "webm"),
        (VP9, "webm"),
        (AV1, "mp4"),
        ("-c:v mpeg4 -bf 2", "avi"),
        ("-c:v mjpeg", "avi"),
    ],
)
def test_a_file_gives_its_own_frames(encode, device, options, suffix):
    stats = check_whole_run(encode(options, suffix, **FAST), device, resize=(48, 64))
    on_nvdec = device == "cuda" and suffix != "avi" and options != AV1 and "10le" not in options
    assert stats.decoder == ("nvdec" if on_nvdec else "libavcodec")


@pytest.mark.parametrize("path", sorted((SHARED / "cases").glob("*.*[4vsm]")), ids=os.path.basename)
def test_awkward_files_give_their_own_frames(path, device):
    try:
        video = fl.Video(path)
        expected = host(video.read(device=device, resize=(24, 32)).data)
    except fl.MediaError:
        pytest.skip("it cannot be read whole")
    with fl.live(path, device=device, resize=(24, 32), seconds=1.2, **CALM) as channels:
        for batch in channels:
            assert np.array_equal(host(batch.data[0]), expected[batch.indices[0]])
    assert channels.stats.frames > 0
    assert (channels.stats.channels[0].damaged, channels.stats.channels[0].error) == (0, None)


def test_no_frame_comes_before_its_time(encode, device):
    with fl.live(encode(x264(), frames=25), device=device, **CALM) as channels:
        start = time.monotonic()
        lateness = [time.monotonic() - start - batch.times[0] for batch in channels]
    assert min(lateness) >= 0
    assert channels.stats.channels[0].fps < 40


@pytest.mark.parametrize("options", [x264(), x265("open-gop=1")])
@pytest.mark.parametrize("cut", ["", "-ss 0.15"])
def test_a_loop_starts_again_without_loss(encode, tmp_path, device, options, cut):
    path = remux(encode(options, **FAST), tmp_path / "a.mp4", before=cut)
    frames, seen = Frames(path, device=device), []

    def check(batch):
        assert frames[batch.data[0]] == (0, batch.indices[0])
        seen.append(batch.indices[0])

    with fl.live(path, device=device, loop=True, **CALM) as channels:
        play_until(channels, lambda batch: np.count_nonzero(np.diff(seen) < 0) == 3, check)
    assert (channels.stats.channels[0].damaged, channels.stats.channels[0].error) == (0, None)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
def test_types_and_layouts_are_the_loaders(encode, device, dtype, layout):
    options = {"crop": (10, 20, 150, 120), "resize": (37, 53), "normalize": "imagenet"}
    options |= {"device": device, "dtype": dtype, "layout": layout, "array": "torch"}
    with fl.live([encode(), encode()], **options) as channels:
        batch = next(channels)
    expected = fl.Video(encode()).read([0, 0], **options).data
    assert (batch.data.dtype, batch.data.is_contiguous()) == (expected.dtype, True)
    allowed = {"float16": 4e-3, "bfloat16": 2e-2, "float32": 1e-5}[dtype]
    assert largest_gap(batch.data.float(), expected.float()) <= allowed


def test_a_slower_channel_repeats_its_frame_and_an_ended_one_leaves(encode, device):
    paths = [encode(rate=50, frames=50), encode("-vf negate", rate=5, frames=3)]
    frames, repeats = Frames(*paths, device=device), 0
    with fl.live(paths, device=device, **CALM) as channels:
        batches = list(channels)
    for batch in batches:
        assert batch.fresh.any()
        assert batch.media == [str(paths[channel]) for channel in batch.channels]
        assert [frames[row] for row in batch.data] == list(zip(batch.channels, batch.indices))  # noqa: B905
        repeats += np.count_nonzero(~batch.fresh)
    assert (len(batches[0]), list(batches[-1].channels)) == (2, [0])
    assert repeats > 0
    assert sum(len(fresh(batch, 1)) for batch in batches) == channels.stats.channels[1].frames


def test_a_slow_consumer_gets_the_newest_frames_and_drops_are_fair(encode, device):
    path = encode(x264(b_frames=0), rate=50, frames=200)
    with fl.live([path] * 3, device=device) as channels:
        indices = []
        for batch in channels:
            indices.append(batch.indices)
            time.sleep(0.4)
    # In order, the queue's oldest frames would come, and all of its last ones.
    assert len(indices) <= 13
    for stats in channels.stats.channels:
        assert stats.frames + stats.dropped == 200
        assert abs(stats.frames - len(indices)) <= 2


def test_channels_that_cannot_keep_up_drop_and_do_not_fall_behind(encode):
    path = encode(x264(gop=25), rate=500, frames=1000)
    options = {"resize": (1080, 1920), "effects": [fl.Blur(4)] * 3}
    with fl.live([path] * 4, **options) as channels:
        count = sum(1 for _ in channels)
    stats = channels.stats
    assert count > 0
    assert [one.frames + one.dropped for one in stats.channels] == [1000] * 4
    assert min(one.dropped for one in stats.channels) > 500
    assert min(one.frames for one in stats.channels) >= 2


def test_channels_come_and_go(encode, device):
    paths = [encode(), encode("-vf negate")]
    frames = Frames(*paths, device=device)
    with fl.live(paths[:1], device=device, loop=True, **CALM) as channels:
        next(channels)
        assert channels.add(paths[1]) == 1
        batch = play_until(channels, lambda batch: len(batch) == 2)
        assert [frames[row][0] for row in batch.data] == [0, 1]
        channels.remove(0)
        assert list(next(channels).channels) == [1]
        with pytest.raises(IndexError, match="no channel 0"):
            channels.remove(0)
        with pytest.raises(fl.IoError, match=r"absent\.mp4"):
            channels.add("absent.mp4")
        channels.remove(1)
        assert list(channels) == []
        assert channels.add(paths[0]) == 2
        assert frames[next(channels).data[0]] == (0, 0)
    assert list(channels) == []
    with pytest.raises(ValueError, match="closed"):
        channels.add(paths[0])


@pytest.mark.parametrize("options", [x264(), x265("open-gop=0")])
def test_damage_costs_the_rest_of_its_gop_and_no_other_channel(encode, tmp_path, device, options):
    whole = encode(options + " -vf noise=alls=20:allf=t", **FAST)
    data, (offset, size) = bytearray(whole.read_bytes()), packets(whole)[13]
    data[offset + size // 3 : offset + size] = bytes(size - size // 3)
    (damaged := tmp_path / "damaged.mp4").write_bytes(data)
    frames, seen = Frames(whole, device=device), set()
    with (
        fl.live([damaged, whole], device=device, **CALM) as channels,
        pytest.warns(RuntimeWarning, match=r"damaged\.mp4: its video is damaged"),
    ):
        batches = list(channels)
    for batch in batches:
        assert [frames[row][1] for row in batch.data] == list(batch.indices)
        seen |= {frames[row][1] for row in fresh(batch, 0)}
    assert not seen & set(range(13, 24))
    assert max(seen) == 39
    hurt, other = channels.stats.channels
    assert (hurt.damaged in (11, 12, 13, 14), hurt.frames + hurt.dropped) == (True, 40)
    assert (other.damaged, other.error) == (0, None)


def test_nothing_is_allocated_or_copied_back_once_it_runs(encode, device):
    options = {"resize": (240, 320), "effects": [fl.Levels(10), fl.Blur(), fl.Sharpen()]}
    with fl.live([encode(x264())] * 4, device=device, loop=True, **options, **CALM) as channels:
        play_until(channels, lambda batch: channels.stats.seconds > 2.5)
        before = channels.stats
        time.sleep(0.5)  # Full queues need no more.
        play_until(channels, lambda batch: channels.stats.frames > before.frames + 100)
        after = channels.stats
    assert (after.allocations, after.memory_bytes) == (before.allocations, before.memory_bytes)
    assert (after.allocations_after_warmup, after.bytes_to_host) == (0, 0)
    assert 36 * 3 * 240 * 320 <= after.memory_bytes <= after.memory_budget
    launches = after.frames + after.dropped + after.batches if device == "cuda" else 0
    assert after.launches == pytest.approx(launches, abs=24)


def test_channels_that_end_cause_no_allocation(encode, device):
    sources = [encode(frames=10)] * 4 + [encode()]
    with fl.live(sources, device=device, **CALM) as channels:
        assert len(next(channels)) == 5
        before = channels.stats.allocations
        play_until(channels, lambda batch: len(batch) == 1)
        assert channels.stats.allocations == before


def test_the_budget_refuses_a_channel_and_keeps_the_others(encode, device):
    with fl.live(encode(), device=device, resize=(480, 640), loop=True, memory=12_000_000) as one:
        with pytest.raises(fl.Error, match="memory budget of 12 MB"):
            one.add(encode())
        assert len(next(one)) == 1
        one.remove(0)
        allocations = one.stats.allocations
        one.add(encode())
        assert one.stats.memory_bytes <= 12e6
        assert one.stats.allocations <= allocations + 2


@pytest.mark.gpu
def test_a_batch_is_not_reused_under_the_work_that_reads_it(encode):
    import torch

    frames, copies = Frames(encode(**FAST), device="cuda"), []
    for array in ("torch", "dlpack"):
        with torch.cuda.stream(torch.cuda.Stream()):
            for batch in fl.live(encode(**FAST), device="cuda", array=array, **CALM):
                pixels = torch.from_dlpack(batch.data)
                torch.cuda._sleep(50_000_000)
                copies.append((batch.indices[0], pixels.clone()))
    torch.cuda.synchronize()
    assert all(frames[pixels[0]] == (0, index) for index, pixels in copies)


def test_closing_wakes_a_waiting_reader(encode):
    channels = fl.live(encode(rate="1/30", frames=2))
    next(channels)
    threading.Timer(0.2, channels.close).start()
    assert list(channels) == []


def test_a_forked_child_leaves_the_parents_channels_alone(encode):
    program = f"""if True:
        import os, frameloom as fl
        channels = fl.live({str(encode())!r}, loop=True)
        next(channels)
        if os.fork() == 0:
            try:
                next(channels)
            except fl.Error as error:
                print(error)
        else:
            print(os.wait()[1], len(next(channels)))"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)
    assert said.splitlines() == ["live channels cannot be used after a fork", "0 1"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"seconds": 0}, ValueError, "seconds"),
        ({"max_delay": -1}, ValueError, "max_delay"),
        ({"mosaic": 4}, ValueError, "rows, columns"),
        ({"mosaic": (1, 1)}, ValueError, "no free cell"),
        ({"crop": (0, 0, 500, 500)}, ValueError, "outside a picture"),
        ({"crop": "track"}, ValueError, "no crop to a track"),
        ({"effects": [fl.Resize(3)]}, TypeError, "an effect is"),
        ({"normalize": "imagenet", "dtype": "uint8"}, ValueError, "floating-point"),
        ({"size": 3}, TypeError, "size"),
    ],
)
def test_bad_arguments_are_refused_at_once(encode, options, error, message):
    with pytest.raises(error, match=message):
        fl.live([encode(), encode()], **options)


def test_bad_sources_are_refused_at_once(encode, tmp_path):
    (text := tmp_path / "notes.mp4").write_text("not video")
    with pytest.raises(fl.MediaError, match=r"notes\.mp4"):
        fl.live([encode(), text])
    with pytest.raises(fl.ShapeError, match="resize="):
        fl.live([encode(), encode(size=(96, 128))])
    with pytest.raises(fl.IoError, match="no protocol 'rstp'"):
        fl.live("rstp://127.0.0.1:1/camera")


def test_a_mangled_url_is_refused_without_being_quoted(encode):
    for url in (Path("rtsp://user:hush@127.0.0.1:1/a"), " rtmp://127.0.0.1:1/app/hush"):
        for call in ({"sources": url}, {"sources": encode(), "output": url}):
            with pytest.raises(ValueError, match=r"^a URL must begin[^@]*changes it$"):
                fl.live(**call)


def test_a_channel_that_has_ended_gives_its_memory_back(encode):
    with fl.live([], memory=1_000_000) as channels:
        for _ in range(4):
            channels.add(encode(frames=2, rate=100))
            assert list(channels)[-1].indices[0] == 1
            assert channels.stats.channels[-1].state == "ended"
