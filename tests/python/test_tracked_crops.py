"""What a batch carries, crops that follow tracks, and how they share decoding."""

import pickle

import numpy as np
import pytest

import frameloom as fl
from footage import host, largest_gap, x264
from labelled import FRAMES, box, copies


def moving(frame, track=1, **more):
    return (
        box(
            frame=frame,
            x1=2.0 * frame,
            y1=10,
            x2=2.0 * frame + 40,
            y2=60,
            track_id=track,
            label="bus",
        )
        | more
    )


def only(query, batch=64, **options):
    (result,) = query.to_numpy(batch, **options)
    return result


def test_chips_are_the_crops_of_their_interpolated_boxes(project, clips, device):
    project.append("d", "boxes", [moving(frame) for frame in (0, 10, 40)])
    query = project.visual.each("tracks").sample(clip=1, fps=5, start=0.2)
    (batch,) = query.transform(crop="track", resize=(32, 48)).to_tensor(device=device)
    video = fl.Video(clips[0])
    for chip, frame in zip(batch.data[0], batch.indices[0], strict=True):
        expected = video.read(
            [frame], crop=(2 * frame, 10, 2 * frame + 40, 60), resize=(32, 48), device=device
        )
        assert largest_gap(chip, expected.data[0]) <= 1
    assert batch.boxes.xyxy.device == batch.data.device
    np.testing.assert_allclose(host(batch.boxes.xyxy), [[0, 0, 48, 32]] * 5, atol=1e-4)
    assert batch.boxes.interpolated.tolist() == [True, False, True, True, True]
    assert (batch.boxes.label.tolist(), batch.track_ids.tolist()) == (["bus"] * 5, [1])
    assert only(query).boxes.frame.tolist() == [1]
    assert len(only(query, interpolate=True).boxes) == 5
    fixed = only(query.transform(crop="box", margin=0.0))
    assert np.array_equal(fixed.data[0], video.read(fixed.indices[0], crop=(10, 10, 90, 60)).data)


def test_smoothing_steadies_a_crop_and_keeps_the_true_boxes(project):
    project.append(
        "d",
        "boxes",
        [moving(f, y1=60 + 6 * (-1) ** f, y2=110 + 6 * (-1) ** f) for f in range(20, 45)],
    )
    query = project.visual.each("tracks").sample(indices=range(28, 36))
    tops = [
        only(query.transform(crop="track", margin=0.5, smooth=s, resize=(100, 80))).boxes.xyxy[
            :, :2
        ]
        for s in (0, 0.5)
    ]
    np.testing.assert_allclose(tops[0], [[20, 25]] * 8, atol=1e-4)
    np.testing.assert_allclose(tops[1], [[20, 25 + 5.54 * (-1) ** f] for f in range(8)], atol=0.01)


def test_a_box_outside_the_frame_is_filled(project, device):
    project.append(
        "d", "boxes", [box(x1=-20, x2=20), box(frame=1, x1=300, x2=340), box(frame=2, x2=1, y2=2)]
    )
    (batch,) = (
        project.visual.each("boxes")
        .transform(crop="box", resize=(8, 8), fill=(1, 2, 3))
        .to_tensor(3, device=device)
    )
    filled = (host(batch.data) == np.reshape([1, 2, 3], (3, 1, 1))).all(1)
    assert (filled[0, :, :4].all(), filled[0, :, 4:].any(), filled[1].all(), filled[2].any()) == (
        True,
        False,
        True,
        False,
    )
    assert (batch.boxes.sample.tolist(), batch.boxes.visibility.tolist()) == ([0, 2], [0.5, 1])


def test_a_short_track_follows_short(project):
    project.append("d", "boxes", [moving(frame) for frame in (5, 6, 7)])

    def clip(short):
        query = project.visual.each("tracks").sample(clip=0.2, fps=25, short=short)
        return [
            b.indices[0].tolist() for b in query.transform(crop="track", resize=(8, 8)).to_numpy()
        ]

    assert [clip(short) for short in ("pad", "loop", "skip")] == [
        [[5, 6, 7, 7, 7]],
        [[5, 6, 7, 5, 6]],
        [],
    ]
    with pytest.raises(fl.MediaError, match=r"frames 5 to 7 lasts 0\.12 s"):
        clip("error")


def test_an_empty_selection_gives_no_batches(project, tmp_path):
    query = (
        project.visual.where("tracks.label == 'bus'")
        .sample(clip=1)
        .transform(crop="track", resize=(8, 8))
    )
    assert (list(query.to_numpy()), query.count(), query.to_arrow().num_rows) == ([], 0, 0)
    query.preview().save(tmp_path / "nothing.png")
    assert "Nothing is selected" in query.explain()._repr_html_()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda q: q.transform(crop="track", resize=(8, 8)), "items are those"),
        (lambda q: q.each("tracks").sample(frames=2).transform(crop="track"), "needs resize"),
        (lambda q: q.transform(fl.Speed(2)), "needs sample"),
        (lambda q: q.transform([fl.Affine(5), fl.Affine(5)]), "only one Affine"),
        (lambda q: q.transform([fl.Pad(1, 3), fl.Letterbox(9, 4)]), "one fill"),
        (lambda q: q.transform(fl.ColorJitter(hue=0.7)), "hue must be"),
        (lambda q: q.transform(fl.Affine(float("nan"))), "finite"),
    ],
)
def test_transforms_that_cannot_work_say_so(project, make, message):
    with pytest.raises(ValueError, match=message):
        make(project.visual).to_numpy()


