"""Annotations lie on their pixels after any transform, and transforms agree with torchvision."""

import random

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools.coco import COCO
from torchvision import tv_tensors
from torchvision.io import decode_image
from torchvision.transforms.v2 import functional

import frameloom as fl
from footage import ffmpeg, host, remux, x264
from labelled import rows

HEIGHT, WIDTH, FRAMES = 96, 128, 12


def outline(channel, frame):
    """A triangle for red, and a box for green and for blue. Each moves its own way."""
    x, y = 14 + 30 * channel + (2 - channel) * frame, 12 + 14 * channel + frame * (channel % 2 + 1)
    return (
        [x, y, x + 34, y + 6, x + 10, y + 30]
        if channel == 0
        else [x, y, x + 28, y, x + 28, y + 24, x, y + 24]
    )


def painted(channel, frame):
    return fl.mask_pixels({"polygons": [outline(channel, frame)], "space": f"{HEIGHT}x{WIDTH}"})


@pytest.fixture(scope="module", params=[0, 90, 180, 270])
def shapes(request, tmp_path_factory):
    """A lossless video that is stored turned, with each shape in a colour channel of its own."""
    folder = tmp_path_factory.mktemp("shapes")
    shown = np.array([[painted(channel, frame) for channel in range(3)] for frame in range(FRAMES)])
    stored = np.rot90(shown, -request.param // 90, (2, 3)).transpose(0, 2, 3, 1) * np.uint8(255)
    (folder / "raw").write_bytes(stored.tobytes())
    size = f"{stored.shape[2]}x{stored.shape[1]}"
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", 6, "-i", folder / "raw"]
    ffmpeg(*source, "-pix_fmt", "yuv444p", "-qp", 0, "-g", 5, folder / "plain.mp4")
    path = remux(
        folder / "plain.mp4", folder / "v.mp4", after=f"-metadata:s:v rotate={request.param}"
    )
    assert np.array_equal(fl.Video(path).read().data > 128, shown)

    project = fl.Project.create(folder / "project")
    project.add_media("d", path)
    objects = []
    for frame, channel in np.ndindex(FRAMES, 3):
        corners = np.reshape(outline(channel, frame), (-1, 2)).astype(float)
        bounds = dict(
            zip(("x1", "y1", "x2", "y2"), [*corners.min(0), *corners.max(0)], strict=True)
        )
        known = {"media": "v.mp4", "frame": frame, "id": channel, "track_id": channel}
        objects.append(
            (
                known | bounds,
                known | {"polygons": [corners.ravel().tolist()]},
                known | {"xy": corners.mean(0).tolist()},
            )
        )
    for collection, table in zip(
        ("boxes", "masks", "keypoints"), zip(*objects, strict=True), strict=True
    ):
        project.append("d", collection, list(table))
    return project


def random_graph(draw):
    """Ends in a size of its own, and never magnifies so much that a source pixel is several."""
    before = [
        fl.Crop(
            draw.uniform(0, 20), draw.uniform(0, 20), draw.uniform(90, 128), draw.uniform(80, 96)
        ),
        fl.RandomCrop((70, 80)),
        fl.CenterCrop(75),
        fl.AspectCrop(draw.uniform(0.8, 1.5)),
        fl.RandomResizedCrop((80, 90), scale=(0.5, 1)),
        fl.TrackCrop(
            margin=draw.uniform(1, 1.5), smooth=draw.choice([0, 1]), ratio=draw.choice([None, 1])
        ),
        fl.BoxCrop(margin=1),
        fl.Resize(70),
    ]
    between = [
        fl.Pad([draw.randrange(15) for _ in range(4)]),
        fl.Flip(0.5, 0.5),
        fl.Rotate90([0, 1, 2, 3]),
        fl.Affine(25, 0.1, (0.8, 1.2), 8),
        fl.Speed((0.7, 1.5)),
        fl.Reverse(0.5),
    ]
    size = draw.randrange(50, 100), draw.randrange(50, 100)
    last = draw.choice([fl.Resize(size), fl.Letterbox(size), fl.RandomResizedCrop(size, (0.7, 1))])
    return [draw.choice(before), *draw.sample(between, draw.randrange(5)), last]


def grown(mask):
    padded = np.pad(mask, 1)
    return np.any(
        [padded[y : y + len(mask), x : x + mask.shape[1]] for y, x in np.ndindex(3, 3)], 0
    )


@pytest.mark.parametrize("seed", range(25))
def test_painted_shapes_lie_within_a_pixel_of_their_annotations(shapes, device, seed):
    graph = random_graph(random.Random(seed))
    warps = any(isinstance(step, fl.Affine) for step in graph)
    query = shapes.visual.each("tracks").sample(clip=1, fps=4).transform(graph)
    (batch,) = query.to_tensor(3, device=device, seed=seed)
    pixels, checked = host(batch.data), 0

    def by_place(annotations, values):
        places = zip(
            *(host(annotations[name]).tolist() for name in ("sample", "frame", "id")), strict=True
        )
        return dict(zip(places, host(values), strict=True))

    masks, boxes = by_place(batch.masks, batch.masks.data), by_place(batch.boxes, batch.boxes.xyxy)
    for place in np.ndindex(3, 4, 3):
        lit, mask = pixels[place] > 128, masks.get(place, np.zeros(pixels.shape[-2:], bool))
        # The middle of a shape that is at least two pixels thick, so that filtering leaves it lit.
        assert not (~grown(~lit) & ~grown(mask)).any(), graph
        assert not (~grown(~mask) & ~lit).any(), graph
        assert not (lit & ~grown(mask)).any() or lit.sum() < 30, graph
        if lit.sum() < 30:
            continue
        ys, xs = np.nonzero(lit)
        gaps = (boxes[place] - [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]) * [-1, -1, 1, 1]
        assert gaps.min() >= -1, graph
        assert gaps.max() <= 1 or warps or place[2] == 0, graph
        checked += 1
    seen = by_place(batch.keypoints, batch.keypoints.xy)
    for place, ((x, y),) in seen.items():
        assert grown(pixels[place] > 128)[int(y), int(x)], graph
    assert checked > 12
    assert len(seen) > 6


def test_predictions_go_back_to_their_sources(shapes):
    graph = [fl.TrackCrop(margin=2), fl.Rotate90([0, 1, 3]), fl.Flip(0.5), fl.Letterbox(200)]
    (batch,) = (
        shapes.visual.each("tracks")
        .sample(frames=3)
        .transform(graph)
        .to_numpy(3, annotations="own")
    )
    boxes, masks, points = batch.boxes, batch.masks, batch.keypoints
    table = batch.to_source(
        boxes.sample,
        boxes.frame,
        xyxy=boxes.xyxy,
        xy=points.xy,
        masks=masks.data,
        shape=boxes.id,
        score=torch.ones(len(boxes)).bfloat16(),
    )
    with shapes.commit() as change:
        change.append("d", "outputs", table, model="echo", replace=True)
    for row in shapes.table("d", "outputs").to_pylist():
        corners = np.reshape(outline(row["shape"], row["frame"]), (-1, 2))
        np.testing.assert_allclose(
            [row[side] for side in ("x1", "y1", "x2", "y2")],
            [*corners.min(0), *corners.max(0)],
            atol=1e-3,
        )
        np.testing.assert_allclose(row["xy"], corners.mean(0), atol=1e-3)
        truth = painted(row["shape"], row["frame"])
        # Only a slanted edge can move, by the rounding to output pixels and back.
        slack = grown(truth) & grown(~truth) if row["shape"] == 0 else np.zeros_like(truth)
        assert not ((fl.mask_pixels(row) != truth) & ~slack).any()
    assert rows(shapes, "outputs", "frame") == [0, 6, 11] * 3


@pytest.fixture(scope="module")
def photos(shared_media, tmp_path_factory):
    project = fl.Project.create(tmp_path_factory.mktemp("coco"))
    project.add_media("d", shared_media / "coco" / "val2017")
    files = [
        shared_media / "coco" / "annotations" / f"{kind}_val2017.json"
        for kind in ("instances", "person_keypoints")
    ]
    for file in files:
        project.import_annotations("d", file, on_missing="skip")
    return project, *map(COCO, files)


def cropped_flipped(value):
    return functional.horizontal_flip(functional.resized_crop(value, 20, 30, 200, 280, [160, 192]))


def padded_turned(value):
    return functional.rotate(
        functional.pad(functional.resize(value, [180, 240]), [4, 8, 16, 0]), 90, expand=True
    )


def warped(value):
    nearest = isinstance(value, tv_tensors.Mask)
    mode = (
        functional.InterpolationMode.NEAREST if nearest else functional.InterpolationMode.BILINEAR
    )
    return functional.affine(
        functional.center_crop(value, [220, 300]), -12, [15, -11], 1.1, [5.0, 0.0], mode
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "mean_gap"),
    [
        ([fl.Crop(30, 20, 310, 220), fl.Resize((160, 192)), fl.Flip()], cropped_flipped, 1),
        ([fl.Resize((180, 240)), fl.Pad([4, 8, 16, 0]), fl.Rotate90()], padded_turned, 1),
        (
            [
                fl.CenterCrop((220, 300)),
                fl.Affine((12, 12), [(0.05, 0.05), (-0.05, -0.05)], 1.1, (5, 5)),
            ],
            warped,
            1.5,
        ),
    ],
)
def test_real_photos_agree_with_torchvision(photos, device, ours, theirs, mean_gap):
    project, truth, _ = photos
    overlaps = []
    for batch in project.visual.transform(ours).to_tensor(device=device):
        image = decode_image(batch.media[0], mode="RGB")
        assert np.abs(host(batch.data[0]) - theirs(image.float()).numpy()).mean() < mean_gap * (
            1 if device == "cpu" else 1.5
        )
        boxes = dict(zip(batch.boxes.id.tolist(), host(batch.boxes.xyxy), strict=True))
        masks = dict(zip(batch.masks.id.tolist(), host(batch.masks.data), strict=True))
        for own in truth.imgToAnns[int(batch.media[0][-16:-4])]:
            x, y, width, height = own["bbox"]
            box = tv_tensors.BoundingBoxes(
                [[x, y, x + width, y + height]], format="XYXY", canvas_size=image.shape[1:]
            )
            expected = functional.clamp_bounding_boxes(theirs(box))[0].numpy()
            if (expected[2:] - expected[:2]).min() > 0.5 and (
                theirs is not warped or own["id"] in boxes
            ):
                np.testing.assert_allclose(boxes[own["id"]], expected, atol=0.01)
            else:
                assert (
                    own["id"] not in boxes or np.ptp(boxes[own["id"]].reshape(2, 2), 0).min() < 0.6
                )
            mask = theirs(tv_tensors.Mask(truth.annToMask(own)[None]))[0].numpy() > 0
            if mask.sum() > 400:
                overlaps.append((mask & masks[own["id"]]).sum() / (mask | masks[own["id"]]).sum())
    assert len(overlaps) > 8
    assert min(overlaps) > 0.8
    assert np.mean(overlaps) > 0.93


