"""JPEG, PNG and WebP files, against Pillow."""

import random

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

import frameloom as fl
from footage import SHARED, ffmpeg, host, largest_gap
from pictures import photo, pillow_rgb, saved


def mean_gap(a, b):
    return np.abs(host(a).astype(np.float32) - host(b)).mean()


# The largest difference from Pillow on the CPU.
KINDS = {
    "jpeg": ("RGB", "JPEG", {}, 0),
    "jpeg 4:4:4": ("RGB", "JPEG", {"subsampling": 0}, 0),
    "jpeg 4:2:2": ("RGB", "JPEG", {"subsampling": 1}, 0),
    "jpeg progressive": ("RGB", "JPEG", {"progressive": True}, 0),
    "jpeg restarts": ("RGB", "JPEG", {"restart_marker_rows": 1}, 0),
    "jpeg rgb": ("RGB", "JPEG", {"keep_rgb": True}, 0),
    "jpeg large profile": ("RGB", "JPEG", {"icc_profile": b"\xff\xc0" * 90_000}, 0),
    "jpeg grey": ("L", "JPEG", {}, 0),
    "jpeg grey with sampling factors": ("L", "JPEG", {"subsampling": 1}, 0),
    "jpeg cmyk": ("CMYK", "JPEG", {}, 1),
    "png": ("RGB", "PNG", {}, 0),
    "png alpha": ("RGBA", "PNG", {}, 0),
    "png grey": ("L", "PNG", {}, 0),
    "png grey alpha": ("LA", "PNG", {}, 0),
    "png palette": ("P", "PNG", {}, 0),
    "png 4-bit palette": ("P", "PNG", {"bits": 4}, 0),
    "png black and white": ("1", "PNG", {}, 0),
    "webp": ("RGB", "WEBP", {}, 2),
    "webp alpha": ("RGBA", "WEBP", {}, 2),
    "webp lossless": ("RGB", "WEBP", {"lossless": True}, 0),
}


@pytest.mark.parametrize("name", KINDS)
def test_kinds_of_image(name, device):
    mode, kind, options, levels = KINDS[name]
    image = photo().quantize(16) if mode == "P" else photo().convert(mode)
    if mode.endswith("A"):
        image.putalpha(photo(1).convert("L"))
    data = saved(image, kind, **options)
    video = fl.Video(data)
    assert (len(video), video.height, video.width) == (1, 157, 211)
    frames = video.read(device=device)
    assert largest_gap(frames.data, pillow_rgb(data)) <= (
        4 if "nvjpeg" in frames.stats.decoder else levels
    )
    assert "gave up" not in (frames.stats.fallback or "")


@pytest.mark.parametrize(
    ("pixel_format", "channels"), [("rgb48le", 3), ("rgba64le", 4), ("gray16le", 1)]
)
@pytest.mark.parametrize("interlaced", [False, True])
def test_sixteen_bits_are_kept(pixel_format, channels, interlaced, tmp_path, device):
    values = np.random.default_rng(0).integers(0, 65536, (1, 24, 40, channels), np.uint16)
    (tmp_path / "raw").write_bytes(values.tobytes())
    raw = ["-f", "rawvideo", "-pix_fmt", pixel_format, "-s", "40x24", "-i", tmp_path / "raw"]
    ffmpeg(*raw, *["-flags", "+ildct"] * interlaced, tmp_path / "deep.png")
    ours = fl.Video(tmp_path / "deep.png").read(
        dtype="float32", layout="channels_last", device=device
    )
    assert np.abs(host(ours.data) * 65535 - values[..., :3]).max() < 0.1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(kind, orientation, device):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[274] = orientation
    data = saved(photo(), kind, exif=exif)
    expected = pillow_rgb(data)
    video = fl.Video(data)
    assert largest_gap(video.read(device=device).data, expected) <= 4
    cropped = video.read(crop=(30, 41, 120, 150), device=device).data
    assert largest_gap(cropped, expected[..., 41:150, 30:120]) <= 4


@pytest.mark.parametrize(
    "options", [{}, {"subsampling": 1}, {"progressive": True}, {"subsampling": 0}]
)
def test_a_region_is_exactly_that_of_the_whole(options):
    data = saved(photo(size=(333, 499)), "JPEG", **options)
    video, whole = fl.Video(data), pillow_rgb(data)
    draw = random.Random(0)
    for _ in range(150):
        x1, x2 = sorted(draw.sample(range(500), 2))
        y1, y2 = sorted(draw.sample(range(334), 2))
        x2 = draw.choice([x2, x1 + 1])
        assert np.array_equal(video.read(crop=(x1, y1, x2, y2)).data, whole[..., y1:y2, x1:x2])


REAL_PHOTOS = sorted([*SHARED.glob("media/coco/val2017/*.jpg"), *SHARED.glob("media/photos/*.jpg")])


