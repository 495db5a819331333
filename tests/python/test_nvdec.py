"""Sessions, fallbacks and kinds of memory on a GPU."""

import pytest
import torch

import frameloom as fl
from footage import AV1, VP8, VP9, largest_gap, x264, x265

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    ("options", "suffix"),
    [(x264(), "ts"), (x265() + " -pix_fmt yuv420p10le", "mp4"), (VP8, "webm"), (VP9, "webm")],
)
def test_nvdec_takes_the_common_formats(options, suffix, encode):
    video = fl.Video(encode(options, suffix))
    frames = video.read(device="cuda")
    assert (frames.stats.decoder, frames.stats.fallback) == ("nvdec", None)
    assert largest_gap(frames.data, video.read().data) <= 1


@pytest.mark.parametrize(
    ("options", "size", "reason"),
    [
        (AV1, (160, 192), "av1"),
        (x264() + " -pix_fmt yuv422p", (160, 192), "4:2:2 h264"),
        (x265(), (64, 64), "not 64x64"),
        ("-c:v mpeg4", (160, 192), "mpeg4"),
    ],
)
def test_the_rest_is_uploaded_with_a_reason(options, size, reason, encode):
    video = fl.Video(encode(options, size=size))
    frames = video.read(device="cuda")
    assert frames.stats.decoder == "libavcodec"
    assert reason in frames.stats.fallback
    assert largest_gap(frames.data, video.read().data) <= 1


def test_sessions_are_reconfigured_between_sizes(encode):
    videos = [fl.Video(encode(x264(), size=(100 + 34 * i, 430 - 26 * i))) for i in range(6)]
    videos[0].read([5], device="cuda")
    reads = [video.read([5], device="cuda") for video in videos[1:]]
    assert sum(frames.stats.decoders_created for frames in reads) == 0
    assert sum(frames.stats.decoders_reconfigured for frames in reads) > 0
    for video, frames in zip(videos[1:], reads, strict=True):
        assert largest_gap(frames.data, video.read([5]).data) <= 1


def test_pinned_results(encode):
    query = fl.scan(encode(x264())).sample(frames=3)
    (expected,) = query.to_numpy()
    (batch,) = query.to_tensor(device="pinned")
    assert batch.data.is_pinned()
    assert largest_gap(batch.data, expected.data) == 0
    (batch,) = query.to_numpy(device="pinned")
    assert torch.from_numpy(batch.data).is_pinned()
    assert largest_gap(batch.data, expected.data) == 0


def test_every_gpu_and_no_other(encode):
    video = fl.Video(encode(x264()))
    count = torch.cuda.device_count()
    for index in range(count):
        data = video.read([9], device=f"cuda:{index}").data
        assert data.device == torch.device("cuda", index)
        assert largest_gap(data, video.read([9]).data) <= 1
        assert torch.cuda.current_device() == 0
    with pytest.raises(fl.DeviceError, match=f"cuda:{count} is not available"):
        video.read([9], device=f"cuda:{count}")


def test_hybrid_decoding_gives_the_same_batches(encode):
    path = encode(x264(), frames=200, size=(360, 640))
    query = (
        fl.scan([path.read_bytes() for _ in range(60)])
        .sample(clip="4s", fps=2)
        .transform(resize=(64, 64))
    )
    expected = torch.cat([batch.data for batch in query.to_tensor(device="cuda")])
    loader = query.to_tensor(batch=60, device="cuda", decoder="hybrid", threads=40)
    assert torch.equal(torch.cat([batch.data for batch in loader]), expected)
    assert (loader.stats.decoder, loader.stats.fallback) == ("nvdec+libavcodec", None)
