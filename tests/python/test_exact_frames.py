"""Every way to a frame gives the YUV of a plain sequential decode, bit for bit."""

import random
import struct

import numpy as np
import pytest

import frameloom as fl
from footage import (
    AV1,
    VP8,
    VP9,
    assert_every_order_is_exact,
    ffmpeg,
    ffprobe,
    largest_gap,
    pattern,
    remux,
    sequential_yuv,
    x264,
    x265,
    yuv_bytes,
)

ENCODINGS = {
    "h264": (x264(), "mp4"),
    "h264 without b-frames": (x264(b_frames=0), "mp4"),
    "h264 intra": (x264(gop=1), "mp4"),
    "h264 long pyramid": (x264("ref=8", gop=40, b_frames=16), "mp4"),
    "h264 open gop": (x264("open-gop=1"), "mp4"),
    "h264 slices": (x264("slices=3"), "mp4"),
    "h264 interlaced": (x264("interlaced=1"), "mp4"),
    "h264 negative offsets": (x264() + " -movflags negative_cts_offsets", "mp4"),
    "h264 no edit list": (x264() + " -use_editlist 0", "mp4"),
    "h264 fragmented": (x264() + " -movflags frag_keyframe+empty_moov", "mp4"),
    "h264 partly fragmented": (x264() + " -movflags frag_keyframe", "mp4"),
    "h264 10-bit": (x264() + " -pix_fmt yuv420p10le", "mp4"),
    "h264 4:2:2": (x264() + " -pix_fmt yuv422p", "mov"),
    "h264 4:4:4": (x264() + " -pix_fmt yuv444p", "mp4"),
    "h264 cropped": (x264("crop-rect=0,6,4,2"), "mp4"),
    "h264 mkv": (x264(), "mkv"),
    "h264 flv": (x264(), "flv"),
    "h264 avi": (x264(), "avi"),
    "h264 ts": (x264("open-gop=1"), "ts"),
    "h264 raw": (x264(), "h264"),
    "hevc": (x265(), "mp4"),
    "hevc closed gop": (x265("open-gop=0:radl=2"), "mp4"),
    "hevc sub-layers": (x265("temporal-layers=1"), "mp4"),
    "hevc 10-bit": (x265() + " -pix_fmt yuv420p10le", "mkv"),
    "hevc 4:4:4": (x265() + " -pix_fmt yuv444p", "mp4"),
    "hevc grey": (x265() + " -pix_fmt gray", "mp4"),
    "hevc ts": (x265(), "ts"),
    "vp8": (VP8, "webm"),
    "vp9": (VP9, "webm"),
    "vp9 10-bit": (VP9 + " -pix_fmt yuv420p10le", "mp4"),
    "av1": (AV1, "mp4"),
    "av1 webm": (AV1, "webm"),
    "mpeg2 ps": ("-c:v mpeg2video -g 12 -bf 2", "mpg"),
    "mpeg2 ts": ("-c:v mpeg2video -g 12 -bf 2", "ts"),
    "mpeg4 avi": ("-c:v mpeg4 -g 12 -bf 2", "avi"),
    "mpeg4 mp4": ("-c:v mpeg4 -g 12 -bf 2", "mp4"),
    "mjpeg": ("-c:v mjpeg", "avi"),
    "prores": ("-c:v prores_ks", "mov"),
    "ffv1": ("-c:v ffv1 -g 12", "mkv"),
}


def check(path, device, seed=0):
    video = fl.Video(path)
    expected = sequential_yuv(path)
    assert len(video) * yuv_bytes(video, [0]).size == expected.size
    assert_every_order_is_exact(video, expected, device, random.Random(seed))
    assert video.read(times=video.times, resize=(1, 1)).indices.tolist() == list(range(len(video)))
    return video


@pytest.mark.parametrize("name", ENCODINGS)
def test_encodings(name, encode, device):
    assert len(check(encode(*ENCODINGS[name]), device)) == 50


@pytest.mark.parametrize(("codec", "layers"), [("libvpx", 1), ("libvpx-vp9", 1), ("libvpx-vp9", 6)])
def test_hidden_reference_frames(codec, layers, tmp_path, device):
    options = [
        "-frames:v",
        60,
        "-c:v",
        codec,
        "-auto-alt-ref",
        layers,
        "-lag-in-frames",
        25,
        "-g",
        30,
    ]
    options += ["-cpu-used", 4, "-passlogfile", tmp_path / "log"]
    for number in (1, 2):
        ffmpeg(*pattern(), *options, "-pass", number, tmp_path / "a.webm")
    assert len(check(tmp_path / "a.webm", device)) == 60