def test_a_mirror_swaps_left_and_right_and_a_crop_hides_points(photos):
    project, _, people = photos
    names = people.cats[1]["keypoints"]
    other = [
        names.index(n.replace("left", "*").replace("right", "left").replace("*", "right"))
        for n in names
    ]
    hidden = 0
    for batch in project.visual.transform([fl.Crop(0, 0, 300, 220), fl.Flip()]).to_numpy():
        for key, xy, visible in zip(
            batch.keypoints.id, batch.keypoints.xy, batch.keypoints.visible, strict=True
        ):
            x, y, flags = np.reshape(people.anns[key]["keypoints"], (-1, 3))[other].T
            assert np.array_equal(visible, flags * (x <= 300) * (y <= 220))
            assert np.array_equal(xy[flags > 0], np.column_stack([300 - x, y])[flags > 0])
            hidden += (visible != flags).sum()
    assert hidden > 0


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            fl.ColorJitter(brightness=(1.3, 1.3)),
            lambda image: functional.adjust_brightness(image, 1.3),
        ),
        (
            fl.ColorJitter(saturation=(0.4, 0.4)),
            lambda image: functional.adjust_saturation(image, 0.4),
        ),
        (
            fl.ColorJitter(contrast=(1.4, 1.4)),
            lambda image: (1.4 * (image - 0.5) + 0.5).clamp(0, 1),
        ),
        (fl.Greyscale(), lambda image: functional.rgb_to_grayscale(image, 3)),
    ],
)
def test_colour_steps(shared_media, device, ours, theirs):
    video = fl.Video(shared_media / "coco" / "val2017" / "000000397133.jpg")
    plain, changed = (
        torch.as_tensor(host(video.read(transform=steps, device=device, dtype="float32").data))
        for steps in ([], ours)
    )
    gap = 255 * (changed - theirs(plain)).abs().mean()
    assert gap < 0.2


