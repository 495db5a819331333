"""A stem inside models: gradients, autocast, compilation, graphs, DDP and pretrained weights."""

import copy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torchvision
from torch import nn

import frameloom as fl
from footage import x264
from frameloom.torch import fuse
from pictures import photo, saved
from stems import PLANS, TUNED, assert_close, by_hand, convolved, exactly, noise, only, pixels_of

SIZE = (32, 48)

pytestmark = pytest.mark.usefixtures("exact_torch")

LAYERS = TUNED | {
    "grouped": lambda: nn.Conv2d(3, 6, (2, 3), padding="same", groups=3, padding_mode="circular")
}


def gradients(module, result, upstream):
    return torch.autograd.grad(result, list(module.parameters()), upstream.to(result))


@pytest.mark.parametrize("name", ["1x1 to 8", "7x7", "14 patches", "tubelets", "3x7x7", "grouped"])
@pytest.mark.parametrize("half", [None, torch.float16, torch.bfloat16], ids=str)
def test_gradients_match_those_of_plain_arithmetic(name, half, device):
    conv, planes = LAYERS[name]().to(device), noise((40, 70), (2, 2), device)
    exact = copy.deepcopy(conv).cpu().double()
    expected = convolved(exact, by_hand(planes, SIZE))
    upstream = torch.rand_like(expected)
    truths = gradients(exact, expected, upstream)
    for layout in ("channels_first", "channels_last"):
        stem = fuse(conv, resize=SIZE, layout=layout, plan="split")
        with torch.autocast(device, half, enabled=half is not None):
            result = stem(planes)
        assert result.dtype == (half or torch.float32)
        assert_close(result, expected, result.dtype)
        for own, truth in zip(gradients(stem, result, upstream), truths, strict=True):
            assert own.dtype == torch.float32
            assert_close(own, truth, result.dtype)


@pytest.mark.parametrize("name", ["3x3", "tubelets"])
def test_the_operator_passes_torchs_own_checks(name, device):
    stem = fuse(TUNED[name]().to(device), resize=SIZE)
    planes, table, fields, dtype, *_ = stem.prepare(noise((40, 70), (2, 2), device))
    for plan in PLANS:
        arguments = planes, table, stem.weight, stem.bias, fields, *stem._geometry, dtype
        torch.library.opcheck(torch.ops.frameloom.first_layer, (*arguments, plan == "split", plan))


def test_it_compiles_whole_or_with_a_break(device):
    conv = TUNED["3x3"]().to(device)
    model = nn.Sequential(fuse(conv, resize=SIZE), nn.ReLU())
    backend = "inductor" if device == "cuda" else "aot_eager"
    whole = torch.compile(model, backend=backend, fullgraph=True)
    for samples in (2, 3, 5):
        planes = noise((40, 70), (samples,), device)
        expected = exactly(conv, by_hand(planes, SIZE)).relu()
        truths = gradients(conv, model(planes), torch.ones(expected.shape))
        for result in (
            whole(model[0].prepare(planes)),
            torch.compile(model, backend=backend)(planes),
        ):
            assert_close(result, expected)
            for own, truth in zip(
                gradients(conv, result, torch.ones(expected.shape)), truths, strict=True
            ):
                assert_close(own, truth.cpu().double())
    assert model[0].plan.name in PLANS


@pytest.mark.gpu
@pytest.mark.parametrize("plan", [*PLANS, "auto"])
def test_a_captured_step_takes_new_batches_and_weights(plan):
    conv = TUNED["7x7"]().cuda()
    stem = fuse(conv, resize=SIZE, plan=plan)
    static = stem.prepare(noise((40, 70), device="cuda")).clone(room=1 << 20)
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.autograd.grad(stem(static).sum(), conv.weight)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        result = stem(static)
        (gradient,) = torch.autograd.grad(result.sum(), conv.weight)
    for size in [(40, 70), (150, 90)]:
        planes = noise(size, device="cuda", matrix="bt601")
        static.copy_(stem.prepare(planes))
        conv.weight.data.mul_(-2)
        graph.replay()
        exact = copy.deepcopy(conv).cpu().double()
        expected = exact(by_hand(planes, SIZE))
        assert_close(result, expected)
        assert_close(gradient, torch.autograd.grad(expected.sum(), exact.weight)[0])


@pytest.mark.gpu
def test_compiled_graphs_follow_each_batch():
    conv = TUNED["4x4"]().cuda()
    stem = fuse(conv, resize=SIZE)
    compiled = torch.compile(nn.Sequential(stem, nn.ReLU()), mode="reduce-overhead")
    for size in [(40, 70)] * 4 + [(32, 48)] * 2:
        planes = noise(size, device="cuda")
        with torch.no_grad():
            assert_close(
                compiled(stem.prepare(planes)), exactly(conv, by_hand(planes, SIZE)).relu()
            )


@pytest.mark.gpu
def test_it_runs_on_the_current_stream():
    conv, planes = TUNED["3x3"]().cuda().requires_grad_(False), noise((40, 70), device="cuda")
    expected = exactly(conv, by_hand(planes, SIZE)) * 2
    side = torch.cuda.Stream()
    for plan in PLANS:
        own = copy.deepcopy(conv)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(200_000_000)
            own.weight *= 2
            own.bias *= 2
            assert_close(fuse(own, resize=SIZE, plan=plan)(planes), expected)


def test_a_static_input_refuses_what_its_graph_could_not_take():
    stem = fuse(TUNED["3x3"](), resize=SIZE)
    with pytest.raises(ValueError, match="any_source=True"):
        stem.prepare(noise(SIZE)).clone(1 << 20).copy_(stem.prepare(noise((40, 70))))
    with pytest.raises(ValueError, match=r"clone\(room="):
        stem.prepare(noise((40, 70))).clone().copy_(stem.prepare(noise((80, 70))))


