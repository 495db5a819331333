"""Batches of native planes."""

import numpy as np
import pytest
import torch

import frameloom as fl
from footage import host, packets, remux, sequential_yuv, x264, x265
from labelled import box
from stems import only


def decoded(path, indices, size, dtype=np.uint8):
    """Y, U and V of a plain sequential decode."""
    height, width = size
    frames = sequential_yuv(path).view(dtype).reshape(-1, height * width * 3 // 2)[indices]
    y, u, v = np.split(frames, [height * width, height * width * 5 // 4], axis=-1)
    chroma = (*np.shape(indices), height // 2, width // 2)
    return y.reshape(*np.shape(indices), height, width), u.reshape(chroma), v.reshape(chroma)


def assert_planes(planes, expected, take=host):
    y, u, v = expected
    for own, truth in [
        (planes.y, y),
        (planes.u, u),
        (planes.v, v),
        (planes.uv, np.stack([u, v], -1)),
    ]:
        assert np.array_equal(take(own), truth)


@pytest.mark.parametrize("size", [(160, 192), (146, 250)])
@pytest.mark.parametrize("depth", [8, 10])
def test_planes_are_the_decoders_own(encode, size, depth, device):
    options = x264() if depth == 8 else x265() + " -pix_fmt yuv420p10le"
    path = encode(options + " -colorspace bt709", size=size)
    query = fl.scan([path] * 3).sample(clip="1s", fps=4)
    batch = only(query, format="yuv", device=device)
    expected = decoded(path, batch.indices, size, np.uint8 if depth == 8 else np.uint16)
    assert_planes(batch, expected)
    assert (batch.bit_depth, batch.color.matrix, batch.size) == (depth, "bt709", size)
    assert batch.y.is_contiguous() == (device == "cpu" or size[1] % 16 == 0)
    assert batch.uv.is_contiguous() == (device == "cuda" and size[1] % 16 == 0)
    (exported,) = query.to_dlpack(3, format="yuv", device=device)
    assert_planes(exported, expected, lambda view: host(torch.from_dlpack(view)))
    assert_planes(next(iter(query.to_numpy(3, format="yuv"))), expected)
    assert torch.equal(fl.replay(batch.manifest).data, batch.data)


def test_samples_of_several_sizes_come_one_by_one(encode, device):
    paths = [encode(x264()), encode(x264(), size=(146, 250))]
    batch = only(fl.scan(paths).sample(frames=2), format="yuv", device=device)
    for path, indices, planes in zip(paths, batch.indices, batch.planes, strict=True):
        assert_planes(planes, decoded(path, indices, planes.size))
    with pytest.raises(fl.ShapeError, match="`planes` has each sample"):
        batch.y  # noqa: B018


def test_a_skipped_sample_is_left_out(encode, tmp_path, device):
    good = encode(x264())
    data = bytearray(good.read_bytes())
    offset, size = packets(good)[0]
    data[offset : offset + size] = bytes(size)
    (bad := tmp_path / "bad.mp4").write_bytes(data)
    query = fl.scan([good, bad, good, good]).sample(indices=[1, 3])
    batch = only(query, format="yuv", device=device, on_error="skip")
    assert [entry.media for entry in batch.skipped] == [str(bad)]
    assert_planes(batch, decoded(good, [[1, 3]] * 3, (160, 192)))


def test_the_matrix_leads_an_own_operator_to_the_regular_pixels(encode, tmp_path, device):
    """The example of docs/first-layer.md. A crop, turn and flip leave each pixel as it is."""
    path = remux(encode(x264()), tmp_path / "turned.mp4", after="-metadata:s:v rotate=90")
    query = fl.scan([path] * 6).sample(frames=1)
    query = query.transform(crop="random", resize=(40, 56), augment={"flip_x": 0.5})
    batch = only(query, format="yuv", device=device)

    luma = batch.y.flatten(0, 1)[:, None].float()
    height, width = batch.size
    ys, xs = torch.meshgrid(torch.arange(height) + 0.5, torch.arange(width) + 0.5, indexing="ij")
    points = torch.stack([xs, ys, torch.ones_like(xs)], -1)
    stored = points @ torch.tensor(batch.to_stored).float().reshape(-1, 1, 2, 3).mT
    grid = 2 * stored / torch.tensor(luma.shape[:1:-1]) - 1
    crops = torch.nn.functional.grid_sample(luma, grid.to(luma.device), align_corners=False)

    rgb = only(query, dtype="float32").data.flatten(0, 1)
    brightness = (rgb * torch.tensor([0.299, 0.587, 0.114])[:, None, None]).sum(1)
    unclamped = ((rgb > 0) & (rgb < 1)).all(1)
    assert unclamped.sum() > 500
    assert (crops[:, 0].cpu() - (16 + 219 * brightness))[unclamped].abs().max() < 0.05


def test_annotations_follow_the_querys_transform(project):
    project.append("d", "boxes", [box(frame=3, x1=10, y1=20, x2=50, y2=60)])
    query = project.visual.each("boxes").transform(resize=(80, 96), matrix="bt2020")
    batch = only(query, format="yuv")
    assert batch.boxes.xyxy.tolist() == [[5, 10, 25, 30]]
    assert batch.to_stored.tolist() == [[[2, 0, 0], [0, 2, 0]]]
    assert (batch.y.shape, batch.color.matrix) == ((1, 160, 192), "bt2020")


def test_a_picture_that_outgrows_its_place_is_an_error(encode, tmp_path, device):
    parts = [encode(x264(), "h264", 12, size).read_bytes() for size in [(64, 64), (160, 192)]]
    (path := tmp_path / "grows.h264").write_bytes(b"".join(parts))
    with pytest.raises(fl.ShapeError, match=r"grows\.h264: its pictures grow from 64x64"):
        only(fl.scan(path).sample(indices=[0, 20]), format="yuv", device=device)


def test_options_that_do_not_apply_are_refused(encode):
    query = fl.scan(encode())
    with pytest.raises(ValueError, match="no dtype"):
        query.to_tensor(format="yuv", dtype="float16")
    with pytest.raises(ValueError, match="format must be one of 'rgb', 'yuv'"):
        query.to_tensor(format="nv21")
