"""The quick walk over Matroska's blocks, against ffprobe and against libavformat's own scan."""

import subprocess

import numpy as np
import pytest

import frameloom as fl
from footage import AV1, VP8, VP9, ffmpeg, pattern, x264, x265

TONE = ["-f", "lavfi", "-i", "sine=duration=3"]
UNEVEN = ["-vf", "setpts=N*N/600/TB+N/25/TB", "-vsync", "vfr"]
SHORT_CLUSTERS = ["-cluster_time_limit", 300]
KINDS = {
    "h264": ([], x264(), "mkv"),
    "hevc": ([], x265(), "mkv"),
    "av1": ([], AV1, "webm"),
    "vp8 with hidden frames": ([], f"{VP8} -auto-alt-ref 1 -lag-in-frames 16", "webm"),
    "vp9 with alpha": (["-pix_fmt", "yuva420p"], VP9, "webm"),
    "after a track of sound": ([*TONE, "-map", "1:a", "-map", "0:v"], x264(), "mkv"),
    "uneven": (UNEVEN, x264(), "mkv"),
    "late": (["-output_ts_offset", 100], x264(), "mkv"),
    "live": (["-live", 1], VP9, "webm"),
}
CLUSTER = bytes.fromhex("1f43b675")


@pytest.fixture(scope="module", params=KINDS)
def path(request, tmp_path_factory):
    more, options, suffix = KINDS[request.param]
    made = tmp_path_factory.mktemp("matroska") / f"video.{suffix}"
    ffmpeg("-t", 2, *pattern((64, 64), 25), *more, *options.split(), *SHORT_CLUSTERS, made)
    return made


def probed(path, entries):
    command = ["ffprobe", "-v", "error", "-select_streams", "v", "-of", "default=nw=1:nk=1"]
    return np.array(
        subprocess.check_output([*command, "-show_entries", entries, path]).split(), int
    )


def contents(source):
    video = fl.Video(source)
    _, starts, durations = video._video.timestamps()
    return starts.tolist(), durations.tolist(), video.info.keyframes, video.read().data.tobytes()


def test_the_walk_gives_what_libavformat_does(path):
    walked = contents(path)
    assert walked[0] == probed(path, "frame=pts").tolist()
    # An element that is no part of the format leaves the file to libavformat.
    assert walked == contents(path.read_bytes() + bytes.fromhex("4fff80"))


@pytest.mark.parametrize("path", ["live"], indirect=True)
def test_clusters_need_not_state_their_sizes(path):
    """Browsers record so."""
    data, at = bytearray(path.read_bytes()), int(probed(path, "packet=pos")[0]) - 40
    while (at := data.find(CLUSTER, at) + len(CLUSTER)) >= len(CLUSTER):
        length = 9 - data[at].bit_length()
        data[at : at + length] = ((2 << 7 * length) - 1).to_bytes(length)
    assert data != path.read_bytes()
    assert contents(bytes(data)) == contents(path)


def test_a_block_that_lost_its_id_is_not_left_out(path):
    data, start = bytearray(path.read_bytes()), int(probed(path, "packet=pos")[30])
    (at,) = (
        start - 1 - length
        for length in (1, 2)
        if data[start - 1 - length] in (0xA1, 0xA3) and data[start - length] >> 8 - length == 1
    )
    data[at] = 0x83
    with pytest.raises(fl.MediaError, match="lost its id"):
        fl.Video(bytes(data))
