"""What layouts hold, and when queries read them."""

import json
import math
import random

import numpy as np
import pytest
import torch

import frameloom as fl
from footage import SHARED, ffmpeg, ffprobe, host, largest_gap, remux, sequential_yuv
from frameloom.torch import fuse
from labelled import box
from pictures import photo
from stored import LONG_GOP, files, first, project_with, psnr, reasons, served

SCATTERED = [3, 77, 41, 98, 60]


@pytest.fixture
def video(encode):
    return encode(LONG_GOP, frames=100)


@pytest.fixture
def lab(video, tmp_path):
    return project_with(tmp_path, video)


def test_a_transcode_has_the_quality_that_ffmpeg_measures(lab, video):
    lab.materialize("d", fl.Layout(psnr=43))
    (made,) = lab.layouts(pieces=True)
    (piece,) = made.pieces
    source, copy = (sequential_yuv(path).reshape(100, -1) for path in (video, piece.file))
    measured = [psnr(a[: 160 * 192], b[: 160 * 192]) for a, b in zip(source, copy, strict=True)]
    assert np.allclose(piece.strips[0].psnr, measured, atol=0.02)
    assert 43 <= made.least_psnr <= made.psnr < 50
    assert (made.frames, made.sources, made.bytes) == (100, 1, files(lab)[0].stat().st_size)
    assert piece.fingerprint == lab.table("d", "media")["fingerprint"][0].as_py()
    assert "x264" in piece.encoder
    assert made.revision == lab.revision
    kinds = "".join(
        frame["pict_type"] for frame in ffprobe(piece.file, "frame=pict_type")["frames"]
    )
    assert kinds.startswith("IBBBBBBBPBBBBBBPI")


def test_a_transcode_is_read_only_when_allowed(lab, device):
    layout = fl.Layout()
    lab.materialize("d", layout)
    query = lab.visual.sample(indices=SCATTERED)
    exact, lossy = first(query, device=device), first(query, device=device, lossy=40)
    assert (served(exact), served(lossy)) == ([None], [layout.id])
    assert lossy.indices.tolist() == [SCATTERED]
    assert np.array_equal(lossy.times, exact.times)
    assert lossy.stats.frames_decoded <= 4 * len(SCATTERED) < exact.stats.frames_decoded
    assert lossy.stats.layout_samples == 1
    assert not lossy.stats.fallback
    # Each frame is the one that FFmpeg finds in the layout's file, and no neighbour of it.
    stored = fl.Video(files(lab)[0]).read(SCATTERED, device=device)
    assert largest_gap(lossy.data[0], stored.data) == 0
    everything = fl.Video(exact.media[0]).read().data
    for frame, number in zip(lossy.data[0], SCATTERED, strict=True):
        assert np.argmax([psnr(frame, other) for other in everything]) == number

    assert served(first(query, device=device, lossy=60)) == [None]
    assert "below" in reasons(query, lossy=60)[layout.id]
    plan = query.explain()
    assert "needs lossy=" in repr(plan)
    assert "lossy=True would take" in repr(plan)
    assert plan.to_dict().seconds_if_lossy < plan.to_dict().seconds
    assert layout.id in query.explain(lossy=True)._repr_html_()


def test_the_cheapest_way_is_taken(lab):
    whole, small, lossless = fl.Layout(), fl.Layout(short_side=64), fl.Layout(lossless=True)
    for layout in whole, small, lossless:
        lab.materialize("d", layout)
    query = lab.visual.sample(indices=[90])
    assert served(first(query.transform(resize=64), lossy=True)) == [small.id]
    assert served(first(query.transform(resize=80), lossy=True)) == [whole.id]
    zoomed = query.transform(crop=(10, 10, 90, 90), resize=(48, 48))
    assert "resolution" in reasons(zoomed, lossy=True)[small.id]
    # In order, the source's own small packets are the least work.
    assert set(served(first(lab.visual))) == {None}
    assert "cheaper" in reasons(lab.visual)[lossless.id]