def test_a_batch_carries_every_annotation_unless_narrowed(project):
    given = [
        moving(0, weight=5),
        moving(0, 2, label="car", weight=6),
        box(x1=180, x2=230, label="car", weight=7),
    ]
    project.append("d", "boxes", given)
    query = project.visual.where("tracks.label == 'bus'")

    def weights(query, **options):
        return only(query, **options).boxes.weight.tolist()

    assert weights(query) == [5, 6, 7]
    assert weights(query, annotations="own") == [5]
    assert weights(query, annotations=fl.boxes.label == "car") == [6, 7]
    assert weights(query, annotations=["masks"]) == weights(query, annotations=False) == []
    assert weights(query.transform(min_visibility=0.25)) == [5, 6]
    copy = pickle.loads(pickle.dumps(only(query)))
    assert (copy.boxes.label.tolist(), copy.boxes.xyxy[2].tolist()) == (
        ["bus", "car", "car"],
        [180, 2, 192, 40],
    )
    assert copy.masks.data.shape == (0, 160, 192)
    with pytest.raises(AttributeError, match="did you mean 'weight'"):
        _ = only(query).boxes.wieght
    assert len(only(fl.scan(project.visual.media[:1])).boxes.label) == 0


def test_time_steps_move_frames_and_captions(project):
    project.append("d", "captions", [{"media": "a", "start": 0.4, "end": 0.8, "text": "turns"}])
    query = project.visual.where("media.name == 'a.mp4'").sample(clip=0.8, fps=5, start=0)

    def played(*steps):
        batch = only(query.transform(steps))
        spans = np.round([batch.captions.start, batch.captions.end], 6).ravel().tolist()
        return batch.indices[0].tolist(), batch.captions.text.tolist(), spans

    assert played() == ([0, 5, 10, 15], ["turns"], [0.4, 0.8])
    assert played(fl.Reverse()) == ([15, 10, 5, 0], ["turns"], [0, 0.4])
    assert played(fl.Speed(2)) == ([0, 10, 20, 30], ["turns"], [0.2, 0.4])
    assert played(fl.Speed(0.4)) == ([0, 2, 4, 6], [], [])
    assert played(fl.Resample(2.5)) == ([0, 10], ["turns"], [0.4, 0.8])


def test_random_choices_depend_on_the_sample_alone(project, device):
    project.append(
        "d", "boxes", [moving(f, t, media=m) for m in "ab" for t in range(4) for f in (0, 49)]
    )
    augment = {
        "flip_x": 0.5,
        "rotate90": range(4),
        "affine": {"degrees": 9},
        "color_jitter": {"brightness": 0.3},
        "speed": (1, 2),
        "seed": 7,
    }
    query = (
        project.visual.each("tracks")
        .sample(clip=0.4, fps=5)
        .transform(crop="track", margin=0.3, resize=(24, 24), augment=augment)
    )

    def by_track(loader):
        return {
            (b.media[i], b.track_ids[i]): host(b.data[i]) for b in loader for i in range(len(b))
        }

    loader = query.to_numpy(8)
    first, second = by_track(loader), by_track(loader)
    other = by_track(query.to_tensor(3, shuffle=True, threads=1, device=device))
    assert all(largest_gap(first[key], other[key]) <= (device != "cpu") for key in first)
    assert all(largest_gap(first[key], second[key]) > 9 for key in first)
    assert len({chip.tobytes() for chip in first.values()}) == 8


@pytest.fixture
def crowd(encode, tmp_path):
    """Seven tracks through each of two videos with a single keyframe."""
    project = fl.Project.create(tmp_path / "crowd")
    project.add_media("d", copies(encode(x264(gop=FRAMES)), tmp_path, ["a.mp4", "b.mp4"]))
    project.append(
        "d",
        "boxes",
        [moving(f, t, media=m, y1=5 * t) for m in "ab" for t in range(7) for f in (0, 49)],
    )
    return project.visual.each("tracks").transform(crop="track", resize=(16, 16))


def test_each_frame_is_decoded_once_for_all_its_objects(crowd, device):
    loader = crowd.to_tensor(32, device=device)
    chips = {
        (b.media[i], b.track_ids[i], b.indices[i]): host(b.data[i])
        for b in loader
        for i in range(len(b))
    }
    assert (len(chips), loader.stats.frames_decoded) == (700, 2 * FRAMES)
    assert crowd.sample().to_arrow()["track_id"].to_pylist() == [track for _, track, _ in chips]
    clips = crowd.sample(clip=2).to_tensor(14, device=device)
    for batch in clips:
        for media, track, clip in zip(batch.media, batch.track_ids, host(batch.data), strict=True):
            assert np.array_equal(clip, [chips[media, track, frame] for frame in range(FRAMES)])
    assert clips.stats.frames_decoded == 2 * FRAMES


def test_a_window_shuffle_saves_the_decoding_that_it_reports(crowd):
    def order(loader):
        return [key for b in loader for key in zip(b.media, b.track_ids, b.indices, strict=True)]

    windows, singly = crowd.to_numpy(28, shuffle_window=56), crowd.to_numpy(28, shuffle=True)
    plan = windows.explain()
    first, second, everything = order(windows), order(windows), order(singly)
    assert sorted(first) == sorted(second) == sorted(everything)
    assert first != second
    assert windows.stats.frames_decoded < singly.stats.frames_decoded / 2
    assert plan.to_dict().packets < plan.to_dict().packets_fully_shuffled / 2
    assert "its window saves" in str(plan)
