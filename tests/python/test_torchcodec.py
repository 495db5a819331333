"""The drop-in decoder, against TorchCodec itself and, where that errs, against FFmpeg."""

import dataclasses
import inspect
import io
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
import torch

import frameloom as fl
from footage import SHARED, VP9, ffmpeg_rgb, ffprobe, largest_gap, remux, x264, x265
from frameloom.compat import torchcodec as compat
from frameloom.compat.torchcodec import Frame, FrameBatch, VideoDecoder

VARIABLE = "-vf select='lt(n,8)+gt(n,20)' -fps_mode vfr"
MADE = {
    "B-frames": (x264(), "mp4"),
    "HEVC": (x265(), "mp4"),
    "late start": (x264() + " -output_ts_offset 7.25", "mp4"),
    "no edit list": (x264() + " -use_editlist 0", "mp4"),
    "negative offsets": (x264() + " -movflags negative_cts_offsets", "mp4"),
    "fragments": (x264() + " -movflags frag_keyframe+empty_moov", "mp4"),
    "variable rate": (f"{x264(b_frames=0)} {VARIABLE}", "mp4"),
    "rounded times": (x264() + " -r 30", "mkv"),
    "late Matroska": (x264() + " -output_ts_offset 3", "mkv"),
    "gap in Matroska": (f"{VP9} {VARIABLE}", "webm"),
    "pixels not square": (x264() + " -aspect 2", "mov"),
}
TORCHCODEC_ERRS = {
    "no_pts.avi",
    "open_gop_h264.mp4",
    "rotated_mirrored.mp4",
    "starts_on_cra.mkv",
    "transport_stream.ts",
}
INTERPOLATED_CHROMA = {"odd_size.webm", "ten_bit.mp4"}
CASES = [
    path
    for path in sorted((SHARED / "cases").glob("*"))
    if path.stem not in ("README", "size_changes")
]


@pytest.fixture(scope="module")
def original():
    return pytest.importorskip("torchcodec.decoders").VideoDecoder


@pytest.fixture
def plain(encode):
    return encode(*MADE["late start"])


def outcome(call, *arguments, **keywords):
    """The result, or the built-in class of the exception."""
    try:
        return call(*arguments, **keywords)
    except Exception as error:
        kinds = (IndexError, ValueError, TypeError, RuntimeError)
        return next(kind for kind in kinds if isinstance(error, kind))


def assert_same(ours, theirs, most=3, mean=1.0):
    if isinstance(theirs, type) or isinstance(ours, type):
        assert ours is theirs
        return
    if not isinstance(theirs, torch.Tensor):
        assert type(ours).__name__ == type(theirs).__name__
        for name in ("pts_seconds", "duration_seconds"):
            torch.testing.assert_close(getattr(ours, name), getattr(theirs, name), rtol=0, atol=0)
        ours, theirs = ours.data, theirs.data
    assert (ours.shape, ours.dtype, ours.device) == (theirs.shape, theirs.dtype, theirs.device)
    if ours.numel():
        gaps = (ours.float() - theirs.float()).abs() * (255 if ours.is_floating_point() else 1)
        assert gaps.max() <= most
        assert gaps.mean() <= mean


def random_calls(decoder, draw):
    """Calls of every method, with arguments on and around the bounds."""
    count, metadata = len(decoder), decoder.metadata
    begin, end = metadata.begin_stream_seconds, metadata.end_stream_seconds
    starts = decoder.get_all_frames().pts_seconds.tolist()

    def index():
        return draw.randrange(-count - 2, count + 2)

    def time():
        edge = draw.choice([*starts, end])
        return draw.choice([edge, edge - 1e-4, draw.uniform(begin - 0.05, end + 0.05)])

    yield from [("get_all_frames", ()), ("get_all_frames", (7.5,)), ("get_frame_at", (-1,))]
    for _ in range(3):
        first, last = sorted([index() % count, index() % count])
        yield "__getitem__", (index(),)
        yield "__getitem__", (slice(first, last, draw.randint(1, 9)),)
        yield "get_frame_at", (index(),)
        yield "get_frames_at", ([index() for _ in range(5)],)
        yield "get_frames_in_range", (first - count, last + 3, draw.randint(1, 9))
        yield "get_frame_played_at", (time(),)
        yield "get_frames_played_at", ([time() for _ in range(4)],)
        yield "get_frames_played_in_range", sorted([time(), time()])
        yield "get_frames_played_in_range", (*sorted([time(), time()]), draw.uniform(1, 40))


