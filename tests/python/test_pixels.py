"""Colour against FFmpeg, and geometry against torchvision."""

import random

import numpy as np
import pytest
import torch
from torchvision.transforms.v2 import InterpolationMode, functional

import frameloom as fl
from footage import VP9, ffmpeg, ffmpeg_rgb, host, largest_gap, x264, x265

IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


@pytest.mark.parametrize("matrix", ["", "bt709", "bt470bg", "bt2020nc", "smpte240m", "fcc"])
@pytest.mark.parametrize("value_range", ["tv", "pc"])
def test_full_size_rgb_is_ffmpegs(matrix, value_range, encode, device):
    tags = f"-color_range {value_range}" + (f" -colorspace {matrix}" if matrix else "")
    path = encode(f"{x264()} {tags}", frames=3)
    video = fl.Video(path)
    assert largest_gap(video.read(device=device).data, ffmpeg_rgb(path, video)) <= 3


@pytest.mark.parametrize(
    ("options", "suffix"),
    [
        (x264() + " -pix_fmt yuv444p", "mp4"),
        (x264() + " -pix_fmt yuv422p", "mp4"),
        (x265() + " -pix_fmt yuv444p12le -colorspace bt709", "mp4"),
        (VP9 + " -colorspace bt709 -color_range pc", "webm"),
        ("-c:v libx264rgb -pix_fmt rgb24", "mp4"),
        ("-c:v ffv1 -pix_fmt gray -color_range pc", "mkv"),
        ("-c:v png -pix_fmt rgb24", "mov"),
        ("-c:v rawvideo -pix_fmt bgr24", "avi"),
        ("-c:v rawvideo -pix_fmt nv12", "nut"),
        ("-c:v rawvideo -pix_fmt pal8", "mov"),
        ("", "gif"),
    ],
)
def test_other_pixel_formats(options, suffix, encode, device):
    path = encode(options, suffix, frames=3)
    video = fl.Video(path)
    as_planar = (
        encode("-c:v rawvideo -pix_fmt yuv420p", "nut", frames=3) if "nv12" in options else path
    )
    assert largest_gap(video.read(device=device).data, ffmpeg_rgb(as_planar, video)) <= 3


def test_overrides_replace_the_tags(encode, device):
    untagged = fl.Video(encode(x264(), frames=3))
    tagged = fl.Video(encode(x264("colormatrix=bt709:fullrange=on"), frames=3))
    assert (tagged.info.matrix, tagged.info.range) == ("bt709", "full")
    expected = tagged.read(device=device).data
    assert largest_gap(untagged.read(device=device).data, expected) > 20
    assert (
        largest_gap(untagged.read(matrix="bt709", range="full", device=device).data, expected) == 0
    )


def test_container_tags_serve_where_the_bitstream_has_none(encode, tmp_path, device):
    plain = encode(x264(), frames=3)
    expected = fl.Video(plain).read(matrix="bt709").data
    for name in ("tagged.mp4", "tagged.mkv"):
        tags = ["-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709"]
        ffmpeg("-i", plain, "-c", "copy", *tags, tmp_path / name)
        assert largest_gap(fl.Video(tmp_path / name).read(device=device).data, expected) <= 1