@pytest.mark.parametrize("size", [(161, 193), (146, 190), (18, 34)])
def test_odd_and_small_sizes(size, encode, device):
    video = check(encode(VP9, "webm", size=size), device)
    assert (video.height, video.width) == size


@pytest.mark.parametrize("seed", range(24))
def test_random_encodings_cuts_and_orders(seed, encode, tmp_path, device):
    draw = random.Random(seed)
    shape = {"gop": draw.choice([2, 7, 16, 33]), "b_frames": draw.choice([0, 1, 3, 7])}
    open_gop = f"open-gop={draw.randrange(2)}:ref={draw.choice([1, 3, 5])}"
    options = draw.choice([x264(open_gop, **shape), x265(open_gop, **shape)])
    whole = encode(options, frames=70, rate=draw.choice([25, "30000/1001"]))
    cut = draw.choice(["", f"-ss {draw.uniform(0.1, 1.2):.3f}"])
    container = draw.choice(["mp4", "mov", "mkv", "ts"])
    check(remux(whole, tmp_path / f"cut.{container}", before=cut), device, seed)


@pytest.mark.parametrize("options", [x264(), x265(), x264(b_frames=0)])
def test_mp4_times_match_libavformat(options, encode, tmp_path):
    uneven = encode(options + " -vf select=not(between(n\\,9\\,22)) -fps_mode vfr")
    for path in (uneven, remux(uneven, tmp_path / "cut.mp4", before="-ss 0.13")):
        video = fl.Video(path)
        assert video.info.indexed_by == "sample tables"
        shown = [float(f["pts_time"]) for f in ffprobe(path, "frame=pts_time")["frames"]]
        assert np.ptp(np.diff(shown)) > 0.5
        np.testing.assert_allclose(video.times, np.array(shown) - shown[0], atol=1e-6)


def test_edit_list_hides_the_start(encode, tmp_path, device):
    whole = encode(x264())
    cut = check(remux(whole, tmp_path / "cut.mp4", before="-ss 0.52"), device)
    assert len(cut) == 37
    assert np.array_equal(yuv_bytes(cut, [0]), yuv_bytes(fl.Video(whole), [13]))


def test_timestamps_in_decode_order_are_not_believed(encode, tmp_path, device):
    raw = encode(x264(), "h264")
    video = check(remux(raw, tmp_path / "stamped.mp4"), device)
    assert video.info.indexed_by == "decode scan"


def test_false_keyframes_are_not_believed(encode, tmp_path, device):
    # Without its sync sample table, an MP4 file calls every sample a keyframe.
    for options in (x264(), x265(), VP9):
        honest = encode(options)
        lying = tmp_path / "lying.mp4"
        lying.write_bytes(honest.read_bytes().replace(b"stss", b"free"))
        video = fl.Video(lying)

        assert_every_order_is_exact(video, sequential_yuv(honest), device, random.Random(0))


def test_gradual_refresh_is_decoded_from_the_start(encode, device):
    path = encode(x264("intra-refresh=1", b_frames=0))
    check(path, device)
    assert fl.Video(path).read(device=device).stats.frames_decoded == 50


def test_several_edits_go_to_a_scan(encode, tmp_path, device):
    data = encode(x264(b_frames=0)).read_bytes()
    at = data.index(b"elst") - 4
    edits = struct.pack(">IIiIIiI", 2, 400, 0, 1 << 16, 400, 30 * 512, 1 << 16)
    edited = bytearray(data[: at + 12] + edits + data[at + 28 :])
    for name in (b"moov", b"trak", b"edts", b"elst"):
        place = data.index(name) - 4
        struct.pack_into(">I", edited, place, struct.unpack_from(">I", data, place)[0] + 12)
    (tmp_path / "edited.mp4").write_bytes(edited)
    video = check(tmp_path / "edited.mp4", device)
    assert video.info.indexed_by == "packet scan"
    assert np.array_equal(yuv_bytes(video), yuv_bytes(fl.Video(data), [*range(10), *range(30, 40)]))