RANK = """
import sys, torch, torch.distributed as dist
from frameloom.torch import fuse
from stems import TUNED, assert_close, by_hand, noise

rank, store, device = int(sys.argv[1]), sys.argv[2], sys.argv[3]
torch.backends.cudnn.allow_tf32 = False
dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
torch.manual_seed(0)
conv, batches = TUNED["3x3"](), [noise((32, 48), device=device) for _ in range(2)]
pixels = torch.cat([by_hand(batch) for batch in batches]).float()
truths = torch.autograd.grad(conv(pixels).square().mean(), list(conv.parameters()))
model = torch.nn.parallel.DistributedDataParallel(fuse(conv.to(device)))
model(batches[rank]).square().mean().backward()
for own, truth in zip(conv.parameters(), truths):
    assert_close(own.grad, truth.double())
dist.destroy_process_group()
"""


def test_ddp_averages_its_gradients(tmp_path, device, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    command = [sys.executable, "-c", RANK]
    ranks = [
        subprocess.Popen([*command, rank, tmp_path / "store", device], cwd=Path(__file__).parent)
        for rank in "01"
    ]
    assert [rank.wait(200) for rank in ranks] == [0, 0]


def test_training_follows_the_same_loss_curve(encode, device):
    paths = [encode(x264() + f" -vf hue=h={hue}") for hue in (0, 120, 240)]
    query = fl.scan(paths).transform(crop="random_resized", resize=SIZE, augment={"flip_x": 0.5})
    plain = nn.Sequential(
        TUNED["7x7"](),
        nn.BatchNorm2d(64),
        nn.GELU(),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(256, 3),
    ).to(device)
    fused = copy.deepcopy(plain)
    fused[0] = fuse(fused[0], normalize="imagenet")
    assert fused.state_dict().keys() == plain.state_dict().keys()

    def losses(model, loader, given):
        optimizer = torch.optim.SGD(model.parameters(), 0.03)
        for batch in (batch for _ in range(4) for batch in loader):
            classes = torch.tensor([paths.index(Path(name)) for name in batch.media], device=device)
            loss = nn.functional.cross_entropy(model(given(batch)), classes)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item()

    options = {"batch": 15, "shuffle": True, "device": device}
    regular = query.transform(normalize="imagenet").to_tensor(**options)
    expected = list(losses(plain, regular, lambda batch: batch.data))
    own = list(losses(fused, query.to_tensor(format="yuv", **options), lambda batch: batch))
    assert sum(expected[-10:]) < 0.9 * sum(expected[:10])
    assert own == pytest.approx(expected, abs=1e-3)


def resnet():
    hub, safetensors = (
        pytest.importorskip("huggingface_hub"),
        pytest.importorskip("safetensors.torch"),
    )
    model = torchvision.models.resnet18()
    weights = hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    model.load_state_dict(safetensors.load_file(weights))
    return model, model, "conv1", "imagenet"


def vit():
    transformers = pytest.importorskip("transformers")
    model = transformers.ViTForImageClassification.from_pretrained(
        "google/vit-base-patch16-224"
    ).float()
    return model, model.vit.embeddings.patch_embeddings, "projection", (0.5, 0.5)


@pytest.mark.parametrize("load", [resnet, vit])
def test_pretrained_models_give_the_same_logits(load, encode, device):
    try:
        model, parent, name, normalize = load()
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    model.eval().to(device).requires_grad_(False)
    query = fl.scan([encode(x264(), size=(360, 640)), saved(photo(), "png")]).sample(frames=1)
    steps = {"crop": "center", "resize": (224, 224), "normalize": normalize}

    def logits(given):
        result = model(given)
        return getattr(result, "logits", result).float()

    pixels, conv = pixels_of(query, device, **steps).flatten(0, 1), getattr(parent, name)
    expected = logits(pixels)
    batch = only(query, format="yuv", device=device)
    # Float16 is slow on most CPUs, so there it is only the first layer's.
    rest = torch.float16 if device == "cuda" else torch.float32
    model.to(rest)
    conv.half()

    def gap(layer, given):
        setattr(parent, name, layer)
        with layer.register_forward_hook(lambda _, __, result: result.to(rest)):
            return (logits(given) - expected).abs().max().item()

    stems = [fuse(conv, plan=plan, **steps) for plan in PLANS]
    rounding = gap(conv, pixels.half())
    gaps = [gap(stem, stem.prepare(batch).each_frame()) for stem in stems]
    print(f"logits up to {expected.abs().max():.1f}; torch's gap {rounding:.4f}; ours {gaps}")
    assert max(gaps) < 3 * rounding < 0.02 * expected.abs().max()


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
def test_later_layers_may_work_in_place_and_after_inference(plan, layout, device):
    conv, planes = TUNED["16 patches"]().to(device), noise(SIZE, device=device)
    stem = fuse(conv, plan=plan, layout=layout)
    with torch.inference_mode():
        stem(planes)
    result = stem(planes).relu_()
    result.sum().backward()
    assert_close(conv.bias.grad, (result > 0).sum((0, 2, 3)).double())


def test_video_models_read_the_shape_that_they_expect():
    prepared = fuse(TUNED["3x7x7"]()).prepare(noise(SIZE, (2, 5)))
    assert (prepared.size(), prepared.dim(), prepared.size(2)) == ((2, 3, 5, *SIZE), 5, 5)
    assert prepared.to(dtype=torch.float16).dtype == torch.float16