# The signal levels of ITU-R BT.2408 for an 18% grey card, reference white and 1000 cd/m2.
@pytest.mark.parametrize(
    ("transfer", "levels"), [("smpte2084", (0.38, 0.58, 0.752)), ("arib-std-b67", (0.38, 0.75, 1))]
)
def test_hdr_is_tone_mapped(transfer, levels, tmp_path, device):
    luma = np.repeat(np.round(64 + 876 * np.array(levels)), 160 * 64).reshape(3, 160, 64)
    planes = np.concatenate([np.hstack(luma).ravel(), np.full(160 * 96, 512)]).astype("<u2")
    (tmp_path / "raw").write_bytes(planes.tobytes())
    raw = ["-f", "rawvideo", "-pix_fmt", "yuv420p10le", "-s", "192x160", "-i", tmp_path / "raw"]
    tags = ["-color_trc", transfer, "-colorspace", "bt2020nc", "-color_primaries", "bt2020"]
    ffmpeg(*raw, *x265("qp=4").split(), *tags, tmp_path / "hdr.mp4")
    video = fl.Video(tmp_path / "hdr.mp4")
    grey, white, peak = host(video.read(device=device).data)[0, :, 80, 32::64].T.astype(int)
    assert np.abs(grey - 100).max() <= 2  # 26 of 203 cd/m2, in sRGB.
    assert np.abs(white - 225).max() <= 2
    assert peak.min() >= 254
    coded = host(video.read(hdr="keep", dtype="float32", device=device).data)[0, 0, 80, 32::64]
    np.testing.assert_allclose(coded, levels, atol=0.003)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_orientation_is_applied_before_the_transform(turns, mirrored, encode, device):
    data = encode(x264(), frames=3).read_bytes()
    upright = fl.Video(data).read().data
    matrix = np.diag([-1 if mirrored else 1, 1]) @ np.linalg.matrix_power([[0, 1], [-1, 0]], turns)
    (a, b), (c, d) = matrix << 16
    at = data.index(b"tkhd") + 44
    stored = np.array([a, b, 0, c, d, 0, 0, 0, 1 << 30], ">i4").tobytes()
    video = fl.Video(data[:at] + stored + data[at + 36 :])

    shown = np.rot90(upright[..., ::-1] if mirrored else upright, -turns, (2, 3))
    assert (video.info.rotation, video.info.mirrored) == (90 * turns, mirrored)
    assert largest_gap(video.read(device=device).data, shown) <= 1
    cropped = video.read(crop=(11, 20, 90, 71), augment={"flip_x": 1}, device=device)
    assert largest_gap(cropped.data, shown[..., 20:71, 11:90][..., ::-1]) <= 1


def as_torchvision(step, frames, mode):
    if isinstance(step, fl.Crop):
        x1, y1, x2, y2 = map(int, step.box)
        return frames[..., y1:y2, x1:x2]
    if isinstance(step, fl.CenterCrop):
        return functional.center_crop(frames, step.size)
    if isinstance(step, fl.Resize):
        return functional.resize(frames, step.size, mode, antialias=True)
    return frames.flip([-1] * int(step.x) + [-2] * int(step.y))


@pytest.mark.parametrize("seed", range(30))
def test_random_steps_match_torchvision(seed, encode, device):
    # RGB video needs no clamping before the filter, so the two can agree closely.
    video = fl.Video(encode("-c:v libx264rgb -pix_fmt rgb24", frames=2))
    draw = random.Random(seed)
    x, y = draw.randrange(60), draw.randrange(60)
    size = draw.choice([(draw.randint(9, 300), draw.randint(9, 300)), draw.randint(9, 200)])
    steps = [
        fl.Flip(draw.randrange(2), draw.randrange(2)),
        fl.Crop(x, y, x + draw.randint(20, 130), y + draw.randint(20, 100)),
        fl.Resize(size),
        fl.Flip(y=1),
        fl.CenterCrop((draw.randint(1, 9), draw.randint(1, 9))),
    ]
    steps = [step for step in steps if draw.random() < 0.7]
    interpolation = draw.choice(["bilinear", "bicubic"])
    expected = torch.from_numpy(video.read(dtype="float32").data)
    for step in steps:
        expected = as_torchvision(step, expected, InterpolationMode(interpolation))
    ours = video.read(transform=steps, interpolation=interpolation, dtype="float32", device=device)
    assert largest_gap(ours.data, expected.clamp(0, 1)) < 1e-4


def test_center_crop_takes_the_shape_of_the_resize(encode):
    video = fl.Video(encode(x264(), frames=3))
    expected = video.read(crop=(0, 32, 192, 128), resize=(32, 64)).data
    assert np.array_equal(video.read(crop="center", resize=(32, 64)).data, expected)