def test_joined_streams_that_change_size(encode, tmp_path, device):
    parts = [encode(x264(), "ts"), encode(x264(), "ts", size=(320, 384))]
    joined = tmp_path / "joined.ts"
    joined.write_bytes(b"".join(part.read_bytes() for part in parts))
    for path in (joined, remux(joined, tmp_path / "joined.mp4")):
        video = fl.Video(path)
        assert len(video) == 100
        alone = np.concatenate([fl.Video(part).read(resize=(64, 64)).data for part in parts])
        assert largest_gap(video.read(resize=(64, 64), device=device).data, alone) <= 1
        assert video.read([60, 99], device=device).data.shape == (2, 3, 320, 384)
        with pytest.raises(fl.Error, match=r"joined.*size changes.*resize="):
            video.read([10, 60], device=device)


def test_a_pooled_decoder_keeps_nothing_of_the_file_before(encode, device):
    paths = [encode(x264(), size=(height, 192)) for height in (148, 146, 160, 288, 148)]
    for path in paths:
        expected = sequential_yuv(path).reshape(50, -1)
        assert np.array_equal(yuv_bytes(fl.Video(path), [7], device=device), expected[[7]])


def test_stream_picks_a_track(encode, tmp_path):
    small, large = encode(x264()), encode(x264(), size=(320, 384))
    for suffix in ("mp4", "mkv"):
        path = tmp_path / f"two.{suffix}"
        inputs = ["-f", "lavfi", "-i", "sine=duration=4", "-i", small, "-i", large]
        ffmpeg(*inputs, "-map", 0, "-map", 1, "-map", 2, "-c:v", "copy", "-c:a", "aac", path)
        assert (fl.Video(path).info.stream, fl.Video(path).info.duration) == (1, 2.0)
        assert np.array_equal(yuv_bytes(fl.Video(path, stream=2)), yuv_bytes(fl.Video(large)))
        with pytest.raises(fl.Error, match="stream 0 is not a video track"):
            fl.Video(path, stream=0)


def test_parameter_sets_that_change_once_in_the_stream(encode, tmp_path, device):
    def sent_once(crf):
        units = (
            encode(x264("cabac=0", b_frames=0) + f" -crf {crf}", "h264")
            .read_bytes()
            .split(b"\0\0\1")
        )
        units = [unit.rstrip(b"\0") for unit in units[1:]]
        kept = [unit for i, unit in enumerate(units) if i < 2 or unit[0] & 31 not in (7, 8)]
        return b"".join(b"\0\0\0\1" + unit for unit in kept)

    (tmp_path / "joined.h264").write_bytes(sent_once(20) + sent_once(32))
    assert len(check(remux(tmp_path / "joined.h264", tmp_path / "joined.mp4"), device)) == 100


@pytest.mark.parametrize("gop", [12, 50])
def test_packed_b_frames(gop, encode, tmp_path):
    packed = encode(f"-c:v libxvid -bf 2 -g {gop}", "avi", frames=100)
    check(packed, "cpu")
    check(remux(packed, tmp_path / "packed.mp4", before="-fflags +genpts"), "cpu")


@pytest.mark.parametrize("options", [x264("open-gop=1"), x265()])
@pytest.mark.parametrize("suffix", ["mkv", "ts"])
def test_a_cut_at_an_open_gop_drops_its_leading_pictures(options, suffix, encode, tmp_path):
    whole = encode(options, "ts")
    keyframes = [p for p in ffprobe(whole, "packet=pos,flags")["packets"] if "K" in p["flags"]]
    data = whole.read_bytes()
    (tmp_path / "tail.ts").write_bytes(data[: 3 * 188] + data[int(keyframes[2]["pos"]) :])
    video = check(remux(tmp_path / "tail.ts", tmp_path / f"cut.{suffix}"), "cpu")
    assert np.array_equal(yuv_bytes(video), yuv_bytes(fl.Video(whole), range(24, 50)))


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_cover_picture_is_not_the_video(suffix, encode, tmp_path):
    cover, plain = encode("", "png", frames=1, size=(640, 640)), encode(x264())
    as_stream = ["-i", cover, "-map", 1, "-map", 0, "-disposition:v:0", "attached_pic"]
    attached = ["-attach", cover, "-metadata:s:t", "mimetype=image/png"]
    path = tmp_path / f"covered.{suffix}"
    ffmpeg("-i", plain, *(as_stream if suffix == "mp4" else attached), "-c", "copy", path)
    assert np.array_equal(yuv_bytes(fl.Video(path)), yuv_bytes(fl.Video(plain)))


def test_a_seek_without_cues_costs_one_gop(encode):
    video = fl.Video(encode(VP8 + " -live 1", "webm"))
    assert (len(video), video.read([47]).stats.frames_decoded) == (50, 12)
