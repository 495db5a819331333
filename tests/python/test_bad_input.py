"""Bad files give an error with their name and the cause, and never a wrong frame."""

import os
import random
import shutil
import subprocess

import numpy as np
import pytest

import frameloom as fl
from footage import ffmpeg, largest_gap, packets, x264, x265, yuv_bytes


@pytest.fixture
def good(encode):
    return encode(x264())


def damaged(path, target, packet, keep=0.5, fill=bytes):
    """A copy in which the later part of one packet is overwritten."""
    data = bytearray(path.read_bytes())
    offset, size = packets(path)[packet]
    data[offset + int(size * keep) : offset + size] = fill(size - int(size * keep))
    target.write_bytes(data)
    return target


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"frame,x,y\n" * 500, "not a video"),
        (random.Random(0).randbytes(50_000), "not a video"),
        (b"\0\0\0\x14ftypisom\0\0\0\0isom", "cut off"),
    ],
    ids=["missing", "empty", "text", "noise", "header only"],
)
def test_files_that_are_no_video(content, cause, tmp_path, capfd):
    path = tmp_path / "bad.mp4"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(fl.Error, match=f"bad.mp4: .*{cause}"):
        fl.Video(path)
    with pytest.raises(fl.Error, match=f"bad.mp4: .*{cause}"):
        list(fl.scan(path).sample(frames=2).to_numpy())
    assert capfd.readouterr().err == ""


def test_other_things_that_are_no_video(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=duration=1", tmp_path / "sound.mp4")
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "pipe.mp4")
    for name, cause in [
        ("sound.mp4", "no video track"),
        ("pipe.mp4", "regular file"),
        ("folder", "holds no videos"),
    ]:
        with pytest.raises(fl.Error, match=cause):
            fl.Video(tmp_path / name)


def test_a_playlist_opens_nothing(good, tmp_path, monkeypatch):
    monkeypatch.chdir(good.parent)
    playlists = [
        f"ffconcat version 1.0\nfile {good.name}\n",
        f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{good}\n#EXT-X-ENDLIST\n",
    ]
    for playlist in playlists:
        with pytest.raises(fl.Error, match="not a video"):
            fl.Video(playlist.encode())


@pytest.mark.parametrize(
    ("options", "suffix"),
    [
        ("", "mp4"),
        ("-movflags faststart", "mp4"),
        ("-movflags frag_keyframe+empty_moov", "mp4"),
        ("", "mkv"),
        ("", "avi"),
        ("", "flv"),
        ("-c:v libtheora", "ogv"),
        ("-c:v wmv2", "wmv"),
        ("-c:v wrapped_avframe", "y4m"),
    ],
)
@pytest.mark.parametrize("kept", [0.3, 0.77])
def test_cut_off_files(options, suffix, kept, encode, tmp_path):
    data = encode(options if "-c:v" in options else f"{x264()} {options}", suffix).read_bytes()
    assert len(fl.Video(data)) == 50
    (tmp_path / "half").write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(fl.Error, match=r"half: .*cut off"):
        fl.Video(tmp_path / "half")


def test_damage_fails_the_frames_that_rest_on_it_and_no_others(good, tmp_path, device):
    expected = yuv_bytes(fl.Video(good))
    # Packet 17 is the P frame 20, which frames 17 to 23 need.
    video = fl.Video(damaged(good, tmp_path / "hurt.mp4", 17))
    for order in (range(50), reversed(range(50))):
        for index in order:
            if 17 <= index <= 23:
                with pytest.raises(fl.Error, match=r"hurt\.mp4: damaged"):
                    video.read([index], device=device)
            else:
                assert np.array_equal(yuv_bytes(video, [index], device=device)[0], expected[index])


@pytest.mark.parametrize(
    "options", [x264(), x264("slices=4"), x265()], ids=["h264", "slices", "hevc"]
)
def test_no_concealed_picture_comes_out(options, encode, tmp_path, device):
    path = encode(options, size=(288, 352))
    expected = yuv_bytes(fl.Video(path))
    draw = random.Random(0)
    refused = 0
    for _ in range(20):
        hurt = damaged(path, tmp_path / "hurt.mp4", draw.randrange(50), draw.uniform(0.1, 0.7))
        try:
            frames = yuv_bytes(fl.Video(hurt), device=device, threads=draw.choice([1, 16]))
        except fl.Error:
            refused += 1
        else:
            assert np.array_equal(frames, expected)
    assert refused > 10