@pytest.mark.parametrize(
    ("dtype", "step"), [("float32", 1e-5), ("float16", 1e-3), ("bfloat16", 8e-3)]
)
@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
def test_dtypes_layouts_and_normalization(dtype, step, layout, encode, device):
    video = fl.Video(encode(x264(), frames=3))
    unit = torch.from_numpy(video.read(resize=(37, 53), dtype="float32").data)
    assert largest_gap(unit * 255, video.read(resize=(37, 53)).data) <= 0.501
    expected = functional.normalize(unit, *IMAGENET)
    options = {"dtype": dtype, "layout": layout, "device": device, "array": "torch"}
    ours = video.read(resize=(37, 53), normalize="imagenet", **options).data
    assert (ours.dtype, ours.is_contiguous()) == (getattr(torch, dtype), True)
    if layout == "channels_last":
        expected = expected.permute(0, 2, 3, 1)
    assert largest_gap(ours.float(), expected) <= step + 1e-5


@pytest.mark.parametrize(
    ("make", "setting"), [(x264, "alternative-transfer=arib-std-b67"), (x265, "atc-sei=18")]
)
def test_a_transfer_in_an_sei_holds_for_its_file_alone(make, setting, encode, device):
    plain = fl.Video(encode(make("transfer=bt2020-10"), frames=3))
    hlg = fl.Video(encode(make(f"transfer=bt2020-10:{setting}"), frames=3))
    assert (plain.info.transfer, hlg.info.transfer) == ("sdr", "hlg")
    coded = plain.read(hdr="keep").data
    assert largest_gap(hlg.read(device=device).data, coded) > 50
    assert largest_gap(plain.read(device=device).data, coded) <= 1


def encode_planes(planes, tags, folder):
    """Luma from 0 to 1 and chroma around 0, each [H, W], as lossless full-range 4:4:4."""
    coded = np.round(planes * 4095 + np.array([0, 2048, 2048])[:, None, None]).astype("<u2")
    (folder / "raw").write_bytes(coded.tobytes())
    raw = [
        "-f",
        "rawvideo",
        "-pix_fmt",
        "yuv444p12le",
        "-color_range",
        "pc",
        "-s",
        "64x64",
        "-i",
        folder / "raw",
    ]
    ffmpeg(*raw, *x265(f"lossless=1:range=full:colorprim=bt2020:{tags}").split(), folder / "a.mp4")
    return fl.Video((folder / "a.mp4").read_bytes())


def test_the_rarer_matrices_invert_their_standards(tmp_path, device):
    r, g, b = rgb = np.random.default_rng(0).uniform(0.15, 0.7, (3, 64, 64))
    shares = np.array([0.2627, 0.6780, 0.0593])

    def mix(matrix, planes):
        return np.tensordot(matrix, planes, 1)

    def through(planes, tags):
        return host(
            encode_planes(np.array(planes), tags, tmp_path)
            .read(dtype="float32", device=device)
            .data
        )[0]

    y = mix(shares, rgb)
    usual = [y, (b - y) / 1.8814, (r - y) / 1.4746]
    y = 1.0993 * mix(shares, ((rgb + 0.0993) / 1.0993) ** (1 / 0.45)) ** 0.45 - 0.0993
    constant = [
        y,
        (b - y) / np.where(b < y, 1.9404, 1.5816),
        (r - y) / np.where(r < y, 1.7184, 0.9936),
    ]
    for planes, matrix in [
        ([g / 2 + (r + b) / 4, g / 2 - (r + b) / 4, (r - b) / 2], "ycgco"),
        (usual, "chroma-derived-nc"),
        (constant, "bt2020c"),
    ]:
        assert np.abs(through(planes, f"colormatrix={matrix}") - rgb).max() < 0.5 / 255

    r, g, b = rgb = 0.4 + rgb / 5
    root = rgb ** (1 / 78.84375)
    light = ((root - 0.8359375) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    cones = (
        mix(np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096, light)
        ** 0.1593017578125
    )
    cones = ((0.8359375 + 18.8515625 * cones) / (1 + 18.6875 * cones)) ** 78.84375
    ictcp = mix(
        np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096, cones
    )
    y = mix(shares, rgb)
    expected = through(
        [y, (b - y) / 1.8814, (r - y) / 1.4746], "colormatrix=bt2020nc:transfer=smpte2084"
    )
    assert (
        np.abs(through(ictcp, "colormatrix=ictcp:transfer=smpte2084") - expected).mean() < 0.5 / 255
    )