@pytest.mark.parametrize("path", [None, *REAL_PHOTOS], ids=lambda path: path and path.name)
def test_reduced_scales_stay_near_a_resize_of_the_whole(path, device):
    data = path.read_bytes() if path else saved(photo(size=(1001, 1499)), "JPEG")
    video, whole = fl.Video(data), torch.from_numpy(pillow_rgb(data))
    box = (video.width // 7, video.height // 5, video.width - 3, video.height)
    for side in (224, 75, 40, 20):
        for crop, pixels in ((None, whole), (box, whole[..., box[1] : box[3], box[0] : box[2]])):
            ours = video.read(crop=crop, resize=(side, side), device=device).data
            assert mean_gap(ours, v2.functional.resize(pixels, (side, side))) < 1


def test_a_sample_does_not_depend_on_its_batch(tmp_path, device):
    for i in range(3):
        (tmp_path / f"{i}.jpg").write_bytes(saved(photo(i, (600 + 8 * i, 700)), "JPEG"))
    query = fl.scan([tmp_path] * 15).transform(crop="random_resized", resize=(48, 48))
    together, apart = ([b.data for b in query.to_tensor(size, device=device)] for size in (45, 1))
    assert together[0].shape == (45, 3, 48, 48)
    assert torch.equal(together[0], torch.cat(apart))


def test_random_resized_crops_are_drawn_as_torchvisions(tmp_path):
    # Red counts the columns and green the rows, so each result shows its own box.
    columns, rows = np.meshgrid(np.arange(250, dtype=np.uint8), np.arange(150, dtype=np.uint8))
    image = Image.fromarray(np.dstack([columns, rows, rows]))
    image.save(tmp_path / "ramp.png")
    (batch,) = fl.scan([tmp_path] * 1500).transform(fl.RandomResizedCrop(32)).to_tensor(1500)
    torch.manual_seed(0)
    crop, pixels = v2.RandomResizedCrop(32), v2.functional.to_image(image)
    theirs = torch.stack([crop(pixels) for _ in range(1500)])

    def quartiles(crops):
        first, last = crops[:, :2, 0, 0].float(), crops[:, :2, -1, -1].float()
        return torch.cat([first, last - first], 1).quantile(torch.tensor([0.25, 0.5, 0.75]), 0)

    assert largest_gap(quartiles(batch.data), quartiles(theirs)) <= 7


@pytest.mark.parametrize(
    ("kind", "options"), [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("WEBP", {})]
)
def test_cut_off_images_are_refused_or_skipped(kind, options, tmp_path, device):
    data = saved(photo(), kind, **options)
    for name, kept in [("a", 1), ("b", 0.6), ("c", 0.002), ("d", 0), ("e", 1)]:
        (tmp_path / f"{name}.{kind}").write_bytes(data[: int(len(data) * kept)])
        if kept < 1:
            with pytest.raises(fl.Error, match=f"{name}.{kind}: "):
                fl.Video(tmp_path / f"{name}.{kind}").read(device=device)
    loader = fl.scan(tmp_path).to_tensor(5, device=device, on_error="skip")
    (batch,) = loader
    assert largest_gap(batch.data, np.repeat(pillow_rgb(data), 2, 0)) <= 4
    assert len(loader.skipped) == 3


def test_a_header_cannot_claim_any_size():
    data = bytearray(saved(photo(), "JPEG"))
    at = data.index(b"\xff\xc0") + 5
    data[at : at + 4] = b"\xff\x00\xff\x00"
    with pytest.raises(fl.Error, match="over the limit of 16384"):
        fl.Video(data)


def test_content_decides_and_not_the_extension(tmp_path):
    (tmp_path / "really a png.JPEG").write_bytes(data := saved(photo(), "PNG"))
    (batch,) = fl.scan(tmp_path).to_numpy()
    assert np.array_equal(batch.data, pillow_rgb(data))


@pytest.mark.gpu
def test_the_jpeg_engines_take_baseline_files(tmp_path):
    for i, options in enumerate([{}, {"subsampling": 0}, {"subsampling": 1}] * 15):
        image = photo(i, (100 + 7 * i, 400 - 5 * i))
        image.convert("L" if i % 9 == 0 else "RGB").save(tmp_path / f"{i}.jpg", **options)
    query = fl.scan(tmp_path).transform(crop="random_resized", resize=(128, 128))
    (batch,) = query.to_tensor(45, device="cuda")
    assert (batch.stats.decoder, batch.stats.fallback) == ("nvjpeg", None)
    assert largest_gap(batch.data, next(iter(query.to_numpy(45))).data) <= 2
    stats = fl.Video(saved(photo(), "JPEG", progressive=True)).read(device="cuda").stats
    assert (stats.decoder, "baseline" in stats.fallback) == ("libjpeg-turbo", True)


def test_leftover_data_is_damage_and_padding_is_not():
    data = saved(photo(), "JPEG")
    for harmless in (data[:-2], data[:-2] + bytes(300) + data[-2:], data + b"trailer"):
        assert np.array_equal(fl.Video(harmless).read().data, pillow_rgb(data))
    with pytest.raises(fl.Error, match="extraneous bytes"):
        fl.Video(data[:-2] + data[-300:]).read()