def assert_interchangeable(path, original, **bounds):
    ours, theirs = VideoDecoder(path), original(path)
    assert (len(ours), ours.stream_index) == (len(theirs), theirs.stream_index)
    assert dataclasses.asdict(ours.metadata) == dataclasses.asdict(theirs.metadata)
    for method, arguments in random_calls(theirs, random.Random(path.name)):
        print(method, arguments)
        # What TorchCodec gives can depend on what it has read before.
        expected = outcome(getattr(original(path), method), *arguments)
        assert_same(outcome(getattr(ours, method), *arguments), expected, **bounds)


@pytest.mark.parametrize("name", MADE)
def test_every_method_agrees_with_torchcodec(name, encode, original):
    assert_interchangeable(encode(*MADE[name]), original)


@pytest.mark.parametrize(
    "path", [path for path in CASES if path.name not in TORCHCODEC_ERRS], ids=lambda path: path.name
)
def test_hard_cases_agree_with_torchcodec(path, original):
    bounds = {"most": 255, "mean": 6} if path.name in INTERPOLATED_CHROMA else {}
    assert_interchangeable(path, original, **bounds)


@pytest.mark.parametrize(
    "path", [path for path in CASES if path.name in TORCHCODEC_ERRS], ids=lambda path: path.name
)
def test_cases_that_torchcodec_gets_wrong_agree_with_ffmpeg(path):
    decoder = VideoDecoder(path)
    count, expected = len(decoder), ffmpeg_rgb(path, decoder.metadata)
    assert count == len(expected)
    order = random.Random(0).sample(range(count), count)
    frames = decoder.get_frames_at(order)
    assert largest_gap(frames.data, expected[order]) <= 3
    assert torch.equal(decoder.get_frames_played_at(frames.pts_seconds).data, frames.data)


def test_frames_keep_their_own_size_where_that_changes(original):
    path = SHARED / "cases" / "size_changes.mkv"
    if not path.exists():
        pytest.skip("the hard cases are not beside the checkout")
    for key in [10, 70, slice(45, 55)]:
        assert_same(*(outcome(kind(path).__getitem__, key) for kind in (VideoDecoder, original)))


def test_times_are_the_containers_also_from_the_index_cache(encode, cache):
    path = encode(x264(), "ts")
    expected = [float(frame["pts_time"]) for frame in ffprobe(path, "frame=pts_time")["frames"]]
    assert expected[0] > 1
    for _ in range(2):
        assert VideoDecoder(path).get_all_frames().pts_seconds.tolist() == pytest.approx(expected)
        assert any(entry.is_file() for entry in cache.rglob("*"))


def test_signatures_are_torchcodecs(original):
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [(one.name, one.kind, one.default) for one in parameters]

    for name in ["__init__", *(name for name in vars(original) if name.startswith("get_"))]:
        assert described(getattr(VideoDecoder, name)) == described(getattr(original, name))


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("__getitem__", (np.int32(3),)),
        ("__getitem__", ("3",)),
        ("__getitem__", (2.0,)),
        ("__getitem__", ([1, 2],)),
        ("__getitem__", (slice(None, None, -1),)),
        ("__getitem__", (slice(None, None, 0),)),
        ("__getitem__", (slice(5, 5),)),
        ("get_frame_at", (np.int64(3),)),
        ("get_frame_at", (torch.tensor(3),)),
        ("get_frames_at", (torch.tensor([], dtype=torch.int64),)),
        ("get_frames_at", (np.array([4, 4, 1]),)),
        ("get_frames_at", (range(3),)),
        ("get_frames_at", (torch.tensor([4.0, 1.0]),)),
        ("get_frames_at", (torch.tensor([4, 1], dtype=torch.int16),)),
        ("get_frames_in_range", (-10, 1000)),
        ("get_frames_in_range", (0, 10, -1)),
        ("get_frame_played_at", (math.nan,)),
        ("get_frame_played_at", (0,)),
        ("get_frame_played_at", (8,)),
        ("get_frames_played_at", ([],)),
        ("get_frames_played_at", ([8, math.nan],)),
        ("get_frames_played_at", (["bad"],)),
        ("get_frames_played_at", (torch.tensor([8.5, 7.5]),)),
        ("get_frames_played_at", (torch.tensor([8.5, 7.5], requires_grad=True).bfloat16(),)),
        ("get_all_frames", (Fraction(30000, 1001),)),
        ("get_all_frames", (np.float32(7.3),)),
        ("get_all_frames", (torch.tensor(7.3),)),
        ("get_frames_played_in_range", (8, 8)),
        ("get_frames_played_in_range", (8.01, 8.01, 5)),
        ("get_frames_played_in_range", (8.5, 8)),
        ("get_frames_played_in_range", (8, 80)),
        ("get_frames_played_in_range", (8, 9, 0)),
        ("get_frames_played_in_range", (8, 9, 2.5)),
    ],
    ids=str,
)
def test_odd_arguments_agree_with_torchcodec(method, arguments, plain, original):
    results = [
        outcome(getattr(kind(plain), method), *arguments) for kind in (VideoDecoder, original)
    ]
    assert_same(*results)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dimension_order": "NHWC"},
        {"dimension_order": "HWC"},
        {"num_ffmpeg_threads": 0},
        {"num_ffmpeg_threads": 3},
        {"num_ffmpeg_threads": None},
        {"seek_mode": "approximate"},
        {"seek_mode": "fast"},
        {"seek_mode": "approximate", "custom_frame_mappings": "{}"},
        {"stream_index": 0},
        {"stream_index": 1},
        {"device": torch.device("cpu")},
        {"device": "nowhere"},
        {"output_dtype": "auto"},
        {"output_dtype": torch.float16},
    ],
    ids=str,
)
def test_options_agree_with_torchcodec(options, plain, original):
    ours, theirs = (
        outcome(lambda kind=kind: kind(plain, **options)[2:30:9])
        for kind in (VideoDecoder, original)
    )
    assert_same(ours, theirs)
    assert isinstance(ours, type) or ours.stride() == theirs.stride()