def test_lost_transport_packets(encode, tmp_path):
    path = encode(x264(gop=50, b_frames=0), "ts")
    data, starts = path.read_bytes(), [offset for offset, _ in packets(path)]
    (tmp_path / "lossy.ts").write_bytes(data[: starts[20]] + data[starts[21] :])
    video = fl.Video(tmp_path / "lossy.ts")
    assert np.array_equal(yuv_bytes(video, [15]), yuv_bytes(fl.Video(path), [15]))
    with pytest.raises(fl.Error, match="packets are missing"):
        video.read([30])


def test_a_file_that_changes_is_an_error(good, tmp_path):
    video = fl.Video(shutil.copy(good, tmp_path / "moving.mp4"))
    with open(tmp_path / "moving.mp4", "ab") as file:
        file.write(b"more")
    with pytest.raises(fl.IoError, match=r"moving\.mp4: the file changed"):
        video.read([0])


def test_skip_goes_on_and_reports(good, tmp_path, device):
    hurt = damaged(good, tmp_path / "hurt.mp4", 17)
    missing = tmp_path / "missing.mp4"
    items = [(good, 1), (missing, 2), (hurt, 20), (hurt, 13), (good, 99), (good, 5), (missing, 6)]
    query = fl.scan([path for path, _ in items]).sample(indices=[[index] for _, index in items])
    loader = query.to_tensor(batch=3, on_error="skip", device=device)
    batches = list(loader)
    assert [batch.indices.ravel().tolist() for batch in batches] == [[1, 13], [5]]
    for batch in batches:
        assert largest_gap(batch.data[:, 0], fl.Video(good).read(batch.indices[:, 0]).data) <= 1
    assert [entry.media for entry in loader.skipped] == list(
        map(str, [missing, hurt, good, missing])
    )
    assert "damaged" in batches[0].skipped[1].reason


def test_raise_delivers_the_batches_before_the_bad_one(good, tmp_path):
    for bad in (tmp_path / "missing.mp4", damaged(good, tmp_path / "hurt.mp4", 17)):
        batches = iter(fl.scan([good, good, bad, good]).sample(indices=[20]).to_numpy())
        assert [next(batches).media, next(batches).media] == [[str(good)]] * 2
        with pytest.raises(fl.Error, match=bad.name):
            next(batches)


@pytest.mark.parametrize("options", [x264(), x264("slices=4")], ids=["h264", "slices"])
def test_noise_that_ffmpeg_conceals_is_refused(options, encode, tmp_path):
    path = encode(options, size=(288, 352))
    draw = random.Random(1)
    reported = 0
    for _ in range(20):
        place = draw.randrange(50), draw.uniform(0.1, 0.9)
        hurt = damaged(path, tmp_path / "hurt.mp4", *place, fill=draw.randbytes)
        command = ["ffmpeg", "-v", "info", "-threads", "1", "-i", hurt, "-f", "null", "-"]
        log = subprocess.run(command, capture_output=True, text=True).stderr
        if any(sign in log for sign in ("concealing", "error while decoding")):
            reported += 1
            with pytest.raises(fl.Error, match="damaged"):
                fl.Video(hurt).read(resize=(8, 8), threads=draw.choice([1, 16]))
    assert reported > 0


@pytest.mark.gpu
@pytest.mark.parametrize("options", [x264(), x265()], ids=["h264", "hevc"])
def test_noise_that_nvdec_reports_is_refused(options, encode, tmp_path):
    path = encode(options, size=(288, 352))
    draw = random.Random(1)
    paths = [damaged(path, tmp_path / f"{i}.mp4", 13, fill=draw.randbytes) for i in range(12)]
    # Both samples of a file share a run, and only the second rests on the damage.
    query = fl.scan([path for path in paths for _ in range(2)])
    loader = query.sample(indices=[[3], [18]] * 12).to_tensor(24, device="cuda", on_error="skip")
    (batch,) = loader
    assert batch.indices.ravel().tolist().count(3) == 12
    assert len(loader.skipped) > 6


def test_raise_keeps_that_order_when_items_are_counted_first(good, tmp_path):
    query = fl.scan([good, tmp_path / "missing.mp4"]).sample(every="1s")
    batches = iter(query.to_numpy(batch=2))
    assert next(batches).indices.tolist() == [0, 25]
    for attempt in (lambda: next(batches), query.count):
        with pytest.raises(fl.Error, match="missing"):
            attempt()


def test_counts_in_a_header_drive_no_allocation(good):
    data = bytearray(good.read_bytes())
    at = data.index(b"stsz") + 8
    data[at : at + 8] = b"\0\0\0\1\x7f\xff\xff\xff"
    with pytest.raises(fl.Error, match="over the limit of 32000000 packets"):
        fl.Video(data)
    with pytest.raises(MemoryError, match=r"\[1000000, 3, 16384, 16384\] float32"):
        fl.Video(good).read([0] * 10**6, resize=(16384, 16384), dtype="float32")
