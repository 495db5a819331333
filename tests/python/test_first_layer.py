"""Every plan gives the convolution of the regular path's pixels."""

import json
import pickle
import random
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.nn.utils import prune

import frameloom as fl
from footage import remux, x264, x265
from frameloom.torch import fuse
from labelled import box
from pictures import photo, saved
from stems import PLANS, TUNED, assert_close, by_hand, exactly, noise, only, pixels_of

DTYPES = [torch.float32, torch.float16, torch.bfloat16]
STEPS = {"resize": (64, 96), "normalize": "imagenet"}

pytestmark = pytest.mark.usefixtures("exact_torch")


@pytest.fixture
def query(encode):
    return fl.scan([encode(x264()), encode(x264(), size=(146, 250))]).sample(frames=4)


@pytest.mark.parametrize("name", TUNED)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_usual_stems_match_the_regular_path(query, name, dtype, device):
    conv = TUNED[name]().to(device, dtype)
    expected = exactly(conv, pixels_of(query, **STEPS))
    batch = only(query, format="yuv", device=device)
    for plan in PLANS:
        for layout in ("channels_first", "channels_last"):
            result = fuse(conv, plan=plan, layout=layout, **STEPS)(batch)
            assert result.dtype == dtype
            assert_close(result, expected, dtype)
            channels = 1 if isinstance(conv, nn.Conv3d) else 2
            assert (
                result if layout == "channels_first" else result.movedim(channels, -1)
            ).is_contiguous()


def random_convolution(draw):
    axes = draw.choice([2, 2, 3])
    kind = draw.choice(["any", "any", "any", "patches", "same", "pointwise"])
    groups = draw.choice([1, 1, 1, 3])
    channels = groups * draw.choice([1, 5, 8, 16, 24, 40, 70])
    time = [draw.randint(1, 2)] * (axes - 2)

    def each(low, high):
        return (*time, draw.randint(low, high), draw.randint(low, high))

    options = {"kernel_size": each(1, 7), "stride": each(1, 5), "padding": each(0, 4)}
    options["dilation"] = each(1, 2) if draw.random() < 0.3 else 1
    options["padding_mode"] = draw.choice(["zeros"] * 5 + ["reflect", "replicate", "circular"])
    if kind == "same":
        options |= {"stride": 1, "padding": "same"}
    elif kind != "any":
        size = each(5, 12) if kind == "patches" else 1
        options = {"kernel_size": size, "stride": size}
    layer = nn.Conv2d if axes == 2 else nn.Conv3d
    return layer(3, channels, groups=groups, bias=draw.random() < 0.7, **options)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("seed", range(6))
def test_random_convolutions_match_plain_arithmetic(seed, device):
    draw = random.Random(seed)
    for _ in range(25):
        dtype = draw.choice(DTYPES)
        conv = random_convolution(draw).to(device, dtype)
        size = draw.randint(14, 70), draw.choice([draw.randint(14, 90), 8 * draw.randint(2, 40)])
        resize = draw.choice([None, (draw.randint(14, 50), draw.choice([32, 48, 37, 130]))])
        cubic = draw.random() < 0.3
        planes = noise(size, (2, 3), device)
        expected = exactly(conv, (by_hand(planes, resize, cubic) - 0.5) / 0.25)
        for plan in PLANS:
            if plan == "fused" and conv.padding_mode != "zeros" and device == "cuda":
                continue
            stem = fuse(
                conv,
                resize=resize,
                normalize=(0.5, 0.25),
                interpolation="bicubic" if cubic else "bilinear",
                plan=plan,
                layout=draw.choice(["channels_first", "channels_last"]),
            )
            print(stem, dtype, size, resize, stem.channels_last)
            assert_close(stem(planes), expected, dtype)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(("name", "size"), [("1x1 to 8", (1080, 1920)), ("7x7", (270, 1100))])
def test_large_frames(name, size, plan, device):
    conv = TUNED[name]().to(device, torch.float16, memory_format=torch.channels_last)
    planes = noise(size, (1,), device)
    for resize in (None, (23, 57)):
        result = fuse(conv, resize=resize, plan=plan)(planes)
        assert result.is_contiguous(memory_format=torch.channels_last)
        assert_close(result, exactly(conv, by_hand(planes, resize)), torch.float16)


@pytest.mark.parametrize("plan", PLANS)
def test_each_sample_keeps_its_format_orientation_and_draws(encode, tmp_path, plan, device):
    (jpeg := tmp_path / "a.jpg").write_bytes(saved(photo(size=(70, 90)), "jpeg"))
    (grey := tmp_path / "b.png").write_bytes(saved(photo().convert("L"), "png"))
    sources = [
        encode(x264() + " -colorspace bt709 -color_range pc"),
        encode(x265() + " -pix_fmt yuv420p10le -color_trc smpte2084 -colorspace bt2020nc"),
        encode(x264() + " -pix_fmt yuv444p", size=(75, 101)),
        remux(encode(x264()), tmp_path / "turned.mp4", after="-metadata:s:v rotate=90"),
        jpeg,
        grey,
    ]
    augment = {"flip_x": 0.5, "color_jitter": {"brightness": 0.3}, "seed": 3}
    conv = TUNED["3x3"]().to(device)
    for more in ({}, {"affine": {"degrees": 20}}):
        query = fl.scan(sources).sample(frames=2)
        query = query.transform(crop="random_resized", resize=(60, 60), augment=augment | more)
        steps = {"letterbox": (48, 80), "fill": 114, "normalize": "clip"}
        result = fuse(conv, plan=plan, **steps)(only(query, format="yuv", device=device))
        assert_close(result, exactly(conv, pixels_of(query, device, **steps)), torch.float16)