@pytest.mark.parametrize("dtype", [torch.float32, "auto"])
def test_deep_video_comes_as_coded_floats(dtype, encode, original):
    tags = "-pix_fmt yuv444p10le -color_trc smpte2084 -colorspace bt2020nc -color_primaries bt2020"
    path = encode(f"{x265()} {tags}", frames=4)
    assert_same(*(kind(path, output_dtype=dtype)[:] for kind in (VideoDecoder, original)))


def test_sources(plain, original, tmp_path):
    data, expected = plain.read_bytes(), original(plain).get_frame_at(7)
    with plain.open("rb") as file:
        tensor = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        for source in [
            str(plain),
            f"file://{plain}",
            f"file:{plain}",
            data,
            io.BytesIO(data),
            file,
            tensor,
        ]:
            assert_same(VideoDecoder(source).get_frame_at(7), expected)
    (tmp_path / "text.mp4").write_text("not a video" * 100)
    with plain.open() as text:
        for source in [tmp_path / "missing.mp4", tmp_path / "text.mp4", b"junk", 5, text]:
            assert outcome(VideoDecoder, source) is outcome(original, source)
    with pytest.raises(fl.Error, match=r"missing\.mp4"):
        VideoDecoder(tmp_path / "missing.mp4")


def test_a_file_outlives_its_name(plain, tmp_path):
    path = tmp_path / "temporary.mp4"
    path.write_bytes(plain.read_bytes())
    decoder, expected = VideoDecoder(path), VideoDecoder(plain)
    path.unlink()
    path.write_bytes(b"another file")
    assert torch.equal(decoder[30], expected[30])
    assert decoder.metadata.bit_rate == expected.metadata.bit_rate


def test_a_program_stream_starts_at_its_first_picture(encode, original):
    path = encode("-c:v mpeg2video -bf 2", "mpg")
    first = original(path).metadata.begin_stream_seconds_from_header
    assert VideoDecoder(path).get_frame_at(0).pts_seconds == pytest.approx(first)


def test_a_file_object_needs_only_read_and_seek(plain):
    class Least:
        def __init__(self, file):
            self.read, self.seek = file.read, file.seek

    decoder = VideoDecoder(Least(io.BytesIO(plain.read_bytes())))
    assert torch.equal(decoder[9], VideoDecoder(plain)[9])


def test_tracks(encode, original, tmp_path):
    sound = "-f lavfi -i sine=duration=2"
    both = remux(encode(), tmp_path / "a.mkv", sound, "-map 0 -map 1")
    assert VideoDecoder(both).stream_index == original(both).stream_index == 1
    alone = remux(encode(), tmp_path / "a.mka", sound, "-map 0")
    for path, options in [(both, {"stream_index": 0}), (alone, {})]:
        assert outcome(VideoDecoder, path, **options) is ValueError
        assert outcome(original, path, **options) is ValueError


@pytest.mark.parametrize("library", ["torchcodec.transforms", "torchvision.transforms.v2", None])
def test_transforms(library, plain, original):
    theirs = pytest.importorskip(library or "torchcodec.transforms")
    for steps, bounds in [
        ([("CenterCrop", (101, 77))], {}),
        ([("CenterCrop", (99, 75))], {}),
        ([("RandomCrop", (100, 120)), ("RandomCrop", (50, 60))], {}),
        ([("Resize", (80, 100)), ("RandomCrop", (50, 60))], {"most": 40, "mean": 1.5}),
        ([("CenterCrop", (500, 10))], {}),
        ([("RandomCrop", (500, 10))], {}),
    ]:
        results = []
        for kind, module in [(VideoDecoder, theirs if library else compat), (original, theirs)]:
            torch.manual_seed(3)
            made = outcome(
                kind, plain, transforms=[getattr(module, name)(size) for name, size in steps]
            )
            results.append(made if isinstance(made, type) else made[3:20:8])
        assert_same(*results, **bounds)