CASES = ["rotated_mirrored.mp4", "odd_size.webm", "ten_bit.mp4", "variable_rate.mp4"]
CASES += ["full_range_444.mp4", "matrix_bt709.mp4", "open_gop_hevc.mp4", "transport_stream.ts"]
MADE = {
    "mp4": ["-vf scale=191:161 -pix_fmt yuv444p", "-pix_fmt yuv420p10 -color_trc smpte2084"],
    "mkv": ["-pix_fmt yuv422p -colorspace bt709 -color_range pc", "-c:v libx264rgb"],
}


def insist(batch, layout):
    """The same batch from a layout, whatever that costs."""
    manifest = json.loads(json.dumps(batch.manifest))
    for sample in manifest["samples"]:
        sample["layout"] = layout.id
    return fl.replay(manifest)


@pytest.mark.parametrize("case", [*CASES, *((s, o) for s, some in MADE.items() for o in some)])
def test_lossless_layouts_keep_colour_orientation_and_timing(case, encode, tmp_path, device):
    path = SHARED / "cases" / case if isinstance(case, str) else encode(case[1], case[0], 20)
    if not path.exists():
        pytest.skip("the cases are not beside the checkout")
    project, layout = project_with(tmp_path, path), fl.Layout(lossless=True)
    before = project.visual.sample(frames=5).transform(augment={"affine": {"degrees": 20}})
    exact = first(before, device=device)
    project.materialize("d", layout)
    assert project.layouts(pieces=True)[0].pieces[0].strips[0].exact
    after = project.visual.sample(frames=5).transform(augment={"affine": {"degrees": 20}})
    stored = insist(first(after, device=device), layout)
    assert stored.stats.layout_samples == 1
    assert largest_gap(stored.data, exact.data) == 0
    source, copy = fl.Video(path), fl.Video(files(project)[0])
    assert np.allclose(copy.times, source.times, atol=2e-6)
    for key in ("rotation", "mirrored", "matrix", "range", "transfer", "bit_depth", "chroma"):
        assert copy.info[key] == source.info[key]