def test_a_tracked_crop_takes_its_size_from_the_stem(project, device):
    rows = [box(frame=f, x1=2.0 * f, y1=9, x2=3.0 * f + 40, y2=60, track_id=1) for f in (0, 40)]
    project.append("d", "boxes", rows)
    query = project.visual.each("tracks").sample(frames=4).transform(crop="track")
    conv = TUNED["tubelets"]().to(device)
    result = fuse(conv, **STEPS)(only(query, format="yuv", device=device))
    assert_close(result, exactly(conv, pixels_of(query, **STEPS)))


def test_it_takes_every_kind_of_planes_and_plain_tensors(query, device):
    conv = TUNED["3x3"]().to(device)
    stem, pixels = fuse(conv, **STEPS), pixels_of(query, **STEPS)
    expected = exactly(conv, pixels)
    batch = only(query, format="yuv", device=device)
    kinds = [batch, *query.to_dlpack(2, format="yuv", device=device), stem.prepare(batch)]
    kinds += query.to_numpy(2, format="yuv") if device == "cpu" else []
    kinds += [only(query.transform(**STEPS), format="yuv", device=device)]
    for planes in [*kinds, pickle.loads(pickle.dumps(batch))]:
        assert_close(pickle.loads(pickle.dumps(stem))(planes), expected)
    assert_close(stem(stem.prepare(batch).each_frame()), expected.flatten(0, 1))
    assert_close(stem(pixels.to(device)), expected)
    read = fl.Video(batch.media[1]).read(batch.indices[1], format="yuv", device=device)
    assert_close(stem(read), expected[1])
    read.y[0], read.u[0], read.v[0] = read.y[1], read.u[1], read.v[1]
    assert_close(stem(read)[0], expected[1, 1])


@pytest.mark.parametrize("name", ["1x1 to 8", "7x7", "16 patches", "tubelets", "reflect"])
@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
def test_a_loader_applies_a_fixed_stem(query, name, layout, device):
    make = TUNED.get(name, lambda: nn.Conv2d(3, 5, 3, padding=1, padding_mode="reflect"))
    conv = make().to(device, torch.float16).requires_grad_(False)
    stem = fuse(conv, layout=layout, **STEPS)
    batch = only(query, device=device, stem=stem)
    assert_close(batch.data, exactly(conv, pixels_of(query, **STEPS)), torch.float16)
    assert batch.data.stride() == stem(only(query, device=device, format="yuv")).stride()
    manifest = json.loads(json.dumps(batch.manifest))
    assert torch.equal(fl.replay(manifest, stem=stem).data, batch.data)
    with pytest.raises(ValueError, match="give that layer"):
        fl.replay(manifest)
    loader = query.to_tensor(device=device, stem=stem)
    conv.weight += 1
    with pytest.raises(ValueError, match="with those weights"):
        fl.replay(manifest, stem=stem)
    with pytest.raises(ValueError, match="weights changed"):
        list(loader)


def test_a_loader_notices_a_stem_that_is_no_longer_its_copy(query):
    def others(stem):
        return {name: value + 1 for name, value in stem.state_dict().items()}

    for change, error in [
        (lambda stem: stem.weight.data.mul_(2), ValueError),
        (lambda stem: stem.load_state_dict(others(stem), assign=True), ValueError),
        (lambda stem: stem.register_forward_hook(lambda *_: None), TypeError),
        (lambda stem: prune.l1_unstructured(stem, "weight", 0.5), TypeError),
    ]:
        stem = fuse(TUNED["3x3"]().requires_grad_(False), **STEPS)
        loader = query.to_tensor(stem=stem)
        list(loader)
        change(stem)
        with pytest.raises(error, match=r"weights changed|hooks|computes its weight"):
            list(loader)


def test_a_stem_refuses_what_was_made_for_another():
    planes, stem = noise((32, 32)), fuse(TUNED["16 patches"]())
    with pytest.raises(ValueError, match="other steps"):
        stem(fuse(TUNED["3x3"](), normalize="clip").prepare(planes))
    with pytest.raises(TypeError, match="the batch itself"):
        stem(planes.data)
    stem.bias = nn.Parameter(torch.zeros(8))
    with pytest.raises(ValueError, match="for 40 channels"):
        stem(planes)
    stem.weight = nn.Parameter(torch.zeros(8, 3, 8, 8))
    with pytest.raises(ValueError, match="fuse it again"):
        stem(planes)