def test_transforms_that_a_decoder_cannot_apply_are_refused(plain):
    v2 = pytest.importorskip("torchvision.transforms.v2")
    for transform in [
        v2.Resize(64),
        v2.Resize((64, 64), antialias=False),
        v2.Resize((64, 64), interpolation=v2.InterpolationMode.NEAREST),
        v2.RandomCrop(64, padding=2),
        v2.Grayscale(),
    ]:
        assert outcome(VideoDecoder, plain, transforms=[transform]) is ValueError


@pytest.mark.parametrize("policy", ["repeat_last", "wrap"])
@pytest.mark.parametrize(
    ("sampler", "options"),
    [
        ("clips_at_random_indices", {"num_clips": 4, "num_indices_between_frames": 3}),
        ("clips_at_regular_indices", {"num_clips": 4, "sampling_range_end": 50}),
        ("clips_at_random_timestamps", {"num_clips": 4, "seconds_between_frames": 0.13}),
        ("clips_at_regular_timestamps", {"seconds_between_clip_starts": 0.45}),
    ],
)
def test_torchcodecs_samplers_work_on_it(sampler, options, policy, plain, original):
    sample = getattr(pytest.importorskip("torchcodec.samplers"), sampler)
    clips = []
    for kind in (VideoDecoder, original):
        torch.manual_seed(1)
        clips.append(sample(kind(plain), num_frames_per_clip=5, policy=policy, **options))
    assert clips[0].data.ndim == 5
    assert_same(*clips)


def test_frames_and_batches(plain):
    decoder = VideoDecoder(plain)
    data, pts, duration = decoder.get_frame_at(1)
    batch = decoder.get_frames_in_range(0, 4)
    assert (pts, duration) == pytest.approx((7.29, 0.04))
    assert [one.pts_seconds for one in batch][1] == batch[1:][0].pts_seconds == pts
    assert torch.equal(batch[1].data, data)
    assert "torch.Size([4, 3, 160, 192])" in repr(batch)
    assert sum(1 for _ in decoder) == len(decoder) == 50
    assert outcome(Frame, batch.data, 0, 0) is ValueError
    assert (
        outcome(FrameBatch, batch.data, batch.pts_seconds[1:], batch.duration_seconds) is ValueError
    )
    assert pickle.loads(pickle.dumps(VideoDecoder(plain).metadata)) == decoder.metadata
    assert "pixel_format: yuv420p" in repr(VideoDecoder(plain).metadata)


def test_metadata_keeps_what_was_assigned(plain):
    metadata = VideoDecoder(plain).metadata
    metadata.rotation = 90
    assert (metadata.pixel_format, metadata.rotation) == ("yuv420p", 90)


@pytest.mark.parametrize("order", ["NCHW", "NHWC"])
def test_on_each_device(order, device, plain):
    decoder = VideoDecoder(plain, device=device, dimension_order=order)
    expected = ffmpeg_rgb(plain, decoder.metadata)
    if order == "NHWC":
        expected = expected.transpose(0, 2, 3, 1)
    for data, indices in [
        (decoder[7], 7),
        (decoder[3:40:5], slice(3, 40, 5)),
        (decoder.get_frame_played_at(7.25 + 0.41).data, 10),
        (decoder.get_frames_at(torch.tensor([30, 2, 2], device=device)).data, [30, 2, 2]),
        (decoder.get_frames_played_in_range(7.26, 7.40).data, slice(0, 4)),
    ]:
        assert data.device.type == device
        assert largest_gap(data, expected[indices]) <= 4
    empty = decoder.get_frames_at([])
    assert (len(empty), empty.data.device.type, empty.pts_seconds.device.type) == (0, device, "cpu")
    assert not decoder.cpu_fallback
    with ThreadPoolExecutor(3) as pool:
        assert (
            largest_gap(torch.stack(list(pool.map(decoder.__getitem__, range(50)))), expected) <= 4
        )


def test_a_fallback_is_reported(device, encode):
    status = VideoDecoder(encode("-c:v ffv1", "mkv", frames=2), device=device).cpu_fallback
    assert bool(status) == (device == "cuda")
    assert ("No fallback" in str(status)) == (device == "cpu")