def test_a_lower_rate_serves_only_its_own_frames(lab, device):
    layout = fl.Layout(fps=4, short_side=96, gop=8)
    lab.materialize("d", layout)
    (strip,) = lab.layouts(pieces=True)[0].pieces[0].strips
    assert strip.frames == [25 * k // 4 for k in range(16)]
    assert strip.size == [96, 116]
    for start, expected in ("grid", layout.id), (0.5, layout.id), (0.1, None):
        query = lab.visual.sample(clip="2s", fps=4, start=start).transform(resize=(64, 64))
        exact, lossy = (first(query, device=device, lossy=x, seed=3) for x in (False, True))
        assert served(lossy) == [expected]
        assert np.array_equal(lossy.indices, exact.indices)
        assert psnr(lossy.data, exact.data) > 30
    assert "lacks a wanted frame" in reasons(query, lossy=True)[layout.id]
    loader = lab.visual.sample(clip="2s", fps=4, start="grid").to_numpy()
    assert {next(iter(loader)).indices[0, 0] for _ in range(60)} == set(strip.frames[:9])


@pytest.mark.parametrize("rotation", [0, 90])
def test_any_transform_of_a_reduced_variant_lands_where_the_sources_does(
    tmp_path, rotation, device
):
    plain = tmp_path / "smooth.mp4"
    waves = "geq=128+50*sin(X/9+N)+50*sin(Y/7):128+40*sin(X/30):128+40*sin(Y/25)"
    ffmpeg("-f", "lavfi", "-i", f"color=size=320x240,{waves}", "-frames:v", 40, "-qp", 4, plain)
    video = remux(plain, tmp_path / "turned.mp4", after=f"-metadata:s:v rotate={rotation}")
    project, layout = project_with(tmp_path, video), fl.Layout(short_side=150, psnr=48)
    project.append("d", "boxes", [box("turned.mp4", 30)])
    project.materialize("d", layout)
    draw = random.Random(rotation)
    extras = [fl.Flip(0.5, 0.5), fl.Rotate90([1, 2, 3]), fl.Affine(25), fl.Pad(3), fl.Greyscale()]
    for seed in range(12):
        crop = fl.RandomResizedCrop(draw.randrange(40, 70), scale=(0.5, 1))
        query = project.visual.sample(indices=[30]).transform([crop, *draw.sample(extras, 2)])
        exact, lossy = (first(query, device=device, lossy=x, seed=seed) for x in (False, True))
        assert served(lossy) == [layout.id]
        # Half a pixel of the source would cost more than this.
        assert psnr(lossy.data, exact.data) > 41
        assert np.array_equal(host(lossy.boxes.xyxy), host(exact.boxes.xyxy))


def test_pieces_join_without_a_seam(encode, tmp_path, device):
    project = project_with(tmp_path, encode("-g 120 -sc_threshold 0", frames=600, size=(64, 64)))
    query = project.visual.sample(clip="1s", every="1.7s")
    exact = list(query.to_tensor(3, device=device))
    project.materialize("d", layout := fl.Layout(lossless=True, gop=12))
    assert len(files(project)) == 3
    query = project.visual.sample(clip="1s", every="1.7s")
    for before, now in zip(exact, query.to_tensor(3, device=device), strict=True):
        assert largest_gap(insist(now, layout).data, before.data) == 0


@pytest.mark.parametrize("of", ["tracks", "boxes"])
def test_crops_serve_what_they_cover(lab, video, of, device):
    def at(frame, **more):
        return box(video.name, frame, x1=frame + 0.5, y1=30, x2=frame + 41, y2=90, **more)

    lab.append("d", "boxes", [at(frame, track_id=7) for frame in range(40, 100, 6)])
    lab.materialize("d", layout := fl.Layout.crops(of, margin=0.2, lossless=True))
    (made,) = lab.layouts()
    assert made.frames == (55 if of == "tracks" else 10)
    items = lab.visual.each(of)
    items = items.sample(clip="1s", fps=10) if of == "tracks" else items
    options = {"device": device, "shuffle": True, "batch": 1, "seed": 2}
    query = items.transform(crop="track" if of == "tracks" else "box", margin=0.1, resize=(48, 48))
    exact, lossy = first(query, **options), first(query, lossy=True, **options)
    assert (served(exact), served(lossy)) == ([None], [layout.id])
    assert largest_gap(lossy.data, exact.data) <= 1
    wide = items.transform(crop="track", margin=0.6, resize=(48, 48))
    assert "lacks a part" in reasons(wide, lossy=True)[layout.id]

    assert not lab.materialize("d", layout).changes
    lab.update("d", "boxes", {"y2": 150.0})
    moved = lab.visual.each("boxes").transform(crop="box", resize=(48, 48))
    assert served(first(moved, lossy=True, **options)) == [None]
    lab.rebuild_layout("d", layout)
    moved = lab.visual.each("boxes").transform(crop="box", resize=(48, 48))
    assert served(first(moved, lossy=True, **options)) == [layout.id]


def test_thumbnails_of_video_and_photos(video, tmp_path, device):
    photos = [tmp_path / name for name in ("a.jpg", "b.png", "grey.jpg")]
    for path in photos:
        photo(size=(601, 803)).convert("L" if path.stem == "grey" else "RGB").save(path)
    project, layout = project_with(tmp_path, video, *photos), fl.Layout.thumbnails("1s", 64)
    project.materialize("d", layout)
    assert project.layouts()[0].frames == 4 + 3
    query = project.visual.sample(every="1s").transform(resize=(48, 48), augment={"greyscale": 1})
    exact, lossy = (first(query, device=device, lossy=x) for x in (False, True))
    assert served(lossy) == [layout.id] * 7
    assert lossy.stats.frames_decoded == 7
    assert min(map(psnr, lossy.data, exact.data)) > 33


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_shards_are_the_transform_with_its_random_moves(lab, layout, dtype, device):
    base = {"resize": (90, 102)} | ({} if dtype == "uint8" else {"normalize": "imagenet"})
    moves = [[], [fl.Flip(0.5, 0.5)], [fl.RandomCrop(61), fl.Rotate90([0, 1, 2, 3]), fl.Flip(0.5)]]

    def batches(device):
        query = lab.visual.sample(clip="0.4s", fps=5, every="0.2s").transform(**base)
        options = {"dtype": dtype, "layout": layout, "shuffle": True, "device": device}
        return [first(query.transform(steps), **options) for steps in moves]

    exact = batches("cpu")
    lab.materialize("d", shards := fl.Layout.shards(fps=5, dtype=dtype, layout=layout, **base))
    for before, now in zip(exact, batches(device), strict=True):
        assert set(served(now)) == {shards.id}
        assert now.stats.frames_decoded == 0
        assert np.array_equal(now.indices, before.indices)
        assert largest_gap(now.data, before.data) == 0
        assert largest_gap(fl.replay(now.manifest).data, now.data) == 0


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
def test_other_steps_after_shards_change_pixels(lab, layout, device):
    lab.materialize("d", shards := fl.Layout.shards(resize=96, layout=layout))
    start = lab.visual.sample(indices=SCATTERED).transform(resize=96)
    scaled = start.transform(normalize=(0.5, 0.25), augment={"flip_x": 1})
    exact, lossy = first(scaled, device=device), first(scaled, device=device, lossy=45)
    assert (served(exact), served(lossy)) == ([None], [shards.id])
    assert largest_gap(lossy.data, exact.data) <= 1.01 * 4 / 255
    smaller = start.transform([fl.RandomResizedCrop(40, scale=(0.5, 1)), fl.ColorJitter(0.2)])
    exact, lossy = (
        first(smaller, device=device, lossy=20),
        first(smaller, device=device, lossy=True),
    )
    assert (served(exact), served(lossy)) == ([None], [shards.id])
    assert psnr(lossy.data, exact.data) > 28
    assert "resolution" in reasons(start.transform(resize=120), lossy=True)[shards.id]
    other = lab.visual.transform(resize=96, interpolation="bicubic")
    assert "another transform" in reasons(other, lossy=True)[shards.id]


def test_a_first_layer_reads_layouts_and_planes_are_the_sources(lab, device):
    stem = fuse(torch.nn.Conv2d(3, 4, 3).to(device).requires_grad_(False))
    for layout, size in (fl.Layout.shards(resize=(64, 64)), 64), (fl.Layout(psnr=55), 80):
        lab.materialize("d", layout)
        query = lab.visual.where("frames.frame == 90").transform(resize=(size, size))
        exact, lossy = (first(query, stem=stem, device=device, lossy=x) for x in (False, True))
        assert (served(exact), served(lossy)) == ([None], [layout.id])
        assert largest_gap(lossy.data, exact.data) < 0.05
        assert served(first(query, format="yuv", device=device, lossy=True)) == [None]


def test_an_index_spares_the_bytes_of_disposable_packets(encode, tmp_path, server):
    url = server.add("a.mp4", encode(f"{LONG_GOP} -qp 2", size=(320, 384)))
    project = project_with(tmp_path, url)
    before = first(project.visual.sample(indices=[48]))
    project.materialize("d", fl.Layout.index())
    query = project.visual.sample(indices=[48])
    planned = query.explain().to_dict().bytes
    after = first(query)
    assert largest_gap(after.data, before.data) == 0
    assert after.stats.frames_decoded == before.stats.frames_decoded
    assert planned == after.stats.bytes_read < 0.8 * before.stats.bytes_read


def test_embeddings_are_listed_and_dropped_as_layouts(lab):
    def model(pictures):
        return host(pictures).reshape(len(pictures), 3, -1).mean(axis=2)

    lab.materialize("d", fl.Layout.embeddings(model, name="mean", every="2s"))
    (made,) = lab.layouts("d")
    assert (made.kind, made.frames, made.recipe.model) == ("embeddings", 2, "mean")
    assert lab.verify_layout("d", made).problems == []
    lab.drop_layout("d", made)
    assert lab.layouts() == []
    assert len(lab.table("d", "embeddings")) == 0


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: fl.Layout(fps=0), "fps"),
        (lambda: fl.Layout(fps=math.nan), "."),
        (lambda: fl.Layout(gop=0), "gop"),
        (lambda: fl.Layout(short_side=-4), "short_side"),
        (lambda: fl.Layout(psnr=5), "psnr"),
        (lambda: fl.Layout.crops("masks"), "tracks"),
        (lambda: fl.Layout.shards(resize=8, augment={"flip_x": 0.5}), "random"),
        (lambda: fl.Layout.shards(normalize="clip", dtype="uint8"), "floating"),
        (lambda: fl.scan([]).to_numpy(lossy=-1), "lossy"),
    ],
)
def test_bad_recipes_are_refused(make, error):
    with pytest.raises(ValueError, match=error):
        make()