def test_a_loader_refuses_a_stem_that_would_silently_not_train(query):
    stem = fuse(TUNED["3x3"](), **STEPS)
    with pytest.raises(ValueError, match="no gradients"):
        only(query, stem=stem)
    with torch.no_grad():
        assert only(query, stem=stem).data.shape == (2, 4, 32, 32, 48)


PLANNING = """
import json, sys, torch, frameloom as fl
stem = fl.torch.fuse(torch.nn.Conv2d(3, 11, 5).to(sys.argv[1]))
y = torch.zeros(2, 16, 16, dtype=torch.uint8, device=sys.argv[1])
stem(fl.torch.nv12(y, y[:, :8].reshape(2, 8, 8, 2)))
print(json.dumps(stem.plan))
"""


def test_the_plan_is_timed_once_and_can_be_pinned(device):
    conv = nn.Conv2d(3, 11, 5).to(device)
    stem = fuse(conv)
    assert stem.plan is None
    stem(noise((16, 16), device=device))
    plan = stem.plan
    assert set(plan.milliseconds) == set(PLANS)
    assert plan.name == min(PLANS, key=plan.milliseconds.get)
    assert json.loads(subprocess.check_output([sys.executable, "-c", PLANNING, device])) == plan
    stem(noise((16, 24), device=device))
    assert stem.plan.milliseconds != plan.milliseconds
    pinned = fuse(conv, plan="split")
    pinned(noise((16, 16), device=device))
    assert pinned.plan == {"name": "split", "pinned": True, "milliseconds": {}}


class Standardized(nn.Conv2d):
    def forward(self, pixels):
        return super().forward(pixels - pixels.mean())


def hooked():
    conv = nn.Conv2d(3, 4, 1)
    conv.register_forward_hook(lambda *_: None)
    return conv


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: nn.Linear(3, 4), TypeError, "Conv2d or Conv3d, not Linear"),
        (lambda: nn.Sequential(nn.Conv2d(3, 4, 1)), TypeError, "that layer alone"),
        (lambda: nn.ConvTranspose2d(3, 4, 2), TypeError, "not ConvTranspose2d"),
        (lambda: nn.Conv2d(4, 4, 1), ValueError, "this has 4"),
        (lambda: Standardized(3, 4, 1), TypeError, "forward method or hooks"),
        (hooked, TypeError, "forward method or hooks"),
        (lambda: nn.utils.parametrizations.weight_norm(nn.Conv2d(3, 4, 1)), TypeError, "computes"),
    ],
)
def test_unsupported_modules_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        fuse(make())


def test_bad_calls_say_what_is_wrong(query):
    conv, batch = TUNED["7x7"](), only(query, format="yuv")
    with pytest.raises(ValueError, match="in the query's transform"):
        fuse(conv, augment={"flip_x": 0.5})
    with pytest.raises(ValueError, match="plan must be"):
        fuse(conv, plan="quick")
    with pytest.raises(fl.ShapeError, match="146x250 in a batch with 160x192"):
        fuse(conv)(batch)
    with pytest.raises(TypeError, match="format='yuv'"):
        fuse(conv)(only(query.transform(**STEPS)))
    with pytest.raises(ValueError, match="already normalizes"):
        fuse(conv, normalize="clip")(only(query.transform(**STEPS), format="yuv"))
    with pytest.raises(ValueError, match="8 rows are too few"):
        fuse(TUNED["16 patches"](), resize=(8, 32))(batch)
    with pytest.raises(ValueError, match="takes clips"):
        fuse(TUNED["tubelets"]())(noise((32, 32)))
    with pytest.raises(TypeError, match=r"not torch\.float64"):
        fuse(conv.double(), **STEPS)(batch)
    with pytest.raises(fl.DeviceError, match="on meta"):
        fuse(conv.to("meta"), **STEPS)(batch)


@pytest.mark.gpu
def test_a_batch_on_another_device_is_refused(query):
    for stem_on, batch_on in [("cuda", "cpu"), ("cpu", "cuda")]:
        stem = fuse(TUNED["7x7"]().to(stem_on), **STEPS)
        with pytest.raises(fl.DeviceError, match=f"batch is on {batch_on}.* stem on {stem_on}"):
            stem(only(query, format="yuv", device=batch_on))
        prepared = stem.prepare(only(query, format="yuv", device=batch_on))
        moved = prepared._replace(
            planes=prepared.planes.to(stem_on), table=prepared.table.to(stem_on)
        )
        with pytest.raises(fl.DeviceError, match=f"batch is on {batch_on}"):
            stem(moved)
        with pytest.raises(fl.DeviceError, match=f"loader is on {batch_on}"):
            query.to_tensor(device=batch_on, stem=stem)


@pytest.mark.gpu
def test_a_plan_that_cannot_run_is_passed_over_or_refused_if_pinned():
    conv, planes = nn.Conv2d(3, 4, 200, 20).cuda(), noise((224, 224), device="cuda")
    stem = fuse(conv)
    assert_close(stem(planes), exactly(conv, by_hand(planes)), torch.float16)
    assert list(stem.plan.milliseconds) == ["composed"]
    with pytest.raises(ValueError, match="do not fit"):
        fuse(conv, plan="fused")(planes)