def test_hue_turns_colours_and_keeps_their_luma(shared_media, device):
    video = fl.Video(shared_media / "coco" / "val2017" / "000000397133.jpg")
    plain, turned = (
        Image.fromarray(
            host(video.read(transform=steps, device=device, layout="channels_last").data[0])
        )
        for steps in ([], fl.ColorJitter(hue=(0.1, 0.1)))
    )
    before, after = (np.asarray(image.convert("HSV"), float) / 255 for image in (plain, turned))
    turns = (after - before)[..., 0][before[..., 1:].min(2) > 0.3] % 1
    assert np.median(turns) == pytest.approx(0.1, abs=0.015)
    assert np.abs(np.asarray(plain.convert("L"), float) - turned.convert("L")).mean() < 0.5


def test_ambiguous_steps_are_refused(encode):
    scan = fl.scan([encode(x264())])
    with pytest.raises(ValueError, match="one fill"):
        scan.transform(fl.Pad(2, fill=9)).transform(fl.Pad(2, fill=200))
    with pytest.raises(TypeError, match="arguments of ColorJitter"):
        scan.transform(augment={"color_jitter": 0.3})


def test_a_preview_shows_source_and_samples(shapes, tmp_path):
    query = (
        shapes.visual.each("tracks")
        .sample(frames=6)
        .transform(crop="track", resize=(112, 112), normalize="imagenet")
    )
    query.preview(2, 3).save(tmp_path / "p.png")
    picture = np.asarray(Image.open(tmp_path / "p.png"))
    assert picture.shape == (2 * 246 + 6, 6 + 304 + 3 * 230, 3)
    green_chip = picture[252 + 40 : 252 + 200, 310 + 20 : 310 + 200]
    assert np.median(green_chip[..., 1]) > 200
    assert query.preview()._repr_png_().startswith(b"\x89PNG")
